//! Iterator chains, `Zip`s and operations on whole arrays as parallel statements, and the views that they go over.

#![allow(clippy::reversed_empty_ranges, reason = "ndarray counts a negative bound from the end")]
#![allow(clippy::type_complexity, clippy::needless_range_loop, reason = "these spellings are under test")]

use std::ops::{Deref, DerefMut};

use accel_runtime::{Present, offload};
use accel_tests::{Expect, compare, compare_fused, compare_with, random_array, random_vec};
use ndarray::{Array1, Array2, Array3, ArrayViewMut2, Axis, Zip, azip, par_azip, s};
use rayon::prelude::*;

#[offload]
fn consumed(a: &[i32], limit: i32) -> ((i64, u64, usize), (Option<i32>, Option<&i32>), (bool, bool), (f32, u32)) {
    #[acc(parallel)]
    let sum: i64 = a.iter().map(|&x| i64::from(x)).sum();
    #[acc(parallel)]
    let product = (1..9).map(|k| k % 3 + 1).product::<u64>();
    #[acc(parallel)]
    let count = a.windows(2).filter(|pair| pair[0] < pair[1]).count();
    #[acc(parallel)]
    let least = a.iter().min().copied();
    #[acc(parallel)]
    let greatest = a.iter().step_by(2).max();
    #[acc(parallel)]
    let any = a.iter().any(|x| *x > limit);
    #[acc(parallel)]
    let all = a.iter().rev().skip(1).all(|&x| x != limit);
    #[acc(parallel)]
    let peak = a.iter().map(|&x| x as f32 * 0.1).fold(f32::NEG_INFINITY, f32::max);
    #[acc(parallel)]
    let mixed = a.iter().enumerate().fold(5, |bits, (k, &x)| if k % 3 == 0 { bits ^ x as u32 } else { bits });
    ((sum, product, count), (least, greatest), (any, all), (peak, mixed))
}

#[test]
fn each_consumer_gives_what_the_plain_chain_does() {
    for length in [0, 1, 2, 300] {
        let a = Vec::from_iter((0..length).map(|k| k * k % 97 - 40));
        for limit in [-40, 9, 1000] {
            compare_with(Expect::NotHost, format_args!("{length}, {limit}"), || consumed(&a, limit));
        }
    }
}

#[test]
fn the_greatest_reference_is_the_last_of_its_equals() {
    let a = [3, 0, 7, 0, 7, 0, 1];
    let position = compare("ties", || consumed(&a, 0).1.1.map(|found| a.iter().position(|x| std::ptr::eq(x, found))));
    assert_eq!(position, Some(Some(4)));
}

#[offload]
fn norm(a: &[f64]) -> f64 {
    #[acc(parallel, reduction(+: length))]
    let length = a.iter().map(|x| x * x).sum::<f64>().sqrt();
    length
}

#[offload]
fn largest(a: &[f64]) -> f64 {
    #[acc(parallel)]
    a.iter().fold(0.0, |most, x| most.max(x.abs()))
}

#[test]
fn a_chain_can_start_an_expression_or_end_a_function() {
    let a = Vec::from_iter((0..200).map(|k| f64::from(k % 9) - 5.0));
    compare("norm", || (norm(&a), largest(&a)));
}

#[offload]
fn collected(a: &Array2<f32>, n: usize) -> (Vec<(u8, f32)>, Vec<Option<u16>>, Vec<f32>) {
    #[acc(parallel)]
    let pairs: Vec<_> = (0..n).rev().map(|k| k as u8).zip(a.iter().copied()).collect();
    #[acc(parallel)]
    let options = (0..n as u16).map(|k| (k % 3 == 0).then_some(k)).collect();
    #[acc(parallel)]
    let sums = a.rows().into_iter().map(|row| row.iter().sum::<f32>()).collect::<Vec<f32>>();
    (pairs, options, sums)
}

#[test]
fn collect_fills_a_vec_of_the_right_length() {
    let a = random_array::<f32, _>(1, (7, 9));
    for n in [0, 1, 40, 100] {
        compare_with(Expect::NotHost, n, || collected(&a, n));
    }
}

#[offload]
fn twins(a: &mut [f64], b: &[f64], grid: &mut Array2<f64>) -> u64 {
    #[acc(parallel)]
    a.par_iter_mut().zip(b.par_iter()).for_each(|(a, b)| *a += 2.0 * b);
    #[acc(parallel)]
    a.par_chunks_mut(7).enumerate().for_each(|(k, chunk)| chunk.iter_mut().for_each(|x| *x -= k as f64));
    #[acc(parallel)]
    grid.axis_iter_mut(Axis(1)).into_par_iter().for_each(|mut column| column[0] = column[1] * b[3]);
    #[acc(parallel)]
    grid.par_mapv_inplace(f64::abs);
    #[acc(parallel)]
    par_azip!((index (i, j), x in &mut *grid) *x += (i * 10 + j) as f64);
    #[acc(parallel)]
    (0..1000_u32).into_par_iter().with_min_len(8).map(|k| u64::from(k * k)).sum()
}

#[test]
fn rayons_methods_are_their_serial_twins() {
    compare("twins", || {
        let (mut a, mut grid) = (random_vec(1, 100), random_array(2, (5, 6)));
        (twins(&mut a, &random_vec(3, 90), &mut grid), a, grid)
    });
}

#[offload]
fn whole(a: &mut Array2<f64>, b: &Array2<f64>, row: &Array1<f64>, flat: &mut [f64], scale: f64) {
    #[acc(parallel)]
    a.slice_mut(s![1.., ..;-1]).assign(&b.slice(s![..-1, ..]));
    #[acc(parallel)]
    {
        *a += row;
    }
    #[acc(parallel)]
    {
        *a *= scale + 1.0;
    }
    #[acc(parallel)]
    {
        *a -= &b.slice(s![.., 2..3]);
    }
    #[acc(parallel)]
    a.scaled_add(scale, b);
    #[acc(parallel)]
    a.zip_mut_with(row, |a, r| *a = a.max(*r));
    #[acc(parallel)]
    a.mapv_inplace(|x| x * scale);
    #[acc(parallel)]
    a.column_mut(1).map_inplace(|x| *x = -*x);
    #[acc(parallel)]
    a.row_mut(0).fill(scale);
    #[acc(parallel)]
    flat[2..5].fill(0.5);
}

#[test]
fn operations_on_whole_arrays_broadcast() {
    let (b, row) = (random_array(1, (6, 5)), random_array(2, 5));
    compare("whole", || {
        let (mut a, mut flat) = (random_array(3, (6, 5)), random_vec(4, 9));
        whole(&mut a, &b, &row, &mut flat, 0.3);
        (a, flat)
    });
}

#[offload]
fn zipped(out: ArrayViewMut2<f32>, sums: &mut Array1<f32>, a: &Array2<f32>, weights: &Array1<f32>) -> (usize, bool) {
    #[acc(parallel)]
    Zip::indexed(out).and(a.windows((3, 3))).and_broadcast(weights).for_each(|(i, j), out, window, &weight| {
        *out = weight * (window[[0, 1]] + window[[2, 1]] + window.row(1).iter().sum::<f32>()) + (i * j) as f32;
    });
    #[acc(parallel)]
    azip!((sum in &mut *sums, row in a.rows()) *sum = Zip::from(&row).and(&row).fold(0.0, |sum, x, y| sum + x * y));
    #[acc(parallel)]
    let rises = Zip::from(a.slice(s![1.., ..])).and(a.slice(s![..-1, ..])).fold(0, |n, x, y| n + usize::from(x > y));
    #[acc(parallel)]
    let is_small = Zip::from(a).all(|x| x.abs() < 1e9);
    (rises, is_small)
}

#[test]
fn a_zip_takes_views_windows_and_rows() {
    let (a, weights) = (random_array(1, (9, 8)), random_array(2, 6));
    compare("zipped", || {
        let (mut out, mut sums) = (Array2::zeros((7, 6)), Array1::zeros(9));
        (zipped(out.view_mut(), &mut sums, &a, &weights), out, sums)
    });
}

#[offload]
fn smooth(a: &mut Array2<f64>, b: &mut Array2<f64>) {
    for _ in 0..4 {
        #[acc(parallel)]
        Zip::from(b.slice_mut(s![1..-1, 1..-1]))
            .and(a.slice(s![..-2, 1..-1]))
            .and(a.slice(s![2.., 1..-1]))
            .and(a.slice(s![1..-1, ..-2]))
            .and(a.slice(s![1..-1, 2..]))
            .for_each(|b, north, south, west, east| *b = 0.25 * (north + south + west + east));
        std::mem::swap(a, b);
    }
}

#[test]
fn a_stencil_through_a_zip_fuses() {
    compare_fused("smooth", || {
        let (mut a, mut b) = (random_array(1, (40, 50)), random_array(2, (40, 50)));
        smooth(&mut a, &mut b);
        (a, b)
    });
}

#[offload]
fn parts(a: &mut Array3<i32>, b: &mut Array2<i32>) {
    #[acc(parallel)]
    for (k, mut lane) in a.lanes_mut(Axis(1)).into_iter().enumerate() {
        lane[0] += k as i32;
    }
    #[acc(parallel)]
    for mut block in b.exact_chunks_mut((2, 3)) {
        block[[1, 2]] = block[[0, 0]];
    }
    #[acc(parallel)]
    for (k, mut band) in b.axis_chunks_iter_mut(Axis(0), 2).enumerate() {
        band.row_mut(0).fill(k as i32);
    }
    #[acc(parallel)]
    for (x, y) in a.index_axis_mut(Axis(0), 1).iter_mut().zip(b.t()) {
        *x ^= y;
    }
    #[acc(parallel)]
    b.indexed_iter_mut().for_each(|(at, x)| *x += (at.0 * 7 + at.1) as i32);
    #[acc(parallel)]
    for i in 0..b.nrows() {
        let mut row = b.row_mut(i);
        row += &a.slice(s![0, i % 4, ..1]);
        row.slice_mut(s![..;2]).mapv_inplace(|x| x / 2);
    }
}

#[test]
fn lanes_chunks_and_rows_are_views() {
    compare("parts", || {
        let mut a = Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (i * 100 + j * 10 + k) as i32);
        let mut b = Array2::from_shape_fn((5, 7), |(i, j)| (i * j) as i32 - 9);
        parts(&mut a, &mut b);
        (a, b)
    });
}

struct Level {
    u: Present<Vec<f32>>,
}

struct Buffer(Vec<f32>);

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

fn tail(values: &mut [f32]) -> &mut [f32] {
    &mut values[3..]
}

#[offload]
fn sources(levels: &mut [Level], buffer: &mut Buffer, plain: &mut [f32]) {
    let inner = 1..plain.len() - 1;
    for k in 0..levels.len() {
        #[acc(parallel)]
        for (u, b) in levels[k].u.iter_mut().zip(buffer.iter()) {
            *u += b;
        }
        #[acc(parallel)]
        buffer.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
    }
    #[acc(parallel)]
    for x in tail(plain) {
        *x *= 2.0;
    }
    #[acc(parallel)]
    for i in inner {
        plain[i] += 1.0;
    }
    #[acc(parallel)]
    for (k, step) in vec![0.5, 1.5, 2.5].into_iter().enumerate() {
        plain[k] -= step;
    }
}

#[test]
fn any_host_expression_can_be_a_source() {
    compare("sources", || {
        let mut levels = [1, 2].map(|seed| Level { u: Present::new(random_vec(seed, 20)) });
        let (mut buffer, mut plain) = (Buffer(random_vec(3, 17)), random_vec(4, 12));
        sources(&mut levels, &mut buffer, &mut plain);
        (levels.map(|level| level.u), buffer.0, plain)
    });
}

#[offload(routine)]
fn spread(row: &mut [f64], from: &[f64]) {
    let (first, last) = (from.first().copied().unwrap_or(0.0), from.last().map_or(1.0, |x| x * 2.0));
    row.iter_mut().enumerate().for_each(|(k, x)| *x = first + last * k as f64 + from.get(k).unwrap_or(&-1.0));
}

#[offload]
fn ragged(flat: &mut [f64], rows: &mut [Vec<f64>], width: usize) {
    #[acc(parallel)]
    for i in 0..rows.len() {
        spread(&mut flat[i * width..(i + 1) * width], &rows[i]);
    }
    #[acc(parallel)]
    for (i, row) in rows.iter_mut().enumerate() {
        for x in row.iter_mut() {
            // SAFETY: `flat` has a slice for each row.
            *x += unsafe { *flat.get_unchecked(i * width) };
        }
    }
}

#[test]
fn rows_may_differ_in_length() {
    compare("ragged", || {
        let (mut flat, mut rows) = (vec![0.0; 11 * 4], Vec::from_iter((0..11).map(|k| random_vec(k as u64, k % 6))));
        ragged(&mut flat, &mut rows, 4);
        (flat, rows)
    });
}

#[test]
fn a_zip_inside_a_nest_takes_a_routine_by_name() {
    #[offload(routine)]
    fn raise(index: usize, to: &mut f64, by: &f64) {
        *to += by * index as f64;
    }
    #[offload(routine)]
    fn add_product(sum: f64, x: &f64, y: &f64) -> f64 {
        sum + x * y
    }
    #[offload]
    fn raised(a: &Array2<f64>) -> Array2<f64> {
        let mut out = Array2::ones(a.dim());
        #[acc(parallel)]
        for i in 0..a.nrows() {
            Zip::indexed(out.row_mut(i)).and(a.row(i)).for_each(raise);
            out[[i, 0]] = Zip::from(a.row(i)).and(a.row(0)).fold(0.0, add_product);
        }
        out
    }
    let a = ndarray::array![[1.0, 2.0], [3.0, 4.0]];
    assert_eq!(compare("raised", || raised(&a)), ndarray::array![[5.0, 3.0], [11.0, 5.0]]);
}
