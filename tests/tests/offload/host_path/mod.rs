//! Launches on the host wait and fuse, and give what they give one by one.

mod bins;
mod interruptions;
mod panels;
mod spellings;

use accel_runtime::{Fusion, Target, with_fusion, with_target};
use accel_tests::{Same, assert_same, counted, lock, serially};

fn fusing<R>(work: impl FnOnce() -> R) -> R {
    with_target(Target::Multicore, || with_fusion(Fusion::Always, work))
}

/// Asserts that `work` gives the serial result with fusion forced, and returns the number of its passes.
#[track_caller]
fn passes<R: Same>(work: impl Fn() -> R) -> u64 {
    let _lock = lock();
    let (result, counts) = counted(|| fusing(&work));
    assert_same("fused on the host", &result, &serially(&work));
    counts.host_passes
}
