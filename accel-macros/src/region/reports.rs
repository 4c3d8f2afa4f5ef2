//! The statements that tell a handle what host code is about to do with its array.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Stmt, parse_quote, parse_quote_spanned};

use super::handle::Handle;
use super::paths;
use super::uses::{Form, Use, UseKind};
use crate::tokens::{first_span, hidden, runtime};

fn span_of(used: &Use) -> Option<Span> {
    used.place().map(|place| first_span(&place.expr)).or(used.in_macro)
}

impl Handle {
    /// The reports of these uses to this handle. `is_visible` says that the name of its array still means that array.
    pub(super) fn reports(&self, uses: &[Use], is_visible: bool) -> Vec<Stmt> {
        let (mut reports, mut others, mut asked) = (Vec::new(), Vec::new(), Vec::new());
        for (used, kind) in uses.iter().filter_map(|used| Some((used, used.effect_on(&self.place)?))) {
            match self.spares_arrays(used).filter(|_| is_visible && self.is_array) {
                Some(question) if asked.contains(&(question.to_string(), kind)) => {}
                Some(question) => {
                    reports.extend(self.report_unless(&question, used, kind));
                    asked.push((question.to_string(), kind));
                }
                None => others.push((used, kind)),
            }
        }
        reports.extend(self.reports_of_all(others, is_visible));
        reports
    }

    /// For a use of a field of a mapped struct, code for a `bool` that is true only if the use touches no elements.
    fn spares_arrays(&self, used: &Use) -> Option<TokenStream> {
        let field = used.place().filter(|it| !used.is_obscured && !used.is_shadowed && it.is_field_of(&self.place))?;
        let (runtime, expr) = (runtime(), &field.expr);
        let is_harmless = match used.form {
            Form::Whole(_) => {
                super::ask(quote!(.is_number()), |answer| quote!(#answer.tie(#runtime::layers::Layer::of(&#expr));))
            }
            Form::Call(_, method) if method.kind == UseKind::Shape => method.is_own(expr, true),
            _ => return None,
        };
        let is_direct = paths::is_direct(field, &[])?;
        Some(quote!((#is_direct) && #is_harmless))
    }

    fn report_unless(&self, is_harmless: &TokenStream, used: &Use, kind: UseKind) -> Vec<Stmt> {
        let (name, answer) = (&self.name, hidden("is_harmless"));
        let span = span_of(used).unwrap_or_else(Span::call_site);
        let (unlend, report) = match kind {
            UseKind::Read => (None, quote_spanned!(span=> #name.before_read())),
            _ => (Some(parse_quote!(#name = #name.unlend();)), quote_spanned!(span=> #name = #name.before_any_use())),
        };
        unlend
            .into_iter()
            .chain([parse_quote!({ #[allow(unused_parens)] let #answer = #is_harmless; if !#answer { #report; } })])
            .collect()
    }

    fn reports_of_all(&self, uses: Vec<(&Use, UseKind)>, is_visible: bool) -> Vec<Stmt> {
        let name = &self.name;
        let wholes = uses.iter().filter(|(used, _)| used.section_of.as_ref() != Some(name));
        let strongest = wholes.clone().map(|(_, kind)| *kind).max();
        // The span of the call tells the runtime the line of the use.
        let span = wholes.clone().chain(&uses).find_map(|(used, _)| span_of(used)).unwrap_or_else(Span::call_site);
        if let Some((used, _)) =
            wholes.filter(|(_, kind)| *kind == UseKind::Any).min_by_key(|(it, _)| it.in_macro.is_some())
        {
            let is_named = !matches!(used.form, Form::Everything);
            return vec![match used.in_macro {
                Some(_) => parse_quote_spanned!(span=> #name = #name.before_macro(#is_named);),
                None => parse_quote_spanned!(span=> #name = #name.before_any_use();),
            }];
        }

        let mut reports = Vec::new();
        let is_written = uses.iter().any(|(_, kind)| *kind >= UseKind::MayWrite);
        reports.extend(is_written.then(|| parse_quote!(#name = #name.unlend();)));
        let mut asked = Vec::new();
        let may_be_unlent = self.may_be_unlent();
        // An array that nothing writes is never stale.
        for (used, _) in uses.iter().filter(|_| self.is_written || may_be_unlent) {
            let Form::Call(spelled, method) = &used.form else { continue };
            // A variable that hides the array is asked in its place, since hygiene may yet make it the array.
            let array = if is_visible { Some(&self.place) } else { Some(spelled).filter(|_| !used.is_shadowed) };
            let array = array.filter(|_| !used.is_obscured);
            if asked.contains(&(method.name, array.is_some())) {
                continue;
            }
            asked.push((method.name, array.is_some()));
            let is_own = array.map_or(quote!(false), |array| method.is_own(&array.expr, may_be_unlent));
            let (answer, report) = (hidden("is_own"), quote_spanned!(span=> #name.before_unproved_method()));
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
