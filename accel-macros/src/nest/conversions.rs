//! Lowers the methods of num-traits that convert a number, as the casts that they amount to.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{Expr as Tree, Hint};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Result, parse_quote};

use super::callee::Callee;
use super::lower::{Lowerer, Pass};
use super::methods::site_name;
use super::spans::located;
use crate::place::{peel, peel_mut};
use crate::tokens::{hidden, probes, runtime, spelling};

/// The type in a name such as `to_f32`.
fn named_type(name: &Ident, prefix: &str) -> Option<Type> {
    name.to_string().strip_prefix(prefix).and_then(Type::named).filter(|ty| *ty != Type::Bool)
}

/// If a call is spelled like `T::from(x)` or `T::from_usize(i)`, the function of num-traits that it must then be.
fn float_from(call: &ExprCall) -> Option<proc_macro2::TokenStream> {
    let (runtime, Callee { name, .. }) =
        (runtime(), Callee::of(&call.func).filter(|it| it.owner.is_some() && call.args.len() == 1)?);
    match named_type(&name, "from_") {
        Some(_) => Some(quote!(#runtime::num_traits::FromPrimitive::#name)),
        None => (name == "from").then(|| quote!(#runtime::num_traits::NumCast::from)),
    }
}

impl Lowerer<'_> {
    /// Lowers `expr` if it is a conversion such as `x.as_()`, `T::from(x).unwrap()` or `x.to_f64().unwrap()`.
    pub(super) fn conversion(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        let (Expr::MethodCall(call), probes) = (&mut *expr, probes()) else { return Ok(None) };
        let has_inert_message =
            call.args.first().is_some_and(|it| matches!(peel(it), Expr::Lit(_)) || self.is_item(it));
        let is_unwrapped =
            call.method == "unwrap" && call.args.is_empty() || call.method == "expect" && has_inert_message;
        let operand = match peel_mut(&mut call.receiver) {
            _ if call.method == "as_" && call.args.is_empty() => {
                let (operand, runtime, number) = (self.boxed(&mut call.receiver)?, runtime(), hidden("number"));
                let ExprMethodCall { receiver, method, turbofish, .. } = &call;
                let written = quote!(|#number| { loop {}; use #runtime::num_traits::AsPrimitive as _; #number.#method #turbofish() });
                let converted = self.number_in(receiver, method, true);
                self.typed(expr, |_| quote!(#probes::as_primitive(#converted, #written)));
                operand
            }
            // For a float `T`, conversions such as `T::from(x)` never fail.
            Expr::Call(from) if let Some(meant) = float_from(from).filter(|_| is_unwrapped) => {
                let operand = self.boxed(&mut from.args[0])?;
                if let Tree::Literal(text, hole) = &*operand
                    && let (Err(_), Hint::Number(hint @ None)) = (text.parse::<i128>(), &mut self.hints.holes[*hole])
                {
                    *hint = Some(Type::F64);
                }
                self.means(from, meant);
                self.typed(expr, |converted| quote!(#probes::float(#converted)));
                operand
            }
            Expr::MethodCall(to)
                if let (Some(ty), true) = (named_type(&to.method, "to_"), is_unwrapped && to.args.is_empty()) =>
            {
                return self.primitive_of(expr, ty).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(Tree::Convert(operand, self.probed(expr, None))))
    }

    /// Code for the number that a receiver is or refers to.
    /// Also adds a proof that no rival comes before `method`, which takes `self` or `&self`.
    fn number_in(&mut self, receiver: &Expr, method: &Ident, takes_value: bool) -> proc_macro2::TokenStream {
        let (probes, probe, before) = (probes(), self.probe(), hidden("before"));
        let (taken, earlier) = (if takes_value { quote!(Value) } else { quote!(Shared) }, (0..6).map(syn::Index::from));
        let calls = earlier.map(|position| quote_spanned!(method.span()=> #before.#position.#method()));
        let fenced = located(quote!(#probes::fenced((#(#calls),*))), method);
        self.afterwards.extend(quote!({
            trait AccelNeedsThisCallWrittenWithThePathOfItsTrait: ::core::marker::Sized { fn #method(self) -> #probes::Fenced { #probes::Fenced } }
            impl<T> AccelNeedsThisCallWrittenWithThePathOfItsTrait for T {}
            let #before = #probes::before(#probe.layer(), #probe.layer().accel_referent().accel_referent(), #probes::#taken);
            #fenced;
        }));
        quote!({ #probes::base(#probe, &#receiver); *#probe.layer().accel_referent().accel_referent().unique() })
    }

    /// Lowers `x.to_f64().unwrap()` and its like.
    /// A conversion to an integer must be from a float, and asserts its range.
    fn primitive_of(&mut self, expr: &mut Expr, ty: Type) -> Result<Tree> {
        let Expr::MethodCall(unwrap) = expr else { unreachable!("the caller matched a method") };
        let failure = site_name(unwrap);
        let Expr::MethodCall(call) = peel_mut(&mut unwrap.receiver) else {
            unreachable!("the caller matched a conversion")
        };
        let (runtime, probes, number) = (runtime(), probes(), hidden("number"));
        let site = self.site(call, || format!("{failure}: `{}` is out of range", spelling(call)));
        let (operand, method) = (self.boxed(&mut call.receiver)?, call.method.clone());
        let target = format_ident!("{}", method.to_string().trim_start_matches("to_"));
        if self.pass == Pass::Typed {
            let receiver = self.number_in(&call.receiver, &method, false);
            let receiver =
                if ty.is_float() { receiver } else { located(quote!(#probes::float(#receiver)), &call.receiver) };
            let converts = quote!(|#number| { loop {}; use #runtime::num_traits::ToPrimitive as _; #number.#method() });
            let converted = quote!(#probes::to_primitive::<_, ::core::primitive::#target>(#receiver, #converts));
            *expr = Expr::Verbatim(located(quote_spanned!(method.span()=> #converted.unwrap()), expr));
        }
        let hole = self.probed(expr, Some(ty));
        if ty.is_float() {
            return Ok(Tree::Convert(operand, hole));
        }
        let limits = [quote!(MIN as f64), quote!(MAX as f64 + 1.0)];
        let [low, high] = limits
            .map(|limit| self.hoisted(&mut parse_quote!((::core::primitive::#target::#limit)), true, Some(Type::F64)));
        let double =
            self.hole(quote!(#probes::Probe::<::core::primitive::f64>::new().number()), Hint::Number(Some(Type::F64)));
        Ok(self.with_temporaries(vec![Tree::Convert(operand, double)], |value| {
            let whole = Tree::Op(Op::Trunc, value.to_vec());
            let [above, below] =
                [(Op::Ge, low), (Op::Lt, high)].map(|(op, end)| Tree::Op(op, vec![whole.clone(), end]));
            let fits = Tree::Assert(Tree::Op(Op::And, vec![above, below]).into(), site);
            Tree::Block(vec![fits, Tree::Convert(value[0].clone().into(), hole)])
        }))
    }
}
