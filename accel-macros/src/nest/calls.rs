//! Lowers calls by path: of routines, associated functions, constructors and built-in functions.

use std::iter::repeat_n;

use accel_compiler::ir::Type;
use accel_compiler::source::{Expr as Tree, Hint, Hole, OPTION};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Result};

use super::apart::Apart;
use super::callee::{Builtin, Callee, Meaning, Owner};
use super::lower::{Lowerer, Pass, refuse};
use super::quoting::as_written;
use super::spans::{ends, located, relocated};
use super::unmarked;
use crate::place::{Place, peel};
use crate::tokens::{hidden, probes, spelling, words};

/// Whether a declared type is that of a number or of an array, which Fortran would index by parentheses.
fn is_spelled_as_data(ty: &str) -> bool {
    let is_data =
        |name: &str| Type::named(name).is_some() || name.starts_with("Array") || ["Vec", "Present"].contains(&name);
    ty.trim_start_matches("& mut").trim_start_matches(['&', ' ']).starts_with('[')
        || words(ty).find(|word| *word != "mut").is_some_and(is_data)
}

impl Lowerer<'_> {
    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Call(call) = expr else { unreachable!("the caller matched a call") };
        let outer = self.names.outer_place(&call.func);
        let is_variable = |place: &Place| place.root_name().is_some_and(|root| self.names.outside.is_local(&root));
        if let Some(Place { name, .. }) = outer.clone().filter(is_variable) {
            if is_spelled_as_data(self.names.outside.declaration(&name)) {
                return Ok(self.left_to_rustc(expr));
            }
            let help = "write the closure inside the nest, or a function with `#[offload(routine)]`";
            return refuse(
                &call.func,
                format!("`{name}` is a variable from outside, whose code a nest cannot see\nhelp: {help}"),
            );
        }
        let Some(callee) = outer.and_then(|_| Callee::of(&call.func)) else {
            let function = self.used(&mut call.func, super::places::Usage::Shared)?;
            return Ok(Tree::Apply(function.into(), self.arguments(call)?));
        };
        let lends = |argument: &Expr| matches!(peel(argument), Expr::Reference(borrow) if borrow.mutability.is_some());
        let is_swap =
            spelling(&call.func).ends_with("mem::swap") || callee.is("mem", "swap") && call.args.iter().all(lends);
        match (callee.meaning(call.args.len()), &callee.owner) {
            _ if is_swap && call.args.len() == 2 => self.swap(call),
            _ if callee.is("array", "from_fn") && call.args.len() == 1 => {
                let function = self.argument(&mut call.args[0], Some(1))?;
                self.means(call, quote!(::core::array::from_fn));
                Ok(Tree::Tabulate(function.into(), self.length_of(expr)))
            }
            (Some(Meaning { builtin: Builtin::Constant, paths: Some([meant, _]) }), _) => {
                let (probes, written) = (probes(), expr.clone());
                let Expr::Call(ExprCall { func, .. }) = &written else { unreachable!("it is a call") };
                let constant = self.hoisted(expr, true, None);
                self.typed(expr, |value| quote!(#probes::like(&[#value, #probes::same(#meant, #func)()][0]).0));
                Ok(constant)
            }
            (None, _) if callee.name.to_string().starts_with(char::is_uppercase) && !callee.is_member() => {
                self.constructor(expr, &callee)
            }
            (None, None) => self.free_routine(expr),
            (None, Some(Owner::Trait(_))) => {
                refuse(&call.func, format!("a nest cannot call `{}`: call it before the loop", spelling(&call.func)))
            }
            _ if callee.is_method_of_std() => refuse(
                &call.func,
                format!(
                    "a nest cannot name `{}`: write the method or the operator, in a closure if need be",
                    as_written(&call.func)
                ),
            ),
            (meaning, _) => self.associated(expr, &callee, meaning),
        }
    }

    fn arguments(&mut self, call: &mut ExprCall) -> Result<Vec<Tree>> {
        call.args.iter_mut().map(|argument| self.argument(argument, None)).collect()
    }

    /// Makes the typed copy of the call compile only if its function is `meant`.
    pub(super) fn means(&self, call: &mut ExprCall, meant: TokenStream) {
        let probes = probes();
        self.typed(&mut call.func, |written| {
            // A bound that fails for both is then one error.
            let meant = located(meant, written);
            quote!(#probes::same(#meant, #written))
        });
    }

    /// Lowers `mem::swap(a, b)`.
    fn swap(&mut self, call: &mut ExprCall) -> Result<Tree> {
        let (probes, references) = (probes(), self.all(&mut call.args)?);
        self.means(call, quote!(::core::mem::swap));
        self.typed(&mut call.args[0], |first| quote!(#probes::swapped(#first)));
        self.assignments += 1;
        Ok(self.with_temporaries(references, |references| {
            let [a, b] = [0, 1].map(|side| Tree::Deref(references[side].clone().into()));
            Tree::Assign(Tree::Tuple(vec![a.clone(), b.clone()]).into(), Tree::Tuple(vec![b, a]).into())
        }))
    }

    fn free_routine(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Call(call) = expr else { unreachable!("the caller matched a call") };
        let (site, end) = (self.site(call, || spelling(&call.func)), ends(call).1);
        let is_variable =
            Place::new(&call.func).and_then(|it| it.root_name()).is_some_and(|it| self.may_be_variable(&it));
        let arguments = self.arguments(call)?;
        // The call stays as it is, so that rustc reports the name once.
        // If the function does exist, the original loop runs.
        if !is_variable && unmarked::is_misspelt(&call.func) {
            return Ok(Tree::Call(self.unknown(), arguments, site, None));
        }
        let probe = self.probe();
        if let (Pass::Typed, path, args) = (self.pass, peel(&call.func), &call.args) {
            let worded = (self.is_emitted && !is_variable).then(|| unmarked::free_function(path, &probe)).flatten();
            let identified =
                worded.unwrap_or_else(|| quote_spanned!(ends(path).1=> #path::offload_routine(#probe, #path)));
            *expr = Expr::Verbatim(quote_spanned!(end=> #identified(#args)));
        }
        Ok(Tree::Call(self.question(quote!(#probe.routine()), Hole::Unknown), arguments, site, None))
    }

    /// Ties a new probe to the function of a call, and to its result.
    fn tie_call(&mut self, expr: &mut Expr, apart: Apart) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        if let Expr::Call(call) = expr {
            self.typed(&mut call.func, |function| quote!(#probes::left(#probe, #function)));
        }
        self.tie_result(expr, &probe, apart.result);
        probe
    }

    /// Like `tie_call`, but the result stands in for the function too. rustc words a misspelt path otherwise where it
    /// is not called, and would so report it twice.
    fn tie_call_in_place(&mut self, expr: &mut Expr, apart: Apart) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        self.tie_result(expr, &probe, apart.result);
        self.afterwards.extend(quote!(#probes::alike(#probe);));
        probe
    }

    /// Like `tie_call`, but the constructor at `path` stays as it is, and so gets the original's errors.
    fn tie_constructor_in_place(&mut self, expr: &mut Expr, path: &Expr, fields: usize) -> TokenStream {
        let (probes, probe, function) = (probes(), self.probe(), hidden("function"));
        self.tie_result(expr, &probe, true);
        // rustc's advice for a misspelt variant goes by the number of arguments in the call around it.
        let (ignored, padding) = (repeat_n(quote!(_), fields.max(1) - 1), repeat_n(quote!(()), fields.max(1) - 1));
        let values = repeat_n(quote!(loop {}), fields);
        self.afterwards.extend(quote! {
            let #function = (|#function #(, #ignored)*| #function)(#path #(, #padding)*);
            #probes::second(#probe, #probes::left(#probe, #function)(#(#values),*));
        });
        probe
    }

    /// Lowers a call of a capitalised name: a tuple struct, a variant or a routine.
    /// Each has a namesake among types, which a pattern can name.
    fn constructor(&mut self, expr: &mut Expr, callee: &Callee) -> Result<Tree> {
        let Expr::Call(call) = expr else { unreachable!("the caller matched a call") };
        let (site, path) = (self.site(call, || spelling(&call.func)), peel(&call.func).clone());
        let (is_known, apart) = (callee.name == "Some" || callee.name == "Axis", Apart::of_path(self, call, callee));
        let arguments = if is_known { self.all(&mut call.args)? } else { self.arguments(call)? };
        if callee.is_concrete() && !is_known {
            let call = self.tie_constructor_in_place(expr, &path, arguments.len());
            let answer = quote!(#call.constructor(#call.result(), #call.result().contents()));
            return Ok(Tree::Call(self.question(relocated(answer, path.span()), Hole::Unknown), arguments, site, None));
        }
        let (probes, namesake, call) = (probes(), self.probe(), self.tie_call(expr, apart));
        self.afterwards.extend(quote!(if let #path { .. } = #probes::any(#namesake) {}));
        let hint = match callee.name.to_string().as_str() {
            "Some" => Hint::Likely(Hole::Variant(&OPTION, None, 1)),
            "Axis" => Hint::AXIS,
            _ => Hint::Likely(Hole::Unknown),
        };
        let answer = quote_spanned!(path.span()=> #call.constructor(#namesake, #call.result().contents()));
        Ok(Tree::Call(self.hole(answer, hint), arguments, site, None))
    }

    /// Lowers `Owner::name(..)`, which is a routine if it has a sibling, and else must have the built-in `meaning`.
    fn associated(&mut self, expr: &mut Expr, callee: &Callee, meaning: Option<Meaning>) -> Result<Tree> {
        let Expr::Call(call) = expr else { unreachable!("the caller matched a call") };
        let (site, span) = (self.site(call, || spelling(&call.func)), call.func.span());
        let is_of_numbers = matches!(meaning, Some(Meaning { builtin: Builtin::Op(_) | Builtin::From, .. }))
            || callee.spelled_type().is_some();
        let apart = Apart::of_path(self, call, callee);
        let arguments = if is_of_numbers { self.all(&mut call.args)? } else { self.arguments(call)? };
        let (call, tied, found) = self.prove_path(expr, callee, meaning.as_ref(), apart);
        let hint = Hint::Number(callee.spelled_type());
        let result = match meaning.as_ref().map(|meaning| &meaning.builtin) {
            Some(Builtin::Made) => self.hole(quote_spanned!(span=> #call.result().shape()), hint),
            Some(Builtin::From) => {
                let (probes, pair, value) = (probes(), self.probe(), &tied[0]);
                self.afterwards.extend(
                    quote!(#probes::left(#pair, #value); #probes::second(#pair, #probes::any(#call.result()));),
                );
                // A routine of this name says nothing about `From`.
                let conversion = found.as_ref().map_or(pair.clone(), |found| quote!(#found.if_built_in(#pair)));
                self.hole(quote_spanned!(span=> #conversion.conversion()), hint)
            }
            _ => 0,
        };
        let name = callee.name.to_string();
        let built_in = |operands: &[Tree]| {
            Some(match meaning.as_ref()?.builtin {
                Builtin::Op(op) => Tree::Op(op, operands.to_vec()),
                Builtin::Complex(op) => Tree::Complex(op, operands.to_vec()),
                Builtin::From => Tree::Convert(operands[0].clone().into(), result),
                Builtin::Made | Builtin::Constant => Tree::Made(name.clone(), result),
            })
        };
        let Some(found) = found else {
            return Ok(built_in(&arguments).expect("a foreign trait's function is built in"));
        };
        let is_likely_routine = meaning.is_none() || name == "new" && !site.name.contains("Complex");
        let hole =
            self.question(quote!(#found.function()), if is_likely_routine { Hole::Unknown } else { Hole::Builtin });
        Ok(match meaning {
            Some(_) => self.with_temporaries(arguments, |operands| {
                Tree::Call(hole, operands.to_vec(), site, built_in(operands).map(Box::new))
            }),
            None => Tree::Call(hole, arguments, site, None),
        })
    }

    /// Has rustc confirm what a call by path means. Its arguments are lowered already.
    ///
    /// Returns the call's probe, a value of each argument's type, and unless the function can only be built in,
    /// the probe for what was found.
    pub(super) fn prove_path(
        &mut self,
        expr: &mut Expr,
        callee: &Callee,
        meaning: Option<&Meaning>,
        apart: Apart,
    ) -> (TokenStream, Vec<TokenStream>, Option<TokenStream>) {
        let Expr::Call(written) = expr else { unreachable!("the caller matched a call") };
        let (function, arguments) = (written.func.to_token_stream(), self.tie_arguments(&mut written.args, apart));
        let parentheses = written.paren_token.span.join();
        if let Some([meant, _]) = meaning.and_then(|it| it.paths.clone()).filter(|_| callee.is_foreign()) {
            self.means(written, meant);
            // A bound that fails for the function would fail again at each use of a probe that had its type.
            let (probes, probe) = (probes(), self.probe());
            self.tie_result(expr, &probe, apart.result);
            self.afterwards.extend(quote!(#probes::left(#probe, ());));
            return (probe, arguments, None);
        }
        // Only a result that is kept apart passes an error on to its probe.
        let needs_function = meaning.is_some_and(|it| it.paths.is_some()) || !apart.result;
        let call = if needs_function { self.tie_call(expr, apart) } else { self.tie_call_in_place(expr, apart) };
        let (probes, found) = (probes(), self.probe());
        let mut sibling = callee.sibling().into_token_stream();
        if let Some(own) = self
            .own_trait_with(&callee.name)
            .filter(|_| matches!(&callee.owner, Some(Owner::Type(ty)) if ty.to_string() == "Self"))
        {
            let (name, hidden) = (&callee.name, crate::tokens::sibling_of(&callee.name));
            self.afterwards.extend(quote!(#probes::same(<Self as #own>::#name, #function);));
            sibling = quote!(<Self as #own>::#hidden);
        }
        if self.pass == Pass::Typed && self.is_emitted {
            self.fences.path(
                callee,
                meaning,
                super::fences::Call { probe: &call, found: &found, arguments: &arguments, parentheses },
                sibling,
            );
        }
        (call, arguments, Some(found))
    }

    /// The trait whose `impl` this routine is in, if that has a function of this name.
    pub(super) fn own_trait_with(&self, name: &syn::Ident) -> Option<syn::Path> {
        self.routine?.own_trait.filter(|own| own.functions.contains(name)).map(|own| own.path.clone())
    }
}
