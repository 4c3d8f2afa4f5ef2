//! How a routine's source reaches the nests that call it.
//!
//! `#[offload(routine)]` adds a type with the function's name, which follows it through any `use`.

use std::any::TypeId;

use accel_compiler::source::Hole;
pub use accel_compiler::source::Routine;

use super::probe::Probe;

/// The type that has a routine's name.
pub trait Describe {
    /// Gives the routine's source, with the types of this instance.
    fn describe() -> Routine;

    /// The type of the function of this instance.
    fn function() -> TypeId;
}

impl<R: Describe, F> Probe<(R, F)> {
    /// `F` is what the call names, which a closure or an inner function may have shadowed.
    pub fn routine(self) -> Hole {
        if R::function() == typeid::of::<F>() { Hole::Routine(R::describe) } else { Hole::Unknown }
    }
}
