//! Turns each `if x > top { top = x }` in an inner loop, or the same with `<`, into folds that need no order.
//!
//! On floats the `if` differs from `max` in two ways: a NaN in `top` stays, and so does the first of two zeros.
//! A second fold therefore finds that zero, and the comparison itself runs once, after the loop.

use super::{Around, Draft};
use crate::ir::{For, Inst, Nest, Op, Stmt, Type, Value, Var, instructions, walk};

/// `None` if no inner loop has such a comparison.
pub(crate) fn fold_extremes(nest: &Nest) -> Option<Nest> {
    let (mut draft, mut body, mut uses) = (Draft::new(nest), nest.body.clone(), vec![0; nest.insts.len()]);
    walk(&nest.body, &mut |stmt| nest.operands_of(stmt).iter().for_each(|value| uses[value.0] += 1));
    super::each_innermost_loop(&mut body, &mut |range, around| {
        let found: Vec<Extreme> =
            range.body.iter().filter_map(|stmt| Extreme::find(nest, &uses, range, stmt)).collect();
        found.into_iter().for_each(|extreme| extreme.fold(&mut draft, range, around));
    });
    (draft.nest.insts.len() > nest.insts.len()).then(|| draft.finish(body))
}

struct Extreme {
    var: Var,
    term: Value,
    /// The comparison, `Gt` or `Lt`, as if the term were on its left.
    comparison: Op,
    /// The instructions that read, compare, choose and assign, with the assignment last.
    sites: Vec<Value>,
}

impl Extreme {
    /// The search that `stmt` makes, where `stmt` is directly in the loop. `uses` counts each value's uses in the nest.
    fn find(nest: &Nest, uses: &[usize], range: &For, stmt: &Stmt) -> Option<Extreme> {
        let assignment = match stmt {
            Stmt::Inst(value) => *value,
            Stmt::If(_, then, otherwise) if let ([Stmt::Inst(value)], []) = (&then[..], &otherwise[..]) => *value,
            _ => return None,
        };
        let Inst::Assign(var, new) = *nest.inst(assignment) else { return None };
        let (condition, term, kept) = match (stmt, nest.inst(new)) {
            (Stmt::If(condition, ..), _) => (*condition, new, None),
            (_, Inst::Select([condition, term, kept])) => (*condition, *term, Some(*kept)),
            _ => return None,
        };
        let (comparison, old) = match nest.inst(condition) {
            Inst::Op(op @ (Op::Gt | Op::Lt), sides) if sides[0] == term => (*op, sides[1]),
            Inst::Op(Op::Gt, sides) if sides[1] == term => (Op::Lt, sides[0]),
            Inst::Op(Op::Lt, sides) if sides[1] == term => (Op::Gt, sides[0]),
            _ => return None,
        };
        let touches =
            |value: &Value| matches!(nest.inst(*value), Inst::Read(own) | Inst::Assign(own, _) if *own == var);
        let is_alone = instructions(&range.body).into_iter().filter(touches).eq([old, assignment]);
        let is_private = match kept {
            Some(kept) => kept == old && [old, condition, new].map(|value| uses[value.0]) == [2, 1, 1],
            None => [old, condition].map(|value| uses[value.0]) == [1, 1],
        };
        let sites = [old, condition].into_iter().chain(kept.map(|_| new)).chain([assignment]).collect();
        (is_alone && is_private && nest.ty(term) != Type::Bool).then_some(Extreme { var, term, comparison, sites })
    }

    fn fold(self, draft: &mut Draft, range: &mut For, around: &mut Around) {
        let (Extreme { var, term, comparison, sites }, ty) = (&self, draft.nest.ty(self.term));
        let (op, none) = if *comparison == Op::Gt { (Op::Max, f64::NEG_INFINITY) } else { (Op::Min, f64::INFINITY) };
        range.body = crate::ir::filtered(&range.body, &|value| !sites.contains(&value));
        if ty.is_integer() {
            return Code { draft, body: &mut range.body, like: *term }.fold(*var, op, *term);
        }
        let [best, first_zero] = [(); 2].map(|()| draft.new_var());

        let mut code = Code { draft, body: &mut around.before, like: *term };
        let [none, zero, negative_zero] = [none, 0.0, -0.0].map(|it| code.add(Inst::Constant(ty.float_bits(it)), ty));
        let [one, never] = [1, u64::MAX].map(|bits| code.add(Inst::Constant(bits), Type::U64));
        code.add(Inst::Assign(best, none), ty);
        code.add(Inst::Assign(first_zero, never), Type::U64);

        // A zero's mark is the number of its step, with its sign as the lowest bit. The least mark is the first zero's.
        code.body = &mut range.body;
        let is_negative = code.add(Inst::Op(Op::IsSignNegative, vec![*term]), Type::Bool);
        let [index, start, sign] = [range.index, range.start, is_negative].map(|value| code.widen(value));
        let step = code.add(Inst::Op(Op::Sub, vec![index, start]), Type::U64);
        let place = code.add(Inst::Op(Op::Shl, vec![step, one]), Type::U64);
        let mark = code.add(Inst::Op(Op::Or, vec![place, sign]), Type::U64);
        let mark = code.choose(Op::Eq, [*term, zero], [mark, never]);
        code.fold(best, op, *term);
        code.fold(first_zero, Op::Min, mark);

        code.body = &mut around.after;
        let mark = code.add(Inst::Read(first_zero), Type::U64);
        let sign = code.add(Inst::Op(Op::And, vec![mark, one]), Type::U64);
        let signed_zero = code.choose(Op::Eq, [sign, one], [negative_zero, zero]);
        let [best, old] = [best, *var].map(|var| code.add(Inst::Read(var), ty));
        let best = code.choose(Op::Eq, [best, zero], [signed_zero, best]);
        let new = code.choose(*comparison, [best, old], [best, old]);
        code.add(Inst::Assign(*var, new), ty);
    }
}

/// Appends instructions to some statements.
struct Code<'a> {
    draft: &'a mut Draft,
    body: &'a mut Vec<Stmt>,
    like: Value,
}

impl Code<'_> {
    fn add(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.draft.add(inst, ty, self.like);
        self.body.push(Stmt::Inst(value));
        value
    }

    fn widen(&mut self, value: Value) -> Value {
        if self.draft.nest.ty(value) == Type::U64 { value } else { self.add(Inst::Cast(value), Type::U64) }
    }

    fn choose(&mut self, comparison: Op, sides: [Value; 2], [then, otherwise]: [Value; 2]) -> Value {
        let holds = self.add(Inst::Op(comparison, sides.to_vec()), Type::Bool);
        self.add(Inst::Select([holds, then, otherwise]), self.draft.nest.ty(then))
    }

    fn fold(&mut self, var: Var, op: Op, term: Value) {
        let ty = self.draft.nest.ty(term);
        let old = self.add(Inst::Read(var), ty);
        let new = self.add(Inst::Op(op, vec![old, term]), ty);
        self.add(Inst::Assign(var, new), ty);
    }
}
