//! Takes a nest's inputs so that each has one bound to meet, and a wrong type gives one error.

use accel_compiler::source::{InputType, Shape};

use super::arguments::Arguments;
use crate::arrays::Plain;

/// A copy of an input. It carries its encoder, so that only making it has a bound.
#[derive(Clone, Copy)]
pub struct Value<P>(pub P, fn(&P, &mut Arguments));

impl<P> Value<P> {
    /// Copies an input of a nest.
    #[inline(always)]
    pub fn of(value: &P) -> Self
    where
        P: Plain,
    {
        Value(*value, P::add_to)
    }

    /// Copies a constant that a routine uses.
    pub fn of_constant(value: &P) -> Self
    where
        P: Constant,
    {
        Value(*value, P::add_to)
    }

    /// Adds the copy to the launch's inputs.
    #[inline(always)]
    pub fn add_to(&self, arguments: &mut Arguments) {
        (self.1)(&self.0, arguments);
    }
}

/// What a routine can take from outside.
#[diagnostic::on_unimplemented(
    message = "a routine cannot use a constant of the type `{Self}`",
    note = "it takes numbers, `bool`s and `Complex`, and tuples, fixed arrays and slices of them"
)]
pub trait Constant: Copy {
    /// Appends its shape and its words.
    fn add_to(&self, arguments: &mut Arguments);
}

#[diagnostic::do_not_recommend]
impl<P: Plain> Constant for P {
    fn add_to(&self, arguments: &mut Arguments) {
        arguments.value(*self);
    }
}

#[diagnostic::do_not_recommend]
impl<P: Plain> Constant for &[P] {
    fn add_to(&self, arguments: &mut Arguments) {
        let signature = &mut arguments.0.signature;
        signature.inputs.push(InputType::Value(Shape::List(&P::ACCEL_SHAPE, self.len())));
        self.iter().for_each(|part| part.accel_encode(&mut signature.words));
    }
}

/// Borrows a place, or what it refers to, without looking through any other wrapper.
pub trait Reborrow {
    /// Returns the receiver that method lookup chose.
    #[inline(always)]
    fn accel_reborrow(&mut self) -> &mut Self {
        self
    }
}

impl<A: ?Sized> Reborrow for A {}
