//! Lowers patterns and `match`.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{Arm, Expr as Tree, Pattern};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, ExprMatch, Pat, RangeLimits, Result, parse_quote};

use super::expr::{literal_text, position, truth};
use super::lower::{Lowerer, Mode, refuse};
use crate::place::peel;
use crate::tokens::spelling;

const UNSUPPORTED: &str = "a nest cannot contain this pattern: it matches numbers, tuples and arrays\n\
    help: take the fields out of an enum or a struct before the loop";

/// A capital names a constant or a variant, where the pattern may fail.
fn is_constant(name: &syn::Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// Whether the pattern is made of variants and constants, and binds nothing.
fn is_selector(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) | Pat::Path(_) | Pat::Rest(_) => true,
        Pat::Ident(name) => is_constant(&name.ident) && name.subpat.is_none(),
        Pat::Or(choices) => choices.cases.iter().all(is_selector),
        Pat::TupleStruct(variant) => variant.elems.iter().all(is_selector),
        Pat::Struct(variant) => variant.fields.is_empty(),
        _ => false,
    }
}

/// The names in a selector that its arm uses too.
fn used_constants(selector: &Pat, body: &Expr) -> Vec<syn::Ident> {
    struct Names(Vec<syn::Ident>);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.0.push(pattern.ident.clone());
        }
    }
    let mut names = Names(Vec::new());
    names.visit_pat(selector);
    // By itself, `None` has no type.
    names.0.retain(|name| name != "None" && super::constants::mentions(body.to_token_stream(), name) > 0);
    names.0
}

fn names_a_variant(pattern: &Pat) -> bool {
    match pattern {
        Pat::Path(name) => {
            name.path.segments.iter().rev().nth(1).is_some_and(|ty| ty.ident != "Self" && is_constant(&ty.ident))
        }
        Pat::Or(choices) => choices.cases.iter().any(names_a_variant),
        _ => matches!(pattern, Pat::TupleStruct(_) | Pat::Struct(_)),
    }
}

impl Lowerer<'_> {
    /// A pattern that cannot fail. `may_be_reference` is about the whole value.
    pub(super) fn binding(&mut self, pattern: &Pat, may_be_reference: bool) -> Result<Pattern> {
        let pattern = self.pattern(pattern, false)?;
        if let (Pattern::Bind(..), Some(local)) = (&pattern, self.names.in_scope.last_mut()) {
            local.may_be_reference = may_be_reference;
        }
        Ok(pattern)
    }

    pub(super) fn pattern(&mut self, pattern: &Pat, may_fail: bool) -> Result<Pattern> {
        Ok(match pattern {
            Pat::Wild(_) => Pattern::Any,
            Pat::Paren(inner) => self.pattern(&inner.pat, may_fail)?,
            Pat::Reference(inner) => Pattern::Deref(self.pattern(&inner.pat, may_fail)?.into()),
            Pat::Type(typed) => {
                let inner = self.pattern(&typed.pat, may_fail)?;
                if let Pattern::Bind(local, _) = inner {
                    self.hints.locals.extend(Type::named(&spelling(&typed.ty)).map(|ty| (local, ty)));
                }
                inner
            }
            Pat::Ident(syn::PatIdent { ident, subpat: None, .. }) if may_fail && is_constant(ident) => {
                self.limit(Op::Eq, &parse_quote!(#ident))?
            }
            Pat::Ident(name) if name.by_ref.is_none() => {
                let inner =
                    name.subpat.as_ref().map_or(Ok(Pattern::Any), |(_, inner)| self.pattern(inner, may_fail))?;
                Pattern::Bind(self.names.declare(&name.ident), inner.into())
            }
            Pat::Ident(name) => {
                return refuse(&name.by_ref, "a nest cannot contain `ref`: borrow the value with `&` or `&mut`");
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                Pattern::Parts(elems.iter().map(|part| self.part(part, may_fail)).collect::<Result<_>>()?)
            }
            Pat::Struct(complex) => {
                let mut parts = vec![Pattern::Any; 2];
                for field in &complex.fields {
                    parts[position(&field.member)?.min(1)] = self.part(&field.pat, may_fail)?;
                }
                Pattern::Parts(parts)
            }
            Pat::Or(choices) => match Pattern::Either(
                choices.cases.iter().map(|case| self.pattern(case, may_fail)).collect::<Result<_>>()?,
            ) {
                either if either.locals().is_empty() => either,
                _ => {
                    return refuse(
                        choices,
                        "in a nest, the alternatives of a pattern cannot bind names: write an arm for each",
                    );
                }
            },
            Pat::Lit(literal) => self.limit(Op::Eq, &Expr::Lit(literal.clone()))?,
            Pat::Path(constant) => self.limit(Op::Eq, &Expr::Path(constant.clone()))?,
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { Op::Le } else { Op::Lt };
                let ends = [(Op::Ge, &range.start), (below, &range.end)].into_iter();
                Pattern::All(ends.filter_map(|(op, end)| Some(self.limit(op, end.as_ref()?))).collect::<Result<_>>()?)
            }
            Pat::Rest(_) => return refuse(pattern, "a nest cannot contain `..` in a pattern: write `_` for each part"),
            _ => return refuse(pattern, UNSUPPORTED),
        })
    }

    fn part(&mut self, pattern: &Pat, may_fail: bool) -> Result<Pattern> {
        let (mut bare, lowered) = (pattern, self.pattern(pattern, may_fail)?);
        while let Pat::Paren(inner) = bare {
            bare = &inner.pat;
        }
        Ok(if matches!(bare, Pat::Ident(name) if name.mutability.is_some()) {
            Pattern::Mutable(lowered.into())
        } else {
            lowered
        })
    }

    fn limit(&mut self, comparison: Op, limit: &Expr) -> Result<Pattern> {
        if let Some(text) = literal_text(limit).map(|(text, _)| text).or(truth(limit).map(|truth| truth.to_string())) {
            return Ok(Pattern::Literal(comparison, text));
        }
        // The block compiles only if the name is no variable, which the pattern would bind anew.
        match (peel(limit), self.hoisted(&mut Expr::Verbatim(quote!(const { #limit })), true, None)) {
            (Expr::Path(_), Tree::Input(input)) => Ok(Pattern::Constant(comparison, input)),
            _ => refuse(limit, UNSUPPORTED),
        }
    }

    pub(super) fn choice(&mut self, choice: &mut ExprMatch) -> Result<Tree> {
        let patterns = || choice.arms.iter().map(|arm| &arm.pat);
        // A `serial` block may assign a number, but never an enum.
        let is_for_host = self.mode == Mode::Parallel || self.mode == Mode::Serial && patterns().any(names_a_variant);
        let value = match self.names.outer_place(&choice.expr) {
            Some(place) if is_for_host && patterns().all(is_selector) => {
                self.chosen.push(place);
                self.chosen_on_host(choice)
            }
            _ => self.expr(&mut choice.expr)?,
        };
        let arm = |arm: &mut syn::Arm| {
            self.scoped(|this| {
                let (earlier, written) = (this.assignments, arm.pat.clone());
                let (pattern, guard) = match &mut arm.pat {
                    Pat::Guard(guarded) => (this.pattern(&guarded.pat, true)?, this.expr(&mut guarded.guard)?),
                    pattern => (this.pattern(pattern, true)?, Tree::Truth(true)),
                };
                if this.assignments != earlier {
                    return refuse(
                        &written,
                        "in a nest, the guard of an arm cannot assign: do that before the `match`",
                    );
                }
                let body = this.expr(&mut arm.body)?;
                arm.comma = Some(Default::default());
                Ok(Arm { pattern, guard, body })
            })
        };
        let arms: Vec<Arm> = choice.arms.iter_mut().map(arm).collect::<Result<_>>()?;
        Ok(Tree::Match(value.into(), arms))
    }

    /// The device knows no enums, so the host picks the arm, and the nest matches on its number.
    fn chosen_on_host(&mut self, choice: &mut ExprMatch) -> Tree {
        let last = choice.arms.len().saturating_sub(1);
        let numbered = choice.arms.iter_mut().enumerate().map(|(number, arm)| {
            let pattern =
                std::mem::replace(&mut arm.pat, if number == last { parse_quote!(_) } else { parse_quote!(#number) });
            let used = used_constants(&pattern, &arm.body);
            // Each block compiles only if the name is no variable, which the pattern would bind anew.
            quote!(#pattern => { #(const { #used };)* #number })
        });
        let arms: Vec<_> = numbered.collect();
        let value = &choice.expr;
        *choice.expr = Expr::Verbatim(quote!((match #value { #(#arms),* })));
        self.hoisted(&mut choice.expr, false, Some(Type::U64))
    }
}
