//! Lowers calls: of methods, constructors and routines.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{ComplexOp, Expr as Tree};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, Result};

use super::builtin::{self, Callee, Owner, means};
use super::lower::{Lowerer, refuse};
use super::spans::{ends, wrap};
use crate::place::{peel, peel_mut};
use crate::tokens::{runtime, spelling};

/// Each with the number of its arguments.
const COMPLEX_METHODS: [(&str, usize, ComplexOp); 8] = [
    ("conj", 0, ComplexOp::Conj),
    ("inv", 0, ComplexOp::Inv),
    ("norm_sqr", 0, ComplexOp::NormSqr),
    ("norm", 0, ComplexOp::Norm),
    ("l1_norm", 0, ComplexOp::L1Norm),
    ("arg", 0, ComplexOp::Arg),
    ("scale", 1, ComplexOp::Scale),
    ("unscale", 1, ComplexOp::Unscale),
];
const FLOAT_CONSTANTS: [&str; 8] =
    ["nan", "infinity", "neg_infinity", "neg_zero", "min_value", "max_value", "min_positive_value", "epsilon"];

/// What to write instead of a method that a nest lacks.
fn advice(method: &str) -> &'static str {
    match method {
        "map" | "filter" | "iter" | "iter_mut" | "into_iter" | "zip" | "rev" | "enumerate" | "step_by" => {
            "use the iterator at once, in a `for` or with `sum` or `fold`"
        }
        "min" | "max" | "min_by" | "max_by" | "find" | "position" | "reduce" | "collect" | "dot" | "mapv" | "fill"
        | "copy_from_slice" | "contains" => "write a `for` loop",
        "get" | "get_mut" | "get_unchecked" | "uget" | "row" | "column" | "slice" | "first" | "last" => {
            "index the array"
        }
        "swap" => "write `(a[i], a[j]) = (a[j], a[i])`",
        "clone" => "write the value itself, or `*` before a reference",
        "push" | "insert" | "extend" => "make the array long enough before the loop, and index it",
        "partial_cmp" | "cmp" | "total_cmp" => "compare with `<` and `==`",
        _ if method.starts_with("checked_") || method.starts_with("overflowing_") => {
            "test the operands, or use a `wrapping_` or `saturating_` method"
        }
        _ => "call it before the loop, or make it a free function with `#[offload(routine)]`",
    }
}

impl Lowerer<'_> {
    /// `None` if `expr` is not a call.
    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        for lower in [Self::size, Self::conversion, Self::consumed_iterator] {
            if let Some(tree) = lower(self, expr)? {
                return Ok(Some(tree));
            }
        }
        Ok(Some(match expr {
            _ if let Some(op) = builtin::operation(expr) => Tree::Op(op, self.operands(expr, op)?),
            Expr::MethodCall(call) if call.method == "sin_cos" && call.args.is_empty() => {
                let operands = self.operands(expr, Op::Sin)?;
                self.with_temporaries(operands, |angle| {
                    Tree::Tuple([Op::Sin, Op::Cos].map(|op| Tree::Op(op, angle.to_vec())).into())
                })
            }
            Expr::MethodCall(call) => self.method(call)?,
            Expr::Call(_) => self.function(expr)?,
            Expr::Macro(_) => self.macro_call(expr)?,
            _ => return Ok(None),
        }))
    }

    /// Of a call of a built-in method, which is available wherever `op` is.
    fn operands(&mut self, expr: &mut Expr, op: Op) -> Result<Vec<Tree>> {
        let may_be_reference = matches!(expr, Expr::MethodCall(call) if self.may_be_reference(&call.receiver));
        let operands = self.all(builtin::operands(expr))?;
        if let (Expr::MethodCall(call), true) = (&mut *expr, may_be_reference) {
            builtin::dereference(&mut call.receiver, &call.method);
        }
        builtin::prove(expr, op);
        Ok(operands)
    }

    pub(super) fn may_be_reference(&mut self, expr: &Expr) -> bool {
        match peel(expr) {
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|name| self.names.resolve(name))
                .is_none_or(|local| local.may_be_reference),
            Expr::Binary(_)
            | Expr::Unary(_)
            | Expr::Lit(_)
            | Expr::Cast(_)
            | Expr::Index(_)
            | Expr::MethodCall(_)
            | Expr::Call(_) => false,
            _ => true,
        }
    }

    fn method(&mut self, call: &mut ExprMethodCall) -> Result<Tree> {
        let (runtime, name, arguments) = (runtime(), call.method.to_string(), call.args.len());
        if let Some((.., op)) = COMPLEX_METHODS.iter().find(|(known, count, _)| *known == name && *count == arguments) {
            let operands = self.all(std::iter::once(&mut *call.receiver).chain(&mut call.args))?;
            match op {
                // These two take `self`.
                ComplexOp::Norm | ComplexOp::Arg => builtin::dereference(&mut call.receiver, &call.method),
                _ => builtin::dereference_and_prove(&mut call.receiver, &call.method),
            }
            wrap(&mut call.receiver, |receiver| quote!(#runtime::probe::complex(#receiver)));
            return Ok(Tree::Complex(*op, operands));
        }
        if let ("contains", 1, Expr::Range(range)) = (name.as_str(), arguments, peel_mut(&mut call.receiver)) {
            let range = self.range(range, Self::expr)?;
            let (mut operands, mut comparisons) = (Vec::new(), Vec::new());
            for (end, comparison) in [(range.start, Op::Ge), (range.end, if range.inclusive { Op::Le } else { Op::Lt })]
            {
                comparisons.extend(end.is_some().then_some(comparison));
                operands.extend(end.map(|end| *end));
            }
            operands.push(self.expr(&mut call.args[0])?);
            builtin::prove_unshadowed(&mut call.receiver, &call.method);
            return Ok(self.with_temporaries(operands, |operands| {
                let (value, ends) = operands.split_last().expect("the value was pushed");
                let tests =
                    comparisons.iter().zip(ends).map(|(op, end)| Tree::Op(*op, vec![value.clone(), end.clone()]));
                tests.reduce(|above, below| Tree::branch(above, below, Tree::Truth(false))).unwrap_or(Tree::Truth(true))
            }));
        }
        refuse(&call.method, format!("a nest cannot call the method `{name}`: {}", advice(&name)))
    }

    /// `mem::swap(a, b)`.
    fn swap(&mut self, call: &mut ExprCall) -> Result<Tree> {
        let (runtime, references) = (runtime(), self.all(&mut call.args)?);
        means(call, quote!(::core::mem::swap));
        wrap(&mut call.args[0], |first| quote!(#runtime::probe::swapped(#first)));
        self.assignments += 1;
        Ok(self.with_temporaries(references, |references| {
            let [a, b] = [0, 1].map(|side| Tree::Deref(references[side].clone().into()));
            Tree::Assign(Tree::Tuple(vec![a.clone(), b.clone()]).into(), None, Tree::Tuple(vec![b, a]).into())
        }))
    }

    fn function(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Call(call) = expr else { unreachable!("the caller matched a call") };
        let Some(Callee { name, owner, .. }) = Callee::of(call) else {
            return refuse(&call.func, "a nest calls functions only by name: write one with `#[offload(routine)]`");
        };
        let lends = |argument: &Expr| matches!(peel(argument), Expr::Reference(borrow) if borrow.mutability.is_some());
        let is_swap = spelling(&call.func).ends_with("mem::swap") || name == "swap" && call.args.iter().any(lends);
        if is_swap && call.args.len() == 2 {
            return self.swap(call);
        }
        if ["Some", "Ok", "Err"].iter().any(|variant| name == variant) {
            return refuse(&call.func, "a nest cannot make an `Option` or a `Result`: use a tuple with a `bool`");
        }
        let Some(owner) = owner else { return self.routine(expr) };
        let (runtime, text) = (runtime(), name.to_string());
        let spelled = if let Owner::Type(ty) = &owner { Type::named(&ty.to_string()) } else { None };
        let numbers = quote!(#runtime::num_traits);
        let meant = match (text.as_str(), call.args.len()) {
            ("zero", 0) => quote!(#numbers::Zero::zero),
            ("one", 0) => quote!(#numbers::One::one),
            ("from", 1) => quote!(::core::convert::From::from),
            ("from_bits", 1) if spelled == Some(Type::F32) => quote!(<::core::primitive::f32>::from_bits),
            ("from_bits", 1) if spelled == Some(Type::F64) => quote!(<::core::primitive::f64>::from_bits),
            ("new" | "from_polar", 2) | ("cis", 1) | ("i", 0) => quote!(#runtime::Complex::#name),
            (text, 0) if FLOAT_CONSTANTS.contains(&text) => quote!(#numbers::Float::#name),
            (text, 0) if text.starts_with(char::is_uppercase) => quote!(#numbers::FloatConst::#name),
            _ => {
                return refuse(
                    &call.func,
                    format!(
                        "a nest cannot call `{}`: call it before the loop, or make it a free function with `#[offload(routine)]`",
                        spelling(&call.func)
                    ),
                );
            }
        };
        means(call, meant);
        let mut operands = self.all(&mut call.args)?;
        Ok(match text.as_str() {
            "zero" | "one" => Tree::Convert(Tree::Truth(text == "one").into(), self.probed(expr, spelled)),
            "from" => Tree::Convert(operands.remove(0).into(), self.probed(expr, spelled)),
            "from_bits" => {
                Tree::Op(if spelled == Some(Type::F32) { Op::F32FromBits } else { Op::F64FromBits }, operands)
            }
            "new" => Tree::Complex(ComplexOp::New, operands),
            "from_polar" => Tree::Complex(ComplexOp::FromPolar, operands),
            "cis" => Tree::Complex(ComplexOp::Cis, operands),
            _ => self.hoisted(expr, true, None),
        })
    }

    fn routine(&mut self, expr: &mut Expr) -> Result<Tree> {
        let (site, arguments_end) = (self.site(expr, String::new()), ends(expr).1);
        let Expr::Call(ExprCall { func, args, .. }) = expr else { unreachable!("the caller matched a call") };
        let name = spelling(func);
        let is_variable = |root: String| self.names.outside.is_local(&root);
        if crate::place::Place::new(func).and_then(|place| place.root_name()).is_some_and(is_variable)
            || self.names.outer_place(func).is_none()
        {
            return refuse(
                func,
                format!("`{name}` is a variable, and a nest can call only functions with `#[offload(routine)]`"),
            );
        }
        let arguments = args.iter_mut().map(|argument| self.shared(argument)).collect::<Result<_>>()?;
        let (hole, probe) = self.hole(quote!(routine), None);
        let path = peel(func);
        let identified = quote_spanned!(ends(path).1=> #path::offload_routine(#probe, #path));
        *expr = Expr::Verbatim(quote_spanned!(arguments_end=> #identified(#args)));
        Ok(Tree::Call(hole, arguments, accel_compiler::source::Site { name, ..site }))
    }
}
