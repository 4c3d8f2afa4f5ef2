//! Reads `#[acc(..)]` attributes.

use accel_compiler::ir::Fold;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Error, Expr, Ident, LitInt, Meta, Result, Token};

use crate::mistakes::combined;
use crate::place::Place;
use crate::unfinished::regrouped;

/// All the `acc` attributes of one expression.
#[derive(Default)]
pub(crate) struct Directive {
    pub(crate) parallel: Option<Ident>,
    pub(crate) serial: Option<Ident>,
    pub(crate) atomic: Option<Ident>,
    pub(crate) data: Option<Ident>,
    pub(crate) arrays: Vec<(DataClause, Place)>,
    pub(crate) reductions: Vec<(Fold, Place)>,
    pub(crate) collapse: Option<LitInt>,
    pub(crate) condition: Option<Expr>,
    pub(crate) fast_math: Option<Ident>,
    /// The `unsafe` of `unsafe(independent)`.
    pub(crate) vouched: Option<Ident>,
    /// The errors in the directive. The other fields still hold the clauses that are right.
    pub(crate) mistakes: Vec<Error>,
    /// The words in the wrong clauses. A right clause might have allowed what the nest does with a variable among them.
    pub(crate) excused: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DataClause {
    Copy,
    CopyIn,
    CopyOut,
    Create,
}

/// The arguments of each `acc` in an attribute. `cfg_attr` reaches the macro unexpanded, and its
/// condition need not be known: the program means the same either way.
fn arguments(meta: &Meta) -> Vec<TokenStream> {
    match meta {
        Meta::List(list) if list.path.is_ident("acc") => vec![list.tokens.clone()],
        _ if meta.path().is_ident("acc") => vec![TokenStream::new()],
        _ => conditional(meta).iter().skip(1).flat_map(arguments).collect(),
    }
}

/// The condition of a `cfg_attr`, followed by its attributes.
fn conditional(meta: &Meta) -> Vec<Meta> {
    let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"));
    let parts = list.and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok());
    parts.into_iter().flatten().collect()
}

pub(crate) fn is_directive(attribute: &Attribute) -> bool {
    !arguments(&attribute.meta).is_empty()
}

/// Removes the directives, and keeps whatever else a `cfg_attr` holds.
fn strip(attributes: &mut Vec<Attribute>) {
    attributes.retain_mut(|attribute| {
        if !is_directive(attribute) {
            return true;
        }
        let rest: Vec<Meta> =
            conditional(&attribute.meta).into_iter().filter(|meta| arguments(meta).is_empty()).collect();
        attribute.meta = syn::parse_quote!(cfg_attr(#(#rest),*));
        rest.len() > 1
    });
}

/// Removes the directives in what it visits. Nested items have their own `#[offload]`.
pub(crate) struct Strip;

impl VisitMut for Strip {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        strip(attributes);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Removes the directives from tokens that need not parse.
pub(crate) fn stripped(tokens: TokenStream) -> TokenStream {
    without_directives(&tokens).unwrap_or(tokens)
}

/// The tokens without their directives, or `None` if they have none.
/// Only the groups around a directive are rebuilt, as that loses the spans of their ends.
fn without_directives(tokens: &TokenStream) -> Option<TokenStream> {
    let (mut kept, mut is_changed) = (Vec::new(), false);
    for token in tokens.clone() {
        if let (TokenTree::Group(group), Some(pound @ TokenTree::Punct(_))) = (&token, kept.last())
            && group.delimiter() == Delimiter::Bracket
            && let Ok(mut attributes) = Attribute::parse_outer.parse2([pound, &token].into_iter().cloned().collect())
            && attributes.iter().any(is_directive)
        {
            strip(&mut attributes);
            kept.pop();
            kept.extend(attributes.iter().flat_map(ToTokens::to_token_stream));
            is_changed = true;
        } else if let TokenTree::Group(group) = &token
            && let Some(contents) = without_directives(&group.stream())
        {
            kept.push(regrouped(group, contents));
            is_changed = true;
        } else {
            kept.push(token);
        }
    }
    is_changed.then(|| kept.into_iter().collect())
}

/// Removes the directives that are left in a block, with an error for each: its own mistakes, or else `message`.
pub(crate) fn refuse_all(block: &mut Block, message: &str) -> Vec<Error> {
    struct Refuse<'a>(&'a str, Vec<Error>);
    impl VisitMut for Refuse<'_> {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            let Some(first) = attributes.iter().find(|attribute| is_directive(attribute)).cloned() else { return };
            self.1.push(Directive::take(attributes).err().unwrap_or_else(|| Error::new_spanned(first, self.0)));
            strip(attributes);
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    let mut refuse = Refuse(message, Vec::new());
    refuse.visit_block_mut(block);
    refuse.1
}

/// Removes each `atomic` from what was perhaps meant to be a nest.
pub(crate) struct StripAtomics;

impl VisitMut for StripAtomics {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        if Directive::read(attributes).is_some_and(|it| it.atomic.is_some() && it.mistakes.is_empty()) {
            strip(attributes);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The first directive in what `visit` walks. Nested items have their own `#[offload]`.
pub(crate) fn first_in<'a>(visit: impl FnOnce(&mut dyn Visit<'a>)) -> Option<&'a Attribute> {
    struct Find<'a>(Option<&'a Attribute>);
    impl<'a> Visit<'a> for Find<'a> {
        fn visit_attribute(&mut self, attribute: &'a Attribute) {
            self.0 = self.0.or(is_directive(attribute).then_some(attribute));
        }

        fn visit_item(&mut self, _: &'a syn::Item) {}
    }
    let mut find = Find(None);
    visit(&mut find);
    find.0
}

pub(crate) fn occurs_in(expr: &Expr) -> bool {
    first_in(|visitor| visitor.visit_expr(expr)).is_some()
}

impl Directive {
    /// Reads the directives among `attributes`, as far as they are right.
    pub(crate) fn read(attributes: &[Attribute]) -> Option<Directive> {
        let first = attributes.iter().find(|attribute| is_directive(attribute))?;
        let mut directive = Directive::default();
        attributes.iter().flat_map(|attribute| arguments(&attribute.meta)).for_each(|tokens| directive.clauses(tokens));
        let Some(problem) = directive.problem() else { return Some(directive) };
        // A misspelt clause would explain the problem, and is then the only error.
        if directive.mistakes.is_empty() {
            directive.mistakes.push(Error::new_spanned(first, problem));
        }
        Some(Directive { mistakes: directive.mistakes, ..Directive::default() })
    }

    /// Reads and removes the directives among `attributes`, even if they have mistakes.
    pub(crate) fn take_with_mistakes(attributes: &mut Vec<Attribute>) -> Option<Directive> {
        Directive::read(attributes).inspect(|_| strip(attributes))
    }

    /// Reads and removes the directives among `attributes`. If they have mistakes, returns those and removes nothing.
    pub(crate) fn take(attributes: &mut Vec<Attribute>) -> Result<Option<Directive>> {
        let Some(mut directive) = Directive::read(attributes) else { return Ok(None) };
        combined(directive.mistakes.drain(..))?;
        strip(attributes);
        Ok(Some(directive))
    }

    /// Whether the directive makes a nest.
    pub(crate) fn offloads(&self) -> bool {
        self.parallel.is_some() || self.serial.is_some()
    }

    fn problem(&self) -> Option<&'static str> {
        let kinds = [&self.parallel, &self.serial, &self.atomic].into_iter().flatten().count();
        let is_about_iterations = self.collapse.is_some() || self.vouched.is_some() || !self.reductions.is_empty();
        Some(match kinds {
            2.. => "`parallel`, `serial` and `atomic` exclude each other: keep one",
            _ if self.parallel.is_none() && is_about_iterations => {
                "`reduction`, `collapse` and `unsafe(independent)` are clauses of `parallel`"
            }
            _ if !self.offloads() && (self.condition.is_some() || self.fast_math.is_some()) => {
                "`if` and `fast_math` are clauses of `parallel` and `serial`"
            }
            1 if self.atomic.is_some() && !self.arrays.is_empty() => "`atomic` takes no clauses",
            0 if self.data.is_none() => "expected `parallel`, `serial`, `atomic` or `data(..)`",
            _ => return None,
        })
    }

    /// Reads a list of clauses, and goes on at the comma after a wrong one.
    fn clauses(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',');
        for clause in tokens.split(is_comma).filter(|clause| !clause.is_empty()) {
            let read = |input: ParseStream| {
                self.word(&Ident::parse_any(input)?, input)?;
                if input.is_empty() { Ok(()) } else { Err(input.error("expected `,` before this clause")) }
            };
            let clause = TokenStream::from_iter(clause.iter().cloned());
            if let Err(mistake) = read.parse2(clause.clone()) {
                self.mistakes.push(mistake);
                let text = clause.to_string();
                if !["copy", "create", "present", "if", "collapse"].iter().any(|word| text.starts_with(word)) {
                    self.excused.extend(crate::tokens::words(&text).map(str::to_owned));
                }
            }
        }
    }

    fn word(&mut self, word: &Ident, input: ParseStream) -> Result<()> {
        let inside = || {
            if !input.peek(syn::token::Paren) {
                return Err(Error::new(word.span(), format!("expected `{word}(..)`")));
            }
            let content;
            syn::parenthesized!(content in input);
            Ok::<_, Error>(content)
        };
        let repeated = match word.to_string().as_str() {
            "parallel" => self.parallel.replace(word.clone()).is_some(),
            "serial" => self.serial.replace(word.clone()).is_some(),
            "atomic" => self.atomic.replace(word.clone()).is_some(),
            "fast_math" => self.fast_math.replace(word.clone()).is_some(),
            "unsafe" => match inside()?.parse::<Ident>() {
                Ok(claim) if claim == "independent" => self.vouched.replace(word.clone()).is_some(),
                _ => return Err(Error::new(word.span(), "expected `unsafe(independent)`")),
            },
            "reduction" => return self.reduce(&inside()?),
            "collapse" => self.collapse.replace(inside()?.parse()?).is_some(),
            "if" => self.condition.replace(inside()?.parse()?).is_some(),
            "data" => {
                self.data = Some(word.clone());
                self.clauses(inside()?.parse()?);
                false
            }
            "copy" => return self.map(DataClause::Copy, &inside()?),
            "copyin" => return self.map(DataClause::CopyIn, &inside()?),
            "copyout" => return self.map(DataClause::CopyOut, &inside()?),
            "create" => return self.map(DataClause::Create, &inside()?),
            other => return Err(Error::new(word.span(), advice(other))),
        };
        if repeated { Err(Error::new(word.span(), format!("`{word}` is given twice: remove one"))) } else { Ok(()) }
    }

    fn map(&mut self, clause: DataClause, input: ParseStream) -> Result<()> {
        add_places(&mut self.arrays, clause, input, "the parts of an array that move are inferred")
    }

    fn reduce(&mut self, input: ParseStream) -> Result<()> {
        let (start, mut operator) = (input.span(), String::new());
        while !input.is_empty() && !input.peek(Token![:]) {
            operator += &input.parse::<proc_macro2::TokenTree>()?.to_string();
        }
        let fold = match operator.as_str() {
            "+" | "-" => Fold::Sum,
            "*" => Fold::Product,
            "min" => Fold::Min,
            "max" => Fold::Max,
            "&" | "&&" => Fold::And,
            "|" | "||" => Fold::Or,
            "^" => Fold::Xor,
            _ => {
                return Err(Error::new(
                    start,
                    "expected `reduction(OP: x, ..)`, with one of `+ * min max & | ^ && ||`",
                ));
            }
        };
        input.parse::<Token![:]>().map_err(|_| Error::new(start, "expected `:` and a variable after the operator"))?;
        add_places(&mut self.reductions, fold, input, "for an element of an array, use `#[acc(atomic)]`")
    }
}

fn add_places<T: Copy>(list: &mut Vec<(T, Place)>, clause: T, input: ParseStream, hint: &str) -> Result<()> {
    for expr in Punctuated::<Expr, Token![,]>::parse_terminated(input)? {
        let Some(place) = Place::new(&expr) else {
            return Err(Error::new_spanned(&expr, format!("expected a variable or a field path; {hint}")));
        };
        if list.iter().any(|(_, known)| known.name == place.name) {
            return Err(Error::new_spanned(&expr, format!("`{}` is named twice: remove one", place.name)));
        }
        list.push((clause, place));
    }
    Ok(())
}

/// The error message for a word that is no clause of accel's, with what to write instead.
fn advice(word: &str) -> String {
    let instead = match word {
        "kernels" | "loop" => "put `#[acc(parallel)]` on each outermost loop",
        "gang" | "worker" | "vector" | "tile" | "num_gangs" | "num_workers" | "vector_length" | "cache" | "auto" => {
            "write nothing, as the schedule is chosen for you"
        }
        "seq" => "write nothing, as an inner loop runs in order unless it is proved independent",
        "independent" => "write nothing, as independence is proved, or `unsafe(independent)` where it cannot be",
        "private" | "firstprivate" => "declare the variable with `let` inside the loop",
        "present" | "default" | "no_create" => "write nothing, as an array that is on the device stays there",
        "update" | "self" | "host" | "device" => "write nothing, as each side always sees current values",
        "async" | "wait" => "write nothing, as nests are queued and the host waits only for what it reads",
        "enter" | "exit" | "delete" | "declare" => "hold the array in an `accel_runtime::Present`",
        "routine" => "put `#[offload(routine)]` on the function",
        "host_data" | "use_device" | "deviceptr" => "call `accel_runtime::host_data`",
        "capture" | "read" | "write" => "`#[acc(atomic)]` covers updates only",
        "attach" | "detach" => "name the field, as in `copy(self.u)`",
        "init" | "shutdown" => "call the function of that name in `accel_runtime`",
        "set" | "device_type" | "device_num" => "call `accel_runtime::with_target` or `with_device`",
        _ => "expected `parallel`, `serial`, `atomic` or `data`, or one of their clauses",
    };
    format!("accel has no `{word}`: {instead}")
}

/// The attributes at the start of an expression statement, which syn may attach to its leftmost operand.
pub(crate) fn leading_attributes(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    match expr {
        Expr::Assign(syn::ExprAssign { attrs, left, .. })
        | Expr::Binary(syn::ExprBinary { attrs, left, .. })
        | Expr::Cast(syn::ExprCast { attrs, expr: left, .. }) => {
            if attrs.is_empty() {
                leading_attributes(left)
            } else {
                Some(attrs)
            }
        }
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Call(syn::ExprCall { attrs, .. })
        | Expr::Field(syn::ExprField { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::If(syn::ExprIf { attrs, .. })
        | Expr::Index(syn::ExprIndex { attrs, .. })
        | Expr::Macro(syn::ExprMacro { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
        | Expr::Paren(syn::ExprParen { attrs, .. })
        | Expr::Path(syn::ExprPath { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. })
        | Expr::Unary(syn::ExprUnary { attrs, .. }) => Some(attrs),
        _ => None,
    }
}
