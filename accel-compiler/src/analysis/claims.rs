//! Proves that the elements which a running total indexes are each iteration's own.
//!
//! If a total only ever rises, each `count += n` *claims* the `n` values that it passes, and no other update does.
//! So two accesses never meet if each is within the claim of an update of its own iteration.

use super::{Access, Affine, Interval, Known, Ranges};
use crate::ir::{Inst, Nest, Stmt, Value, instructions, walk};

/// No program lasts for this many steps of its loops.
const MAX_STEPS: i128 = 1 << 56;

/// The terms that are added to the running totals for which `matters`.
pub(super) fn increments_behind(nest: &Nest, matters: impl Fn(Value) -> bool) -> Vec<Value> {
    let total = |(value, inst): (Value, &Inst)| match inst {
        Inst::Running(total, _) if matters(value) => Some(*total),
        _ => None,
    };
    let totals: Vec<usize> = nest.values().filter_map(total).collect();
    let increments = nest.values().filter(|(_, inst)| matches!(inst, Inst::Reduce(own, _) if totals.contains(own)));
    increments.flat_map(|(_, inst)| inst.operands()).collect()
}

/// An index as `scale` times a running total, plus the `rest`.
struct Offset<'a> {
    read: Value,
    total: usize,
    scale: i128,
    rest: Affine,
    known: &'a Known,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Next,
    Previous,
}

impl Ranges<'_> {
    /// Whether, on some axis, each of these accesses is within a claim on one total.
    pub(super) fn are_claimed<'a>(&self, accesses: impl Iterator<Item = (&'a Access, &'a Known)> + Clone) -> bool {
        let on_axis = |axis: usize| {
            let offsets = accesses.clone().map(|(access, known)| self.offset(access.indices[axis], known));
            offsets.collect::<Option<Vec<_>>>().and_then(|offsets| self.fit_claims(&offsets)).unwrap_or(false)
        };
        let rank = accesses.clone().next().map_or(0, |(access, _)| access.indices.len());
        self.program.counting.is_some() && (0..rank).any(on_axis)
    }

    fn offset<'a>(&self, index: Value, known: &'a Known) -> Option<Offset<'a>> {
        let (nest, mut rest) = (&self.program.nest, self.affine(index, known)?);
        let (read, total) = rest.steps.keys().find_map(|atom| match nest.inst(*atom) {
            Inst::Running(total, _) => Some((*atom, *total)),
            _ => None,
        })?;
        Some(Offset { read, total, scale: rest.steps.remove(&read)?, rest, known })
    }

    /// Whether the claims can start at one distance from the total, so that each holds its offset.
    fn fit_claims(&self, offsets: &[Offset]) -> Option<bool> {
        let Offset { total, scale, .. } = offsets[0];
        offsets.iter().all(|offset| (offset.total, offset.scale) == (total, scale)).then_some(())?;
        // With this sign, an index rises as the total moves.
        let sign = self.direction_of(total, scale.abs())? * scale.signum();
        let starts = |offset: &Offset, direction: Direction| {
            let update = neighbouring_update(&self.program.nest, offset.read, total, direction)?;
            let width = Affine::default().add_scaled(sign * scale, &self.increment(update)?)?;
            let rest = Affine::default().add_scaled(sign, &offset.rest)?;
            let [from_start, from_end] = match direction {
                Direction::Next => [rest.clone(), rest.add_scaled(-1, &width)?],
                Direction::Previous => [rest.add_scaled(1, &width)?, rest],
            };
            let [from_start, from_end] = [from_start, from_end].map(|form| offset.known.span(&form, self));
            Some(Interval { low: from_end?.high + 1, high: from_start?.low })
        };
        let fit = |[first, second]: [Direction; 2]| {
            let each = offsets.iter().map(|offset| starts(offset, first).or_else(|| starts(offset, second)));
            each.reduce(|all, next| Some(all?.meet(next?))).flatten().is_some_and(|starts| !starts.is_empty())
        };
        Some(fit([Direction::Next, Direction::Previous]) || fit([Direction::Previous, Direction::Next]))
    }

    /// What an update adds, modulo the size of its type.
    fn increment(&self, update: Value) -> Option<Affine> {
        let nest = &self.program.nest;
        let form = self.affine(nest.inst(update).operands()[0], self.known_at(update)?)?;
        Some(if form.steps.is_empty() {
            Affine { offset: nest.ty(update).signed().wrap(form.offset), ..form }
        } else {
            form
        })
    }

    /// 1 if a total only rises, and -1 if it only falls. Neither it nor `scale` times it may come round to a value again.
    fn direction_of(&self, total: usize, scale: i128) -> Option<i128> {
        let (nest, summary) = (&self.program.nest, &self.program.summary);
        let (fold, ty) = nest.accumulators[total];
        let mut travel = Interval::point(0);
        for (update, _) in nest.values().filter(|(_, inst)| matches!(inst, Inst::Reduce(own, _) if *own == total)) {
            let Some(known) = self.known_at(update) else { continue };
            let (step, context) = (known.span(&self.increment(update)?, self)?, summary.context(update));
            let trips = context.loops.iter().map(|index| self.trips(&summary.loops[index]));
            let count =
                if context.repeats > 0 { MAX_STEPS } else { trips.fold(1, i128::saturating_mul).min(MAX_STEPS) };
            let most = if is_counted_out(nest, update) { MAX_STEPS } else { i128::MAX };
            travel.low = travel.low.checked_add(step.low.min(0).checked_mul(count)?)?;
            travel.high = travel.high.checked_add(step.high.max(0).saturating_mul(count).min(most))?;
        }
        let distance = travel.magnitude();
        let is_steady = fold == crate::ir::Fold::Sum && (travel.low == 0 || travel.high == 0);
        (is_steady && distance >> ty.bits() == 0 && distance.checked_mul(scale)? >> u64::BITS == 0)
            .then_some(if travel.low < 0 { -1 } else { 1 })
    }
}

/// The lists of statements around an instruction, the innermost first, each with the position of the one that holds it.
fn path_to(body: &[Stmt], site: Value) -> Option<Vec<(&[Stmt], usize)>> {
    body.iter().enumerate().find_map(|(position, stmt)| {
        let is_it = *stmt == Stmt::Inst(site);
        let mut path = if is_it { Vec::new() } else { stmt.bodies().find_map(|inner| path_to(inner, site))? };
        path.push((body, position));
        Some(path)
    })
}

/// Whether a `Break` leaves some statements.
fn can_be_left(body: &[Stmt]) -> bool {
    let (mut labels, mut is_left) = (Vec::new(), false);
    walk(body, &mut |stmt| match stmt {
        Stmt::Block(label, _) => labels.push(*label),
        Stmt::Break(label) => is_left |= !labels.contains(label),
        _ => {}
    });
    is_left
}

/// The update of a total that is sure to be the next after a read of it, or the last before.
fn neighbouring_update(nest: &Nest, read: Value, total: usize, direction: Direction) -> Option<Value> {
    let is_update = |value: &Value| matches!(nest.inst(*value), Inst::Reduce(own, _) if *own == total);
    let is_in_the_way = |stmt: &Stmt| {
        let stmt = std::slice::from_ref(stmt);
        instructions(stmt).iter().any(is_update) || direction == Direction::Next && can_be_left(stmt)
    };
    for (body, position) in path_to(&nest.body, read)? {
        if matches!(body[position], Stmt::For(_) | Stmt::Repeat(_)) && is_in_the_way(&body[position]) {
            return None;
        }
        let first = match direction {
            Direction::Next => body[position + 1..].iter().find(|stmt| is_in_the_way(stmt)),
            Direction::Previous => body[..position].iter().rfind(|stmt| is_in_the_way(stmt)),
        };
        match first {
            Some(Stmt::Inst(update)) => return Some(*update),
            Some(_) => return None,
            None => {}
        }
    }
    None
}

/// Whether each time that an update adds `n`, a loop over `0..n` runs to its end.
fn is_counted_out(nest: &Nest, update: Value) -> bool {
    let Some(&[(body, position), ..]) = path_to(&nest.body, update).as_deref() else { return false };
    body.iter().enumerate().any(|(other, stmt)| {
        matches!(stmt, Stmt::For(range) if nest.constant(range.start) == Some(0) && nest.inst(update).operands() == [range.end])
            && !can_be_left(&body[position.min(other)..=position.max(other)])
    })
}
