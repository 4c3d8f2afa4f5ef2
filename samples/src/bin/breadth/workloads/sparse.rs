//! Sparse matrices with even and with uneven rows.

use accel_runtime::Present;
use kernels::breadth::sparse::spmv;
use rayon::prelude::*;

use crate::data::{checksum, hash, vector, zero_vector};
use crate::measure::{Row, Scale};

fn run_spmv(
    scale: Scale,
    rows: usize,
    length: impl Fn(usize) -> usize,
    column: impl Fn(usize, usize) -> usize + Sync,
) -> Row {
    let mut starts = vec![0_u32; rows + 1];
    for row in 0..rows {
        starts[row + 1] = starts[row] + length(row) as u32;
    }
    let mut columns = vec![0_u32; starts[rows] as usize];
    columns.par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, out)| {
        let mut row = starts.partition_point(|&s| s as usize <= chunk << 16) - 1;
        for (k, out) in (chunk << 16..).zip(out) {
            while starts[row + 1] as usize <= k {
                row += 1;
            }
            *out = column(row, k - starts[row] as usize) as u32;
        }
    });
    let (values, x) = (vector(columns.len(), 1, -0.5, 1.0), vector(rows, 2, -0.5, 1.0));
    let (starts, columns) = (Present::new(starts), Present::new(columns));
    scale.measure(
        zero_vector(rows),
        |y| (0..scale.times(5)).for_each(|_| spmv(y, &starts, &columns, &values, &x)),
        |y| checksum(y),
    )
}

pub(super) fn run_spmv_27pt(scale: Scale) -> Row {
    let n = scale.size(128, 12, 5) as u32;
    // The first neighbour and the number of neighbours, along each axis.
    let spans = |row: usize| {
        let row = row as u32;
        [row / (n * n), row / n % n, row % n].map(|c| (c.saturating_sub(1), (c + 2).min(n) - c.saturating_sub(1)))
    };
    run_spmv(
        scale,
        (n * n * n) as usize,
        |row| spans(row).iter().map(|s| s.1 as usize).product(),
        |row, k| {
            let ([a, b, c], k) = (spans(row), k as u32);
            (((a.0 + k / (b.1 * c.1)) * n + b.0 + k / c.1 % b.1) * n + c.0 + k % c.1) as usize
        },
    )
}

/// Row lengths follow a power law: from 3 to 65536 at full size, with a median of 8 and a mean of 39.
pub(super) fn run_spmv_uneven(scale: Scale) -> Row {
    let rows = scale.size(1 << 20, 1 << 15, 256);
    run_spmv(
        scale,
        rows,
        |row| 4 * rows / (hash(row, 3) as usize % rows + 64),
        |row, k| (row + 16 * k + hash(row + k, 4) as usize % 16) & (rows - 1),
    )
}
