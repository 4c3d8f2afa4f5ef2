//! Checks the launch guards against what nests do when they are run, one instruction at a time.

mod faults;
mod growth;
mod in_place;
mod judge;
mod pairwise;
mod random;
mod run;
mod tree;

use judge::{Verdict, judge};

/// How many random nests are tried, unless `ACCEL_TEST_NESTS` gives another number.
const NESTS: u64 = 2000;
/// Few random indices are nearly affine, so only a longer run is sure to meet one.
const NESTS_FOR_A_DETOUR: u64 = 15_000;
const LAUNCHES: u64 = 3;
/// Each kind of update in place gets one nest for this many others.
const NESTS_PER_UPDATE: u64 = 50;

fn nests() -> u64 {
    std::env::var("ACCEL_TEST_NESTS").map_or(NESTS, |nests| nests.parse().expect("it is a number"))
}

#[test]
fn what_a_plan_says_is_true_of_random_nests_that_update_in_place() {
    for (name, kind) in in_place::KINDS {
        let (mut depths, mut missed) = ([0; 3], 0);
        for seed in 0..nests() / NESTS_PER_UPDATE {
            let mut random = in_place::InPlace::new(seed);
            let program = random.program(kind);
            for launch in (0..LAUNCHES).map(|_| random.launch()) {
                let verdict = judge(&program, &launch).unwrap_or_else(|fault| {
                    panic!("{name}, seed {seed}: {fault}\n{launch:?}, for {:?}\n{}", program.nest.scalars, program.nest)
                });
                missed += usize::from(verdict.is_missed);
                depths[verdict.depth.unwrap_or(0)] += usize::from(verdict.depth.is_none() || verdict.stores > 2);
            }
        }
        let (all, [refused, ..]) = (depths.iter().sum::<usize>(), depths);
        println!("{name}: {depths:?} launches have 0, 1 and 2 parallel levels, and {missed} are refused needlessly");
        assert!((all / 8..all * 7 / 8).contains(&refused), "{refused} of {all} launches of {name} are refused");
        // Offsets that could make rows overlap often do not.
        assert!(missed <= all / 10 || name == "offsets", "{missed} of {all} launches of {name} are refused needlessly");
    }
}

#[test]
fn what_a_plan_says_is_true_of_random_nests() {
    let (nests, mut verdicts) = (nests(), Vec::new());
    for seed in 0..nests {
        let mut random = random::Random::new(seed);
        let program = random.program();
        for _ in 0..LAUNCHES {
            let launch = random.launch(&program);
            verdicts.push(judge(&program, &launch).unwrap_or_else(|fault| {
                panic!("seed {seed}: {fault}\n{launch:?}, for {:?}\n{}", program.nest.scalars, program.nest)
            }));
        }
    }
    let expect = |what: &str, least_percent: usize, counts: fn(&Verdict) -> bool| {
        let percent = 100 * verdicts.iter().filter(|verdict| counts(verdict)).count() / verdicts.len();
        println!("{percent}% {what}");
        assert!(percent >= least_percent, "only {percent}% of the launches {what}");
    };
    expect("are refused", 10, |verdict| verdict.depth.is_none());
    expect("run in parallel", 12, |verdict| verdict.depth > Some(0) && verdict.stores > 1);
    expect("have several levels", 3, |verdict| verdict.depth > Some(1) && verdict.stores > 1);
    expect("need no check", 10, |verdict| verdict.stores > 1 && !verdict.is_checked);
    expect("fail a check", 2, |verdict| verdict.fails);
    let takes_detours = verdicts.iter().any(|verdict| verdict.detours > 0);
    assert!(takes_detours || nests < NESTS_FOR_A_DETOUR, "no launch takes a detour");
    let has_independent_loop = |verdict: &Verdict| verdict.has_independent_loop && verdict.stores > 1;
    assert!(verdicts.iter().any(has_independent_loop), "no launch has an independent loop that runs in order");
    expect("overwrite a box", 1, |verdict| verdict.overwrites);
    expect("prove several stores at once", 5, |verdict| verdict.groups.are_proved.get());
    expect("split a group of stores and still run in parallel", 1, |verdict| {
        verdict.groups.are_split.get() && verdict.depth > Some(0) && verdict.stores > 1
    });
}
