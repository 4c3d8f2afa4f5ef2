//! The message of a failed check keeps its values, and none of its arguments is evaluated unless it fails.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use accel_runtime::{Fusion, Target, offload, with_target};
use accel_tests::{Child, compare, device, on_gpu, panic_message};
use ndarray::Array2;
use num_traits::ToPrimitive;

use crate::debugging::{assert_fails_at, messages, same_stderr};

/// With far fewer iterations, the host would run the original loop.
const N: usize = 2048;

/// Some values, and then ones.
fn starting_with(first: &[f64]) -> Vec<f64> {
    Vec::from_iter(first.iter().copied().chain([1.0; N]).take(N))
}

#[offload]
#[derive(Clone, Copy)]
struct Particle {
    mass: f64,
    charge: Option<i8>,
}

#[offload(routine)]
impl Particle {
    fn weight(&self) -> f64 {
        9.81 * self.mass
    }
}

impl Particle {
    fn discharge(&mut self) -> Option<i8> {
        self.charge.take()
    }
}

#[offload(routine)]
fn pressure(energy: f64) -> f64 {
    0.4 * energy
}

fn describe(x: f64) -> String {
    format!("<{x}>")
}

/// Threads cannot share all of it.
struct Solver {
    name: String,
    dx: f64,
    digits: usize,
    u: Array2<f64>,
    _calls: Cell<u32>,
}

const CASES: usize = 17;

impl Solver {
    /// The check of this number fails at `i = 2`.
    #[offload]
    fn check(&mut self, case: usize, a: &[f64], particles: &[Particle], dt: f64, label: String) {
        #[acc(parallel)]
        for i in 0..a.len() - 1 {
            let (x, p, k) = (a[i], &particles[i], if i == 2 { case } else { CASES });
            assert!(k != 0, "cell {i}: {}", x.abs());
            assert!(k != 1, "{} of {}", i, a.len());
            assert!(k != 2, "dt {:>8.2} too large", dt * 2.0);
            assert!(k != 3, "{}: {}", self.name, self.name.to_uppercase());
            assert!(k != 4, "{:e} {}", p.weight(), particles[i + 1].weight());
            assert!(self.u[[i, 0]] > 0.0 && k != 5, "{} {}", self.u[[i, 0]], a[i + 1]);
            assert_eq!(k.abs_diff(6).min(1), 1, "at x = {:.2}", i as f64 * self.dx);
            assert!(k != 7, "{} {}", pressure(self.u[[i, 0]]), describe(a[i]).trim_start_matches('<'));
            assert!(k != 8, "{x:.*}", self.digits);
            assert!(k != 9, "{}", label + "!");
            assert!(k != 10, "{:?}", p.clone().discharge());
            if k == 11 {
                unreachable!("{} degrees", x.to_degrees().to_string());
            }
            let some = |case: usize| (k != case).then_some(1.0);
            self.u[[i, 0]] += some(12).unwrap_or_else(|| panic!("no root of {}", describe(x - dt)));
            self.u[[i, 1]] += some(13).unwrap() + some(14).expect("there is one");
            assert!(k != 15, "{:#x} {}", (i as u8).reverse_bits(), f64::from(-(i as i16)).to_bits());
            assert!(k != 16, "{:?} {}", describe(p.mass).len(), std::cmp::max(i, 1));
        }
    }
}

#[test]
fn common_messages_keep_their_values() {
    let check = |case: usize| {
        let (name, u) = ("gas".to_owned(), Array2::from_elem((N, 2), 0.5));
        let mut solver = Solver { name, dx: 0.1, digits: 3, u, _calls: Cell::new(0) };
        let particles = Vec::from_iter((0..N).map(|i| Particle { mass: i as f64, charge: Some(-2) }));
        solver.check(case, &starting_with(&[1.0, 2.0, -3.0, 4.0]), &particles, 0.25, "label".to_owned());
        solver.u
    };
    compare("no failure", || check(CASES));
    (0..CASES).for_each(|case| assert_fails_at("i = 2", || _ = check(case)));
}

#[offload]
fn partly_shown(a: &mut [f64], owner: Rc<str>) -> u32 {
    let mut count = 0;
    #[acc(parallel)]
    for i in (0..a.len() - 1).step_by(2) {
        assert!(a[i] > 0.0, "{:.1} after {count:>4}, {:?} {} of {owner}", a[i], a.to_vec(), describe(a[i]));
        a[i] = a[i].sqrt();
        count += 1;
    }
    count
}

#[test]
fn an_argument_that_cannot_be_had_is_its_source_text() {
    let Some([_, multicore, gpu]) = messages(|| _ = partly_shown(&mut starting_with(&[1.0, 1.0, -1.0]), "Ada".into()))
    else {
        return;
    };
    assert_eq!(multicore, "-1.0 after {count}, {a.to_vec()} <-1> of {owner}");
    assert!(gpu.starts_with("-1.0 after {count}, {a.to_vec()} <-1> of Ada\n"), "{gpu}");
}

#[offload]
fn add_rows(sums: &mut [f64], a: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut sum = sums[i];
        for j in 0..a.ncols() {
            assert!(a[[i, j]] > 0.0, "{} after {}", describe(a[[i, j]]), describe(sum));
            sum += a[[i, j]];
        }
        sums[i] = sum;
    }
}

#[test]
fn a_computed_argument_does_not_keep_threads_from_sharing_an_inner_loop() {
    let Some(info) = Child::new().env("ACC_INFO", 1).on_simulator(|_| {
        let a = Array2::from_shape_fn((64, 512), |at| if at == (3, 7) { -1.0 } else { 1.0 });
        let message = on_gpu(Fusion::Never, || panic_message(|| add_rows(&mut [0.0; 64], &a)));
        assert!(message.starts_with("<-1> after {describe(sum)}\n"), "{message}");
    }) else {
        return;
    };
    assert!(info.contains("shares out the loop"), "{info}");
}

#[offload]
fn positions(a: &mut [usize], points: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = points[i].to_usize().unwrap();
    }
}

#[test]
fn a_failed_conversion_starts_with_the_words_of_unwrap() {
    let Some([plain, _, gpu]) = messages(|| positions(&mut [0; 2], &[1.0, -5.0])) else { return };
    assert!(gpu.starts_with(&format!("{plain}: `points[i].to_usize()` is out of range\n")), "{gpu}");
}

struct Settings {
    name: &'static str,
    limit: f64,
}

/// It counts how often its `Deref` runs.
struct Counted<C>(Settings, C);

impl Deref for Counted<AtomicUsize> {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        self.1.fetch_add(1, Relaxed);
        &self.0
    }
}

impl Deref for Counted<Cell<usize>> {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        self.1.set(self.1.get() + 1);
        &self.0
    }
}

fn counted<C: Default>() -> Counted<C> {
    Counted(Settings { name: "gas", limit: 2.0 }, C::default())
}

#[offload]
fn behind_deref(a: &mut [f64], shared: &Counted<AtomicUsize>, own: &Counted<Cell<usize>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        assert!(a[i] >= 0.0, "{} {} {}", shared.name, a[i] * shared.limit, shared.limit);
        assert!(a[i] < 9.0, "{} {}", own.name, own.limit + 1.0);
        if a[i] == 5.0 {
            eprintln!("{i}: {}", shared.name);
        }
        a[i] += 1.0;
    }
    #[acc(serial)]
    {
        assert!(a[0] > 0.0, "{}", own.name);
    }
}

#[test]
fn a_deref_runs_only_for_a_message_that_is_formatted() {
    let derefs = |first: [f64; 3]| {
        let (shared, own) = (counted(), counted());
        behind_deref(&mut starting_with(&first), &shared, &own);
        [shared.1.into_inner(), own.1.get()]
    };
    assert_eq!(compare("no message", || derefs([1.0, 2.0, 3.0])), [0, 0]);
    assert_fails_at("i = 1", || _ = derefs([1.0, -2.0, 3.0]));
    if let Some([plain, multicore, gpu]) = messages(|| _ = derefs([1.0, 9.0, 3.0])) {
        assert_eq!([plain, multicore], ["gas 3", "{own.name} {own.limit + 1.0}"]);
        assert!(gpu.starts_with("gas 3\n"), "{gpu}");
    }
}

#[test]
fn a_deref_runs_once_for_each_printed_line() {
    let printed = same_stderr(|| {
        let shared = counted();
        behind_deref(&mut starting_with(&[5.0, 2.0, 5.0]), &shared, &counted());
        eprintln!("{:?}", shared.1);
    });
    assert!(printed.is_none_or(|text| text == "0: gas\n2: gas\n2\n"));
}

#[offload]
#[derive(Clone, Copy, Debug)]
struct Metres(f64);

impl Deref for Metres {
    type Target = f64;

    fn deref(&self) -> &f64 {
        &self.0
    }
}

#[offload]
fn shorten(lengths: &mut [Metres]) -> String {
    let unit = "m".into();
    #[acc(parallel)]
    for length in lengths.iter_mut() {
        assert!(length.0 > 0.0, "{:?} {:?} {}", *length, **length, String::len(&unit));
        length.0 -= 1.0;
    }
    unit
}

#[test]
fn a_message_with_a_deref_of_a_local_or_a_type_that_is_still_open_compiles() {
    let Some([plain, _, gpu]) = messages(|| _ = shorten(&mut [Metres(-1.0)])) else { return };
    assert_eq!(plain, "Metres(-1.0) -1.0 1");
    assert!(gpu.starts_with("Metres(-1.0) {**length} 1\n"), "{gpu}");
}

#[offload]
fn in_a_closure(a: &mut [f64], settings: &mut Settings) {
    let mut step = || {
        #[acc(parallel)]
        for i in 0..a.len() {
            assert!(a[i] > 0.0, "{} at {i}", settings.name);
            a[i] -= 1.0;
        }
    };
    settings.limit = 0.0;
    step();
}

#[test]
fn a_closure_captures_only_the_field_that_a_message_names() {
    let Some(_device) = device() else { return };
    let message = || panic_message(|| in_a_closure(&mut starting_with(&[1.0, 0.0]), &mut counted::<()>().0));
    assert!(on_gpu(Fusion::Never, message).starts_with("gas at 1\n"));
    assert_eq!(with_target(Target::Multicore, message), "{settings.name} at 1");
}

#[offload]
#[derive(Clone, Copy, Debug)]
struct Arrow(f64, f64);

impl Arrow {
    fn norm(&self) -> f64 {
        self.0.hypot(self.1)
    }
}

impl std::ops::Neg for Arrow {
    type Output = Arrow;

    fn neg(self) -> Arrow {
        Arrow(-self.0, -self.1)
    }
}

impl std::ops::Index<usize> for Arrow {
    type Output = f64;

    fn index(&self, axis: usize) -> &f64 {
        [&self.0, &self.1][axis]
    }
}

#[offload]
fn slopes(a: &mut [f64], arrows: &[Arrow], label: String) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let arrow = arrows[i];
        assert!(arrow.0 != 0.0, "{} {:?} {}", arrows[i].norm(), -arrow, arrow[1]);
        assert!(arrow.1 != 0.0, "{} {}", &label, -arrow.0.abs());
        a[i] = arrow.1 / arrow.0;
    }
}

#[test]
fn a_message_may_use_code_that_is_not_marked() {
    let slopes_with = |last: Arrow| {
        let mut a = [0.0; 2];
        slopes(&mut a, &[Arrow(2.0, 1.0), last], "flat".to_owned());
        a
    };
    assert_eq!(compare("no failure", || slopes_with(Arrow(1.0, 3.0))), [0.5, 3.0]);
    assert_fails_at("i = 1", || _ = slopes_with(Arrow(4.0, 0.0)));
    let Some([plain, multicore, gpu]) = messages(|| _ = slopes_with(Arrow(0.0, 3.0))) else { return };
    assert_eq!([plain, multicore], ["3 Arrow(-0.0, -3.0) 3"; 2]);
    assert!(gpu.starts_with("{arrows[i].norm()} {-arrow} {arrow[1]}\n"), "{gpu}");
}

/// Only the code after the nest says what these hold.
#[offload]
fn with_open_types(a: &mut [f64]) -> (Vec<Rc<u8>>, Option<String>, Option<Rc<u8>>) {
    let (mut log, mut state) = (Vec::new(), (None, 2.0, "gas".to_owned()));
    let last: Option<_> = None;
    let mut step = |owner| {
        #[acc(parallel)]
        for i in 0..a.len() {
            assert!(a[i] < 9.0, "{owner}");
            a[i] += 1.0;
        }
    };
    step(Rc::<str>::from("Ada"));
    #[acc(parallel)]
    for i in 0..a.len() {
        assert!(a[i] < 7.0, "{log:?} {} {} {:?} {}", log.len(), last.is_some(), state.0, state.0.is_some());
        assert!(a[i] > 0.0, "{} {} {}", state.2, state.2.to_uppercase(), describe(state.1));
        a[i] += 1.0;
    }
    log.push(Rc::new(1));
    state.0 = log.pop();
    (log, last, state.0)
}

#[test]
fn a_type_that_is_still_open_may_turn_out_to_be_any() {
    assert_fails_at("i = 1", || _ = with_open_types(&mut starting_with(&[1.0, -3.0])));
}

#[repr(C, packed)]
struct Header {
    version: u8,
    scale: f64,
}

struct Table(Vec<u8>);

const EMPTY: Table = Table(Vec::new());

fn interned(number: &'static f64) -> f64 {
    *number
}

#[deprecated]
fn outdated(i: usize) -> usize {
    i
}

/// For all that accel can tell, it declares a variable of this name.
macro_rules! ignore {
    ($value:expr) => {
        let _ = $value;
    };
}

#[offload]
#[deny(deprecated)]
fn with_odd_places(a: &mut [f64], header: &Header, settings: &'static Settings) {
    ignore!((EMPTY, describe));
    #[acc(parallel)]
    for i in 0..a.len() {
        assert!(a[i] < 9.0, "{} {:?}", describe(header.scale), [a[i]].map(describe));
        #[allow(deprecated)]
        {
            assert!(a[i] > 0.0, "{} {} {:?} {}", header.version + 1, interned(&settings.limit), EMPTY.0, outdated(i));
        }
        a[i] += 1.0;
    }
}

#[test]
fn a_message_may_use_a_packed_field_a_long_borrow_a_constant_and_what_is_allowed_around_it() {
    let (header, settings) = (Header { version: 1, scale: 0.5 }, &Settings { name: "gas", limit: 2.0 });
    assert_fails_at("i = 1", || with_odd_places(&mut starting_with(&[1.0, -3.0]), &header, settings));
}

/// The total hides the parameter.
#[offload]
#[allow(unused_variables)]
fn folded(a: &[f64], most: f64) -> f64 {
    #[acc(parallel)]
    a.iter().fold(0.0_f64, |most, &x| {
        assert!(x > 0.0, "{x} after {most:.1} or {}", most + 1.0);
        most.max(x)
    })
}

#[offload]
fn with_two_limits(a: &mut [f64]) {
    const LIMIT: f64 = 1.0;
    #[acc(parallel)]
    for i in 0..a.len() {
        assert!(a[i] > 0.0, "{} of {LIMIT}", a[i]);
        {
            const LIMIT: f64 = 2.0;
            assert!(a[i] < LIMIT, "{} of {LIMIT}", a[i]);
            a[i] *= LIMIT;
        }
    }
}

#[offload]
#[allow(unused_assignments)]
fn take_tickets(tickets: &mut [u32], counts: &mut [u32], a: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut ticket = 77;
        #[acc(atomic)]
        {
            ticket = counts[i % 2];
            counts[i % 2] += if a[i] > 0.0 { 1 } else { panic!("{} at {ticket}", a[i]) };
        }
        tickets[i] = ticket;
    }
}

#[offload]
#[allow(non_snake_case)]
fn with_capital_binding(a: &mut [f64], choice: Option<u32>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        match choice {
            None => a[i] = 0.0,
            Other => assert!(a[i] > 0.0, "{} for {Other:?}", a[i]),
        }
    }
}

#[track_caller]
fn assert_fails_with(expected: &str, work: impl Fn()) {
    let Some([_, multicore, gpu]) = messages(work) else { return };
    assert_eq!(multicore, expected);
    assert!(gpu.starts_with(&format!("{expected}\n")), "{gpu}");
}

#[test]
fn a_name_that_would_have_another_value_is_its_source_text() {
    let a = || starting_with(&[1.0, -3.0]);
    assert_fails_with("-3 after {most} or {most + 1.0}", || _ = folded(&a(), 100.0));
    assert_fails_with("-3 of {LIMIT}", || with_two_limits(&mut a()));
    assert_fails_with("3 of 2", || with_two_limits(&mut starting_with(&[1.0, 3.0])));
    assert_fails_with("-3 at {ticket}", || take_tickets(&mut [0; N], &mut [0; 2], &a()));
    assert_fails_with("-3 for {Other}", || with_capital_binding(&mut a(), Some(1)));
}
