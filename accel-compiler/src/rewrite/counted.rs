//! Makes a counted loop of each `while k < end { ..; k += 1 }` that does nothing else to `k` or to `end`.

use std::collections::BTreeSet;

use super::{Draft, remove};
use crate::ir::{For, Inst, Nest, Op, Stmt, Value, Var, instructions, walk};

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
    /// What its condition computes from anything but the counter.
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
        let counts = is_present(addends[0]) && nest.constant(addends[1]) == Some(1) && body.contains(&Stmt::Inst(step));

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
            header,
            sites: [counter, step],
            body,
        })
    }

    /// Appends the counted loop to the statements that came before the `while`.
    fn append(self, draft: &mut Draft, before: &mut Vec<Stmt>) {
        let (While { label, var, end, header, sites: [counter, step], body }, nest) = (self, &draft.nest);
        let (ty, next) = (nest.ty(counter), nest.inst(step).operands()[0]);
        // The analysis knows more of the value that was just assigned than of a variable.
        let mut latest = before.iter().rev().map_while(|stmt| if let Stmt::Inst(it) = stmt { Some(*it) } else { None });
        let assigned = latest.find_map(|it| match *nest.inst(it) {
            Inst::Assign(own, value) if own == var => Some(value),
            _ => None,
        });
        let inside = instructions(body);
        let is_read = |value: &&Value| *nest.inst(**value) == Inst::Read(var);
        let (earlier, later) = inside.split_at(inside.iter().position(|value| *value == step).unwrap_or(0));
        let [earlier, later] = [earlier, later].map(|part| Vec::from_iter(part.iter().filter(is_read).copied()));

        let (start, index) =
            (assigned.unwrap_or_else(|| draft.add(Inst::Read(var), ty, label)), draft.add(Inst::Index, ty, label));
        let last = draft.add(Inst::Op(Op::Max, vec![start, end]), ty, label);
        let after = [last, draft.add(Inst::Assign(var, last), ty, label)];
        draft.replaced.extend(earlier.into_iter().chain([counter]).map(|read| (read, index)));
        draft.replaced.extend(later.into_iter().map(|read| (read, next)));
        let mut body = body.to_vec();
        remove(&mut body, &|value| value == step || draft.replaced.contains_key(&value));
        before.extend(assigned.is_none().then_some(start).into_iter().chain(header).map(Stmt::Inst));
        before.push(Stmt::For(For { index, start, end, inclusive: false, unordered_sums: Vec::new(), body }));
        before.extend(after.map(Stmt::Inst));
    }
}
