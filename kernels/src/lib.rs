//! Numeric routines written with the accel attributes, as a user would write them.

pub mod breadth;
mod conjugate_gradient;
pub mod d2q9;
pub mod diffusion;
mod fdtd_2d;
mod heat_3d;
mod himeno;
mod histogram;
mod jacobi_2d;
mod laplace;
mod mat_vec;
mod seidel_2d;
mod smooth;
mod star;
pub mod stream;
mod sweeps;
mod wave;

pub use conjugate_gradient::{Csr, conjugate_gradient};
pub use fdtd_2d::fdtd_2d;
pub use heat_3d::heat_3d;
pub use himeno::himeno;
pub use histogram::histogram;
pub use jacobi_2d::jacobi_2d;
pub use laplace::laplace;
pub use mat_vec::mat_vec;
pub use seidel_2d::seidel_2d;
pub use smooth::{Weights, smooth};
pub use star::star;
pub use sweeps::{sweep_then_copy, sweep_then_swap};
pub use wave::wave;
