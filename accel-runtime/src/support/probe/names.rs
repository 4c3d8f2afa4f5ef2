//! Has rustc confirm that a name or a piece of syntax means what the macro takes it for.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::source::Hole;

use super::{Pair, Probe, Slot};
use crate::arrays::{Held, Holder, Indexable, Offload};
use crate::present::Present;
use crate::support::layers::never;

/// The macros that a nest knows. Under a glob import of these, a macro of the user's with one of their names is
/// ambiguous.
pub mod macros {
    pub use std::{
        assert, assert_eq, assert_ne, dbg, debug_assert, debug_assert_eq, debug_assert_ne, eprint, eprintln, matches,
        panic, print, println, todo, unimplemented, unreachable, vec,
    };

    pub use ndarray::{azip, par_azip, s};
}

/// The derives that a nest knows. Under a glob import of these, another derive with one of their names is ambiguous.
pub mod derives {
    pub use std::clone::Clone;
    pub use std::cmp::{PartialEq, PartialOrd};
    pub use std::default::Default;
    pub use std::fmt::Debug;
}

/// Stands in for one variable that a nest declares or names.
#[derive(Clone, Copy)]
pub struct Variable<const IS_OWN: bool, const NUMBER: usize>;

/// Holds if a name means the variable that the macro took it for.
#[diagnostic::on_unimplemented(
    message = "a macro has given two variables one name, and a nest cannot tell them apart",
    label = "rename this one"
)]
pub trait IsVariable<const IS_OWN: bool, const NUMBER: usize> {}

#[diagnostic::do_not_recommend]
impl<const IS_OWN: bool, const NUMBER: usize> IsVariable<IS_OWN, NUMBER> for Variable<IS_OWN, NUMBER> {}

impl<const IS_OWN: bool, const NUMBER: usize> Variable<IS_OWN, NUMBER> {
    /// Compiles only for this variable.
    pub fn is(self, _named: impl IsVariable<IS_OWN, NUMBER>) {}
}

/// Holds for one function alone, as no two functions share a type.
#[diagnostic::on_unimplemented(
    message = "a nest cannot call `{Self}`: add `#[offload(routine)]` to it, or to its `impl`",
    label = "not the built-in one of that name"
)]
pub trait IsFunction<F> {}

#[diagnostic::do_not_recommend]
impl<F> IsFunction<F> for F {}

/// Compiles only if both are the same function.
pub fn same<G, F: IsFunction<G>>(_meant: G, written: F) -> F {
    written
}

/// A type whose `*` runs no code of the user's.
#[diagnostic::on_unimplemented(
    message = "a nest cannot follow the `Deref` of `{Self}`",
    note = "name the field that it leads to, or dereference it before the loop"
)]
pub trait Followed {}

macro_rules! followed {
    ($($pointer:ty),*) => {$(#[diagnostic::do_not_recommend] impl<A: ?Sized> Followed for $pointer {})*};
}

followed!(&A, &mut A, Box<A>, Rc<A>, Arc<A>);

#[diagnostic::do_not_recommend]
impl<A: Held> Followed for Present<A> {}

macro_rules! numbers {
    ($($number:ty)*) => {$(#[diagnostic::do_not_recommend] impl Followed for $number {})*};
}

// Numbers have no `*`. rustc reports that by itself, and these `impl`s avoid a second error.
numbers!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

/// Compiles only if the device knows what `*` does to the value.
pub fn followed<'a, P: Followed>(_pointer: &P) -> &'a mut Slot<P> {
    never()
}

impl<P: Followed> Probe<Pair<P, ()>> {
    /// The device knows what `*` does to the value.
    pub fn accel_followed(self) -> Hole {
        Hole::Builtin
    }
}

/// Gives [`Probe`] its `accel_followed` for a type that is not `Followed`.
pub trait NotFollowed: Sized {
    /// The value's `*` may run code of the user's.
    fn accel_followed(self) -> Hole {
        Hole::Unknown
    }
}

impl<P: ?Sized> NotFollowed for Probe<Pair<P, ()>> {}

/// Compiles only if the type is itself an array, so that its `Index` and its `IntoIterator` are the known ones.
#[inline(always)]
pub fn exact<A: Indexable + ?Sized>(array: &A) -> &A {
    array
}

/// What a `data` clause can name: an array, a marked type, or a pointer to either.
#[diagnostic::on_unimplemented(
    message = "a `data` clause cannot name a `{Self}`",
    note = "it takes ndarray arrays and views, slices, `Vec`s, fixed arrays, `Present`s, and structs with `#[offload]`"
)]
pub trait Mapped {}

#[diagnostic::do_not_recommend]
impl<A: Holder + Offload + ?Sized> Mapped for A {}

/// Compiles only for what holds arrays, or may.
pub fn mappable(_named: &(impl Mapped + ?Sized)) {}

/// A type that has the methods of `Iterator`, and no others by their names.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` is not that of an iterator",
    note = "write `iter()` or `into_iter()` before it"
)]
pub trait IsIterator {}

#[diagnostic::do_not_recommend]
impl<I: Iterator> IsIterator for I {}

/// Compiles only for an iterator.
pub fn iterator<I: IsIterator>(iterator: I) -> I {
    iterator
}

/// Compiles only if the value's own `into_iter` comes first.
pub fn iterable<I: IntoIterator>(iterable: I) -> I {
    iterable
}

/// Compiles only for one of rayon's parallel iterators.
pub fn parallel(_iterator: impl rayon::iter::ParallelIterator) {}

/// Compiles only for an `Option`, whose `?` the device knows.
pub fn option<T>(option: Option<T>) -> Option<T> {
    option
}

/// Compiles only if a nest can swap the place. It must hold no mutable reference, as the device would exchange what two
/// of those refer to.
pub fn swapped<T: Swapped>(place: &mut T) -> &mut T {
    place
}

/// What `mem::swap` can exchange in a nest.
#[diagnostic::on_unimplemented(
    message = "a nest cannot swap values of the type `{Self}`",
    note = "it swaps numbers, tuples, fixed arrays and types with `#[offload]`, but no references"
)]
pub trait Swapped {}

#[diagnostic::do_not_recommend]
impl<T: Offload + 'static> Swapped for T {}

/// `a..b` or one of its like.
pub trait AnyRange {}

impl<I> AnyRange for Range<I> {}
impl<I> AnyRange for RangeInclusive<I> {}
impl<I> AnyRange for std::ops::RangeFrom<I> {}
impl<I> AnyRange for std::ops::RangeTo<I> {}
impl<I> AnyRange for std::ops::RangeToInclusive<I> {}
