//! Asks rustc what the macro cannot see: the types in a nest, and the meaning of its names.
//!
//! The questions are put in a copy of the code that never runs, and that rustc types but does not borrow-check. Each that
//! can fail is a bound on a trait whose message tells the user what to write.

mod functions;
mod methods;
mod names;
mod numbers;
mod operators;
mod records;

use std::marker::PhantomData;

use accel_compiler::source::{Hole, Member, Shape};
pub use functions::*;
pub use methods::*;
pub use names::*;
pub use numbers::*;
pub use operators::*;
pub use records::*;

use super::layers::{Layer, never};
use crate::arrays::Offload;

/// Takes on the type of the expression that is tied to it.
pub struct Probe<T: ?Sized>(PhantomData<fn(&T) -> &T>);

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

impl<T: ?Sized> Probe<T> {
    /// Makes a probe whose type is still to be inferred.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Probe(PhantomData)
    }
}

impl<T: Offload> Probe<T> {
    /// The type that was inferred, of a value that the nest makes.
    pub fn shape(self) -> Hole {
        refuse_drop::<T>();
        Hole::Shape(T::ACCEL_SHAPE)
    }
}

impl<T, const N: usize> Probe<[T; N]> {
    /// The length of the array, whatever it holds.
    pub fn length(self) -> Hole {
        Hole::Shape(Shape::List(&Member { shape: Shape::Opaque, offset: 0 }, N))
    }
}

/// The answers for a type that is not known to be [`Offload`], such as a routine's parameter.
pub trait AnyType: Sized {
    /// The type's shape, if it turns out to be a number.
    fn shape(self) -> Hole;

    /// Answers for a type that is no fixed array, which rustc has reported already.
    fn length(self) -> Hole {
        Hole::Unknown
    }

    /// Answers that the type's fields are not known.
    fn contents(self) -> Hole {
        Hole::Unknown
    }
}

impl<T> AnyType for Probe<T> {
    fn shape(self) -> Hole {
        self.number()
    }
}

/// Compiles only for a type that a nest can make.
pub(crate) fn refuse_drop<T: ?Sized>() {
    const { assert!(!std::mem::needs_drop::<T>(), "a nest cannot make a value that has a `Drop`, or that owns an array") }
}

macro_rules! picks {
    ($($pick:ident $own:ident)*) => { picks!(@each [$($own),*] $($pick $own)*); };
    (@each $all:tt $($pick:ident $own:ident)*) => {$(picks!(@one $all $pick $own);)*};
    (@one [$($all:ident),*] $pick:ident $own:ident) => {
        /// One probe of a group.
        #[inline(always)]
        pub fn $pick<$($all),*>(_group: Probe<($($all),*)>) -> Probe<$own> {
            Probe(PhantomData)
        }
    };
}

picks! {
    pick0 A pick1 B pick2 C pick3 D pick4 E pick5 F pick6 G pick7 H
    pick8 I pick9 J pick10 K pick11 L pick12 M pick13 N pick14 O pick15 P
}

/// Gives the probe the type of `value`, and passes that through.
#[inline(always)]
pub fn tie<T>(_probe: Probe<T>, value: T) -> T {
    value
}

/// Like `tie`, but the type that is expected of the result does not reach `value`.
pub fn tie_apart<T>(_probe: Probe<T>, value: T) -> Slot<T> {
    Slot(value)
}

/// Gives the probe the type that `value` refers to, and passes the reference through.
#[inline(always)]
pub fn refer<T>(_probe: Probe<T>, value: &T) -> &T {
    value
}

/// A value of the probe's type.
pub fn any<T>(_probe: Probe<T>) -> T {
    never()
}

/// Holds a value so that it can be named as a field, which needs no parentheses and so keeps the user's spans.
#[repr(transparent)]
pub struct Slot<T: ?Sized>(pub T);

/// A place of the same type that the copy can use in any way, and that no closure around it captures.
pub fn like<'a, T: ?Sized>(_place: &T) -> &'a mut Slot<T> {
    never()
}

/// Two types that one question is about: an operator's operands, an array and its index, or a receiver and a result.
pub struct Pair<A: ?Sized, B>(PhantomData<fn(&A, B)>);

/// Ties the first type to a value.
pub fn left<A, B>(_probe: Probe<Pair<A, B>>, value: A) -> A {
    value
}

/// Ties the first type to a place.
pub fn first<'a, A: ?Sized, B>(_probe: Probe<Pair<A, B>>, _place: &A) -> &'a mut Slot<A> {
    never()
}

/// Ties the second type to a value.
pub fn second<A: ?Sized, B>(_probe: Probe<Pair<A, B>>, value: B) -> B {
    value
}

/// Like `second`, but the type that is expected of the result does not reach `value`.
pub fn second_apart<A: ?Sized, B>(_probe: Probe<Pair<A, B>>, value: B) -> Slot<B> {
    Slot(value)
}

/// Ties the second type to a place.
pub fn other<'a, A: ?Sized, B>(_probe: Probe<Pair<A, B>>, _place: &B) -> &'a mut Slot<B> {
    never()
}

/// Ties the two types to each other.
pub fn alike<A>(_probe: Probe<Pair<A, A>>) {}

/// Ties the first type to a value, where there is no second.
pub fn only<A>(_probe: Probe<Pair<A, ()>>, value: A) -> A {
    value
}

/// Ties the first type to a place, where there is no second.
pub fn base<'a, A: ?Sized>(_probe: Probe<Pair<A, ()>>, _place: &A) -> &'a mut Slot<A> {
    never()
}

impl<A: ?Sized, B> Probe<Pair<A, B>> {
    /// The first type, to look up methods on.
    pub fn layer(self) -> Layer<A> {
        never()
    }

    /// The second type alone.
    pub fn result(self) -> Probe<B> {
        Probe::new()
    }

    /// The first type, as the base of a field access.
    pub fn base(self) -> Hole {
        Hole::Base(typeid::of::<A>())
    }
}
