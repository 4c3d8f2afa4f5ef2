//! Merges the loops over one range that hold all of a nest's effects into one loop, right inside the outermost.
//!
//! `for i { for j { A }; for k { for j { B } } }` becomes `for i { for j { A; for k { B } } }`. What one value of `j`
//! does keeps its order. So if the guards prove the new loop's iterations independent, nothing else has changed.

use std::collections::BTreeSet;

use super::Draft;
use crate::analysis::Program;
use crate::ir::{For, Inst, Nest, Stmt, Value, Var, instructions, walk};

/// `None` if the nest has no such loops, or is in that form already.
pub(crate) fn interchange(program: &Program) -> Option<Nest> {
    let (nest, root) = (&program.nest, program.nest.root());
    let is_effect = |value: &Value| matches!(nest.inst(*value), Inst::Store(..) | Inst::Reduce(..));
    let first_effect = instructions(&root.body).into_iter().find(is_effect)?;
    let chosen = &program.summary.loops[program.summary.context(first_effect).loops.last()?];
    let is_fixed = |bound: Value| program.causes[bound.0].is_computed() && program.causes[bound.0].loops.is_empty();
    if chosen.index == root.index || !is_fixed(chosen.start) || !is_fixed(chosen.end) {
        return None;
    }
    let bounds = |start: Value, end: Value, inclusive: bool| (program.twins[start.0], program.twins[end.0], inclusive);
    let is_alike = |range: &For| {
        bounds(range.start, range.end, range.inclusive) == bounds(chosen.start, chosen.end, chosen.inclusive)
    };

    let mut loops = Vec::new();
    find_loops(nest, &root.body, &is_alike, &mut loops)?;
    let is_in_place =
        matches!(root.body.last(), Some(Stmt::For(last)) if loops.len() == 1 && last.index == loops[0].index);
    let inside: BTreeSet<Value> = loops.iter().flat_map(|range| instructions(&range.body)).collect();
    let outside: Vec<Value> = instructions(&root.body).into_iter().filter(|value| !inside.contains(value)).collect();
    let var = |value: &Value| match nest.inst(*value) {
        Inst::Read(var) | Inst::Assign(var, _) => Some(*var),
        _ => None,
    };
    let assigned: BTreeSet<Var> =
        inside.iter().filter(|it| matches!(nest.inst(**it), Inst::Assign(..))).filter_map(var).collect();
    if is_in_place
        || outside.iter().any(|value| is_effect(value) || var(value).is_some_and(|var| assigned.contains(&var)))
    {
        return None;
    }

    // A loop beside the merged ones would be repeated for each value of their variable.
    let (summary, merged) = (&program.summary, loops.iter().map(|range| range.index).collect::<BTreeSet<_>>());
    let is_within = |inner: Value, outer: Value| inner == outer || summary.context(inner).loops.contains(&outer);
    let is_beside = |index: &Value| !merged.iter().any(|own| is_within(*own, *index) || is_within(*index, *own));
    if summary.loops.keys().any(is_beside) || outside.iter().any(|value| summary.context(*value).repeats > 0) {
        return None;
    }

    let mut draft = Draft::new(nest);
    let (index, header) = (chosen.index, nest.closure([chosen.start, chosen.end], |value| value > root.index));
    draft.replaced.extend(loops.iter().map(|range| (range.index, index)).filter(|(old, new)| old != new));
    let body = without_headers(&root.body, &merged, &header);
    let inner = For {
        index,
        start: chosen.start,
        end: chosen.end,
        inclusive: chosen.inclusive,
        unordered_sums: Vec::new(),
        body,
    };
    let before = nest.body[..nest.body.len() - 1].iter().cloned().chain(header.iter().copied().map(Stmt::Inst));
    Some(draft.finish(before.chain([Stmt::For(root.with_body(vec![Stmt::For(inner)]))]).collect()))
}

/// Lists the innermost loops that are alike and have an effect. `None` if a jump could leave one, or skip some of it.
fn find_loops<'a>(
    nest: &Nest,
    body: &'a [Stmt],
    is_alike: &impl Fn(&For) -> bool,
    loops: &mut Vec<&'a For>,
) -> Option<()> {
    for stmt in body {
        let known = loops.len();
        stmt.bodies().try_for_each(|inner| find_loops(nest, inner, is_alike, loops))?;
        match stmt {
            Stmt::For(range) if loops.len() == known && is_alike(range) => {
                let mut has_effect = false;
                walk(&range.body, &mut |inner| {
                    has_effect |= matches!(inner, Stmt::Inst(value) if matches!(nest.inst(*value), Inst::Store(..) | Inst::Reduce(..)));
                });
                loops.extend(has_effect.then_some(range));
            }
            Stmt::Block(..) | Stmt::Repeat(_) if loops.len() > known => return None,
            _ => {}
        }
    }
    Some(())
}

/// The statements with the bodies of the `merged` loops in their places, and without the values that have `moved`.
fn without_headers(body: &[Stmt], merged: &BTreeSet<Value>, moved: &BTreeSet<Value>) -> Vec<Stmt> {
    let rewrite = |stmt: &Stmt| match stmt {
        Stmt::Inst(value) if moved.contains(value) => Vec::new(),
        Stmt::For(range) if merged.contains(&range.index) => without_headers(&range.body, merged, moved),
        _ => {
            let mut stmt = stmt.clone();
            stmt.bodies_mut().for_each(|inner| *inner = without_headers(inner, merged, moved));
            vec![stmt]
        }
    };
    body.iter().flat_map(rewrite).collect()
}
