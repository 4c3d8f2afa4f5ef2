//! The list of workloads. Each has the name, the sizes, the data and the repetitions of its twins in the baselines.

mod dense;
mod iterative;
mod particles;
mod pointwise;
mod sparse;
mod statistics;
mod stencils;
mod tridiagonal;

use kernels::breadth::dense::{gemm_ikj, gemm32, gemm64, matvec, matvec_t};
use kernels::breadth::tridiagonal::{thomas_axis0, thomas_axis1};

use crate::measure::{Row, Scale};

/// A name, and what sets the workload up and measures it.
pub(crate) type Workload = (&'static str, fn(Scale) -> Row);

pub(crate) const ALL: &[Workload] = &[
    ("gemm_f32", |scale| dense::run_gemm(scale, scale.size(4096, 256, 20), gemm32)),
    ("gemm_f64", |scale| dense::run_gemm(scale, scale.size(2048, 256, 20), gemm64)),
    ("gemm_ikj", |scale| dense::run_gemm(scale, scale.size(1024, 128, 20), |c, a, b| gemm_ikj(c, a, b, 1.5, 0.5))),
    ("matvec", |scale| dense::run_matvec(scale, matvec)),
    ("matvec_t", |scale| dense::run_matvec(scale, matvec_t)),
    ("transpose", dense::run_transpose),
    ("nbody", particles::run_nbody),
    ("spmv_27pt", sparse::run_spmv_27pt),
    ("spmv_uneven", sparse::run_spmv_uneven),
    ("cg_2048", |scale| iterative::run_cg(scale, scale.size(2048, 128, 32))),
    ("cg_256", |scale| iterative::run_cg(scale, scale.size(256, 64, 12))),
    ("jacobi_1024", |scale| iterative::run_jacobi(scale, scale.size(1024, 64, 12))),
    ("jacobi_4096", |scale| iterative::run_jacobi(scale, scale.size(4096, 128, 36))),
    ("periodic5", stencils::run_periodic),
    ("flat5", stencils::run_flat),
    ("stencil27", stencils::run_stencil27),
    ("wave25", stencils::run_wave25),
    ("life", stencils::run_life),
    ("conv7x7", stencils::run_conv7x7),
    ("hist_uniform", |scale| statistics::run_histogram(scale, false)),
    ("hist_skewed", |scale| statistics::run_histogram(scale, true)),
    ("black_scholes", pointwise::run_black_scholes),
    ("mandelbrot", pointwise::run_mandelbrot),
    ("kmeans", statistics::run_kmeans),
    ("softmax", statistics::run_softmax),
    ("thomas_axis0", |scale| tridiagonal::run_thomas(scale, thomas_axis0)),
    ("thomas_axis1", |scale| tridiagonal::run_thomas(scale, thomas_axis1)),
    ("chain", pointwise::run_chain),
    ("lennard_jones", particles::run_lennard_jones),
];
