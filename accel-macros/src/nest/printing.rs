//! Lowers `println!`, `dbg!` and their like, and has the host's code print through the runtime, which keeps the order.

use accel_compiler::source::{Expr as Tree, Pattern};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Macro, Result, Stmt, Token};

use super::format::{Format, Use};
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::macros::standard_name;
use super::messages::{Worded, is_text};
use super::quoting::as_written;
use crate::tokens::{first_span, group_at, runtime};

/// One of std's macros that print.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Printer {
    Format { is_error: bool, ends_line: bool },
    Dbg,
}

impl Printer {
    pub(super) fn named(name: &str) -> Option<Printer> {
        match name {
            "print" | "println" | "eprint" | "eprintln" => {
                Some(Printer::Format { is_error: name.starts_with('e'), ends_line: name.ends_with("ln") })
            }
            _ => (name == "dbg").then_some(Printer::Dbg),
        }
    }
}

pub(super) fn arguments_of(tokens: TokenStream) -> Option<Vec<Expr>> {
    Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens).ok().map(Vec::from_iter)
}

/// What `dbg!` prints before the value of an expression. With no expression, that is a whole line.
fn label(call: Span, expr: Option<&Expr>) -> TokenStream {
    let rest = expr.map_or("]\n".to_owned(), |expr| format!("] {} = ", as_written(expr)));
    quote_spanned!(call=> ::core::concat!("[", ::core::file!(), ":", ::core::line!(), ":", ::core::column!(), #rest))
}

/// The host's code for a `dbg!` of some expressions, each as it was written and as it is to run.
fn dbg_on_host(call: Span, values: &[(&Expr, TokenStream)]) -> TokenStream {
    let (runtime, alone) = (runtime(), label(call, None));
    let calls = values.iter().map(|(written, value)| {
        let label = label(call, Some(written));
        quote!(#runtime::printing::debug((#label, #value)))
    });
    match values.len() {
        0 => quote!(#runtime::printing::print(true, ::core::format_args!("{}", #alone), false)),
        1 => quote!(#(#calls)*),
        _ => quote!((#(#calls),*)),
    }
}

/// Puts `code` in braces if `call` has them, since such a statement needs no `;` after it.
fn delimited_like(call: &Macro, code: TokenStream) -> TokenStream {
    if matches!(call.delimiter, syn::MacroDelimiter::Brace(_)) { quote!({ #code }) } else { code }
}

impl Lowerer<'_> {
    /// Lowers a call of a macro that prints. Gives the tree, and the call's copy.
    pub(super) fn printing(&mut self, printer: Printer, call: &Macro) -> Result<(Tree, TokenStream)> {
        self.names.prove_macro(&call.path, quote!(""));
        let Some(arguments) = arguments_of(call.tokens.clone()) else {
            return refuse(call, "a nest cannot read these arguments: write a list of expressions");
        };
        let (tree, copy) = match printer {
            Printer::Format { is_error, ends_line } => self.print(&arguments, is_error, ends_line)?,
            Printer::Dbg => self.dbg(first_span(call), &arguments)?,
        };
        Ok((tree, delimited_like(call, copy)))
    }

    fn print(&mut self, arguments: &[Expr], is_error: bool, ends_line: bool) -> Result<(Tree, TokenStream)> {
        let (runtime, empty) = (runtime(), [syn::parse_quote!("")]);
        let arguments = if arguments.is_empty() { &empty } else { arguments };
        let format = match Format::new(arguments, self.mode == Mode::Routine) {
            Some(format) => format,
            // The format string is wrong, which rustc reports in the original code.
            None if is_text(&arguments[0]) => return Ok((Tree::UNIT, quote!(()))),
            None => return refuse(&arguments[0], "a nest cannot see into this format string: write it as one literal"),
        };
        if let Some(address) = format.arguments.iter().find(|argument| argument.uses.contains(&Use::Pointer)) {
            return refuse(&address.value, "a nest cannot print an address: print an index");
        }
        let (line, text) = self.printed_line(format)?;
        let line = if ends_line { line.before("\n") } else { line };
        let copy = match self.pass {
            Pass::Typed => quote!(::core::mem::drop(#text)),
            Pass::Host => quote!(#runtime::printing::print(#is_error, #text, #ends_line)),
        };
        Ok((Tree::Print(self.register_line(&line), is_error), copy))
    }

    fn dbg(&mut self, call: Span, arguments: &[Expr]) -> Result<(Tree, TokenStream)> {
        let (mut trees, mut values) = (Vec::new(), Vec::new());
        for written in arguments {
            let (mut copy, label) = (written.clone(), label(call, Some(written)));
            trees.push(if is_text(written) {
                let line = Worded::constant(quote!(::std::format!("{}{:?}\n", #label, #written)));
                Tree::Print(self.register_line(&line), true)
            } else {
                let (value, local) = (self.expr(&mut copy)?, self.temporary());
                let mut line = Worded::constant(label);
                line.show_in_full(Tree::Local(local));
                let binding = Pattern::Bind(local, Pattern::Any.into());
                let print = Tree::Print(self.register_line(&line.before("\n")), true);
                Tree::Block(vec![Tree::Let(binding, Some(value.into())), print, Tree::Local(local)])
            });
            values.push((written, copy.into_token_stream()));
        }
        let tree = match trees.len() {
            0 => Tree::Print(self.register_line(&Worded::constant(label(call, None))), true),
            1 => trees.remove(0),
            _ => Tree::Tuple(trees),
        };
        let copies = values.iter().map(|(_, copy)| copy);
        Ok((tree, if self.pass == Pass::Host { dbg_on_host(call, &values) } else { quote!((#(#copies),*)) }))
    }
}

/// Makes the body of a routine fit for the host path. Its description proves that these macros are std's.
pub(crate) fn redirect_printing(body: &mut Block) {
    let statements = body.stmts.iter_mut().filter(|stmt| !matches!(stmt, Stmt::Item(_)));
    for stmt in statements {
        let redirected = redirected(stmt.to_token_stream(), &|_| true);
        let parsed = redirected.and_then(|tokens| Block::parse_within.parse2(tokens).ok()?.pop());
        parsed.into_iter().for_each(|new| *stmt = new);
    }
}

/// The original code of a nest, with its `dbg!`s redirected.
/// Once parsed, they would quote their expressions with other spaces.
pub(super) fn with_exact_dbg(original: TokenStream) -> TokenStream {
    redirected(original.clone(), &|printer| printer == Printer::Dbg).unwrap_or(original)
}

/// The tokens with the runtime in the place of the macros that are `wanted`, even inside other macros.
/// `None` if there is no such macro.
fn redirected(tokens: TokenStream, wanted: &dyn Fn(Printer) -> bool) -> Option<TokenStream> {
    let (mut done, mut has_changed) = (Vec::<TokenTree>::new(), false);
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            done.push(token);
            continue;
        };
        let start = done.len() - call_length(&done);
        let call = syn::parse2::<Macro>(done[start..].iter().chain([&token]).cloned().collect()).ok();
        if let Some(code) = call.and_then(|call| call_on_host(&call, wanted)) {
            done.splice(start.., code);
        } else if let Some(inner) = redirected(group.stream(), wanted) {
            done.push(group_at(group.span(), group.delimiter(), inner));
        } else {
            done.push(token);
            continue;
        }
        has_changed = true;
    }
    has_changed.then(|| done.into_iter().collect())
}

/// How many of the last tokens are a path and a `!`. The path of one of std's macros is its name, or starts with `std`.
fn call_length(tokens: &[TokenTree]) -> usize {
    let is = |token: &TokenTree, wanted: char| matches!(token, TokenTree::Punct(mark) if mark.as_char() == wanted);
    let separator = |tokens: &[TokenTree]| matches!(tokens, [.., TokenTree::Punct(first), second] if first.as_char() == ':' && is(second, ':'));
    match tokens {
        [.., TokenTree::Ident(_), bang] if !is(bang, '!') => 0,
        [before @ .., TokenTree::Ident(_), _] if !separator(before) => 2,
        [before @ .., TokenTree::Ident(root), _, _, TokenTree::Ident(_), _] if root == "std" => {
            if separator(before) {
                7
            } else {
                5
            }
        }
        _ => 0,
    }
}

fn call_on_host(call: &Macro, wanted: &dyn Fn(Printer) -> bool) -> Option<TokenStream> {
    let (runtime, inner) = (runtime(), |tokens: TokenStream| redirected(tokens.clone(), wanted).unwrap_or(tokens));
    let code = match Printer::named(&standard_name(call)).filter(|printer| wanted(*printer))? {
        Printer::Format { is_error, ends_line } => {
            let tokens = if call.tokens.is_empty() { quote!("") } else { inner(call.tokens.clone()) };
            quote!(#runtime::printing::print(#is_error, ::core::format_args!(#tokens), #ends_line))
        }
        Printer::Dbg => {
            let arguments = arguments_of(call.tokens.clone())?;
            let values = Vec::from_iter(arguments.iter().map(|written| (written, inner(written.to_token_stream()))));
            dbg_on_host(first_span(call), &values)
        }
    };
    Some(delimited_like(call, code))
}
