//! Valid calls that a guess from a file's text could break. They need only compile.

pub mod local;
pub mod rival;

use accel_runtime::offload;

use crate::strict::*;

macro_rules! doubling {
    ($name:ident) => {
        /// Hides the glob's function of this name.
        #[offload(routine)]
        pub fn $name(x: f64) -> f64 {
            2.0 * x
        }
    };
}

doubling!(damped);

/// A `use` of `damped` would be ambiguous.
#[offload]
pub fn made_by_a_macro(a: &mut [f64]) {
    #[acc(parallel)]
    for x in a {
        *x = smaller(damped(*x), 1.0);
    }
}

/// The argument must become a slice before the call.
#[offload]
pub fn coerced_through_the_result(a: &mut [f64]) {
    #[acc(parallel)]
    for x in a {
        let pair = &[*x, 1.0];
        let wrapped: Option<&[f64]> = crate::Wrapper.wrap(pair);
        *x = wrapped.unwrap()[1];
    }
}

/// The proof that this calls the inherent method would conflict with the trait's.
#[offload]
pub fn rivalled_in_a_third_file(a: &mut [f64]) {
    use rival::Clear;
    let wrapper = crate::Wrapper;
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] += 1.0;
    }
    wrapper.clear(a);
}
