//! Lends an array's mapping to a variable that a `let` declares as a borrow or a view of it.

use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Ident, Stmt, parse_quote};

use super::arguments::{pairs_of, reported};
use super::candidates::Candidate;
use super::offers::OfferSite;
use crate::place::Place;
use crate::region::bindings::{Alias, AliasId};
use crate::region::uses::Use;
use crate::region::walk::Walker;
use crate::tokens::{hidden, runtime};

/// The aliases that a `let` declares, and the code around it that hands them their mappings.
#[derive(Default)]
pub(in crate::region) struct Aliases {
    pub(in crate::region) declared: Vec<(syn::PatIdent, Alias)>,
    /// The variable of the runtime's `Call`, if any of the aliases is offered a mapping.
    call: Option<Ident>,
}

impl Aliases {
    pub(in crate::region) fn before(&self) -> Option<Stmt> {
        let (call, guard) = (self.call.as_ref()?, hidden("guard"));
        Some(parse_quote!(let #guard = #call.start(true);))
    }
}

impl Walker {
    /// Lends mappings to those aliases of a `let` that a nest or a call is known to use.
    /// Also returns the uses that the rewritten text no longer shows.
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
            let site = OfferSite { call: &call, position, start: quote!(()) };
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
}
