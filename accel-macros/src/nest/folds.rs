//! Recognises the updates of reductions and of atomics.

use accel_compiler::ir::{Fold, Op};
use accel_compiler::source::{Change, Expr as Tree};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, BinOp, Expr, ExprIf, Result, Stmt};

use super::builtin;
use super::expr::{operator, truth};
use super::lower::{Lowerer, Mode, refuse};
use super::spans::ends;
use crate::directive::Directive;
use crate::place::{peel, peel_mut};
use crate::tokens::{runtime, spelling};

/// A statement that folds some terms into its target.
struct Update {
    target: Expr,
    fold: Option<Fold>,
    terms: Vec<Contribution>,
    /// The calls that spell it, which must be the built-in ones, each with whether its receiver is a reference.
    calls: Vec<(Expr, Op, bool)>,
    by_comparison: bool,
}

struct Contribution {
    expr: Expr,
    negated: bool,
    /// Whether `&&` or `||` may skip it.
    is_speculative: bool,
}

/// The fold, and whether the second operand is negated.
fn fold_of(op: Op) -> Option<(Fold, bool)> {
    match op {
        Op::Sub | Op::WrappingSub => Some((Fold::Sum, true)),
        Op::WrappingAdd => Some((Fold::Sum, false)),
        Op::WrappingMul => Some((Fold::Product, false)),
        _ => Fold::of(op).map(|fold| (fold, false)),
    }
}

fn is_same(a: &Expr, b: &Expr) -> bool {
    spelling(peel(a)) == spelling(peel(b))
}

pub(super) fn fold_path(fold: Fold) -> TokenStream {
    let (runtime, name) = (runtime(), quote::format_ident!("{}", format!("{fold:?}")));
    quote!(#runtime::Fold::#name)
}

impl Update {
    fn of(statement: &Expr) -> Option<Update> {
        let single = |target: &Expr, (fold, negated): (Fold, bool), term: &Expr| Update {
            target: target.clone(),
            fold: Some(fold),
            terms: vec![Contribution { expr: term.clone(), negated, is_speculative: false }],
            calls: Vec::new(),
            by_comparison: false,
        };
        match peel(statement) {
            Expr::Binary(update) if let (op, true) = operator(&update.op)? => {
                Some(single(&update.left, fold_of(op)?, &update.right))
            }
            Expr::Assign(assign) if let Some(truth) = truth(&assign.right) => {
                Some(single(&assign.left, (if truth { Fold::Or } else { Fold::And }, false), &assign.right))
            }
            Expr::Assign(assign) => Update::chain(&assign.left, &assign.right).filter(|update| update.fold.is_some()),
            Expr::If(ExprIf { cond, then_branch, else_branch: None, .. }) => {
                let ([Stmt::Expr(Expr::Assign(assign), _)], Expr::Binary(test)) =
                    (then_branch.stmts.as_slice(), peel(cond))
                else {
                    return None;
                };
                let left_is_larger = match operator(&test.op)? {
                    (Op::Gt | Op::Ge, _) => true,
                    (Op::Lt | Op::Le, _) => false,
                    _ => return None,
                };
                let is_compared = |new: &Expr, old: &Expr| is_same(new, &assign.right) && is_same(old, &assign.left);
                let new_is_left = [true, false].into_iter().find(|left| {
                    if *left { is_compared(&test.left, &test.right) } else { is_compared(&test.right, &test.left) }
                })?;
                let fold = if new_is_left == left_is_larger { Fold::Max } else { Fold::Min };
                Some(Update { by_comparison: true, ..single(&assign.left, (fold, false), &assign.right) })
            }
            _ => None,
        }
    }

    /// `value` as the target with terms folded in on either side.
    fn chain(target: &Expr, value: &Expr) -> Option<Update> {
        let mut value = peel(value).clone();
        if Update::is_target(target, &value) {
            return Some(Update {
                target: target.clone(),
                fold: None,
                terms: Vec::new(),
                calls: Vec::new(),
                by_comparison: false,
            });
        }
        let (op, is_lazy) = match &value {
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => (Op::And, true),
            Expr::Binary(binary) if matches!(binary.op, BinOp::Or(_)) => (Op::Or, true),
            Expr::Binary(binary) => (operator(&binary.op).filter(|(_, assigns)| !assigns)?.0, false),
            call => (builtin::operation(call)?, false),
        };
        let (fold, negated) = fold_of(op)?;
        let [mut left, right] =
            [0, 1].map(|side| std::mem::replace(builtin::operands(&mut value).remove(side), Expr::PLACEHOLDER));
        // In `*x = x.max(v)`, the method reads through the reference.
        let is_through_reference = matches!((peel(target), &value), (Expr::Unary(reference), Expr::MethodCall(_)) if is_same(&reference.expr, &left));
        if is_through_reference {
            left = target.clone();
        }
        let mut update = match Update::chain(target, &left) {
            Some(mut update) => {
                update.terms.push(Contribution { expr: right, negated, is_speculative: is_lazy });
                update
            }
            None => {
                let mut update = Update::chain(target, &right).filter(|_| !negated)?;
                update.terms.iter_mut().for_each(|term| term.is_speculative |= is_lazy);
                update.terms.insert(0, Contribution { expr: left, negated, is_speculative: false });
                update
            }
        };
        update.calls.extend((!matches!(value, Expr::Binary(_))).then_some((value, op, is_through_reference)));
        (*update.fold.get_or_insert(fold) == fold).then_some(update)
    }

    fn is_target(target: &Expr, value: &Expr) -> bool {
        std::mem::discriminant(peel(target)) == std::mem::discriminant(value) && is_same(target, value)
    }

    /// Statements that compile only if its calls are the built-in ones. `sample` has the type of its target.
    fn proofs(&mut self, sample: &TokenStream) -> TokenStream {
        let proofs = self.calls.iter_mut().map(|(call, op, is_through_reference)| {
            builtin::operands(call).into_iter().for_each(|operand| *operand = Expr::Verbatim(sample.clone()));
            if let (Expr::MethodCall(call), true) = (&mut *call, *is_through_reference) {
                *call.receiver = Expr::Verbatim(quote!(&mut { #sample }));
                builtin::dereference(&mut call.receiver, &call.method);
            }
            builtin::prove(call, *op);
            quote!(let _ = #call;)
        });
        quote!(if false { #(#proofs)* })
    }
}

/// Where syn puts the attributes of a statement.
fn leading_attributes(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    match expr {
        Expr::Assign(syn::ExprAssign { attrs, left, .. }) | Expr::Binary(syn::ExprBinary { attrs, left, .. }) => {
            if attrs.is_empty() {
                leading_attributes(left)
            } else {
                Some(attrs)
            }
        }
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Index(syn::ExprIndex { attrs, .. })
        | Expr::Path(syn::ExprPath { attrs, .. })
        | Expr::Field(syn::ExprField { attrs, .. })
        | Expr::Unary(syn::ExprUnary { attrs, .. })
        | Expr::If(ExprIf { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. }) => Some(attrs),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// `None` unless `statement` folds something into a variable from outside a parallel loop.
    pub(super) fn reduction(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        let target = match &*statement {
            _ if self.mode != Mode::Parallel => return Ok(None),
            Expr::Assign(syn::ExprAssign { left, .. }) | Expr::Binary(syn::ExprBinary { left, .. }) => Some(left),
            _ => None,
        };
        let update = target
            .is_none_or(|target| self.names.outer_place(target).is_some())
            .then(|| Update::of(statement))
            .flatten();
        let Some((place, mut update)) =
            update.and_then(|update| Some((self.names.outer_place(&update.target)?, update)))
        else {
            return Ok(None);
        };
        self.names.prove_all(statement);
        let (runtime, name, id, fold) =
            (runtime(), &place.name, self.input(&place), update.fold.expect("it has terms"));
        let declared = self.declared.iter().find(|(_, known)| known.name == *name).map(|(fold, _)| *fold);
        let input = &mut self.inputs[id];
        if declared.is_some_and(|declared| declared != fold) {
            return refuse(
                statement,
                format!("this is not the operation that the `reduction` clause gives for `{name}`"),
            );
        }
        if input.change != Change::None
            && (input.change, input.by_comparison) != (Change::Reduced(fold), update.by_comparison)
        {
            return refuse(
                statement,
                format!(
                    "`{name}` is updated in another way earlier in this loop, so the order would matter: use two variables"
                ),
            );
        }
        let is_first = input.change == Change::None;
        input.end_of_update.get_or_insert(ends(statement).1);
        if let (Expr::Unary(target), true) = (peel(&update.target), update.calls.iter().any(|call| call.2)) {
            input.reference = Some((*target.expr).clone());
        }
        (input.change, input.by_comparison, input.is_copied) = (Change::Reduced(fold), update.by_comparison, true);

        let (variable, partial) = (input.value(&update.target), input.role("partial", ends(&update.target).0));
        let mut copy = update.proofs(&variable);
        if is_first && declared.is_none() && matches!(fold, Fold::Sum | Fold::Product) {
            copy.extend(quote!(#runtime::exactly_foldable(#variable);));
        }
        let mut steps = Vec::new();
        for term in &mut update.terms {
            steps.push(Tree::Reduce(id, self.term(term)?));
            let Contribution { expr, negated, .. } = term;
            copy.extend(quote!(#partial.add(#negated, #expr);));
        }
        *statement = Expr::Verbatim(quote!({ #copy }));
        Ok(Some(Tree::Block(steps)))
    }

    fn term(&mut self, term: &mut Contribution) -> Result<Box<Tree>> {
        let (earlier, written) = (self.assignments, term.expr.clone());
        let mut tree = self.expr(&mut term.expr)?;
        if self.assignments != earlier {
            return refuse(&written, "move the assignment inside this update to a statement of its own");
        }
        self.assignments += 1;
        if term.is_speculative {
            tree = Tree::Speculate(tree.into());
        }
        Ok(if term.negated { Tree::Op(Op::Neg, vec![tree]) } else { tree }.into())
    }

    /// `None` unless `statement` is marked `atomic`. With only one thread, the mark means nothing.
    pub(super) fn atomic(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        let directive = leading_attributes(statement).map_or(Ok(None), Directive::take)?;
        if directive.is_none() || self.mode != Mode::Parallel {
            return Ok(None);
        }
        let Expr::Block(block) = statement else { return self.atomic_update(statement).map(Some) };
        let update = |stmt: &mut Stmt| match stmt {
            Stmt::Expr(update, _) => self.atomic_update(update),
            _ => refuse(stmt, "an `atomic` block holds only updates: move this before it"),
        };
        block.block.stmts.iter_mut().map(update).collect::<Result<_>>().map(|updates| Some(Tree::Block(updates)))
    }

    fn atomic_update(&mut self, statement: &mut Expr) -> Result<Tree> {
        let is_simple =
            |update: &Update| update.terms.len() == 1 && !update.terms[0].is_speculative && !update.by_comparison;
        let Some(mut update) = Update::of(statement).filter(is_simple) else {
            return refuse(
                statement,
                "an atomic update is `x[k] += v`, `-=`, `*=`, `&=`, `|=`, `^=`, or `x[k] = x[k].min(v)` or `max`",
            );
        };
        let array =
            if let Expr::Index(access) = peel(&update.target) { self.names.outer_place(&access.expr) } else { None };
        if array.is_none() {
            return refuse(
                &update.target,
                "`atomic` is for an element of an array from outside the loop\nhelp: a variable needs no `atomic`, as it is reduced",
            );
        }
        self.names.prove_all(statement);
        let (fold, value) = (update.fold.expect("it has a term"), self.term(&mut update.terms[0])?);
        let (earlier, target) = (self.assignments, self.target(&mut update.target)?);
        // An index that is spelled twice is then two indices.
        if self.assignments != earlier
            && matches!(peel(statement), Expr::Assign(assign) if truth(&assign.right).is_none())
        {
            return refuse(statement, "move the assignment inside this update to a statement of its own");
        }
        let Expr::Index(syn::ExprIndex { expr: view, index, .. }) = peel_mut(&mut update.target).clone() else {
            unreachable!("it was an index")
        };
        let (proofs, path) = (update.proofs(&quote!(#view[0])), fold_path(fold));
        let Contribution { expr, negated, .. } = &update.terms[0];
        *statement = Expr::Verbatim(quote!({ #proofs #view.update(#path, #negated, #expr, #index) }));
        Ok(Tree::Atomic(target, fold, value))
    }
}
