//! A five-point stencil in several common forms.

use accel_runtime::{Mappable, Present};
use kernels::diffusion;
use ndarray::Ix2;

use super::{Solver, each, square};

macro_rules! sweeps {
    ($($kernel:ident($($weights:ident),*), border: $border:literal;)*) => {$(
        pub(super) fn $kernel() -> Solver<f64, Ix2> {
            fn call(arrays: &mut [impl Mappable<f64, Ix2>], sweeps: usize) {
                let [a, b] = each(arrays);
                $(let $weights = weights(a.nrows());)*
                for _ in 0..sweeps / 2 {
                    diffusion::$kernel(b, a, $(&$weights),*);
                    diffusion::$kernel(a, b, $(&$weights),*);
                }
            }
            let (arrays, border) = (&["a", "b"], $border);
            Solver { arrays, size: 8192, shape: square, border, steps: 96, accesses: 2, call: (call, call) }
        }
    )*};
}

sweeps! {
    mean(), border: 1;
    stretched(rows, columns), border: 1;
    bordered(), border: 0;
    periodic(), border: 0;
}

fn weights(count: usize) -> Present<Vec<f64>> {
    Present::new((0..count).map(|k| 0.25 - 0.01 * k as f64 / count as f64).collect())
}
