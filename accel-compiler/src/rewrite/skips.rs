//! Turns a `continue` that skips an inner loop into a branch, so that the loop can be a level.
//!
//! `for i { if i == k { continue } for j { .. } }` becomes `for i { if i == k {} else { for j { .. } } }`.

use super::Draft;
use crate::ir::{Nest, Stmt, Value, ends_in_loop, walk};

/// `None` if the nest has no such `continue`. The result stands for the nest as it was written.
pub(crate) fn branch_skips(nest: &Nest) -> Option<Nest> {
    let mut has_block = false;
    walk(&nest.body, &mut |stmt| has_block |= matches!(stmt, Stmt::Block(..)));
    let mut body = has_block.then(|| nest.body.clone())?;
    let mut branched = branch_in(&mut body).then(|| Draft::new(nest).finish(body))?;
    branched.notes.originals.clear();
    Some(branched)
}

/// Turns the skips of each loop in `body` into branches, and says whether it has changed anything.
fn branch_in(body: &mut [Stmt]) -> bool {
    let mut has_changed = false;
    for stmt in body {
        stmt.bodies_mut().for_each(|inner| has_changed |= branch_in(inner));
        if let Stmt::For(range) = stmt
            && let Some(Stmt::Block(label, block)) = range.body.last()
            && let Some(plain) = without_breaks(block, *label).filter(|plain| ends_in_loop(plain))
        {
            range.body.pop();
            range.body.extend(plain);
            has_changed = true;
        }
    }
    has_changed
}

/// The statements of a block without the breaks to `label`. What a break would skip moves into the other branch.
fn without_breaks(body: &[Stmt], label: Value) -> Option<Vec<Stmt>> {
    let has_break = |stmt: &Stmt| {
        let mut is_found = false;
        walk(std::slice::from_ref(stmt), &mut |inner| is_found |= *inner == Stmt::Break(label));
        is_found
    };
    let Some(position) = body.iter().position(has_break) else { return Some(body.to_vec()) };
    let (mut plain, rest) = (body[..position].to_vec(), &body[position + 1..]);
    match &body[position] {
        Stmt::Break(_) if rest.is_empty() => {}
        Stmt::If(condition, then, otherwise) => {
            let jumps = [then, otherwise].map(|branch| ends_in_break(branch));
            (rest.is_empty() || jumps[0] != jumps[1]).then_some(())?;
            let [then, otherwise] = [(then, jumps[0]), (otherwise, jumps[1])]
                .map(|(branch, jumps)| without_breaks(&[&branch[..], if jumps { &[] } else { rest }].concat(), label));
            plain.push(Stmt::If(*condition, then?, otherwise?));
        }
        _ => return None,
    }
    Some(plain)
}

fn ends_in_break(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::If(_, then, otherwise)) => ends_in_break(then) && ends_in_break(otherwise),
        last => matches!(last, Some(Stmt::Break(_))),
    }
}
