//! The BabelStream kernels give their known values.

use accel_runtime::Present;
use accel_tests::sized;
use kernels::stream;
use ndarray::Array1;

use super::{assert_near, everywhere};

#[test]
fn babel_stream_gives_its_known_values() {
    let length = sized(1 << 9, 1 << 25);
    let run = || {
        let [mut a, mut b, mut c] = [0.1, 0.2, 0.0].map(|value| Present::new(Array1::from_elem(length, value)));
        let mut dot = 0.0;
        for _ in 0..100 {
            stream::copy(&mut c, &a);
            stream::mul(&mut b, &c);
            stream::add(&mut c, &a, &b);
            stream::triad(&mut a, &b, &c);
            dot = stream::dot(&a, &b);
        }
        ([a, b, c].map(Present::into_inner), dot)
    };
    for (arrays, dot) in everywhere(false, run) {
        for (array, expected) in arrays.iter().zip([1.6870319359e-3, 7.0292997329e-4, 2.4602549065e-3]) {
            assert_near(array[0], expected, 1e-10);
            assert!(array.iter().all(|value| *value == array[0]));
        }
        assert_near(dot * ((1 << 25) / length) as f64, 39.791037027, 1e-10);
    }
}
