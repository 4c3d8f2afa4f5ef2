//! The `smooth` sample on a grid that is split among MPI ranks, each with a GPU.

mod report;
mod solver;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use accel_mpi::Decomposition;
use accel_mpi::mpi::topology::SimpleCommunicator;
use accel_mpi::mpi::traits::{Communicator, Equivalence};
use accel_samples::gpu::{self, Gpu};
use accel_samples::timing::{WARM_UP_ROUNDS, median};
use accel_samples::{Failure, Real, grids, ranks};
use clap::Parser;

use crate::report::{RankFigures, Report};
use crate::solver::Solver;

/// Smooths an N x M array that is split among the ranks of mpirun, and checks it bit for bit against the serial loops.
#[derive(Parser)]
#[command(name = "smooth-mpi", version, allow_negative_numbers = true)]
struct Arguments {
    /// Rows, borders included
    #[arg(default_value_t = 1000, value_parser = grids::parse_extent)]
    n: usize,
    /// Columns, borders included [default: N]
    #[arg(value_parser = grids::parse_extent)]
    m: Option<usize>,
    /// Iterations, of two sweeps each
    #[arg(default_value_t = 10)]
    iters: usize,
    /// The depth of the halos, which is the number of sweeps between exchanges
    #[arg(long, value_name = "D", default_value_t = 16, value_parser = parse_depth)]
    depth: usize,
    /// Timed runs, each from the initial values; times are their medians
    #[arg(long, value_name = "R", default_value = "10")]
    repeat: NonZeroUsize,
    /// Compute in f64 instead of f32
    #[arg(long)]
    f64: bool,
    /// Skip the check, for which rank 0 smooths the whole grid on one core
    #[arg(long)]
    no_check: bool,
}

fn parse_depth(text: &str) -> Result<usize, &'static str> {
    let depth = text.parse::<usize>().ok().filter(|&depth| depth > 0 && depth.is_multiple_of(2));
    depth.ok_or("it must be an even number, and at least 2, as an iteration is two sweeps")
}

fn main() -> ExitCode {
    let split = |world: &SimpleCommunicator, &Arguments { n, m, depth, .. }: &Arguments| {
        Decomposition::new((n, m.unwrap_or(n)), world.size() as usize, depth)
    };
    ranks::run_on_each("smooth-mpi", split, |world, decomposition, arguments, device| {
        let run = if arguments.f64 { run::<f64> } else { run::<f32> };
        // Unlike a `Subdomain`, a `Halo` does not end the other ranks when this one panics.
        catch_unwind(AssertUnwindSafe(|| run(world, decomposition, arguments, device)))
            .unwrap_or_else(|_| Err("it panicked".into()))
    })
}

fn run<T: Real + Equivalence + Default>(
    world: &SimpleCommunicator,
    decomposition: &Decomposition,
    arguments: &Arguments,
    device: usize,
) -> Result<(), Failure> {
    let gpu = gpu::open()?;
    let repeats = arguments.repeat.get();
    let mut solver = Solver::<T>::new(world, decomposition, arguments, matches!(gpu, Gpu::Open))?;
    let mut measure = || {
        // The exchanges come first, so that the arrays end as a run left them.
        for _ in 0..WARM_UP_ROUNDS {
            solver.run()?;
        }
        let exchange = median(repeats, || solver.time_exchange())?;
        Ok((exchange, median(repeats, || solver.run())?))
    };
    let ((exchange, run), place) = match gpu {
        Gpu::Open => (gpu::exclusively(measure)?, Ok(device)),
        Gpu::Absent(reason) => (measure()?, Err(reason)),
    };
    solver.check_finite()?;
    let cells = if arguments.no_check { None } else { solver.check()? };
    let figures = RankFigures { owned: solver.owned_shape(), place, traffic: solver.traffic() };
    let Some(ranks) = figures.gather_lines(world) else { return Ok(()) };
    let report = Report { arguments, decomposition, run, exchange, cells, ranks };
    Ok(io::stdout().write_all(report.to_string().as_bytes())?)
}
