//! Takes out of a parallel loop's header all that the host evaluates, once and in order.
//!
//! What stays is variables, literals, closures, and the views and adapters that the device knows.

use quote::format_ident;
use syn::{Expr, ExprRange, Ident, UnOp, parse_quote};

use super::callee::Callee;
use super::chain::{Link, Slicing, Zipped, is_mutable};
use super::expr::literal_text;
use super::spans::ends;
use crate::place::{Place, peel, peel_mut};

/// The hidden variable for a part of a header.
pub(super) fn header_variable(number: usize, part: &Expr) -> Ident {
    format_ident!("__accel_header{number}", span = ends(part).0)
}

/// The parts that have been taken out of a header so far.
#[derive(Default)]
pub(super) struct Hoisted(pub(super) Vec<Expr>);

impl Hoisted {
    pub(super) fn add(&mut self, part: Expr) -> Ident {
        self.0.push(part);
        header_variable(self.0.len() - 1, &self.0[self.0.len() - 1])
    }

    /// Takes `expr` out, and leaves a variable in its place.
    pub(super) fn value(&mut self, expr: &mut Expr) {
        let variable = self.add(peel(expr).clone());
        *expr = parse_quote!(#variable);
    }

    /// Takes a number out, unless it is a literal, which stays for the analysis to see.
    pub(super) fn number(&mut self, number: &mut Expr) {
        if literal_text(number).is_none() {
            self.value(number);
        }
    }

    fn range(&mut self, range: &mut ExprRange, mut end: impl FnMut(&mut Self, &mut Expr)) {
        [&mut range.start, &mut range.end].into_iter().flatten().for_each(|it| end(self, it));
    }

    /// Takes out an argument of a view or a producer. Literals and constants stay, as kernels gain by knowing them.
    fn size(&mut self, size: &mut Expr) {
        if let Some(mut slicing) = Slicing::of(size) {
            slicing.0.iter_mut().flatten().for_each(|part| self.size(part));
            return slicing.put_in(size);
        }
        match peel_mut(size) {
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter_mut().for_each(|it| self.size(it))
            }
            Expr::Call(axis) if Callee::of(&axis.func).is_some_and(|it| it.name == "Axis") => {
                axis.args.iter_mut().for_each(|it| self.size(it))
            }
            Expr::Range(range) => self.range(range, Self::size),
            path @ Expr::Path(_) if Place::new(path).is_some_and(|it| it.is_capitalised()) => {}
            _ => self.number(size),
        }
    }

    /// Takes the host's code out of what a loop goes over, or out of an operand of a `Zip`.
    pub(super) fn items(&mut self, items: &mut Expr) {
        if let Some(zipped) = Zipped::of(items) {
            return zipped.operands.into_iter().for_each(|(operand, _)| self.items(operand));
        }
        match peel_mut(items) {
            Expr::Range(range) => self.range(range, Self::number),
            Expr::Reference(_) => self.array(items, false),
            Expr::MethodCall(call) if let Some(link) = Link::of(call) => {
                if matches!(link, Link::View | Link::Producer) {
                    return self.method_of_array(call);
                }
                self.items(&mut call.receiver);
                match (link, call.args.first_mut()) {
                    (Link::Positional, Some(other)) if call.method == "zip" => self.items(other),
                    (Link::Positional | Link::Grain, Some(count)) => self.number(count),
                    _ => {}
                }
            }
            place if Place::new(place).is_some() => {}
            _ => self.value(items),
        }
    }

    /// Takes the host's code out of an array or a view of one.
    /// Any other expression is taken out whole and borrowed, mutably if it `is_written`.
    pub(super) fn array(&mut self, array: &mut Expr, is_written: bool) {
        if Place::new(array).is_some() {
            return;
        }
        match peel_mut(array) {
            Expr::Reference(borrow) => self.array(&mut borrow.expr, borrow.mutability.is_some()),
            Expr::Unary(star) if matches!(star.op, UnOp::Deref(_)) => self.array(&mut star.expr, is_written),
            Expr::Index(access) if matches!(peel(&access.index), Expr::Range(_)) => {
                self.array(&mut access.expr, is_written);
                self.size(&mut access.index);
            }
            Expr::MethodCall(call) if Link::of(call) == Some(Link::View) => self.method_of_array(call),
            other => {
                let mutable = is_written.then(|| syn::token::Mut(ends(other).0));
                let variable = self.add(syn::parse_quote_spanned!(ends(other).0=> &#mutable (#other)));
                *array = syn::parse_quote_spanned!(variable.span()=> (*#variable));
            }
        }
    }

    fn method_of_array(&mut self, call: &mut syn::ExprMethodCall) {
        let is_written = is_mutable(call);
        self.array(&mut call.receiver, is_written);
        call.args.iter_mut().for_each(|argument| self.size(argument));
    }
}
