//! An array stays on the device when it is passed to another `#[offload]` function, or given another name.

mod aliases;
mod calls;
mod methods;
mod temporaries;
mod unmarked;

use accel_runtime::{Fusion, offload};
use accel_tests::{Same, compare, counted, device, on_gpu, random_array, random_vec};
use ndarray::{Array2, ArrayRef2};

const N: usize = 12;
const M: usize = 20;
const CELLS: usize = N * M;

fn grid(seed: u64) -> Array2<f32> {
    random_array(seed, (N, M))
}

fn line(seed: u64) -> Vec<f32> {
    random_vec(seed, CELLS)
}

/// Compares the result with the plain program's, and asserts how many elements go up and come down.
#[track_caller]
fn moves<R: Same>(expected: (usize, usize), work: impl Fn() -> R) {
    compare("lending", &work);
    let Some(_device) = device() else { return };
    let (_, counts) = counted(|| on_gpu(Fusion::Never, work));
    let elements = |bytes: u64| bytes as usize / size_of::<f32>();
    assert_eq!((counts.host_nests, (elements(counts.bytes_to_device), elements(counts.bytes_to_host))), (0, expected));
}

#[offload]
fn mix(to: &mut ArrayRef2<f32>, from: &ArrayRef2<f32>) {
    #[acc(parallel)]
    for i in 0..to.nrows() {
        for j in 0..to.ncols() {
            to[[i, j]] = 0.5 * to[[i, j]] + 0.25 * from[[i, j]] + i as f32;
        }
    }
}

#[offload]
fn add(to: &mut [f32], from: &[f32]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        to[i] += from[i] + i as f32;
    }
}

#[offload]
fn largest(a: &Array2<f32>) -> f32 {
    let mut most = 0.0_f32;
    #[acc(parallel)]
    for x in a.iter() {
        most = most.max(*x);
    }
    most
}
