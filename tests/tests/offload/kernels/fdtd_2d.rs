//! The 2D FDTD solver gives PolyBench's sum.

use accel_runtime::{Target, with_target};
use accel_tests::{Driver, compare_fused, driver, lock};
use kernels::fdtd_2d;
use ndarray::Array2;

#[test]
fn fdtd_2d_gives_the_sum_of_polybench() {
    let solve = || {
        let field =
            |shift: usize, scale: f64| Array2::from_shape_fn((200, 240), |(i, j)| (i * (j + shift)) as f64 / scale);
        let (mut ex, mut ey, mut hz) = (field(1, 200.0), field(2, 240.0), field(3, 200.0));
        fdtd_2d(&mut ex, &mut ey, &mut hz, 100);
        hz
    };
    let hz = if driver() == Driver::Gpu {
        compare_fused("100 steps", solve)
    } else {
        let _lock = lock();
        with_target(Target::Multicore, solve)
    };
    assert_eq!(format!("{:.12e}", hz.iter().sum::<f64>()), "1.884721179303e6");
}
