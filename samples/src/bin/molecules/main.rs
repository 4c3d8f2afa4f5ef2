//! Molecular dynamics of a Lennard-Jones liquid. Its cell lists are built on the device in every step.

mod liquid;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use accel_runtime::{stats, wait};
use accel_samples::gpu::{self, Gpu};
use accel_samples::{Failure, exit_code};
use clap::Parser;

use crate::liquid::Liquid;

/// Melts a cubic lattice of N x N x N atoms in a periodic box, and counts the bytes that its time steps move.
#[derive(Parser)]
#[command(name = "molecules", version, allow_negative_numbers = true)]
struct Arguments {
    /// Atoms along each side
    #[arg(default_value_t = 48, value_parser = clap::value_parser!(u16).range(7..=1000))]
    n: u16,
    /// Time steps; the first uploads the atoms, and is not measured
    #[arg(default_value = "100")]
    steps: NonZeroUsize,
}

fn main() -> ExitCode {
    exit_code("molecules", run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (place, report) = match gpu::open()? {
        Gpu::Open => ("on the GPU".to_owned(), gpu::exclusively(|| simulate(arguments))?),
        Gpu::Absent(reason) => (format!("on the host, as there is no GPU: {reason}"), simulate(arguments)?),
    };
    let Arguments { n, steps } = arguments;
    Ok(write!(io::stdout(), "molecules: {n} x {n} x {n} atoms, {steps} steps, {place}\n{report}")?)
}

/// Takes the steps, and gives the lines that report on them.
fn simulate(&Arguments { n, steps }: &Arguments) -> Result<String, Failure> {
    let mut liquid = Liquid::new(n.into());
    liquid.step();
    wait()?;

    let (before, start) = (stats(), Instant::now());
    (1..steps.get()).for_each(|_| liquid.step());
    wait()?;
    let (after, microseconds) = (stats(), start.elapsed().as_micros());
    let (up, down) = (after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host);

    let summary = liquid.summary();
    Ok(format!(
        "energy = {:.6}\n\
         drift = {:.9}\n\
         fastest = atom {} at {:e}\n\
         after the first step: {microseconds} microseconds\n\
         after the first step: {up} bytes to the GPU, {down} bytes to the host\n",
        summary.energy,
        summary.drift.into_iter().map(f64::abs).fold(0.0, f64::max),
        summary.fastest,
        summary.top_speed,
    ))
}
