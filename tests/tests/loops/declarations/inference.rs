//! The typed copy spells some calls otherwise for the sake of their errors. Valid ones still mean the same.

use std::ops::Range;

use accel_runtime::{Offload, offload};
use accel_tests::compare;

#[offload]
#[derive(Clone)]
enum Stretch {
    Inside(Range<usize>),
    Outside(Range<usize>),
    Nowhere,
}

#[offload]
#[derive(Clone, Copy)]
struct Maybe<T>(Option<T>);

#[offload(routine)]
impl<T: Offload + Copy> Maybe<T> {
    fn or_rather(&self, other: T) -> T {
        other
    }
}

#[offload(routine)]
fn earlier<'a>(first: &'a [f64], _second: &'a [f64]) -> &'a [f64] {
    first
}

#[offload]
#[derive(Clone, Copy)]
struct Chooser(bool);

#[offload(routine)]
impl Chooser {
    fn pick<'a>(&self, pairs: &'a [[f64; 2]; 2]) -> &'a [f64; 2] {
        &pairs[usize::from(self.0)]
    }
}

#[deprecated]
#[offload(routine)]
fn square(x: f64) -> f64 {
    x * x
}

#[offload]
fn clamped(a: &[f64]) -> [f64; 2] {
    let mut out = [0.0; 2];
    #[acc(parallel)]
    for i in 0..2 {
        let count = 1.max(a.iter().filter(|x| **x > 9.0).count());
        #[allow(deprecated)]
        let squares: f64 = a.iter().copied().map(square).sum();
        out[i] = 0.5_f64.max(a.iter().map(|x| x * 2.0).sum()) + 10.0_f64.powi(i as i32) + count as f64 + squares;
    }
    out
}

#[offload]
fn is_somewhere(a: &[f64]) -> [bool; 3] {
    let mut out = [false; 3];
    #[acc(parallel)]
    for i in 0..3 {
        let far = if a[i] < 0.0 { Stretch::Outside(i..9) } else { Stretch::Nowhere };
        let stretch = if a[i] > 0.0 { Stretch::Inside(0..i) } else { far };
        out[i] = !matches!(stretch, Stretch::Nowhere);
    }
    out
}

#[offload]
fn coerced(a: &[f64]) -> [f64; 2] {
    let mut out = [0.0; 2];
    #[acc(parallel)]
    for i in 0..2 {
        let pair = [1.0, 2.0];
        let folded: &[f64] = a.chunks(2).fold(&pair, earlier);
        let nothing = Maybe(None);
        let other: &[f64] = nothing.or_rather(&pair);
        let pairs = [pair, [100.0; 2]];
        let picked: &[f64] = Chooser(true).pick(&pairs);
        out[i] = picked[i] + folded[i] + other[i] + nothing.or_rather(a)[i];
    }
    out
}

#[test]
fn a_method_of_a_literal_takes_any_argument() {
    assert_eq!(compare("clamped", || clamped(&[1.0, 2.0])), [13.0, 22.0]);
}

#[test]
fn a_variant_is_made_whatever_it_holds() {
    assert_eq!(compare("is_somewhere", || is_somewhere(&[1.0, 0.0, -1.0])), [true, false, true]);
}

#[test]
fn the_type_that_is_expected_of_a_result_coerces_an_argument() {
    assert_eq!(compare("coerced", || coerced(&[10.0, 20.0])), [112.0, 124.0]);
}
