//! Widens a triangle of iterations to its rectangle, in which a condition keeps only the triangle's effects.
//!
//! `for i { for j in 0..=i { sum; store } }` becomes `for i { for j { sum; if j <= i { store } } }`. The guards must
//! still prove that the loads of the other iterations are in range.

use super::{Draft, level_at, remove};
use crate::analysis::{Poly, Program};
use crate::ir::{For, Inst, Nest, Op, Stmt, Type, Value, instructions};

/// `None` unless the last level has an inner loop, and bounds that are fixed or rise with the level around it.
pub(crate) fn rectangle(program: &Program) -> Option<Nest> {
    let (nest, mut body) = (&program.nest, program.nest.body.clone());
    let rows = level_at(&mut body, program.levels.len().checked_sub(2)?)?;
    let Some(Stmt::For(columns)) = rows.body.pop() else { return None };
    let is_effect = |value: Value| matches!(nest.inst(value), Inst::Store(..) | Inst::Reduce(..));
    let has_effect = |stmt: &Stmt| instructions(std::slice::from_ref(stmt)).into_iter().any(is_effect);
    let (work, effects) = columns.body.split_at(columns.body.iter().rposition(|it| matches!(it, Stmt::For(_)))? + 1);
    if program.summary.loops[&columns.index].is_uniform || work.iter().any(has_effect) {
        return None;
    }

    let (mut draft, mut before, ty) = (Draft::new(nest), Vec::new(), nest.ty(rows.index));
    let one = draft.add(Inst::Constant(1), ty, rows.index);
    let last_row = draft.add(Inst::Op(Op::Sub, vec![rows.end, one]), ty, rows.index);
    before.extend([one, last_row].map(Stmt::Inst));
    let mut widest = |bound: Value, row: Value| {
        let rises = |(atom, step): (&Value, &Poly)| *atom == rows.index && step.as_constant() == Some(1);
        let recipe = nest.closure([bound], |value| value > rows.index);
        let is_plain = recipe.iter().all(|value| nest.inst(*value).is_pure() && !nest.divides(*value));
        let form = program.form(bound);
        (is_plain && form.widened.is_empty() && form.terms.iter().all(rises))
            .then(|| draft.recompute(&recipe, (rows.index, row), &[bound], &mut before)[0])
    };
    let start = widest(columns.start, rows.start)?;
    let end = widest(columns.end, if rows.inclusive { rows.end } else { last_row })?;

    let comparison = if columns.inclusive { Op::Le } else { Op::Lt };
    let tests = [(Op::Le, [columns.start, columns.index]), (comparison, [columns.index, columns.end])];
    let tests = tests.map(|(op, sides)| draft.add(Inst::Op(op, sides.to_vec()), Type::Bool, columns.index));
    let is_inside = draft.add(Inst::Op(Op::And, tests.to_vec()), Type::Bool, columns.index);
    let mut inner: Vec<Stmt> = tests.into_iter().chain([is_inside]).map(Stmt::Inst).chain(work.to_vec()).collect();
    // An assumption that an item is within its slice or its range holds only in the triangle.
    remove(&mut inner, &|value| matches!(draft.nest.inst(value), Inst::Assume(_)));
    inner.push(Stmt::If(is_inside, effects.to_vec(), Vec::new()));
    rows.body.splice(..0, before);
    // A bound may wrap around, so the guards must also prove that the rectangle holds every row.
    let effect = *nest.origins.keys().next_back()?;
    for sides in [[start, columns.start], [columns.end, end]] {
        let holds = draft.add(Inst::Op(Op::Le, sides.to_vec()), Type::Bool, effect);
        rows.body.extend([holds, draft.add(Inst::Require(holds, Vec::new()), Type::Bool, effect)].map(Stmt::Inst));
    }
    rows.body.push(Stmt::For(For { start, end, ..columns.with_body(inner) }));
    Some(draft.finish(body))
}
