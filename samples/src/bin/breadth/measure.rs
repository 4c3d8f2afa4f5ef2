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
        [full, medium, small][self as usize]
    }

    /// The steps or repetitions in one call.
    pub(crate) fn times(self, full: usize) -> usize {
        if self == Scale::Full { full } else { full.min(3) }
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
        let repeats = self == Scale::Full || std::env::var_os("BREADTH_TIMED").is_some();
        Row { milliseconds: if repeats { warm_time(first, || timed(&mut state)) } else { first }, checksum }
    }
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
