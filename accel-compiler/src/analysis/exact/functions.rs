//! Functions that are not linear, but whose growth is known: squares, and arrays that never fall.
//!
//! Each result is an unknown. A law ties it to each other result of its function, by the order of their arguments.

use std::collections::BTreeMap;

use super::terms::Term;
use super::{Encoder, Side};
use crate::analysis::Interval;
use crate::analysis::solver::{Constraint, Sum, Unknown};
use crate::ir::{ArrayId, Value};

/// No element of an array that never falls is larger, so that an index which is computed from one does not wrap.
pub(crate) const MAX_OFFSET: i128 = 1 << 44;
/// The most results that are kept of each kind of function. The laws grow with the square of this.
const MAX_RESULTS: usize = 12;

/// The results that the functions have given so far.
#[derive(Default)]
pub(super) struct Functions {
    /// The square of each base. No base is negative.
    squares: BTreeMap<Unknown, Unknown>,
    /// The elements of arrays that never fall, each with its index.
    elements: Vec<(ArrayId, Sum, Term)>,
}

impl Encoder<'_> {
    /// The term for `a * b`. `None` unless one is a constant, or both depend on the same single unknown.
    pub(super) fn product(&mut self, a: &Term, b: &Term) -> Option<Term> {
        let (base, first, second) = match (&a.sum.terms[..], &b.sum.terms[..]) {
            (_, []) => return self.times(a, b.sum.constant),
            ([], _) => return self.times(b, a.sum.constant),
            (&[(base, first)], &[(other, second)]) if base == other => (base, first, second),
            _ => return None,
        };
        let sum = a.sum.times(b.sum.constant)?.add_scaled(a.sum.constant.checked_mul(second)?, &Sum::of(base))?;
        let sum = sum.add_scaled(first.checked_mul(second)?, &Sum::of(self.square(base)?))?;
        Some(Term { range: self.span(&sum)?, sum, clear_bits: 0 })
    }

    fn square(&mut self, base: Unknown) -> Option<Unknown> {
        let (Interval { low, high }, squares) = (self.unknowns[base], &mut self.functions.squares);
        if !squares.contains_key(&base) {
            let has_room = squares.len() < MAX_RESULTS && !squares.values().any(|square| *square == base);
            (has_room && low >= 0 && high <= u32::MAX.into()).then_some(())?;
            squares.insert(base, self.unknowns.len());
            self.unknown(Interval { low: low * low, high: high * high });
        }
        Some(self.functions.squares[&base])
    }

    /// The values of a sum. An unknown and its square are taken together, as one often cancels much of the other.
    pub(super) fn span(&self, sum: &Sum) -> Option<Interval> {
        let squares = &self.functions.squares;
        let add = |total: Interval, &(unknown, factor): &(Unknown, i128)| match squares
            .get(&unknown)
            .map(|square| sum.factor(*square))
            .filter(|factor| *factor != 0)
        {
            Some(of_square) => total.add_scaled(1, parabola([of_square, factor], self.unknowns[unknown])?),
            None if squares.iter().any(|(base, own)| *own == unknown && sum.factor(*base) != 0) => Some(total),
            None => total.add_scaled(factor, self.unknowns[unknown]),
        };
        sum.terms.iter().try_fold(Interval::point(sum.constant), add).filter(|span| span.magnitude() >> 120 == 0)
    }

    /// The term for an element of an array. `None` unless the array is taken never to fall.
    ///
    /// Beyond the elements that the launch checks, the array counts as constant. An index out there is never loaded.
    pub(super) fn element(&mut self, array: ArrayId, indices: &[Value], side: Side) -> Option<Term> {
        let &[index] = indices else { return None };
        let index = self.ranges.rising.contains(&array).then(|| self.exact(index, side))?.sum;
        if let Some((.., known)) = self.functions.elements.iter().find(|(own, at, _)| (*own, at) == (array, &index)) {
            return Some(known.clone());
        }
        let ty = self.ranges.program.nest.element(array);
        let high = if ty.is_float() { MAX_OFFSET } else { Interval::of(ty).high.min(MAX_OFFSET) };
        let element = (self.functions.elements.len() < MAX_RESULTS).then(|| self.unknown(Interval { low: 0, high }))?;
        self.functions.elements.push((array, index, element.clone()));
        Some(element)
    }

    /// The laws of the functions: one constraint for each pair of results of the same function.
    pub(super) fn laws(&self) -> Vec<Constraint> {
        let (Functions { squares, elements }, mut laws) = (&self.functions, Vec::new());
        for (position, (array, i, a)) in elements.iter().enumerate() {
            for (_, j, b) in elements[..position].iter().filter(|(own, ..)| own == array) {
                let [a, b] = [&a.sum, &b.sum];
                laws.push(by_order(
                    [i, j],
                    [Constraint::ordered(a, 0, b), Constraint::equal(a, b), Constraint::ordered(b, 0, a)],
                ));
            }
        }
        for (&x, &a) in squares {
            for (&y, &b) in squares.range(..x) {
                let [less, greater] = [([x, a], [y, b]), ([y, b], [x, a])]
                    .map(|(smaller, larger)| self.growth(smaller, larger).unwrap_or(Constraint::TRUE));
                let [x, y, a, b] = [x, y, a, b].map(Sum::of);
                laws.push(by_order([&x, &y], [less, Constraint::equal(&a, &b), greater]));
            }
        }
        laws
    }

    /// The constraint that bounds the square of `y` by that of a smaller `x`. Each base comes with its square.
    ///
    /// The square of `x + 1` is linear in `x` and its square.
    /// Each further step adds between the least and the greatest slope.
    fn growth(&self, [x, smaller]: [Unknown; 2], [y, larger]: [Unknown; 2]) -> Option<Constraint> {
        let next = Sum::of(smaller).add_scaled(2, &Sum::of(x))?.plus(1)?;
        let steps = Sum::of(y).add_scaled(-1, &Sum::of(x))?.plus(-1)?;
        let [least, most] = [self.unknowns[x].low + 1, self.unknowns[y].high].map(|at| next.add_scaled(2 * at, &steps));
        let larger = Sum::of(larger);
        Some(Constraint::All(vec![Constraint::ordered(&least?, 0, &larger), Constraint::ordered(&larger, 0, &most?)]))
    }
}

/// Says that the first of `constraints` holds if `a < b`, the second if they are equal, and the third otherwise.
fn by_order([a, b]: [&Sum; 2], constraints: [Constraint; 3]) -> Constraint {
    let orders = [Constraint::ordered(a, 1, b), Constraint::equal(a, b), Constraint::ordered(b, 1, a)];
    Constraint::Any(
        orders
            .into_iter()
            .zip(constraints)
            .map(|(order, constraint)| Constraint::All(vec![order, constraint]))
            .collect(),
    )
}

/// The values of `a * x * x + b * x`, where `a` is not 0.
fn parabola([a, b]: [i128; 2], over: Interval) -> Option<Interval> {
    let vertex = (-b * a.signum()).div_euclid(2 * a.abs());
    let points = [over.low, over.high, vertex, vertex + 1].map(|x| x.clamp(over.low, over.high));
    let values = points.map(|x| a.checked_mul(x)?.checked_add(b)?.checked_mul(x).map(Interval::point));
    values.into_iter().reduce(|all, next| Some(all?.hull(next?)))?
}
