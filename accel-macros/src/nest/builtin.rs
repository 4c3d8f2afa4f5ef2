//! Recognises the built-in methods of numbers, in both call forms.
//!
//! A name alone proves nothing, so the copy of each call compiles only if it is the built-in one.

use accel_compiler::ir::{Op, Spelling, Type};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprCall, Ident};

use super::spans::{borrowed, wrap};
use crate::place::peel;
use crate::tokens::{hidden, runtime};

/// The path of a call, taken apart.
pub(super) struct Callee {
    pub(super) name: Ident,
    /// What precedes the name, if that is a type or a trait.
    pub(super) owner: Option<Owner>,
    is_in_cmp: bool,
}

pub(super) enum Owner {
    Type(TokenStream),
    Trait(Ident),
}

impl Callee {
    pub(super) fn of(call: &ExprCall) -> Option<Callee> {
        let Expr::Path(path) = peel(&call.func) else { return None };
        let mut prefix = path.path.clone();
        let name = prefix.segments.pop()?.ident;
        prefix.segments.pop_punct();
        let before = prefix.segments.last().map(|segment| &segment.ident);
        let is_type = |name: &Ident| {
            let name = name.to_string();
            name.starts_with(char::is_uppercase) || Type::named(&name).is_some() || name == "u128" || name == "i128"
        };
        let owner = match (&path.qself, before) {
            (Some(qself), None) => Some(Owner::Type(qself.ty.to_token_stream())),
            (_, Some(before)) if path.qself.is_some() || before == "Float" || before == "Ord" => {
                Some(Owner::Trait(before.clone()))
            }
            (_, before) => before.is_some_and(is_type).then(|| Owner::Type(prefix.to_token_stream())),
        };
        Some(Callee { name, owner, is_in_cmp: before.is_none_or(|module| module == "cmp") })
    }
}

/// The operation that `expr` calls, if it is a built-in one.
pub(super) fn operation(expr: &Expr) -> Option<Op> {
    let (name, operands) = match expr {
        Expr::MethodCall(call) => (call.method.to_string(), call.args.len() + 1),
        Expr::Call(call) => {
            let callee = Callee::of(call)?;
            (callee.owner.is_some() || callee.is_in_cmp && (callee.name == "min" || callee.name == "max"))
                .then_some(())?;
            (callee.name.to_string(), call.args.len())
        }
        _ => return None,
    };
    Op::named(&name).filter(|op| op.spelling() != Spelling::Operator && op.arity() == operands)
}

/// Of a call or an operator, the receiver first.
pub(super) fn operands(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::MethodCall(call) => std::iter::once(&mut *call.receiver).chain(&mut call.args).collect(),
        Expr::Call(call) => call.args.iter_mut().collect(),
        Expr::Binary(binary) => vec![&mut binary.left, &mut binary.right],
        _ => Vec::new(),
    }
}

/// Rewrites a call of `op`, whose operands are lowered already.
pub(super) fn prove(expr: &mut Expr, op: Op) {
    let runtime = runtime();
    let confirmed = |ty: &TokenStream, operand: &dyn ToTokens, span| {
        let (complex_has_it, is_concrete) = (op == Op::Exp, op.spelling() == Spelling::Concrete);
        let confirm = Ident::new(if is_concrete { "concrete" } else { "confirm" }, span);
        quote!(#runtime::probe::Builtin::<#ty, #complex_has_it>(#operand).#confirm())
    };
    match expr {
        Expr::MethodCall(call) => {
            wrap(&mut call.receiver, |receiver| confirmed(&quote!(_), receiver, call.method.span()))
        }
        Expr::Call(call) => match Callee::of(call).expect("the callee is a path") {
            Callee { owner: Some(Owner::Type(ty)), name, .. } => {
                wrap(&mut call.args[0], |first| confirmed(&ty, first, name.span()))
            }
            Callee { owner: Some(Owner::Trait(owner)), name, .. } if owner == "Ord" => {
                means(call, quote!(::core::cmp::Ord::#name))
            }
            Callee { owner: Some(_), name, .. } => means(call, quote!(#runtime::num_traits::Float::#name)),
            Callee { name, .. } => means(call, quote!(::core::cmp::#name)),
        },
        _ => {}
    }
}

/// Makes the call compile only if its function is `meant`.
pub(super) fn means(call: &mut ExprCall, meant: TokenStream) {
    let runtime = runtime();
    wrap(&mut call.func, |written| quote!(#runtime::probe::same(#meant, #written)));
}

/// Reads through a receiver that may be a reference. A trait of the user's could have the method for that.
///
/// Any such method is found before that of the proof, or beside it.
pub(super) fn dereference(receiver: &mut Expr, method: &Ident) {
    let (runtime, reference) = (runtime(), hidden("reference"));
    let unshadowed = quote!(#runtime::probe::Unshadowed);
    let proof = quote_spanned!(method.span()=> |mut #reference| {
        trait Last { fn #method(&mut self) -> #unshadowed { #unshadowed } }
        impl<T> Last for &T {}
        impl<T> Last for &mut T {}
        #reference.#method()
    });
    let number = Ident::new("number", method.span());
    wrap(receiver, |receiver| {
        let receiver = borrowed(&quote_spanned!(method.span()=> (#receiver)));
        quote!(#runtime::probe::Referent(#receiver).#number(#proof))
    });
}

/// Makes the receiver compile only if no trait of the user's has the method for it by value.
///
/// Such a method would come before a built-in one that takes `&self`.
pub(super) fn prove_unshadowed(receiver: &mut Expr, method: &Ident) {
    let (runtime, value) = (runtime(), hidden("value"));
    let unshadowed = quote!(#runtime::probe::Unshadowed);
    let proof = quote_spanned!(method.span()=> |#value| {
        trait ConflictsWithTheBuiltInMethod: ::core::marker::Sized { fn #method(self) -> #unshadowed { #unshadowed } }
        impl<T> ConflictsWithTheBuiltInMethod for T {}
        #value.#method()
    });
    wrap(receiver, |receiver| quote!(#runtime::probe::unshadowed(#receiver, #proof)));
}

/// Reads through a receiver that may be a reference, for a method that takes `&self`.
pub(super) fn dereference_and_prove(receiver: &mut Expr, method: &Ident) {
    dereference(receiver, &hidden("unshadowed"));
    prove_unshadowed(receiver, method);
}
