//! Lowers a format string with its arguments: a printed line, or the message of a panic.
//!
//! A device finds the values that only an iteration knows. The host formats them by the user's own string, in code that
//! is called the message's *wording*.

use accel_compiler::source::{self, Change, Hole, Message, Shown};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::Visit;
use syn::{Expr, Lit, Result};

use super::captures::withheld;
use super::format::{Argument, Format, Use};
use super::harmless::Foresight;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::mentions::{Mention, Purpose};
use super::places::Usage;
use super::quoting::as_written;
use super::spans::{ends, relocated};
use crate::place::{Place, peel};
use crate::tokens::{hidden, runtime};

/// What lowering knows of the messages so far.
#[derive(Default)]
pub(super) struct Messages {
    pub(super) mentions: Vec<Mention>,
    /// The wordings of a nest's messages. A routine's are in its holes.
    pub(super) wordings: Vec<TokenStream>,
    /// The `#[allow]`s for lints that are allowed somewhere in the nest,
    /// as its wordings and what follows its typed copy stand outside those attributes.
    pub(super) allowed: TokenStream,
    /// The source of each argument of each panic so far.
    sources: Vec<Source>,
    /// The sources that an earlier lowering has chosen, with the next one last. This lowering follows those choices.
    earlier: Vec<Source>,
    pub(super) foresight: Option<Foresight>,
    /// Whether the arguments of a panic are being lowered. They may use methods and operators that are not marked, and
    /// a device then does without them.
    pub(super) is_in_panic: bool,
}

impl Messages {
    /// Whether an argument of a panic is missing, which foresight may mend.
    pub(super) fn have_gaps(&self) -> bool {
        self.sources.contains(&Source::Missing)
    }

    /// The start of another lowering of the same code.
    pub(super) fn again(&self, foresight: Option<Foresight>) -> Messages {
        let (earlier, foresight) = (self.sources.iter().rev().copied().collect(), foresight.or(self.foresight.clone()));
        Messages { earlier, foresight, ..Messages::default() }
    }
}

/// An `#[allow]` for each `allow` and `expect` in some code.
pub(super) fn allowed_in(code: &Expr) -> TokenStream {
    struct Allowed(TokenStream);
    impl Visit<'_> for Allowed {
        fn visit_meta_list(&mut self, syn::MetaList { path, tokens, .. }: &syn::MetaList) {
            if path.is_ident("allow") || path.is_ident("expect") {
                self.0.extend(quote!(#[allow(#tokens)]));
            }
        }
    }
    let mut allowed = Allowed(TokenStream::new());
    allowed.visit_expr(code);
    allowed.0
}

/// A message that is lowered.
#[derive(Clone)]
pub(super) struct Worded {
    /// What the message says without its arguments.
    pub(super) as_text: String,
    /// The message as an expression that can be displayed, in the copy that is being made.
    pub(super) in_copy: TokenStream,
    /// The message as an expression of the values that a device has logged. `None` if `as_text` is all there is to it.
    wording: Option<TokenStream>,
    shown: Vec<Shown>,
}

impl Worded {
    pub(super) fn plain(text: String) -> Worded {
        Worded { in_copy: quote!(#text), as_text: text, wording: None, shown: Vec::new() }
    }

    /// A message that the host can word by itself, and that no copy needs.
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

    /// Adds some text to the end of the wording.
    pub(super) fn before(self, end: &str) -> Worded {
        let start = self.wording();
        Worded { wording: Some(quote!(::std::format!("{}{}", #start, #end))), ..self }
    }

    /// Adds a label and a value to the end of the wording.
    pub(super) fn show(&mut self, label: &str, value: source::Expr) {
        let (start, value) = (self.wording(), self.add(value, true));
        self.wording = Some(quote!(::std::format!("{}{}{:?}", #start, #label, #value)));
    }

    /// Adds a value as `dbg!` shows it.
    pub(super) fn show_in_full(&mut self, value: source::Expr) {
        let (start, value) = (self.wording(), self.add(value, true));
        self.wording = Some(quote!(::std::format!("{}{:#?}", #start, #value)));
    }

    /// Has a device log a value. Gives the expression that formats it in the wording.
    fn add(&mut self, value: source::Expr, is_debug: bool) -> TokenStream {
        let (runtime, datum) = (runtime(), self.log(Shown { value, is_debug, is_operand: false }));
        quote!(#runtime::printing::Shown(#datum))
    }

    /// Has a device find a value. Gives a reference to it in the wording.
    pub(super) fn log(&mut self, value: Shown) -> TokenStream {
        let (values, position) = (hidden("values"), self.shown.len());
        self.shown.push(value);
        quote!(&#values[#position])
    }
}

/// Where the value of an argument comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The argument is a literal or an item, which any code can name.
    Fixed,
    /// The argument is a place outside the nest, which the host can format whatever its type is.
    Host,
    Device,
    /// The host computes the argument from its [operands](super::operands).
    Operands,
    /// Nothing computes the argument, and its source text takes its place.
    Missing,
}

pub(super) fn is_text(expr: &Expr) -> bool {
    matches!(peel(expr), Expr::Lit(syn::ExprLit { lit: Lit::Str(_) | Lit::Char(_), .. }))
}

impl Lowerer<'_> {
    /// Lowers a printed line. Gives the message, and the copy's expression for its `fmt::Arguments`.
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

    /// Lowers the message of a panic. Rust evaluates its arguments only on failure, so they may be anything,
    /// and those that could keep the nest from compiling are left out.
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
        let sources = Vec::from_iter(format.arguments.iter().map(|argument| self.source_in_panic(argument)));
        self.messages.sources.extend(&sources);
        let spoils_all = |(Argument { value, uses, .. }, source): (&Argument, &Source)| match source {
            // Before the 2021 edition, a string with no arguments captures nothing.
            Source::Fixed => arguments.len() == 1 && !Place::new(value).is_some_and(|it| it.is_capitalised()),
            _ => *source == Source::Missing && uses.contains(&Use::Count),
        };
        if format.arguments.iter().zip(&sources).any(spoils_all) {
            return Ok(Worded::plain(text));
        }
        self.messages.is_in_panic = true;
        let worded = self.worded(format, &sources, false);
        self.messages.is_in_panic = false;
        worded.map(|(message, _)| message)
    }

    fn source_in_panic(&mut self, argument @ Argument { value, uses, .. }: &Argument) -> Source {
        match self.messages.earlier.pop() {
            Some(Source::Missing) if argument.own_format().is_some() && self.has_operands(value) => Source::Operands,
            Some(source) => source,
            None if uses.contains(&Use::Pointer) || withheld(value).is_some() => Source::Missing,
            None => {
                let is_assigned = self.input_at(value).is_some_and(|input| input.change == Change::Assigned);
                match if is_assigned { Source::Device } else { self.source_of(value) } {
                    Source::Device if !self.is_harmless(value) => Source::Missing,
                    source => source,
                }
            }
        }
    }

    /// Whether `value` is a place outside the nest, and no constant.
    pub(super) fn is_outer_variable(&mut self, value: &Expr) -> bool {
        self.source_of(value) == Source::Host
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

    /// Gives the message, and for the copy an expression that evaluates its arguments.
    fn worded(&mut self, format: Format, sources: &[Source], is_printed: bool) -> Result<(Worded, TokenStream)> {
        let mut message = Worded::plain(format.literal.value());
        let (runtime, mut typed) = (runtime(), TokenStream::new());
        // The arguments in the host copy and in the wording, and for each of those, the counts that may be missing.
        let (mut arguments, mut counts) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for (argument @ Argument { value, uses, .. }, source) in format.arguments.iter().zip(sources) {
            let written = withheld(value).map_or_else(|| as_written(value), as_written);
            let (is_count, text) = (uses.contains(&Use::Count), format!("{{{written}}}"));
            let mut or_text = |side: usize, found: TokenStream| match is_count {
                true => {
                    counts[side].push(quote!(#found.is_some()));
                    quote!(*#found.unwrap())
                }
                false => relocated(quote!(#runtime::printing::OrText(#found, #text)), ends(value).0),
            };
            let verbatim = |string: TokenStream| [(); 2].map(|()| Some(quote!(#runtime::printing::Verbatim(#string))));
            let missing = quote!(::std::string::String::from(#text));
            let values = match source {
                Source::Fixed => [None, None],
                Source::Host => {
                    let place = Place::new(value).expect("only a place comes from the host");
                    let mention = self.mention(place, if is_printed { Purpose::Printed } else { Purpose::Shown });
                    let found = [quote!(#mention.get()), quote!(#mention.get_at_home())];
                    let values = [0, 1].map(|side| match &found[side] {
                        found if is_printed => quote!(*#found.unwrap()),
                        found => or_text(side, found.clone()),
                    });
                    values.map(|value| Some(argument.standing_in(value)))
                }
                Source::Device => {
                    let (mut copy, is_debug) = (value.clone(), uses.iter().all(|usage| *usage == Use::Debug));
                    let shown = message.add(self.used(&mut copy, Usage::Shared)?, is_debug);
                    // Only a count's type follows from the string.
                    let ty = is_count.then(|| quote!(: &::core::primitive::usize));
                    typed.extend(quote!(let _ #ty = &(#copy);));
                    let shown = or_text(1, quote!(#shown.if_found()));
                    [argument.standing_in(quote!(#copy)), if is_count { quote!((#shown).count()) } else { shown }]
                        .map(Some)
                }
                Source::Operands => {
                    let string = self.computed(argument, &mut message, &mut typed)?;
                    verbatim(quote!(#string.unwrap_or_else(|| #missing)))
                }
                Source::Missing => verbatim(missing),
            };
            arguments.iter_mut().zip(values).for_each(|(side, value)| side.push(value));
        }
        let ([in_copy, in_wording], text) = (arguments.map(|values| format.with(values.into_iter())), &message.as_text);
        let formatted = |arguments: &TokenStream, counts: &[TokenStream]| match counts {
            [] => quote!(::std::format!(#arguments)),
            _ => quote!(if #(#counts)&&* { ::std::format!(#arguments) } else { ::std::format!("{}", #text) }),
        };
        let (wording, as_arguments) = (formatted(&in_wording, &counts[1]), quote!(::core::format_args!(#in_copy)));
        let [in_copy, evaluation] = match self.pass {
            Pass::Typed => [(); 2].map(|()| quote!({ #typed "" })),
            Pass::Host => [formatted(&in_copy, &counts[0]), as_arguments],
        };
        Ok((Worded { in_copy, wording: Some(wording), ..message }, evaluation))
    }

    /// Registers a message and gives it for the source tree, unless its plain text is all there is to it.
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
