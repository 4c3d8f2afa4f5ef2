//! How the source of a free function reaches the nests that call it or pass it on.
//!
//! `#[offload(routine)]` adds a type with the function's name, its *companion*, which follows it through any `use`.

use std::any::TypeId;
use std::marker::PhantomData;

use accel_compiler::source::{Hole, Routine};

use super::methods::{Sibling, Unmarked, describer};
use super::records::{Marked, variant_at};
use super::{Pair, Probe, refuse_drop};
use crate::arrays::Offload;
use crate::support::layers::never;
use crate::support::nest::arguments::Arguments;

/// The companion of a routine.
pub trait Describe {
    /// Gives the routine's source, with the types of this instance.
    fn describe() -> Routine;

    /// The type of the function of this instance.
    fn function() -> TypeId;
}

impl<R: Describe, F> Probe<(R, F)> {
    /// The routine that a call means. It is unknown if the function `F` that the call names is another one, such as a
    /// closure that shadows the routine.
    pub fn routine(self) -> Hole {
        if R::function() == typeid::of::<F>() { Hole::Routine(R::describe) } else { Hole::Unknown }
    }
}

/// Stands in for the companion of a function that is called, and has none. The call's own error says so.
pub struct NoCompanion;

impl Describe for NoCompanion {
    fn describe() -> Routine {
        never()
    }

    fn function() -> TypeId {
        never()
    }
}

/// Stands in for the companion of a name that is passed on, and has none.
pub struct NoRoutine;

impl NoRoutine {
    /// Ties the probe to the value, as a companion's function of this name does.
    pub fn offload_routine<F>(_probe: Probe<(NoRoutine, F)>, value: F) -> F {
        value
    }
}

/// The companion of an associated function `F`, whose sibling gives the describer `D`.
pub struct Associated<F, D>(PhantomData<(F, D)>);

impl<F, D: Fn() -> Routine> Describe for Associated<F, D> {
    fn describe() -> Routine {
        describer::<D>()()
    }

    fn function() -> TypeId {
        typeid::of::<F>()
    }
}

/// The sibling of `F`, or what stands in for it. `Parameters` tells the `impl`s apart.
pub trait SiblingOf<F, Parameters> {
    /// The companion that the sibling amounts to.
    type Companion;
}

impl<F, T: ?Sized> SiblingOf<F, NoRoutine> for Unmarked<T> {
    type Companion = NoRoutine;
}

macro_rules! siblings {
    ($([$($parameter:ident)*])*) => {$(
        impl<F, G, T: ?Sized, M, R, D, O, $($parameter),*> SiblingOf<F, (fn($($parameter),*) -> O, Sibling<T, M, R, D>)> for G
        where
            F: FnOnce($($parameter),*) -> O,
            G: FnOnce($($parameter),*) -> Sibling<T, M, R, D>,
            R: super::methods::Yields<O>,
        {
            type Companion = Associated<F, D>;
        }
    )*};
}

siblings!([] [A] [A B] [A B C] [A B C E] [A B C E H] [A B C E H I]);

/// Ties the probe to an associated function or constant that is passed on.
pub fn associated<F, G: SiblingOf<F, P>, P>(_probe: Probe<(G::Companion, F)>, value: F, _sibling: G) -> F {
    value
}

macro_rules! signatures {
    ($($name:ident($($parameter:ident),*))*) => {$(
        /// Gives a closure the signature of the function that the probe is tied to.
        pub fn $name<F: FnOnce($($parameter),*) -> O, O, $($parameter),*>(_: Probe<F>, _: impl FnOnce($($parameter),*) -> O) {}
    )*};
}

signatures!(signature0() signature1(A) signature2(A, B) signature3(A, B, C));

/// The companion of a name that is passed on, whose value has the type `F`.
#[diagnostic::on_unimplemented(
    message = "a nest cannot pass on `{F}`: if it is a function, add `#[offload(routine)]` to it",
    label = "neither a routine nor a value that a nest can use"
)]
pub trait Passed<F> {
    /// What the name means: its routine, or [`Hole::Builtin`] for a value.
    fn meaning() -> Hole;

    /// Adds the value as an input. For a routine, `()` takes its place.
    fn add_to<'a>(arguments: &mut Arguments<'a>, name: &'static str, value: &'a F);
}

#[diagnostic::do_not_recommend]
impl<R: Describe, F> Passed<F> for R {
    fn meaning() -> Hole {
        Probe::<(R, F)>::new().routine()
    }

    fn add_to<'a>(arguments: &mut Arguments<'a>, name: &'static str, _: &'a F) {
        arguments.value(name, &());
    }
}

#[diagnostic::do_not_recommend]
impl<F: Offload> Passed<F> for NoRoutine {
    fn meaning() -> Hole {
        Hole::Builtin
    }

    fn add_to<'a>(arguments: &mut Arguments<'a>, name: &'static str, value: &'a F) {
        arguments.value(name, value);
    }
}

impl<R, F> Probe<(R, F)> {
    /// What the name that is passed on means: a routine, or a value.
    pub fn passed(self) -> Hole
    where
        R: Passed<F>,
    {
        R::meaning()
    }

    /// Adds what is passed on as an input.
    pub fn add_to<'a>(self, arguments: &mut Arguments<'a>, name: &'static str, value: &'a F)
    where
        R: Passed<F>,
    {
        R::add_to(arguments, name, value);
    }
}

/// The type that a capitalised function `F` shares its name with: a marked one that it makes, or its companion.
#[diagnostic::on_unimplemented(
    message = "a nest cannot make a `{Self}`",
    note = "put `#[offload]` on a struct or an enum of yours"
)]
pub trait Namesake<F, Output> {
    /// What a call of `F` means. `contents` describes the type of its result.
    fn meaning(contents: Hole) -> Hole;
}

#[diagnostic::do_not_recommend]
impl<T: Marked, F> Namesake<F, T> for T {
    fn meaning(contents: Hole) -> Hole {
        refuse_drop::<T>();
        variant_at::<T>(T::accel_constructors().iter().position(|it| *it == Some(typeid::of::<F>())), contents)
    }
}

impl<F, Output> Probe<Pair<F, Output>> {
    /// What the call of a capitalised function means.
    pub fn constructor<N: Namesake<F, Output>>(self, _namesake: Probe<N>, contents: Hole) -> Hole {
        N::meaning(contents)
    }
}
