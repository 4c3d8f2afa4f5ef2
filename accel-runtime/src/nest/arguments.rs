//! Collects what a launch takes from the function around it.

use accel_compiler::source::{Hole, InputType, Shape, Signature};

use super::host::View;
use super::{Nest, out_of_range};
use crate::arrays::{Plain, Source};
use crate::coherence::LentArray;
use crate::layout::Layout;
use crate::owner::Owner;
use crate::region::Handle;

/// A fixed array of up to this many scalars that is only read goes in a kernel's arguments.
const MAX_TABLE_WORDS: usize = 64;

/// The inputs of one launch, in the order of its source.
pub struct Arguments<'a> {
    pub(super) nest: &'static Nest,
    pub(super) signature: Signature,
    pub(super) arrays: Vec<Erased<'a>>,
}

/// A borrowed array of any element type.
pub(super) struct Erased<'a> {
    pub(super) name: &'static str,
    pub(super) layout: Layout,
    owner: &'a Owner,
    pub(super) written: bool,
}

impl<'a> Arguments<'a> {
    /// With no inputs yet.
    #[inline]
    pub fn new(nest: &'static Nest) -> Self {
        Arguments { nest, signature: Signature::default(), arrays: Vec::with_capacity(4) }
    }

    /// Takes the answers to the source's questions.
    #[inline]
    pub fn fill_holes(&mut self, holes: &[Hole]) {
        self.signature.holes.extend_from_slice(holes);
    }

    /// An input that is a value.
    pub fn value<P: Plain>(&mut self, value: P) {
        self.signature.inputs.push(InputType::Value(P::ACCEL_SHAPE));
        value.accel_encode(&mut self.signature.words);
    }

    /// An array that the nest only reads. The handle serves if it has no mapping of its own.
    #[inline]
    pub fn read<A: Source + ?Sized>(
        &mut self,
        name: &'static str,
        array: &'a A,
        handle: &'a Handle<'_>,
    ) -> View<A::Element> {
        let layout = array.accel_layout();
        let owner = handle.owner_for(&layout, array.accel_owner());
        let Some(table) = A::ACCEL_FIXED.filter(|shape| shape.words() <= MAX_TABLE_WORDS || !A::Element::ACCEL_IS_FLAT)
        else {
            return self.array(Erased { name, layout, owner, written: false });
        };
        owner.before_read(|| None);
        let view = View::<A::Element>::new(&layout, self.nest.name.location, name);
        self.signature.inputs.push(InputType::Value(table));
        (0..layout.shape()[0]).for_each(|index| view[index].accel_encode(&mut self.signature.words));
        view
    }

    /// An array that the nest writes.
    pub fn written<A: Source + ?Sized>(
        &mut self,
        name: &'static str,
        (layout, array): (Layout, &'a A),
        handle: &'a Handle<'_>,
    ) -> View<A::Element> {
        self.array(Erased { name, layout, owner: handle.owner_for(&layout, array.accel_owner()), written: true })
    }

    #[inline(always)]
    fn array<T: Plain>(&mut self, array: Erased<'a>) -> View<T> {
        let cell = if T::ACCEL_IS_FLAT { T::ACCEL_SHAPE } else { Shape::Tuple(&[]) };
        self.signature.inputs.push(InputType::Array { cell, rank: array.layout.rank });
        let view = View::new(&array.layout, self.nest.name.location, array.name);
        self.arrays.push(array);
        view
    }
}

/// What a nest passes on whole, as to a routine. Only rustc knows whether it is an array or a value.
pub struct Passed<'a, A: ?Sized>(pub &'a A);

impl<'a, A: Source + ?Sized> Passed<'a, A> {
    /// As [`Arguments::read`].
    pub fn add_to(self, arguments: &mut Arguments<'a>, name: &'static str, handle: &'a Handle<'_>) {
        arguments.read(name, self.0, handle);
    }
}

/// The methods of a [`Passed`] that is no array.
pub trait PassedValue: Sized {
    /// What is passed.
    type Value: ?Sized;

    /// As [`Arguments::value`].
    fn add_to(self, arguments: &mut Arguments<'_>, name: &'static str, handle: &Handle<'_>)
    where
        Self::Value: Plain;
}

impl<P: ?Sized> PassedValue for Passed<'_, P> {
    type Value = P;

    fn add_to(self, arguments: &mut Arguments<'_>, _: &'static str, _: &Handle<'_>)
    where
        P: Plain,
    {
        arguments.value(*self.0);
    }
}

impl AsRef<Layout> for Erased<'_> {
    #[inline]
    fn as_ref(&self) -> &Layout {
        &self.layout
    }
}

impl Erased<'_> {
    pub(super) fn lend_to(&self, device: usize) -> LentArray<'_> {
        self.owner.lend_to(device, self.written);
        LentArray { owner: self.owner.id, viewers: self.owner.viewers, layout: &self.layout, name: self.name }
    }

    pub(super) fn make_current(&self) {
        self.owner.before_read(|| None);
    }

    #[track_caller]
    pub(super) fn bring_home(&self) {
        if self.written { self.owner.before_write(|| None) } else { self.owner.before_read(|| None) }
    }

    pub(super) fn has_adjacent_columns(&self) -> bool {
        let last = self.layout.rank - 1;
        self.layout.strides[last] == self.layout.element_bytes as isize || self.layout.shape()[last] <= 1
    }

    pub(super) fn out_of_range(&self, location: &str, index: &[u64]) -> String {
        out_of_range(location, self.name, &index[..self.layout.rank], self.layout.shape())
    }
}
