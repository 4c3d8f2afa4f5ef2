//! Nests print what the plain program prints, and report the failure at which it stops.

use std::env;
use std::panic::Location;
use std::process::Command;

use accel_runtime::{Fusion, Target, offload, with_target};
use accel_tests::{Child, compare, device, on_gpu, only_on_gpu, panic_message, serially};
use ndarray::{Array2, Zip};
use num_complex::Complex;

/// Enough iterations for many blocks of a device, and for many chunks of the host.
const MANY: usize = 20_000;

const NEXT_PATH: &str = "-- the next path\n";

/// What `work` writes to stderr as the plain program, on all cores, and on the device.
#[track_caller]
fn stderr_of(child: Child, work: impl Fn()) -> Option<[String; 3]> {
    let stderr = child.env("RUST_BACKTRACE", 0).run(|| {
        serially(&work);
        eprint!("{NEXT_PATH}");
        with_target(Target::Multicore, &work);
        eprint!("{NEXT_PATH}");
        only_on_gpu(Fusion::Always, &work);
    })?;
    Some(Vec::from_iter(stderr.split(NEXT_PATH).map(str::to_owned)).try_into().expect("there are three paths"))
}

/// Asserts that all paths print the same, and returns that.
#[track_caller]
pub(crate) fn same_stderr(work: impl Fn()) -> Option<String> {
    let [plain, others @ ..] = stderr_of(Child::new(), work)?;
    for (other, path) in others.iter().zip(["on all cores", "on the device"]) {
        assert_eq!(other.lines().zip(plain.lines()).find(|(line, expected)| line != expected), None, "{path}");
        assert_eq!(other.len(), plain.len(), "{path}");
    }
    Some(plain)
}

/// The messages with which `work` panics as the plain program, on all cores, and on the device.
#[track_caller]
pub(crate) fn messages(work: impl Fn()) -> Option<[String; 3]> {
    let _device = device()?;
    let message = || panic_message(&work);
    Some([serially(message), with_target(Target::Multicore, message), on_gpu(Fusion::Always, message)])
}

/// Asserts that all paths fail with the plain program's message, and that the device names this iteration.
#[track_caller]
pub(crate) fn assert_fails_at(iteration: &str, work: impl Fn()) {
    let Some([plain, multicore, gpu]) = messages(work) else { return };
    assert_eq!(multicore, plain);
    let (message, context) = gpu.rsplit_once("\n  at ").expect("the device tells where");
    assert_eq!(message, plain);
    assert!(context.contains(&format!(", with {iteration}, in the nest at {}:", Location::caller().file())), "{gpu}");
}

#[offload]
#[derive(Clone, Copy, Debug)]
enum Cell {
    Empty,
    Full { mass: f32, flags: [bool; 2] },
}

#[offload(routine)]
impl Cell {
    fn tell(self, i: usize) {
        eprintln!("{i}: {self:?} {self:#?}");
    }
}

#[offload]
fn formats(a: &mut [f64], label: &str, width: usize) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let (x, n, digits) = (a[i], -77 * i as i16, i + 2);
        eprintln!("{label} {x} {x:?} {x:>8.3} {:e} {1:+010.2E} {n:#x} {n:#018b} {0:width$.digits$} {{}}", x as f32, x);
        eprintln!("{:.*} {name:*^digits$} {:#?} {:5.1?}", digits, x, (i, (x > 0.0, [n; 2])), [x, -x], name = "text");
        eprint!("{} {:?} ", Complex::new(x, -x), Some(i).filter(|i| i % 2 == 0));
        eprintln!("{:x}", (i as u128) << 100);
        eprintln!();
        (if x < 0.0 { Cell::Empty } else { Cell::Full { mass: x as f32, flags: [true, i == 2] } }).tell(i);
        a[i] = accel_user::root(x * x);
    }
}

#[test]
fn values_are_formatted_by_rust() {
    let printed = same_stderr(|| formats(&mut [-1.5, 0.1, 1e21, f64::INFINITY], "label", 9));
    assert!(printed.is_none_or(|text| text.starts_with("label -1.5 -1.5   -1.500 -1.5e0 -0001.50E0 0x0 ")));
}

#[offload]
fn levels(a: &mut Array2<u32>) {
    let ((n, m), mut total) = (a.dim(), 0);
    #[acc(parallel, collapse(2))]
    for i in (0..n).rev() {
        for j in 0..m {
            a[[i, j]] += 1;
            for k in 0..a[[i, j]] % 3 {
                eprintln!("{i} {j} {k}");
            }
        }
    }
    #[acc(parallel)]
    for i in 0..n {
        eprintln!("row {i}, after {total}");
        for j in 0..m {
            a[[i, j]] *= 2;
            eprint!("{} ", a[[i, j]]);
        }
        total += i % 3;
    }
    #[acc(parallel)]
    Zip::indexed(&*a).for_each(|at, value| eprintln!("{at:?} {value}"));
    #[acc(parallel)]
    let sum: u32 = (0..n).map(|i| dbg!(a[[i, 1]])).sum();
    #[acc(serial)]
    {
        eprintln!("{sum} {}", a[[0, 0]]);
    }
}

#[test]
fn lines_come_in_the_serial_order() {
    same_stderr(|| levels(&mut Array2::from_shape_fn((40, 130), |(i, j)| (i * j) as u32)));
}

const LINE_OF_DBG: u32 = line!() + 7;

#[offload]
#[rustfmt::skip]
fn inspect(a: &mut [i32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let (k, x) = dbg!({ i }, a[i]*2 + -1);
        a[i] = x + dbg!(k as i32);
        dbg!();
    }
}

#[test]
fn dbg_quotes_its_expression_and_gives_its_value() {
    let Some(printed) = same_stderr(|| {
        let mut a = [4];
        inspect(&mut a);
        assert_eq!(a, [7]);
    }) else {
        return;
    };
    let lines = [(0, "22] { i } = 0"), (0, "22] a[i]*2 + -1 = 7"), (1, "20] k as i32 = 0"), (2, "9]")];
    assert_eq!(printed, lines.map(|(line, rest)| format!("[{}:{}:{rest}\n", file!(), LINE_OF_DBG + line)).concat());
}

#[offload]
fn chatter(a: &mut [u32], stop: u32) {
    #[acc(parallel)]
    for i in 0..a.len() {
        for _ in 0..7 {
            a[i] += 1;
            eprintln!("{i} {}", a[i]);
        }
        assert!(a[i] < stop, "stop at {i}");
    }
}

/// The lines that the nests themselves have printed.
fn numbered(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())).collect()
}

#[test]
fn past_the_limit_the_first_lines_are_kept_and_the_rest_are_counted() {
    let Some([plain, others @ ..]) = stderr_of(Child::new(), || {
        let mut a = vec![0; MANY];
        chatter(&mut a, u32::MAX);
        assert_eq!(a, [7; MANY]);
    }) else {
        return;
    };
    for other in others {
        assert!(numbered(&other) == numbered(&plain)[..100_000]);
        assert!(other.ends_with("dropped 40000 lines, as one launch prints at most 100000\n"));
    }
}

#[test]
fn the_output_ends_at_the_first_failure_which_is_told_once() {
    let Some(paths) = stderr_of(Child::new(), || {
        panic_message(|| chatter(&mut Vec::from_iter((0..MANY).map(|i| u32::from(i % 3000 == 2999))), 8));
    }) else {
        return;
    };
    for path in &paths {
        assert!(numbered(path) == numbered(&paths[0]) && numbered(path).len() == 21_000);
        assert_eq!(Vec::from_iter(path.lines().filter(|line| line.contains("stop at"))), ["stop at 2999"]);
    }
}

#[test]
fn a_comparison_with_the_host_prints_nothing_twice() {
    let paths = stderr_of(Child::new().env("ACC_COMPARE", 1), || chatter(&mut [0; 3], u32::MAX));
    assert!(paths.is_none_or(|[plain, _, gpu]| numbered(&gpu) == numbered(&plain)));
}

#[offload]
fn greet(n: usize) {
    #[acc(parallel)]
    for i in 0..n {
        if i % 10_000 == 9999 {
            print!("hello ");
            println!("from {i}");
        }
    }
}

#[test]
fn prints_to_stdout() {
    compare("a greeting", || greet(MANY));
}

#[test]
fn the_harness_captures_what_a_nest_prints() {
    let stdout = |options: &[&str]| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "debugging::prints_to_stdout"]).args(options).env_remove("RUST_TEST_NOCAPTURE");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert!(!stdout(&[]).contains("hello"));
    assert!(stdout(&["--show-output"]).contains(&"hello from 9999\nhello from 19999\n".repeat(2)));
}

/// Ones, but for many values from `[41, 100]` on, each of which is negative in its own way.
fn field() -> Array2<f64> {
    Array2::from_shape_fn((80, 256), |(i, j)| if (i, j) >= (41, 100) && j % 2 == 0 { -((i * j) as f64) } else { 1.0 })
}

#[offload]
fn roots(b: &mut Array2<f64>, a: &Array2<f64>, label: &str) {
    #[acc(parallel)]
    for ((i, j), root) in b.indexed_iter_mut() {
        let p = 0.4 * a[[i, j]];
        assert!(p >= 0.0, "{label}: negative pressure {p:.2} at {:?}", (i, j + 1));
        *root = p.sqrt();
    }
}

#[offload]
fn drain(a: &mut Array2<f64>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for j in (0..m).rev() {
        for i in 0..n {
            a[[i, j]] -= 1.0;
            assert_eq!(a[[i, j]], 0.0, "in row {i}");
        }
    }
}

#[offload]
fn row_sums(sums: &mut [f64], a: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut sum = 0.0;
        for j in 0..a.ncols() {
            if a[[i, j]] < 0.0 {
                unreachable!("{} after {sum}", a[[i, j]]);
            }
            sum += a[[i, j]];
        }
        sums[i] = sum;
    }
}

#[offload]
fn expect_positive(a: &mut [f64]) {
    #[acc(parallel)]
    a.iter_mut().for_each(|x| *x = Some(*x).filter(|x| *x > 0.0).expect("it is positive"));
}

#[test]
fn of_many_failures_the_first_is_reported_with_its_values() {
    assert_fails_at("i = 41, j = 100", || roots(&mut field(), &field(), "gas"));
    assert_fails_at("j = 254, i = 41", || drain(&mut field()));
    assert_fails_at("i = 41, j = 100", || row_sums(&mut [0.0; 80], &field()));
    assert_fails_at("item 10596", || expect_positive(field().as_slice_mut().unwrap()));
}

#[offload]
fn roots_by_routine(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = accel_user::root(a[i]);
    }
}

#[test]
fn a_failure_in_a_routine_has_the_line_of_the_routine() {
    let paths = stderr_of(Child::new(), || _ = panic_message(|| roots_by_routine(&mut [4.0, -2.0, -3.0])));
    for path in paths.into_iter().flatten() {
        assert!(path.starts_with("the root of   4.0\nthe root of  -2.0\n") && !path.contains("-3.0"), "{path}");
        assert!(path.contains(&format!("lib.rs:{}", accel_user::LINE_OF_ASSERTION)), "{path}");
        assert_eq!(path.matches("\n-2 has no root\n").count(), 1, "{path}");
    }
}

#[offload]
fn follow(a: &mut [usize], table: &[usize]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = table[a[i]];
    }
}

#[test]
fn of_many_bad_indices_the_first_is_reported() {
    let indices = Vec::from_iter((0..MANY).map(|i| i / 2));
    let Some([_, multicore, gpu]) = messages(|| follow(&mut indices.clone(), &[0; 5000])) else { return };
    assert!(multicore.ends_with("`table` has the shape [5000], but the index is [5000]"), "{multicore}");
    assert!(gpu.starts_with(&multicore) && gpu.ends_with("with i = 10000"), "{gpu}");
}

#[offload]
fn halve_until_odd(a: &mut [u32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        assert!(a[i] != 3, "three at {i}");
        let mut x = a[i];
        while x & 1 == 0 {
            x /= 2;
        }
        eprintln!("{x}");
    }
}

#[test]
fn a_nest_that_prints_does_not_wait_for_an_endless_iteration_after_a_failure() {
    let Some(_device) = device() else { return };
    let message = on_gpu(Fusion::Never, || panic_message(|| halve_until_odd(&mut [3, 0, 0, 0])));
    assert!(message.starts_with("three at 0\n"), "{message}");
}

/// No string here captures the total or the constant.
#[offload]
#[allow(clippy::print_literal)]
fn print_lookalikes(a: &[u32]) -> u32 {
    #[acc(parallel)]
    a.iter().fold(0, |x, &item| {
        if item % 5000 == 0 {
            eprintln!("{{x}} {item:x} {} {x} {{STEP}}", "{x} {STEP}", x = item + 1);
        }
        x + {
            const STEP: u32 = 2;
            item % STEP
        }
    })
}

#[test]
fn what_only_looks_like_a_captured_name_is_printed() {
    let items = Vec::from_iter(0..MANY as u32);
    let Some(printed) = same_stderr(|| assert_eq!(print_lookalikes(&items), MANY as u32 / 2)) else { return };
    assert!(printed.contains("{x} 1388 {x} {STEP} 5001 {STEP}\n"), "{printed}");
}

const LINE_OF_INDEXING: u32 = line!();

#[offload]
fn index_in_each_way(way: u8, to: &mut [u32], rows: &mut [[u32; 2]], grid: &Array2<u32>, keys: &[usize]) {
    let mut counts = [0u32; 4];
    match way {
        0 =>
        {
            #[acc(parallel)]
            for i in 0..to.len() {
                to[i] = rows[keys[i]][0];
            }
        }
        1 =>
        {
            #[acc(parallel)]
            for i in 0..to.len() {
                to[i] = grid[[keys[i], 0]];
            }
        }
        2 =>
        {
            #[acc(parallel)]
            for i in 0..keys.len() {
                #[acc(atomic)]
                {
                    to[keys[i]] += 1;
                }
            }
        }
        3 =>
        {
            #[acc(parallel)]
            for i in 0..keys.len() {
                #[acc(atomic)]
                {
                    rows[0][keys[i]] += 1;
                }
            }
        }
        4 =>
        {
            #[acc(parallel, reduction(+: counts))]
            for i in 0..keys.len() {
                counts[keys[i]] += 1;
            }
        }
        _ =>
        {
            #[acc(parallel)]
            for i in 0..to.len() {
                to[i] = keys[keys[i]..].len() as u32;
            }
        }
    }
}

#[test]
fn a_failed_index_has_its_own_line_on_the_host() {
    let fail = |way| {
        let (to, keys) = (&mut vec![0; MANY], &vec![MANY + 1; MANY]);
        drop(panic_message(|| index_in_each_way(way, to, &mut [[0; 2]], &Array2::zeros((1, 1)), keys)));
    };
    let Some(stderr) = Child::new().run(|| with_target(Target::Multicore, || (0..6).for_each(fail))) else { return };
    for offset in [10, 17, 26, 36, 44, 51] {
        assert!(stderr.contains(&format!("panicked at {}:{}:", file!(), LINE_OF_INDEXING + offset)), "{stderr}");
    }
}
