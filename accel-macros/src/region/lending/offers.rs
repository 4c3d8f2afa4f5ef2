//! Rewrites an argument of a call, or the value of an alias, so that it offers its array's mapping.
//!
//! A statement's other uses are reported before it, and a loan would undo that. So an array is offered only where
//! those do not matter. Each offer is made in its argument's place, and reports a host use if it comes to nothing.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Stmt, parse_quote};

use super::arguments::{
    Argument, Borrow, Via, arguments_of, element_borrow, for_each_call, operand_of, pairs_of, reported,
};
use super::callees;
use crate::place::{Place, peel, plain_name};
use crate::region::bindings::{Alias, AliasId};
use crate::region::sections;
use crate::region::uses::{Form, Use, UseKind};
use crate::region::walk::Walker;
use crate::tokens::{first_span, hidden, runtime};

/// An argument that may be lent.
struct Candidate {
    argument: Argument,
    /// The number of its call in the statement, and its own in the call.
    site: (usize, usize),
    /// Its array, and those of which that is an alias.
    family: Vec<Place>,
    /// All uses in the later arguments of its call, but for those that are candidates themselves.
    later: Vec<Use>,
    /// Whether a later candidate of its call is of its family.
    is_overlapped: bool,
}

/// A candidate that is lent, if rustc confirms the `conditions`.
struct Loan {
    candidate: Candidate,
    conditions: Vec<TokenStream>,
}

/// Where an offer is made.
struct Site<'a> {
    /// The variable of the runtime's `Call`.
    call: &'a Ident,
    position: usize,
    /// What is evaluated first.
    start: TokenStream,
}

/// The aliases that a `let` declares, and the code around it that hands them their mappings.
#[derive(Default)]
pub(in crate::region) struct Aliases {
    pub(in crate::region) declared: Vec<(syn::PatIdent, Alias)>,
    /// The call's variable, if any of them is offered a mapping.
    call: Option<Ident>,
}

impl Aliases {
    pub(in crate::region) fn before(&self) -> Option<Stmt> {
        let (call, guard) = (self.call.as_ref()?, hidden("guard"));
        Some(parse_quote!(let #guard = #call.start(true);))
    }
}

impl Candidate {
    fn touches(&self, used: &Use) -> Option<UseKind> {
        self.family.iter().filter_map(|place| used.effect_on(place)).max()
    }

    /// Whether a loan leaves an earlier report of this use true. A query of the shape must also be proved to be one.
    fn allows(&self, used: &Use) -> bool {
        match self.touches(used) {
            None => true,
            Some(UseKind::Shape) => !used.is_obscured && !used.is_shadowed,
            Some(kind) => kind == UseKind::Read && self.argument.borrow == Borrow::Shared,
        }
    }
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
    /// Lends what it can in the calls of a statement's expression. Returns uses that the rewritten text no longer shows.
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

    /// Likewise for the aliases that a `let` declares, if a nest or a call is known to use them.
    pub(in crate::region) fn lend_to_aliases(&mut self, local: &mut syn::Local) -> (Aliases, Vec<Use>) {
        let Some(init) = local.init.as_mut().filter(|init| self.lends && init.diverge.is_none()) else {
            return Default::default();
        };
        self.lets += 1;
        let (mut rest, id) = (init.expr.clone(), |position| AliasId(self.lets, position));
        let mut pairs = pairs_of(&local.pat, &mut rest);
        let mut candidates = self.candidates(0, pairs.iter().map(|(name, value)| (&**value, name.is_some())).collect());
        let alias = |candidate: &Candidate| {
            let (position, array) = (candidate.site.1, candidate.argument.array.clone());
            let owner = Box::new(self.bindings.root_of(&array)?.clone());
            Some((pairs[position].0?.clone(), Alias { id: id(position), array, owner }))
        };
        let mut aliases = Aliases { declared: candidates.iter().filter_map(alias).collect(), call: None };
        candidates.retain(|candidate| self.handles.wants_alias(id(candidate.site.1)));
        if candidates.is_empty() {
            return (aliases, Vec::new());
        }
        let mut hidden_uses = Vec::new();
        for candidate in &mut candidates {
            let value = &mut *pairs[candidate.site.1].1;
            hidden_uses.extend(self.operand_uses(value));
            (*value, candidate.is_overlapped) = (reported(quote!(())), true);
        }
        let mut others = self.uses_of_copy(|uses| uses.visit_expr_mut(&mut rest));
        others.extend(hidden_uses.iter().cloned());
        for loan in self.choose(candidates, others) {
            let (position, call) = (loan.candidate.site.1, aliases.call.take().unwrap_or_else(|| self.new_call()));
            let site = Site { call: &call, position, start: quote!(()) };
            self.rewrite_argument(pairs_of(&local.pat, &mut init.expr)[position].1, site, loan);
            aliases.call = Some(call);
        }
        (aliases, hidden_uses)
    }

    /// The statement that follows the declarations of the aliases' handles.
    pub(in crate::region) fn adopt(&self, aliases: &Aliases) -> Option<Stmt> {
        let (runtime, call, [offers, guard]) = (runtime(), aliases.call.as_ref()?, ["offers", "guard"].map(hidden));
        let adoptions = aliases.declared.iter().filter_map(|(pattern, alias)| {
            let (name, is_mutable, position) = (&pattern.ident, pattern.mutability.is_some(), alias.id.1);
            let handle = self.handle_of(&Place::new(&parse_quote!(#name))?)?;
            let described = self.late.described(name);
            Some(quote!(#offers.adopt(#position, &mut #handle, #described, #is_mutable);))
        });
        Some(parse_quote!({
            let mut #offers = #runtime::Offers::of(&#call);
            #(#adoptions)*
            #offers.decline();
            ::core::mem::drop(#guard);
        }))
    }

    /// A variable that is called may be a closure, which has no address.
    fn names_a_function(&self, call: &Expr) -> bool {
        let Expr::Call(call) = call else { return true };
        let Expr::Path(function) = peel(&call.func) else { return false };
        function.path.get_ident().is_none_or(|name| !self.may_be_variable(&plain_name(name)))
    }

    /// Those of a call's arguments that are eligible, and borrow from a variable.
    fn candidates(&self, call: usize, arguments: Vec<(&Expr, bool)>) -> Vec<Candidate> {
        let parse = |(expr, is_eligible): &(&Expr, bool)| {
            let argument = Argument::new(expr).filter(|_| *is_eligible)?;
            let binding = self.bindings.root_of(&argument.array)?;
            let is_array = self.handles.find(&argument.array, binding).is_some_and(|handle| handle.is_array);
            let family = std::iter::successors(binding.alias.as_ref(), |alias| alias.owner.alias.as_ref());
            let family = Vec::from_iter([&argument.array].into_iter().chain(family.map(|it| &it.array)).cloned());
            (self.borrowers.admits(&argument) || is_array).then_some((argument, family))
        };
        let parsed = Vec::from_iter(arguments.iter().map(parse));
        let candidate = |(position, found): (usize, &Option<(Argument, Vec<Place>)>)| {
            let (argument, family) = found.clone()?;
            let (mut later, mut is_overlapped) = (Vec::new(), false);
            for ((expr, _), other) in arguments.iter().zip(&parsed).skip(position + 1) {
                match other {
                    Some((_, theirs)) => {
                        is_overlapped |= theirs.iter().any(|place| family.iter().any(|own| own.overlaps(place)));
                        later.extend(self.operand_uses(&mut (*expr).clone()));
                    }
                    None => later.extend(self.all_uses_in(expr)),
                }
            }
            Some(Candidate { argument, site: (call, position), family, later, is_overlapped })
        };
        parsed.iter().enumerate().filter_map(candidate).collect()
    }

    /// Those in inner blocks too.
    fn all_uses_in(&self, expr: &Expr) -> Vec<Use> {
        self.uses_of_copy(|uses| uses.visit_all_of(expr))
    }

    fn operand_uses(&self, argument: &mut Expr) -> Vec<Use> {
        operand_of(argument).map_or(Vec::new(), |operand| self.all_uses_in(operand))
    }

    /// The candidates that no other use rules out. One that is ruled out becomes such a use.
    fn choose(&self, mut candidates: Vec<Candidate>, mut others: Vec<Use>) -> Vec<Loan> {
        let is_barred = |it: &Candidate, others: &[Use]| {
            // A reborrow in the argument's own place would let later arguments read the array, but not one in a block.
            let may_be_reborrowed = it.argument.borrow == Borrow::AsItIs && !self.is_spelled_shared(&it.argument.array);
            let is_later_harmless =
                |used: &Use| it.touches(used).is_none_or(|kind| kind == UseKind::Shape && !may_be_reborrowed);
            let is_pending_harmless = |used: &Use| it.touches(used) != Some(UseKind::Shape) && it.allows(used);
            !others.iter().chain(&it.later).all(|used| it.allows(used))
                || !it.later.iter().all(is_later_harmless)
                || !self.pending.iter().all(is_pending_harmless)
        };
        while let Some(barred) = candidates.iter().position(|it| is_barred(it, &others)) {
            others.push(candidates.remove(barred).argument.host_use);
        }
        let loan = |candidate: Candidate| {
            let queries =
                others.iter().chain(&candidate.later).filter(|it| candidate.touches(it) == Some(UseKind::Shape));
            let conditions = queries.map(|used| match &used.form {
                Form::Call(array, method) => method.is_own(&array.expr, true),
                _ => quote!(false),
            });
            Loan { conditions: conditions.collect(), candidate }
        };
        candidates.into_iter().map(loan).collect()
    }

    fn is_spelled_shared(&self, array: &Place) -> bool {
        self.bindings.root_of(array).is_some_and(|binding| !array.has_fields() && binding.is_spelled_shared())
    }

    fn new_call(&mut self) -> Ident {
        self.calls.push(hidden(format_args!("call{}", self.calls.len())));
        self.calls[self.calls.len() - 1].clone()
    }

    /// The call stays where it is, as any wrapper would change its lints or the life of its temporaries.
    fn rewrite_call(&mut self, expr: &mut Expr, mut loans: Vec<Loan>) -> bool {
        let call = self.new_call();
        let takes_offers = match expr {
            Expr::Call(syn::ExprCall { func, .. }) => {
                let (callee, span) = (hidden("callee"), first_span(func));
                let identified =
                    reported(quote!({ let #callee = #func; #call.identify(#callee as *const ()); #callee }));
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
            let mut site = || Site { call: &call, position: first + number, start: start.take().unwrap_or(quote!(())) };
            match (loan, element_borrow(argument)) {
                (Some(loan), _) => self.rewrite_argument(argument, site(), loan),
                (None, Some(borrow)) => self.rewrite_element(argument, site(), borrow),
                (None, None) => {}
            }
        }
        true
    }

    /// The borrow itself stays in the text, and is reported like any other use.
    fn rewrite_element(&self, expr: &mut Expr, Site { call, position, start }: Site, borrow: Borrow) {
        let (runtime, [element, ty]) = (runtime(), ["element", "ty"].map(hidden));
        let (described, passing) =
            (self.late.described(&quote!((*#element))), passing(position, borrow, quote!(Coercion), &ty, false));
        let offer = reported(quote!({
            let #ty = #runtime::Inferred::new();
            if #call.is_open() {
                #call.offer(::core::option::Option::None, #described, #passing);
            }
            if true { #element } else { #ty.value() }
        }));
        let start = reported(start);
        *expr = parse_quote!(match (#start, #expr) { (_, #element) => #offer });
    }

    fn rewrite_argument(&mut self, expr: &mut Expr, Site { call, position, start }: Site, loan: Loan) {
        let (runtime, [selected, ty]) = (runtime(), ["selected", "ty"].map(hidden));
        let is_temporary = matches!((loan.candidate.argument.via, peel(expr)), (Via::Method(..), Expr::Reference(_)));
        let core = loan.candidate.argument.core_of(expr);
        let operand = operand_of(core).map(|operand| std::mem::replace(operand, parse_quote!(#selected)));
        let offer = self.offer(loan, position, call, operand.is_some().then_some(&selected), &ty);
        // The two branches have one type, which is the one that the argument is coerced to.
        let code = quote!({ let #ty = #runtime::Inferred::new(); #offer if true { #core } else { #ty.value() } });
        let operand = operand.map_or(quote!(()), ToTokens::into_token_stream);
        let code = quote!(match (#start, #operand) { (_, #selected) => #code });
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
