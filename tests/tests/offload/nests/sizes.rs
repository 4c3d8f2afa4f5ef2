//! A nest visits each element once, whether its arrays are empty, tiny, thin or very large.

use accel_runtime::{Fusion, offload};
use accel_tests::{Expect, compare, compare_with, counted, device, on_gpu, random_array, random_vec, sized};
use ndarray::Array2;

use crate::support::{advance, axpy, blur, heat};

#[test]
fn slices_of_every_short_length_and_around_block_sizes_match() {
    for length in (1..70).chain([127, 128, 129, 255, 256, 257, 1023, 1024, 1025, 4099, sized(70_001, 10_000_019)]) {
        compare(format_args!("{length} elements"), || {
            let (mut single, mut double) = (random_vec::<f32>(1, length), random_vec::<f64>(2, length));
            axpy(&mut single, 0.3, &random_vec(3, length));
            axpy(&mut double, 0.3, &random_vec(4, length));
            (single, double)
        });
    }
}

#[test]
fn a_3d_stencil_matches_on_flat_thin_and_large_shapes() {
    for shape in [(3, 3, 3), (40, 3, 4), (3, 40, 5), (4, 3, 140), (7, 9, 11), sized((30, 35, 67), (130, 141, 259))] {
        compare(format_args!("{shape:?}"), || {
            let (mut single, mut double) = (random_array(1, shape), random_array(2, shape));
            heat::<f32>(&mut single, &random_array(3, shape), [0.1, 0.2, 0.3]);
            heat::<f64>(&mut double, &random_array(4, shape), [0.1, 0.2, 0.3]);
            (single, double)
        });
    }
}

#[offload]
fn number(bytes: &mut [u8]) {
    #[acc(parallel)]
    for i in 0..bytes.len() {
        bytes[i] = (i % PERIOD) as u8 + 1;
    }
}

/// A prime, so that an index that wraps at a power of two gives a wrong value.
const PERIOD: usize = 251;

#[test]
fn empty_arrays_are_no_error() {
    compare_with(Expect::NotHost, "length 0", || number(&mut []));
    for shape in [(0, 0), (0, 5), (5, 0)] {
        compare_with(Expect::NotHost, format_args!("{shape:?}"), || {
            let mut a = Array2::zeros(shape);
            advance(&mut a, 1.0);
            a
        });
    }
}

#[test]
fn a_stencil_matches_where_there_is_little_or_no_interior() {
    for n in 1..=4 {
        for m in 1..=4 {
            compare_with(Expect::NotHost, format_args!("{n} x {m}"), || {
                let mut to = random_array(1, (n, m));
                blur(&mut to, &random_array(2, (n, m)));
                to
            });
        }
    }
}

#[offload]
fn visit(visits: &mut Array2<u32>) {
    let (n, m) = visits.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            visits[[i, j]] += (i * m + j) as u32 + 1;
        }
    }
}

#[test]
fn every_cell_of_a_very_thin_array_is_visited_once() {
    for length in sized(&[70_000][..], &[70_000, 3_000_000]) {
        for shape in [(*length, 2), (2, *length)] {
            let visits = compare(format_args!("{shape:?}"), || {
                let mut visits = Array2::zeros(shape);
                visit(&mut visits);
                visits
            });
            assert!(visits.into_iter().eq(1..=2 * *length as u32), "{shape:?}");
        }
    }
}

#[test]
fn indices_past_31_bits_are_exact() {
    let Some(_device) = device() else { return };
    let mut bytes = vec![0; (1 << sized(18, 31)) + 5];
    let ((), counts) = counted(|| on_gpu(Fusion::Auto, || number(&mut bytes)));
    assert_eq!((counts.device_nests, counts.host_nests), (1, 0));
    assert!(bytes[..PERIOD].iter().copied().eq(1..=PERIOD as u8));
    assert!(bytes[PERIOD..] == bytes[..bytes.len() - PERIOD], "the pattern repeats to the end");
}
