//! Decides whether any integers satisfy linear constraints, by Pugh's Omega test and a search over the alternatives.
//!
//! Only a no is relied on. So a constraint whose numbers grow too large is dropped, and too long a search says yes.

mod shadows;
mod sum;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use shadows::Bound;
pub(crate) use sum::{Sum, Unknown, gcd};

/// Bounds the time of one decision to some milliseconds. A step is one visit to one constraint.
const MAX_STEPS: usize = 30_000;
/// Most decisions take fewer steps than this.
const EASY_STEPS: usize = 1500;

/// A statement about unknown integers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Constraint {
    Zero(Sum),
    NotNegative(Sum),
    All(Vec<Constraint>),
    /// At least one of the constraints holds. The search tries them in the order in which they are given.
    Any(Vec<Constraint>),
}

impl Constraint {
    pub(crate) const TRUE: Constraint = Constraint::All(Vec::new());

    pub(crate) fn equal(a: &Sum, b: &Sum) -> Constraint {
        a.add_scaled(-1, b).map_or(Constraint::TRUE, Constraint::Zero)
    }

    /// The constraint `a + gap <= b`.
    pub(crate) fn ordered(a: &Sum, gap: i128, b: &Sum) -> Constraint {
        b.add_scaled(-1, a).and_then(|excess| excess.plus(-gap)).map_or(Constraint::TRUE, Constraint::NotNegative)
    }

    pub(crate) fn unequal(a: &Sum, b: &Sum) -> Constraint {
        Constraint::Any(vec![Constraint::ordered(a, 1, b), Constraint::ordered(b, 1, a)])
    }

    /// False only if no integers satisfy the constraint.
    pub(crate) fn may_hold(self) -> bool {
        Solver { steps_left: MAX_STEPS, care: Care::Search }.may_hold(System::default(), self)
    }

    /// Puts `unknown + by` in the place of an unknown.
    fn shift(&mut self, unknown: Unknown, by: &Sum) {
        match self {
            Constraint::Zero(sum) | Constraint::NotNegative(sum) => {
                if !shift(sum, unknown, by) {
                    *self = Constraint::TRUE;
                }
            }
            Constraint::All(parts) | Constraint::Any(parts) => {
                parts.iter_mut().for_each(|part| part.shift(unknown, by))
            }
        }
    }

    fn list_unknowns(&self, unknowns: &mut BTreeSet<Unknown>) {
        match self {
            Constraint::Zero(sum) | Constraint::NotNegative(sum) => {
                unknowns.extend(sum.terms.iter().map(|(unknown, _)| unknown))
            }
            Constraint::All(parts) | Constraint::Any(parts) => {
                parts.iter().for_each(|part| part.list_unknowns(unknowns))
            }
        }
    }

    /// Reduces the constraint's sums, and drops the parts that decide nothing. Gives its truth, if that is plain.
    fn simplify(&mut self) -> Option<bool> {
        let is_choice = matches!(self, Constraint::Any(_));
        match self {
            Constraint::Zero(sum) if sum.terms.is_empty() => Some(sum.constant == 0),
            Constraint::Zero(sum) => (!sum.reduce()).then_some(false),
            Constraint::NotNegative(sum) => {
                sum.reduce();
                sum.terms.is_empty().then_some(sum.constant >= 0)
            }
            Constraint::All(parts) | Constraint::Any(parts) => {
                let mut is_decided = false;
                parts.retain_mut(|part| part.simplify().inspect(|truth| is_decided |= *truth == is_choice).is_none());
                (is_decided || parts.is_empty()).then_some(is_decided == is_choice)
            }
        }
    }
}

/// Puts `unknown + by` in the place of an unknown. False if the numbers grow too large.
fn shift(sum: &mut Sum, unknown: Unknown, by: &Sum) -> bool {
    let factor = sum.factor(unknown);
    factor == 0 || sum.add_scaled(factor, by).map(|shifted| *sum = shifted).is_some()
}

/// Constraints that all hold, by their kinds.
#[derive(Clone, Default)]
struct System {
    zeros: Vec<Sum>,
    bounds: Vec<Bound>,
    /// The alternatives of each `Constraint::Any`. At least one constraint of each list holds.
    choices: Vec<Vec<Constraint>>,
}

impl System {
    /// Adds a constraint to the system. False if the constraint is plainly false.
    fn add(&mut self, mut constraint: Constraint) -> bool {
        if let Some(truth) = constraint.simplify() {
            return truth;
        }
        match constraint {
            Constraint::Zero(sum) => self.zeros.push(sum),
            Constraint::NotNegative(sum) => self.bounds.push(sum.into()),
            Constraint::Any(options) if options.len() > 1 => self.choices.push(options),
            Constraint::All(parts) | Constraint::Any(parts) => return parts.into_iter().all(|part| self.add(part)),
        }
        true
    }

    fn len(&self) -> usize {
        self.zeros.len() + self.bounds.len() + self.choices.len()
    }

    /// Uses up one equation, which removes an unknown. False if it has no solution.
    ///
    /// This is Euclid's algorithm: each change of unknowns leaves smaller factors, until one is 1.
    fn solve_equation(&mut self) -> bool {
        let least = |sum: &Sum| sum.terms.iter().copied().min_by_key(|(_, factor)| factor.abs());
        let simplest = (0..self.zeros.len()).min_by_key(|it| least(&self.zeros[*it]).map(|(_, factor)| factor.abs()));
        let mut equation = self.zeros.remove(simplest.expect("there is an equation"));
        if !equation.reduce() {
            return false;
        }
        while let Some((unknown, factor)) = least(&equation) {
            let nearest = |number: i128| -(2 * number + factor.abs()).div_euclid(2 * factor.abs()) * factor.signum();
            let terms = equation.terms.iter().filter(|(own, _)| *own != unknown || factor.abs() == 1);
            let terms = terms.map(|(own, factor)| (*own, nearest(*factor))).filter(|(_, factor)| *factor != 0);
            let by = Sum { terms: terms.collect(), constant: nearest(equation.constant) };
            if !shift(&mut equation, unknown, &by) {
                return true;
            }
            self.zeros.retain_mut(|sum| shift(sum, unknown, &by));
            self.bounds.retain_mut(|bound| shift(&mut bound.sum, unknown, &by));
            self.choices.iter_mut().flatten().for_each(|option| option.shift(unknown, &by));
        }
        equation.constant == 0
    }
}

/// How closely the solver looks at bounds.
#[derive(Clone, Copy, PartialEq)]
enum Care {
    /// The solver looks roughly while choices remain, and then exactly.
    Search,
    /// The solver looks at real shadows alone, which is far quicker.
    Rough,
    Exact,
}

struct Solver {
    steps_left: usize,
    care: Care,
}

impl Solver {
    /// Uses up some steps. False once there are none left.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps + 1);
        self.steps_left > 0
    }

    /// False only if no integers satisfy both `system` and `constraint`.
    fn may_hold(&mut self, mut system: System, constraint: Constraint) -> bool {
        if !system.add(constraint) {
            return false;
        }
        loop {
            while !system.zeros.is_empty() {
                if !self.spend(system.len()) {
                    return true;
                }
                if !system.solve_equation() {
                    return false;
                }
            }
            let choices = std::mem::take(&mut system.choices);
            if !choices.into_iter().all(|choice| system.add(Constraint::Any(choice))) || !system.tidy_bounds() {
                return false;
            }
            if system.zeros.is_empty() && !system.choices.is_empty() {
                system.drop_bystanders();
                if !system.tidy_bounds() {
                    return false;
                }
            }
            if system.zeros.is_empty() {
                break;
            }
        }
        if system.choices.is_empty() && self.care != Care::Search {
            return self.bounds_may_hold(system.bounds);
        }
        if !self.with(Care::Rough, |this| this.bounds_may_hold(system.bounds.clone())) {
            return false;
        }
        if system.choices.is_empty() {
            return self.finally_may_hold(system.bounds);
        }
        let options = if self.is_struggling() { self.fewest_options(&mut system) } else { system.choices.remove(0) };
        options.into_iter().any(|option| !self.spend(system.len()) || self.may_hold(system.clone(), option))
    }

    /// Decides bounds exactly, but in few steps: those that have real solutions mostly have integer ones too.
    fn finally_may_hold(&mut self, bounds: Vec<Bound>) -> bool {
        let spare = self.steps_left.saturating_sub(EASY_STEPS);
        self.steps_left -= spare;
        let verdict = self.with(Care::Exact, |this| this.bounds_may_hold(bounds));
        self.steps_left += spare;
        verdict
    }

    fn with(&mut self, care: Care, decide: impl FnOnce(&mut Solver) -> bool) -> bool {
        let before = std::mem::replace(&mut self.care, care);
        let verdict = decide(self);
        self.care = before;
        verdict
    }

    fn is_struggling(&self) -> bool {
        self.steps_left < MAX_STEPS / 2
    }

    /// Removes the choice in which the bounds leave the fewest options open, and gives those options.
    ///
    /// Finding it costs more than taking the first,
    /// but a choice that does not matter doubles the work of all later ones.
    fn fewest_options(&mut self, system: &mut System) -> Vec<Constraint> {
        let (bounds, mut best) = (System { bounds: system.bounds.clone(), ..System::default() }, 0);
        for position in 0..system.choices.len() {
            system.choices[position]
                .retain(|it| self.with(Care::Rough, |this| this.may_hold(bounds.clone(), it.clone())));
            if system.choices[position].len() < system.choices[best].len() {
                best = position;
            }
            if system.choices[best].len() < 2 {
                break;
            }
        }
        system.choices.remove(best)
    }
}
