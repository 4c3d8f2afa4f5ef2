//! Lowers the updates of an array's elements that iterations may share: atomic ones, and those of a reduced array.

use accel_compiler::ir::{Fold, Op};
use accel_compiler::source::{Access, Borrowed, Expr as Tree, Hole};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Result, Stmt};

use super::captures::{Withhold, uses};
use super::expr::truth;
use super::folds::fold_path;
use super::inputs::Reach;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::spans::{ends, located, relocated, standing_for};
use super::updates::{Contribution, Update, is_same};
use crate::directive::{Directive, leading_attributes};
use crate::place::{Place, field_name, peel, peel_mut};
use crate::tokens::{hidden, probes, runtime, spelling};

const FORMS: &str = "an atomic update is `x[k] += v`, `-=`, `*=`, `&=`, `|=`, `^=`, or `x[k] = x[k].min(v)` or `max`";

/// The array that `target` is an element of, or a part of an element.
pub(super) fn array_under(target: &Expr) -> Option<&Expr> {
    match peel(target) {
        Expr::Index(access) if Place::new(&access.expr).is_some() => Some(&access.expr),
        Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Field(syn::ExprField { base, .. }) => array_under(base),
        _ => None,
    }
}

/// An update of an element, lowered.
pub(super) struct ElementUpdate {
    target: Tree,
    fold: Fold,
    value: Tree,
    /// The update's statements in the copy.
    /// In the typed copy they set `total`, and in the host copy `term`, `address` and `is_private`.
    pub(super) copy: TokenStream,
}

impl ElementUpdate {
    pub(super) fn into_tree(self) -> Tree {
        Tree::Atomic(self.target.into(), self.fold, self.value.into())
    }
}

/// The statement that ends an [`ElementUpdate`] in the host copy.
pub(super) fn applied_on_host(statement: &Expr) -> TokenStream {
    let [term, address, is_private] = ["term", "address", "is_private"].map(hidden);
    // SAFETY: `address` is in an input that the launch borrows, or if `is_private`, in the chunk's own copy of it.
    relocated(quote!(unsafe { #term.aimed_at(#address).accel_apply(#is_private, 0) };), ends(statement).0)
}

/// An atomic block that also reads the element that it updates, as in `{ old = x[k]; x[k] += v; }`.
struct Capture {
    read: syn::ExprAssign,
    update: Expr,
    /// Whether the read follows the update.
    is_after: bool,
}

impl Capture {
    fn of(block: &syn::Block) -> Option<Capture> {
        let [Stmt::Expr(first, _), Stmt::Expr(second, _)] = &block.stmts[..] else { return None };
        [(first, second, false), (second, first, true)].into_iter().find_map(|(read, update, is_after)| {
            let Expr::Assign(read) = peel(read) else { return None };
            is_same(&read.right, &Update::of(update)?.target).then(|| Capture {
                read: read.clone(),
                update: update.clone(),
                is_after,
            })
        })
    }
}

impl Lowerer<'_> {
    /// Lowers `statement` if it is marked `atomic`.
    /// Outside a parallel loop the mark means nothing, and is only removed.
    pub(super) fn atomic(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        // Any other directive has been reported already. A wrong one on an update was likely meant to be `atomic`.
        let directive = match statement {
            Expr::ForLoop(each) => Directive::take_with_mistakes(&mut each.attrs),
            _ => leading_attributes(statement).map_or(Ok(None), Directive::take)?,
        };
        if directive.is_none_or(|it| it.atomic.is_none()) || self.mode != Mode::Parallel {
            return Ok(None);
        }
        let Expr::Block(block) = statement else { return self.atomic_update(statement).map(Some) };
        if let Some(capture) = Capture::of(&block.block) {
            let (tree, copy) = self.capture(capture)?;
            *statement = Expr::Verbatim(copy);
            return Ok(Some(tree));
        }
        let update = |stmt: &mut Stmt| match stmt {
            Stmt::Expr(update, _) => self.atomic_update(update),
            _ => refuse(
                stmt,
                "an `atomic` block holds only updates: move this before it\nhelp: to capture a value, \
                write `let old;` before the block, and `old = x[k]; x[k] += v;` in it",
            ),
        };
        block.block.stmts.iter_mut().map(update).collect::<Result<_>>().map(|updates| Some(Tree::Block(updates)))
    }

    fn atomic_update(&mut self, statement: &mut Expr) -> Result<Tree> {
        let update = self.shared_update(statement)?;
        let (copy, call) = (&update.copy, (self.pass == Pass::Host).then(|| applied_on_host(statement)));
        *statement = Expr::Verbatim(quote!({ #copy #call }));
        Ok(update.into_tree())
    }

    fn shared_update(&mut self, statement: &Expr) -> Result<ElementUpdate> {
        let Some(update) = Update::of(statement).filter(|update| update.is_simple() && !update.by_comparison) else {
            return refuse(statement, FORMS);
        };
        match array_under(&update.target).and_then(|array| self.input_place(array)) {
            Some(array) => self.element_update(statement, update, &array),
            None => refuse(
                &update.target,
                "`atomic` is for an element of an array from outside the loop\nhelp: a variable needs no `atomic`, as it is reduced",
            ),
        }
    }

    /// Lowers an atomic block that captures its element. Returns the tree, and the block's copy.
    fn capture(&mut self, Capture { mut read, mut update, is_after }: Capture) -> Result<(Tree, TokenStream)> {
        let destination = array_under(&read.left).unwrap_or(&read.left);
        if let Some(root) = Place::new(destination).and_then(|it| it.root) {
            if uses(&update, &root) > 0 {
                return refuse(&read.left, "an atomic update cannot use the variable that captures its element");
            }
            Withhold(&root).visit_expr_mut(&mut update);
        }
        self.names.prove_all(&read.right);
        let ElementUpdate { target, fold, value, copy } = self.shared_update(&update)?;
        let captured = self.with_temporaries(vec![value], |value| {
            let old = Tree::Capture(target.into(), fold, value[0].clone().into());
            if is_after { Tree::Op(fold.op(), vec![old, value[0].clone()]) } else { old }
        });
        let (destination, [term, address, total]) =
            (self.used(&mut read.left, Usage::Assigned)?, ["term", "address", "total"].map(hidden));
        self.assignments += 1;
        let (left, side) = (&read.left, syn::Index::from(usize::from(is_after)));
        // SAFETY: `address` is in an input that the launch borrows,
        // and the guards let iterations share the element only by atomic updates.
        let value = if self.pass == Pass::Typed {
            quote!(#total)
        } else {
            quote!(unsafe { #term.aimed_at(#address).accel_atomically(0) }.#side)
        };
        Ok((Tree::Assign(destination.into(), captured.into()), quote!({ #copy #left = #value; })))
    }

    /// Lowers an update that has one term, and whose target is in `array`.
    pub(super) fn element_update(
        &mut self,
        statement: &Expr,
        mut update: Update,
        array: &Place,
    ) -> Result<ElementUpdate> {
        self.names.prove_all(statement);
        let (fold, term) = (update.fold.expect("it has a term"), &mut update.terms[0]);
        let (value, earlier, mut path) = (self.term(term)?, self.assignments, TokenStream::new());
        let target = self.address(&mut update.target, array, Borrowed::Selected, &mut path)?;
        // In `x[k] = x[k].min(v)` the index is spelled twice, and an assignment could give it two values.
        let is_spelled_twice = match peel(statement) {
            Expr::Assign(assign) => truth(&assign.right).is_none(),
            other => matches!(other, Expr::If(_)),
        };
        if self.assignments != earlier && is_spelled_twice {
            return refuse(statement, "move the assignment inside this update to a statement of its own");
        }
        let (runtime, [total, address, held], how) =
            (runtime(), ["total", "address", "term"].map(hidden), fold_path(fold));
        let ((step, _), Contribution { expr, negated, .. }) = (self.typed_step(term, &total.to_token_stream()), &*term);
        let copy = match self.pass {
            Pass::Typed => quote!(#path let mut #total = *#address; #step),
            Pass::Host => quote!(let #held = #runtime::updates::Term(#how, #negated, #expr); #path),
        };
        Ok(ElementUpdate { target, fold, value: if *negated { Tree::Op(Op::Neg, vec![value]) } else { value }, copy })
    }

    /// Lowers the target of an update.
    /// Adds to `path` the statements that set `address`: a reference in the typed copy, and a raw pointer on the host.
    fn address(
        &mut self,
        target: &mut Expr,
        array: &Place,
        borrowed: Borrowed,
        path: &mut TokenStream,
    ) -> Result<Tree> {
        let (runtime, probes, [address, position]) = (runtime(), probes(), ["address", "position"].map(hidden));
        let access = match peel_mut(target) {
            Expr::Index(access) => access,
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let (base, probe) = (self.address(base, array, Borrowed::Field, path)?, self.probe());
                path.extend(match self.pass {
                    Pass::Typed => quote!(let #address = &#probes::base(#probe, #address).0.#member;),
                    // SAFETY: `address` points into an element that the launch borrows, and no reference is formed.
                    Pass::Host => quote!(let #address = unsafe { &raw mut (*#address).#member };),
                });
                return Ok(Tree::Field(
                    base.into(),
                    field_name(member),
                    self.question(quote!(#probe.base()), Hole::Unknown),
                ));
            }
            _ => unreachable!("the target is in an array"),
        };
        let (site, is_element) = (self.site(access, || spelling(&access.expr)), Place::new(&access.expr).is_some());
        let written = access.to_token_stream();
        let base = match is_element {
            true => self.viewed(array, &mut access.expr, Usage::Mutated, Reach::Itself)?,
            false => self.address(&mut access.expr, array, Borrowed::Field, path)?,
        };
        let (index, syn::ExprIndex { expr: view, index: at, .. }) = (self.expr(&mut access.index)?, &*access);
        if let Tree::Input(id) = base {
            self.inputs[id].is_atomic = true;
        }
        // With the span of the index, one of a wrong type gives only the original's error.
        let as_index = standing_for(&position, at);
        let value = match (self.pass, &base) {
            (Pass::Typed, _) if is_element => quote!({ #probes::exact(&#view); &#view[#as_index] }),
            (Pass::Typed, _) => located(quote!(#runtime::updates::typed_component(#address, #position)), &written),
            (Pass::Host, Tree::Input(id)) if self.inputs[*id].folded.is_some() => {
                let (partial, is_private) = (self.inputs[*id].role("partial", ends(view).0), hidden("is_private"));
                path.extend(quote!(let #is_private = true;));
                quote_spanned!(ends(&written).0=> #partial.accel_at(#as_index))
            }
            (Pass::Host, Tree::Input(id)) => {
                let (bins, is_private) = (self.inputs[*id].role("bins", ends(view).0), hidden("is_private"));
                path.extend(quote!(let #is_private = #bins.are_private();));
                quote_spanned!(ends(&written).0=> #bins.accel_at(#as_index))
            }
            (Pass::Host, _) => {
                let call = located(quote!(#runtime::updates::component(#address, #position)), &written);
                // SAFETY: `address` points into an element that the launch borrows.
                quote!(unsafe { #call })
            }
        };
        path.extend(quote!(let #position = #at; let #address = #value;));
        Ok(Tree::Index(Access { base, index, hole: None, borrowed, site }.into()))
    }
}
