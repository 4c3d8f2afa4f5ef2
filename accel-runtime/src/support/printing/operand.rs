//! Copies the values from which the host computes an argument of a panic's message.
//!
//! That computation can be any code of the user's. It gets each value in a `Box`, which it can move from or borrow.

use std::mem::ManuallyDrop;

use accel_compiler::Words;
use accel_compiler::ir::{Composite, Datum};
use accel_compiler::source::{Member, Shape};

use crate::arrays::Offload;
use crate::arrays::offload::encode;
use crate::support::probe::{Pair, Probe, number_shape};

/// Where a value that a panic's message computes with comes from.
pub enum Operand<'a, T: ?Sized> {
    /// A device has logged the value's numbers.
    Logged(&'a Datum),
    /// An iteration on the host has the value.
    Own(&'a T),
    /// The value is a place outside the nest, or `None` if that cannot be had. An array in it may be stale on the host.
    Outside(Option<&'a Unaligned<T>>),
}

/// A place outside a nest, which can only be copied. It may be a field of a packed struct, and so have no reference.
#[repr(C, packed)]
pub struct Unaligned<T: ?Sized>(ManuallyDrop<T>);

impl<T: ?Sized> Unaligned<T> {
    /// # Safety
    /// The place stays borrowed for `'a`.
    #[inline(always)]
    pub unsafe fn at<'a>(place: *const T) -> &'a Self {
        // SAFETY: the caller promises that the place is borrowed. This type has the size of `T`, and needs no
        // alignment.
        unsafe { &*(place as *const Self) }
    }
}

impl<T> Unaligned<T> {
    fn if_aligned(&self) -> Option<&T> {
        let place = std::ptr::from_ref(self).cast::<T>();
        // SAFETY: `self` is a borrow of a `T`, and the address has just been found to be aligned.
        place.is_aligned().then(|| unsafe { &*place })
    }
}

impl<'a, T: ?Sized> Operand<'a, T> {
    /// An operand that a device has logged, and whose type is the probe's.
    pub fn logged(_probe: Probe<Pair<T, ()>>, datum: &'a Datum) -> Self {
        Operand::Logged(datum)
    }
}

/// Whether `T` is a number or a string. The function has no bounds, so `T` may be inferred later.
pub(super) fn is_primitive<T: ?Sized>() -> bool {
    let ty = typeid::of::<T>();
    number_shape(ty).is_some() || ty == typeid::of::<&str>() || ty == typeid::of::<String>()
}

impl<'a, T> Operand<'a, T> {
    /// A copy of a number or of a string, for a type that may be inferred later.
    pub fn accel_primitive(self) -> Option<Box<T>> {
        let value = std::ptr::from_ref(self.on_host().filter(|_| is_primitive::<T>())?);
        // SAFETY: a `String` is cloned, and the other types are `Copy`.
        Some(Box::new(unsafe {
            match typeid::of::<T>() == typeid::of::<String>() {
                true => std::mem::transmute_copy(&ManuallyDrop::new((*value.cast::<String>()).clone())),
                false => value.read(),
            }
        }))
    }

    /// A copy of the `P` that the operand is or refers to, if that is made of numbers alone.
    fn copy<P: Offload + 'a>(self, referent: impl FnOnce(&'a T) -> &'a P) -> Option<Box<P>> {
        (P::ACCEL_SHAPE.is_plain() && !std::mem::needs_drop::<P>()).then_some(())?;
        let mut words = Words::new();
        match self {
            Operand::Logged(datum) => add_numbers(datum, &mut words)?,
            Operand::Outside(_) if has_list(P::ACCEL_SHAPE) => return None,
            _ => encode(referent(self.on_host()?), &mut words),
        }
        (words.len() == P::ACCEL_SHAPE.words()).then(|| Box::new(P::accel_decode(&mut &words[..])))
    }

    fn on_host(self) -> Option<&'a T> {
        match self {
            Operand::Logged(_) => None,
            Operand::Own(value) => Some(value),
            Operand::Outside(value) => value?.if_aligned(),
        }
    }
}

fn add_numbers(datum: &Datum, words: &mut Words) -> Option<()> {
    match datum {
        Datum::Number(_, bits) => words.push(*bits),
        Datum::Parts(Composite::Missing, _) => return None,
        Datum::Parts(_, parts) => parts.iter().try_for_each(|part| add_numbers(part, words))?,
    }
    Some(())
}

/// Whether a plain value holds a fixed array.
fn has_list(shape: Shape) -> bool {
    let any = |members: &&[Member]| members.iter().any(|member| has_list(member.shape));
    match shape {
        Shape::List(..) => true,
        Shape::Tuple(members) => any(&members),
        Shape::Record(_, contents) => contents.variants.iter().any(any),
        _ => false,
    }
}

// The copy behind a reference is leaked. It is small, and a panic follows.

impl<'r, T: Offload> Operand<'_, &'r T> {
    /// A reference to a copy of what the operand refers to.
    pub fn accel_boxed(self) -> Option<Box<&'r T>> {
        self.copy(|reference| &**reference).map(|copy| Box::new(&*Box::leak(copy)))
    }
}

impl<'r, T: Offload> Operand<'_, &'r mut T> {
    /// A mutable reference to a copy of what the operand refers to.
    pub fn accel_boxed(self) -> Option<Box<&'r mut T>> {
        self.copy(|reference| &**reference).map(|copy| Box::new(Box::leak(copy)))
    }
}

impl Operand<'_, String> {
    /// A copy of the text.
    pub fn accel_boxed(self) -> Option<Box<String>> {
        self.on_host().cloned().map(Box::new)
    }
}

impl<'r> Operand<'_, &'r str> {
    /// A copy of the reference to the text.
    pub fn accel_boxed(self) -> Option<Box<&'r str>> {
        self.on_host().copied().map(Box::new)
    }
}

/// Gives [`Operand`] its methods for any other type that a nest can use.
pub trait OwnOperand<T>: Sized {
    /// A copy of the operand, if it is made of numbers alone.
    fn accel_boxed(self) -> Option<Box<T>>;

    /// `Some` if any code may have the value itself, since it leads to no other iteration's elements.
    fn accel_if_plain(self) -> Option<()>;
}

impl<T: Offload> OwnOperand<T> for Operand<'_, T> {
    fn accel_boxed(self) -> Option<Box<T>> {
        self.copy(|value| value)
    }

    fn accel_if_plain(self) -> Option<()> {
        T::ACCEL_SHAPE.behind_pointers().is_plain().then_some(())
    }
}

/// Gives [`Operand`] its methods for a type that no nest can use.
pub trait AnyOperand<T: ?Sized> {
    /// Gives `None`, as such a value cannot be copied.
    fn accel_boxed(&self) -> Option<Box<T>> {
        None
    }

    /// Gives `None`, as an unsized value is neither a number nor a string that can be copied.
    fn accel_primitive(&self) -> Option<Box<T>> {
        None
    }

    /// Gives `None`, as such a value may lead to any elements.
    fn accel_if_plain(&self) -> Option<()> {
        None
    }
}

impl<T: ?Sized> AnyOperand<T> for Operand<'_, T> {}
