//! Atomic updates of small arrays, which each block makes in copies of its own.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, device, on_gpu, panic_message, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};
use num_complex::Complex;

use super::reporting;

const COPIES: &str = "each block updates copies of its own";

#[offload]
fn count_bytes(counts: &mut [u32], bytes: &[u8], start: usize) {
    #[acc(parallel)]
    for i in start..bytes.len() {
        #[acc(atomic)]
        {
            counts[usize::from(bytes[i] ^ bytes[i - 1])] += 1;
        }
    }
}

#[test]
fn bytes_from_any_start_to_any_end() {
    reporting(&[COPIES, "each thread runs 1 x 16 iterations"], || {
        for (start, end) in [(1, 4096), (15, 8193), (16, 9000), (17, 300_015)] {
            compare(format!("{start}..{end}"), || {
                let mut counts = vec![7; 256];
                count_bytes(&mut counts, &random_vec(1, end), start);
                counts
            });
        }
    });
}

#[test]
fn an_index_is_checked_against_the_array_and_not_its_copies() {
    reporting(&[COPIES], || {
        let Some(_device) = device() else { return };
        let mut bytes = vec![0; 9000];
        bytes[5000] = 200;
        let message = panic_message(|| on_gpu(Fusion::Auto, || count_bytes(&mut [0; 200], &bytes, 1)));
        assert!(message.contains("`counts` has the shape [200], but the index is [200]"), "{message}");
    });
}

#[offload]
fn joint(weights: &mut Array2<f64>, extremes: &mut [i64], x: &Array2<i16>) -> u64 {
    let mut negative = 0;
    #[acc(parallel)]
    for i in 0..x.nrows() {
        for j in 1..x.ncols() {
            let (a, b) = (x[[i, j - 1]], x[[i, j]]);
            #[acc(atomic)]
            {
                weights[[a.rem_euclid(5) as usize, b.rem_euclid(3) as usize + 1]] += 0.25 * f64::from(a % 4);
            }
            if b < 0 {
                negative += 1;
                #[acc(atomic)]
                {
                    extremes[j % 7 * 3 + i % 3] = extremes[j % 7 * 3 + i % 3].max(i64::from(b) - 5);
                }
            }
        }
    }
    negative
}

#[test]
fn several_arrays_of_any_rank_beside_a_reduction() {
    reporting(&[COPIES], || {
        for (shape, is_fortran) in [((90, 41), false), ((7, 3001), true), ((500, 9), false)] {
            compare(format!("{shape:?}"), || {
                let (mut weights, mut extremes) = (Array2::from_elem((6, 5).set_f(is_fortran), -0.0), vec![-9000; 24]);
                let negative = joint(&mut weights, &mut extremes, &random_array(1, shape));
                (weights, extremes, negative)
            });
        }
    });
}

#[offload]
fn structure_factors(modes: &mut [Complex<f64>], phases: &[u16]) {
    #[acc(parallel)]
    for (i, phase) in phases.iter().enumerate() {
        #[acc(atomic)]
        {
            modes[i % 5] += Complex::new(f64::from(phase % 3), f64::from(phase % 8));
        }
    }
}

#[test]
fn elements_of_several_numbers() {
    reporting(&[COPIES], || {
        compare("modes", || {
            let mut modes = vec![Complex::new(1.0, -1.0); 6];
            structure_factors(&mut modes, &random_vec(1, 9001));
            modes
        });
    });
}

#[offload]
fn flag_cells(flags: &mut [u32], points: &[f32], picks: &[u32]) {
    let cells = flags.len();
    #[acc(parallel)]
    for pick in picks {
        let point = points[*pick as usize % points.len()];
        #[acc(atomic)]
        {
            flags[((point.abs() * cells as f32) as usize).min(cells - 1)] |= 1 << (pick % 32);
        }
    }
}

#[test]
fn arrays_on_each_side_of_the_limit() {
    reporting(&[COPIES, "`flags` in line", "is too large for shared memory"], || {
        for cells in [1, 1000, 8192, 8193] {
            compare(format!("{cells} cells"), || {
                let mut flags = vec![0; cells];
                flag_cells(&mut flags, &random_vec(1, 999), &random_vec(2, 50_001));
                flags
            });
        }
    });
}
