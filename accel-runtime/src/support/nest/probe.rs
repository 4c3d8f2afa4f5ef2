//! Asks rustc what the macro cannot see: the types in a nest, and the meaning of its names.
//!
//! Each question that can fail is a bound on a trait whose message tells the user what to write.

use std::marker::PhantomData;

use accel_compiler::source::Hole;
pub use ndarray::Axis;
use num_complex::Complex;
use num_traits::{AsPrimitive, Float, ToPrimitive};

use crate::arrays::{Element, Indexable, Plain};

/// Under a glob import of these, a macro of the user's with one of their names is ambiguous.
pub mod macros {
    pub use std::{
        assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches, panic, todo,
        unimplemented, unreachable,
    };
}

/// Takes on the type of the expression that is tied to it.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Probe<T> {
    /// Makes a probe whose type is still to be inferred.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Probe(PhantomData)
    }

    /// The type that was inferred.
    pub fn shape(self) -> Hole
    where
        T: Plain,
    {
        Hole::Shape(T::ACCEL_SHAPE)
    }
}

impl Probe<f64> {
    /// Answers `f64`, for a step of a conversion that is not in the user's code.
    pub fn double(self) -> Hole {
        self.shape()
    }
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

/// What `Iterator::sum` starts from. For floats that is not `0.0`.
pub fn empty_sum<T: Element>(_probe: Probe<T>) -> T {
    let accel_compiler::source::Shape::Scalar(ty) = T::ACCEL_SHAPE else { return T::accel_from_words([0; 2]) };
    T::accel_from_words([if ty.is_float() { ty.float_bits(std::iter::empty::<f64>().sum()) } else { 0 }, 0])
}

/// Compiles only if the type is itself an array, so that its `Index` and its `len` are the known ones.
#[inline(always)]
pub fn exact<A: Indexable + ?Sized>(array: &A) -> &A {
    array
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

/// The receiver of a method. `confirm` compiles only where no trait of the user's can supply that method.
pub struct Builtin<T, const COMPLEX_HAS_IT: bool>(pub T);

impl<T: Float, const COMPLEX_HAS_IT: bool> Builtin<T, COMPLEX_HAS_IT> {
    /// A second trait with one of `Float`'s methods would make the plain call ambiguous.
    #[inline(always)]
    pub fn confirm(self) -> T {
        self.0
    }
}

impl<T, const COMPLEX_HAS_IT: bool> Builtin<T, COMPLEX_HAS_IT> {
    /// Confirms a method that `Float` lacks, which only a concrete number has.
    #[inline(always)]
    pub fn concrete(self) -> T
    where
        T: Primitive,
    {
        self.0
    }
}

/// Gives [`Builtin`] its method for concrete integers, whose own methods come first.
pub trait BuiltinInteger<T> {
    /// Passes the integer through.
    fn confirm(self) -> T;
}

impl<T: Integer, const COMPLEX_HAS_IT: bool> BuiltinInteger<T> for Builtin<T, COMPLEX_HAS_IT> {
    #[inline(always)]
    fn confirm(self) -> T {
        self.0
    }
}

/// Gives [`Builtin`] its method for a `Complex`, if that has the method being called.
pub trait BuiltinComplex<T> {
    /// Passes the `Complex` through.
    fn confirm(self) -> Complex<T>;
}

impl<T: Float> BuiltinComplex<T> for Builtin<Complex<T>, true> {
    #[inline(always)]
    fn confirm(self) -> Complex<T> {
        self.0
    }
}

/// Is found last, and explains why the others were not.
pub trait NotBuiltin<T> {
    /// Never compiles, and so shows the message of [`HasBuiltins`].
    fn confirm(&self) -> T
    where
        T: HasBuiltins,
    {
        unreachable!("no type has the bound")
    }
}

impl<T, const COMPLEX_HAS_IT: bool> NotBuiltin<T> for Builtin<T, COMPLEX_HAS_IT> {}

/// No type has this trait: it only carries the message.
#[diagnostic::on_unimplemented(
    message = "a nest cannot call this method of `{Self}`",
    label = "not one of the built-in methods",
    note = "it has those of the primitive numbers and of `T: Float + Element`, and a few of `Complex`",
    note = "write any other as a function with `#[offload(routine)]`"
)]
pub trait HasBuiltins {}

/// A concrete integer or a `bool`. Users cannot name this trait, so no generic type has it.
pub trait Integer {}

/// A concrete number. Users cannot name this trait, so no generic type has it.
#[diagnostic::on_unimplemented(
    message = "in a nest, this method needs a concrete number type, not `{Self}`",
    label = "`num_traits::Float` lacks it",
    note = "use a method of `Float`, or convert to `f64` first"
)]
pub trait Primitive {}

macro_rules! mark {
    ($marker:ident: $($ty:ty)*) => {$(#[diagnostic::do_not_recommend] impl $marker for $ty {})*};
}

mark!(Integer: bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
mark!(Primitive: i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

/// A float, concrete or not.
#[diagnostic::on_unimplemented(
    message = "a nest has this conversion only for floats, and not for `{Self}`",
    label = "convert with `as`"
)]
pub trait AnyFloat {}

#[diagnostic::do_not_recommend]
impl<T: Float> AnyFloat for T {}

/// Compiles only for a float, as the device knows some conversions only to or from one.
#[inline(always)]
pub fn float<T: AnyFloat>(value: T) -> T {
    value
}

/// Holds for a `Complex` of any type.
#[diagnostic::on_unimplemented(
    message = "a nest has this only for `Complex`, and not for `{Self}`",
    label = "use a tuple, or a function with `#[offload(routine)]`"
)]
pub trait AnyComplex {}

#[diagnostic::do_not_recommend]
impl<T> AnyComplex for Complex<T> {}

/// Compiles only for a `Complex`.
#[inline(always)]
pub fn complex<Z: AnyComplex>(value: Z) -> Z {
    value
}

/// `_proof` calls a method in a way that compiles only if no trait of the user's has it too.
#[inline(always)]
pub fn unshadowed<T, R: IsUnshadowed>(value: T, _proof: impl FnOnce(T) -> R) -> T {
    value
}

/// `call` has the trait in scope, so that a trait of the user's with its method would be ambiguous.
#[inline(always)]
pub fn to_primitive<T: ToPrimitive, U>(value: T, call: impl FnOnce(T) -> Option<U>) -> Option<U> {
    call(value)
}

/// `call` has `AsPrimitive` in scope, so that a trait of the user's with its method would be ambiguous.
#[inline(always)]
pub fn as_primitive<T: AsPrimitive<U>, U: Copy + 'static>(value: T, call: impl FnOnce(T) -> U) -> U {
    call(value)
}

/// The device would exchange what two mutable references refer to, so the values must hold none.
#[inline(always)]
pub fn swapped<T: Plain>(place: &mut T) -> &mut T {
    place
}

/// Holds for `&mut T` alone.
#[diagnostic::on_unimplemented(message = "`{Self}` could have this method itself: write `*x = (*x).max(v)`")]
pub trait MutableReference {}

#[diagnostic::do_not_recommend]
impl<T> MutableReference for &mut T {}

/// Compiles only if it is no smart pointer.
pub fn reference(_pointer: &impl MutableReference) {}

/// Holds for one function alone, as no two functions share a type.
#[diagnostic::on_unimplemented(
    message = "a nest cannot call this function",
    label = "not the built-in one of that name",
    note = "write it as a free function with `#[offload(routine)]`; a nest has no structs but `Complex`"
)]
pub trait IsFunction<F> {}

#[diagnostic::do_not_recommend]
impl<F> IsFunction<F> for F {}

/// Compiles only if both are the same function.
#[inline(always)]
pub fn same<G, F: IsFunction<G>>(_meant: G, written: F) -> F {
    written
}

/// A receiver that may be a reference, for which a trait of the user's would come before the number's own method.
pub struct Referent<R>(pub R);

/// What a proof's method returns if it is the one that was found.
pub struct Unshadowed;

/// Holds for [`Unshadowed`] alone.
#[diagnostic::on_unimplemented(
    message = "this calls a method of one of your traits, and a nest has only the built-in one",
    label = "call the built-in one by its path, as in `f64::abs(*x)`, or write a function with `#[offload(routine)]`"
)]
pub trait IsUnshadowed {}

#[diagnostic::do_not_recommend]
impl IsUnshadowed for Unshadowed {}

impl<'a, T: Copy> Referent<&&'a T> {
    /// Reads the number. `_proof` calls the method on the shared reference.
    #[inline(always)]
    pub fn number<R: IsUnshadowed>(self, _proof: impl FnOnce(&'a T) -> R) -> T {
        **self.0
    }
}

impl<T: Copy> Referent<&&mut T> {
    /// Reads the number. `_proof` calls the method on the mutable reference.
    #[inline(always)]
    pub fn number<R: IsUnshadowed>(self, _proof: impl FnOnce(&mut T) -> R) -> T {
        **self.0
    }
}

/// Gives [`Referent`] its method for what is no reference.
pub trait Direct {
    /// The type of the number.
    type Value;

    /// Passes the number through, as it needs no proof.
    fn number<R>(self, proof: impl FnOnce(&Unshadowed) -> R) -> Self::Value;
}

impl<T: Copy> Direct for Referent<&T> {
    type Value = T;

    #[inline(always)]
    fn number<R>(self, _: impl FnOnce(&Unshadowed) -> R) -> T {
        *self.0
    }
}
