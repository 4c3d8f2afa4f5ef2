//! Proves which method a call means.
//!
//! Beside each marked method stands a *sibling*, which has its parameters and describes it in its result's type. If the
//! receiver has none, its [family](accel_compiler::source::builtin::Family) may have the method built in. Either way a
//! *fence*, which is a trait with that method on all types, must then be what rustc finds on each receiver that it tries
//! first.

use std::marker::PhantomData;

use accel_compiler::source::{Describer, Hole, Receiver, Routine};
use num_complex::Complex;
use num_traits::Float;

use super::names::{AnyRange, IsFunction};
use super::numbers::Primitive;
use super::{Pair, Probe, refuse_drop};
use crate::arrays::AnyArray;
use crate::support::layers::{Layer, never};

/// How a method takes `self`.
pub trait Taking {
    /// The receiver, as the compiler names it.
    const RECEIVER: Receiver;
}

macro_rules! takings {
    ($($(#[$doc:meta])* $name:ident => $receiver:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl Taking for $name {
            const RECEIVER: Receiver = Receiver::$receiver;
        }
    )*};
}

takings! {
    /// The method takes `self`.
    Value => Value,
    /// The method takes `&self`.
    Shared => Shared,
    /// The method takes `&mut self`.
    Unique => Unique,
    /// No receiver is tried before the one that has the method.
    First => Value,
}

/// What a sibling returns: `Self`, how that is taken, what the method [`Yields`], and the describer.
pub struct Sibling<T: ?Sized, M, R, D>(PhantomData<(M, R, D, Layer<T>)>);

/// The body of a sibling.
pub fn sibling<T: ?Sized, M, R, D: Fn() -> Routine>(_describer: D) -> Sibling<T, M, R, D> {
    Sibling(PhantomData)
}

/// The function that a closure without captures amounts to.
pub(super) fn describer<D: Fn() -> Routine>() -> Describer {
    const { assert!(size_of::<D>() == 0) };
    // SAFETY: `D` is a closure with no bytes, which captures only probes, so there is nothing to initialise.
    || (unsafe { std::mem::zeroed::<D>() })()
}

/// Says that a method's result has the type `T`.
pub struct Exactly<T>(PhantomData<T>);
/// Says that a method's result has `impl Trait` in it, so that no other function can name its type.
pub struct Unnamed;

/// Ties a sibling's instance to the result of the call.
pub trait Yields<T> {}

impl<T> Yields<T> for Exactly<T> {}
impl<T> Yields<T> for Unnamed {}

/// What stands in for the sibling of a function of `T` that has none.
pub struct Unmarked<T: ?Sized>(pub PhantomData<T>);

/// A search for the meaning of a method that is still open. The receiver `X` is or refers to a `B`.
///
/// `O` is the result of a method, or the function of a path. If rustc has found no such method at all, `O` keeps it
/// from giving a second error.
pub struct Search<X: ?Sized, B: ?Sized, O>(PhantomData<(*const X, *const B, O)>);

/// A search that is settled: the method belongs to `B`, takes it as `M` says, and has the [`Meaning`] `D`.
pub struct Found<B: ?Sized, M, D>(PhantomData<(*const B, M, D)>);

impl<T: ?Sized, M, R, D> Sibling<T, M, R, D> {
    /// A sibling settles the meaning. The call's probe has its receiver or its function, and its result.
    pub fn search<X: ?Sized, O, B: ?Sized>(self, _call: Probe<Pair<X, O>>, _base: Layer<B>) -> Found<T, M, ByRoutine<D>>
    where
        R: Yields<O>,
    {
        never()
    }

    /// A sibling settles the meaning of a call by path.
    pub fn search_path<F, O>(self, _call: Probe<Pair<F, O>>) -> Found<T, M, ByRoutine<D>>
    where
        R: Yields<O>,
    {
        never()
    }
}

impl<T: ?Sized> Unmarked<T> {
    /// Starts to look among the built-in methods.
    pub fn search<X: ?Sized, O, B: ?Sized>(self, _call: Probe<Pair<X, O>>, _base: Layer<B>) -> Search<X, B, O> {
        never()
    }

    /// Starts to look among the built-in functions, for a call by path. Each of those that is not the type's own
    /// returns that type.
    pub fn search_path<F, O>(self, _call: Probe<Pair<F, O>>) -> Search<T, T, F> {
        never()
    }
}

/// What a method turned out to be, which decides what the fence must prove.
pub trait Meaning<X: ?Sized, W, O> {
    /// The receiver on which the method and its sibling must both be inherent, or come from a bound.
    type At;
    /// What the method returns on the receiver `At`.
    type Output;
    /// The receiver whose layers must have no rival.
    type Swept: ?Sized;
}

/// A routine, with its describer.
pub struct ByRoutine<D>(PhantomData<D>);
/// A built-in method.
pub struct BuiltIn;
/// A built-in method of an array, which may lie behind any number of `Deref`s.
pub struct OfArray;
/// A method that is neither built in nor marked.
pub struct OnlyOnHost;

impl<X: ?Sized, W, O, D> Meaning<X, W, O> for ByRoutine<D> {
    type At = W;
    type Output = O;
    type Swept = ();
}

impl<X: ?Sized, W, O> Meaning<X, W, O> for BuiltIn {
    type At = Pad;
    type Output = Fenced;
    type Swept = ();
}

impl<X: ?Sized, W, O> Meaning<X, W, O> for OnlyOnHost {
    type At = Pad;
    type Output = Fenced;
    type Swept = ();
}

impl<X: ?Sized, W, O> Meaning<X, W, O> for OfArray {
    type At = Pad;
    type Output = Fenced;
    type Swept = X;
}

macro_rules! families {
    ($($(#[$doc:meta])* $family:ident [$($generics:tt)*] $receiver:ty, $base:ty => $meaning:ty;)*) => {
        $(impl<$($generics)*, O> Search<$receiver, $base, O> {
            $(#[$doc])*
            pub fn $family<M>(self, _taken: M) -> Found<$base, M, $meaning> {
                never()
            }
        })*

        /// Passes a search on, if it is settled or its receiver is not of the family that is tried.
        #[expect(missing_docs, reason = "`Search` documents them")]
        pub trait OtherFamily: Sized {
            $(fn $family<M>(self, _taken: M) -> Self { self })*
        }
    };
}

families! {
    /// `f32`, `f64` and `T: Float`.
    float [X: ?Sized, B: Float] X, B => BuiltIn;
    /// A concrete number.
    primitive [X: ?Sized, B: Primitive] X, B => BuiltIn;
    /// Any type that has `Ord`, even if it is a reference.
    ordered [X: Ord, B: ?Sized] X, B => BuiltIn;
    /// `Complex`.
    complex [X: ?Sized, T] X, Complex<T> => BuiltIn;
    /// `Option`.
    option [X: ?Sized, T] X, Option<T> => BuiltIn;
    /// A range.
    range [X: ?Sized, B: AnyRange] X, B => BuiltIn;
    /// A fixed array, for a method that takes it by value.
    fixed [X: ?Sized, T, const N: usize] X, [T; N] => BuiltIn;
    /// A slice, a `Vec` or an ndarray array.
    array [X: ?Sized, B: AnyArray + ?Sized] X, B => OfArray;
    /// Any type that leads to an array by a `Deref`. The host follows that for the header of a loop.
    source [X: ?Sized, B: ?Sized] X, B => OfArray;
    /// An iterator that is taken by value.
    iterator [X: Iterator, B: ?Sized] X, B => BuiltIn;
    /// An iterator that is borrowed.
    borrowed_iterator [X: ?Sized, B: Iterator] X, B => BuiltIn;
    /// Any type that a `for` can go over.
    iterable [X: IntoIterator, B: ?Sized] X, B => BuiltIn;
    /// Any type that has `Clone`.
    cloneable [X: ?Sized, B: Clone] X, B => BuiltIn;
    /// Any value.
    sized [X, B: ?Sized] X, B => BuiltIn;
}

impl<X: ?Sized, B: ?Sized, O> OtherFamily for Search<X, B, O> {}
impl<B: ?Sized, M, D> OtherFamily for Found<B, M, D> {}

/// No type has this trait: it only carries the message.
#[diagnostic::on_unimplemented(
    message = "a nest cannot call this function of `{B}`: if it is yours, add `#[offload(routine)]` to its `impl`",
    label = "neither built in nor marked",
    note = "if it is another crate's, write a routine of your own, or call it before the loop",
    note = "a trait's method needs a bound, or a path as in `Shape::area(&x)`; behind a `Box`, write `(*x).area()`"
)]
pub trait Callable<B: ?Sized, O> {}

/// Puts off a bound until rustc settles the types of literals. After any error, it drops the bounds that wait for those.
pub trait Last {
    /// Always `()`.
    type Unit;
}

impl Last for i32 {
    type Unit = ();
}

// With only one `impl`, rustc would not wait.
impl Last for u32 {
    type Unit = ();
}

impl<X: ?Sized, B: ?Sized, O> Search<X, B, O> {
    /// Never compiles, and so shows the message of [`Callable`].
    pub fn conclude(self) -> Found<B, First, BuiltIn>
    where
        (): Callable<B, O>,
    {
        never()
    }

    /// Like `conclude`, but silent if the function has another error. `_literal` is an integer without a suffix.
    pub fn conclude_last<I: Last<Unit: Callable<B, O>>>(self, _literal: I) -> Found<B, First, BuiltIn> {
        never()
    }

    /// Ends the search for a call that a device can do without.
    pub fn tolerate(self) -> Found<B, First, OnlyOnHost> {
        never()
    }

    /// A path without a sibling must be the `meant` function, which then returns the type that it is called on.
    pub fn meant<F: IsFunction<G>, G, H>(
        self,
        _meant: G,
        _call: Probe<Pair<F, B>>,
        _example: H,
    ) -> Found<B, First, BuiltIn>
    where
        B: Sized,
    {
        never()
    }
}

impl<B: ?Sized, M, D> Found<B, M, D> {
    /// Ends the search.
    pub fn conclude(self) -> Self {
        self
    }

    /// Ends the search, where a failure could have followed from another error.
    pub fn conclude_last(self, _literal: i32) -> Self {
        self
    }

    /// Ends the search, where the expansion has given [`Search`] a `settle` whose message names the call.
    pub fn settle(self) -> Self {
        self
    }

    /// Ends the search, where a failure would have been no error.
    pub fn tolerate(self) -> Self {
        self
    }

    /// A path with a sibling may be any function. `_example` is an instance of `_meant`, which nothing else settles.
    pub fn meant<C, G>(self, _meant: G, _call: C, _example: G) -> Self {
        self
    }
}

/// What a hole says of a [`Meaning`].
pub trait Answer {
    /// The hole for a method that is no routine.
    const OTHERWISE: Hole = Hole::Builtin;

    /// The describer of the routine, or `None` if the method is no routine.
    fn describer() -> Option<Describer> {
        None
    }
}

impl Answer for BuiltIn {}
impl Answer for OfArray {}

impl Answer for OnlyOnHost {
    const OTHERWISE: Hole = Hole::Unknown;
}

impl<D: Fn() -> Routine> Answer for ByRoutine<D> {
    fn describer() -> Option<Describer> {
        Some(describer::<D>())
    }
}

/// A [`Meaning`] that is no routine.
#[diagnostic::on_unimplemented(
    message = "only the built-in method of this name can stand here",
    label = "this one is marked",
    note = "in the header of a parallel loop, give what it returns a `let`"
)]
pub trait IsBuiltIn {}

impl IsBuiltIn for BuiltIn {}
impl IsBuiltIn for OfArray {}

impl<B: ?Sized, M, D> Probe<Found<B, M, D>> {
    /// What a method call means.
    pub fn method(self) -> Hole
    where
        M: Taking,
        D: Answer,
    {
        D::describer().map_or(D::OTHERWISE, |describe| Hole::Method(describe, M::RECEIVER))
    }

    /// What a call of `clone` means. It does not compile for a type that has a `Drop`.
    pub fn cloning(self) -> Hole
    where
        M: Taking,
        D: Answer,
    {
        refuse_drop::<B>();
        self.method()
    }

    /// What a call by path means.
    pub fn function(self) -> Hole
    where
        D: Answer,
    {
        D::describer().map_or(Hole::Builtin, Hole::Routine)
    }
}

/// Keeps the types of a question that matters only if a call is built in.
pub trait IfBuiltIn<T> {
    /// The types `T` if the call is built in, and else a pair that any question has an answer for.
    type Pair;
}

impl<T> IfBuiltIn<T> for BuiltIn {
    type Pair = T;
}

impl<T, D> IfBuiltIn<T> for ByRoutine<D> {
    type Pair = Pair<(), ()>;
}

impl<B: ?Sized, M, D> Probe<Found<B, M, D>> {
    /// The probe to ask in place of `_pair`.
    pub fn if_built_in<T>(self, _pair: Probe<T>) -> Probe<D::Pair>
    where
        D: IfBuiltIn<T>,
    {
        Probe::new()
    }
}

/// Compiles only if the method is built in.
pub fn built_in<B: ?Sized, M, D: IsBuiltIn>(_found: Probe<Found<B, M, D>>) {}

/// A receiver from which a call reaches a method of `B` that takes it as `M` says.
#[diagnostic::on_unimplemented(
    message = "a nest calls the methods of `{B}` on a value or a reference, and not through `{Self}`",
    note = "write `(*x)` for the receiver"
)]
pub trait Reaches<B: ?Sized, M> {
    /// The receivers that rustc tries first, padded with [`Pad`].
    type Before;
    /// The receiver that has the method.
    type At;
}

macro_rules! reaches {
    ($($receiver:ty, $taken:ty => [$($before:ty),*] $at:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<B: 'static> Reaches<B, $taken> for $receiver {
            type Before = reaches!(@padded [] [$($before,)* Pad, Pad, Pad, Pad, Pad, Pad,]);
            type At = $at;
        }
    )*};
    (@padded [] [$a:ty, $b:ty, $c:ty, $d:ty, $e:ty, $f:ty, $($rest:ty,)*]) => { ($a, $b, $c, $d, $e, $f) };
}

// No lifetime matters, as the proofs are not borrow-checked.
type R<T> = &'static T;
type U<T> = &'static mut T;

reaches! {
    B, Value => [] B;
    B, Shared => [B] R<B>;
    B, Unique => [B, R<B>] U<B>;
    &B, Value => [R<B>, R<R<B>>, U<R<B>>] B;
    &B, Shared => [] R<B>;
    &mut B, Value => [U<B>, R<U<B>>, U<U<B>>] B;
    &mut B, Shared => [U<B>, R<U<B>>, U<U<B>>, B] R<B>;
    &mut B, Unique => [] U<B>;
    &&B, Value => [R<R<B>>, R<R<R<B>>>, U<R<R<B>>>, R<B>, U<R<B>>] B;
    &&B, Shared => [R<R<B>>, R<R<R<B>>>, U<R<R<B>>>] R<B>;
    &&mut B, Value => [R<U<B>>, R<R<U<B>>>, U<R<U<B>>>, U<B>, U<U<B>>] B;
    &&mut B, Shared => [R<U<B>>, R<R<U<B>>>, U<R<U<B>>>, U<B>, U<U<B>>, B] R<B>;
    &mut &B, Value => [U<R<B>>, R<U<R<B>>>, U<U<R<B>>>, R<B>, R<R<B>>] B;
    &mut &B, Shared => [U<R<B>>, R<U<R<B>>>, U<U<R<B>>>] R<B>;
    &mut &mut B, Value => [U<U<B>>, R<U<U<B>>>, U<U<U<B>>>, U<B>, R<U<B>>] B;
    &mut &mut B, Shared => [U<U<B>>, R<U<U<B>>>, U<U<U<B>>>, U<B>, R<U<B>>, B] R<B>;
    &mut &mut B, Unique => [U<U<B>>, R<U<U<B>>>, U<U<U<B>>>] U<B>;
}

#[diagnostic::do_not_recommend]
impl<X: ?Sized, B: ?Sized> Reaches<B, First> for X {
    type Before = (Pad, Pad, Pad, Pad, Pad, Pad);
    type At = Pad;
}

/// The receivers to try under the fence: those that come first, the one that has the method with what it must give
/// there, and the one whose layers to sweep.
#[expect(clippy::type_complexity, reason = "the expansion takes the tuple apart")]
pub fn receivers<X: Reaches<B, M> + ?Sized, O, B: ?Sized, M, D: Meaning<X, X::At, O>>(
    _call: Probe<Pair<X, O>>,
    _found: Probe<Found<B, M, D>>,
) -> (X::Before, D::At, Probe<D::Output>, Layer<D::Swept>) {
    never()
}

/// The receivers that come first, where the method is known otherwise.
pub fn before<X: Reaches<B, M> + ?Sized, B: ?Sized, M>(_receiver: Layer<X>, _base: Layer<B>, _taken: M) -> X::Before {
    never()
}

/// Stands in for a receiver that need not be tried.
pub struct Pad;

impl Pad {
    /// An inherent `into`, which rustc finds before the `Into::into` that every type has.
    pub fn into(self) -> Fenced {
        Fenced
    }
}

/// What the fence's methods return.
pub struct Fenced;

/// Holds for a tuple of [`Fenced`] alone.
#[diagnostic::on_unimplemented(
    message = "this calls another method of that name, which is neither built in nor marked",
    label = "rustc finds that one first",
    note = "call the one that you mean by its path, as in `f64::abs(*x)`"
)]
pub trait AllFenced {}

#[diagnostic::do_not_recommend]
impl AllFenced for (Fenced, Fenced, Fenced) {}
#[diagnostic::do_not_recommend]
impl AllFenced for (Fenced, Fenced, Fenced, Fenced, Fenced, Fenced) {}

/// Compiles only if each call found the fence.
pub fn fenced(_results: impl AllFenced) {}

/// Is implemented for any type. rustc does not check `Then` if that type has an error, so one mistake gives one
/// message.
pub trait Before {
    /// Always `W`.
    type Then<W>;
}

impl<T> Before for T {
    type Then<W> = W;
}

/// Gives `receiver`, if the `earlier` call compiles.
pub fn after<T: Before, W>(_earlier: T, _receiver: W) -> T::Then<W> {
    never()
}

/// Ties the sibling that is found under the fence to the one that was found without it.
pub trait Again<F> {}

impl<F> Again<F> for Fenced {}
impl<T: ?Sized, M, R, D> Again<Found<T, M, ByRoutine<D>>> for Sibling<T, M, R, D> {}

/// Compiles only if the fence has changed nothing.
pub fn again<F>(_found: Probe<F>, _sibling: impl Again<F>) {}

impl<A: AnyArray + ?Sized> Layer<A> {
    /// Accepts any results, since an array's inherent method is the built-in one.
    pub fn accel_tried<T>(&self, _results: T) {}
}

/// Gives [`Layer`] its `accel_tried` for a type of the user's on the way to an array.
pub trait OwnLayer {
    /// Compiles only if each call found the fence, so that the type has no method of that name.
    fn accel_tried(&self, _results: impl AllFenced) {}
}

impl<A: ?Sized> OwnLayer for Layer<A> {}
