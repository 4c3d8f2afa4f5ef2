//! Bytes and 16-bit integers travel as whole words, alone and in passes, and still wrap as their types do.

use std::mem::swap;

use accel_runtime::offload;
use accel_tests::{compare_fused, random_array, random_vec, sized};
use ndarray::{Array2, Array3};

/// The lengths around the ends of a thread's vector and of a warp's tile.
fn lengths() -> impl Iterator<Item = usize> {
    (3..=19).chain(238..=258).chain([sized(530, 5001)])
}

#[offload]
fn life(a: &mut Array2<u8>, b: &mut Array2<u8>) {
    let (n, m) = a.dim();
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                let mut around = 0;
                for (di, dj) in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (2, 2)] {
                    around += a[[i + di - 1, j + dj - 1]];
                }
                b[[i, j]] = (around == 3 || (around == 2 && a[[i, j]] == 1)) as u8;
            }
        }
        swap(a, b);
    }
}

#[test]
fn the_game_of_life_matches() {
    for m in lengths() {
        compare_fused(format_args!("{m} columns"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, (12, m)).mapv(|x: u8| u8::from(x < 90)));
            life(&mut a, &mut b);
            (a, b)
        });
    }
}

macro_rules! wrapping {
    ($($name:ident: $ty:ty),*) => {$(
        #[test]
        fn $name() {
            #[offload]
            fn steps(a: &mut Array2<$ty>, b: &mut Array2<$ty>, is_negative: &mut Array2<bool>, weights: &[$ty]) {
                let (n, m) = a.dim();
                for _ in 0..2 {
                    #[acc(parallel)]
                    for i in 1..n {
                        for j in 1..m - 1 {
                            let product = a[[i - 1, j + 1]].wrapping_mul(weights[1]).wrapping_sub(a[[i, j - 1]]);
                            let sum = product.wrapping_add(a[[i, j]]).wrapping_add(weights[2]).wrapping_mul(weights[5]);
                            b[[i, j]] = if is_negative[[i, j]] { sum / 2 } else { sum.max(product) };
                            is_negative[[i, j]] = sum < a[[i, j]] || is_negative[[i, j]] && product > 7;
                        }
                    }
                    swap(a, b);
                }
            }
            for m in lengths() {
                compare_fused(format_args!("{m} columns"), || {
                    let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, (7, m)));
                    let mut is_negative = a.mapv(|x: $ty| x & 1 == 1);
                    steps(&mut a, &mut b, &mut is_negative, &random_vec(3, 6));
                    (a, b, is_negative)
                });
            }
        }
    )*};
}

wrapping!(sums_of_u8_wrap: u8, sums_of_i8_wrap: i8, sums_of_u16_wrap: u16, sums_of_i16_wrap: i16);

#[offload]
fn other_ranks(line: &mut [i8], other: &mut [u8], solid: &mut Array3<i8>, next: &mut Array3<i8>) {
    #[acc(parallel)]
    for i in 1..line.len() {
        line[i] = line[i].wrapping_add(other[i - 1] as i8) >> 1;
    }
    #[acc(parallel)]
    for i in 0..line.len() - 2 {
        other[i] ^= line[i + 2] as u8;
    }
    let (n, m, l) = solid.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                for k in 1..l {
                    next[[i, j, k]] = solid[[i - 1, j, k]].wrapping_sub(solid[[i, j - 1, k - 1]]) >> 1;
                }
            }
        }
        swap(solid, next);
    }
}

#[test]
fn lines_and_3d_grids_of_bytes_match() {
    for length in lengths() {
        compare_fused(format_args!("{length} columns"), || {
            let (mut line, mut other) = (random_vec(1, length), random_vec(2, length));
            let [mut solid, mut next] = [3, 4].map(|seed| random_array(seed, (3, 6, length)));
            other_ranks(&mut line, &mut other, &mut solid, &mut next);
            (line, other, solid, next)
        });
    }
}
