//! The schedules for inner loops and atomics give the serial bits, at sizes on each side of their tiles' edges.

mod attempts;
mod batches;
mod cells;
mod eliminations;
mod forms;
mod held;
mod histograms;
mod levels;
mod products;
mod ragged;
mod recurrences;
mod rows;
mod unordered;

use accel_tests::Child;

const SHARED: &str = "and shares out the loop";

/// Runs `work` in a process of its own, and asserts that `ACC_INFO` says each of these things of some nest.
#[track_caller]
fn reporting(sentences: &[&str], work: impl FnOnce()) {
    let Some(stderr) = Child::at_full_size().env("ACC_INFO", 1).run(work) else { return };
    sentences.iter().for_each(|sentence| assert!(stderr.contains(sentence), "{sentence:?} is not in:\n{stderr}"));
}
