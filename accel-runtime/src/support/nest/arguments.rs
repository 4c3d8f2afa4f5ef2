//! Collects what a launch takes from the function around it.

use accel_compiler::source::{Hole, InputType, Routine, Shape, Signature};

use super::folds::Totals;
use super::view::View;
use crate::arrays::{Indexable, IndexableMut, Plain};
use crate::host::HostBody;
use crate::launch::{BorrowedArray, Launch, Nest, Rehearsal};
use crate::layout::Layout;
use crate::support::region::Handle;

/// A fixed array of up to this many scalars that is only read goes in a kernel's arguments.
const MAX_TABLE_WORDS: usize = 64;

/// Builds a launch from its inputs, which come in the order of its source.
pub struct Arguments<'a>(pub(super) Launch<'a>);

impl<'a> Arguments<'a> {
    /// Starts a launch of the nest, with no inputs yet.
    #[inline]
    pub fn new(nest: &'static Nest) -> Self {
        Arguments(Launch { nest, signature: Signature::default(), arrays: Vec::with_capacity(4) })
    }

    /// Takes the answers to the source's questions.
    #[inline]
    pub fn fill_holes(&mut self, holes: &[Hole]) {
        self.0.signature.holes.extend_from_slice(holes);
    }

    /// Adds an input that is a value.
    pub fn value<P: Plain>(&mut self, value: P) {
        self.0.signature.inputs.push(InputType::Value(P::ACCEL_SHAPE));
        value.accel_encode(&mut self.0.signature.words);
    }

    /// Adds an array that the nest only reads. The handle serves if it has no mapping of its own.
    #[inline]
    pub fn read<A: Indexable + ?Sized>(
        &mut self,
        name: &'static str,
        array: &'a A,
        handle: &'a Handle<'_>,
    ) -> View<A::Element> {
        let layout = array.accel_layout();
        let owner = handle.owner_for(&layout, array.accel_owner());
        let Some(table) = A::ACCEL_FIXED.filter(|shape| shape.words() <= MAX_TABLE_WORDS || !A::Element::ACCEL_IS_FLAT)
        else {
            return self.array(BorrowedArray { name, layout, owner, written: false });
        };
        owner.before_read(|| None);
        let view = View::<A::Element>::new(&layout, self.0.nest.name.location, name);
        self.0.signature.inputs.push(InputType::Value(table));
        (0..layout.shape()[0]).for_each(|index| view[index].accel_encode(&mut self.0.signature.words));
        view
    }

    /// Adds an array that the nest writes.
    pub fn written<A: Indexable + ?Sized>(
        &mut self,
        name: &'static str,
        (layout, array): (Layout, &'a A),
        handle: &'a Handle<'_>,
    ) -> View<A::Element> {
        self.array(BorrowedArray { name, layout, owner: handle.owner_for(&layout, array.accel_owner()), written: true })
    }

    /// Adds an array that the nest writes, from the borrow that `Reborrow` gives.
    #[inline(always)]
    pub fn writable<A: IndexableMut + ?Sized>(
        &mut self,
        name: &'static str,
        array: &'a mut A,
        handle: &'a Handle<'_>,
    ) -> View<A::Element> {
        self.written(name, array.accel_written(), handle)
    }

    /// Runs a parallel loop. If it returns `None`, the arrays are current on the host, and the caller must
    /// run the original code.
    ///
    /// # Safety
    /// The arguments are those that the source describes, and `body` does what the source says.
    #[track_caller]
    pub unsafe fn run(self, body: &dyn HostBody, may_offload: bool) -> Option<Totals> {
        self.0.run(Some(body), may_offload).map(Totals::new)
    }

    /// Runs a `serial` block. If it returns `None`, the caller must run the original code.
    ///
    /// # Safety
    /// The arguments are those that the source describes. While `rehearsal` is under way, only the original
    /// code has run since the last call.
    #[track_caller]
    pub unsafe fn run_serial(mut self, rehearsal: &mut Rehearsal, may_offload: bool) -> Option<Totals> {
        // SAFETY: the caller's promise.
        unsafe { self.0.run_serial(rehearsal, may_offload) }.map(Totals::new)
    }

    /// Describes a routine, whose source and constants these hold in place of a nest's.
    pub fn into_routine(self) -> Routine {
        Routine { source: self.0.nest.source, signature: self.0.signature }
    }

    #[inline(always)]
    fn array<T: Plain>(&mut self, array: BorrowedArray<'a>) -> View<T> {
        let cell = if T::ACCEL_IS_FLAT { T::ACCEL_SHAPE } else { Shape::Tuple(&[]) };
        self.0.signature.inputs.push(InputType::Array { cell, rank: array.layout.rank });
        let view = View::new(&array.layout, self.0.nest.name.location, array.name);
        self.0.arrays.push(array);
        view
    }
}

/// What a nest passes on whole, as to a routine. Only rustc knows whether it is an array or a value.
pub struct Passed<'a, A: ?Sized>(pub &'a A);

impl<'a, A: Indexable + ?Sized> Passed<'a, A> {
    /// Adds it as an array that the nest only reads.
    pub fn add_to(self, arguments: &mut Arguments<'a>, name: &'static str, handle: &'a Handle<'_>) {
        arguments.read(name, self.0, handle);
    }
}

/// The methods of a [`Passed`] that is no array.
pub trait PassedValue: Sized {
    /// The type of what is passed.
    type Value: ?Sized;

    /// Adds it as a value.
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
