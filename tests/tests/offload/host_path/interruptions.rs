//! Whatever needs an array, or could free it, finds that the launches which waited have run.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use accel_runtime::{Fusion, Present, offload, shutdown};
use accel_tests::{assert_same, device, lock, on_gpu, panic_message, random_vec, serially};
use ndarray::{ArcArray1, ArrayD, ArrayViewD};

use super::{fusing, passes};

type Line = Present<Vec<f64>>;

const N: usize = 200;

fn line(seed: u64) -> Line {
    Present::new(random_vec(seed, N))
}

#[offload]
fn blur(to: &mut Line, from: &Line) {
    #[acc(parallel)]
    for i in 1..from.len() - 1 {
        to[i] = 0.5 * (from[i - 1] + from[i + 1]);
    }
}

/// Leaves two launches waiting, of which the first reads `source`.
fn after(interrupt: impl Fn(&mut Line, Line)) -> [Vec<f64>; 2] {
    let (source, mut a, mut b) = (line(1), line(2), line(3));
    blur(&mut a, &source);
    blur(&mut b, &a);
    interrupt(&mut a, source);
    blur(&mut a, &b);
    [a, b].map(Present::into_inner)
}

#[test]
fn each_use_of_a_present_runs_the_queue_if_it_must() {
    let interruptions: [fn(&mut Line, Line); 8] = [
        |_, source| drop(source),
        |_, mut source| source[9] = 1.0,
        |_, mut source| source.fill(1.0),
        |a, source| {
            assert_ne!(a[9], source[9]);
            std::mem::forget(source);
        },
        |a, _| a.reserve(100 * N),
        |a, source| a.clone_from(&source),
        |_, source| std::thread::spawn(|| drop(source)).join().unwrap(),
        |_, _source| shutdown(),
    ];
    for interrupt in interruptions {
        assert_eq!(passes(|| after(interrupt)), 1);
    }
}

#[test]
fn a_launch_of_another_thread_follows_those_that_wait_here() {
    let solve = || {
        let (mut a, mut b) = (line(1), line(2));
        blur(&mut a, &b);
        std::thread::scope(|scope| _ = scope.spawn(|| fusing(|| blur(&mut b, &a))));
        blur(&mut a, &b);
        [a, b].map(Present::into_inner)
    };
    assert_eq!(passes(solve), 0);
}

#[test]
fn launches_on_the_host_and_on_the_device_keep_their_order() {
    let Some(_device) = device() else { return };
    let solve = |here: fn(&mut dyn FnMut()), there: fn(&mut dyn FnMut())| {
        let (mut a, mut b, mut c) = (line(1), line(2), line(3));
        for _ in 0..2 {
            here(&mut || blur(&mut a, &b));
            there(&mut || blur(&mut b, &a));
            here(&mut || blur(&mut a, &b));
            there(&mut || c.clone_from(&a));
            there(&mut || blur(&mut b, &c));
        }
        [a, b, c].map(Present::into_inner)
    };
    let mixed = solve(|work| fusing(work), |work| on_gpu(Fusion::Always, work));
    assert_same("on both sides", &mixed, &solve(|work| serially(work), |work| serially(work)));
}

#[offload]
fn with_temporaries(u: &mut [f64], fails: bool) {
    for step in 0..3 {
        let noise = vec![step as f64; u.len()];
        let mut shared = ArcArray1::from_elem(u.len(), 2.0);
        let mut twin = shared.clone();
        #[acc(parallel)]
        for i in 0..u.len() {
            u[i] *= shared[i];
        }
        #[acc(parallel)]
        for i in 0..u.len() {
            shared[i] = 3.0;
        }
        twin[7] = 9.0;
        let lent = noise.split_at(0).1;
        for _ in 0..2 {
            #[acc(parallel)]
            for i in 0..u.len() {
                u[i] += lent[i];
            }
        }
        assert!(!fails || step < 1);
    }
}

#[test]
fn temporaries_and_unwinding_leave_nothing_waiting() {
    for (fails, expected) in [(false, 3), (true, 2)] {
        let solve = || {
            let mut u = random_vec(1, N);
            assert_eq!(catch_unwind(AssertUnwindSafe(|| with_temporaries(&mut u, fails))).is_err(), fails);
            u
        };
        assert_eq!(passes(solve), expected);
    }
}

static mut RATE: f64 = 0.0;

mod settings {
    #[allow(non_upper_case_globals)]
    pub(super) static mut level: i32 = 0;
}

struct Phase {
    rate: f64,
}

/// Leads to the phase of its number.
struct Schedule(AtomicUsize);

impl Deref for Schedule {
    type Target = Phase;

    fn deref(&self) -> &Phase {
        &[FIRST, Phase { rate: 3.0 }, Phase { rate: 7.0 }][self.0.load(Relaxed)]
    }
}

const FIRST: Phase = Phase { rate: 1.0 };
static SCHEDULE: Schedule = Schedule(AtomicUsize::new(0));

#[offload(routine)]
fn plus_rate(level: i32) -> f64 {
    level as f64 + SCHEDULE.rate
}

#[offload(routine)]
fn plus_first_rate(level: i32) -> f64 {
    level as f64 + FIRST.rate
}

#[offload]
#[allow(static_mut_refs)]
fn by_mutable_statics(u: &mut [f64], form: usize) {
    for step in 0..3 {
        // SAFETY: only this test uses them, under the lock.
        unsafe {
            (RATE, settings::level) = (step as f64, step);
            if form == 0 {
                #[acc(parallel)]
                for i in 0..u.len() {
                    u[i] += RATE;
                }
            } else if form == 1 {
                #[acc(parallel)]
                for i in 0..u.len() {
                    u[i] += settings::level as f64;
                }
            } else {
                use settings::level;
                #[acc(parallel)]
                for i in 0..u.len() {
                    u[i] += plus_first_rate(level);
                }
            }
        }
    }
}

#[offload]
fn by_fields_of_statics(u: &mut [f64], form: usize) {
    for step in 0..3 {
        SCHEDULE.0.store(step, Relaxed);
        if form == 0 {
            #[acc(parallel)]
            for i in 0..u.len() {
                u[i] += SCHEDULE.rate;
            }
        } else if form == 1 {
            #[acc(parallel)]
            for i in 0..u.len() {
                u[i] += plus_rate(1);
            }
        } else {
            #[acc(parallel)]
            for i in 0..u.len() {
                u[i] += FIRST.rate * plus_first_rate(1);
            }
        }
    }
}

#[test]
fn a_nest_that_names_what_may_vary_runs_at_once() {
    let passes_of = |function: fn(&mut [f64], usize)| {
        let solve = |form: usize| {
            let mut u = random_vec(1, N);
            function(&mut u, form);
            u
        };
        [0, 1, 2].map(|form| passes(|| solve(form)))
    };
    assert_eq!(passes_of(by_mutable_statics), [0, 0, 0]);
    assert_eq!(passes_of(by_fields_of_statics), [0, 0, 1]);
}

#[offload(routine)]
fn last_of(table: &ArrayViewD<f64>, i: usize) -> f64 {
    table[[i, 0, 0, 0, 1]]
}

#[offload]
fn add_last(u: &mut [f64], table: ArrayViewD<f64>) {
    #[acc(parallel)]
    for i in 0..u.len() {
        u[i] += last_of(&table, i);
    }
}

#[offload]
fn add_last_twice(u: &mut [f64], table: &ArrayD<f64>) {
    add_last(u, table.view());
    add_last(u, table.view());
}

#[test]
fn no_launch_outlasts_a_view_whose_shape_is_on_the_heap() {
    let table = ArrayD::from_shape_vec(vec![N, 1, 1, 1, 2], random_vec(2, 2 * N)).unwrap();
    let solve = || {
        let mut u = random_vec(1, N);
        add_last_twice(&mut u, &table);
        u
    };
    assert_eq!(passes(solve), 0);
}

#[offload]
fn gather_and_double(counts: &mut Present<Vec<u8>>, from: &[usize]) {
    let source = vec![200; N];
    #[acc(parallel)]
    for i in 0..from.len() {
        counts[i] = source[from[i]];
    }
    #[acc(parallel)]
    for i in 0..counts.len() {
        counts[i] *= 2;
    }
}

#[test]
fn a_nest_that_may_panic_does_so_in_its_own_statement() {
    let (_lock, mut counts) = (lock(), Present::new(vec![0; N]));
    assert!(panic_message(|| fusing(|| gather_and_double(&mut counts, &[N]))).contains("out of bounds"));
    if cfg!(debug_assertions) {
        assert!(panic_message(|| fusing(|| gather_and_double(&mut counts, &[0]))).contains("overflow"));
    }
}
