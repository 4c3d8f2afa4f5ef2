//! Checks and times the forms of a workload.
//!
//! The serial loops are too slow at full size, and the host for all the steps, so the checks form a chain:
//! the host, fused and not, against the serial loops at a small size, the unfused GPU against the host for a few steps, and
//! each other form against that for all of them.

use std::time::{Duration, Instant};

use accel_runtime::{Fusion, Stats, Target, stats, with_fusion, with_target};
use accel_samples::timing::{WARM_UP_ROUNDS, median, time};
use accel_samples::{Failure, Real, gpu};
use clap::ValueEnum;
use ndarray::Dimension;

use crate::problem::Problem;
use crate::report::{Report, Row};
use crate::workloads::{Solver, Workload};

pub(crate) const TIMED_ROUNDS: usize = 5;
/// Short calls are repeated for this long, since a pass is compiled only once it has shown that it pays.
const WARM_UP: Duration = Duration::from_millis(60);
const HOST_STEPS: usize = 4;
/// The most steps in a timed call on the host. They fill a few of its passes.
const TIMED_HOST_STEPS: usize = 24;
/// With this many cells, the host path already uses its threads.
const SERIAL_CHECK_CELLS: f64 = 20_000.0;

/// In the order of a table's rows. `Auto` must precede `Fused`, or it would find its passes compiled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Form {
    /// On the device, with the data there, as a program runs by default
    Auto,
    /// Likewise, with fusion forced
    Fused,
    /// Likewise, with a kernel for each nest
    Unfused,
    /// A whole call on plain arrays, transfers included
    Whole,
    /// On all cores, for up to 24 steps
    Host,
}

impl Form {
    pub(crate) fn name(self) -> String {
        self.to_possible_value().expect("every form has a name").get_name().to_owned()
    }

    fn fusion(self) -> Fusion {
        match self {
            Form::Fused => Fusion::Always,
            Form::Unfused => Fusion::Never,
            _ => Fusion::Auto,
        }
    }

    fn is_resident(self) -> bool {
        !matches!(self, Form::Whole | Form::Host)
    }

    fn apply<R>(self, work: impl FnOnce() -> Result<R, Failure>) -> Result<R, Failure> {
        let outcome = match self {
            Form::Host => with_target(Target::Multicore, work),
            _ => gpu::exclusively(|| with_fusion(self.fusion(), work)),
        };
        outcome.map_err(|failure| format!("{}: {failure}", self.name()).into())
    }
}

impl<T: Real, D: Dimension> Workload for Solver<T, D> {
    fn size(&self) -> usize {
        self.size
    }

    fn measure(&self, name: &'static str, size: usize, forms: &[Form], report: &mut Report) -> Result<(), Failure> {
        eprintln!("[{name}] checking against the serial loops");
        let small_size = SERIAL_CHECK_CELLS.powf(1.0 / D::NDIM.unwrap_or(1) as f64) as usize;
        let mut small = Problem::new(self, size.min(small_size))?;
        small.solve_for_reference(Target::Serial, HOST_STEPS)?;
        for fusion in [Fusion::Never, Fusion::Always] {
            with_fusion(fusion, || Form::Host.apply(|| small.solve(false, HOST_STEPS).and_then(|()| small.check())))?;
        }

        let mut problem = Problem::new(self, size)?;
        if forms != [Form::Host] {
            eprintln!("[{name}] checking against the host");
            problem.solve_for_reference(Target::Multicore, HOST_STEPS)?;
            Form::Unfused.apply(|| problem.solve(true, HOST_STEPS).and_then(|()| problem.check()))?;
            Form::Unfused.apply(|| problem.solve(true, self.steps).and_then(|()| problem.accept()))?;
        }
        for &form in forms {
            eprintln!("[{name}] timing {}", form.name());
            let steps = if form == Form::Host { self.steps.min(TIMED_HOST_STEPS) } else { self.steps };
            let timing = form.apply(|| {
                let timing = problem.run((form.is_resident(), steps), time_calls)?;
                // Afterwards, so that the passes that are checked are those that were timed.
                if !matches!(form, Form::Unfused | Form::Host) {
                    problem.solve(form.is_resident(), steps).and_then(|()| problem.check())?;
                }
                Ok(timing)
            })?;
            let shape = problem.shape().to_vec();
            let cells = shape.iter().map(|extent| extent.saturating_sub(2 * self.border) as f64).product::<f64>();
            let bytes_per_cell = self.accesses * size_of::<T>();
            report.add(Row { workload: name, form, shape, steps, cells, bytes_per_cell, timing })?;
        }
        Ok(())
    }
}

/// Of one call.
pub(crate) struct Timing {
    pub(crate) seconds: f64,
    pub(crate) launches: f64,
    pub(crate) fused_passes: f64,
}

fn time_calls(call: &mut dyn FnMut()) -> Result<Timing, Failure> {
    // The first call may spend all of the warm-up on loading kernels.
    time(&mut *call)?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        time(&mut *call)?;
    }
    (1..WARM_UP_ROUNDS).try_for_each(|_| time(&mut *call).map(drop))?;

    let before = stats();
    let seconds = median(TIMED_ROUNDS, || time(&mut *call))?.as_secs_f64();
    let per_call = |total: u64| total as f64 / TIMED_ROUNDS as f64;
    let passes = |stats: Stats| stats.fused_passes + stats.host_passes;
    Ok(Timing {
        seconds,
        launches: per_call(stats().kernel_launches - before.kernel_launches),
        fused_passes: per_call(passes(stats()) - passes(before)),
    })
}
