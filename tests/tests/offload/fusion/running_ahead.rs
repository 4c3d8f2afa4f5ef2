//! A loop that needs a reduction in each step runs ahead, and nothing that the program does midway shows it.

use std::mem::swap;

use accel_runtime::{Fusion, Present, offload, shutdown, stats, wait};
use accel_tests::{
    Child, Counts, Same, assert_same, compare_fused, counted, device, on_gpu, only_on_gpu, panic_message, random_array,
    random_vec, serially, sized,
};
use kernels::laplace;
use ndarray::{Array2, Array3, s};

use super::{grids, shapes};

type Grid = Present<Array2<f64>>;
/// One step of a loop, with a weight. It gives what it reduced.
type Step = fn(&mut Grid, &mut Grid, f64) -> f64;

/// A loop is recognised within 4 steps, and a pass has at most 12. This many reach well into a second pass.
const STEPS: usize = 20;
const PROGRAMS: [(&str, Step); 3] = [("a swap", with_swap), ("a copy", with_copy), ("a second nest", with_distance)];

#[offload]
fn with_swap(u: &mut Grid, next: &mut Grid, weight: f64) -> f64 {
    let (n, m) = u.dim();
    let mut change = 0.0_f64;
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            next[[i, j]] = weight * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
            change = change.max((next[[i, j]] - u[[i, j]]).abs());
        }
    }
    swap(u, next);
    change
}

#[offload]
fn with_copy(u: &mut Grid, next: &mut Grid, weight: f64) -> f64 {
    let (n, m) = u.dim();
    let mut risen = 0_u32;
    #[acc(parallel)]
    for i in 1..n {
        for j in 0..m - 1 {
            let value = 2.0 * weight * (u[[i - 1, j]] - u[[i, j + 1]]);
            next[[i, j]] = value;
            if value > u[[i, j]] {
                risen += 1;
            }
        }
    }
    #[acc(parallel)]
    for i in 1..n {
        for j in 0..m - 1 {
            u[[i, j]] = next[[i, j]];
        }
    }
    risen.into()
}

#[offload]
fn sweep(to: &mut Grid, from: &Grid, weight: f64) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            to[[i, j]] = weight * (from[[i - 1, j - 1]] + from[[i + 1, j]] + 2.0 * from[[i, j + 1]]);
        }
    }
}

#[offload]
fn deepest_fall(a: &Grid, b: &Grid) -> f64 {
    let mut least = f64::MAX;
    #[acc(parallel)]
    for i in 1..a.nrows() - 1 {
        for j in 1..a.ncols() - 1 {
            least = least.min(a[[i, j]] - b[[i, j]]);
        }
    }
    least
}

fn with_distance(u: &mut Grid, next: &mut Grid, weight: f64) -> f64 {
    sweep(next, u, weight);
    swap(u, next);
    deepest_fall(u, next)
}

/// All that a loop has, and all that the host has seen of it.
struct State {
    u: Grid,
    next: Grid,
    weight: f64,
    seen: Vec<f64>,
}

impl State {
    fn new(shape: (usize, usize)) -> State {
        let [u, next] = [1, 2].map(|seed| Present::new(random_array(seed, shape)));
        State { u, next, weight: 0.25, seen: Vec::new() }
    }

    fn run(&mut self, step: Step, steps: usize) {
        (0..steps).for_each(|_| self.seen.push(step(&mut self.u, &mut self.next, self.weight)));
    }

    fn outcome(self) -> impl Same {
        (Present::into_inner(self.u), Present::into_inner(self.next), self.seen)
    }
}

/// Runs `work` ahead by force, and compares it with the plain program.
#[track_caller]
fn forced<R: Same>(case: impl std::fmt::Display, work: impl Fn() -> R) -> Counts {
    let (result, counts) = counted(|| only_on_gpu(Fusion::Always, &work));
    assert_same(case, &result, &serially(&work));
    counts
}

/// Interrupts each program after each number of steps, and then lets it go on.
fn at_every_step(what: &str, interruption: impl Fn(&mut State)) {
    let Some(_device) = device() else { return };
    for ((name, step), before) in PROGRAMS.into_iter().flat_map(|it| (0..=STEPS).map(move |steps| (it, steps))) {
        let counts = forced(format_args!("{what} after {before} steps with {name}"), || {
            let mut state = State::new((6, 7));
            state.run(step, before);
            interruption(&mut state);
            state.run(step, 2);
            state.outcome()
        });
        assert!(before < STEPS || counts.host_waits < STEPS as u64, "{what} with {name}: {counts:?}");
    }
}

#[test]
fn a_loop_may_stop_at_any_step() {
    let Some(_device) = device() else { return };
    for ((name, step), steps) in PROGRAMS.into_iter().flat_map(|it| (1..=2 * STEPS).map(move |steps| (it, steps))) {
        let counts = forced(format_args!("{steps} steps with {name}"), || {
            let mut state = State::new((6, 7));
            state.run(step, steps);
            state.outcome()
        });
        let is_fused = counts.kernel_launches < steps as u64 && counts.host_waits < steps as u64 / 2;
        assert!(steps < 2 * STEPS || is_fused, "{name}: {counts:?}");
    }
}

#[test]
fn a_loop_may_stop_before_or_after_it_did_the_last_time() {
    let Some(_device) = device() else { return };
    for (name, step) in PROGRAMS {
        forced(name, || {
            let mut state = State::new((6, 7));
            for steps in (1..=STEPS).chain((1..=STEPS).rev()) {
                state.run(step, steps);
                wait().unwrap();
            }
            state.outcome()
        });
    }
}

#[test]
fn the_host_may_read_an_array_at_any_step() {
    at_every_step("a read", |state| state.seen.push(state.u[[2, 3]]));
    at_every_step("a read of the scratch array", |state| state.seen.push(state.next[[2, 3]]));
}

#[test]
fn the_host_may_write_an_array_at_any_step() {
    at_every_step("a write to the border", |state| state.u[[0, 3]] = 9.0);
    at_every_step("a write to the scratch array", |state| state.next[[2, 6]] += 1.0);
}

#[test]
fn an_array_may_be_overwritten_on_the_device_at_any_step() {
    at_every_step("a fill", |state| state.next.fill(0.5));
    at_every_step("another nest", |state| sweep(&mut state.next, &state.u, 0.125));
}

#[test]
fn a_scalar_may_change_at_any_step() {
    at_every_step("a new weight", |state| state.weight = 0.2);
}

#[test]
fn the_arrays_may_be_swapped_or_dropped_at_any_step() {
    at_every_step("a swap", |state| swap(&mut state.u, &mut state.next));
    at_every_step("a drop", |state| state.next = Present::new(random_array(3, (6, 7))));
}

#[offload]
fn total(u: &Grid) -> u64 {
    let mut total = 0_u64;
    #[acc(parallel)]
    for &cell in u.iter() {
        total ^= cell.to_bits();
    }
    total
}

#[offload]
fn in_the_first_rows(u: &mut Grid, next: &mut Grid, weight: f64) -> f64 {
    let mut peak = 0.0_f64;
    #[acc(parallel)]
    for i in 1..u.nrows() / 2 {
        for j in 1..u.ncols() {
            next[[i, j]] = weight * u[[i - 1, j]] + u[[i, j - 1]];
            peak = peak.max(next[[i, j]]);
        }
    }
    swap(u, next);
    peak
}

#[test]
fn an_upload_of_cells_that_the_loop_never_used_is_kept() {
    let Some(_device) = device() else { return };
    for before in 0..=STEPS {
        forced(format_args!("a prefetch after {before} steps"), || {
            let mut state = State::new((6, 7));
            state.run(in_the_first_rows, before);
            [&state.u, &state.next].into_iter().for_each(|grid| Present::prefetch(grid).unwrap());
            state.run(in_the_first_rows, STEPS);
            (total(&state.u), total(&state.next))
        });
    }
}

#[test]
fn the_runtime_may_shut_down_midway() {
    let Some(_device) = device() else { return };
    for ((name, step), before) in PROGRAMS.into_iter().zip([7, 17, 12]) {
        let counts = forced(name, || {
            let mut state = State::new((6, 7));
            state.run(step, before);
            shutdown();
            state.run(step, 2);
            state.outcome()
        });
        assert!(counts.fused_passes > 0, "{name}: {counts:?}");
    }
}

#[offload]
fn until_it_gives_up(u: &mut Array2<f64>, next: &mut Array2<f64>, steps: usize, panics: bool) -> f64 {
    let (n, m) = u.dim();
    for step in 0.. {
        let mut peak = f64::MIN;
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                next[[i, j]] = 0.5 * (u[[i - 1, j]] - u[[i, j - 1]]);
                peak = peak.max(next[[i, j]]);
            }
        }
        if step == steps {
            assert!(!panics, "the peak is still {peak}");
            return peak;
        }
        swap(u, next);
    }
    unreachable!("the steps have no end")
}

#[test]
fn a_function_may_return_or_panic_at_any_step() {
    let Some(_device) = device() else { return };
    for steps in 0..=STEPS {
        let counts = forced(format_args!("{steps} steps"), || {
            let [mut u, mut next] = [1, 2].map(|seed| random_array(seed, (6, 7)));
            let peak = until_it_gives_up(&mut u, &mut next, steps, false);
            let message = panic_message(|| until_it_gives_up(&mut u, &mut next, steps, true));
            (u, next, peak, message)
        });
        assert!(steps < STEPS || counts.host_waits < counts.device_nests, "{counts:?}");
    }
}

#[test]
fn the_laplace_solver_converges_in_the_same_step() {
    for shape in shapes() {
        let changes = compare_fused(format_args!("{shape:?}"), || {
            let [mut a, mut next] = [1, 2].map(|seed| random_array(seed, shape));
            (laplace(&mut a, &mut next, 0.02, 30), a, next)
        });
        assert!(changes.0.len() > 8, "{changes:?}");
    }
}

/// Each kind of fold, on sections that differ from each other and from the arrays. One of them is a single row.
#[offload]
fn census(a: &mut Array2<i32>, b: &mut Array2<i32>, steps: usize) -> Vec<[i64; 8]> {
    let (n, m) = a.dim();
    let mut results = Vec::new();
    for _ in 0..steps {
        let (mut sum, mut least, mut all, mut any) = (0_i64, i16::MAX, u8::MAX, false);
        #[acc(parallel)]
        for i in 2..n {
            for j in 0..m - 1 {
                b[[i, j]] = a[[i - 1, j + 1]] ^ (a[[i, j]] >> 1);
                sum += i64::from(b[[i, j]]) + j as i64;
                least = least.min(a[[i - 2, j]] as i16);
                all &= b[[i, j]] as u8 | 0x3e;
                any |= b[[i, j]] % 64 == 7;
            }
        }
        let (mut cells, mut parity, mut most, mut row) = (0_u32, 0_i32, 0_u64, 0_i64);
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                a[[i, j]] = b[[i, j]] ^ (a[[i, j]] >> 3);
                cells += 1;
                parity ^= a[[i, j]];
                most = most.max(a[[i, j]] as u64);
            }
        }
        #[acc(parallel)]
        for j in 1..m {
            row += i64::from(a[[n / 2, j]] >> 1) - i64::from(a[[n / 2, j - 1]]);
        }
        results.push([sum, least.into(), all.into(), any.into(), cells.into(), parity.into(), most as i64, row]);
    }
    results
}

/// Compares a program, and asserts that passes spared it some waits.
#[track_caller]
fn compare_ahead<R: Same>(case: impl std::fmt::Display, work: impl Fn() -> R) {
    let Some(_device) = device() else { return };
    let (counts, unfused) = (forced(&case, &work), counted(|| on_gpu(Fusion::Never, &work)).1);
    assert!(counts.host_waits < unfused.host_waits, "{case}: {counts:?}, and unfused {unfused:?}");
}

#[test]
fn each_cell_counts_once_although_tiles_overlap() {
    for [a, b] in grids::<i32>() {
        compare_ahead(format_args!("{:?}", a.dim()), || {
            let (mut a, mut b) = (a.clone(), b.clone());
            (census(&mut a, &mut b, 9), a, b)
        });
    }
}

#[offload]
fn with_walls(u: &mut Grid, next: &mut Grid, weight: f64) -> f64 {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for j in 0..m {
        u[[0, j]] = u[[1, j]];
    }
    #[acc(parallel)]
    for i in 0..n {
        u[[i, m - 1]] = u[[i, m - 2]];
    }
    with_swap(u, next, weight)
}

#[test]
fn nests_that_set_the_walls_run_ahead_with_the_rest() {
    for shape in shapes() {
        compare_ahead(format_args!("{shape:?}"), || {
            let mut state = State::new(shape);
            state.run(with_walls, STEPS);
            state.outcome()
        });
    }
}

#[offload]
fn on_a_torus(a: &mut Vec<u32>, b: &mut Vec<u32>, (n, m): (usize, usize), steps: usize) -> Vec<u64> {
    let mut sums = Vec::new();
    for _ in 0..steps {
        let mut sum = 0_u64;
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                b[i * m + j] = a[(i + 1) % n * m + j] ^ (a[i * m + (j + m - 1) % m] >> 1);
                sum += u64::from(b[i * m + j]);
            }
        }
        swap(a, b);
        sums.push(sum);
    }
    sums
}

#[offload]
fn in_a_solid(a: &mut Array3<u32>, b: &mut Array3<u32>, steps: usize) -> Vec<u64> {
    let (n, m, l) = a.dim();
    let mut sums = Vec::new();
    for _ in 0..steps {
        let mut sum = 0_u64;
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m - 1 {
                for k in 1..l {
                    b[[i, j, k]] = a[[i - 1, j, k]] ^ (a[[i, j + 1, k]] >> 1) ^ (a[[i, j, k - 1]] >> 2);
                    sum += u64::from(b[[i, j, k]] ^ a[[i, j, k]]);
                }
            }
        }
        swap(a, b);
        sums.push(sum);
    }
    sums
}

#[offload]
fn on_a_line(a: &mut Vec<u32>, b: &mut Vec<u32>, steps: usize) -> Vec<u64> {
    let mut sums = Vec::new();
    for _ in 0..steps {
        let mut sum = 0_u64;
        #[acc(parallel)]
        for i in 1..a.len() - 1 {
            b[i] = a[i - 1] ^ (a[i + 1] >> 1);
            sum += u64::from(b[i]);
        }
        swap(a, b);
        sums.push(sum);
    }
    sums
}

#[test]
fn tori_solids_and_lines_run_ahead_too() {
    let (plane, solid) = (sized((37, 270), (1031, 1543)), sized((7, 37, 133), (101, 203, 405)));
    compare_ahead("a torus", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, plane.0 * plane.1 + 3));
        (on_a_torus(&mut a, &mut b, plane, 18), a, b)
    });
    compare_ahead("a solid", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, solid));
        (in_a_solid(&mut a, &mut b, 14), a, b)
    });
    compare_ahead("a line", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, sized(1501, 1_000_003)));
        (on_a_line(&mut a, &mut b, 18), a, b)
    });
}

#[test]
fn infinities_and_nans_are_folded_as_the_plain_loop_does() {
    for ((name, step), value) in PROGRAMS.into_iter().flat_map(|it| [f64::NAN, f64::INFINITY].map(|value| (it, value)))
    {
        compare_ahead(format_args!("{value} with {name}"), || {
            let mut state = State::new((6, 17));
            state.u.slice_mut(s![.., ..2]).fill(value);
            state.run(step, STEPS);
            state.seen
        });
    }
}

#[test]
fn a_loop_runs_ahead_by_default_only_if_it_is_long_and_steady() {
    let Some(_device) = device() else { return };
    // This forgets the passes that are already compiled.
    shutdown();
    let (mut state, mut expected) = (State::new((6, 7)), State::new((6, 7)));
    let mut passes = |work: &dyn Fn(&mut State)| {
        serially(|| work(&mut expected));
        counted(|| on_gpu(Fusion::Auto, || work(&mut state))).1.fused_passes
    };
    let first_fused = (0..200).position(|_| passes(&|state| state.run(with_swap, 60)) > 0);
    assert!(first_fused.is_some_and(|call| call > 0), "first fused in call {first_fused:?}");

    passes(&|state| state.run(with_swap, 3));
    assert_eq!([(); 10].map(|()| passes(&|state| state.run(with_swap, 3))), [0; 10]);
    let changing: [fn(&mut State); 2] = [|state| state.weight *= 0.999, |state| state.seen.push(state.u[[2, 3]])];
    for change in changing {
        assert_eq!(passes(&|state| (0..60).for_each(|_| (state.run(with_swap, 1), change(state)).1)), 0);
    }
    assert_same("all calls", &state.outcome(), &expected.outcome());
}

#[test]
fn a_pass_that_is_slower_than_the_loop_is_given_up() {
    Child::new().env("ACCEL_SIM_SLOW", "_ahead_").on_simulator(|_| {
        let mut state = State::new((6, 7));
        let mut passes = || counted(|| on_gpu(Fusion::Auto, || state.run(with_swap, 60))).1.host_waits < 60;
        assert!((0..200).any(|_| passes()), "no pass was tried");
        assert_eq!([(); 12].map(|()| passes())[2..], [false; 10]);
    });
}

#[test]
fn comparing_each_nest_keeps_a_loop_from_running_ahead() {
    Child::new().env("ACC_COMPARE", 1).run(|| {
        for (name, step) in PROGRAMS {
            let counts = counted(|| on_gpu(Fusion::Always, || State::new((6, 7)).run(step, STEPS))).1;
            assert_eq!(counts.fused_passes, 0, "{name}");
        }
    });
}

#[test]
fn memory_that_cannot_be_had_only_keeps_a_loop_from_running_ahead() {
    // The tally takes 192 KiB, and an array 3.
    const SHAPE: (usize, usize) = (10, 32);
    Child::new().on_simulator(|simulator| {
        for (name, step) in PROGRAMS {
            let passes = [12, 201, 204, 207, 210, 230].map(|kibibytes| {
                accel_runtime::set_pool_limit(0).unwrap();
                simulator.set_memory(kibibytes << 10);
                let counts = forced(format_args!("{name} in {kibibytes} KiB"), || {
                    let mut state = State::new(SHAPE);
                    state.run(step, STEPS);
                    state.outcome()
                });
                assert_eq!(stats().device_bytes, 0);
                counts.fused_passes
            });
            assert!(passes[0] == 0 && passes[5] > 0, "{name}: {passes:?}");
            shutdown();
        }
    });
}

#[test]
fn a_new_array_gets_the_memory_of_the_passes_that_ran_ahead() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(384 << 10);
        forced("a large array", || {
            let mut state = State::new((40, 100));
            state.run(with_swap, 8);
            let large = Present::new(random_array(3, (100, 100)));
            Present::prefetch(&large).unwrap();
            (total(&large), state.outcome())
        });
    });
}

#[test]
fn the_report_says_what_ran_ahead_and_what_was_given_up() {
    let stderr = Child::new().env("ACC_INFO", 1).run(|| {
        counted(|| on_gpu(Fusion::Always, || State::new((6, 7)).run(with_swap, 7)));
    });
    let Some(stderr) = stderr else { return };
    for text in ["can fuse, by running ahead", ", ahead of the program", "launches that ran ahead, and "] {
        assert!(stderr.contains(text), "no {text:?} in {stderr}");
    }
}
