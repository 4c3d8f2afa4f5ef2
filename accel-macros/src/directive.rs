//! Reads `#[acc(..)]` attributes.

use accel_compiler::ir::Fold;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Error, Expr, Ident, LitInt, Meta, Result, Token};

use crate::place::Place;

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

pub(crate) fn refuse_all(block: &Block, message: &str) -> Result<()> {
    first_in(|visitor| visitor.visit_block(block)).map_or(Ok(()), |found| Err(Error::new_spanned(found, message)))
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
    /// Removes the directives from `attributes`, and reads them.
    pub(crate) fn take(attributes: &mut Vec<Attribute>) -> Result<Option<Directive>> {
        let Some(first) = attributes.iter().find(|attribute| is_directive(attribute)) else { return Ok(None) };
        let mut directive = Directive::default();
        for tokens in attributes.iter().flat_map(|attribute| arguments(&attribute.meta)) {
            (|input: ParseStream| directive.words(input)).parse2(tokens)?;
        }
        if let Some(problem) = directive.problem() {
            return Err(Error::new_spanned(first, problem));
        }
        strip(attributes);
        Ok(Some(directive))
    }

    /// Whether it makes a nest.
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

    fn words(&mut self, input: ParseStream) -> Result<()> {
        while !input.is_empty() {
            self.word(&Ident::parse_any(input)?, input)?;
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                return Err(input.error("expected `,` before this clause"));
            }
        }
        Ok(())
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
                return self.words(&inside()?);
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

/// What to write instead of a word that is not ours.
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

/// Where syn puts the attributes of a statement.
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
