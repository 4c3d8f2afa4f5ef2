//! The layers of `Deref` that a method call looks through, for each type of array and each family of methods.
//!
//! The macro's proofs follow these routes. They are stated here because a `Mappable` must carry its own.

use std::rc::Rc;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayRef, Data, Ix2};

/// Each family is a set of methods that the same types of array have.
#[expect(missing_docs, reason = "the macro's table lists the methods of each")]
pub mod family {
    pub struct Length;
    pub struct Shape;
    pub struct MatrixShape;
    pub struct Read;
    pub struct NdarrayRead;
    pub struct MatrixRead;
    pub struct SliceRead;
    pub struct Write;
    pub struct NdarrayWrite;
    pub struct MatrixWrite;
    pub struct SliceWrite;
    pub struct VecWrite;
    pub struct FlatWrite;
    /// The reading methods of an `impl Mappable`. `GenericWrite` has those that write.
    pub struct GenericRead;
    pub struct GenericWrite;
}

use family::{
    FlatWrite, GenericRead, GenericWrite, Length, MatrixRead, MatrixShape, MatrixWrite, NdarrayRead, NdarrayWrite,
    Read, Shape, SliceRead, SliceWrite, VecWrite, Write,
};

/// Stands in for a receiver that need not be tried, and for what a call on it gives.
pub struct Nothing;

/// Where the lookup of a method of the family `F` goes from this type. A `Mappable` bound shows its names to users.
pub trait Route<F> {
    /// The receiver to try by `&`: this type, or `Nothing` if its own method takes `&self`.
    type AccelShared: ?Sized;
    /// The receiver to try by `&mut`: this type, or `Nothing` if its own method takes `&mut self`.
    type AccelUnique: ?Sized;
    /// The fixed array at the end of the route, if there is one, which a method could take by value.
    type AccelCopied: NoMethod;
    /// The type that the lookup reaches by one more `Deref`.
    type AccelNext: Route<F> + ?Sized;
    /// How many layers there are from here to the one that has the method.
    const ACCEL_LAYERS: usize;
}

macro_rules! routes {
    ($($generics:tt $layer:ty: $($family:ident)+ => $route:tt;)*) => {$($(routes!(@one $generics $layer: $family $route);)+)*};
    (@one [$($generics:tt)*] $layer:ty: $family:ident (takes_shared)) => {
        routes!(@impl [$($generics)*] $layer: $family, Nothing, Self, Nothing, Nothing);
    };
    (@one [$($generics:tt)*] $layer:ty: $family:ident (takes_unique)) => {
        routes!(@impl [$($generics)*] $layer: $family, Self, Nothing, Nothing, Nothing);
    };
    (@one [$($generics:tt)*] $layer:ty: $family:ident (unsizes_to $next:ty)) => {
        routes!(@impl [$($generics)*] $layer: $family, Self, Self, Self, $next);
    };
    (@one [$($generics:tt)*] $layer:ty: $family:ident (derefs_to $next:ty)) => {
        routes!(@impl [$($generics)*] $layer: $family, Self, Self, <$next as Route<$family>>::AccelCopied, $next);
    };
    (@impl [$($generics:tt)*] $layer:ty: $family:ident, $shared:ty, $unique:ty, $copied:ty, $next:ty) => {
        impl<$($generics)*> Route<$family> for $layer {
            type AccelShared = $shared;
            type AccelUnique = $unique;
            type AccelCopied = $copied;
            type AccelNext = $next;
            const ACCEL_LAYERS: usize = 1 + <$next as Route<$family>>::ACCEL_LAYERS;
        }
    };
}
pub(crate) use routes;

routes! {
    [F, A: Route<F> + ?Sized] &A: F => (derefs_to A);
    [F, A: Route<F> + ?Sized] &mut A: F => (derefs_to A);
    [F, A: Route<F> + ?Sized] Box<A>: F => (derefs_to A);
    [F, A: Route<F> + ?Sized] Rc<A>: F => (derefs_to A);
    [F, A: Route<F> + ?Sized] Arc<A>: F => (derefs_to A);

    [T] [T]: Length Read => (takes_shared);
    [T] [T]: Write SliceWrite => (takes_unique);
    [T] Vec<T>: Length SliceRead => (takes_shared);
    [T] Vec<T>: VecWrite => (takes_unique);
    [T] Vec<T>: Read Write SliceWrite => (derefs_to [T]);
    [T, const N: usize] [T; N]: Length Read Write SliceWrite => (unsizes_to [T]);

    [S: Data, D] ArrayBase<S, D>: Length Shape => (takes_shared);
    [S: Data, D] ArrayBase<S, D>: FlatWrite => (takes_unique);
    [S: Data] ArrayBase<S, Ix2>: MatrixShape => (takes_shared);
    [S: Data, D] ArrayBase<S, D>: Read NdarrayRead SliceRead Write NdarrayWrite GenericRead GenericWrite => (derefs_to ArrayRef<S::Elem, D>);
    [S: Data] ArrayBase<S, Ix2>: MatrixRead MatrixWrite => (derefs_to ArrayRef<S::Elem, Ix2>);
    [T, D] ArrayRef<T, D>: Read NdarrayRead SliceRead => (takes_shared);
    [T, D] ArrayRef<T, D>: Write NdarrayWrite FlatWrite => (takes_unique);
    [T] ArrayRef<T, Ix2>: MatrixRead => (takes_shared);
    [T] ArrayRef<T, Ix2>: MatrixWrite => (takes_unique);
    // The layers past `ArrayRef` cannot reach elements, so these routes end here.
    [T, D] ArrayRef<T, D>: Length Shape GenericRead GenericWrite => (derefs_to Nothing);
    [T] ArrayRef<T, Ix2>: MatrixShape => (derefs_to Nothing);
}

impl<F> Route<F> for Nothing {
    type AccelShared = Nothing;
    type AccelUnique = Nothing;
    type AccelCopied = Nothing;
    type AccelNext = Nothing;
    const ACCEL_LAYERS: usize = 0;
}

macro_rules! no_methods {
    ($($receiver:ty => $($name:ident($($argument:ty)?))*;)*) => {
        /// Has a stand-in for each of the arrays' methods. Each takes the kind of reference that the real method does
        /// not, so that it never competes with a trait that a user forwards through references.
        #[expect(missing_docs, reason = "only the names matter")]
        pub trait NoMethod {
            $($(fn $name(self: $receiver $(, _: $argument)?) -> Nothing { Nothing })*)*
        }

        /// Competes with a method of the user's that takes the array by value. No call can tell such a method from the
        /// array's own, so it is made a compile error, as it is wherever the handle borrows the array.
        #[expect(missing_docs, clippy::wrong_self_convention, reason = "only the names matter")]
        pub trait ConsumesTheArray: Sized {
            $($(fn $name(self $(, _: $argument)?) {})*)*
        }
    };
}

no_methods! {
    &mut Self => len() is_empty() dim() raw_dim() shape() ndim() len_of(()) nrows() ncols()
        as_slice() iter() first() last() view() slice(()) t() sum() mean() rows() columns() indexed_iter() row(()) column(());
    &Self => iter_mut() fill(()) view_mut() slice_mut(()) assign(()) mapv_inplace(()) row_mut(()) column_mut(())
        copy_from_slice(()) as_mut_slice() as_slice_mut();
}

impl<A: ?Sized> NoMethod for &A {}
impl<A: ?Sized> NoMethod for &mut A {}
impl<T, const N: usize> NoMethod for [T; N] {}
impl NoMethod for Nothing {}
impl<T> ConsumesTheArray for T {}
