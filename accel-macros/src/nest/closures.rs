//! Lowers closures, and the arguments of calls, which may be functions.

use accel_compiler::ir::Op;
use accel_compiler::source::{Closure, Expr as Tree, Hole};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, ExprReference, Result};

use super::apart::Apart;
use super::callee::{Callee, Owner};
use super::lower::{Lowerer, Pass, refuse};
use super::places::Usage;
use super::spans::{located, standing_for};
use super::unmarked::{free_function, is_misspelt};
use crate::place::{Place, peel, peel_mut};
use crate::tokens::{hidden, probes, sibling_of, spelling};

/// If a built-in method takes a function as its argument at `position`, how many parameters that function has.
pub(super) fn parameters_of_argument(method: &str, arguments: usize, position: usize) -> Option<usize> {
    match (method, arguments, position) {
        ("unwrap_or_else" | "or_else" | "get_or_insert_with" | "then", 1, 0) | ("map_or_else", 2, 0) => Some(0),
        ("fold" | "zip_mut_with", 2, 1) | ("reduce", 1, 0) => Some(2),
        ("map_or" | "map_or_else", 2, 1) => Some(1),
        (_, 1, 0) => {
            let unary = "map filter filter_map flat_map take_while for_each any all position find and_then is_some_and \
                is_none_or mapv_inplace map_inplace from_fn";
            unary.split_whitespace().any(|name| name == method).then_some(1)
        }
        _ => None,
    }
}

/// Spells a function as a closure that calls it.
pub(super) fn spell_as_closure(function: &mut Expr, parameters: usize) -> Result<()> {
    let names = Vec::from_iter((0..parameters).map(|number| hidden(format_args!("operand{number}"))));
    *function = syn::parse2(quote_spanned!(function.span()=> |#(#names),*| #function(#(#names),*)))?;
    Ok(())
}

impl Lowerer<'_> {
    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> Result<Tree> {
        if let Some(word) = &closure.asyncness {
            return refuse(word, "a nest cannot contain an `async` closure");
        }
        let (first_local, label, moves) = (self.names.declared, self.label(), closure.capture.is_some());
        let outer = (
            std::mem::take(&mut self.targets),
            self.function.replace(label),
            std::mem::take(&mut self.header_loops),
            self.is_moving,
        );
        self.is_moving |= moves;
        let (mut prelude, free) = (TokenStream::new(), self.probes.enter_closure());
        let lowered = self.scoped(|this| {
            let parameters = closure
                .inputs
                .iter_mut()
                .map(|pattern| this.parameter(pattern, &mut prelude))
                .collect::<Result<_>>()?;
            Ok((parameters, Tree::scope(label, this.expr(&mut closure.body)?)))
        });
        (self.targets, self.function, self.header_loops, self.is_moving) = outer;
        self.probes.leave_closure(free);
        let (parameters, body) = lowered?;
        if let (Pass::Typed, body) = (self.pass, &mut closure.body) {
            // rustc borrow-checks a closure even where it is never made.
            **body = Expr::Verbatim(quote!({ loop {}; #prelude (#body) }));
        }
        Ok(Tree::Closure(Closure { parameters, body, first_local, moves }.into()))
    }

    /// Whether a name from outside the nest may be a variable's.
    pub(super) fn may_be_variable(&self, name: &str) -> bool {
        name.starts_with("__accel_") || self.names.outside.may_be_variable(name)
    }

    /// Whether `expr` is a path that names no variable.
    pub(super) fn is_item(&mut self, expr: &Expr) -> bool {
        matches!(peel(expr), Expr::Path(_))
            && self
                .names
                .outer_place(expr)
                .is_some_and(|it| !it.root_name().is_some_and(|it| self.may_be_variable(&it)))
    }

    /// Lowers an argument of a routine or a method. `parameters` is how many it has, if it is known to be a function.
    pub(super) fn argument(&mut self, argument: &mut Expr, parameters: Option<usize>) -> Result<Tree> {
        let argument = peel_mut(argument);
        if let Some(callee) = self.is_item(argument).then(|| Callee::of(argument)).flatten() {
            let of_op = Op::named(&callee.name.to_string()).filter(|_| callee.owner.is_some()).map(Op::arity);
            if let Some(parameters) = parameters.or(of_op) {
                return self.function_as_closure(argument, parameters);
            }
            if !callee.name.to_string().starts_with(char::is_uppercase) && !is_misspelt(argument) {
                return Ok(self.function_or_constant(argument, callee));
            }
        }
        // Only a variable or a field can be a mutable reference that the call borrows anew.
        let may_lend = Place::new(argument).is_some() && !matches!(argument, Expr::Unary(_));
        let tree = self.used(argument, if may_lend { Usage::MayChange } else { Usage::Shared })?;
        self.pass_on(&tree);
        Ok(tree)
    }

    /// Lowers a function that is passed on as the closure that calls it.
    ///
    /// The copies keep the function, so that a wrong signature has the original's error. The closure follows the typed
    /// copy, ahead of its own proofs, and takes its types from the function.
    fn function_as_closure(&mut self, function: &mut Expr, parameters: usize) -> Result<Tree> {
        let mut closure = function.clone();
        spell_as_closure(&mut closure, parameters)?;
        let earlier = std::mem::take(&mut self.afterwards);
        let tree = self.expr(&mut closure);
        let proofs = std::mem::replace(&mut self.afterwards, earlier);
        let (probes, probe, signature) =
            (probes(), self.tied_apart(function, true), format_ident!("signature{parameters}"));
        self.afterwards.extend(quote!(#probes::#signature(#probe, #closure); #proofs));
        tree
    }

    /// Lowers an argument that is a path in lower case. It most likely names a routine, but only rustc knows.
    fn function_or_constant(&mut self, path: &mut Expr, callee: Callee) -> Tree {
        let (probes, probe, site) = (probes(), self.probe(), self.site(path, || spelling(path)));
        let (constant, span) = (self.function_input(path, probe.clone()), path.span());
        let tied = match (&callee.owner, callee.has_generics) {
            (Some(Owner::Type(_) | Owner::Trait(_)), _) => {
                let (sibling, name) = (callee.sibling(), sibling_of(&callee.name));
                quote!({
                    #[allow(non_upper_case_globals)]
                    trait Absent { const #name: #probes::Unmarked<()> = #probes::Unmarked(::core::marker::PhantomData); }
                    impl<T: ?::core::marker::Sized> Absent for T {}
                    #probes::associated(#probe, #path, #sibling)
                })
            }
            (None, true) => {
                let worded = self.is_emitted.then(|| free_function(path, &probe)).flatten();
                worded.unwrap_or_else(|| quote_spanned!(span=> #path::offload_routine(#probe, #path)))
            }
            // The inner `use` hides the outer one only if the function has a companion.
            (None, false) => quote!({
                use #probes::NoRoutine as __AccelCompanion;
                { use #path as __AccelCompanion; __AccelCompanion::offload_routine(#probe, #path) }
            }),
        };
        let probe = standing_for(&probe, path);
        if self.pass == Pass::Typed {
            *path = Expr::Verbatim(tied);
        }
        Tree::Function(self.question(quote_spanned!(span=> #probe.passed()), Hole::Unknown), site, constant.into())
    }

    /// Ties a new probe to each argument, so that a proof can make the call again.
    pub(super) fn tie_arguments<'e>(
        &mut self,
        arguments: impl IntoIterator<Item = &'e mut Expr>,
        apart: Apart,
    ) -> Vec<TokenStream> {
        let probes = probes();
        let tie = |(position, argument): (usize, &mut Expr)| {
            if let (Expr::Reference(borrow), true) = (&mut *argument, apart.has_argument(position)) {
                return self.tie_referent(borrow);
            }
            let written = (self.pass == Pass::Typed && self.is_emitted).then(|| argument.to_token_stream());
            let probe = if matches!(peel(argument), Expr::Closure(_)) && self.pass == Pass::Typed {
                // As the argument of `tie`, a closure would not learn the types of its parameters.
                let (probe, label) =
                    (self.probe(), syn::Lifetime::new("'__accel_closure", proc_macro2::Span::mixed_site()));
                *argument =
                    Expr::Verbatim(quote!(#label: { if false { break #label #probes::any(#probe) } #argument }));
                probe
            } else {
                self.tied_apart(argument, apart.has_argument(position))
            };
            // The type that a call expects must not reach the probe, and a wrong one must give the original's error.
            written.map(|written| standing_for(&quote!(#probes::any(#probe)), &written)).unwrap_or_default()
        };
        arguments.into_iter().enumerate().map(tie).collect()
    }

    /// Ties a probe inside an argument's `&`, which rustc may advise to remove. Gives a value of the argument's type.
    fn tie_referent(&mut self, ExprReference { and_token, mutability, expr, .. }: &mut ExprReference) -> TokenStream {
        let (probes, probe) = (probes(), self.tied_to_place(expr));
        let place = located(quote!(#probes::base(#probe, loop {}).0), expr);
        quote!(#and_token #mutability #place)
    }
}
