//! Times everyday loops, for comparison with the programs in `samples/baselines`.

mod data;
mod measure;
mod workloads;

use std::io::{self, Write};
use std::process::ExitCode;

use accel_runtime::{Stats, stats};
use accel_samples::gpu::{self, Gpu};
use accel_samples::{Failure, exit_code};
use clap::Parser;

use crate::measure::{Row, Scale};
use crate::workloads::Workload;

/// Prints `NAME MILLISECONDS CHECKSUM` for each workload. Notes and warnings go to stderr.
#[derive(Parser)]
#[command(name = "breadth", version)]
struct Arguments {
    /// `small` or `medium` makes one call on smaller arrays, or several if BREADTH_TIMED is set. `quick` takes the
    /// best of up to three calls at full size. Any other word selects the workloads whose names contain it
    #[arg(value_name = "small|medium|quick|FILTER")]
    words: Vec<String>,
}

fn main() -> ExitCode {
    exit_code("breadth", run(Arguments::parse()))
}

fn run(Arguments { words }: Arguments) -> Result<(), Failure> {
    let (mut scale, mut filters) = (Scale::Full, Vec::new());
    for word in &words {
        match word.as_str() {
            "small" => scale = Scale::Small,
            "medium" => scale = Scale::Medium,
            "quick" => scale = Scale::Quick,
            filter => filters.push(filter),
        }
    }
    let selected = select(&filters)?;
    let gpu = gpu::open()?;
    if let Gpu::Absent(reason) = &gpu {
        eprintln!("WARNING: no GPU: {reason}");
    }
    let mut failed = Vec::new();
    for (name, workload) in selected {
        let before = stats();
        let Row { milliseconds, checksum } = std::panic::catch_unwind(|| workload(scale)).unwrap_or_else(|_| {
            failed.push(name);
            Row { milliseconds: f64::NAN, checksum: f64::NAN }
        });
        writeln!(io::stdout(), "{name} {milliseconds:.4} {checksum:.10e}")?;
        let passes_in = |stats: Stats| stats.fused_passes + stats.host_passes;
        let (host_nests, passes) = (stats().host_nests - before.host_nests, passes_in(stats()) - passes_in(before));
        if host_nests > 0 && matches!(gpu, Gpu::Open) {
            eprintln!("WARNING: {name} ran {host_nests} nests on the host");
        }
        if passes > 0 {
            eprintln!("note: {name} ran {passes} fused passes");
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("these workloads panicked: {}", failed.join(", ")).into()) }
}

fn select(filters: &[&str]) -> Result<Vec<Workload>, Failure> {
    let names: Vec<&str> = workloads::ALL.iter().map(|(name, _)| *name).collect();
    if let Some(filter) = filters.iter().find(|filter| !names.iter().any(|name| name.contains(*filter))) {
        return Err(format!("no workload's name contains {filter:?}; they are {}", names.join(", ")).into());
    }
    let is_wanted = |(name, _): &Workload| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    Ok(workloads::ALL.iter().copied().filter(is_wanted).collect())
}
