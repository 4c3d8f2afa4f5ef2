//! Loops that update an array in place need no `unsafe` if they are independent, and run in order if they are not.

mod bits;
mod colours;
mod counters;
mod offsets;
mod pivots;
mod triangles;

use accel_tests::Child;

/// Runs `work` in a process of its own, and asserts that `ACC_INFO` says of this many loops that they run in order.
#[track_caller]
fn with_loops_in_order(count: usize, work: impl FnOnce()) {
    let Some(stderr) = Child::new().env("ACC_INFO", 1).run(work) else { return };
    let mut lines: Vec<&str> = stderr.lines().filter(|line| line.contains("loop runs in order")).collect();
    lines.sort();
    lines.dedup();
    assert!(lines.len() == count && stderr.contains("loop is parallel"), "{stderr}");
}
