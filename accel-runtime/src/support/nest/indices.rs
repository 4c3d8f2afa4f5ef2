//! The indices that pick one element of an array on the host.
//!
//! The `impl`s ask for `NdIndex`, and not for `usize`s. Any other number then fails the bound that fails in the
//! original code, and rustc reports that once.

use ndarray::{Dim, Ix1, NdIndex};

/// `i`, `[i, j]` or `(i, j)`.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index an array by `{Self}`",
    note = "it takes a `usize`, or an array or a tuple of them"
)]
pub trait Indices: Copy {
    /// The type itself. A bound on this is silent for a type that lacks the trait.
    type Key;
    /// The dimension that has as many axes.
    type Dim;

    /// The indices as a list, with one for each axis.
    fn list(self) -> impl AsRef<[usize]>;
}

/// A member of an index that ndarray has taken, and so a `usize`.
#[inline(always)]
fn taken<X: Copy>(index: X) -> usize {
    // SAFETY: as a member of an array or a tuple, `NdIndex` takes only `usize`, and no other crate can add an `impl`
    // for those. A downcast would check this, but would cost a debug build a call for each index.
    unsafe { std::mem::transmute_copy(&index) }
}

macro_rules! single_indices {
    ($($ty:ty),* => |$index:ident| $as_usize:expr) => {$(
        // Without the `for`, rustc would refuse a bound that never holds.
        impl Indices for $ty where for<'a> Self: NdIndex<Ix1> {
            type Key = Self;
            type Dim = Ix1;

            #[inline(always)]
            fn list(self) -> impl AsRef<[usize]> {
                let $index = self;
                [$as_usize]
            }
        }
    )*};
}

single_indices!(usize => |index| index);
single_indices!(&usize => |index| *index);
single_indices!(isize, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 => |index| index as usize);

macro_rules! indices {
    ($($rank:literal: $($member:ident $position:tt)*;)*) => {$(
        impl<X: Copy> Indices for [X; $rank] where Self: NdIndex<Dim<[usize; $rank]>> {
            type Key = Self;
            type Dim = Dim<[usize; $rank]>;

            #[inline(always)]
            fn list(self) -> impl AsRef<[usize]> {
                [$(taken(self[$position])),*]
            }
        }

        impl<$($member: Copy),*> Indices for ($($member,)*) where Self: NdIndex<Dim<[usize; $rank]>> {
            type Key = Self;
            type Dim = Dim<[usize; $rank]>;

            #[inline(always)]
            fn list(self) -> impl AsRef<[usize]> {
                [$(taken(self.$position)),*]
            }
        }
    )*};
}

indices! {
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
}
