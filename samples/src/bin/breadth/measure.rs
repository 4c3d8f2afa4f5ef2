//! Times the calls of a workload, in the same way as the CUDA baselines.

use std::time::Instant;

use accel_runtime::{stats, wait};

/// Calls are repeated for this long before any counts, so that the clocks have risen and passes are compiled.
const WARM_UP_SECONDS: f64 = 0.7;
/// A workload that is slower than this gets only two calls.
const SLOW_MILLISECONDS: f64 = 1500.0;

/// How large the arrays are. Only the full size is worth timing, so the others make one call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Full,
    /// The same arrays, with few calls and no warm-up. That suits the host, where calls are long and nothing compiles.
    Quick,
    /// For a quick check against the baselines.
    Medium,
    /// For the simulated driver.
    Small,
}

/// What a workload prints.
pub(crate) struct Row {
    pub(crate) milliseconds: f64,
    /// Of the first call's result.
    pub(crate) checksum: f64,
}

impl Scale {
    pub(crate) fn size(self, full: usize, medium: usize, small: usize) -> usize {
        [full, full, medium, small][self as usize]
    }

    /// The steps or repetitions in one call.
    pub(crate) fn times(self, full: usize) -> usize {
        if matches!(self, Scale::Full | Scale::Quick) { full } else { full.min(3) }
    }

    pub(crate) fn measure<S>(self, mut state: S, call: impl Fn(&mut S), sum: impl Fn(&S) -> f64) -> Row {
        let timed = |state: &mut S| {
            let start = Instant::now();
            call(state);
            wait().expect("the GPU finishes the call");
            start.elapsed().as_secs_f64() * 1e3
        };
        let first = timed(&mut state);
        let checksum = sum(&state);
        let milliseconds = match self {
            Scale::Quick => quick_time(first, || timed(&mut state)),
            Scale::Medium | Scale::Small if std::env::var_os("BREADTH_TIMED").is_none() => first,
            _ => warm_time(first, || timed(&mut state)),
        };
        Row { milliseconds, checksum }
    }
}

/// The best of three calls, or of fewer if they are long.
fn quick_time(first: f64, mut timed: impl FnMut() -> f64) -> f64 {
    let better = if first > SLOW_MILLISECONDS { first } else { first.min(timed()) };
    if better > SLOW_MILLISECONDS / 3.0 { better } else { better.min(timed()) }
}

/// The median of five warm calls.
fn warm_time(first: f64, mut timed: impl FnMut() -> f64) -> f64 {
    let (start, mut calls, mut fastest) = (Instant::now(), 0, first);
    while calls < 3 || start.elapsed().as_secs_f64() < WARM_UP_SECONDS {
        fastest = fastest.min(timed());
        calls += 1;
        if fastest > SLOW_MILLISECONDS {
            eprintln!("note: the next row takes over {SLOW_MILLISECONDS} ms a call, so it is the better of two calls");
            return fastest;
        }
    }
    let moved = || stats().bytes_to_device + stats().bytes_to_host;
    let before = moved();
    let mut five = [(); 5].map(|()| timed());
    if moved() > before {
        eprintln!("WARNING: the next row copied {} bytes of arrays while it was timed", moved() - before);
    }
    five.sort_by(f64::total_cmp);
    five[2]
}
