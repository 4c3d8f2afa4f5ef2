//! Random bodies, and atoms near the points of a lattice.

use accel_runtime::Present;
use kernels::breadth::particles::{lennard_jones, nbody};
use ndarray::Array2;
use rayon::prelude::*;

use crate::data::{make, matrix, matrix_checksum, random};
use crate::measure::{Row, Scale};

pub(super) fn run_nbody(scale: Scale) -> Row {
    let n = scale.size(32768, 2048, 48);
    let bodies = matrix(n, 4, 1, 0.0, 1.0);
    scale.measure(matrix(n, 3, 0, 0.0, 0.0), |a| nbody(a, &bodies), matrix_checksum)
}

pub(super) fn run_lennard_jones(scale: Scale) -> Row {
    let side = scale.size(100, 12, 4);
    let n = side * side * side;
    let cell = |i: usize| [i / (side * side), i / side % side, i % side];
    let position = make(3 * n, |k| 1.1 * cell(k / 3)[k % 3] as f32 + random(k, 1, -0.1, 0.2));
    let (mut list, mut counts) = (vec![0_u32; n * 80], vec![0_u32; n]);
    list.par_chunks_mut(80).zip(&mut counts).enumerate().for_each(|(i, (row, count))| {
        let ([x, y, z], side) = (cell(i).map(|c| c as i32), side as i32);
        for t in 0..125 {
            let (a, b, c) = (t / 25 - 2, t / 5 % 5 - 2, t % 5 - 2);
            if (1..=6).contains(&(a * a + b * b + c * c)) && [x + a, y + b, z + c].iter().all(|v| (0..side).contains(v))
            {
                row[*count as usize] = (((x + a) * side + y + b) * side + z + c) as u32;
                *count += 1;
            }
        }
    });
    let (position, counts) = (Present::new(Array2::from_shape_vec((n, 3), position).unwrap()), Present::new(counts));
    let list = Present::new(Array2::from_shape_vec((n, 80), list).unwrap());
    scale.measure(
        matrix(n, 3, 0, 0.0, 0.0),
        |f| (0..scale.times(10)).for_each(|_| lennard_jones(f, &position, &list, &counts, 6.25)),
        matrix_checksum,
    )
}
