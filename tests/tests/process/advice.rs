//! Each help of `ACC_TIME` cures its case: the program that gets it, and the same one changed as it says.

use accel_runtime::{Fusion, Present, Target, offload, stats, with_device, with_target};
use accel_tests::{Child, on_gpu, random_vec};

/// It is too large to count as a tiny problem on the simulated device, and has a block for each multiprocessor.
const N: usize = 512;
const STEPS: usize = 4;
/// Enough for the host's waits to be reported.
const MANY_STEPS: usize = 40;

/// The notes of a program's report, and what it cost.
struct Report {
    notes: String,
    bytes: u64,
    waits: u64,
}

/// Programs of one test have different numbers. `None` in another's process.
fn report(child: Child, number: usize, program: fn()) -> Option<Report> {
    let stderr = child.env("ACC_TIME", 1).env("PROGRAM", number).on_simulator(|_| {
        on_gpu(Fusion::Never, program);
        let counts = stats();
        eprintln!("{} {}", counts.bytes_to_device + counts.bytes_to_host, counts.host_waits);
    })?;
    let (counts, table) = stderr.split_once("\naccel: where the time went").expect("there is a table");
    let (bytes, waits) = counts.lines().last()?.split_once(' ').expect("the counts come last");
    let notes = table.lines().filter(|line| !line.starts_with("   ") && !line.is_empty());
    Some(Report {
        notes: Vec::from_iter(notes).join("\n"),
        bytes: bytes.parse().unwrap(),
        waits: waits.parse().unwrap(),
    })
}

/// A part of a help's text, and the program that follows it.
type Cure = (&'static str, fn());

/// Asserts that the program has one note, with exactly these helps, and that each cure has none and `is_better`.
#[track_caller]
fn assert_cures(
    child: fn() -> Child,
    program: fn(),
    finding: &str,
    cures: &[Cure],
    is_better: fn(&Report, &Report) -> bool,
) {
    let programs = [program].into_iter().chain(cures.iter().map(|(_, cure)| *cure));
    let reports = Vec::from_iter(programs.enumerate().map(|(number, program)| report(child(), number, program)));
    let Some(reports) = reports.into_iter().collect::<Option<Vec<_>>>() else { return };
    let (before @ Report { notes, .. }, lines) = (&reports[0], Vec::from_iter(reports[0].notes.lines()));
    assert!(lines.len() == 1 + cures.len() && lines[0].contains(finding) && !notes.contains(" ()"), "{notes}");
    for (((help, _), line), after) in cures.iter().zip(&lines[1..]).zip(&reports[1..]) {
        assert!(line.starts_with("  help: ") && line.contains(help), "no `{help}` in:\n{notes}");
        assert_eq!(after.notes, "", "after `{help}`");
        assert!(is_better(before, after), "after `{help}`: {} bytes, {} waits", after.bytes, after.waits);
    }
}

#[track_caller]
fn assert_moves_less(program: fn(), finding: &str, cures: &[Cure]) {
    assert_cures(Child::new, program, finding, cures, |before, after| after.bytes < before.bytes);
}

#[track_caller]
fn assert_waits_less(program: fn(), finding: &str, cures: &[Cure]) {
    assert_cures(Child::new, program, finding, cures, |before, after| 4 * after.waits < before.waits);
}

fn plain() -> Vec<f32> {
    random_vec(1, N)
}

fn present() -> Present<Vec<f32>> {
    plain().into()
}

#[offload]
fn double(a: &mut [f32]) {
    #[acc(data(copy(a)))]
    {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] *= 2.0;
        }
    }
}

#[offload]
fn double_present(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= 2.0;
    }
}

fn repeat<A>(mut array: A, step: impl Fn(&mut A)) {
    (0..STEPS).for_each(|_| step(&mut array));
}

fn calls_with_a_present() {
    repeat(present(), double_present);
}

#[offload]
fn marked_calls() {
    let mut a = plain();
    for _ in 0..STEPS {
        double(&mut a);
    }
}

#[offload]
fn marked_calls_with_a_present() {
    let mut a = present();
    for _ in 0..STEPS {
        double(&mut a);
    }
}

/// Elsewhere nothing is lent, and that help is not given.
#[cfg(target_os = "linux")]
mod loans {
    use super::*;

    #[test]
    fn a_plain_array_from_an_unmarked_caller() {
        let cures: [Cure; 2] =
            [("put `#[offload]` on", marked_calls), ("keep it in a `Present`", calls_with_a_present)];
        assert_moves_less(|| repeat(plain(), |a| double(a)), "its mapping ends with fn double (", &cures);
    }

    #[test]
    fn a_present_that_is_passed_as_a_slice() {
        let cures: [Cure; 2] =
            [("put `#[offload]` on", marked_calls_with_a_present), ("take the `Present` itself", calls_with_a_present)];
        assert_moves_less(|| repeat(present(), |a| double(a)), "its mapping ends with fn double (", &cures);
    }

    #[offload]
    fn calls_in_a_closure() {
        let mut a = plain();
        (0..STEPS).for_each(|_| double(&mut a));
    }

    #[test]
    fn a_marked_caller_that_cannot_lend() {
        let cures: [Cure; 2] =
            [("outside any closure", marked_calls), ("keep it in a `Present`", calls_with_a_present)];
        assert_moves_less(calls_in_a_closure, "to which fn calls_in_a_closure (", &cures);
    }

    /// A time loop that changes an array, and lends it to a function that reads it as this type.
    macro_rules! lent_as {
        ($ty:ty, $a:ident = $array:expr => $argument:expr) => {{
            #[offload]
            fn add(sums: &mut [f32], a: $ty) {
                #[acc(parallel)]
                for i in 0..N {
                    sums[i] += a[i];
                }
            }

            #[offload]
            fn time_loop() {
                let (mut $a, mut sums) = ($array, plain());
                for _ in 0..MANY_STEPS {
                    #[acc(parallel)]
                    for i in 0..N {
                        $a[i] *= 0.5;
                    }
                    add(&mut sums, $argument);
                }
            }
            time_loop
        }};
    }

    const AS_A_PRESENT: fn() = lent_as!(&Present<Vec<f32>>, a = present() => &a);

    #[test]
    fn a_plain_array_that_is_lent_as_a_shared_slice() {
        let in_each_way = || {
            lent_as!(&Vec<f32>, a = plain() => &a)();
            lent_as!(&mut [f32], a = plain() => &mut a)();
            lent_as!(ndarray::ArrayView1<f32>, a = ndarray::Array1::from(plain()) => a.view())();
        };
        let cures: [Cure; 2] = [("take a `&Vec<T>`", in_each_way), ("keep it in a `Present`", AS_A_PRESENT)];
        assert_moves_less(lent_as!(&[f32], a = plain() => &a), "came down to the host 40 times (80.0 KiB)", &cures);
    }

    #[test]
    fn a_present_that_is_lent_as_a_shared_slice() {
        let cure: Cure = ("take the `Present` itself", AS_A_PRESENT);
        assert_moves_less(lent_as!(&[f32], a = present() => &a), "takes it as a `&[T]`", &[cure]);
    }
}

#[offload]
struct Solver<A> {
    u: A,
}

/// The same code on a plain field and on a `Present`.
macro_rules! solver {
    ($($array:ty),*) => {$(
        impl Solver<$array> {
            #[offload]
            fn step(&mut self) {
                #[acc(parallel)]
                for i in 0..N {
                    self.u[i] += 1.0;
                }
            }

            #[offload(routine)]
            fn at(&self, i: usize) -> f32 {
                self.u[i]
            }

            #[offload]
            fn add_to(solver: &Self, sums: &mut Present<Vec<f32>>) {
                #[acc(parallel)]
                for i in 0..N {
                    sums[i] += solver.at(i);
                }
            }

            #[offload]
            fn steps_in_a_closure(&mut self) {
                let step = |u: &mut $array| {
                    #[acc(parallel)]
                    for i in 0..N {
                        u[i] += 1.0;
                    }
                };
                for _ in 0..STEPS {
                    step(&mut self.u);
                }
            }
        }
    )*};
}

solver!(Vec<f32>, Present<Vec<f32>>);

#[test]
fn a_field() {
    let cure: Cure = ("in a `Present` in the struct", || repeat(Solver { u: present() }, |solver| solver.step()));
    assert_moves_less(|| repeat(Solver { u: plain() }, |solver| solver.step()), "ends with fn step (", &[cure]);
}

#[test]
fn a_struct_that_is_used_whole() {
    let program = || repeat((Solver { u: plain() }, present()), |(it, sums)| Solver::<Vec<_>>::add_to(it, sums));
    let cure: Cure = ("each array in that struct", || {
        repeat((Solver { u: present() }, present()), |(it, sums)| Solver::<Present<_>>::add_to(it, sums))
    });
    assert_moves_less(program, "stay mapped only within fn add_to (", &[cure]);
}

#[test]
fn an_array_that_no_function_can_keep() {
    let cure: Cure = ("keep it in a `Present`", || Solver { u: present() }.steps_in_a_closure());
    assert_moves_less(|| Solver { u: plain() }.steps_in_a_closure(), "only one nest or block at a time", &[cure]);
}

#[offload]
fn contents_in_a_closure() {
    let mut a = present();
    let step = |u: &mut [f32]| {
        #[acc(parallel)]
        for i in 0..N {
            u[i] += 1.0;
        }
    };
    for _ in 0..STEPS {
        step(&mut a);
    }
}

#[test]
fn the_contents_of_a_present_that_no_function_can_keep() {
    let cure: Cure = ("name its `Present` in the nest", || Solver { u: present() }.steps_in_a_closure());
    assert_moves_less(contents_in_a_closure, "only one nest or block at a time", &[cure]);
}

/// A time loop on the array `a`, in which a nest is followed by some other statements.
macro_rules! time_loop {
    ($steps:expr, $step:pat, $a:ident = $array:expr; $($statements:tt)*) => {{
        #[offload]
        fn time_loop() {
            let mut $a = $array;
            for $step in 0..$steps {
                #[acc(parallel)]
                for i in 0..N {
                    $a[i] *= 0.5;
                }
                $($statements)*
            }
        }
        time_loop
    }};
}

fn clear_first(a: &mut [f32]) {
    a[0] = 0.0;
}

#[offload]
fn moved_in_and_out(mut a: Vec<f32>) -> Vec<f32> {
    #[acc(parallel)]
    for i in 0..N {
        a[i] *= 0.5;
    }
    a
}

#[offload]
fn present_moved_in_and_out(mut a: Present<Vec<f32>>) -> Present<Vec<f32>> {
    #[acc(parallel)]
    for i in 0..N {
        a[i] *= 0.5;
    }
    a
}

const IN_A_BLOCK: Cure = ("a `serial` block", time_loop!(STEPS, _, a = plain(); #[acc(serial)] { a[0] = 0.0; }));
const ON_A_PART: Cure = ("only a part", time_loop!(STEPS, _, a = plain(); clear_first(&mut a[..1]);));
const MOVED_PRESENT: Cure = ("only moves it", || _ = (0..STEPS).fold(present(), |a, _| present_moved_in_and_out(a)));

#[test]
fn host_code_on_a_plain_array() {
    let program = time_loop!(STEPS, _, a = plain(); clear_first(&mut a););
    assert_moves_less(program, "the host uses it at tests/", &[IN_A_BLOCK, ON_A_PART, MOVED_PRESENT]);
}

#[test]
fn a_plain_array_that_is_moved() {
    let program = || _ = (0..STEPS).fold(plain(), |a, _| moved_in_and_out(a));
    assert_moves_less(program, "the host uses it at tests/", &[IN_A_BLOCK, ON_A_PART, MOVED_PRESENT]);
}

#[test]
fn host_code_on_a_present() {
    let cures: [Cure; 3] = [
        ("a `serial` block", time_loop!(STEPS, _, a = present(); #[acc(serial)] { a[0] = 0.0; })),
        ("only a part", time_loop!(STEPS, _, a = present(); clear_first(&mut a[..1]);)),
        ("take the `Present` itself", calls_with_a_present),
    ];
    assert_moves_less(time_loop!(STEPS, _, a = present(); clear_first(&mut a);), "the host uses it at tests/", &cures);
}

#[test]
fn a_macro_that_names_the_array() {
    let program = time_loop!(STEPS, _, a = plain(); _ = matches!(a.len(), 0););
    let cure: Cure = ("in a `let` before it", time_loop!(STEPS, _, a = plain(); let n = a.len(); _ = matches!(n, 0);));
    let line =
        include_str!("advice.rs").lines().position(|line| line.contains("_ = matches!(a.len(), 0)")).unwrap() + 1;
    assert_moves_less(program, &format!("advice.rs:{line} may do anything with it"), &[cure]);
}

#[test]
fn a_macro_that_may_name_any_variable() {
    macro_rules! outside {
        () => {};
    }
    let program = time_loop!(STEPS, _, a = plain(); macro_rules! inside { () => {} } inside!(););
    let cure: Cure = ("out of that function", time_loop!(STEPS, _, a = plain(); outside!();));
    assert_moves_less(program, "may do anything with it", &[cure]);
}

#[test]
fn a_nest_that_its_clause_keeps_on_the_host() {
    let program = time_loop!(STEPS, _, a = plain(); #[acc(parallel, if(N > 9999))] for i in 0..N { a[i] += 1.0; });
    let cure: Cure =
        ("remove the `if`", time_loop!(STEPS, _, a = plain(); #[acc(parallel)] for i in 0..N { a[i] += 1.0; }));
    assert_moves_less(program, "runs on the host", &[cure]);
}

#[offload]
fn fill_with_ones(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = 1.0;
    }
}

/// It is dropped outside any function with `#[offload]`. The allocator gives the next one its memory.
#[test]
fn a_new_array_in_each_step() {
    let cure: Cure = ("`Present::zeroed`", || {
        repeat((), |()| {
            let mut ones = Present::zeroed(N);
            fill_with_ones(&mut ones);
            double_present(&mut ones);
        })
    });
    let program = || (0..3 * STEPS).for_each(|_| double_present(&mut vec![1.0; N].into()));
    assert_moves_less(program, "it is a new array each time", &[cure]);
}

#[test]
fn an_array_on_two_gpus() {
    let program = || repeat(present(), |a| (0..2).for_each(|gpu| with_device(gpu, || double_present(a))));
    let cure: Cure = ("on one GPU", || repeat(present(), |a| (0..2).for_each(|_| double_present(a))));
    let child = || Child::new().env("ACCEL_SIM_DEVICES", 2);
    assert_cures(child, program, "another GPU writes it", &[cure], |before, after| after.bytes < before.bytes);
}

#[offload]
fn sums(a: &[f32], sums: &mut [f32]) {
    let length = a.len() / sums.len();
    #[acc(parallel)]
    for row in 0..sums.len() {
        for k in 0..length {
            sums[row] += a[row * length + k];
        }
    }
}

#[test]
fn a_few_long_iterations() {
    let cure: Cure = ("cut the work of each iteration", || {
        let mut pieces = [0.0; N];
        sums(&random_vec(1, 16 * N), &mut pieces);
        assert!(pieces.chunks(N / 2).all(|row| row.iter().sum::<f32>().is_finite()));
    });
    let program = || sums(&random_vec(1, 16 * N), &mut [0.0; 2]);
    assert_cures(Child::new, program, "too few iterations to fill the GPU: its 2 keep", &[cure], |_, _| true);
}

fn tiny_steps() {
    let mut a = Present::new(vec![0.0; 8]);
    (0..100).for_each(|_| double_present(&mut a));
}

#[test]
fn a_tiny_problem() {
    let cure: Cure = ("on the host", || with_target(Target::Multicore, tiny_steps));
    assert_moves_less(tiny_steps, "too few iterations to fill the GPU: its 8 keep", &[cure]);
}

#[test]
fn small_nests_beside_a_large_one_and_waits_for_long_ones_get_no_note() {
    let program = || {
        tiny_steps();
        sums(&[1.0; 256], &mut [0.0; 2]);
        double(&mut random_vec(1, 64 * N));
    };
    let rare_waits = time_loop!(8 * MANY_STEPS, step, a = plain(); if step % 8 == 0 { assert_ne!(a[0], 9.0); });
    for (number, program) in [program, rare_waits].into_iter().enumerate() {
        report(Child::new(), number, program).into_iter().for_each(|report| assert_eq!(report.notes, ""));
    }
}

#[offload]
fn norms(every: usize) {
    let (mut a, mut scale) = (plain(), 1.0);
    for step in 0..MANY_STEPS {
        if step % every == 0 {
            let mut sum = 0.0_f32;
            #[acc(parallel, reduction(+: sum))]
            for i in 0..N {
                sum += a[i] * a[i];
            }
            scale = sum.sqrt();
        }
        #[acc(parallel)]
        for i in 0..N {
            a[i] /= scale;
        }
    }
}

#[offload]
fn norms_on_the_device() {
    let (mut a, mut sums) = (plain(), vec![0.0_f32; MANY_STEPS]);
    for step in 0..MANY_STEPS {
        #[acc(parallel)]
        for i in 0..N {
            #[acc(atomic)]
            {
                sums[step] += a[i] * a[i];
            }
        }
        #[acc(parallel)]
        for i in 0..N {
            a[i] /= sums[step].sqrt();
        }
    }
}

#[test]
fn waits_for_a_reduction() {
    let cures: [Cure; 2] = [("every 20th step", || norms(20)), ("an array's element", norms_on_the_device)];
    assert_waits_less(|| norms(1), "waited 40 times for the result of norms (", &cures);
}

#[offload]
fn gathers(is_guarded: bool) {
    let (table, mut picks, mut a) = (plain(), vec![0_usize; N], plain());
    for _ in 0..MANY_STEPS {
        #[acc(parallel)]
        for i in 0..N {
            picks[i] += 1;
        }
        if is_guarded {
            #[acc(parallel)]
            for i in 0..N {
                let k = picks[i];
                if k < table.len() {
                    a[i] += table[k];
                }
            }
        } else {
            #[acc(parallel)]
            for i in 0..N {
                a[i] += table[picks[i]];
            }
        }
    }
}

#[offload]
fn assertions(is_in_loop: bool) {
    let mut a = plain();
    for step in 1..=MANY_STEPS {
        #[acc(parallel)]
        for i in 0..N {
            a[i] *= 0.5;
        }
        if is_in_loop || step == MANY_STEPS {
            #[acc(parallel)]
            for i in 0..N {
                assert!(a[i] < 9.0);
            }
        }
    }
}

const CURES_OF_CHECKS: [Cure; 2] = [("`if k < x.len()`", || gathers(true)), ("an assertion", || assertions(false))];

#[test]
fn waits_for_the_check_of_an_index() {
    assert_waits_less(|| gathers(false), "for the checks of gathers (", &CURES_OF_CHECKS);
}

#[test]
fn waits_for_an_assertion() {
    assert_waits_less(|| assertions(true), "for the checks of assertions (", &CURES_OF_CHECKS);
}

#[offload]
fn recorded_on_the_device() {
    let (mut a, mut history) = (plain(), vec![0.0; MANY_STEPS]);
    for step in 0..MANY_STEPS {
        #[acc(parallel)]
        for i in 0..N {
            a[i] *= 0.5;
        }
        #[acc(serial)]
        {
            history[step] = a[7];
        }
    }
    assert_eq!(history[1], 0.5 * history[0]);
}

#[test]
fn waits_for_an_element() {
    let cures: [Cure; 2] = [
        (
            "every 20th step",
            time_loop!(MANY_STEPS, step, a = plain(); if step % 20 == 0 { std::hint::black_box(a[7]); }),
        ),
        ("store them in another array", recorded_on_the_device),
    ];
    let program = time_loop!(MANY_STEPS, _, a = plain(); std::hint::black_box(a[7]););
    assert_waits_less(program, "waited 40 times for `a` (", &cures);
}

#[offload]
#[derive(Clone, Copy)]
struct Particle {
    position: f32,
    speed: f32,
}

#[offload]
fn drift(particles: &mut [Particle]) {
    #[acc(parallel)]
    for i in 0..particles.len() {
        particles[i].position += particles[i].speed;
    }
}

#[test]
fn the_fields_of_an_array_make_their_trips_together() {
    let program = || repeat(vec![Particle { position: 0.0, speed: 1.0 }; N], |particles| drift(particles));
    let Some(Report { notes, .. }) = report(Child::new(), 0, program) else { return };
    assert!(notes.contains(&format!("went back to the device {} times", STEPS - 1)), "{notes}");
}
