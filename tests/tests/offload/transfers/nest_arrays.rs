//! The arrays of nests go up and come down at most once, and only if they are needed there.

use accel_runtime::{Present, offload};
use accel_tests::{compare, device, random_array, random_vec};
use ndarray::{Array2, s};

use super::{M, N, grid, moved};
use crate::support::{advance, blur};

#[test]
fn an_input_only_goes_up_and_an_output_only_comes_down() {
    let Some(_device) = device() else { return };
    let ((up, down), _) = moved(|| blur(&mut grid(), &grid()));
    assert!((1..=N * M).contains(&up), "{up}");
    assert_eq!(down, (N - 2) * (M - 2));
}

#[test]
fn a_view_moves_only_its_own_elements() {
    let Some(_device) = device() else { return };
    assert_eq!(moved(|| advance(&mut grid().slice_mut(s![10..30, ..40;2]), 1.0)).0, (20 * 20, 20 * 20));
}

#[offload]
fn iterate(a: &mut Array2<f32>, scratch: &mut Array2<f32>, steps: usize) {
    #[acc(data(create(scratch)))]
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..a.nrows() {
            for j in 0..a.ncols() {
                scratch[[i, j]] = 0.5 * a[[i, j]];
            }
        }
        assert_eq!(a.dim(), scratch.dim());
        #[acc(parallel)]
        for i in 0..a.nrows() {
            for j in 0..a.ncols() {
                a[[i, j]] += scratch[[i, j]];
            }
        }
    }
}

#[test]
fn a_time_loop_moves_its_array_once_each_way_and_its_scratch_never() {
    let Some(_device) = device() else { return };
    assert_eq!(moved(|| iterate(&mut grid(), &mut grid(), 5)).0, (N * M, N * M));
}

#[test]
fn a_present_stays_on_the_device_between_calls() {
    let Some(_device) = device() else { return };
    let mut a = Present::new(grid());
    assert_eq!(moved(|| (0..3).for_each(|_| advance(&mut a, 1.0))).0, (N * M, 0));
    assert_eq!(moved(|| (a.len(), a.is_empty(), a.dim(), a.shape().to_vec(), a.nrows(), a.ncols())).0, (0, 0));
    assert_eq!(moved(|| (a.sum(), a.sum())).0, (0, N * M));
    assert_eq!(moved(|| advance(&mut a, 1.0)).0, (0, 0));
    assert_eq!(moved(|| drop(a)).0, (0, 0));
}

#[offload]
fn over_iterators(
    mut a: Vec<f32>,
    mut b: Vec<f32>,
    mut c: Array2<f32>,
    steps: usize,
) -> (Vec<f32>, Vec<f32>, Array2<f32>) {
    for _ in 0..steps {
        #[acc(parallel)]
        for (x, y) in a.iter_mut().zip(&b) {
            *x += y;
        }
        #[acc(parallel)]
        for (y, x) in b.iter_mut().zip(a.iter()).skip(1) {
            *y -= x;
        }
        #[acc(serial)]
        for x in a.iter().take(3) {
            b[0] += x;
        }
        #[acc(parallel)]
        for ((i, j), z) in c.indexed_iter_mut() {
            *z += a[i + j];
        }
        #[acc(parallel)]
        for z in &mut c {
            *z *= 0.5;
        }
    }
    (a, b, c)
}

#[test]
fn the_arrays_in_the_header_of_a_nest_stay_on_the_device() {
    let run = |steps| over_iterators(random_vec(1, 300), random_vec(2, 300), random_array(3, (9, 37)), steps);
    compare("iterators", || run(3));
    let Some(_device) = device() else { return };
    let all = 2 * 300 + 9 * 37;
    assert_eq!([1, 5].map(|steps| moved(|| run(steps)).0), [(all, all); 2]);
}

#[offload]
fn mark<const N: usize>(mut blocks: ndarray::ArrayViewMut1<[u8; N]>) {
    #[acc(parallel)]
    for i in 0..blocks.len() {
        blocks[i][7] += 1 + i as u8;
    }
}

#[test]
fn an_element_may_be_larger_than_the_buffer_of_an_unpinned_copy() {
    const N: usize = 5 << 20;
    compare("reversed, and so not pinned", || {
        let mut bytes = vec![3_u8; 2 * N];
        mark(ndarray::aview_mut1(bytes.as_chunks_mut::<N>().0).slice_move(s![..;-1]));
        (bytes[7], bytes[N + 7], bytes.iter().filter(|byte| **byte != 3).count())
    });
}
