//! The exact types that a nest may index. A wrapper that merely derefs to one could have an `Index`
//! of its own, so it is not among them.

use std::any::TypeId;
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::source::Shape;
use ndarray::{Array, ArrayBase, ArrayRef, Data, DataMut, Dimension, OwnedArcRepr};

use super::{Cell, Element, Plain};
use crate::identity::identity;
use crate::layout::Layout;
use crate::owner::Owner;

/// An array that a nest can read, or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index `{Self}`",
    note = "it takes ndarray arrays and views, slices, `Vec`s, fixed arrays and `Present`s of numbers"
)]
pub trait Indexable {
    /// The type of its elements.
    type Element: Plain;

    /// The shape of a fixed array.
    #[doc(hidden)]
    const ACCEL_FIXED: Option<Shape> = None;

    /// Says where its elements are, without reading any.
    #[doc(hidden)]
    fn accel_layout(&self) -> Layout;

    /// The mapping that it carries with it.
    #[doc(hidden)]
    fn accel_owner(&self) -> Option<&Owner> {
        None
    }

    /// Whether `function` is `mem::swap` of this type or of one that it points to, and moves no element.
    #[doc(hidden)]
    fn accel_stays_in(_function: TypeId) -> bool {
        false
    }
}

#[inline]
fn is_swap_of<A>(function: TypeId) -> bool {
    function == identity(&std::mem::swap::<A>)
}

/// An array that a nest can write, or a unique pointer to one.
#[diagnostic::on_unimplemented(
    message = "a nest cannot write to `{Self}`",
    note = "it writes ndarray arrays and views, slices, `Vec`s, fixed arrays and `Present`s, owned or behind `&mut`"
)]
pub trait IndexableMut: Indexable {
    /// Gives a layout whose address may be written through, and the array again to hold the borrow.
    #[doc(hidden)]
    fn accel_written(&mut self) -> (Layout, &Self);
}

/// What a [`Present`](crate::Present) can own: an `Array`, a `Vec` or a `Box<[T]>` of an [`Element`]. Sealed.
pub trait Storage: IndexableMut + Owned {}

/// Users cannot name this trait, which seals [`Storage`].
pub trait Owned: Send + Sync {}

impl<T: Element, D: Dimension> Storage for Array<T, D> {}
impl<T: Element, D: Dimension> Owned for Array<T, D> {}
impl<T: Element> Storage for Vec<T> {}
impl<T: Element> Owned for Vec<T> {}
impl<T: Element> Storage for Box<[T]> {}
impl<T: Element> Owned for Box<[T]> {}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<A: Indexable + ?Sized> Indexable for $pointer {
            type Element = A::Element;
            const ACCEL_FIXED: Option<Shape> = A::ACCEL_FIXED;

            fn accel_layout(&self) -> Layout {
                A::accel_layout(self)
            }

            fn accel_owner(&self) -> Option<&Owner> {
                A::accel_owner(self)
            }

            fn accel_stays_in(function: TypeId) -> bool {
                is_swap_of::<Self>(function) || A::accel_stays_in(function)
            }
        }
    )*};
}

pointers!(&A, &mut A, Box<A>, Rc<A>, Arc<A>);

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty, $fixed:expr, $stays_in:expr);*) => {$(
        impl<$($generics)*> Indexable for $sequence {
            type Element = T;
            const ACCEL_FIXED: Option<Shape> = $fixed;

            fn accel_layout(&self) -> Layout {
                Layout::new(self.as_ptr(), &[self.len()], &[1])
            }

            fn accel_stays_in(function: TypeId) -> bool {
                $stays_in(function)
            }
        }

        impl<$($generics)*> IndexableMut for $sequence {
            fn accel_written(&mut self) -> (Layout, &Self) {
                let length = self.len();
                (Layout::new(self.as_mut_ptr(), &[length], &[1]), self)
            }
        }
    )*};
}

sequences! {
    [T: Cell] [T], None, |_| false;
    [T: Cell] Vec<T>, None, is_swap_of::<Self>;
    [T: Plain, const N: usize] [T; N], Some(<[T; N]>::ACCEL_SHAPE), |_| false
}

impl<A: IndexableMut + ?Sized> IndexableMut for Box<A> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (A::accel_written(self).0, self)
    }
}

impl<A: IndexableMut + ?Sized> IndexableMut for &mut A {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (A::accel_written(self).0, self)
    }
}

impl<T: Cell, D: Dimension> Indexable for ArrayRef<T, D> {
    type Element = T;

    fn accel_layout(&self) -> Layout {
        Layout::new(self.as_ptr(), self.shape(), self.strides()).of_ndarray()
    }
}

impl<T: Cell, D: Dimension> IndexableMut for ArrayRef<T, D> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (self.accel_layout(), self)
    }
}

impl<T: Cell, S: Data<Elem = T>, D: Dimension> Indexable for ArrayBase<S, D, T> {
    type Element = T;

    fn accel_layout(&self) -> Layout {
        // Generic code cannot ask a storage its kind. A wrong yes only makes copies slower.
        let mut layout = ArrayRef::accel_layout(self);
        layout.copies_on_write = size_of::<S>() == size_of::<OwnedArcRepr<T>>();
        layout
    }

    fn accel_stays_in(function: TypeId) -> bool {
        is_swap_of::<Self>(function)
    }
}

impl<T: Cell, S: DataMut<Elem = T>, D: Dimension> IndexableMut for ArrayBase<S, D, T> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        // This gives a shared array a buffer of its own.
        self.view_mut();
        (self.accel_layout(), self)
    }
}
