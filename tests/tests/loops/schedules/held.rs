//! Rows that stay in shared memory from one inner loop to the next.

use accel_runtime::{Fusion, offload};
use accel_tests::{Child, compare, dumped_ptx, on_gpu, random_array, random_vec};
use ndarray::{Array2, Array3};

use super::reporting;

const HELD: &str = "its rows stay in shared memory";
/// One row or several to a block, a last block that moves back, and rows that just fit or just do not.
const SIZES: [(usize, usize); 8] =
    [(2, 8192), (2, 8193), (2, 10_240), (2, 10_241), (9, 2049), (515, 33), (259, 129), (3, 4095)];

#[offload]
fn soften(y: &mut Array2<f32>, x: &Array2<f32>) {
    let (n, m) = x.dim();
    #[acc(parallel)]
    for i in 0..n {
        let (mut least, mut sum) = (f32::MAX, 0.0);
        for j in 0..m {
            least = least.min(x[[i, j]]);
        }
        for j in 0..m {
            // The root of 0 is never proved, so one thread of each row does its steps again.
            y[[i, j]] = (x[[i, j]] - least).sqrt();
            sum += y[[i, j]];
        }
        for j in 0..m {
            y[[i, j]] /= sum;
        }
    }
}

#[test]
fn a_row_is_loaded_once_and_stored_once() {
    let soften = |shape| {
        let mut y = Array2::zeros(shape);
        soften(&mut y, &random_array(1, shape));
        y
    };
    reporting(&[HELD], || SIZES.into_iter().for_each(|shape| _ = compare(format!("{shape:?}"), || soften(shape))));
    let Some(texts) = dumped_ptx(|| _ = on_gpu(Fusion::Auto, || soften((9, 2049)))) else { return };
    assert!(texts[0].contains("ld.global.nc.f32") && !texts[0].contains("ld.global.f32"), "`y` is loaded");
}

#[test]
fn the_device_decides_how_many_rows_a_block_takes_and_whether_it_holds_them() {
    let devices =
        [("16=132", "4 iterations", true), ("16=66", "8 iterations", true), ("16=132,81=16384", "4 iterations", false)];
    for (attributes, rows, is_held) in devices {
        let report = Child::new().env("ACCEL_SIM_ATTRIBUTES", attributes).env("ACC_INFO", 1).on_simulator(|_| {
            compare(attributes, || {
                let mut y = Array2::zeros((515, 65));
                soften(&mut y, &random_array(1, (515, 65)));
                y
            });
        });
        let Some(report) = report else { continue };
        let last = report.lines().rfind(|line| line.contains("a block runs")).unwrap();
        assert!(last.contains(rows) && last.contains(HELD) == is_held, "{attributes}: {last}");
    }
}

#[offload]
fn standardise(y: &mut [f64], x: &[u16], gains: &[f64]) {
    let m = gains.len();
    #[acc(parallel)]
    for i in 0..x.len() / m {
        let row = &x[i * m..(i + 1) * m];
        let mean = row.iter().map(|x| u64::from(*x)).sum::<u64>() as f64 / m as f64;
        let spread = (0..m).map(|j| (f64::from(row[j]) - mean) * y[i * m + j]).fold(0.0, f64::max);
        for (j, gain) in gains.iter().enumerate() {
            y[i * m + j] += gain * (f64::from(row[j]) - mean) / spread;
        }
    }
}

#[test]
fn slices_of_two_widths() {
    reporting(&[HELD], || {
        for (n, m) in [(9, 2049), (515, 33)] {
            compare(format!("{n} x {m}"), || {
                let mut y = random_vec(1, n * m);
                standardise(&mut y, &random_vec(2, n * m), &random_vec(3, m));
                y
            });
        }
    });
}

#[offload]
fn centre(a: &mut Array2<u8>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let sum: f32 = (0..a.ncols()).map(|j| f32::from(a[[i, j]])).sum();
        for j in 0..a.ncols() {
            a[[i, j]] ^= (sum / 32.0) as u8;
        }
    }
}

#[test]
fn a_launch_that_is_long_enough_to_be_staggered() {
    reporting(&[HELD], || {
        compare("centre", || {
            let mut a = random_array(1, (4 * 132 * 8 * 32, 32));
            centre(&mut a);
            a
        });
    });
}

#[offload]
fn rework(a: &mut Array3<i32>, b: &mut Array3<i32>, c: &mut Array3<i32>) {
    let (count, n, m) = a.dim();
    #[acc(parallel)]
    for p in 0..count {
        for i in 0..n {
            let mut mixed = 0;
            for j in 0..m {
                a[[p, i, j]] ^= b[[p, i, j]];
                c[[p, i, j]] = j as i32;
                mixed ^= a[[p, i, j]];
            }
            // Neither `b` nor `c` can be held: one is changed here, and the other is read from its end.
            b[[p, i, 1]] = c[[p, i, 2]];
            for j in 0..m {
                a[[p, i, j]] = (a[[p, i, j]] >> 1) + (b[[p, i, j]] & mixed & 255) + c[[p, i, m - 1 - j]];
            }
            for j in 0..m {
                c[[p, i, j]] = a[[p, i, j]] ^ mixed;
            }
        }
    }
}

#[test]
fn an_array_that_is_also_used_otherwise_stays_in_memory() {
    reporting(&[HELD], || {
        compare("rework", || {
            let [mut a, mut b, mut c] = [1, 2, 3].map(|seed| random_array(seed, (3, 7, 300)));
            rework(&mut a, &mut b, &mut c);
            (a, b, c)
        });
    });
}
