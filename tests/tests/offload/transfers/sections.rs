//! When the host uses an element, a row or a slice of a mapped array, only that section moves.

use accel_runtime::{Present, offload, stats};
use accel_tests::{compare, device, random_array, random_vec};
use ndarray::{Array2, s};

use super::{M, N, grid, moved};
use crate::support::advance;

#[test]
fn a_section_of_a_present_moves_alone_and_keeps_the_pin() {
    type Use = fn(&mut Present<Array2<f32>>);
    let uses: [(&str, Use, (usize, usize)); 12] = [
        ("an element", |a| _ = std::hint::black_box(a[[4, 5]]), (0, 1)),
        ("row", |a| _ = a.row(4), (0, M)),
        ("column", |a| _ = a.column(4), (0, N)),
        ("slice", |a| _ = a.slice(s![2..5, 10..17]), (0, 3 * 7)),
        ("view", |a| _ = a.view(), (0, N * M)),
        ("an updated element", |a| a[[4, 5]] += 1.0, (1, 1)),
        ("row_mut", |a| _ = a.row_mut(4), (M, M)),
        ("column_mut", |a| _ = a.column_mut(4), (N, N)),
        ("slice_mut", |a| _ = a.slice_mut(s![2..5, 10..17]), (3 * 7, 3 * 7)),
        ("view_mut", |a| _ = a.view_mut(), (N * M, N * M)),
        ("fill", |a| a.fill(1.0), (0, 0)),
        ("assign", |a| a.assign(&grid()), (N * M, 0)),
    ];
    let Some(_device) = device() else { return };
    let mut a = Present::new(grid());
    moved(|| advance(&mut a, 1.0));
    for (name, host_use, expected) in uses {
        let (elements, counts) = moved(|| {
            host_use(&mut a);
            advance(&mut a, 1.0);
        });
        assert_eq!((elements, counts.registrations), (expected, 0), "{name}");
        assert_eq!(stats().pinned_bytes as usize, N * M * size_of::<f32>(), "{name}");
    }
}

#[offload]
fn halve(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= 0.5;
    }
}

#[test]
fn a_range_of_a_present_vec_moves_alone_and_keeps_the_pin() {
    type Use = fn(&mut Present<Vec<f32>>);
    let uses: [(&str, Use, (usize, usize)); 5] = [
        ("a range", |a| _ = a[10..30].to_vec(), (0, 20)),
        ("a written range", |a| a[10..30].reverse(), (20, 20)),
        ("as_mut_slice", |a| _ = a.as_mut_slice(), (N * M, N * M)),
        ("fill", |a| a.fill(1.0), (0, 0)),
        ("copy_from_slice", |a| a.copy_from_slice(&vec![1.0; N * M]), (N * M, 0)),
    ];
    let Some(_device) = device() else { return };
    let mut a = Present::new(vec![1.0; N * M]);
    moved(|| halve(&mut a));
    for (name, host_use, expected) in uses {
        let (elements, counts) = moved(|| {
            host_use(&mut a);
            halve(&mut a);
        });
        assert_eq!((elements, counts.registrations), (expected, 0), "{name}");
    }
}

#[test]
fn a_host_that_walks_the_rows_soon_gets_them_all_at_once() {
    let Some(_device) = device() else { return };
    let mut a = Present::new(grid());
    moved(|| advance(&mut a, 1.0));
    assert_eq!(moved(|| (0..N / 4).map(|i| a.row(i).sum()).sum::<f32>()).0, (0, N * M));
}

in_region! {
    Array2<f32>, |seed| random_array(seed, (N, M)), |i, j| [i, j];

    elements_come_down_alone: |a, b| { a[[4, 5]] + b[(6, 7)] } => (0, 2),
    a_printed_element_comes_down_alone: |a, b| { format!("{}", a[[4, 5]]).parse().unwrap() } => (0, 1),
    a_row_comes_down_alone: |a, b| { a.row(4).sum() } => (0, M),
    a_column_comes_down_alone: |a, b| { a.column(b.ncols() - 1).sum() } => (0, N),
    a_slice_comes_down_alone: |a, b| { a.slice(s![-3.., 10..17]).sum() } => (0, 3 * 7),
    a_view_brings_all_down: |a, b| { a.view().sum() } => (0, N * M),
    an_updated_element_moves_alone: |a, b| { a[[4, 5]] += b[[0, 0]]; 0.0 } => (1, 2),
    a_written_row_moves_alone: |a, b| { a.row_mut(4).assign(&b.row(5)); 0.0 } => (M, 2 * M),
    a_written_column_moves_alone: |a, b| { a.column_mut(4).fill(1.0); 0.0 } => (N, N),
    halos_in_a_host_loop_move_alone: |a, b| {
        for halo in [s![..2, ..], s![-2.., ..]] {
            a.slice_mut(halo).mapv_inplace(|x| -x);
        }
        0.0
    } => (4 * M, 4 * M),
    a_mutable_view_moves_all_and_keeps_the_pin: |a, b| { a.view_mut().fill(1.0); 0.0 } => (N * M, N * M),
}

in_region! {
    Vec<f32>, |seed| random_vec(seed, N * M), |i, j| i * M + j;

    an_element_of_a_vec_comes_down_alone: |a, b| { a[7] } => (0, 1),
    ranges_of_a_vec_move_alone: |a, b| { a[..20].copy_from_slice(&b[10..=29]); 0.0 } => (20, 40),
}
