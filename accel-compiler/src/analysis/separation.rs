//! Guesses whether some sizes could make two indices differ whenever the values of a level do.

use std::collections::{BTreeMap, BTreeSet};

use super::{Access, Pairs, Poly, Program};
use crate::ir::{Inst, Op, Value};

type Terms = BTreeMap<Value, Poly>;

/// The indices on one axis that differ only in their offsets.
#[derive(Default)]
struct Shifted<'a> {
    stores: Vec<&'a Access>,
    /// The offsets of the stores, and the offsets of the other accesses.
    offsets: [BTreeSet<Poly>; 2],
}

/// All that matters of an index when it is compared with one that has different terms.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Traits {
    /// A step of the level may move the index by more than one element.
    is_wide: bool,
    /// The index changes with the level in a way that is not linear.
    is_opaque: bool,
    /// Each opaque term only picks a row, as in `a[row * n + i]`, where `i` tells the iterations apart in any row.
    only_picks_rows: bool,
}

impl Traits {
    fn may_separate(self, other: Traits) -> bool {
        self.is_wide && other.is_wide
            || !self.is_opaque && !other.is_opaque
            || self.only_picks_rows && other.only_picks_rows
    }
}

impl Shifted<'_> {
    fn has_constant_gap(&self) -> bool {
        let starts: BTreeSet<Poly> = self.offsets[1].iter().map(Poly::without_constant).collect();
        self.offsets[0].iter().any(|offset| starts.contains(&offset.without_constant()))
    }

    /// Whether a store is a multiple of `step` away from another access, and not in the same place.
    fn has_gap_of_whole_steps(&self, step: i128) -> bool {
        let lane = |offset: &Poly| (offset.without_constant(), offset.constant_part().rem_euclid(step));
        let mut lanes = BTreeMap::<_, Vec<&Poly>>::new();
        self.offsets[1].iter().for_each(|offset| lanes.entry(lane(offset)).or_default().push(offset));
        self.offsets[0].iter().any(|offset| lanes.get(&lane(offset)).is_some_and(|others| *others != [offset]))
    }

    fn has_gap_of_few_steps(&self, step: &Poly) -> bool {
        let moves = || (1..=8).flat_map(|steps| [steps, -steps]);
        let mut moved = self.offsets[0].iter().flat_map(|offset| moves().flat_map(|by| offset.add_scaled(by, step)));
        moved.any(|offset| self.offsets[1].contains(&offset))
    }
}

impl Program {
    /// Whether one axis may keep all the pairs apart in different iterations of `level`.
    pub(super) fn may_separate(&self, level: Value, pairs: Pairs) -> bool {
        (0..pairs[0][0].indices.len()).any(|axis| self.axis_may_separate(level, axis, pairs))
    }

    fn axis_may_separate(&self, level: Value, axis: usize, pairs: Pairs) -> bool {
        let mut classes = BTreeMap::<Terms, Shifted>::new();
        for (side, accesses) in pairs.into_iter().enumerate() {
            for access in accesses {
                let Some(form) = self.form(access.indices[axis]).renamed(&self.twins) else { continue };
                let class = classes.entry(form.terms).or_default();
                class.offsets[side].insert(form.offset);
                class.stores.extend((side == 0).then_some(access));
            }
        }
        let across_classes = || {
            let [stores, others] = [0, 1].map(|side| {
                let used = classes.iter().filter(|(_, class)| !class.offsets[side].is_empty());
                used.map(|(terms, _)| self.traits(level, terms)).collect::<BTreeSet<_>>()
            });
            stores.iter().all(|store| others.iter().all(|other| store.may_separate(*other)))
        };
        let mut of_both = classes.iter().filter(|(_, class)| !class.offsets.iter().any(BTreeSet::is_empty));
        (classes.len() == 1 || across_classes())
            && of_both.all(|(terms, class)| self.shifts_may_separate(level, terms, class))
    }

    fn traits(&self, level: Value, terms: &Terms) -> Traits {
        let opaque = || self.followers(level, terms).filter(|atom| !self.is_plain_loop(*atom));
        Traits {
            is_wide: is_wide(level, terms),
            is_opaque: opaque().next().is_some(),
            only_picks_rows: terms.contains_key(&level) && opaque().all(|atom| picks_a_row(level, terms, atom)),
        }
    }

    fn shifts_may_separate(&self, level: Value, terms: &Terms, class: &Shifted) -> bool {
        if self.followers(level, terms).next().is_some() {
            let is_harmless = |atom: Value| {
                self.is_plain_loop(atom)
                    || picks_a_row(level, terms, atom)
                    || class.stores.iter().all(|store| self.may_be_undone(atom, store))
            };
            return is_wide(level, terms)
                || self.followers(level, terms).all(is_harmless) && !class.has_gap_of_whole_steps(1);
        }
        let Some(step) = terms.get(&level) else { return !class.has_constant_gap() };
        let Some(step) = step.as_constant() else { return !class.has_gap_of_few_steps(step) };
        let same_step = |(atom, other): (&Value, &Poly)| {
            *atom != level
                && self.summary.loops.contains_key(atom)
                && other.as_constant().map(i128::abs) == Some(step.abs())
        };
        if terms.iter().any(same_step) { !class.has_constant_gap() } else { !class.has_gap_of_whole_steps(step) }
    }

    /// The other atoms that may change when the level does.
    fn followers(&self, level: Value, terms: &Terms) -> impl Iterator<Item = Value> {
        terms.keys().copied().filter(move |atom| match self.summary.loops.get(atom) {
            Some(header) => *atom != level && !header.is_uniform,
            None => self.causes[atom.0].volatile || self.causes[atom.0].loops.contains(&level),
        })
    }

    /// Whether a guard could recover the operand of `atom` from that atom and the others in the indices of `write`.
    fn may_be_undone(&self, atom: Value, write: &Access) -> bool {
        let Inst::Op(op, operands) = self.nest.inst(atom) else { return false };
        let has_partner = |partner: Op| {
            let mut atoms = write.indices.iter().flat_map(|index| self.form(*index).terms.keys());
            atoms.any(|other| self.is_partner(atom, partner, *other))
        };
        self.causes[atom.0].is_computed()
            && match op {
                Op::Rem | Op::RemEuclid => self.nest.constant(operands[1]).is_none() || has_partner(Op::Div),
                Op::Div => has_partner(Op::Rem),
                _ => *op == Op::Xor,
            }
    }
}

fn is_wide(level: Value, terms: &Terms) -> bool {
    terms.get(&level).is_some_and(|step| step.as_constant().map(i128::abs) != Some(1))
}

fn picks_a_row(level: Value, terms: &Terms, atom: Value) -> bool {
    terms.contains_key(&level) && terms[&atom].as_constant().is_none()
}
