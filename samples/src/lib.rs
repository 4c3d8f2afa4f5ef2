//! What the sample programs and the benchmarks share.

pub mod acc_f3;
pub mod check;
pub mod gpu;
pub mod grids;
#[cfg(feature = "mpi")]
pub mod ranks;
mod real;
pub mod timing;

use std::process::ExitCode;

pub use real::Real;

/// Why a program stops, in words for its user.
pub type Failure = Box<dyn std::error::Error>;

/// Prints a failure under the program's name, and gives the status to exit with.
pub fn exit_code(program: &str, outcome: Result<(), Failure>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{program}: {failure}");
            ExitCode::FAILURE
        }
    }
}

/// Makes the README's example a doc test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
