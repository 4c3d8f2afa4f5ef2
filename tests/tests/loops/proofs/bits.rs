//! Indices that are put together from bits.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_vec, sized};

use super::with_loops_in_order;

type Stage = fn(&mut [u32], u32);

#[offload]
fn rows(a: &mut [u32], shift: u32) {
    #[acc(parallel, collapse(2))]
    for row in 0..a.len() >> shift {
        for column in 0..1 << shift {
            a[row << shift | column] ^= (row + 3 * column) as u32;
        }
    }
}

#[offload]
fn fields_out_of_order(a: &mut [u32], shift: u32) {
    #[acc(parallel)]
    for i in 0..(a.len() >> (shift + 1)) as u32 {
        for j in 0..1u32 << shift {
            for k in 0..2 {
                a[(k | (i << (shift + 1)) | (j << 1)) as usize] ^= i + j * k;
            }
        }
    }
}

#[offload]
fn butterflies(a: &mut [u32], shift: u32) {
    let low_bits = (1 << shift) - 1;
    #[acc(parallel)]
    for k in 0..a.len() / 2 {
        let i = ((k >> shift) << (shift + 1)) | (k & low_bits);
        let j = i | 1 << shift;
        (a[i], a[j]) = (a[i].wrapping_add(a[j]), a[i].wrapping_sub(a[j]));
    }
}

#[offload]
fn bitonic_exchange(a: &mut [u32], shift: u32) {
    let distance = 1 << shift;
    #[acc(parallel)]
    for i in 0..a.len() {
        let partner = i ^ distance;
        if partner > i && (a[i] > a[partner]) == (i & (2 * distance) == 0) {
            (a[i], a[partner]) = (a[partner], a[i]);
        }
    }
}

#[offload]
fn subset_sums(a: &mut [u32], shift: u32) {
    #[acc(parallel)]
    for set in 0..a.len() {
        if set >> shift & 1 == 1 {
            a[set] = a[set].wrapping_add(a[set & !(1 << shift)]);
        }
    }
}

#[test]
fn fields_that_do_not_overlap_tell_the_iterations_apart() {
    let stages: [Stage; _] = [rows, fields_out_of_order, butterflies, bitonic_exchange, subset_sums];
    with_loops_in_order(0, || {
        for (number, stage) in stages.into_iter().enumerate() {
            compare(format_args!("stage {number}"), || {
                let mut a = random_vec(1, sized(3 << 6, 3 << 20));
                [0, 2, 5].into_iter().for_each(|shift| stage(&mut a, shift));
                a
            });
        }
    });
}

#[offload]
fn of_any_width(a: &mut [u32], shift: u32, width: usize) {
    #[acc(parallel)]
    for row in 0..6 {
        for column in 0..width {
            a[(row << shift) | column] += (row + column) as u32;
        }
    }
}

#[test]
fn a_field_that_spills_into_the_next_is_a_race() {
    for (width, expect) in [(5, Expect::Device), (8, Expect::Device), (9, Expect::Host)] {
        compare_with(expect, format_args!("width {width}"), || {
            let mut a = vec![0; 48];
            of_any_width(&mut a, 3, width);
            a
        });
    }
}
