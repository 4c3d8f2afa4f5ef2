//! The exact types that a nest may index. A wrapper that merely derefs to one could have an `Index`
//! of its own, so it is not among them.

use std::any::TypeId;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::source::{ArrayShape, Shape};
use ndarray::{
    Array, ArrayBase, ArrayRef, Data, DataMut, Dimension, LayoutRef, OwnedArcRepr, OwnedRepr, RawData, RawRef,
    ShapeBuilder, ViewRepr,
};

use super::offload::{Elements, shape_of, zeros};
use super::{Copies, Encoder, Offload, Snapshot};
use crate::identity::identity;
use crate::layout::Layout;
use crate::owner::Owner;

/// An array that a nest can read, or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index `{Self}`",
    note = "it takes ndarray arrays and views, slices, `Vec`s, fixed arrays and `Present`s"
)]
pub trait Indexable: Offload + AnyArray {
    /// The type of its elements.
    type Element: Offload;

    /// Whose methods the array has: [`Slices`] or [`Ndarrays`].
    #[doc(hidden)]
    type AccelKind;

    /// The array's shape as an input that goes to device memory.
    #[doc(hidden)]
    const ACCEL_ARRAY: &'static ArrayShape;

    /// The shape of the whole value if this is a fixed array, and else `None`.
    #[doc(hidden)]
    const ACCEL_FIXED: Option<Shape> = None;

    /// Says where its elements are, without reading any.
    #[doc(hidden)]
    fn accel_layout(&self) -> Layout;

    /// The owner that the array carries with it, as a `Present` does.
    #[doc(hidden)]
    fn accel_owner(&self) -> Option<&Owner> {
        None
    }

    /// How this type holds its elements.
    #[doc(hidden)]
    fn accel_hold() -> Hold;

    /// Whether `reference` is the type of a reference to the plain array, or to something that the array derefs to.
    #[doc(hidden)]
    fn accel_coerces_to(reference: TypeId) -> bool;
}

/// How an array or a pointer to one holds its elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// The elements are freed with the array, and nothing else reaches them.
    Owned,
    /// The array is a slice, and so is the elements themselves.
    Slice,
    /// A `&mut` to an `Owned` array or a `Slice`. It leads to the same place whatever is done through it.
    Anchored,
    /// Any other mutable borrow, such as a mutable view. It may be made to lead to other elements.
    Unique,
    /// A shared borrow, through which the elements can only be read.
    Shared,
    /// The elements are inline, or have several owners.
    Other,
}

fn is_reference_to<A: ?Sized>(reference: TypeId) -> bool {
    reference == typeid::of::<&A>() || reference == typeid::of::<&mut A>()
}

/// An array whatever its elements, a pointer to one, or what one derefs to. Its inherent methods are std's, ndarray's
/// or ours.
pub trait AnyArray: Holder {}

/// An array, a marked type, or a pointer to either.
pub trait Holder {
    /// Whether `function` is `mem::swap` of this type or of one that it points to, and moves no element.
    #[doc(hidden)]
    fn accel_stays_in(_function: TypeId) -> bool {
        false
    }
}

macro_rules! any_arrays {
    ($([$($generics:tt)*] $array:ty => $stays_in:expr;)*) => {$(
        impl<$($generics)*> AnyArray for $array {}

        impl<$($generics)*> Holder for $array {
            fn accel_stays_in(function: TypeId) -> bool {
                $stays_in(function)
            }
        }
    )*};
}

any_arrays! {
    [T] Vec<T> => is_swap_of::<Self>;
    [T, S: RawData<Elem = T>, D] ArrayBase<S, D, T> => is_swap_of::<Self>;
    [T] [T] => |_| false;
    [T, const N: usize] [T; N] => |_| false;
    [T, D] ArrayRef<T, D> => |_| false;
    [T, D] RawRef<T, D> => |_| false;
    [T, D] LayoutRef<T, D> => |_| false;
}

/// The kind of the arrays that have the methods of a slice.
pub struct Slices;
/// The kind of the arrays that have ndarray's methods, with the dimension `D`.
pub struct Ndarrays<D>(PhantomData<D>);

const fn array_shape<T: Offload>(is_ndarray: bool) -> ArrayShape {
    ArrayShape { cell: shape_of::<T>, cell_bytes: size_of::<T>(), is_ndarray, row_parts: None }
}

#[inline(always)]
fn layout_of<T: Offload>(first: *const T, shape: &[usize], strides: &[isize]) -> Layout {
    let is_flat = const { T::ACCEL_SHAPE.element().is_some() };
    Layout::new(first, shape, strides, if is_flat { None } else { Some(shape_of::<T>) })
}

#[inline(always)]
pub(super) fn layout_of_slice<T: Offload>(first: *const T, length: usize) -> Layout {
    layout_of(first, &[length], &[1])
}

/// Whether `function` is `mem::swap::<A>`.
#[inline]
pub fn is_swap_of<A>(function: TypeId) -> bool {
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

/// What a [`Present`](crate::Present) can own and threads can share: an `Array`, a `Vec` or a `Box<[T]>` of an
/// [`Offload`] type. Sealed.
pub trait Storage: Held + Send + Sync {}

impl<A: Held + Send + Sync> Storage for A {}

/// What a `Present` can own, whether or not threads can share it. Users cannot name this trait, which seals
/// [`Storage`].
#[diagnostic::on_unimplemented(
    message = "a `Present` cannot own `{Self}`",
    note = "it owns an `Array`, a `Vec` or a `Box<[T]>` of numbers, tuples, fixed arrays, or types with `#[offload]`"
)]
pub trait Held: IndexableMut {
    /// An array of zeros with this one's shape and strides, whose pages are untouched. `None` if the elements are not
    /// plain numbers, if there are none, or if the strides cannot be reproduced.
    #[doc(hidden)]
    fn accel_blank(&self) -> Option<Self>
    where
        Self: Sized;
}

impl<T: Offload, D: Dimension> Held for Array<T, D> {
    fn accel_blank(&self) -> Option<Self> {
        // A clone keeps the strides and any gaps, which only these two orders are sure to reproduce.
        let is_fortran = !self.is_standard_layout();
        let blank = Array::from_shape_vec(self.raw_dim().set_f(is_fortran), zeros(self.len())?).ok()?;
        (blank.strides() == self.strides()).then_some(blank)
    }
}

impl<T: Offload> Held for Vec<T> {
    fn accel_blank(&self) -> Option<Self> {
        zeros(self.len())
    }
}

impl<T: Offload> Held for Box<[T]> {
    fn accel_blank(&self) -> Option<Self> {
        zeros(self.len()).map(Vec::into_boxed_slice)
    }
}

macro_rules! pointers {
    ($($pointer:ty { $($target:pat => $hold:expr),* })*) => {$(
        impl<A: AnyArray + ?Sized> AnyArray for $pointer {}

        impl<A: Holder + ?Sized> Holder for $pointer {
            fn accel_stays_in(function: TypeId) -> bool {
                is_swap_of::<Self>(function) || A::accel_stays_in(function)
            }
        }

        impl<A: Indexable + ?Sized> Indexable for $pointer {
            type Element = A::Element;
            type AccelKind = A::AccelKind;
            const ACCEL_ARRAY: &'static ArrayShape = A::ACCEL_ARRAY;
            const ACCEL_FIXED: Option<Shape> = A::ACCEL_FIXED;

            #[inline]
            fn accel_layout(&self) -> Layout {
                A::accel_layout(self)
            }

            fn accel_owner(&self) -> Option<&Owner> {
                A::accel_owner(self)
            }

            fn accel_hold() -> Hold {
                match A::accel_hold() {
                    $($target => $hold),*
                }
            }

            fn accel_coerces_to(reference: TypeId) -> bool {
                A::accel_coerces_to(reference)
            }
        }
    )*};
}

pointers! {
    &A { Hold::Other => Hold::Other, _ => Hold::Shared }
    &mut A { Hold::Owned | Hold::Slice => Hold::Anchored, Hold::Anchored | Hold::Unique => Hold::Unique, _ => Hold::Other }
    Box<A> { Hold::Owned | Hold::Slice => Hold::Owned, _ => Hold::Other }
    Rc<A> { _ => Hold::Other }
    Arc<A> { _ => Hold::Other }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty, $fixed:expr, $hold:ident);*) => {$(
        impl<$($generics)*> Indexable for $sequence {
            type Element = T;
            type AccelKind = Slices;
            const ACCEL_ARRAY: &'static ArrayShape = &array_shape::<T>(false);
            const ACCEL_FIXED: Option<Shape> = $fixed;

            #[inline]
            fn accel_layout(&self) -> Layout {
                layout_of_slice(self.as_ptr(), self.len())
            }

            fn accel_hold() -> Hold {
                Hold::$hold
            }

            fn accel_coerces_to(reference: TypeId) -> bool {
                is_reference_to::<Self>(reference) || is_reference_to::<[T]>(reference)
            }
        }

        impl<$($generics)*> IndexableMut for $sequence {
            fn accel_written(&mut self) -> (Layout, &Self) {
                let length = self.len();
                (layout_of_slice(self.as_mut_ptr(), length), self)
            }
        }
    )*};
}

sequences! {
    [T: Offload] [T], None, Slice;
    [T: Offload] Vec<T>, None, Owned;
    [T: Offload, const N: usize] [T; N], Some(<[T; N]>::ACCEL_SHAPE), Other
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

impl<T: Offload, D: Dimension> Indexable for ArrayRef<T, D> {
    type Element = T;
    type AccelKind = Ndarrays<D>;
    const ACCEL_ARRAY: &'static ArrayShape = &array_shape::<T>(true);

    #[inline]
    fn accel_layout(&self) -> Layout {
        layout_of(self.as_ptr(), self.shape(), self.strides()).of_ndarray()
    }

    fn accel_hold() -> Hold {
        Hold::Unique
    }

    fn accel_coerces_to(reference: TypeId) -> bool {
        is_reference_to::<Self>(reference)
    }
}

impl<T: Offload, D: Dimension> IndexableMut for ArrayRef<T, D> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (self.accel_layout(), self)
    }
}

impl<T: Offload, S: Data<Elem = T>, D: Dimension> Indexable for ArrayBase<S, D, T> {
    type Element = T;
    type AccelKind = Ndarrays<D>;
    const ACCEL_ARRAY: &'static ArrayShape = &array_shape::<T>(true);

    #[inline]
    fn accel_layout(&self) -> Layout {
        // Generic code cannot name the kind of storage, so its size tells. A wrong yes only makes copies slower.
        let mut layout = ArrayRef::accel_layout(self);
        layout.copies_on_write = size_of::<S>() == size_of::<OwnedArcRepr<T>>();
        layout
    }

    #[inline]
    fn accel_hold() -> Hold {
        match typeid::of::<S>() {
            storage if storage == typeid::of::<OwnedRepr<T>>() => Hold::Owned,
            storage if storage == typeid::of::<ViewRepr<&mut T>>() => Hold::Unique,
            storage if storage == typeid::of::<ViewRepr<&T>>() => Hold::Shared,
            _ => Hold::Other,
        }
    }

    fn accel_coerces_to(reference: TypeId) -> bool {
        is_reference_to::<Self>(reference) || ArrayRef::<T, D>::accel_coerces_to(reference)
    }
}

impl<T: Offload, S: DataMut<Elem = T>, D: Dimension> IndexableMut for ArrayBase<S, D, T> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        // Taking a mutable view gives a copy-on-write array elements of its own.
        self.view_mut();
        (self.accel_layout(), self)
    }
}

// SAFETY: a slice encodes one array, as its shape says.
unsafe impl<T: Offload> Offload for [T] {
    const ACCEL_SHAPE: Shape = Shape::Array(Self::ACCEL_ARRAY);

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        to.array(self.accel_layout(), Elements::Slice);
    }

    fn accel_snapshot(&self, _snapshot: &mut Snapshot) -> Option<*const Self> {
        Some(Snapshot::of_slice(self))
    }
}

// SAFETY: a `Vec` encodes one array, as its shape says.
unsafe impl<T: Offload> Offload for Vec<T> {
    const ACCEL_SHAPE: Shape = Shape::Array(&ArrayShape {
        row_parts: Some(|row| {
            // SAFETY: the caller gives the address of a live `Vec<T>`.
            let row = unsafe { &*row.cast::<Self>() };
            (row.as_ptr().cast(), row.len())
        }),
        ..array_shape::<T>(false)
    });

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        to.array(self.accel_layout(), Elements::Unique);
    }

    unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
        // SAFETY: the caller promises that `this` is live, and that only its elements change.
        unsafe { copies.of(this) }
    }
}

// SAFETY: an `ArrayRef` encodes one array, as its shape says.
unsafe impl<T: Offload, D: Dimension> Offload for ArrayRef<T, D> {
    const ACCEL_SHAPE: Shape = Shape::Array(Self::ACCEL_ARRAY);

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        to.array(self.accel_layout(), Elements::Unique);
    }

    fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
        snapshot.of_header(self)
    }
}

// SAFETY: an `ArrayBase` encodes one array, as its shape says.
unsafe impl<T: Offload, S: Data<Elem = T>, D: Dimension> Offload for ArrayBase<S, D, T> {
    const ACCEL_SHAPE: Shape = Shape::Array(Self::ACCEL_ARRAY);

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        // Any other storage may have to copy its elements before a write.
        let is_unique = matches!(Self::accel_hold(), Hold::Owned | Hold::Unique);
        to.array(self.accel_layout(), if is_unique { Elements::Unique } else { Elements::Shared });
    }

    unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
        // SAFETY: the caller promises that `this` is live, and that only its elements change.
        unsafe { copies.of(this) }
    }

    fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
        // A dynamic shape may be on the heap, and a view that was lent frees its own without running the queue.
        if D::NDIM.is_some() || Self::accel_hold() == Hold::Owned { snapshot.of_value(self) } else { None }
    }
}
