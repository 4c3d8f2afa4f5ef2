//! Everyday loops of many kinds, written plainly and with no thought for the GPU.
//!
//! The `breadth` program times them against baselines in CUDA and OpenACC, so a change to a loop changes that comparison.

pub mod dense;
pub mod iterative;
pub mod particles;
pub mod pointwise;
pub mod sparse;
pub mod statistics;
pub mod stencils;
pub mod tridiagonal;

use accel_runtime::Present;
use ndarray::{Array2, Array3};

/// An array of one axis that stays on the device between calls.
pub type Vector<T> = Present<Vec<T>>;
/// An array of two axes that stays on the device between calls.
pub type Matrix<T> = Present<Array2<T>>;
/// An array of three axes that stays on the device between calls.
pub type Cube<T> = Present<Array3<T>>;
