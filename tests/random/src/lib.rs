//! Runs the programs that the build script writes.

mod case;
pub mod host;
mod sample;

use std::panic;

use accel_tests::{Expect, assert_same, compare_with, lock, serially};
pub use case::{Case, Grid};
pub use sample::Sample;

/// Each program runs on this many sets of shapes, layouts and values.
const CASES: u64 = 3;

/// One random program.
pub struct Program {
    /// What it was written from.
    pub seed: u64,
    /// Where its nests must run.
    pub expect: Expect,
    /// Takes its inputs from the case, and records its results there.
    pub run: fn(&mut Case),
    /// The same with the attributes deleted, where the macro rewrites more than nests.
    pub plain: Option<fn(&mut Case)>,
    /// Its source.
    pub text: &'static str,
}

impl Program {
    /// Whether it gives the serial results on all cores and on the device. If not, it prints itself.
    pub fn agrees(&self) -> bool {
        let compare = |number: u64| {
            let results = |run: fn(&mut Case)| {
                let mut case = Case::new(self.seed * CASES + number);
                run(&mut case);
                case.results
            };
            let name = format!("seed {}, case {number}", self.seed);
            // The plain copy uses the runtime too, so it must stay off the counters of other tests.
            let _lock = lock();
            let serial = compare_with(self.expect, &name, || results(self.run));
            self.plain.into_iter().for_each(|plain| assert_same(&name, &serial, &serially(|| results(plain))));
        };
        let outcome = panic::catch_unwind(|| (0..CASES).for_each(compare));
        outcome.inspect_err(|_| eprintln!("the program of seed {} fails:\n{}", self.seed, self.text)).is_ok()
    }
}
