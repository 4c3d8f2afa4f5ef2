//! Compares each random program's serial results with those of the other targets.

use std::env;

use accel_random::Program;
use accel_tests::Child;

macro_rules! generated {
    ($($module:ident: $file:literal),*) => {$(
        #[allow(
            warnings,
            arithmetic_overflow,
            overflowing_literals,
            clippy::all,
            reason = "random code is full of what lints look for"
        )]
        mod $module {
            use std::mem;

            use accel_random::host::*;
            use accel_random::{Case, Program, Sample};
            use accel_runtime::{Present, offload};
            use accel_tests::Expect;
            use fastrand::Rng;
            use ndarray::{Array1, Array2, Array3, ArrayRef2, Axis, Zip, azip, s};
            use num_complex::Complex;

            include!(concat!(env!("OUT_DIR"), $file));
        }
    )*};
}

generated!(
    nests: "/programs.rs",
    long: "/long_loops.rs",
    algorithms: "/algorithms.rs",
    host: "/host_programs.rs",
    marked: "/marked_programs.rs"
);

const RUN: &str = "ACCEL_RANDOM_RUN";

fn assert_all_agree(programs: &[Program]) {
    let seeds = env::var(RUN).map_or(0..u64::MAX, |range| {
        let ends = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        ends.unwrap_or_else(|| panic!("{RUN} must look like 10..20"))
    });
    let programs: Vec<_> = programs.iter().filter(|program| seeds.contains(&program.seed)).collect();
    assert!(!programs.is_empty(), "no program was built for the seeds {seeds:?}");
    let failed: Vec<u64> = programs.iter().filter(|program| !program.agrees()).map(|program| program.seed).collect();
    println!("{} of {} programs agree", programs.len() - failed.len(), programs.len());
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

#[test]
fn random_nests_agree_everywhere() {
    assert_all_agree(nests::PROGRAMS);
}

#[test]
fn random_long_loops_agree_everywhere_and_reach_each_schedule() {
    let Some(report) = Child::at_full_size().env("ACC_INFO", 1).run(|| assert_all_agree(long::PROGRAMS)) else {
        return;
    };
    for schedule in ["a block shares the loads", "shares out the loop", "copies of its own", "in a variable", "marches"]
    {
        let count = report.matches(schedule).count();
        println!("{count} reports say {schedule:?}");
        assert!(count > 0 || env::var_os(RUN).is_some());
    }
}

#[test]
fn random_long_loops_agree_on_a_small_device() {
    Child::new().env("ACCEL_SIM_ATTRIBUTES", "81=65536").on_simulator(|_| assert_all_agree(long::PROGRAMS));
}

#[test]
fn random_algorithms_agree_everywhere() {
    assert_all_agree(algorithms::PROGRAMS);
}

#[test]
fn random_host_code_agrees_everywhere() {
    assert_all_agree(host::PROGRAMS);
}

#[test]
fn random_marked_types_and_chains_agree_everywhere() {
    assert_all_agree(marked::PROGRAMS);
}
