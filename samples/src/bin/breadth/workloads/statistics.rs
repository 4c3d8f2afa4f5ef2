//! A histogram, clusters and a softmax of random data.

use accel_runtime::Present;
use kernels::breadth::statistics::{histogram, kmeans, softmax};

use crate::data::{checksum, hash, make, matrix, matrix_checksum, zero_matrix};
use crate::measure::{Row, Scale};

/// With `skewed`, seven bytes in eight are 42.
pub(super) fn run_histogram(scale: Scale, skewed: bool) -> Row {
    let byte = |i| if skewed && hash(i, 1) >> 29 != 0 { 42 } else { hash(i, 1) as u8 };
    let bytes = Present::new(make(scale.size(1 << 28, 1 << 18, 3000), byte));
    scale.measure(Present::new(vec![0_u32; 256]), |counts| histogram(counts, &bytes), |counts| checksum(counts))
}

pub(super) fn run_kmeans(scale: Scale) -> Row {
    let n = scale.size(1 << 20, 4096, 64);
    let (points, centres) = (matrix(n, 16, 1, 0.0, 1.0), matrix(32, 16, 2, 0.0, 1.0));
    scale.measure(
        Present::new(vec![0_u32; n]),
        |l| (0..scale.times(20)).for_each(|_| kmeans(l, &points, &centres)),
        |l| checksum(l),
    )
}

pub(super) fn run_softmax(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 36);
    let x = matrix(n, n, 1, -4.0, 8.0);
    scale.measure(zero_matrix(n), |y| (0..scale.times(5)).for_each(|_| softmax(y, &x)), matrix_checksum)
}
