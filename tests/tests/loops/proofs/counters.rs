//! Counters and skips that the compiler spells differently before it proves anything.

use accel_runtime::offload;
use accel_tests::compare;
use ndarray::Array2;

#[offload]
fn stepped_whiles(a: &mut Array2<i64>, end: i8) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut j = i as i8 * 5 - 20;
        while j < end {
            a[[i, (j + 20) as usize]] += 1;
            j += 4;
            a[[i, 70]] += i64::from(j);
        }
        let mut k = i;
        while k < 9 {
            a[[i, k]] -= 7;
            k += 3;
        }
        a[[i, 71]] = i64::from(j) * 100 + k as i64;
    }
}

#[offload]
fn cursors(a: &mut Array2<i64>, end: i8) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let (mut rising, mut falling) = (i as u8, 69);
        for j in i as i8 - 3..=end.min(20) {
            a[[i, rising as usize]] += i64::from(j);
            rising += 2;
            falling -= 1;
            a[[i, falling]] -= i64::from(rising);
        }
        a[[i, 71]] = i64::from(rising) * 100 + falling as i64;
    }
}

#[offload]
fn skips(a: &mut Array2<i64>, end: i8) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut scale = 1;
        if i % 3 == 0 {
            continue;
        } else if i as i8 > end {
            scale = 5;
        }
        let Some(first) = i.checked_sub(2) else { continue };
        if i == 7 {
            a[[i, 71]] = scale;
            continue;
        }
        for j in first..a.ncols() {
            a[[i, j]] += scale;
        }
    }
}

#[test]
fn a_counter_has_its_values_in_a_loop_and_after_it() {
    for (number, nest) in [stepped_whiles, cursors, skips].into_iter().enumerate() {
        for end in [-30, 0, 4, 41] {
            compare(format_args!("nest {number} up to {end}"), || {
                let mut a = Array2::zeros((12, 72));
                nest(&mut a, end);
                a
            });
        }
    }
}
