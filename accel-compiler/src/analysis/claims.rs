//! Proves that the elements which a running total indexes are each iteration's own.
//!
//! If a total only ever rises, each `count += n` *claims* the `n` values that it passes, and no other update does.
//! So two accesses never meet if each is within the claim of an update of its own iteration. Likewise an atomic counter
//! that only rises gives each *ticket* once.

use super::{Access, Affine, Interval, Known, Ranges};
use crate::ir::{Fold, Inst, Nest, Stmt, Type, Value, furthest_exit, instructions};

/// No program lasts for this many steps of its loops.
const MAX_STEPS: i128 = 1 << 56;

/// The terms that are added to each running total that has a read which `matters` accepts.
pub(super) fn increments_behind(nest: &Nest, matters: impl Fn(Value) -> bool) -> Vec<Value> {
    let total = |(value, inst): (Value, &Inst)| match inst {
        Inst::Running(total, _) if matters(value) => Some(*total),
        _ => None,
    };
    let totals: Vec<usize> = nest.values().filter_map(total).collect();
    let increments = nest.values().filter(|(_, inst)| matches!(inst, Inst::Reduce(own, _) if totals.contains(own)));
    increments.flat_map(|(_, inst)| inst.operands()).collect()
}

/// An index as `scale` times a running total, plus something between the two `limits`.
struct Offset<'a> {
    /// A point at which the total has the value that the index uses.
    point: Value,
    total: usize,
    scale: i128,
    limits: [Affine; 2],
    known: &'a Known,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Next,
    Previous,
}

impl Ranges<'_> {
    /// Whether each of these accesses holds a ticket, or on some axis is within a claim on one total.
    pub(super) fn are_claimed<'a>(&self, accesses: impl Iterator<Item = (&'a Access, &'a Known)> + Clone) -> bool {
        let Some((first, known)) = accesses.clone().next() else { return false };
        let on_axis = |axis: usize| {
            let offsets = accesses.clone().map(|(access, known)| self.offset(access, axis, known));
            offsets.collect::<Option<Vec<_>>>().and_then(|offsets| self.fit_claims(&offsets)).unwrap_or(false)
        };
        let is_alike = |(access, _): (&Access, &Known)| access.site == first.site;
        self.program.counting.is_some() && (0..first.indices.len()).any(on_axis)
            || accesses.clone().all(is_alike) && self.holds_ticket(first, known).unwrap_or(false)
    }

    /// Whether the element of `access` determines a ticket: which counter was updated, and what was captured from it.
    fn holds_ticket(&self, access: &Access, known: &Known) -> Option<bool> {
        let nest = &self.program.nest;
        let is_captured = |atom: &&Value| matches!(nest.inst(**atom), Inst::Store(..));
        let ticket =
            *access.indices.iter().flat_map(|index| self.program.form(*index).terms.keys()).find(is_captured)?;
        let (counters, cell) = nest.inst(ticket).access()?;
        let forms =
            |values: &[Value]| values.iter().map(|it| Some(self.exact(*it, known)?.0)).collect::<Option<Vec<_>>>();
        let (mut axes, mut open) = (forms(&access.indices)?, forms(&[cell, &[ticket]].concat())?);
        open.retain(|form| !form.steps.is_empty());
        // The rest of an axis once a multiple of `number` is taken out, if one step of that number outweighs the rest.
        let rest = |axis: &Affine, number: &Affine| {
            let (atom, step) = number.steps.first_key_value()?;
            let scale = axis.steps.get(atom)?.checked_div(*step)?;
            let rest = axis.add_scaled(-scale, number)?;
            known.span(&rest, self).filter(|span| span.high - span.low < scale.abs()).map(|_| rest)
        };
        while !open.is_empty() {
            let mut pairs = (0..open.len()).flat_map(|number| (0..axes.len()).map(move |axis| (number, axis)));
            let (number, rest) = pairs.find_map(|(number, axis)| Some((number, rest(&axes[axis], &open[number])?)))?;
            open.remove(number);
            axes.push(rest);
        }
        let updates = self.program.summary.accesses.iter().filter(|it| it.array == counters && it.writes);
        let are_sums = updates.clone().all(|update| update.atomic == Some(Fold::Sum));
        let moves = self.increment(ticket).is_some_and(|step| step.steps.is_empty() && step.offset != 0);
        let sites: Vec<Value> = updates.map(|update| update.site).collect();
        let never_comes_round = sites == [ticket] && self.fails_before_wrapping(access, ticket, known)
            || self.direction_of(sites.into_iter(), nest.ty(ticket), 1).is_some();
        Some(are_sums && moves && never_comes_round)
    }

    /// Whether each ticket indexes an axis so short that the nest panics long before the counter repeats a ticket.
    fn fails_before_wrapping(&self, access: &Access, ticket: Value, known: &Known) -> bool {
        let (nest, shape) = (&self.program.nest, self.shapes.get(access.array.0).copied().unwrap_or_default());
        let is_ticket = |index: Value| {
            self.exact(index, known)
                .is_some_and(|(form, _)| form.offset.abs() <= 1 && form.steps == [(ticket, 1)].into())
        };
        let is_short = access.indices.iter().zip(shape).any(|(index, extent)| is_ticket(*index) && *extent <= 1 << 30);
        let Some(&[(body, first), ..]) = path_to(&nest.body, ticket).as_deref() else { return false };
        let between = body[first..].iter().position(|stmt| *stmt == Stmt::Inst(access.site));
        is_short
            && nest.ty(ticket).bits() >= 32
            && between.is_some_and(|count| furthest_exit(&body[first..][..count]).is_none())
    }

    fn offset<'a>(&self, access: &Access, axis: usize, known: &'a Known) -> Option<Offset<'a>> {
        let (nest, form) = (&self.program.nest, self.affine(access.indices[axis], known)?);
        let total_in = |form: &Affine| {
            form.steps.keys().find_map(|atom| {
                if let Inst::Running(total, _) = nest.inst(*atom) { Some((*atom, *total)) } else { None }
            })
        };
        let mut limits =
            if total_in(&form).is_some() { [form.clone(), form] } else { self.limits_of_loop(&form, known)? };
        let (read, total) = total_in(&limits[0])?;
        let [scale, other] = limits.each_mut().map(|limit| limit.steps.remove(&read));
        let point = if is_still_current(nest, read, total, access.site) { access.site } else { read };
        Some(Offset { point, total, scale: scale.filter(|_| scale == other)?, limits, known })
    }

    /// The values of a form at both ends of a loop,
    /// if its earliest atom is that loop's variable and has a positive step.
    fn limits_of_loop(&self, form: &Affine, known: &Known) -> Option<[Affine; 2]> {
        let mut rest = form.clone();
        let (index, step) = rest.steps.pop_first().filter(|(_, step)| *step > 0)?;
        let header = self.program.summary.loops.get(&index)?;
        let [first, end] = [header.start, header.end].map(|bound| self.affine(bound, known));
        let (first, end) = (first?, end?);
        // The bounds are known only modulo their type's size, but a length that fits the type is the true one.
        let ty = self.program.nest.ty(index);
        known.span(&end.add_scaled(-1, &first)?, self)?.within(ty).filter(|_| ty == Type::USIZE)?;
        let last = Affine { offset: end.offset - i128::from(!header.inclusive), ..end };
        Some([rest.add_scaled(step, &first)?, rest.add_scaled(step, &last)?])
    }

    /// Whether one distance from the total can be found at which all claims start, so that each offset is within one.
    fn fit_claims(&self, offsets: &[Offset]) -> Option<bool> {
        let Offset { total, scale, .. } = offsets[0];
        offsets.iter().all(|offset| (offset.total, offset.scale) == (total, scale)).then_some(())?;
        let (nest, (fold, ty)) = (&self.program.nest, self.program.nest.accumulators[total]);
        let updates = nest.values().filter(|(_, inst)| matches!(inst, Inst::Reduce(own, _) if *own == total));
        let direction = self.direction_of(updates.map(|(update, _)| update), ty, scale.abs());
        // With this sign, an index rises as the total moves.
        let sign = direction.filter(|_| fold == Fold::Sum)? * scale.signum();
        let starts = |offset: &Offset, direction: Direction| {
            let update = neighbouring_update(nest, offset.point, total, direction)?;
            let width = Affine::default().add_scaled(sign * scale, &self.increment(update)?)?;
            let [least, most] = if sign > 0 { [0, 1] } else { [1, 0] }
                .map(|end| Affine::default().add_scaled(sign, &offset.limits[end]));
            let [from_start, from_end] = match direction {
                Direction::Next => [least?, most?.add_scaled(-1, &width)?],
                Direction::Previous => [least?.add_scaled(1, &width)?, most?],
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
        let form = self.affine(*nest.inst(update).operands().last()?, self.known_at(update)?)?;
        Some(if form.steps.is_empty() {
            Affine { offset: nest.ty(update).signed().wrap(form.offset), ..form }
        } else {
            form
        })
    }

    /// The direction in which `updates` move a total: 1 if they only raise it, and -1 if they only lower it. `None` if
    /// they do both, or if the total or `scale` times it could wrap round to an earlier value.
    fn direction_of(&self, updates: impl Iterator<Item = Value>, ty: Type, scale: i128) -> Option<i128> {
        let (nest, summary, mut travel) = (&self.program.nest, &self.program.summary, Interval::point(0));
        for update in updates {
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
        let is_steady = travel.low == 0 || travel.high == 0;
        (is_steady && distance >> ty.bits() == 0 && distance.checked_mul(scale)? >> u64::BITS == 0)
            .then_some(if travel.low < 0 { -1 } else { 1 })
    }
}

/// The lists of statements around `site`, the innermost first, each with the position of the statement that holds it.
fn path_to(body: &[Stmt], site: Value) -> Option<Vec<(&[Stmt], usize)>> {
    body.iter().enumerate().find_map(|(position, stmt)| {
        let is_it = *stmt == Stmt::Inst(site);
        let mut path = if is_it { Vec::new() } else { stmt.bodies().find_map(|inner| path_to(inner, site))? };
        path.push((body, position));
        Some(path)
    })
}

fn updates(nest: &Nest, total: usize, value: Value) -> bool {
    matches!(nest.inst(value), Inst::Reduce(own, _) if *own == total)
}

/// Whether no update of a total can come between a read of it and a later `site`.
fn is_still_current(nest: &Nest, read: Value, total: usize, site: Value) -> bool {
    let around = path_to(&nest.body, site).into_iter().flatten().map(|(body, position)| &body[position..=position]);
    let loops = around.filter(|stmt| matches!(stmt, [Stmt::For(_) | Stmt::Repeat(_)])).map(instructions);
    let repeated = loops.filter(|inside| !inside.contains(&read)).flatten();
    !(read.0..site.0).map(Value).chain(repeated).any(|value| updates(nest, total, value))
}

/// The update of a total that is sure to be the next after a point, or the last before.
fn neighbouring_update(nest: &Nest, point: Value, total: usize, direction: Direction) -> Option<Value> {
    let is_in_the_way = |stmt: &Stmt| {
        let stmt = std::slice::from_ref(stmt);
        instructions(stmt).into_iter().any(|value| updates(nest, total, value))
            || direction == Direction::Next && furthest_exit(stmt).is_some()
    };
    for (body, position) in path_to(&nest.body, point)? {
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
            && furthest_exit(&body[position.min(other)..=position.max(other)]).is_none()
    })
}
