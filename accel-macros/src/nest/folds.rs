//! Lowers the updates of reductions.

use accel_compiler::ir::{Fold, Op};
use accel_compiler::pipeline;
use accel_compiler::source::{Change, Expr as Tree, Folding};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Result};

use super::Lowered;
use super::apart::Apart;
use super::callee::Callee;
use super::inputs::Reach;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::spans::{borrowed, ends, located, standing_for};
use super::updates::{Contribution, Step, Update, by_fields, operands};
use crate::tokens::{hidden, probes, runtime, words};

pub(super) fn fold_path(fold: Fold) -> TokenStream {
    let (runtime, name) = (runtime(), quote::format_ident!("{}", format!("{fold:?}")));
    quote!(#runtime::Fold::#name)
}

impl Lowerer<'_> {
    /// Lowers `statement` if it updates what is outside a parallel loop, in a way that needs no order.
    pub(super) fn reduction(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        if self.mode != Mode::Parallel {
            return Ok(None);
        }
        if let Some(fields) = by_fields(statement, |target| self.names.outer_place(target)) {
            *statement = fields;
            return self.expr(statement).map(Some);
        }
        if let Some(tree) = self.folded_update(statement)? {
            return Ok(Some(tree));
        }
        self.variable_update(statement)?.map_or_else(|| self.search(statement), |tree| Ok(Some(tree)))
    }

    fn variable_update(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        let target = match &*statement {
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
        self.refuse_if_moving(statement, &place.name)?;
        self.names.prove_all(statement);
        let (name, id, fold) = (&place.name, self.input(&place, Reach::Itself), update.fold.expect("it has terms"));
        let declared = self.declared.iter().find(|(_, known)| known.name == *name).map(|(fold, _)| *fold);
        let is_covered = self.declared.iter().any(|(known, whole)| *known == fold && place.is_field_of(whole));
        let input = &mut self.inputs[id];
        if declared.is_some_and(|declared| declared != fold) {
            return refuse(
                statement,
                format!("this is not the operation that the `reduction` clause gives for `{name}`"),
            );
        }
        if input.is_result() && (input.change, input.by_comparison) != (Change::Reduced(fold), update.by_comparison) {
            return updated_otherwise(statement, name);
        }
        input.end_of_update.get_or_insert(ends(statement).1);
        (input.change, input.by_comparison, input.is_copied) = (Change::Reduced(fold), update.by_comparison, true);

        let (variable, partial) = (input.typed(&update.target), input.role("partial", ends(&update.target).0));
        let (mut copy, mut steps) = (TokenStream::new(), Vec::new());
        input.is_declared = declared.is_some() || is_covered;
        input.reference.get_or_insert_with(|| borrowed(&variable));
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
            let spelled = step.spelled(&total.to_token_stream(), &standing_for(&added, expr));
            copy.extend(match self.pass {
                Pass::Typed => typed,
                Pass::Host => quote!(#partial.add(#negated, #expr, |mut #total, #added| { #spelled; #total });),
            });
        }
        *statement = Expr::Verbatim(quote!({ #copy }));
        Ok(Some(Tree::Block(steps)))
    }

    pub(super) fn refuse_if_moving(&self, statement: &Expr, name: &str) -> Result<()> {
        match self.is_moving {
            true => refuse(
                statement,
                format!("with `move`, the closure changes its own copy of `{name}`: remove that word"),
            ),
            false => Ok(()),
        }
    }

    /// Statements that compile only if each reduced variable has a type whose order cannot show, or is declared.
    ///
    /// The `excused` names are in a wrong clause, which may have tried to declare them, and so get no proof.
    pub(super) fn exactness_proofs(&self, excused: &[String]) -> TokenStream {
        let is_excused = |name: &str| excused.iter().any(|word| words(name).any(|own| own == word));
        let proofs = self.inputs.iter().filter(|input| !is_excused(&input.shown)).filter_map(|input| {
            let (runtime, reference) = (runtime(), input.reference.as_ref()?);
            match input.change {
                _ if input.is_scanned() => Some(quote!(#runtime::scannable(#reference);)),
                Change::Reduced(Fold::Sum | Fold::Product) if !input.is_declared => {
                    Some(quote!(#runtime::exactly_foldable(#reference);))
                }
                _ => None,
            }
        });
        proofs.collect()
    }

    pub(super) fn term(&mut self, term: &mut Contribution) -> Result<Tree> {
        let (earlier, written) = (self.assignments, term.expr.clone());
        let tree = self.expr(&mut term.expr)?;
        if self.assignments != earlier {
            return refuse(&written, "move the assignment inside this update to a statement of its own");
        }
        self.assignments += 1;
        Ok(if term.is_speculative { Tree::Speculate(tree.into()) } else { tree })
    }

    /// The typed copy of the step that folds a lowered term into `total`, with its operator if it has one.
    pub(super) fn typed_step(
        &mut self,
        Contribution { expr, step, .. }: &Contribution,
        total: &TokenStream,
    ) -> (TokenStream, Option<Folding>) {
        let (probes, term) = (probes(), quote!(#expr));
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
                // As a receiver, the term may need its parentheses.
                let given = if *is_reversed { [quote!((#term)), own] } else { [own, term] };
                operands(&mut call)
                    .into_iter()
                    .zip(given)
                    .for_each(|(operand, given)| *operand = Expr::Verbatim(given));
                match if let Expr::Call(call) = &call { Callee::of(&call.func) } else { None } {
                    Some(callee) => {
                        let (.., found) =
                            self.prove_path(&mut call, &callee, callee.meaning(2).as_ref(), Apart::OF_FOLD);
                        self.afterwards.extend(found.map(|found| quote!(#probes::built_in(#found);)));
                    }
                    None => self.prove_built_in(&mut call, false, Apart::OF_FOLD),
                }
                (quote!(#total = #call;), None)
            }
            _ => (step.spelled(total, &term).into_iter().chain(quote!(;)).collect(), None),
        }
    }
}

pub(super) fn updated_otherwise<T>(statement: &Expr, name: &str) -> Result<T> {
    refuse(
        statement,
        format!(
            "`{name}` is updated in another way earlier in this loop, so the order would matter: use two variables"
        ),
    )
}

impl Lowered {
    /// Refuses a running total whose increments depend on earlier iterations, so that it is no scan.
    pub(super) fn check_totals(&self) -> Result<()> {
        if !self.inputs.iter().any(|input| input.is_scanned()) {
            return Ok(());
        }
        let sketches = pipeline::sketch(&self.source, &self.hints);
        let Some(feedback) = sketches.first().and_then(|sketch| sketch.program.feedback()) else { return Ok(()) };
        let read =
            self.inputs.iter().find(|input| input.shown == feedback.total).and_then(|input| input.other_use.as_ref());
        let help =
            "work out each increment from what the loop does not change, or keep the order with `#[acc(serial)]`";
        refuse(&read, format!("each iteration needs the one before it: {}\nhelp: {help}", feedback.reason))
    }
}
