//! Lowers a format string with its arguments: a printed line, or the message of a panic.
//!
//! A device finds the values that only an iteration knows. The host formats them by the user's own string, in code that
//! is called the message's *wording*.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{self, Change, Hole, Message, Shown, builtin};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Lit, Result};

use super::expr::operator;
use super::format::{Argument, Format, Use};
use super::inputs::{Input, Reach};
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::mentions::Mention;
use super::places::Usage;
use super::quoting::as_written;
use crate::place::{Place, peel};
use crate::tokens::{hidden, runtime, spelling};

/// What lowering knows of the messages so far.
#[derive(Default)]
pub(super) struct Messages {
    pub(super) mentions: Vec<Mention>,
    /// Those of a nest. A routine's are in its holes.
    pub(super) wordings: Vec<TokenStream>,
    /// For each message of a panic, whether its arguments are lowered. The host copy follows the typed one.
    are_lowered: Vec<bool>,
    /// Whether the arguments of a panic are being lowered. They may use methods and operators that are not marked, and
    /// a device then does without them.
    pub(super) is_in_panic: bool,
}

impl Messages {
    pub(super) fn for_host_copy(&self) -> Messages {
        Messages { are_lowered: self.are_lowered.iter().rev().copied().collect(), ..Messages::default() }
    }
}

/// A message that is lowered.
#[derive(Clone)]
pub(super) struct Worded {
    /// What it says if its arguments cannot be shown.
    pub(super) as_text: String,
    /// An expression that can be displayed, in the copy that is being made.
    pub(super) in_copy: TokenStream,
    /// Likewise, from the values of a device. `None` if the text is all there is to it.
    wording: Option<TokenStream>,
    shown: Vec<Shown>,
}

impl Worded {
    pub(super) fn plain(text: String) -> Worded {
        Worded { in_copy: quote!(#text), as_text: text, wording: None, shown: Vec::new() }
    }

    /// One that the host can word by itself, and that no copy needs.
    pub(super) fn constant(wording: TokenStream) -> Worded {
        Worded { wording: Some(wording), ..Worded::plain(String::new()) }
    }

    fn wording(&self) -> TokenStream {
        let text = &self.as_text;
        self.wording.clone().unwrap_or_else(|| quote!(#text))
    }

    pub(super) fn after(self, heading: &str) -> Worded {
        let headed = |text: &TokenStream| quote!(::std::format!("{}{}", #heading, #text));
        let (in_copy, wording) = (headed(&self.in_copy), self.wording.as_ref().map(headed));
        Worded { as_text: format!("{heading}{}", self.as_text), in_copy, wording, ..self }
    }

    /// Adds some text to the end of its wording.
    pub(super) fn before(self, end: &str) -> Worded {
        let start = self.wording();
        Worded { wording: Some(quote!(::std::format!("{}{}", #start, #end))), ..self }
    }

    /// Adds a label and a value to the end of its wording.
    pub(super) fn show(&mut self, label: &str, value: Shown) {
        let (start, value) = (self.wording(), self.add(value));
        self.wording = Some(quote!(::std::format!("{}{}{:?}", #start, #label, #value)));
    }

    /// Adds a value as `dbg!` shows it.
    pub(super) fn show_in_full(&mut self, value: Shown) {
        let (start, value) = (self.wording(), self.add(value));
        self.wording = Some(quote!(::std::format!("{}{:#?}", #start, #value)));
    }

    /// Gives what stands for the value in the wording.
    fn add(&mut self, value: Shown) -> TokenStream {
        let (runtime, values, position) = (runtime(), hidden("values"), self.shown.len());
        self.shown.push(value);
        quote!(#runtime::printing::Shown(&#values[#position]))
    }
}

/// Where the value of an argument comes from.
#[derive(PartialEq)]
enum Source {
    /// It is a literal or an item, which any code can name.
    Fixed,
    /// It is a place outside the nest, which the host can format whatever its type is.
    Host,
    Device,
}

pub(super) fn is_text(expr: &Expr) -> bool {
    matches!(peel(expr), Expr::Lit(syn::ExprLit { lit: Lit::Str(_) | Lit::Char(_), .. }))
}

/// Whether a declaration is that of an array of numbers, such as `&mut [f64]` or `Array2<u32>`.
fn declares_numbers(declaration: &str) -> bool {
    const ARRAYS: &str = "Vec Present Array1 Array2 Array3 ArrayView1 ArrayView2 ArrayView3";
    let mut words = declaration.split([' ', '&', '<', '>', '[', ']']).filter(|word| !["", "mut"].contains(word));
    declaration.contains(['[', '<'])
        && words.next_back().is_some_and(|element| Type::named(element).is_some())
        && words.all(|word| ARRAYS.split(' ').any(|array| array == word))
}

impl Lowerer<'_> {
    /// Gives the line, and its `Arguments` for the copy.
    pub(super) fn printed_line(&mut self, format: Format) -> Result<(Worded, TokenStream)> {
        let mut sources = Vec::new();
        for Argument { value, .. } in &format.arguments {
            let outer = self.names.outer_place(value);
            if outer.as_ref().is_some_and(|place| self.folded.iter().any(|array| array.place.overlaps(place))) {
                return refuse(value, "this array is reduced, so the loop cannot print it: do that after the loop");
            }
            let is_changed = outer.is_some_and(|place| self.wholes.contains(&place.name));
            sources.push(if is_changed { Source::Device } else { self.source_of(value) });
        }
        self.worded(format, &sources, true)
    }

    /// Rust evaluates these arguments only on failure, so they may be anything. What could keep the nest from
    /// compiling is left out, and the message is then its format string.
    pub(super) fn message_of_panic(&mut self, arguments: &[Expr]) -> Result<Worded> {
        let Some(format) = Format::new(arguments, self.mode == Mode::Routine) else {
            return Ok(Worded::plain(match peel(&arguments[0]) {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => text.value(),
                other => as_written(other),
            }));
        };
        let text = format.literal.value();
        if format.arguments.is_empty() {
            return Ok(Worded::plain(text.replace("{{", "{").replace("}}", "}")));
        }
        let source = |Argument { value, .. }: &Argument| match self.input_at(value) {
            Some(input) if input.change == Change::Assigned => Source::Device,
            _ => self.source_of(value),
        };
        let sources = Vec::from_iter(format.arguments.iter().map(source));
        let is_lowered = if self.pass == Pass::Host {
            self.messages.are_lowered.pop().unwrap_or(false)
        } else {
            let can_show = |(argument, source): (&Argument, &Source)| match source {
                _ if argument.uses.contains(&Use::Pointer) => false,
                // Before the 2021 edition, a string with no arguments captures nothing.
                Source::Fixed => {
                    arguments.len() > 1 || Place::new(&argument.value).is_some_and(|it| it.is_capitalised())
                }
                Source::Host => true,
                Source::Device => self.is_harmless(&argument.value),
            };
            let is_lowered = format.arguments.iter().zip(&sources).all(can_show);
            *self.messages.are_lowered.push_mut(is_lowered)
        };
        if !is_lowered {
            return Ok(Worded::plain(text));
        }
        self.messages.is_in_panic = true;
        let worded = self.worded(format, &sources, false);
        self.messages.is_in_panic = false;
        worded.map(|(message, _)| message)
    }

    fn source_of(&mut self, value: &Expr) -> Source {
        let outside = self.names.outside;
        let is_variable = |name: String| name == "self" || outside.may_be_variable(&name);
        match self.names.outer_place(value) {
            Some(place) if place.root_name().is_some_and(is_variable) => Source::Host,
            None if !matches!(peel(value), Expr::Lit(_)) => Source::Device,
            _ => Source::Fixed,
        }
    }

    /// The input that `expr` is, if the nest has used that before.
    fn input_at(&mut self, expr: &Expr) -> Option<&Input> {
        let place = self.names.outer_place(expr)?;
        self.inputs
            .iter()
            .find(|input| input.place.is_some() && input.name == place.name && input.reach == Reach::Itself)
    }

    /// Whether lowering `expr` is sure to succeed, and to change no input's role.
    fn is_harmless(&mut self, expr: &Expr) -> bool {
        if self.names.outer_place(expr).is_some() {
            let is_read = |input: &Input| match input.change {
                Change::None | Change::Assigned => input.is_copied,
                change => change == Change::Lent && !input.is_viewed,
            };
            return self.input_at(expr).is_some_and(is_read);
        }
        match peel(expr) {
            Expr::Path(_) => true,
            Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_)),
            Expr::Field(field) => self.is_harmless(&field.base),
            Expr::Unary(unary) => self.is_harmless(&unary.expr),
            Expr::Reference(borrow) => borrow.mutability.is_none() && self.is_harmless(&borrow.expr),
            Expr::Cast(cast) => Type::named(&spelling(&cast.ty)).is_some() && self.is_harmless(&cast.expr),
            Expr::Binary(binary) => {
                !matches!(operator(&binary.op), Some((_, true)))
                    && self.is_harmless(&binary.left)
                    && self.is_harmless(&binary.right)
            }
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().all(|part| self.is_harmless(part))
            }
            Expr::Index(access) => self.is_harmless_array(&access.expr) && self.is_harmless(&access.index),
            Expr::MethodCall(call) => {
                let (name, count) = (call.method.to_string(), call.args.len());
                let is_of_number = Op::function(&name, count + 1).is_some()
                    || builtin::families(&name, count).iter().any(|(family, _)| *family == builtin::Family::Complex);
                match name.as_str() {
                    "len" | "dim" | "nrows" | "ncols" => count == 0 && self.is_harmless_array(&call.receiver),
                    // The method may be the user's own, and read arrays that other iterations are writing.
                    _ if self.input_at(&call.receiver).is_some_and(|input| input.change == Change::Lent) => false,
                    _ => {
                        is_of_number
                            && self.is_harmless(&call.receiver)
                            && call.args.iter().all(|it| self.is_harmless(it))
                    }
                }
            }
            _ => false,
        }
    }

    /// Likewise for what is indexed or measured.
    fn is_harmless_array(&mut self, expr: &Expr) -> bool {
        let Some(place) = self.names.outer_place(expr) else { return self.is_harmless(expr) };
        self.input_at(expr).is_some_and(|input| !input.is_result() && input.folded.is_none())
            || declares_numbers(self.names.outside.declaration(&place.name))
    }

    /// Gives the message, and for the copy an expression that evaluates its arguments.
    fn worded(&mut self, format: Format, sources: &[Source], is_printed: bool) -> Result<(Worded, TokenStream)> {
        let mut message = Worded::plain(format.literal.value());
        let (mut in_copy, mut in_wording, mut mentions, mut typed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (Argument { value, uses, .. }, source) in format.arguments.iter().zip(sources) {
            let values = match (source, Place::new(value)) {
                (Source::Host, Some(place)) => {
                    let mention = mentions.push_mut(self.mention(place, is_printed));
                    Some([quote!(*#mention.get()), quote!(*#mention.get())])
                }
                (Source::Device, _) => {
                    let (mut copy, is_count) = (value.clone(), uses.contains(&Use::Count));
                    let is_debug = uses.iter().all(|usage| *usage == Use::Debug);
                    let shown = message.add(Shown { value: self.used(&mut copy, Usage::Shared)?, is_debug });
                    // Only a count's type follows from the string.
                    let ty = is_count.then(|| quote!(: &::core::primitive::usize));
                    typed.push(quote!(let _ #ty = &(#copy);));
                    Some([quote!(#copy), if is_count { quote!(#shown.count()) } else { shown }])
                }
                _ => None,
            };
            in_copy.push(values.as_ref().map(|[copy, _]| copy.clone()));
            in_wording.push(values.map(|[_, shown]| shown));
        }
        let [in_copy, in_wording] = [in_copy, in_wording].map(|values| format.with(values.into_iter()));
        let text = &message.as_text;
        let formatted = |arguments: &TokenStream| match mentions.is_empty() {
            true => quote!(::std::format!(#arguments)),
            false => {
                quote!(if #(#mentions.is_known())&&* { ::std::format!(#arguments) } else { ::std::format!("{}", #text) })
            }
        };
        let (wording, as_arguments) = (formatted(&in_wording), quote!(::core::format_args!(#in_copy)));
        let [in_copy, evaluation] = match self.pass {
            Pass::Typed => [(); 2].map(|()| quote!({ #(#typed)* "" })),
            Pass::Host => [formatted(&in_copy), as_arguments],
        };
        Ok((Worded { in_copy, wording: Some(wording), ..message }, evaluation))
    }

    /// The message for the source, unless its text is all there is to it.
    pub(super) fn register(&mut self, message: &Worded) -> Option<Message> {
        message.wording.is_some().then(|| self.register_line(message))
    }

    pub(super) fn register_line(&mut self, message: &Worded) -> Message {
        let (runtime, values, text, number) =
            (runtime(), hidden("values"), message.wording(), self.messages.wordings.len());
        let text = quote!(::std::string::ToString::to_string(&#text));
        let wording = if self.mode == Mode::Routine {
            quote!(Routine(|#values| #text))
        } else {
            self.messages.wordings.push(text);
            quote!(Nest(#number))
        };
        let answer = quote!(#runtime::source::Hole::Wording(#runtime::source::Wording::#wording));
        let hole = self.question(answer, Hole::Wording(source::Wording::Nest(number)));
        Message { hole, arguments: message.shown.clone() }
    }
}
