//! The Himeno benchmark gives its known residuals and the serial pressure.

use accel_tests::{compare, lock, random_array, serially, sized};
use kernels::himeno;
use ndarray::Array3;

use super::{assert_near, everywhere};

fn himeno_residual(shape: (usize, usize, usize)) -> (f32, Array3<f32>) {
    let mut p = Array3::from_shape_fn(shape, |(i, ..)| (i * i) as f32 / ((shape.0 - 1) * (shape.0 - 1)) as f32);
    let coefficients =
        [1.0, 1.0, 1.0, 1.0 / 6.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0].map(|value| Array3::from_elem(shape, value));
    (himeno(&mut p, &mut Array3::zeros(shape), &coefficients, 3), p)
}

#[test]
fn himeno_gives_the_residuals_of_a_sum_in_double_precision() {
    let cases = [((32, 32, 64), 6.229796e-3), ((64, 64, 128), 3.296794e-3), ((256, 256, 512), 8.606862e-4)];
    for &(shape, expected) in &cases[..sized(1, 3)] {
        everywhere(false, || himeno_residual(shape).0)
            .into_iter()
            .for_each(|residual| assert_near(residual.into(), expected, 2e-7));
    }
    let _lock = lock();
    assert_eq!(serially(|| himeno_residual(cases[0].0).0), 6.227474e-3);
}

#[test]
fn himeno_gives_the_serial_pressure_with_random_coefficients() {
    let shape = sized((5, 9, 37), (37, 41, 135));
    compare("two iterations", || {
        let mut p = random_array(20, shape);
        himeno(&mut p, &mut random_array(21, shape), &std::array::from_fn(|seed| random_array(seed as u64, shape)), 2);
        p
    });
}
