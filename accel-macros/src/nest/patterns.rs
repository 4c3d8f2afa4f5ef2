//! Lowers patterns and `match`.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{Arm, COMPLEX, Expr as Tree, Hole, OPTION, Pattern};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMatch, Pat, RangeLimits, Result, Token, parse_quote};

use super::captures::{Withhold, spellings, uses};
use super::expr::{any_fields, literal_text, truth, variant_matching};
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::spans::{borrowed, ends};
use crate::place::{field_name, peel, plain_name};
use crate::tokens::{hidden, probes, spelling};

const UNSUPPORTED: &str = "a nest cannot contain this pattern: it matches numbers, tuples, arrays, structs and enums";

/// What is known of a pattern while a part of it is lowered.
struct Context<'c> {
    may_fail: bool,
    /// The locals of the first alternative, if this is a later one.
    bound: Option<&'c [(String, usize)]>,
    /// Puts the tokens of this part into the whole pattern, with nothing else but the way to the part.
    around: &'c dyn Fn(TokenStream) -> TokenStream,
}

impl<'c> Context<'c> {
    fn within<'d>(&self, around: &'d dyn Fn(TokenStream) -> TokenStream) -> Context<'d>
    where
        'c: 'd,
    {
        Context { may_fail: self.may_fail, bound: self.bound, around }
    }
}

/// The probe for the type of the value that is matched.
/// It exists once a part of the pattern needs it to tell its own type.
pub(super) type Subject = Option<TokenStream>;

pub(crate) fn borrows_mutably(pattern: &Pat) -> bool {
    struct Find(bool);
    impl Visit<'_> for Find {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0 |= name.by_ref.is_some() && name.mutability.is_some();
            syn::visit::visit_pat_ident(self, name);
        }
    }
    let mut find = Find(false);
    find.visit_pat(pattern);
    find.0
}

/// Whether a name is capitalised, and so means a constant or a variant in a pattern that may fail.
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
/// One that only the message of a panic captures is withheld from that instead, as it may be a variable.
fn used_constants(selector: &Pat, body: &mut Expr) -> Vec<syn::Ident> {
    struct Names(Vec<syn::Ident>);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.0.push(pattern.ident.clone());
        }
    }
    let mut names = Names(Vec::new());
    names.visit_pat(selector);
    // By itself, `None` has no type.
    names.0.retain(|name| name != "None");
    let (used, others): (Vec<_>, _) =
        names.0.into_iter().partition(|name| spellings(body, name) + uses(body, name) > 0);
    others.iter().for_each(|name| Withhold(name).visit_expr_mut(body));
    used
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
    /// Lowers what some patterns are matched against.
    pub(super) fn subject(&mut self, value: &mut Expr, patterns: &[&Pat]) -> Result<Tree> {
        match patterns.iter().any(|pattern| borrows_mutably(pattern)) {
            true => Ok(Tree::Matched(self.used(value, Usage::Lent)?.into())),
            false => self.expr(value),
        }
    }

    pub(super) fn tie_subject(&self, value: &mut Expr, subject: Subject) {
        let (probes, Some(probe)) = (probes(), subject) else { return };
        self.typed(value, |value| {
            let reference = borrowed(&quote_spanned!(ends(value).0=> (#value)));
            quote!(#probes::base(#probe, #reference).0)
        });
    }

    /// Lowers a pattern that has no value to tie a probe to.
    /// If it needs one, it becomes a name in the typed copy, and a `let` in `prelude` takes that apart.
    pub(super) fn parameter(&mut self, pattern: &mut Pat, prelude: &mut TokenStream) -> Result<Pattern> {
        let mut subject = None;
        let lowered = self.pattern(pattern, false, &mut subject)?;
        if let (Some(probe), Pass::Typed) = (subject, self.pass) {
            let (probes, whole) = (probes(), hidden(format_args!("whole{}", self.temporary())));
            let inner = std::mem::replace(
                if let Pat::Type(typed) = pattern { &mut *typed.pat } else { pattern },
                parse_quote!(#whole),
            );
            prelude.extend(quote!(let (#inner) = #probes::base(#probe, &#whole).0;));
        }
        Ok(lowered)
    }

    pub(super) fn pattern(&mut self, pattern: &Pat, may_fail: bool, subject: &mut Subject) -> Result<Pattern> {
        self.part_in(pattern, &Context { may_fail, bound: None, around: &|part| part }, subject)
    }

    fn part_in(&mut self, pattern: &Pat, context: &Context, subject: &mut Subject) -> Result<Pattern> {
        let around = context.around;
        Ok(match pattern {
            Pat::Wild(_) => Pattern::Any,
            Pat::Paren(inner) => self.part_in(&inner.pat, context, subject)?,
            Pat::Reference(syn::PatReference { and_token, mutability, pat, .. }) => Pattern::Deref(
                self.part_in(pat, &context.within(&|it| around(quote!(#and_token #mutability (#it)))), subject)?.into(),
            ),
            Pat::Type(typed) => {
                let inner = self.part_in(&typed.pat, context, subject)?;
                if let Pattern::Bind(local, _) = inner {
                    self.hints.locals.extend(Type::named(&spelling(&typed.ty)).map(|ty| (local, ty)));
                }
                let is_shared = matches!(&*typed.ty, syn::Type::Reference(reference) if reference.mutability.is_none());
                if is_shared { Pattern::Shared(inner.into()) } else { inner }
            }
            Pat::Ident(syn::PatIdent { ident, subpat: None, by_ref: None, .. })
                if context.may_fail && is_constant(ident) =>
            {
                self.named(&parse_quote!(#ident), context, subject)?
            }
            Pat::Ident(name) => {
                let inner = name
                    .subpat
                    .as_ref()
                    .map_or(Ok(Pattern::Any), |(_, inner)| self.part_in(inner, context, subject))?;
                let earlier =
                    context.bound.and_then(|bound| bound.iter().find(|(known, _)| *known == plain_name(&name.ident)));
                let local = earlier.map_or_else(|| self.declare(name), |(_, local)| *local);
                match (name.by_ref, inner) {
                    (None, inner) => Pattern::Bind(local, inner.into()),
                    (Some(_), inner) => Pattern::All(vec![Pattern::Borrow(local, name.mutability.is_some()), inner]),
                }
            }
            Pat::Tuple(list) => self.parts(&list.elems, &context.within(&|it| around(quote!((#it)))), subject)?,
            Pat::Slice(list) => self.parts(&list.elems, &context.within(&|it| around(quote!([#it]))), subject)?,
            Pat::TupleStruct(syn::PatTupleStruct { qself, path, elems, .. }) => {
                let path = syn::ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
                let fields = self.parts(elems, &context.within(&|it| around(quote!(#path(#it)))), subject)?;
                // A pattern with braces would get other words than the original for a misspelt variant.
                let whole = quote_spanned!(ends(&path).1=> #path(..));
                Pattern::Record(self.variant(&path, whole, context, subject), Vec::new(), fields.into())
            }
            Pat::Struct(record) => {
                let (path, mut parts) = (
                    syn::ExprPath { attrs: Vec::new(), qself: record.qself.clone(), path: record.path.clone() },
                    Vec::new(),
                );
                for syn::FieldPat { member, pat, .. } in &record.fields {
                    parts.push(self.field_in(
                        pat,
                        &context.within(&|it| around(quote!(#path { #member: #it, .. }))),
                        subject,
                    )?);
                }
                let names = record.fields.iter().map(|field| field_name(&field.member)).collect();
                let fields = if parts.is_empty() { Pattern::Any } else { Pattern::Parts(parts, None) };
                Pattern::Record(self.variant(&path, any_fields(&path), context, subject), names, fields.into())
            }
            Pat::Or(choices) => {
                let (earlier, mut cases) = (self.names.in_scope.len(), choices.cases.iter());
                let first = cases.next().map(|first| self.part_in(first, context, subject));
                let own = Vec::from_iter(
                    self.names.in_scope[earlier..].iter().map(|local| (plain_name(&local.name), local.id)),
                );
                let later = Context { bound: context.bound.or(Some(&own)), ..context.within(around) };
                Pattern::Either(
                    first
                        .into_iter()
                        .chain(cases.map(|case| self.part_in(case, &later, subject)))
                        .collect::<Result<_>>()?,
                )
            }
            Pat::Lit(literal) => self.limit(Op::Eq, &Expr::Lit(literal.clone()))?,
            Pat::Path(constant) => self.named(constant, context, subject)?,
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { Op::Le } else { Op::Lt };
                let ends = [(Op::Ge, &range.start), (below, &range.end)].into_iter();
                Pattern::All(ends.filter_map(|(op, end)| Some(self.limit(op, end.as_ref()?))).collect::<Result<_>>()?)
            }
            Pat::Rest(_) => return refuse(pattern, "a nest cannot name the rest of a pattern: take a slice"),
            _ => return refuse(pattern, UNSUPPORTED),
        })
    }

    fn parts(
        &mut self,
        patterns: &Punctuated<Pat, Token![,]>,
        context: &Context,
        subject: &mut Subject,
    ) -> Result<Pattern> {
        let is_rest = |pattern: &Pat| matches!(pattern, Pat::Rest(_));
        let mut parts = Vec::new();
        for (position, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_rest(pattern)) {
            let around = |own: TokenStream| {
                let spell = |(other, pattern)| {
                    if other == position {
                        own.clone()
                    } else if is_rest(pattern) {
                        quote!(..)
                    } else {
                        quote!(_)
                    }
                };
                let all = patterns.iter().enumerate().map(spell);
                (context.around)(quote!(#(#all,)*))
            };
            parts.push(self.field_in(pattern, &context.within(&around), subject)?);
        }
        Ok(Pattern::Parts(parts, patterns.iter().position(is_rest)))
    }

    fn field_in(&mut self, pattern: &Pat, context: &Context, subject: &mut Subject) -> Result<Pattern> {
        let (mut bare, lowered) = (pattern, self.part_in(pattern, context, subject)?);
        while let Pat::Paren(inner) = bare {
            bare = &inner.pat;
        }
        let is_copied = matches!(bare, Pat::Ident(name) if name.mutability.is_some() && name.by_ref.is_none());
        Ok(if is_copied { Pattern::Mutable(lowered.into()) } else { lowered })
    }

    /// Ties a probe to the type that `part` matches at this point of a pattern.
    fn tie_part(&mut self, part: TokenStream, probe: &TokenStream, context: &Context, subject: &mut Subject) {
        let (probes, matched, span) = (probes(), hidden("matched"), ends(&part).0);
        let (subject, pattern) =
            (subject.get_or_insert_with(|| self.probe()), (context.around)(quote!(#matched @ #part)));
        let tie = super::spans::located(quote!(#probes::matched(#probe, #matched)), &quote_spanned!(span=> _));
        self.afterwards.extend(quote!(if let #pattern = *#subject.layer().unique() { #tie; }));
    }

    /// A hole for the struct or the variant that a pattern names. `whole` is that pattern without its fields.
    fn variant(&mut self, path: &syn::ExprPath, whole: TokenStream, context: &Context, subject: &mut Subject) -> usize {
        let probe = self.probe();
        self.tie_part(whole.clone(), &probe, context, subject);
        let likely = match path.path.segments.last().map(|last| last.ident.to_string()).as_deref() {
            Some(name @ ("None" | "Some")) => Hole::Variant(&OPTION, None, (name == "Some").into()),
            Some("Complex") => Hole::Variant(&COMPLEX, None, 0),
            _ => Hole::Unknown,
        };
        self.question(variant_matching(&whole, &probe, quote!(variant)), likely)
    }

    /// Lowers a pattern that names a constant, or a variant without fields.
    /// Only the subject can tell such a variant's generics.
    fn named(&mut self, path: &syn::ExprPath, context: &Context, subject: &mut Subject) -> Result<Pattern> {
        let name = path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if name == "None" {
            return Ok(Pattern::Record(
                self.variant(path, any_fields(path), context, subject),
                Vec::new(),
                Pattern::Any.into(),
            ));
        }
        let pattern = self.limit(Op::Eq, &Expr::Path(path.clone()))?;
        if let (Pattern::Constant(_, input), true) = (&pattern, name.len() == 1 || name.contains(char::is_lowercase))
            && let Some(probe) = self.inputs[*input].probe.clone()
        {
            self.tie_part(path.to_token_stream(), &probe, context, subject);
        }
        Ok(pattern)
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

    /// Whether the host can pick the arm, so that the value need not be `Offload`.
    pub(super) fn is_for_host(&mut self, value: &Expr, patterns: &[&Pat]) -> bool {
        // A `serial` block may assign a number.
        let may_be =
            self.mode == Mode::Parallel || self.mode == Mode::Serial && patterns.iter().any(|it| names_a_variant(it));
        may_be && patterns.iter().all(|it| is_selector(it)) && self.names.outer_place(value).is_some()
    }

    pub(super) fn choice(&mut self, choice: &mut ExprMatch) -> Result<Tree> {
        let (patterns, mut subject) = (Vec::from_iter(choice.arms.iter().map(|arm| &arm.pat)), None);
        let value = if self.is_for_host(&choice.expr, &patterns) {
            self.chosen.extend(self.names.outer_place(&choice.expr));
            self.chosen_on_host(choice)
        } else {
            self.subject(&mut choice.expr, &patterns)?
        };
        let arm = |arm: &mut syn::Arm| {
            self.scoped(|this| {
                let (earlier, written) = (this.assignments, arm.pat.clone());
                let (pattern, guard) = match &mut arm.pat {
                    Pat::Guard(guarded) => {
                        (this.pattern(&guarded.pat, true, &mut subject)?, this.expr(&mut guarded.guard)?)
                    }
                    pattern => (this.pattern(pattern, true, &mut subject)?, Tree::Truth(true)),
                };
                if this.assignments != earlier {
                    return refuse(
                        &written,
                        "in a nest, the guard of an arm cannot assign: do that before the `match`",
                    );
                }
                let end = (!matches!(*arm.body, Expr::Block(_))).then(|| ends(&arm.body).1);
                let body = this.expr(&mut arm.body)?;
                // rustc advises a missing arm at the end of the last, which must so be where the original's is.
                if let (Some(end), copy) = (end, &mut *arm.body) {
                    *copy = Expr::Verbatim(quote_spanned!(end=> (#copy)));
                }
                arm.comma = Some(Default::default());
                Ok(Arm { pattern, guard, body })
            })
        };
        let arms: Vec<Arm> = choice.arms.iter_mut().map(arm).collect::<Result<_>>()?;
        self.tie_subject(&mut choice.expr, subject);
        Ok(Tree::Match(value.into(), arms))
    }

    /// Has the host pick the arm of a `match`, so that the nest matches on the arm's number.
    fn chosen_on_host(&mut self, choice: &mut ExprMatch) -> Tree {
        let last = choice.arms.len().saturating_sub(1);
        let numbered = choice.arms.iter_mut().enumerate().map(|(number, arm)| {
            let pattern =
                std::mem::replace(&mut arm.pat, if number == last { parse_quote!(_) } else { parse_quote!(#number) });
            let used = used_constants(&pattern, &mut arm.body);
            // Each block compiles only if the name is no variable, which the pattern would bind anew.
            quote!(#pattern => { #(const { #used };)* #number })
        });
        let arms: Vec<_> = numbered.collect();
        let value = &choice.expr;
        *choice.expr = Expr::Verbatim(quote!((match #value { #(#arms),* })));
        self.hoisted(&mut choice.expr, false, Some(Type::U64))
    }
}
