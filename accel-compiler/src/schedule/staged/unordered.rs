//! A shared loop whose folds need no order. Each producer folds its own steps, and the owners only their results.

use super::emit::{Block, Span};
use super::items::{Shortcut, Turn};
use super::{SharedLoop, Split};
use crate::ir::Type::U64;
use crate::ir::{For, Inst, Nest, Op, Stmt, Value};
use crate::kernel_ir::{Term, Variable, WARP};
use crate::schedule::thread::{Attempt, Thread};

/// For each term, the operation that joins two of its values.
/// `None` unless the chain does nothing but fold each term into a variable of its own, and needs no order.
pub(super) fn joins(nest: &Nest, range: &For, split: &Split) -> Option<Vec<Op>> {
    let chain = split.chain.iter().map(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None });
    let chain: Vec<Value> = chain.collect::<Option<_>>()?;
    let fold = |assignment: &Value| {
        let Inst::Assign(var, new) = nest.inst(*assignment) else { return None };
        let Inst::Op(op, operands) = nest.inst(*new) else { return None };
        let is_old = |value: Value| chain.contains(&value) && *nest.inst(value) == Inst::Read(*var);
        let term = match operands[..] {
            [old, term] if is_old(old) => term,
            [term, old] if is_old(old) && *op != Op::Sub => term,
            _ => return None,
        };
        let is_free = match op {
            Op::Min | Op::Max | Op::And | Op::Or | Op::Xor => true,
            Op::Add | Op::Sub => nest.ty(*new).is_integer() || range.unordered_sums.contains(var),
            Op::Mul => nest.ty(*new).is_integer(),
            _ => false,
        };
        is_free.then_some((term, *var, if *op == Op::Sub { Op::Add } else { *op }))
    };
    let folds: Vec<_> = chain.iter().filter_map(fold).collect();
    // A fold takes three instructions of its own, so any other use of a variable makes the chain longer.
    let is_all = chain.len() == 3 * folds.len() && folds.len() == split.terms.len() && split.chain_stores.is_empty();
    let are_apart = folds.iter().all(|(_, var, _)| folds.iter().filter(|(_, other, _)| other == var).count() == 1);
    let join = |term: &Value| folds.iter().find(|(own, ..)| own == term).map(|(.., op)| *op);
    split.terms.iter().map(join).collect::<Option<_>>().filter(|_| is_all && are_apart && !folds.is_empty())
}

impl<'a> Block<'a> {
    /// Runs a loop whose folds need no order.
    /// It must have no checks, and each of a producer's turns must stay with one row.
    pub(super) fn unordered_loop(&self, owner: &mut Thread<'a>, shared: &'a SharedLoop) {
        let (code, nest, split) = (self.work.code, &self.work.kernel.program.nest, &shared.split);
        let (span, next) = (self.publish(owner, shared), code.variable(U64, 0));
        (self.number.ge(WARP as i64) & span.end.ne(0)).then(|| {
            let declare = |_| split.terms.iter().map(|term| code.variable(nest.ty(*term), 0)).collect();
            let partials: Vec<Vec<Variable>> = (0..shared.turns).map(declare).collect();
            code.repeat(|| {
                let first = next.get();
                self.with_shortcut(shared, span, first, |shortcut| {
                    self.fold_round(shared, span, first, shortcut, &partials)
                });
                next.increase(shared.round_steps(self.staged));
                next.get().lt(span.end)
            });
            self.deposit(shared, &partials);
        });
        code.barrier();
        self.as_owner(owner, &split.chain, |owner| self.chain(owner, shared, span, span.end.constant(0)));
        code.barrier();
    }

    /// Folds a producer's terms of the round at the position `first` into the `partials` of each turn.
    fn fold_round(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        shortcut: Option<Shortcut<'a>>,
        partials: &[Vec<Variable<'a>>],
    ) {
        let (split, mut attempt, mut items) = (&shared.split, Attempt::plain(), Vec::new());
        for chunk in 0..shared.chunks_a_round {
            for (turn, partials) in partials.iter().enumerate() {
                let item = items.push_mut(self.item(shared, span, first, Turn::Known { chunk, turn }, shortcut));
                self.take_held(shared, item);
                item.thread.attempt(&mut attempt, item.mask, &split.free);
                for ((partial, term), join) in partials.iter().zip(&split.terms).zip(shared.joins.iter().flatten()) {
                    let (old, term) = (partial.get(), item.thread.term(*term));
                    let joined = old.operation(*join, &[term]).only_if(item.is_inside, old);
                    partial.set(if chunk == 0 { term.only_if(first.eq(0), joined) } else { joined });
                }
            }
        }
        items.iter_mut().for_each(|item| self.store_free(shared, item, None));
    }
}
