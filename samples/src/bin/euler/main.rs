//! A blast wave by the 2D compressible Euler equations, written with structs, enums, methods and operators.

mod physics;
mod solver;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use accel_runtime::{stats, wait};
use accel_samples::gpu::{self, Gpu};
use accel_samples::{Failure, exit_code, grids};
use clap::Parser;

use crate::physics::Riemann;
use crate::solver::Solver;

/// Follows a blast wave in a channel of N x N cells, and counts the bytes that its time steps move.
#[derive(Parser)]
#[command(name = "euler", version, allow_negative_numbers = true)]
struct Arguments {
    /// Cells along each side
    #[arg(default_value_t = 512, value_parser = grids::parse_extent)]
    n: usize,
    /// Time steps; the first uploads the state, and is not measured
    #[arg(default_value = "100")]
    steps: NonZeroUsize,
    /// How the flux through a face is found
    #[arg(long, value_enum, default_value = "hllc")]
    riemann: Riemann,
}

fn main() -> ExitCode {
    exit_code("euler", run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (place, report) = match gpu::open()? {
        Gpu::Open => ("on the GPU".to_owned(), gpu::exclusively(|| simulate(arguments))?),
        Gpu::Absent(reason) => (format!("on the host, as there is no GPU: {reason}"), simulate(arguments)?),
    };
    let Arguments { n, steps, riemann } = arguments;
    Ok(write!(io::stdout(), "euler: {n} x {n}, {riemann:?}, {steps} steps, {place}\n{report}")?)
}

/// Takes the steps, and gives the lines that report on them.
fn simulate(&Arguments { n, steps, riemann }: &Arguments) -> Result<String, Failure> {
    let mut solver = Solver::new(n, riemann);
    let mut time = solver.step();
    wait()?;

    let (before, start) = (stats(), Instant::now());
    for _ in 1..steps.get() {
        time += solver.step();
    }
    wait()?;
    let (after, microseconds) = (stats(), start.elapsed().as_micros());
    let (up, down) = (after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host);

    let (total, (i, j)) = (solver.totals(), (n * 4 / 9, n / 5));
    Ok(format!(
        "time = {time:e}\n\
         mass = {:.9}\n\
         energy = {:.9}\n\
         energy[{i}, {j}] = {:e}\n\
         after the first step: {microseconds} microseconds\n\
         after the first step: {up} bytes to the GPU, {down} bytes to the host\n",
        total.rho,
        total.e,
        solver.cell(i, j).e,
    ))
}
