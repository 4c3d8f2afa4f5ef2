//! Cuts the body of a parallel loop into parts that can run one after the other, each for all the iterations.
//!
//! `for p { for i { A }; for j { B } }` becomes `for p { for i { A } }` and `for p { for j { B } }`. The iterations
//! are independent, and each still does its own work in order.

use std::collections::BTreeSet;

use super::{Draft, level_at};
use crate::analysis::Program;
use crate::ir::{Inst, Nest, Stmt, Value, Var, instructions};

const MAX_PARTS: usize = 8;

/// One nest for each part of the body of the last of `depth` levels. `None` if a part needs what another has computed,
/// or has loaded from a written array.
pub(crate) fn distribute(program: &Program, depth: usize) -> Option<Vec<Nest>> {
    let (nest, mut outline) = (&program.nest, program.nest.body.clone());
    let body = std::mem::take(&mut level_at(&mut outline, depth - 1)?.body);
    let is_repeatable = |value: &Value| !program.causes[value.0].volatile;
    let groups = groups(nest, &body);
    if !(2..=MAX_PARTS).contains(&groups.len()) || !instructions(&outline).iter().all(is_repeatable) {
        return None;
    }
    let vars = |group: &[Stmt]| -> BTreeSet<Var> {
        let var = |value| if let Inst::Read(var) | Inst::Assign(var, _) = nest.inst(value) { Some(*var) } else { None };
        instructions(group).into_iter().filter_map(var).collect()
    };
    (groups.iter().map(|group| vars(group).len()).sum::<usize>() == vars(&groups.concat()).len()).then_some(())?;
    let level = program.levels[depth - 1];
    let part = |group: &[Stmt]| {
        let shared = nest.closure(nest.free_values(group), |value| value > level);
        shared.iter().all(|value| is_repeatable(value) && body.contains(&Stmt::Inst(*value))).then_some(())?;
        let mut own = outline.clone();
        level_at(&mut own, depth - 1)?.body = shared.into_iter().map(Stmt::Inst).chain(group.to_vec()).collect();
        let mut part = Draft::new(nest).finish(own);
        let stored =
            part.insts.iter().filter_map(|(inst, _)| if let Inst::Store(id, ..) = inst { Some(id.0) } else { None });
        let stored: BTreeSet<usize> = stored.collect();
        for (_, array) in part.arrays.iter_mut().enumerate().filter(|(id, _)| !stored.contains(id)) {
            (array.written, array.exclusive) = (false, false);
        }
        Some(part)
    };
    groups.into_iter().map(part).collect()
}

/// Cuts `body` into groups of statements. A loop that stores ends a group, and begins one if a store is before it.
fn groups<'a>(nest: &Nest, body: &'a [Stmt]) -> Vec<&'a [Stmt]> {
    let stores = |stmt: &Stmt| {
        instructions(std::slice::from_ref(stmt)).into_iter().any(|value| matches!(nest.inst(value), Inst::Store(..)))
    };
    let storing: Vec<usize> = (0..body.len()).filter(|position| stores(&body[*position])).collect();
    let has_loop = |pair: &&[usize]| pair.iter().any(|position| matches!(body[*position], Stmt::For(_)));
    let cuts = storing.windows(2).filter(has_loop).map(|pair| pair[0] + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(cuts).chain(storing.last().map(|last| last + 1)).collect();
    bounds.windows(2).map(|pair| &body[pair[0]..pair[1]]).collect()
}
