//! Finds what all the rows of a block have in common, and what each does in turn.

use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{For, Stmt, Value, walk};

/// A nest, as seen from the level whose iterations are the rows.
pub(super) struct Rows {
    /// The nest without the level of the rows. A block has one iteration of each level around it.
    pub(super) common: Vec<Stmt>,
    /// The level of the rows, without its body.
    pub(super) header: For,
    /// The body of that level. Each later stretch is a branch at the end of the one before.
    pub(super) stretches: Vec<Stretch>,
}

pub(super) struct Stretch {
    /// A row goes on only if this condition has this value.
    pub(super) guard: Option<(Value, bool)>,
    pub(super) body: Vec<Stmt>,
}

impl Rows {
    /// Takes a nest apart at the last of `depth` levels, whose iterations are the rows.
    pub(super) fn new(program: &Program, depth: usize) -> Result<Rows, Decline> {
        let mut common = program.nest.body.clone();
        let row = take_last_level(program, &mut common, &program.levels[..depth])?;
        let header = row.with_body(Vec::new());
        let mut stretches = vec![Stretch { guard: None, body: row.body }];
        while let Some(next) = stretches.last_mut().and_then(|last| take_branch_with_loop(&mut last.body)) {
            stretches.push(next);
        }
        Ok(Rows { common, header, stretches })
    }

    pub(super) fn statements(&self) -> impl Iterator<Item = &Stmt> {
        self.stretches.iter().flat_map(|stretch| &stretch.body)
    }
}

fn take_last_level(program: &Program, body: &mut Vec<Stmt>, levels: &[Value]) -> Result<For, Decline> {
    let is_even = |range: &For| program.summary.loops[&range.index].is_uniform;
    match body.pop() {
        Some(Stmt::For(range)) if is_even(&range) && levels.len() == 1 => Ok(range),
        Some(Stmt::For(mut range)) if is_even(&range) => {
            let last = take_last_level(program, &mut range.body, &levels[1..]);
            body.push(Stmt::For(range));
            last
        }
        _ => Err(Decline::at(levels[0], "has a loop that is under a condition, or whose bounds vary")),
    }
}

/// If `body` ends in a condition with loops in only one branch, takes that branch out as a stretch.
fn take_branch_with_loop(body: &mut [Stmt]) -> Option<Stretch> {
    let Some(Stmt::If(condition, then, otherwise)) = body.last_mut() else { return None };
    let has_loop = |branch: &[Stmt]| {
        let mut found = false;
        walk(branch, &mut |stmt| found |= matches!(stmt, Stmt::For(_)));
        found
    };
    let truth = has_loop(then);
    (truth != has_loop(otherwise)).then(|| Stretch {
        guard: Some((*condition, truth)),
        body: std::mem::take(if truth { then } else { otherwise }),
    })
}
