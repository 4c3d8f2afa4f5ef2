//! Proves that two accesses never meet in different iterations.
//!
//! It supposes that they do meet, and collects the atoms that must then be equal in the two, until
//! the levels are among them or an index is seen to differ.
//!
//! Each side may be many accesses, so that one proof serves all their pairs. What it uses of a side then
//! holds for each of them: an interval is around all of theirs, and a term counts as shared only if all have it.
//!
//! It is quick, and serves most nests. A single pair that it fails on goes to the [exact](super::exact) proof.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::solver::gcd;
use super::{Access, Affine, Group, Interval, Known, Pairs, Program, Ranges, only};
use crate::ir::{Inst, Op, Value};

/// The accesses on one side of a proof, each with what holds there.
type Side<'a> = &'a [(&'a Access, &'a Known)];

/// For each side, an item for each of its accesses.
type Each<T> = [Group<T>; 2];

impl Program {
    /// The levels on which two accesses that meet are known to agree: by `iter_mut`, or on the author's word.
    pub(crate) fn granted(&self, levels: &[Value], pairs: Pairs, trusting: bool) -> Vec<Value> {
        let is_exclusive = self.nest.arrays[pairs[0][0].array.0].exclusive;
        let count = (self.nest.vouched * usize::from(trusting)).max(is_exclusive.into());
        let holds_all = |level: &&Value| {
            pairs.into_iter().flatten().all(|access| self.summary.context(access.site).loops.contains(level))
        };
        levels.iter().take(count).filter(holds_all).copied().collect()
    }
}

impl Ranges<'_> {
    /// Whether each pair touches one element only in iterations that agree on all of `levels`.
    ///
    /// It takes the author's word for the levels that are vouched for.
    pub(crate) fn independent(&self, levels: &[Value], pairs: Pairs) -> bool {
        self.plainly_independent(levels, pairs)
            || matches!(pairs, [&[store], &[other]] if self.exactly_independent(levels, [store, other]))
    }

    /// Like `independent`, but by the quick proof alone.
    pub(crate) fn plainly_independent(&self, levels: &[Value], pairs: Pairs) -> bool {
        let Some(reached) = only(pairs, |access| self.known_at(access.site).is_some()) else { return true };
        let sides: Each<_> = reached
            .each_ref()
            .map(|side| side.iter().filter_map(|access| Some((*access, self.known_at(access.site)?))).collect());
        let sides = sides.each_ref().map(Group::as_slice);
        let are_apart = |axis: usize| differ(sides, |access, known| Some(self.bounds(access.indices[axis], known)));
        (0..pairs[0][0].indices.len()).any(are_apart)
            || self.are_claimed(sides.iter().flat_map(|side| side.iter().copied()))
            || self.independent_given(sides, levels, self.program.granted(levels, [&reached[0], &reached[1]], true))
    }

    /// Like `plainly_independent`, but as if each access ran in every iteration, and without the author's word.
    pub(crate) fn independent_everywhere(&self, levels: &[Value], pairs: Pairs) -> bool {
        let anywhere = Known::default();
        let sides: Each<_> = pairs.map(|side| side.iter().map(|access| (*access, &anywhere)).collect());
        self.independent_given([&sides[0], &sides[1]], levels, self.program.granted(levels, pairs, false))
    }

    fn independent_given(&self, sides: [Side; 2], levels: &[Value], granted: Vec<Value>) -> bool {
        let rank = sides[0][0].0.indices.len();
        let mut equal = BTreeSet::new();
        let mut attempt = |from_starts: bool| {
            let (agreed, own_atoms, equations) = (granted.iter().copied().collect(), BTreeMap::new(), Vec::new());
            let mut meeting = Meeting { ranges: self, sides, from_starts, own_atoms, agreed, equations };
            (0..rank).for_each(|axis| meeting.equate(meeting.each(|at| meeting.access(at).indices[axis])));
            // The variable of a loop over a block tells which block it is in.
            equal.iter().for_each(|index| meeting.equate(meeting.each(|_| *index)));
            let is_settled = meeting.settles(levels);
            equal = meeting.agreed;
            equal.retain(|atom| self.program.summary.loops.contains_key(atom));
            is_settled
        };
        attempt(false)
            || self.program.summary.has_varying_bounds && attempt(true)
            || (0..rank).any(|a| (0..a).any(|b| self.across_a_diagonal(sides, [a, b])))
    }

    /// Whether the difference between two of the indices tells the sides apart, as in `a[[i, j]] = a[[j, i]]`.
    fn across_a_diagonal(&self, sides: [Side; 2], axes: [usize; 2]) -> bool {
        differ(sides, |access, known| {
            let [a, b] = axes.map(|axis| self.exact(access.indices[axis], known));
            known.span(&a?.0.add_scaled(-1, &b?.0)?, self)
        })
    }
}

/// Whether some quantity of an access, which stays within `span`, is never the same on both sides.
fn differ(sides: [Side; 2], span: impl Fn(&Access, &Known) -> Option<Interval>) -> bool {
    let [first, second] = sides.map(|side| around(side.iter().map(|(access, known)| span(access, known))));
    first.zip(second).is_some_and(|(first, second)| first.meet(second).is_empty())
}

/// The hull of some intervals, if all are known.
fn around(intervals: impl Iterator<Item = Option<Interval>>) -> Option<Interval> {
    intervals.reduce(|all, next| Some(all?.hull(next?)))?
}

/// An access of a [`Meeting`]: its side, and its position there.
type At = (usize, usize);

/// A value at each access, with its form. When two accesses meet, their values are equal.
struct Equation {
    values: Each<Value>,
    forms: Each<Affine>,
}

struct Meeting<'a> {
    ranges: &'a Ranges<'a>,
    sides: [Side<'a>; 2],
    /// Whether, in the equations, the variable of a loop with a varying start stands for its distance from that start.
    from_starts: bool,
    /// The equations name an atom by its first twin. This maps that name to the twin that each access computes.
    own_atoms: BTreeMap<(At, Value), Value>,
    agreed: BTreeSet<Value>,
    /// The equations so far, sorted by their values.
    equations: Vec<Rc<Equation>>,
}

impl Meeting<'_> {
    fn access(&self, (side, position): At) -> &Access {
        self.sides[side][position].0
    }

    fn known(&self, (side, position): At) -> &Known {
        self.sides[side][position].1
    }

    fn side(&self, side: usize) -> impl Iterator<Item = At> + use<> {
        (0..self.sides[side].len()).map(move |position| (side, position))
    }

    fn each<T>(&self, item: impl Fn(At) -> T) -> Each<T> {
        [0, 1].map(|side| self.side(side).map(&item).collect())
    }

    fn equate(&mut self, values: Each<Value>) {
        let Err(position) = self.equations.binary_search_by(|known| known.values.cmp(&values)) else { return };
        let forms = [0, 1].map(|side| self.side(side).map(|at| self.form(values[side][at.1], at)).collect());
        if let [Some(first), Some(second)] = forms {
            self.equations.insert(position, Rc::new(Equation { values, forms: [first, second] }));
        }
    }

    fn form(&mut self, value: Value, at: At) -> Option<Affine> {
        let mut form = self.ranges.affine(value, self.known(at))?;
        // A loop's start has only earlier atoms in it, so one pass from the last atom to the first replaces them all.
        let mut before = Value(usize::MAX);
        while let Some((&atom, &step)) = form.steps.range(..before).next_back() {
            if let Some(start) = self.start(atom) {
                form = form.add_scaled(step, &self.ranges.exact(start, self.known(at))?.0)?;
            }
            before = atom;
        }
        let constant = Affine { offset: form.offset, ..Affine::default() };
        form.steps.iter().try_fold(constant, |sum, (atom, step)| {
            let twin = self.ranges.program.twins[atom.0];
            self.own_atoms.insert((at, twin), *atom);
            sum.add_scaled(*step, &Affine { steps: [(twin, 1)].into(), offset: 0 })
        })
    }

    fn own(&self, atom: Value, at: At) -> Value {
        self.own_atoms.get(&(at, atom)).copied().unwrap_or(atom)
    }

    /// The start of a loop, if the equations measure `atom`, its variable, from there.
    fn start(&self, atom: Value) -> Option<Value> {
        let header = self.ranges.program.summary.loops.get(&atom)?;
        (self.from_starts && !header.is_uniform).then_some(header.start)
    }

    fn interval(&self, atom: Value, at: At) -> Interval {
        match self.start(atom) {
            Some(_) => Interval { low: 0, high: self.ranges.trips(&self.ranges.program.summary.loops[&atom]) - 1 },
            None => self.ranges.interval(self.own(atom, at), self.known(at)),
        }
    }

    /// The range of a sum of multiples of atoms. A condition may bound the sum, as the end of a stepped loop does.
    fn span(&self, mut terms: impl Iterator<Item = (Value, i128)>, at: At) -> Option<Interval> {
        if self.from_starts {
            return terms
                .try_fold(Interval::point(0), |sum, (atom, step)| sum.add_scaled(step, self.interval(atom, at)));
        }
        let steps = terms.map(|(atom, step)| (self.own(atom, at), step)).collect();
        self.known(at).span(&Affine { steps, offset: 0 }, self.ranges)
    }

    /// Whether what the atom stands for in the equations is the same at both accesses.
    fn cancels(&self, atom: Value) -> bool {
        let is_one_number = || {
            let number = Interval::point(self.interval(atom, (0, 0)).low);
            self.side(0).chain(self.side(1)).all(|at| self.interval(atom, at) == number)
        };
        self.agreed.contains(&atom)
            || is_one_number()
            || !self.ranges.program.summary.loops.contains_key(&atom) && self.follows(atom)
    }

    /// Whether all that the value is computed from is the same at both accesses.
    fn follows(&self, value: Value) -> bool {
        let causes = &self.ranges.program.causes[value.0];
        !causes.volatile && causes.loops.iter().all(|index| self.agrees(*index))
    }

    /// Whether a loop's variable is the same at both accesses.
    fn agrees(&self, index: Value) -> bool {
        self.cancels(index) && self.start(index).is_none_or(|start| self.follows(start))
    }

    fn settles(&mut self, levels: &[Value]) -> bool {
        // A granted level agrees in its variable. That says nothing of its distance from a start that may differ.
        if self.agreed.iter().any(|level| self.start(*level).is_some_and(|start| !self.follows(start))) {
            return false;
        }
        while !levels.iter().all(|level| self.agrees(*level)) {
            let before = self.agreed.len() + self.equations.len();
            for equation in self.equations.clone() {
                if self.solve(&equation).is_some_and(|is_possible| !is_possible) {
                    return true;
                }
                shared_atoms(&equation).for_each(|atom| self.undo(atom));
            }
            if self.agreed.len() + self.equations.len() == before {
                return false;
            }
        }
        true
    }

    /// Notes as agreed each atom that moves the value further in one step than all else together could make up.
    ///
    /// Says whether the equation can hold. `None` if the forms are so large that they could be equal by wrapping.
    fn solve(&mut self, Equation { values, forms }: &Equation) -> Option<bool> {
        let is_shared =
            |(atom, step): &(Value, i128)| forms.iter().flatten().all(|form| form.steps.get(atom) == Some(step));
        let terms = forms[0][0].steps.iter().map(|(atom, step)| (*atom, *step));
        let (cancelled, shared): (Group<_>, Group<_>) =
            terms.filter(is_shared).partition(|(atom, _)| self.cancels(*atom));
        let open = |(side, position): At| {
            let terms = forms[side][position].steps.iter().map(|(atom, step)| (*atom, *step));
            terms.filter(|term| !cancelled.contains(term))
        };
        let offset = |(side, position): At| Interval::point(forms[side][position].offset);
        let across = |span: &dyn Fn(At) -> Option<Interval>| {
            around(self.side(0).map(span))?.add_scaled(-1, around(self.side(1).map(span))?)
        };
        let difference = |except: Option<Value>| {
            across(&|at| offset(at).add_scaled(1, self.span(open(at).filter(|(atom, _)| Some(*atom) != except), at)?))
        };
        let gap = across(&|at| Some(offset(at)))?;
        let whole = difference(None)
            .filter(|whole| whole.magnitude() >> self.ranges.program.nest.ty(values[0][0]).bits() == 0)?;
        let steps = self.side(0).chain(self.side(1)).flat_map(open);
        let divisor = steps.fold(0, |divisor, (_, step)| gcd(divisor, step.unsigned_abs()));
        let dominates = |(atom, step): &(Value, i128)| {
            difference(Some(*atom)).is_some_and(|rest| rest.magnitude() < step.saturating_abs())
        };
        let settled: Vec<Value> = shared.into_iter().filter(dominates).map(|(atom, _)| atom).collect();
        self.agreed.extend(settled);
        Some(whole.contains(0) && gap.has_multiple_of(divisor))
    }

    /// If an atom is the same at both accesses and its operation loses nothing, equates its first operand too.
    fn undo(&mut self, atom: Value) {
        let nest = &self.ranges.program.nest;
        let Inst::Op(op, operands) = nest.inst(atom) else { return };
        let &[operand, fixed] = operands.as_slice() else { return };
        if !self.cancels(atom) || !self.follows(fixed) || nest.ty(operand).is_float() {
            return;
        }
        let own_operand = |at: At, position: usize| nest.inst(self.own(atom, at)).operands()[position];
        let [values, moduli] = [0, 1].map(|position| {
            let accesses = self.side(0).chain(self.side(1));
            around(accesses.map(|at| Some(self.ranges.bounds(own_operand(at, position), self.known(at)))))
        });
        let is_within_a_period =
            values.zip(moduli).is_some_and(|(values, moduli)| values.high - values.low < moduli.low);
        let has_quotient = || {
            let mut known = self.equations.iter().flat_map(|equation| shared_atoms(equation));
            known.any(|other| self.ranges.program.is_partner(atom, Op::Div, other) && self.cancels(other))
        };
        let is_injective = match op {
            Op::Rem | Op::RemEuclid if is_within_a_period => true,
            Op::Rem => has_quotient(),
            _ => *op == Op::Xor,
        };
        if is_injective {
            self.equate(self.each(|at| own_operand(at, 0)));
        }
    }
}

/// The atoms that all of an equation's forms have. Only these are sure to have been computed in both iterations.
fn shared_atoms(Equation { forms, .. }: &Equation) -> impl Iterator<Item = Value> {
    forms[0][0].steps.keys().copied().filter(|atom| forms.iter().flatten().all(|form| form.steps.contains_key(atom)))
}
