//! The wave solver spreads a pulse rightly, and matches its serial loops.

use accel_runtime::Present;
use accel_tests::{compare_fused, random_array, random_vec};
use kernels::wave;
use ndarray::{Array2, array};

use super::shapes;

#[test]
fn a_wave_leaves_its_source_with_the_weights_of_the_scheme() {
    let now = compare_fused("one pulse", || {
        let (mut now, mut before) = (Array2::zeros((9, 9)), Array2::zeros((9, 9)));
        wave(&mut now, &mut before, &Array2::from_elem((9, 9), 0.5), [4, 4], &[48.0, 0.0]);
        now
    });
    assert_eq!(now.row(4), array![0.0, 0.0, -1.0, 16.0, 36.0, 16.0, -1.0, 0.0, 0.0]);
    assert_eq!(now.row(4), now.column(4));
}

#[test]
fn a_wave_matches_on_random_data_wherever_its_source_is() {
    for (n, m) in shapes() {
        for source in [[0, 0], [n / 2, m / 2], [n - 3, m - 1]] {
            compare_fused(format_args!("{n} x {m} with the source at {source:?}"), || {
                let [mut now, mut before] = [1, 2].map(|seed| Present::new(random_array(seed, (n, m))));
                let velocity = random_array::<f32, _>(3, (n, m)) * 0.5;
                wave(&mut now, &mut before, &velocity, source, &random_vec(4, 9));
                (now, before)
            });
        }
    }
}
