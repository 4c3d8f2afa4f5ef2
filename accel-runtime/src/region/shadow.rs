//! Proves that a method such as `row` or `fill` is the array's own.
//!
//! An owned array reaches those by `Deref`, so a trait of the user's would come first. Code that never
//! runs calls the method with [`BuiltInMethod`](crate::nest::layers::BuiltInMethod) in scope too,
//! and any such trait then makes the call ambiguous:
//!
//! ```compile_fail,E0034
//! trait Mirrored {
//!     fn row(&self, index: usize) -> f32;
//! }
//!
//! impl Mirrored for ndarray::Array2<f32> {
//!     fn row(&self, index: usize) -> f32 {
//!         self[[9 - index, 0]]
//!     }
//! }
//!
//! #[accel_runtime::offload]
//! fn last(mut a: ndarray::Array2<f32>) -> f32 {
//!     #[acc(parallel)]
//!     for i in 0..10 {
//!         a[[i, 0]] = 1.0;
//!     }
//!     a.row(0)
//! }
//! ```

use ndarray::{ArrayBase, ArrayRef, RawData};

use crate::nest::layers::Layer;
use crate::{Present, Storage};

/// Passes the result of a call through, so that its proof can stand in the same expression.
#[inline(always)]
pub fn proved<T>(_proof: (), result: T) -> T {
    result
}

/// Gives a proof its receiver, from behind any pointers.
///
/// `()` stands in for an array whose own method comes first, or that has no such method for a handle to rely on.
pub trait Receiver {
    /// For the methods of ndarray.
    type Grid;
    /// For the methods of slices.
    type Sequence;

    /// In code that never runs.
    fn accel_receivers(&self) -> (Layer<Self::Grid>, Layer<Self::Sequence>) {
        unreachable!("only the type checker follows this path")
    }
}

macro_rules! receivers {
    ($([$($generics:tt)*] $array:ty: $grid:ty, $sequence:ty;)*) => {$(
        impl<$($generics)*> Receiver for $array {
            type Grid = $grid;
            type Sequence = $sequence;
        }
    )*};
}

receivers! {
    [S: RawData, D] ArrayBase<S, D>: Self, ();
    [T] Vec<T>: (), Self;
    [T, const N: usize] [T; N]: (), Self;
    [T, D] ArrayRef<T, D>: (), ();
    [T] [T]: (), ();
    [A: Storage] Present<A>: (), ();
}
