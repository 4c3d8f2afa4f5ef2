//! Device memory and pins are reused, and end with their owners.

use accel_runtime::{Fusion, Present, offload, shutdown, stats};
use accel_tests::{counted, device, on_gpu, random_array, sized};
use kernels::{Weights, smooth};
use ndarray::Array2;

use crate::support::advance;

const WEIGHTS: Weights<f32> = Weights { centre: 0.5, edges: 0.3, corners: 0.2 };
const PINNED: (usize, usize) = (130, 517);

fn held() -> (u64, u64) {
    (stats().pinned_bytes, stats().device_bytes)
}

#[test]
fn repeats_on_presents_register_and_allocate_no_more() {
    let Some(_device) = device() else { return };
    let start = random_array(1, sized(PINNED, (1000, 1000)));
    for fusion in [Fusion::Never, Fusion::Auto, Fusion::Always] {
        let [few, many] = sized([2, 5], [10, 1000]).map(|repeats| {
            // Each count starts from an empty pool.
            shutdown();
            let (mut a, mut b) = (Present::new(start.clone()), Present::new(start.clone()));
            let repeat = |_| {
                a.fill(0.0);
                b.assign(&start);
                on_gpu(fusion, || smooth(&mut a, &mut b, WEIGHTS, sized(1, 10)));
                assert!(a.view()[[1, 1]] != 0.0 && b.view()[[1, 1]] != start[[1, 1]]);
            };
            let ((), counts) = counted(|| (0..repeats).for_each(repeat));
            (counts.registrations, counts.device_allocations)
        });
        assert_eq!(many, few, "{fusion:?}");
        assert_eq!(few.0, 2, "{fusion:?}: one registration for each array");
    }
}

#[test]
fn repeats_on_plain_arrays_allocate_no_more_and_hold_nothing_between_calls() {
    let Some(_device) = device() else { return };
    let (mut a, mut b) = (random_array(1, PINNED), random_array(2, PINNED));
    for fusion in [Fusion::Never, Fusion::Always] {
        for repeat in 0..sized(3, 20) {
            let ((), counts) = counted(|| on_gpu(fusion, || smooth(&mut a, &mut b, WEIGHTS, 1)));
            assert_eq!((counts.registrations, held()), (2, (0, 0)), "{fusion:?}");
            assert!(repeat == 0 || counts.device_allocations == 0, "{fusion:?}, repeat {repeat}: {counts:?}");
        }
    }
}

#[offload]
fn double(a: &mut [u64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= 2;
    }
}

#[test]
fn a_new_array_at_an_old_address_has_its_own_values() {
    let Some(_device) = device() else { return };
    for (length, repeats, is_pinned) in [(100, 1000, false), (1 << 15, sized(100, 1000), true)] {
        let ((), counts) = counted(|| {
            for value in 1..=repeats {
                let mut a = vec![value; length];
                on_gpu(Fusion::Auto, || double(&mut a));
                assert!(a == vec![2 * value; length], "array {value} of {length} elements");
                assert_eq!(held(), (0, 0));
            }
        });
        assert_eq!((counts.device_nests, counts.registrations), (repeats, if is_pinned { repeats } else { 0 }));
        assert!(counts.device_allocations <= 1, "{counts:?}");
    }
}

#[test]
fn every_end_of_a_mapping_gives_back_its_pin_and_its_memory() {
    type End = fn(Present<Array2<f32>>) -> Option<Present<Array2<f32>>>;
    let ends: [(&str, End); 4] = [
        ("drop", |_| None),
        ("into_inner", |a| Some(Present::into_inner(a).into())),
        ("DerefMut", |mut a| {
            a.swap_axes(0, 1);
            Some(a)
        }),
        ("shutdown", |a| {
            shutdown();
            Some(a)
        }),
    ];
    let Some(_device) = device() else { return };
    for (name, end) in ends {
        let mut a = Present::new(random_array(1, PINNED));
        let bytes = (a.len() * size_of::<f32>()) as u64;
        // The nest is still queued, and its upload in flight, when the mapping ends.
        on_gpu(Fusion::Always, || advance(&mut a, 1.0));
        assert!(held().0 == bytes && held().1 >= bytes, "{name}: {:?}", held());
        let _kept = end(a);
        assert_eq!(held().0, 0, "{name}");
        accel_runtime::wait().unwrap();
        assert_eq!(held().1, 0, "{name}");
    }
}
