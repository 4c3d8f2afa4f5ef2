//! Lowers the updates of reductions and of atomics.

use accel_compiler::ir::{Fold, Op};
use accel_compiler::source::{Access, Borrowed, Change, Expr as Tree, Folding};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Result, Stmt};

use super::callee::Callee;
use super::expr::truth;
use super::inputs::Reach;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::spans::{borrowed, ends, located};
use super::updates::{Contribution, Step, Update, operands};
use crate::directive::{Directive, leading_attributes};
use crate::place::{peel, peel_mut};
use crate::tokens::{hidden, probes, runtime, spelling};

pub(super) fn fold_path(fold: Fold) -> TokenStream {
    let (runtime, name) = (runtime(), quote::format_ident!("{}", format!("{fold:?}")));
    quote!(#runtime::Fold::#name)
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
        if self.is_moving {
            return refuse(
                statement,
                format!("with `move`, the closure changes its own copy of `{}`: remove that word", place.name),
            );
        }
        self.names.prove_all(statement);
        let (runtime, name, id, fold) =
            (runtime(), &place.name, self.input(&place, Reach::Itself), update.fold.expect("it has terms"));
        let declared = self.declared.iter().find(|(_, known)| known.name == *name).map(|(fold, _)| *fold);
        let input = &mut self.inputs[id];
        if declared.is_some_and(|declared| declared != fold) {
            return refuse(
                statement,
                format!("this is not the operation that the `reduction` clause gives for `{name}`"),
            );
        }
        if matches!(input.change, Change::Reduced(_))
            && (input.change, input.by_comparison) != (Change::Reduced(fold), update.by_comparison)
        {
            return refuse(
                statement,
                format!(
                    "`{name}` is updated in another way earlier in this loop, so the order would matter: use two variables"
                ),
            );
        }
        let is_first = !input.is_result();
        input.end_of_update.get_or_insert(ends(statement).1);
        (input.change, input.by_comparison, input.is_copied) = (Change::Reduced(fold), update.by_comparison, true);

        let (variable, partial) = (input.typed(&update.target), input.role("partial", ends(&update.target).0));
        let (mut copy, mut steps) = (TokenStream::new(), Vec::new());
        if self.pass == Pass::Typed && is_first && declared.is_none() && matches!(fold, Fold::Sum | Fold::Product) {
            let reference = borrowed(&variable);
            copy.extend(quote!(#runtime::exactly_foldable(#reference);));
        }
        for term in &mut update.terms {
            let value = self.term(term)?;
            let (typed, folding) = self.typed_step(term, &variable);
            let is_negated_here = term.negated && folding.is_none();
            steps.push(Tree::Reduce(
                id,
                if is_negated_here { Tree::Op(Op::Neg, vec![value]) } else { value }.into(),
                folding,
            ));
            let (Contribution { expr, negated, step, .. }, [total, added]) = (term, ["total", "term"].map(hidden));
            let spelled = step.spelled(&total.to_token_stream(), &added.to_token_stream());
            copy.extend(match self.pass {
                Pass::Typed => typed,
                Pass::Host => quote!(#partial.add(#negated, #expr, |mut #total, #added| { #spelled; #total });),
            });
        }
        *statement = Expr::Verbatim(quote!({ #copy }));
        Ok(Some(Tree::Block(steps)))
    }

    fn term(&mut self, term: &mut Contribution) -> Result<Tree> {
        let (earlier, written) = (self.assignments, term.expr.clone());
        let tree = self.expr(&mut term.expr)?;
        if self.assignments != earlier {
            return refuse(&written, "move the assignment inside this update to a statement of its own");
        }
        self.assignments += 1;
        Ok(if term.is_speculative { Tree::Speculate(tree.into()) } else { tree })
    }

    /// The typed copy of the step that folds a lowered term into `total`, with its operator if it has one.
    fn typed_step(
        &mut self,
        Contribution { expr, step, .. }: &Contribution,
        total: &TokenStream,
    ) -> (TokenStream, Option<Folding>) {
        let (probes, term) = (probes(), quote!((#expr)));
        match step {
            Step::Operator { token, op, assigns, is_reversed } => {
                let (hole, probe) = self
                    .operator_hole(&format!("{}{}", op.name(), if *assigns { "_assign" } else { "" }), token.span());
                let [left, right] = if *is_reversed { [&term, total] } else { [total, &term] };
                let right = located(quote!(#probes::second(#probe, #right)), right);
                let typed = match assigns {
                    true => located(quote!(#probes::first(#probe, &#left).0), left)
                        .into_iter()
                        .chain(quote!(#token #right;))
                        .collect(),
                    false => quote!(#total = #probes::left(#probe, #left) #token #right;),
                };
                (typed, Some(Folding { op: *op, hole, assigns: *assigns, is_reversed: *is_reversed }))
            }
            Step::Call { call, is_reversed, reference } => {
                let (mut call, own) =
                    (Expr::clone(call), reference.as_ref().map_or(total.clone(), |it| quote!(#probes::like(&#it).0)));
                let given = if *is_reversed { [term, own] } else { [own, term] };
                operands(&mut call)
                    .into_iter()
                    .zip(given)
                    .for_each(|(operand, given)| *operand = Expr::Verbatim(given));
                match if let Expr::Call(call) = &call { Callee::of(&call.func) } else { None } {
                    Some(callee) => {
                        let (.., found) = self.prove_path(&mut call, &callee, callee.meaning(2).as_ref());
                        self.afterwards.extend(found.map(|found| quote!(#probes::built_in(#found);)));
                    }
                    None => self.prove_built_in(&mut call, false),
                }
                (quote!(#total = #call;), None)
            }
            _ => (step.spelled(total, &term).into_iter().chain(quote!(;)).collect(), None),
        }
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
        let (written, mut target) = (update.target.clone(), peel_mut(&mut update.target).clone());
        let array = if let Expr::Index(access) = &target { self.input_place(&access.expr) } else { None };
        let (Some(array), Expr::Index(access)) = (array, &mut target) else {
            return refuse(
                &written,
                "`atomic` is for an element of an array from outside the loop\nhelp: a variable needs no `atomic`, as it is reduced",
            );
        };
        self.names.prove_all(statement);
        let (fold, term) = (update.fold.expect("it has a term"), &mut update.terms[0]);
        let (value, site, earlier) = (self.term(term)?, self.site(access, || spelling(&access.expr)), self.assignments);
        let (base, index) =
            (self.viewed(&array, &mut access.expr, Usage::Mutated, Reach::Itself)?, self.expr(&mut access.index)?);
        // An index that is spelled twice is then two indices.
        if self.assignments != earlier
            && matches!(peel(statement), Expr::Assign(assign) if truth(&assign.right).is_none())
        {
            return refuse(statement, "move the assignment inside this update to a statement of its own");
        }
        let (probes, total, path) = (probes(), hidden("total"), fold_path(fold));
        let ((step, _), Contribution { expr, negated, .. }, syn::ExprIndex { expr: view, index: position, .. }) =
            (self.typed_step(term, &total.to_token_stream()), &*term, &*access);
        *statement = Expr::Verbatim(match self.pass {
            Pass::Typed => quote!({ #probes::exact(&#view); let mut #total = #view[#position]; #step }),
            Pass::Host => quote!({ #view.accel_update(#path, #negated, #expr, #position) }),
        });
        let target = Tree::Index(Access { base, index, hole: None, borrowed: Borrowed::Selected, site }.into());
        Ok(Tree::Atomic(target.into(), fold, if *negated { Tree::Op(Op::Neg, vec![value]) } else { value }.into()))
    }
}
