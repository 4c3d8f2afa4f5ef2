//! Finds the arguments of a format string, and what it does with each. The formatting itself is left to Rust.

use std::iter::Peekable;
use std::str::Chars;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident, LitStr};

use crate::place::{peel, plain_name};
use crate::tokens::{RECEIVER, runtime};

/// A format string and its arguments, with one more for each variable that it captures.
#[derive(Clone)]
pub(super) struct Format {
    pub(super) literal: LitStr,
    pub(super) arguments: Vec<Argument>,
}

#[derive(Clone)]
pub(super) struct Argument {
    name: Option<Ident>,
    pub(super) value: Expr,
    /// Whether only the format string names the argument, as in `"{x}"`.
    pub(super) is_captured: bool,
    pub(super) uses: Vec<Use>,
    /// The last placeholder that shows the argument, without the name or the position in it.
    placeholder: String,
}

impl Argument {
    /// A format string for this argument alone, unless it has several uses,
    /// or takes a width or a precision from another.
    pub(super) fn own_format(&self) -> Option<&str> {
        let is_alone =
            matches!(self.uses[..], [Use::Display | Use::Debug | Use::Other]) && !self.placeholder.contains(['$', '*']);
        is_alone.then_some(&self.placeholder)
    }

    /// `value` in this argument's place in a copy. If it cannot be formatted, only the original has that error.
    pub(super) fn standing_in(&self, value: TokenStream) -> TokenStream {
        let runtime = runtime();
        let placeholder = match self.uses[..] {
            [Use::Display, ..] => quote!(AsDisplay),
            [Use::Debug, ..] => quote!(AsDebug),
            _ => return value,
        };
        if self.uses.contains(&Use::Count) {
            return value;
        }
        quote!(#runtime::printing::Formatted(#runtime::printing::#placeholder, &(#value)).accel_formatted(0))
    }
}

/// What a placeholder does with an argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Display,
    Debug,
    Pointer,
    /// The placeholder takes a width or a precision from the argument.
    Count,
    /// The placeholder formats the argument by any other trait.
    Other,
}

impl Format {
    /// Reads a format macro's arguments. `None` if the first is no string literal, or if rustc will refuse them.
    pub(super) fn new(all: &[Expr], is_in_routine: bool) -> Option<Format> {
        let (first, given) = all.split_first()?;
        let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. }) = peel(first) else { return None };
        let argument = |given: &Expr| {
            let (name, value) = match given {
                Expr::Assign(named) if let Expr::Path(name) = &*named.left => (name.path.get_ident(), &*named.right),
                _ => (None, given),
            };
            let (uses, placeholder) = Default::default();
            Argument { name: name.cloned(), value: value.clone(), is_captured: false, uses, placeholder }
        };
        let (text, arguments) = (literal.value(), given.iter().map(argument).collect());
        let format = Format { literal: literal.clone(), arguments };
        let mut reader = Reader { format, rest: text.chars().peekable(), next: 0, is_in_routine };
        while let Some(mark) = reader.rest.next() {
            if matches!(mark, '{' | '}') && !reader.takes(mark) {
                (mark == '{').then(|| reader.placeholder())??;
            }
        }
        // `&x` is formatted as `x` is, which may be a place that the host can show.
        for Argument { value, uses, .. } in &mut reader.format.arguments {
            if let (Expr::Reference(borrow), false) = (peel(value), uses.contains(&Use::Pointer))
                && borrow.mutability.is_none()
                && matches!(peel(&borrow.expr), Expr::Path(_) | Expr::Field(_))
            {
                *value = (*borrow.expr).clone();
            }
        }
        Some(reader.format).filter(|format| format.arguments.iter().all(|argument| !argument.uses.is_empty()))
    }

    /// The tokens for `format!`, with these values for the arguments. One that is `None` stays as it was written.
    pub(super) fn with(&self, values: impl Iterator<Item = Option<TokenStream>>) -> TokenStream {
        let spell = |(Argument { name, value, is_captured, .. }, new): (&Argument, Option<TokenStream>)| {
            let (name, value) = (name.iter(), new.or_else(|| (!is_captured).then(|| quote!(#value)))?);
            Some(quote!(#(#name =)* #value))
        };
        let (literal, arguments) = (&self.literal, self.arguments.iter().zip(values).filter_map(spell));
        quote!(#literal #(, #arguments)*)
    }
}

struct Reader<'a> {
    format: Format,
    rest: Peekable<Chars<'a>>,
    /// The argument that the next `{}` takes.
    next: usize,
    is_in_routine: bool,
}

impl Reader<'_> {
    fn takes(&mut self, mark: char) -> bool {
        self.rest.next_if_eq(&mark).is_some()
    }

    fn word(&mut self) -> String {
        let is_in_word = |mark: &char| *mark == '_' || !mark.is_whitespace() && !mark.is_ascii_punctuation();
        std::iter::from_fn(|| self.rest.next_if(is_in_word)).collect()
    }

    /// Reads what follows a `{`.
    fn placeholder(&mut self) -> Option<()> {
        let (subject, mut last) = (self.word(), ' ');
        let start = self.rest.clone();
        loop {
            match self.rest.next()? {
                '}' => break,
                // Any character can be the fill.
                ':' if matches!(self.rest.clone().nth(1), Some('<' | '^' | '>')) => _ = self.rest.nth(1),
                '*' => _ = self.note("", Use::Count)?,
                // A letter comes here if it follows a `$`.
                mark if mark == '?' || mark.is_alphabetic() => last = mark,
                _ => {}
            }
            match self.word() {
                // A `0` before a name is the flag.
                word if self.takes('$') => {
                    _ = self.note(
                        Some(word.trim_start_matches('0')).filter(|it| !it.is_empty()).unwrap_or("0"),
                        Use::Count,
                    )?
                }
                word => last = word.chars().last().unwrap_or(last),
            }
        }
        let usage = match last {
            '?' => Use::Debug,
            'p' => Use::Pointer,
            letter if letter.is_alphabetic() => Use::Other,
            _ => Use::Display,
        };
        let position = self.note(&subject, usage)?;
        let length = start.clone().count() - self.rest.clone().count();
        self.format.arguments[position].placeholder = "{".chars().chain(start.take(length)).collect();
        Some(())
    }

    /// Notes a use of an argument, and gives its position.
    /// `argument` is a name or a position, or is empty for the next one.
    fn note(&mut self, argument: &str, usage: Use) -> Option<usize> {
        let arguments = &mut self.format.arguments;
        let given = arguments.iter().take_while(|it| !it.is_captured).count();
        self.next += usize::from(argument.is_empty());
        let position = match argument.parse().ok().or_else(|| argument.is_empty().then(|| self.next - 1)) {
            Some(position) => (position < given).then_some(position)?,
            None => {
                match arguments.iter().position(|it| it.name.as_ref().is_some_and(|name| plain_name(name) == argument))
                {
                    Some(position) => position,
                    None => self.capture(argument)?,
                }
            }
        };
        self.format.arguments[position].uses.push(usage);
        Some(position)
    }

    /// Adds a variable as an argument. It has the hygiene of the string, as in Rust.
    fn capture(&mut self, name: &str) -> Option<usize> {
        let span = self.format.literal.span();
        let mut name = match name {
            "self" => Ident::new(name, span),
            "_" | "crate" | "super" | "Self" => return None,
            _ => syn::parse_str::<Ident>(name).or_else(|_| syn::parse_str(&format!("r#{name}"))).ok()?,
        };
        name.set_span(span);
        let variable = if self.is_in_routine && name == "self" { Ident::new(RECEIVER, span) } else { name.clone() };
        let value = Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path: variable.into() });
        let (uses, placeholder) = Default::default();
        self.format.arguments.push(Argument { name: Some(name), value, is_captured: true, uses, placeholder });
        Some(self.format.arguments.len() - 1)
    }
}
