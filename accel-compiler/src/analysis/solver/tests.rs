use fastrand::Rng;

use super::{Constraint, Sum};

const UNKNOWNS: usize = 3;
const REACH: i128 = 4;

fn random_constraint(rng: &mut Rng, depth: usize) -> Constraint {
    let largest = if rng.bool() { 2 } else { 9 };
    let terms = (0..UNKNOWNS).map(|unknown| (unknown, rng.i128(-largest..=largest))).filter(|(_, factor)| *factor != 0);
    let sum = Sum { terms: terms.collect(), constant: rng.i128(-12..=12) };
    match rng.usize(..8) {
        0 => Constraint::Zero(sum),
        1 if depth > 0 => Constraint::Any((0..rng.usize(..4)).map(|_| random_constraint(rng, depth - 1)).collect()),
        2 if depth > 0 => Constraint::All((0..rng.usize(..3)).map(|_| random_constraint(rng, depth - 1)).collect()),
        // A thin slab has real points, and often no integer ones.
        3 | 4 => Constraint::All(vec![
            Constraint::ordered(&sum, -rng.i128(1..4), &Sum::default()),
            Constraint::NotNegative(sum),
        ]),
        _ => Constraint::NotNegative(sum),
    }
}

fn holds(constraint: &Constraint, point: &[i128]) -> bool {
    let value = |sum: &Sum| sum.constant + sum.terms.iter().map(|(at, factor)| point[*at] * factor).sum::<i128>();
    match constraint {
        Constraint::Zero(sum) => value(sum) == 0,
        Constraint::NotNegative(sum) => value(sum) >= 0,
        Constraint::All(parts) => parts.iter().all(|part| holds(part, point)),
        Constraint::Any(parts) => parts.iter().any(|part| holds(part, point)),
    }
}

#[test]
fn it_refutes_only_what_no_point_of_a_box_satisfies_and_nearly_all_of_that() {
    let side = 2 * REACH + 1;
    let points: Vec<[i128; UNKNOWNS]> = (0..side.pow(UNKNOWNS as u32))
        .map(|n| std::array::from_fn(|at| n / side.pow(at as u32) % side - REACH))
        .collect();
    let mut verdicts = [0; 3];
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let limit = |at, sign| Constraint::NotNegative(Sum { terms: vec![(at, sign)], constant: REACH });
        let limits = (0..UNKNOWNS).flat_map(|at| [limit(at, 1), limit(at, -1)]);
        let constraint =
            Constraint::All((0..rng.usize(2..6)).map(|_| random_constraint(&mut rng, 2)).chain(limits).collect());
        let expected = points.iter().any(|point| holds(&constraint, point));
        let verdict = constraint.clone().may_hold();
        assert!(verdict || !expected, "seed {seed}: {constraint:?}");
        verdicts[usize::from(expected) + usize::from(verdict)] += 1;
    }
    let [refuted, missed, satisfied] = verdicts;
    assert!(refuted > 300 && satisfied > 300 && missed < refuted / 50, "{verdicts:?}");
}

#[test]
fn numbers_that_grow_too_large_prove_nothing() {
    let huge = |a: i128, b: i128| Sum { terms: vec![(0, a), (1, b)], constant: 1 << 100 };
    let bounds = [huge((1 << 100) + 1, 3 - (1 << 100)), huge(7 - (1 << 101), (1 << 100) + 5), huge(-3, -1 << 99)];
    assert!(Constraint::All(bounds.map(Constraint::NotNegative).into()).may_hold());
}
