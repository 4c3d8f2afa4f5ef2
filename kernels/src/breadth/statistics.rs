//! Counts, clusters and normalises data.

use accel_runtime::offload;

use super::{Matrix, Vector};

/// Counts how often each byte occurs.
#[offload]
pub fn histogram(counts: &mut Vector<u32>, bytes: &Vector<u8>) {
    counts.fill(0);
    #[acc(parallel)]
    for i in 0..bytes.len() {
        #[acc(atomic)]
        {
            counts[bytes[i] as usize] += 1;
        }
    }
}

/// Labels each point with its nearest centre.
#[offload]
pub fn kmeans(labels: &mut Vector<u32>, points: &Matrix<f32>, centres: &Matrix<f32>) {
    let (n, dimensions) = points.dim();
    let k = centres.nrows();
    #[acc(parallel)]
    for i in 0..n {
        let (mut best, mut nearest) = (f32::MAX, 0);
        for c in 0..k {
            let mut distance = 0.0;
            for d in 0..dimensions {
                let difference = points[[i, d]] - centres[[c, d]];
                distance += difference * difference;
            }
            if distance < best {
                best = distance;
                nearest = c;
            }
        }
        labels[i] = nearest as u32;
    }
}

/// Turns each row of `x` into probabilities.
#[offload]
pub fn softmax(y: &mut Matrix<f32>, x: &Matrix<f32>) {
    let (n, m) = x.dim();
    #[acc(parallel)]
    for i in 0..n {
        let mut largest = f32::MIN;
        for j in 0..m {
            largest = largest.max(x[[i, j]]);
        }
        let mut sum = 0.0;
        for j in 0..m {
            y[[i, j]] = (x[[i, j]] - largest).exp();
            sum += y[[i, j]];
        }
        let scale = 1.0 / sum;
        for j in 0..m {
            y[[i, j]] *= scale;
        }
    }
}
