//! Lowers method calls, and ndarray's `Zip`.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::builtin::{self, Family};
use accel_compiler::source::{Expr as Tree, Hint, Hole, MethodCall, Producer, Receiver};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Lit, Result};

use super::apart::Apart;
use super::chain::Zipped;
use super::closures::parameters_of_argument;
use super::fences::{Call, Method};
use super::inputs::Reach;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::spans::{borrowed, respanned};
use crate::place::{Place, peel};
use crate::tokens::{RECEIVER, operator_type, probes, runtime, spelling};

/// The methods that a view has itself, so that the host takes no reference to all of a slice for them.
const DIRECT: [(&str, usize); 7] = [
    ("len", 0),
    ("is_empty", 0),
    ("get", 1),
    ("get_mut", 1),
    ("get_unchecked", 1),
    ("get_unchecked_mut", 1),
    ("swap", 2),
];
/// The methods that make an iterator of an iterator.
const ADAPTERS: &str =
    "rev enumerate step_by skip take zip copied cloned map filter filter_map flat_map flatten take_while";

/// What to write instead of a well-known method that a nest lacks. A type of the user's is unlikely to have it.
fn advice(method: &str) -> Option<&'static str> {
    Some(match method {
        "min_by" | "max_by" | "min_by_key" | "max_by_key" | "sort_by" | "sort_unstable" | "sort_unstable_by"
        | "mapv" => "write a `for` loop",
        "collect" | "to_vec" | "to_owned" => "fill a fixed array or a `vec![x; n]`, or use the iterator at once",
        "total_cmp" => "compare with `<` and `==`",
        "checked_mul" | "checked_div" | "overflowing_add" | "overflowing_sub" | "overflowing_mul" => {
            "test the operands, or use a `wrapping_` or `saturating_` method"
        }
        _ => return None,
    })
}

/// Whether a tree is sure to be one of std's iterators, on which no rival comes before a method that takes `self`.
fn is_iterator(tree: &Tree) -> bool {
    match tree {
        Tree::Range(range) => range.start.is_some(),
        Tree::Method(call) => call.hole.is_none() && ADAPTERS.split_whitespace().any(|name| name == call.name),
        _ => false,
    }
}

/// Whether a call is like `2.0.powf(x)`, with arguments that can be repeated: a closure would have a second type, and
/// calls within calls would double at each level.
fn is_simply_on_a_literal(call: &ExprMethodCall) -> bool {
    matches!(&*call.receiver, Expr::Lit(_)) && !spelling(&call.args).contains(['(', '{', '|'])
}

/// What a call of this name is likely to do with its receiver. If that is wrong, the launch is refused.
fn usage_of(call: &ExprMethodCall, families: &[(Family, Receiver)]) -> Usage {
    let (name, has) = (call.method.to_string(), |wanted: Family| families.iter().any(|(family, _)| *family == wanted));
    match () {
        () if families.is_empty()
            || families == [(Family::Complex, Receiver::Shared)] && Place::new(&call.receiver).is_none() =>
        {
            Usage::MayChange
        }
        () if builtin::mutates(&name, call.args.len()) => Usage::Mutated,
        () if has(Family::Slice) || has(Family::Ndarray) || has(Family::IntoIterator) => Usage::Shared,
        () => Usage::Value,
    }
}

impl Lowerer<'_> {
    pub(super) fn method(&mut self, expr: &mut Expr) -> Result<Tree> {
        if let Some(conversion) = self.conversion(expr)? {
            return Ok(conversion);
        }
        let Expr::MethodCall(call) = expr else { unreachable!("the caller matched a method") };
        let (mut name, count, span) = (call.method.to_string(), call.args.len(), call.method.span());
        if let Some(advice) = advice(&name) {
            return refuse(&call.method, format!("a nest cannot call the method `{name}`: {advice}"));
        }
        if name == "push" && self.mode == Mode::Parallel && self.input_place(&call.receiver).is_some() {
            let help = "make room first and write `out[count] = x; count += 1`, or `collect` a filtered chain";
            return refuse(&call.method, format!("a parallel loop cannot `push`\nhelp: {help}"));
        }
        let (families, site) = (builtin::families(&name, count), self.site(call, || site_name(call)));
        let (usage, is_self) =
            (usage_of(call, &families), Place::new(&call.receiver).is_some_and(|it| it.name == RECEIVER));
        let array = (self.mode == Mode::Parallel && DIRECT.contains(&(&name, count)))
            .then(|| self.input_place(&call.receiver))
            .flatten();
        let literal = is_simply_on_a_literal(call).then(|| call.receiver.clone());
        let receiver = match &array {
            Some(array) => self.viewed(array, &mut call.receiver, usage, Reach::Itself)?,
            None => self.used(&mut call.receiver, usage)?,
        };
        match &receiver {
            // A view of an ndarray array leaves the methods with arguments to the array itself.
            Tree::Input(id) if array.is_some() => self.inputs[*id].is_shared |= count > 0,
            _ if families.is_empty() => self.pass_on(&receiver),
            _ => {}
        }
        let (apart, is_zip) = (Apart::of_method(self, call), matches!(receiver, Tree::Zip(..)));
        let arguments = if is_zip { self.arguments_of_zip(call)? } else { self.arguments_of(call, usage)? };

        let op = Op::function(&name, count + 1);
        if let Some(op) = op.filter(|_| self.is_number(&receiver)) {
            literal.into_iter().for_each(|literal| self.try_literal_first(call, &literal));
            return Ok(Tree::Op(op, [vec![receiver], arguments].concat()));
        }
        let is_proved = is_zip || is_iterator(&receiver) && families.contains(&(Family::Iterator, Receiver::Value));
        let has_result = matches!(
            (name.as_str(), count),
            ("sum" | "product" | "into" | "unwrap_or_default" | "min" | "max" | "last", 0) | ("reduce", 1)
        );
        let spelled = call.turbofish.as_ref().and_then(|turbofish| Type::named(&spelling(&turbofish.args)));
        let (probe, found) = match (is_proved, has_result) {
            (true, false) => (TokenStream::new(), None),
            (true, true) => (self.tie_method(expr, apart), None),
            _ => {
                let own = self.own_trait_with(&call.method).filter(|_| is_self);
                let (probe, found) = self.prove_method(expr, own, false, apart);
                (probe, Some(found))
            }
        };
        let result = has_result.then(|| {
            let function = respanned(operator_type(if name == "product" { "product" } else { "sum" }), span);
            let answer = match name.as_str() {
                "sum" | "product" => quote_spanned!(span=> #probe.total(#function)),
                "into" => quote_spanned!(span=> #probe.conversion()),
                _ => quote_spanned!(span=> #probe.result().shape()),
            };
            self.hole(answer, Hint::Number(spelled))
        });
        let hole = found.map(|found| {
            let answer = if name == "clone" {
                quote_spanned!(span=> #found.cloning())
            } else {
                quote_spanned!(span=> #found.method())
            };
            self.question(answer, if families.is_empty() { Hole::Unknown } else { Hole::Builtin })
        });
        if is_zip {
            name = super::chain::serial_twin(&name).to_owned();
        }
        Ok(Tree::Method(
            MethodCall { receiver, name, arguments, hole, result, is_direct: array.is_some(), site }.into(),
        ))
    }

    /// Has the typed copy make the call on the bare `literal` first, as rustc suggests `2.0_f32` only for that.
    /// The receiver inherits an error of that call, and so has none of its own.
    fn try_literal_first(&self, call: &mut ExprMethodCall, literal: &Expr) {
        let (probes, ExprMethodCall { receiver, method, args, .. }) = (probes(), call);
        self.typed(receiver, |receiver| quote!(#probes::Slot((#receiver, #literal.#method(#args)).0).0));
    }

    /// Lowers the arguments of a method call. `usage` is that of the receiver, as a number's methods take numbers.
    pub(super) fn arguments_of(&mut self, call: &mut ExprMethodCall, usage: Usage) -> Result<Vec<Tree>> {
        let (name, count) = (call.method.to_string(), call.args.len());
        if name == "expect" && count == 1 {
            let is_inert = matches!(peel(&call.args[0]), Expr::Lit(_)) || self.is_item(&call.args[0]);
            return if is_inert {
                Ok(Vec::new())
            } else {
                refuse(&call.args, "a nest cannot compute a message: write a string literal")
            };
        }
        let lower = |(position, argument): (usize, &mut Expr)| match parameters_of_argument(&name, count, position) {
            None if usage == Usage::Value && name != "zip" => self.expr(argument),
            None if usage != Usage::MayChange && !self.is_item(argument) => self.used(argument, Usage::Shared),
            parameters => self.argument(argument, parameters),
        };
        call.args.iter_mut().enumerate().map(lower).collect()
    }

    /// Lowers the arguments of a `Zip`'s consumer, whose function has more parameters than an iterator's would.
    fn arguments_of_zip(&mut self, call: &mut ExprMethodCall) -> Result<Vec<Tree>> {
        let starts = call.args.len().saturating_sub(1);
        let mut arguments = self.all(call.args.iter_mut().take(starts))?;
        arguments.extend(call.args.last_mut().map(|function| self.argument(function, None)).transpose()?);
        Ok(arguments)
    }

    /// Ties a new probe to the receiver of a call, and to its result.
    fn tie_method(&mut self, expr: &mut Expr, apart: Apart) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        if let Expr::MethodCall(call) = expr {
            self.typed(&mut call.receiver, |receiver| {
                let reference = borrowed(receiver);
                quote!(#probes::first(#probe, #reference).0)
            });
        }
        self.tie_result(expr, &probe, apart.result);
        probe
    }

    /// Has rustc confirm what a method call means. Its operands are lowered already.
    ///
    /// Returns the call's probe, and the probe for what was found. `own` is any trait whose method the call must mean.
    pub(super) fn prove_method(
        &mut self,
        expr: &mut Expr,
        own: Option<syn::Path>,
        is_of_source: bool,
        apart: Apart,
    ) -> (TokenStream, TokenStream) {
        let Expr::MethodCall(call) = expr else { unreachable!("the caller matched a method") };
        let (name, turbofish, arguments) =
            (call.method.clone(), call.turbofish.clone(), self.tie_arguments(&mut call.args, apart));
        let parentheses = call.paren_token.span.join();
        let (probes, probe, found) = (probes(), self.tie_method(expr, apart), self.probe());
        if self.pass == Pass::Typed && self.is_emitted {
            self.afterwards.extend(
                own.iter().map(|own| quote_spanned!(name.span()=> #probes::same(<Self as #own>::#name, Self::#name);)),
            );
            let (is_own, may_be_unmarked) = (own.is_some(), self.messages.is_in_panic);
            let method = Method { name: &name, turbofish: turbofish.as_ref(), is_of_source, is_own, may_be_unmarked };
            self.fences.method(method, Call { probe: &probe, found: &found, arguments: &arguments, parentheses });
        }
        (probe, found)
    }

    /// Has rustc confirm that a method call means a built-in method.
    pub(super) fn prove_built_in(&mut self, expr: &mut Expr, is_of_source: bool, apart: Apart) {
        let span = if let Expr::MethodCall(call) = expr { call.method.span() } else { proc_macro2::Span::call_site() };
        let (probes, (_, found)) = (respanned(probes(), span), self.prove_method(expr, None, is_of_source, apart));
        self.afterwards.extend(quote_spanned!(span=> #probes::built_in(#found);));
    }

    /// Lowers `expr` if it is `Zip::from(a).and(b)` or its like.
    pub(super) fn zip(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        self.zip_with(expr, |this, operand| this.argument(operand, None))
    }

    /// Lowers `expr` if it is a `Zip`, with each operand lowered by `lower`.
    pub(super) fn zip_with(
        &mut self,
        expr: &mut Expr,
        mut lower: impl FnMut(&mut Self, &mut Expr) -> Result<Tree>,
    ) -> Result<Option<Tree>> {
        if Zipped::of(expr).is_none() {
            return Ok(None);
        }
        let (runtime, site) = (runtime(), self.site(expr, || "a `Zip`".to_owned()));
        let Zipped { function, is_indexed, operands } = Zipped::of(expr).expect("it was a `Zip`");
        let producer =
            |(operand, is_broadcast): (&mut Expr, bool)| Ok(Producer { items: lower(self, operand)?, is_broadcast });
        let producers = operands.into_iter().map(producer).collect::<Result<_>>()?;
        let (probes, name) = (probes(), if is_indexed { quote!(indexed) } else { quote!(from) });
        self.typed(function, |written| quote!(#probes::same(#runtime::ndarray::Zip::#name, #written)));
        Ok(Some(Tree::Zip(producers, is_indexed, site)))
    }
}

/// What the message of a failed call names.
pub(super) fn site_name(call: &ExprMethodCall) -> String {
    match (call.method.to_string().as_str(), call.args.first().map(peel)) {
        ("expect", Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(message), .. }))) => message.value(),
        ("unwrap", None) => "called `Option::unwrap()` on a `None` value".to_owned(),
        ("expect", _) => format!("`{}` is `None`", spelling(&call.receiver)),
        (name, _)
            if builtin::families(name, call.args.len())
                .iter()
                .all(|(family, _)| !matches!(family, Family::Slice | Family::Ndarray)) =>
        {
            name.to_owned()
        }
        _ => spelling(&call.receiver),
    }
}
