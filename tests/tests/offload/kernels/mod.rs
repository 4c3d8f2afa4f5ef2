//! Each program of the `kernels` crate gives its known answers, and those of its serial loops.

mod conjugate_gradient;
mod d2q9;
mod fdtd_2d;
mod heat_3d;
mod himeno;
mod histogram;
mod jacobi_2d;
mod laplace;
mod seidel_2d;
mod smooth;
mod star;
mod stream;
mod wave;

use accel_runtime::{Fusion, Target, with_target};
use accel_tests::{Driver, device, driver, lock, only_on_gpu, sized};

/// The result on all cores and, unless `is_large` and it is simulated, on the device.
fn everywhere<R>(is_large: bool, work: impl Fn() -> R) -> Vec<R> {
    let _lock = lock();
    let mut results = vec![with_target(Target::Multicore, &work)];
    if let Some(_device) = device().filter(|_| !is_large || driver() == Driver::Gpu) {
        results.push(only_on_gpu(Fusion::Auto, &work));
    }
    results
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "got {value:e}, expected {expected:e}");
}

fn shapes() -> [(usize, usize); 2] {
    [(5, 7), sized((37, 141), (1031, 1543))]
}
