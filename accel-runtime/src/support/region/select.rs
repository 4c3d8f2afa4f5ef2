//! Reads an argument of a host use, if its type is one that the runtime knows.
//!
//! Generated code calls a method on `&Argument(&x)`. Method lookup finds the `Known` trait if its
//! bound holds, and else the `Unknown` one, so no type of the user's is a compile error.

use std::any::TypeId;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use accel_compiler::Words;
use accel_compiler::section::Section;
use ndarray::{Dim, Dimension, IxDyn, SliceInfo, SliceInfoElem};

use super::described::Described;
use crate::arrays::offload::Found;
use crate::arrays::{Encoder, Holder, Indexable, Offload, sliced};
use crate::layout::Layout;
use crate::owner::Owner;

/// An index, a slicing or an array.
pub struct Argument<'a, T: ?Sized>(pub &'a T);

/// Picks a section out of the leading axes of an array.
pub trait Selection {
    /// The section that this picks. It may reach past the array, in which case the use is about to panic.
    fn of(&self, shape: &[usize]) -> Section;
}

fn point(indices: &[usize], shape: &[usize]) -> Section {
    indices.iter().take(shape.len()).map(|index| *index..index.saturating_add(1)).collect()
}

fn span(range: &impl RangeBounds<usize>) -> Section {
    let start = if let Bound::Included(start) = range.start_bound() { *start } else { 0 };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => usize::MAX,
    };
    std::iter::once(start..end).collect()
}

macro_rules! selections {
    ($([$($generics:tt)*] $($ty:ty),* => |$this:ident, $shape:pat_param| $section:expr;)*) => {$(
        selections!(@each [$($generics)*] $($ty),* => |$this, $shape| $section);
    )*};
    (@each $generics:tt $($ty:ty),* => |$this:ident, $shape:pat_param| $section:expr) => {$(
        selections!(@one $generics $ty => |$this, $shape| $section);
    )*};
    (@one [$($generics:tt)*] $ty:ty => |$this:ident, $shape:pat_param| $section:expr) => {
        impl<$($generics)*> Selection for $ty {
            fn of(&self, $shape: &[usize]) -> Section {
                let $this = self;
                $section
            }
        }
    };
}

selections! {
    [] usize => |index, shape| point(&[*index], shape);
    [const N: usize] [usize; N] => |indices, shape| point(indices, shape);
    [] Dim<[usize; 1]>, Dim<[usize; 2]>, Dim<[usize; 3]>, Dim<[usize; 4]>, IxDyn
        => |indices, shape| point(indices.as_array_view().as_slice().unwrap_or_default(), shape);
    [] RangeFull => |_all, shape| Section::whole(shape);
    [] (usize, usize) => |indices, shape| point(&<[usize; 2]>::from(*indices), shape);
    [] (usize, usize, usize) => |indices, shape| point(&<[usize; 3]>::from(*indices), shape);
    [] (usize, usize, usize, usize) => |indices, shape| point(&<[usize; 4]>::from(*indices), shape);
    [] Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeInclusive<usize>, RangeToInclusive<usize>
        => |range, _| span(range);
    [T: AsRef<[SliceInfoElem]>, In: Dimension, Out: Dimension] SliceInfo<T, In, Out>
        => |info, shape| sliced(shape, info.as_ref());
    [S: Selection] &S => |inner, shape| S::of(inner, shape);
}

/// Gives an [`Argument`] its method if it is an index or a slicing that the runtime knows.
pub trait KnownSelection {
    /// Gives the argument as a selection.
    fn accel_selection(&self) -> Option<&dyn Selection>;
}

impl<S: Selection> KnownSelection for Argument<'_, S> {
    fn accel_selection(&self) -> Option<&dyn Selection> {
        Some(self.0)
    }
}

/// Gives an [`Argument`] its methods if it is an array that the runtime knows.
pub trait KnownArray {
    /// The array's layout, and the owner that it carries if it is a `Present`.
    fn accel_array(&self) -> Option<(Layout, Option<&Owner>)>;

    /// What the array's type says of it.
    fn accel_described(&self) -> Option<Described<'_>>;

    /// Answers that the argument is an array.
    fn accel_is_array(&self) -> bool {
        true
    }
}

impl<A: Indexable + ?Sized> KnownArray for Argument<'_, A> {
    fn accel_array(&self) -> Option<(Layout, Option<&Owner>)> {
        Some((self.0.accel_layout(), self.0.accel_owner()))
    }

    #[inline]
    fn accel_described(&self) -> Option<Described<'_>> {
        Some(Described::new(self.0))
    }
}

/// Gives an [`Argument`] its method if it is an array or a marked struct.
pub trait KnownHolder {
    /// The address of the elements of the argument's last array, if `function` swaps the argument with another and
    /// leaves all elements where they are.
    fn accel_swapped_by(&self, function: TypeId) -> Option<usize>;
}

impl<A: Holder + Offload + ?Sized> KnownHolder for Argument<'_, A> {
    #[inline]
    fn accel_swapped_by(&self, function: TypeId) -> Option<usize> {
        let (mut address, mut stays) = (None, A::accel_stays_in(function));
        let note = &mut |found: Found| {
            (address, stays) = (Some(found.layout.address), stays && !found.is_inline);
            true
        };
        self.0.accel_encode(&mut Encoder::new(&mut Words::new(), note));
        address.filter(|_| stays)
    }
}

/// Gives any other [`Argument`] the methods of the `Known` traits, with answers that assume the worst.
pub trait Unknown {
    /// The use may reach any element.
    fn accel_selection(&self) -> Option<&dyn Selection> {
        None
    }

    /// Nothing is known of the argument's layout.
    fn accel_array(&self) -> Option<(Layout, Option<&Owner>)> {
        None
    }

    /// Nothing is known of how the argument holds any elements.
    fn accel_described(&self) -> Option<Described<'_>> {
        None
    }

    /// The argument is no array, though a `Deref` of the user's could lead to one.
    fn accel_is_array(&self) -> bool {
        false
    }

    /// The argument has no elements that could stay mapped.
    fn accel_swapped_by(&self, _function: TypeId) -> Option<usize> {
        None
    }
}

impl<T: ?Sized> Unknown for &Argument<'_, T> {}
