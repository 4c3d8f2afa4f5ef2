//! A thread that walks along its own row loads it in long pieces, wherever the row starts and ends.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, dumped_ptx, on_gpu, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};

/// More than two pieces of any type.
const LENGTH: usize = 150;

macro_rules! walks {
    ($($name:ident: $ty:ty, $other:ty;)*) => {$(
        #[test]
        fn $name() {
            /// Row `i` gives `i` elements from `start`, to a hash that depends on their order.
            #[offload]
            fn walk(hashes: &mut [u64], a: &Array2<$ty>, x: &[$other], start: usize) {
                #[acc(parallel)]
                for i in 0..hashes.len() {
                    let mut hash = 0_u64;
                    for j in start..start + i {
                        hash = hash.rotate_left(7) ^ a[[i, j]] as u64 ^ (x[j] as u64) << 3 ^ a[[i, j + 1]] as u64 >> 1;
                    }
                    hashes[i] = hash;
                }
            }
            for start in 0..4 {
                compare(format_args!("from {start}"), || {
                    let (mut hashes, columns) = (vec![0; LENGTH], LENGTH + start);
                    let a = Array2::from_shape_vec((LENGTH, columns), random_vec(1, LENGTH * columns)).unwrap();
                    walk(&mut hashes, &a, &random_vec(2, columns), start);
                    hashes
                });
            }
        }
    )*};
}

walks! {
    bytes_beside_longs: i8, u64;
    shorts_beside_bytes: i16, u8;
    words_beside_words: u32, i32;
    longs_beside_words: i64, u32;
}

#[offload]
fn flat_product(y: &mut [f32], a: &[f32], x: &[f32]) {
    #[acc(parallel)]
    for i in 0..y.len() {
        y[i] = (0..x.len()).map(|j| a[i * x.len() + j] * x[j]).sum();
    }
}

#[test]
fn the_rows_of_a_flat_matrix_start_anywhere() {
    compare("an odd width", || {
        let mut y = vec![0.0; 40];
        flat_product(&mut y, &random_vec(1, 40 * (LENGTH + 1)), &random_vec(2, LENGTH + 1));
        y
    });
}

#[test]
fn a_product_is_right_in_either_order_of_the_matrix() {
    for is_fortran in [false, true] {
        compare(format_args!("Fortran order: {is_fortran}"), || {
            let (mut y, a) = (ndarray::Array1::<f64>::zeros(70), random_array(1, (70, LENGTH).set_f(is_fortran)));
            kernels::mat_vec(&mut y, &a, &random_array(2, LENGTH));
            y
        });
    }
}

#[offload]
fn look_alikes(sums: &mut Array2<f32>, a: &Array2<f32>, own: &mut Array2<f32>) -> f32 {
    let mut largest = 0.0_f32;
    #[acc(parallel, reduction(max: largest))]
    for i in 0..sums.nrows() {
        sums[[i, 0]] = (0..LENGTH).map(|j| a[[i, (j + 200) as u8 as usize]]).sum();
        sums[[i, 1]] = (0..LENGTH).map(|j| a[[i + (j & 1), j]]).sum();
        sums[[i, 2]] = (0..LENGTH).map(|j| a[[i, j + j / 9]]).sum();
        sums[[i, 3]] = (0..LENGTH).map(|j| a[[i, 2 * j]]).sum();
        sums[[i, 4]] = (0..LENGTH).rev().map(|j| a[[i, j]]).sum();
        for j in 1..LENGTH {
            own[[i, j]] = 0.5 * own[[i, j - 1]] + a[[i, j]];
        }
        largest = largest.max(own[[i, LENGTH - 1]]);
    }
    largest
}

#[test]
fn a_load_that_wraps_jumps_or_follows_a_store_is_not_taken_for_a_row() {
    compare("six loops", || {
        let (mut sums, mut own) = (Array2::zeros((40, 5)), random_array(1, (40, LENGTH)));
        let largest = look_alikes(&mut sums, &random_array(2, (41, 2 * LENGTH)), &mut own);
        (sums, own, largest)
    });
}

#[offload]
fn sums_of_sines(y: &mut [f32], a: &Array2<f32>) {
    #[acc(parallel)]
    for i in 0..y.len() {
        y[i] = (0..a.ncols()).map(|j| a[[i, j]].sin()).sum();
    }
}

#[test]
fn only_a_light_body_loads_vectors() {
    let both = || {
        flat_product(&mut [0.0; 2], &[1.0; 6], &[1.0; 3]);
        sums_of_sines(&mut [0.0; 2], &Array2::ones((2, 3)));
    };
    let Some(texts) = dumped_ptx(|| on_gpu(Fusion::Auto, both)) else { return };
    let mut kernels: Vec<_> =
        texts.iter().map(|ptx| (ptx.contains("flat_product"), ptx.contains("ld.global.nc.v4"))).collect();
    kernels.sort();
    assert_eq!(kernels, [(false, false), (true, true)]);
}
