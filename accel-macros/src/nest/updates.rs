//! Recognises the statements that fold terms into a variable or an element.

use accel_compiler::ir::{Fold, Op};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{BinOp, Expr, ExprIf, Stmt, Token};

use super::callee::{Builtin, Callee};
use super::captures::uses;
use super::expr::{operator, truth};
use crate::place::{Place, peel};
use crate::tokens::{first_span, spelling};

/// The name of the macro that stands for an update when a chain's consumer is spelled out. No user can write it.
const FOLD: &str = "__accel_fold";
const FOLDS: [Fold; 7] = [Fold::Sum, Fold::Product, Fold::Min, Fold::Max, Fold::And, Fold::Or, Fold::Xor];

/// A statement that folds some terms into its target.
pub(super) struct Update {
    pub(super) target: Expr,
    pub(super) fold: Option<Fold>,
    pub(super) terms: Vec<Contribution>,
    pub(super) by_comparison: bool,
}

pub(super) struct Contribution {
    pub(super) expr: Expr,
    pub(super) negated: bool,
    /// Whether `&&` or `||` may skip the term.
    pub(super) is_speculative: bool,
    pub(super) step: Step,
}

/// How one term is folded in.
pub(super) enum Step {
    /// By an operator, which may assign, and may have the target on its right.
    Operator { token: BinOp, op: Op, assigns: bool, is_reversed: bool },
    /// By a call, whose operands are left out. Its receiver may be a reference to the target.
    Call { call: Box<Expr>, is_reversed: bool, reference: Option<Expr> },
    /// By an assignment of the term, which has the target's type.
    Replaces,
    /// As `Iterator::sum` or `product` does, which takes references too. The span is that of the call.
    Total(Fold, Span),
}

/// The statement that folds an item of a chain into its total.
pub(super) fn folding(fold: Fold, total: &dyn ToTokens, item: &dyn ToTokens) -> TokenStream {
    let (name, position) =
        (quote::format_ident!("{FOLD}"), FOLDS.iter().position(|known| *known == fold).expect("all are listed"));
    quote!(#name!(#position, #total, #item))
}

/// The fold that an operation belongs to, and whether its second operand is negated.
fn fold_of(op: Op) -> Option<(Fold, bool)> {
    match op {
        Op::Sub | Op::WrappingSub => Some((Fold::Sum, true)),
        Op::WrappingAdd => Some((Fold::Sum, false)),
        Op::WrappingMul => Some((Fold::Product, false)),
        _ => Fold::of(op).map(|fold| (fold, false)),
    }
}

pub(super) fn is_same(a: &Expr, b: &Expr) -> bool {
    spelling(peel(a)) == spelling(peel(b))
}

/// The built-in operation that a call is spelled like.
fn operation(call: &Expr) -> Option<Op> {
    match call {
        Expr::MethodCall(call) => Op::named(&call.method.to_string())
            .filter(|op| call.args.len() == 1 && op.spelling() != accel_compiler::ir::Spelling::Operator),
        Expr::Call(call)
            if call.args.len() == 2
                && let Builtin::Op(op) = Callee::of(&call.func)?.meaning(2)?.builtin =>
        {
            Some(op)
        }
        _ => None,
    }
}

/// The operands of a call or a binary operator, with any receiver first.
pub(super) fn operands(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::MethodCall(call) => std::iter::once(&mut *call.receiver).chain(&mut call.args).collect(),
        Expr::Call(call) => call.args.iter_mut().collect(),
        Expr::Binary(binary) => vec![&mut binary.left, &mut binary.right],
        _ => Vec::new(),
    }
}

/// The targets and the values of an assignment of a tuple. With `splits_variables`, `t = (a, b)` counts too.
pub(super) fn assignments_in(statement: &Expr, splits_variables: bool) -> Option<Vec<(Expr, Expr)>> {
    let Expr::Assign(syn::ExprAssign { left, right, .. }) = peel(statement) else { return None };
    let Expr::Tuple(values) = peel(right) else { return None };
    let targets: Vec<Expr> = match peel(left) {
        Expr::Tuple(targets) if targets.elems.len() == values.elems.len() => targets.elems.iter().cloned().collect(),
        whole => {
            let whole = Place::new(whole).filter(|_| splits_variables)?.expr;
            (0..values.elems.len()).map(syn::Index::from).map(|field| syn::parse_quote!(#whole.#field)).collect()
        }
    };
    Some(targets.into_iter().zip(values.elems.iter().cloned()).collect())
}

/// A block with an update for each part, if `statement` is like `(lo, hi) = (lo.min(x), hi.max(x))`.
///
/// `outer_place` says which targets are outside the loop.
pub(super) fn by_fields(statement: &Expr, mut outer_place: impl FnMut(&Expr) -> Option<Place>) -> Option<Expr> {
    let parts = assignments_in(statement, true)?;
    let places = parts.iter().map(|(target, _)| outer_place(target)).collect::<Option<Vec<_>>>()?;
    let mut updates = Vec::new();
    for (position, (target, value)) in parts.iter().enumerate() {
        // The parts are assigned at once, so none may see or replace another.
        let is_apart =
            |term: &Contribution| places.iter().flat_map(|place| &place.root).all(|root| uses(&term.expr, root) == 0);
        let is_single = !places[..position].iter().any(|earlier| earlier.overlaps(&places[position]));
        let update = Update::chain(target, value).filter(|update| is_single && update.terms.iter().all(is_apart))?;
        updates.extend(update.fold.map(|_| quote!(#target = #value;)));
    }
    (!updates.is_empty()).then(|| syn::parse_quote!({ #(#updates)* }))
}

impl Update {
    pub(super) fn of(statement: &Expr) -> Option<Update> {
        let single = |target: &Expr, (fold, negated): (Fold, bool), term: &Expr, step: Step| Update {
            target: target.clone(),
            fold: Some(fold),
            terms: vec![Contribution { expr: term.clone(), negated, is_speculative: false, step }],
            by_comparison: false,
        };
        match peel(statement) {
            Expr::Macro(call) if call.mac.path.is_ident(FOLD) => {
                let parts = call.mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
                let fold = FOLDS[super::expr::literal_text(&parts[0])?.0.parse::<usize>().ok()?];
                let step = if matches!(fold, Fold::And | Fold::Or) {
                    Step::Replaces
                } else {
                    Step::Total(fold, first_span(&parts[1]))
                };
                Some(single(&parts[1], (fold, false), &parts[2], step))
            }
            Expr::Binary(update) if let (op, true) = operator(&update.op)? => Some(single(
                &update.left,
                fold_of(op)?,
                &update.right,
                Step::Operator { token: update.op, op, assigns: true, is_reversed: false },
            )),
            Expr::Assign(assign) if let Some(truth) = truth(&assign.right) => Some(single(
                &assign.left,
                (if truth { Fold::Or } else { Fold::And }, false),
                &assign.right,
                Step::Replaces,
            )),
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
                Some(Update {
                    by_comparison: true,
                    ..single(&assign.left, (fold, false), &assign.right, Step::Replaces)
                })
            }
            _ => None,
        }
    }

    /// `value` as the target with terms folded in on either side.
    fn chain(target: &Expr, value: &Expr) -> Option<Update> {
        let mut value = peel(value).clone();
        if Update::is_target(target, &value) {
            return Some(Update { target: target.clone(), fold: None, terms: Vec::new(), by_comparison: false });
        }
        let (op, is_lazy) = match &value {
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => (Op::And, true),
            Expr::Binary(binary) if matches!(binary.op, BinOp::Or(_)) => (Op::Or, true),
            Expr::Binary(binary) => (operator(&binary.op).filter(|(_, assigns)| !assigns)?.0, false),
            call => (operation(call)?, false),
        };
        let (fold, negated) = fold_of(op)?;
        let [mut left, right] =
            [0, 1].map(|side| std::mem::replace(operands(&mut value).remove(side), Expr::PLACEHOLDER));
        // In `*x = x.max(v)`, the method reads through the reference.
        let is_through_reference = matches!((peel(target), &value), (Expr::Unary(reference), Expr::MethodCall(_)) if is_same(&reference.expr, &left));
        let reference = is_through_reference.then(|| std::mem::replace(&mut left, target.clone()));
        let step = |is_reversed: bool| match value {
            _ if is_lazy => Step::Replaces,
            Expr::Binary(binary) => Step::Operator { token: binary.op, op, assigns: false, is_reversed },
            call => Step::Call { call: call.into(), is_reversed, reference },
        };
        let mut update = match Update::chain(target, &left) {
            Some(mut update) => {
                update.terms.push(Contribution { expr: right, negated, is_speculative: is_lazy, step: step(false) });
                update
            }
            None => {
                let mut update = Update::chain(target, &right).filter(|_| !negated)?;
                update.terms.iter_mut().for_each(|term| term.is_speculative |= is_lazy);
                update.terms.insert(0, Contribution { expr: left, negated, is_speculative: false, step: step(true) });
                update
            }
        };
        (*update.fold.get_or_insert(fold) == fold).then_some(update)
    }

    fn is_target(target: &Expr, value: &Expr) -> bool {
        std::mem::discriminant(peel(target)) == std::mem::discriminant(value) && is_same(target, value)
    }

    /// Whether the update has one term, which is always evaluated.
    pub(super) fn is_simple(&self) -> bool {
        self.terms.len() == 1 && !self.terms[0].is_speculative
    }
}

impl Step {
    /// The statement that makes this step with these operands.
    pub(super) fn spelled(&self, total: &TokenStream, term: &TokenStream) -> TokenStream {
        let ordered = |is_reversed: bool| if is_reversed { [term, total] } else { [total, term] };
        match self {
            Step::Operator { token, assigns: true, .. } => quote!(#total #token #term),
            Step::Operator { token, is_reversed, .. } => {
                let [left, right] = ordered(*is_reversed);
                quote!(#total = #left #token #right)
            }
            Step::Call { call, is_reversed, .. } => {
                let mut call = Expr::clone(call);
                operands(&mut call)
                    .into_iter()
                    .zip(ordered(*is_reversed))
                    .for_each(|(operand, it)| *operand = Expr::Verbatim(it.clone()));
                quote!(#total = #call)
            }
            Step::Replaces => quote!(#total = #term),
            Step::Total(fold, span) => {
                let method = syn::Ident::new(if *fold == Fold::Product { "product" } else { "sum" }, *span);
                quote_spanned!(*span=> #total = ::core::iter::Iterator::#method(::core::iter::once(#term)))
            }
        }
    }
}
