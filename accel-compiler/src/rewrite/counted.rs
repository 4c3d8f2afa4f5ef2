//! Makes a counted loop of each `while k < end { ..; k += 1 }` that does nothing else to `k` or to `end`.
//!
//! With a larger constant step, it becomes what `(k..end).step_by(step)` would.

use std::collections::BTreeSet;

use super::{Draft, just_assigned, remove};
use crate::ir::{For, Inst, Nest, Op, Stmt, Type, Value, Var, instructions, walk};

/// `None` if the nest has no such loop. The result stands for the nest as it was written.
pub(crate) fn count_whiles(nest: &Nest) -> Option<Nest> {
    let mut has_while = false;
    walk(&nest.body, &mut |stmt| has_while |= matches!(stmt, Stmt::Repeat(_)));
    let (mut draft, mut body) = has_while.then(|| (Draft::new(nest), nest.body.clone()))?;
    count_in(&mut draft, &mut body);
    let mut counted = (!draft.replaced.is_empty()).then(|| draft.finish(body))?;
    counted.notes.originals.clear();
    Some(counted)
}

fn count_in(draft: &mut Draft, body: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().for_each(|inner| count_in(draft, inner));
        match While::find(&draft.nest, &stmt) {
            Some(found) => found.append(draft, body),
            None => body.push(stmt),
        }
    }
}

/// A `while` that counts.
struct While<'a> {
    label: Value,
    var: Var,
    end: Value,
    stride: i128,
    /// The instructions that compute the loop's condition, without the read of the counter and the comparison.
    header: Vec<Value>,
    /// The instruction that reads the counter for the condition, and the one that steps it.
    sites: [Value; 2],
    body: &'a [Stmt],
}

impl<'a> While<'a> {
    fn find(nest: &Nest, stmt: &'a Stmt) -> Option<While<'a>> {
        let Stmt::Block(label, block) = stmt else { return None };
        let [Stmt::Repeat(turn)] = &block[..] else { return None };
        let (Stmt::If(condition, body, otherwise), header) = turn.split_last()? else { return None };
        let Inst::Op(Op::Lt, sides) = nest.inst(*condition) else { return None };
        let (&[counter, end], &Inst::Read(var)) = (&sides[..], nest.inst(sides[0])) else { return None };
        let header = header.iter().map(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None });
        let header: Vec<Value> = header.collect::<Option<_>>()?;

        let assigned = |value: &Value| if let Inst::Assign(var, _) = nest.inst(*value) { Some(*var) } else { None };
        let steps: Vec<Value> = instructions(body).into_iter().filter(|it| assigned(it) == Some(var)).collect();
        let [step] = steps[..] else { return None };
        let Inst::Op(Op::Add, addends) = nest.inst(nest.inst(step).operands()[0]) else { return None };
        let is_present = |value: Value| value > *label && *nest.inst(value) == Inst::Read(var);
        // With such a stride, a counter that overflows does not reach `end` in any time that a program lasts.
        let cannot_lap = |stride: &i128| stride.count_ones() == 1 || nest.ty(counter).bytes() == 8 && *stride < 1 << 16;
        let stride = nest.constant(addends[1]).filter(|stride| *stride > 0).filter(cannot_lap)?;
        let counts = is_present(addends[0]) && body.contains(&Stmt::Inst(step));

        let changed: BTreeSet<Var> = instructions(body).iter().filter_map(assigned).collect();
        let is_fixed = |value: &Value| match nest.inst(*value) {
            Inst::Read(var) => !changed.contains(var),
            Inst::Load(array, indices) => !nest.writes(*array) && !indices.contains(&counter),
            inst => inst.is_pure() && !inst.operands().iter().any(|it| [counter, *condition].contains(it)),
        };
        let mut leaves = false;
        walk(body, &mut |stmt| leaves |= matches!(stmt, Stmt::Break(target) if target <= label));
        let is_tested = header.contains(&counter) && header.last() == Some(condition) && end != counter;
        let header: Vec<Value> = header.into_iter().filter(|value| ![counter, *condition].contains(value)).collect();
        let is_plain = is_tested && *otherwise == [Stmt::Break(*label)] && !leaves && header.iter().all(is_fixed);
        let shares_test = nest.free_values(body).contains(condition);
        (counts && is_plain && !shares_test).then_some(While {
            label: *label,
            var,
            end,
            stride,
            header,
            sites: [counter, step],
            body,
        })
    }

    /// Appends the counted loop to the statements that came before the `while`.
    fn append(self, draft: &mut Draft, before: &mut Vec<Stmt>) {
        let (While { label, var, end, stride, header, sites: [counter, step], body }, nest) = (self, &draft.nest);
        let (ty, next) = (nest.ty(counter), nest.inst(step).operands()[0]);
        let assigned = just_assigned(nest, before, var);
        let inside = instructions(body);
        let is_read = |value: &&Value| *nest.inst(**value) == Inst::Read(var);
        let (earlier, later) = inside.split_at(inside.iter().position(|value| *value == step).unwrap_or(0));
        let [earlier, later] = [earlier, later].map(|part| Vec::from_iter(part.iter().filter(is_read).copied()));

        let start = assigned.unwrap_or_else(|| draft.append(Inst::Read(var), ty, label, before));
        before.extend(header.into_iter().map(Stmt::Inst));
        let mut after = Vec::new();
        let (mut range, [present, last]) = if stride == 1 {
            let (index, last) = (draft.add(Inst::Index, ty, label), Inst::Op(Op::Max, vec![start, end]));
            (plain_loop(index, [start, end]), [index, draft.append(last, ty, label, &mut after)])
        } else {
            stepped_loop(draft, label, [start, end], stride, [before, &mut after])
        };
        draft.append(Inst::Assign(var, last), ty, label, &mut after);
        draft.replaced.extend(earlier.into_iter().chain([counter]).map(|read| (read, present)));
        draft.replaced.extend(later.into_iter().map(|read| (read, next)));
        range.body.extend_from_slice(body);
        remove(&mut range.body, &|value| value == step || draft.replaced.contains_key(&value));
        before.extend([Stmt::For(range)].into_iter().chain(after));
    }
}

fn plain_loop(index: Value, [start, end]: [Value; 2]) -> For {
    For { index, start, end, inclusive: false, unordered_sums: Vec::new(), body: Vec::new() }
}

/// A loop that counts the steps, with the counter's value inside that loop and its value after it.
fn stepped_loop(
    draft: &mut Draft,
    like: Value,
    [start, end]: [Value; 2],
    stride: i128,
    [before, after]: [&mut Vec<Stmt>; 2],
) -> (For, [Value; 2]) {
    let (ty, unsigned) = (draft.nest.ty(start), draft.nest.ty(start).unsigned());
    let furthest = draft.append(Inst::Op(Op::Max, vec![start, end]), ty, like, before);
    let mut add = |inst: Inst| draft.append(inst, unsigned, like, before);
    let [zero, stride] = [0, stride as u64].map(|number| add(Inst::Constant(number)));
    let distance = add(Inst::Op(Op::AbsDiff, vec![furthest, start]));
    let count = add(Inst::Op(Op::DivCeil, vec![distance, stride]));

    let mut range = plain_loop(draft.add(Inst::Index, unsigned, like), [zero, count]);
    let [present, last] = [(range.index, &mut range.body), (count, after)].map(|(steps, body)| {
        let moved = draft.append(Inst::Op(Op::Mul, vec![steps, stride]), unsigned, like, body);
        let moved = if ty == unsigned { moved } else { draft.append(Inst::Cast(moved), ty, like, body) };
        draft.append(Inst::Op(Op::Add, vec![start, moved]), ty, like, body)
    });
    for (comparison, sides) in [(Op::Lt, [present, end]), (Op::Le, [start, present])] {
        let holds = draft.append(Inst::Op(comparison, sides.into()), Type::Bool, like, &mut range.body);
        draft.append(Inst::Assume(holds), Type::Bool, like, &mut range.body);
    }
    (range, [present, last])
}
