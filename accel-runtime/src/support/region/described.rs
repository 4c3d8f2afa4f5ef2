//! What the type of a variable says of the array in it.

use std::any::TypeId;

use ndarray::Ix2;

use crate::arrays::{Hold, Indexable, Ndarrays};
use crate::layout::Layout;
use crate::owner::Owner;

/// An array with its type erased.
#[derive(Clone, Copy)]
pub struct Described<'a> {
    pub(super) layout: Layout,
    pub(super) hold: Hold,
    /// The owner that the array carries with it, as a `Present` does.
    pub(super) carried: Option<&'a Owner>,
    /// Whether dropping an element runs code, which may read it.
    pub(super) has_drop: bool,
    pub(super) is_matrix: bool,
    /// The type `&[T]`, where `T` is the type of the elements.
    pub(super) shared_slice: TypeId,
    pub(super) coerces_to: fn(TypeId) -> bool,
}

impl<'a> Described<'a> {
    #[inline]
    pub(super) fn new<A: Indexable + ?Sized>(array: &'a A) -> Self {
        Described {
            layout: array.accel_layout(),
            hold: A::accel_hold(),
            carried: array.accel_owner(),
            has_drop: std::mem::needs_drop::<A::Element>(),
            is_matrix: typeid::of::<A::AccelKind>() == typeid::of::<Ndarrays<Ix2>>(),
            shared_slice: typeid::of::<&[A::Element]>(),
            coerces_to: A::accel_coerces_to,
        }
    }
}
