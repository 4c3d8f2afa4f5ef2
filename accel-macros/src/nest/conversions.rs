//! Lowers the methods that convert a number, as the casts that they amount to.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::Expr as Tree;
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Result, parse_quote};

use super::builtin::{self, Callee, means};
use super::lower::{Lowerer, refuse};
use super::spans::{located, wrap};
use crate::place::{Place, peel, peel_mut};
use crate::tokens::{hidden, runtime, spelling};

const ONLY_CONVERSIONS: &str = "a nest can unwrap only a conversion, such as `T::from(x)` or `x.to_f64()`\n\
    help: unwrap an `Option` before the loop, and convert integers with `as`";

/// The type in a name such as `to_f32`.
fn named_type(name: &Ident, prefix: &str) -> Option<Type> {
    name.to_string().strip_prefix(prefix).and_then(Type::named).filter(|ty| *ty != Type::Bool)
}

impl Lowerer<'_> {
    /// `None` if `expr` is no such call.
    pub(super) fn conversion(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        let Expr::MethodCall(call) = expr else { return Ok(None) };
        let operand = match (call.method.to_string().as_str(), call.args.len()) {
            ("unwrap", 0) | ("expect", 1) => return self.unwrapped(expr).map(Some),
            ("into", 0) => self.boxed(&mut call.receiver)?,
            ("as_", 0) => {
                let (operand, runtime, number) = (self.boxed(&mut call.receiver)?, runtime(), hidden("number"));
                builtin::dereference(&mut call.receiver, &call.method);
                let ExprMethodCall { receiver, method, turbofish, .. } = &call;
                let written =
                    quote!(|#number| { use #runtime::num_traits::AsPrimitive as _; #number.#method #turbofish() });
                *expr = Expr::Verbatim(located(quote!(#runtime::probe::as_primitive(#receiver, #written)), expr));
                operand
            }
            _ => return Ok(None),
        };
        Ok(Some(Tree::Convert(operand, self.probed(expr, None))))
    }

    fn unwrapped(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::MethodCall(unwrap) = expr else { unreachable!("the caller matched a method") };
        let is_inert = |message: &Expr| matches!(peel(message), Expr::Lit(_)) || Place::new(message).is_some();
        if let Some(message) = unwrap.args.first().filter(|message| !is_inert(message)) {
            return refuse(message, "a nest cannot compute a message: write a string literal");
        }
        let wrong = refuse(&unwrap.method, ONLY_CONVERSIONS);
        (unwrap.method, unwrap.args) = (Ident::new("unwrap", unwrap.method.span()), Punctuated::new());
        match peel_mut(&mut unwrap.receiver) {
            Expr::Call(call) => {
                let (Some(operand), runtime) = (self.float_from(call)?, runtime()) else { return wrong };
                wrap(expr, |converted| quote!(#runtime::probe::float(#converted)));
                Ok(Tree::Convert(operand, self.probed(expr, None)))
            }
            Expr::MethodCall(call)
                if let (Some(ty), true) = (named_type(&call.method, "to_"), call.args.is_empty()) =>
            {
                let call = call.clone();
                self.primitive_of(expr, call, ty)
            }
            _ => wrong,
        }
    }

    /// The operand of `T::from(x)` or `T::from_usize(i)`, which for a float `T` never fail.
    fn float_from(&mut self, call: &mut ExprCall) -> Result<Option<Box<Tree>>> {
        let runtime = runtime();
        match Callee::of(call).filter(|callee| callee.owner.is_some() && call.args.len() == 1) {
            Some(Callee { name, .. }) if name == "from" => means(call, quote!(#runtime::num_traits::NumCast::from)),
            Some(Callee { name, .. }) if named_type(&name, "from_").is_some() => {
                means(call, quote!(#runtime::num_traits::FromPrimitive::#name))
            }
            _ => return Ok(None),
        }
        let operand = self.boxed(&mut call.args[0])?;
        if let Tree::Literal(text, hole) = &*operand
            && text.parse::<i128>().is_err()
        {
            self.hints.holes[*hole].get_or_insert(Type::F64);
        }
        Ok(Some(operand))
    }

    /// `x.to_f64().unwrap()` and its like. One to an integer is of a float, and asserts its range.
    fn primitive_of(&mut self, expr: &mut Expr, mut call: ExprMethodCall, ty: Type) -> Result<Tree> {
        let (runtime, number, written) = (runtime(), hidden("number"), spelling(&call));
        let (operand, method) = (self.boxed(&mut call.receiver)?, &call.method);
        let target = format_ident!("{}", method.to_string().trim_start_matches("to_"));
        builtin::dereference_and_prove(&mut call.receiver, method);
        if !ty.is_float() {
            wrap(&mut call.receiver, |receiver| quote!(#runtime::probe::float(#receiver)));
        }
        let receiver = &call.receiver;
        let converts = quote!(|#number| { use #runtime::num_traits::ToPrimitive as _; #number.#method() });
        let converted = quote!(#runtime::probe::to_primitive::<_, ::core::primitive::#target>(#receiver, #converts));
        *expr = Expr::Verbatim(located(quote_spanned!(method.span()=> #converted.unwrap()), expr));
        let hole = self.probed(expr, Some(ty));
        if ty.is_float() {
            return Ok(Tree::Convert(operand, hole));
        }
        let limits = [quote!(MIN as f64), quote!(MAX as f64 + 1.0)];
        let [low, high] = limits
            .map(|limit| self.hoisted(&mut parse_quote!((::core::primitive::#target::#limit)), true, Some(Type::F64)));
        let (double, _) = self.hole(quote!(double), Some(Type::F64));
        let site = self.site(&call, format!("`{written}` is out of range"));
        Ok(self.with_temporaries(vec![Tree::Convert(operand, double)], |value| {
            let whole = Tree::Op(Op::Trunc, value.to_vec());
            let [above, below] =
                [(Op::Ge, low), (Op::Lt, high)].map(|(op, end)| Tree::Op(op, vec![whole.clone(), end]));
            let fits = Tree::Assert(Tree::Op(Op::And, vec![above, below]).into(), site);
            Tree::Block(vec![fits, Tree::Convert(value[0].clone().into(), hole)])
        }))
    }
}
