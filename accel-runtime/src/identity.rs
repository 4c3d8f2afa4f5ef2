//! Tells a function from every other. Its name does not, since two may have one `type_name`.

use std::any::TypeId;

/// No two functions share a type.
#[inline(always)]
pub fn identity<F>(_function: &F) -> TypeId {
    typeid::of::<F>()
}
