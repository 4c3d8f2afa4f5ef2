//! Atomic updates that are made in private copies add up to what the serial loop gives.

use accel_runtime::{Target, offload, with_target};
use accel_tests::{assert_same, lock, random_vec, serially};
use ndarray::{Array2, ShapeBuilder};

#[offload]
fn tally(keys: &[u8]) -> (Vec<u32>, Array2<i16>, Vec<f32>, Vec<u64>) {
    let (mut counts, mut least) = (vec![7_u32; 256], Array2::from_elem((16, 17).f(), 100_i16));
    let (mut sums, mut mixed) = (vec![-0.0_f32; 300], vec![1_u64; 256]);
    #[acc(parallel)]
    for i in 0..keys.len() {
        let key = keys[i] as usize;
        #[acc(atomic)]
        {
            counts[key] += 1;
            least[[key / 16, key % 16]] = least[[key / 16, key % 16]].min((i % 1000) as i16 - key as i16);
            sums[key] -= 0.5;
            mixed[key / 2] += 3;
            mixed[128 + key / 2] |= i as u64;
        }
    }
    (counts, least, sums, mixed)
}

#[test]
fn each_fold_and_layout_keeps_its_first_values_and_its_untouched_elements() {
    let (_lock, keys) = (lock(), random_vec(1, 60_000));
    assert_same("on all cores", &with_target(Target::Multicore, || tally(&keys)), &serially(|| tally(&keys)));
}
