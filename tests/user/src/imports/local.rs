//! A glob inside a function, which may hide any item of the module.

use accel_runtime::offload;

/// Is not marked.
pub fn damped() {}

/// A `use` of `damped` would be ambiguous.
#[offload]
pub fn hidden_by_a_glob(a: &mut [f64]) {
    use crate::strict::*;
    #[acc(parallel)]
    for x in a {
        *x = damped(*x, 0);
    }
}
