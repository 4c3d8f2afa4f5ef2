//! Tells a function from every other. Its name cannot, since two functions may have one `type_name`.

use std::any::TypeId;

/// Identifies a function by its type, which no other function has.
#[inline(always)]
pub fn identity<F>(_function: &F) -> TypeId {
    typeid::of::<F>()
}
