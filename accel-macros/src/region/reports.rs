//! The statements that tell a handle what host code is about to do with its array.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{Stmt, parse_quote, parse_quote_spanned};

use super::handles::Handle;
use super::uses::{Form, Use, UseKind};
use crate::tokens::first_span;

impl Handle {
    /// `is_visible` says that the name of its array still means that array.
    pub(super) fn reports(&self, uses: &[Use], is_visible: bool) -> Vec<Stmt> {
        let name = &self.name;
        let uses: Vec<(&Use, UseKind)> =
            uses.iter().filter_map(|used| Some((used, used.effect_on(&self.place)?))).collect();
        let wholes = uses.iter().filter(|(used, _)| used.section_of.as_ref() != Some(name));
        let strongest = wholes.clone().map(|(_, kind)| *kind).max();
        // The span of the call tells the runtime the line of the use.
        let used = wholes.chain(&uses).find_map(|(used, _)| used.place());
        let span = used.map_or_else(Span::call_site, |place| first_span(&place.expr));
        if strongest == Some(UseKind::Any) {
            return vec![parse_quote_spanned!(span=> #name = #name.before_any_use();)];
        }

        let mut reports = Vec::new();
        let is_written = uses.iter().any(|(_, kind)| *kind >= UseKind::MayWrite);
        reports.extend(is_written.then(|| parse_quote!(#name = #name.unlend();)));
        let mut asked = Vec::new();
        // An array that nothing writes is never stale, and is always lent.
        for (used, _) in uses.iter().filter(|_| self.is_written) {
            let Form::Call(spelled, method) = &used.form else { continue };
            // A variable that hides the array is asked in its place, since hygiene may yet make it the array.
            let array = if is_visible { Some(&self.place) } else { Some(spelled).filter(|_| !used.is_shadowed) };
            let array = array.filter(|_| !used.is_obscured);
            if asked.contains(&(method.name, array.is_some())) {
                continue;
            }
            asked.push((method.name, array.is_some()));
            let is_own = array.map_or(quote!(false), |array| method.is_own(&array.expr, self.is_written_by_host));
            let (answer, report) =
                (crate::tokens::hidden("is_own"), quote_spanned!(span=> #name.before_unproved_method()));
            reports.push(parse_quote!({ let #answer = #is_own; if !#answer { #report; } }));
        }
        reports.extend(match strongest {
            Some(UseKind::Read) => Some(parse_quote_spanned!(span=> #name.before_read();)),
            Some(UseKind::LikelyRead) => Some(parse_quote_spanned!(span=> #name.before_likely_read();)),
            Some(UseKind::MayWrite | UseKind::Write) => {
                Some(parse_quote_spanned!(span=> #name = #name.before_write();))
            }
            _ => None,
        });
        reports
    }
}
