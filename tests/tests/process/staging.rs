//! An array that is not pinned goes up through memory of the runtime's, which the driver may read late.

use accel_runtime::{Present, init, stats};
use accel_tests::{Child, assert_same, random_array, serially};
use ndarray::{Array2, s};

use crate::endurance::heap_bytes;
use crate::programs::{SMALL, advance};

#[test]
fn small_uploads_keep_their_values_and_wait_for_no_kernel() {
    Child::new().env("ACC_FUSE", "never").on_simulator(|simulator| {
        let advanced = |seed| {
            let mut a = Present::new(random_array(seed, SMALL));
            advance(&mut a);
            a
        };
        let arrays: Vec<_> = (0..100).map(advanced).collect();
        assert_eq!(simulator.pending_launches(), 100);
        for (seed, a) in (0..).zip(&arrays) {
            assert_same(seed, &**a, &*serially(|| advanced(seed)));
        }
    });
}

#[test]
fn fills_in_a_row_keep_their_patterns() {
    Child::new().run(|| {
        init().unwrap();
        let mut arrays = [0.1, 0.2, 0.3].map(|value| (value, Present::new(Array2::<f64>::zeros(SMALL))));
        arrays.iter_mut().for_each(|(value, a)| a.fill(*value));
        arrays.iter().for_each(|(value, a)| assert_same(value, &**a, &Array2::from_elem(SMALL, *value)));
        assert!(stats().bytes_to_host > 0, "the device filled them");
    });
}

#[test]
fn many_megabytes_with_no_wait_between_them_arrive_whole_in_bounded_memory() {
    Child::new().run(|| {
        // Reversed rows are never pinned. Some take several parts, and the others leave odd remainders.
        let numbered = |rows: usize| {
            let values = Array2::from_shape_fn((rows, 1001), |(i, j)| (rows << 40 | i << 20 | j) as u128);
            Present::new(values.slice_move(s![.., ..;-1]))
        };
        let lengths = [600, 3, 100, 170, 1, 300, 261, 262];
        let (sources, before) = (lengths.map(numbered), heap_bytes());
        sources.iter().try_for_each(Present::prefetch).unwrap();
        let held = heap_bytes() - before;
        assert!(stats().registrations == 0 && stats().bytes_to_device > 24 << 20);
        assert!(held < 9 << 20, "{held} bytes are held");
        for (rows, source) in lengths.into_iter().zip(&sources) {
            let mut copy = Present::new(Array2::zeros(source.dim()));
            Present::prefetch(&copy).unwrap();
            let downloaded = stats().bytes_to_host;
            copy.assign(source);
            assert!(*copy == *numbered(rows) && stats().bytes_to_host > downloaded, "{rows} rows");
        }
    });
}
