//! Rewrites an argument of a call, or the value of an alias, so that it offers its array's mapping.
//!
//! Each offer is made in its argument's place, and reports a host use if it comes to nothing.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, parse_quote, parse_quote_spanned};

use super::arguments::{Argument, Borrow, Via, arguments_of, element_borrow, for_each_call, operand_of, reported};
use super::callees;
use super::candidates::{Candidate, Loan};
use crate::nest::relocated;
use crate::place::{peel, plain_name};
use crate::region::uses::Use;
use crate::region::walk::Walker;
use crate::region::{locations, sections};
use crate::tokens::{first_span, hidden, runtime};

/// Where an offer is made.
pub(super) struct OfferSite<'a> {
    /// The variable of the runtime's `Call`.
    pub(super) call: &'a Ident,
    pub(super) position: usize,
    /// Code that is evaluated before the argument. At a call's first offer, it starts the `Call`.
    pub(super) start: TokenStream,
}

/// Whether a name could change its meaning within the statement, as after the `let` of `if let x = .. && f(&x)`.
fn declares_variables(expr: &Expr) -> bool {
    fn has_let(condition: &Expr) -> bool {
        match peel(condition) {
            Expr::Binary(both) => has_let(&both.left) || has_let(&both.right),
            other => matches!(other, Expr::Let(_)),
        }
    }
    struct Find(bool);
    impl syn::visit::Visit<'_> for Find {
        fn visit_expr_binary(&mut self, both: &syn::ExprBinary) {
            self.0 |= has_let(&both.left);
            syn::visit::visit_expr_binary(self, both);
        }

        fn visit_block(&mut self, _: &syn::Block) {}
    }
    let mut find = Find(false);
    syn::visit::Visit::visit_expr(&mut find, expr);
    find.0
}

/// The runtime's `Passing`. `ty` is the variable that infers the argument's type.
fn passing(position: usize, borrow: Borrow, via: TokenStream, ty: &Ident, is_overlapped: bool) -> TokenStream {
    let runtime = runtime();
    let borrow = match borrow {
        Borrow::Shared => quote!(Shared),
        Borrow::Unique => quote!(Unique),
        Borrow::AsItIs => quote!(AsItIs),
    };
    quote!(#runtime::Passing {
        position: #position,
        borrow: #runtime::Borrow::#borrow,
        via: #runtime::Via::#via,
        ty: #ty.id(),
        is_overlapped: #is_overlapped,
    })
}

impl Walker {
    /// Lends what it can in the calls of a statement's expression. Returns the uses that its text no longer shows.
    pub(in crate::region) fn lend_arguments(&mut self, expr: &mut Expr) -> Vec<Use> {
        let mut untouched = Vec::new();
        for_each_call(expr, &mut |call| {
            untouched.push(call.clone());
            false
        });
        if !self.lends || untouched.is_empty() || declares_variables(expr) {
            return Vec::new();
        }
        // A copy that lacks the candidates shows the statement's other uses.
        let (mut rest, mut candidates, mut hidden_uses, mut calls) = (expr.clone(), Vec::new(), Vec::new(), 0);
        for_each_call(&mut rest, &mut |call| {
            let is_named = self.names_a_function(call);
            let (_, arguments) = arguments_of(call).expect("it is a call");
            let (_, originals) = arguments_of(&mut untouched[calls]).expect("it is the same call");
            if is_named {
                let found = self.candidates(calls, originals.iter().map(|it| (it, true)).collect());
                for candidate in &found {
                    let argument = &mut arguments[candidate.site.1];
                    hidden_uses.push(self.operand_uses(&mut originals[candidate.site.1]));
                    *argument = reported(quote!(()));
                }
                candidates.extend(found);
            }
            calls += 1;
            true
        });
        let mut others = self.uses_of_copy(|uses| uses.visit_expr_mut(&mut rest));
        let hidden_uses = hidden_uses.concat();
        others.extend(hidden_uses.iter().cloned());
        let (mut loans, mut calls) = (self.choose(candidates, others), 0);
        for_each_call(expr, &mut |call| {
            let own = Vec::from_iter(loans.extract_if(.., |loan| loan.candidate.site.0 == calls));
            calls += 1;
            let has_elements =
                arguments_of(call).is_some_and(|(_, all)| all.iter().any(|it| element_borrow(it).is_some()));
            (!own.is_empty() || has_elements && self.names_a_function(call)) && self.rewrite_call(call, own)
        });
        hidden_uses
    }

    /// Whether a call is of a function or a method. A variable that is called may be a closure, which has no address.
    fn names_a_function(&self, call: &Expr) -> bool {
        let Expr::Call(call) = call else { return true };
        let Expr::Path(function) = peel(&call.func) else { return false };
        function.path.get_ident().is_none_or(|name| !self.may_be_variable(&plain_name(name)))
    }

    pub(super) fn new_call(&mut self) -> Ident {
        self.calls.push(hidden(format_args!("call{}", self.calls.len())));
        self.calls[self.calls.len() - 1].clone()
    }

    /// Makes the arguments of a call offer their mappings.
    /// The call itself stays where it is, as any wrapper would change its lints or the life of its temporaries.
    fn rewrite_call(&mut self, expr: &mut Expr, mut loans: Vec<Loan>) -> bool {
        let call = self.new_call();
        let takes_offers = match expr {
            Expr::Call(syn::ExprCall { func, .. }) => {
                let (callee, span) = (hidden("callee"), first_span(func));
                let [_, last] = locations(func);
                let identified = reported(
                    quote_spanned!(last=> { let #callee = #func; #call.identify(#callee as *const ()); #callee }),
                );
                // A `#[track_caller]` function takes its line from this span.
                **func = syn::parse2(quote_spanned!(span=> (#identified))).expect("it is an expression");
                quote!(#call.is_open())
            }
            Expr::MethodCall(method) => callees::method_takes_offers(method),
            _ => unreachable!("only calls have arguments"),
        };
        let (first, arguments) = match expr {
            Expr::Call(function) => (0, &mut function.args),
            other => arguments_of(other).expect("it is a call"),
        };
        // The first offer starts the call. Its guard is a temporary, which lasts to the end of the statement.
        let mut start = Some(quote!(#call.start(#takes_offers)));
        for (number, argument) in arguments.iter_mut().enumerate() {
            let loan = loans.extract_if(.., |loan| loan.candidate.site.1 == number).next();
            let mut site =
                || OfferSite { call: &call, position: first + number, start: start.take().unwrap_or(quote!(())) };
            match (loan, element_borrow(argument)) {
                (Some(loan), _) => self.rewrite_argument(argument, site(), loan),
                (None, Some(borrow)) => self.rewrite_element(argument, site(), borrow),
                (None, None) => {}
            }
        }
        true
    }

    /// Makes a borrowed element offer its mapping, in case it is a `Present`.
    /// The borrow itself stays in the text, and is reported like any other use.
    fn rewrite_element(&self, expr: &mut Expr, OfferSite { call, position, start }: OfferSite, borrow: Borrow) {
        let (runtime, [element, ty]) = (runtime(), ["element", "ty"].map(hidden));
        let (described, passing) =
            (self.late.described(&quote!((*#element))), passing(position, borrow, quote!(Coercion), &ty, false));
        let [first, last] = locations(expr);
        let result = relocated(quote!(#element), first);
        let offer = reported(quote!({
            let #ty = #runtime::Inferred::new();
            if #call.is_open() {
                #call.offer(::core::option::Option::None, #described, #passing);
            }
            if true { #result } else { #ty.value() }
        }));
        let start = reported(start);
        let word = syn::Token![match](first);
        *expr = parse_quote_spanned!(last=> #word (#start, #expr) { (_, #element) => #offer });
    }

    pub(super) fn rewrite_argument(
        &mut self,
        expr: &mut Expr,
        OfferSite { call, position, start }: OfferSite,
        loan: Loan,
    ) {
        let (runtime, [selected, ty]) = (runtime(), ["selected", "ty"].map(hidden));
        let is_temporary = matches!((loan.candidate.argument.via, peel(expr)), (Via::Method(..), Expr::Reference(_)));
        let core = loan.candidate.argument.core_of(expr);
        let [first, last] = locations(core);
        let operand = operand_of(core).map(|operand| {
            let named = relocated(quote!(#selected), first_span(operand));
            std::mem::replace(operand, parse_quote!(#named))
        });
        let offer = self.offer(loan, position, call, operand.is_some().then_some(&selected), &ty);
        // The two branches have one type, which is the one that the argument is coerced to.
        let code = quote!({ let #ty = #runtime::Inferred::new(); #offer if true { #core } else { #ty.value() } });
        let operand = operand.map_or(quote!(()), ToTokens::into_token_stream);
        let word = syn::Token![match](first);
        let code = quote_spanned!(last=> #word (#start, #operand) { (_, #selected) => #code });
        // The type that is expected of a reference must not reach the block, which would coerce the view itself.
        *core = reported(if is_temporary { quote!((#code,).0) } else { code });
    }

    /// The statements that offer an array, or else report a host use of it.
    fn offer(&mut self, loan: Loan, position: usize, call: &Ident, operand: Option<&Ident>, ty: &Ident) -> TokenStream {
        let Loan { candidate: Candidate { argument, is_overlapped, .. }, mut conditions } = loan;
        let Argument { array, borrow, via, mut host_use } = argument;
        let (runtime, [described, selection, is_lent]) = (runtime(), ["described", "selection", "is_lent"].map(hidden));
        let binding = self.bindings.root_of(&array).expect("a candidate is a variable's");
        let lender = self.handles.for_loan(&array, binding, borrow == Borrow::Unique, &described);
        let own = lender.as_ref().map(|lender| lender.name.clone());

        let access = match via {
            Via::Method(method, _) => {
                conditions.push(method.is_own(&array.expr, true));
                sections::first_axis(method).map(|axis| quote!(Method(#axis)))
            }
            Via::Range => Some(quote!(Index)),
            Via::Coercion => None,
        };
        let section = access.zip(own.as_ref()).map(|(access, own)| {
            let may_write = borrow == Borrow::Unique;
            quote_spanned!(first_span(&array.expr)=> #own.before_section(#runtime::Access::#access, #selection, #may_write);)
        });
        host_use.section_of = own.clone().filter(|_| section.is_some());
        let uses = std::slice::from_ref(&host_use);
        let others = self.report_beside(own.as_ref(), &host_use);
        let fallback = own.as_ref().map_or(Vec::new(), |own| self.handles.report_to(own, uses, &self.bindings));

        let unlend = own.iter().filter(|_| borrow != Borrow::Shared).map(|own| quote!(#own = #own.unlend();));
        let selected = operand.map(|operand| self.late.selection(operand)).map(|it| quote!(let #selection = #it;));
        conditions.extend(
            lender
                .as_ref()
                .map_or_else(|| crate::region::paths::is_direct(&array, &[]), |lender| lender.is_direct.clone()),
        );
        let handle = match &lender {
            Some(lender) => {
                let (name, keeps) = (&lender.name, &lender.keeps);
                quote!((#keeps).then_some(&#name))
            }
            None => quote!(::core::option::Option::None),
        };
        let via = match via {
            Via::Coercion => quote!(Coercion),
            Via::Range => quote!(Range(#selection)),
            Via::Method(_, name) => format_ident!("{name}").into_token_stream(),
        };
        let passing = passing(position, borrow, via, ty, is_overlapped);
        let (description, offer) = (self.late.described(&array.expr), quote_spanned!(first_span(&array.expr)=> offer));
        quote! {
            #(#others)*
            #(#unlend)*
            #selected
            #[allow(unused_parens, clippy::all, clippy::pedantic, clippy::nursery)]
            let #is_lent = #call.is_open() #(&& (#conditions))* && {
                let #described = #description;
                #call.#offer(#handle, #described, #passing)
            };
            if !#is_lent { #(#fallback)* #section }
        }
    }
}
