//! Lets method lookup choose how an input or a constant is captured: as a copy, a borrow or a fixed array.

use accel_compiler::source::{ArrayType, Member, Shape};

use super::arguments::Arguments;
use crate::arrays::Offload;
use crate::arrays::offload::encode;

/// A borrow of an input that is used as a value. It becomes an `Owned` if the input is `Copy`.
pub struct Taken<P>(pub P);

/// A copy of an input that is used as a value.
pub struct Owned<P>(P);

impl<P: Copy> Taken<&P> {
    /// Copies the input, which ends its borrow.
    #[inline(always)]
    pub fn accel_copy(self) -> Owned<P> {
        Owned(*self.0)
    }
}

impl<P> Owned<P> {
    /// The copy of the input.
    #[inline(always)]
    pub fn get(&self) -> &P {
        &self.0
    }
}

impl<'a, P: ?Sized> Taken<&'a P> {
    /// The input itself.
    #[inline(always)]
    pub fn get(&self) -> &'a P {
        self.0
    }
}

/// Gives [`Taken`] its `accel_copy` for an input that is not `Copy`.
pub trait NoCopy: Sized {
    /// Leaves the input borrowed.
    #[inline(always)]
    fn accel_copy(self) -> Self {
        self
    }
}

impl<P> NoCopy for Taken<P> {}

/// A constant that a routine uses.
pub struct Constant<'a, P: ?Sized>(pub &'a P);

impl<P: Offload> Constant<'_, &[P]> {
    /// Adds a slice as a fixed array, which kernels then have built in.
    pub fn add_to(self, arguments: &mut Arguments, _name: &'static str) {
        let member = const { &Member { shape: P::ACCEL_SHAPE, offset: size_of::<P>() } };
        let (shape, signature) = (Shape::List(member, self.0.len()), &mut arguments.signature);
        if !shape.is_plain() {
            return signature.inputs.push(Shape::Opaque);
        }
        signature.inputs.push(shape);
        signature.arrays.extend(
            (shape.words() > Shape::MAX_TABLE_WORDS).then(|| ArrayType { is_withheld: true, ..Default::default() }),
        );
        self.0.iter().for_each(|part| encode(part, &mut signature.words));
    }
}

/// Gives [`Constant`] its `add_to` for any type but a slice.
pub trait AnyConstant<'a, P: ?Sized> {
    /// Adds the constant as a value.
    fn add_to(self, arguments: &mut Arguments<'a>, name: &'static str)
    where
        P: Offload;
}

impl<'a, P: ?Sized> AnyConstant<'a, P> for Constant<'a, P> {
    fn add_to(self, arguments: &mut Arguments<'a>, name: &'static str)
    where
        P: Offload,
    {
        arguments.value(name, self.0);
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
