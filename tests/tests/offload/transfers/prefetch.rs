//! `Present::prefetch` uploads an array ahead of its nests, and only if that is needed.

use accel_runtime::{Fusion, Present, Target, with_target};
use accel_tests::{assert_same, counted, device, lock, on_gpu, random_array, serially};
use ndarray::Array2;

use crate::support::advance;

#[test]
fn after_a_prefetch_a_nest_uploads_nothing() {
    let Some(_device) = device() else { return };
    let (mut a, mut expected) = (Present::new(random_array(1, (9, 37))), random_array(1, (9, 37)));
    let (_, prefetch) = counted(|| on_gpu(Fusion::Never, || Present::prefetch(&a).unwrap()));
    let ((), nest) = counted(|| on_gpu(Fusion::Never, || advance(&mut a, 1.0)));
    assert_eq!((prefetch.bytes_to_device, nest.bytes_to_device), (4 * a.len() as u64, 0));

    // The host's copy is stale now, and must not replace the device's.
    on_gpu(Fusion::Never, || Present::prefetch(&a).unwrap());
    serially(|| advance(&mut expected, 1.0));
    assert_same("a second prefetch", &*a, &expected);
}

#[test]
fn a_prefetch_moves_nothing_where_there_is_nothing_to_do() {
    let _lock = lock();
    let (a, empty) = (Present::new(vec![1.0_f32; 50]), Present::new(Array2::<f32>::zeros((0, 5))));
    let ((), counts) = counted(|| {
        with_target(Target::Multicore, || Present::prefetch(&a).unwrap());
        serially(|| Present::prefetch(&a).unwrap());
        with_target(Target::Auto, || Present::prefetch(&empty).unwrap());
    });
    assert_eq!(counts.bytes_to_device, 0);
}
