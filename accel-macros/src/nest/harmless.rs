//! Finds the arguments of a panic that a device can evaluate without changing the nest's inputs or breaking its build.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{Change, builtin};
use proc_macro2::TokenStream;
use syn::visit::{self, Visit};
use syn::{Expr, ExprIndex, Lit};

use super::expr::operator;
use super::inputs::{Input, Reach};
use super::lower::Lowerer;
use crate::place::peel;
use crate::tokens::spelling;

/// What the whole nest does, even after the message at hand, as an earlier lowering has found.
#[derive(Clone)]
pub(super) struct Foresight {
    inputs: Vec<Input>,
    /// How the nest's accesses and calls are spelled.
    sites: Vec<String>,
}

impl Foresight {
    pub(super) fn new(inputs: &[Input], sites: &[TokenStream]) -> Foresight {
        Foresight { inputs: inputs.to_vec(), sites: sites.iter().map(spelling).collect() }
    }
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
    /// The input that `expr` is, as far as the nest's inputs are known.
    pub(super) fn input_at(&mut self, expr: &Expr) -> Option<&Input> {
        let place = self.names.outer_place(expr)?;
        let inputs = self.messages.foresight.as_ref().map_or(&self.inputs, |it| &it.inputs);
        inputs.iter().find(|input| input.place.is_some() && input.name == place.name && input.reach == Reach::Itself)
    }

    /// Whether lowering `expr` is sure to succeed, and to change no input's role.
    pub(super) fn is_harmless(&mut self, expr: &Expr) -> bool {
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

    /// Whether `expr` is harmless as an array that is indexed or measured.
    fn is_harmless_array(&mut self, expr: &Expr) -> bool {
        let Some(place) = self.names.outer_place(expr) else { return self.is_harmless(expr) };
        self.input_at(expr).is_some_and(|input| !input.is_result() && input.folded.is_none())
            || declares_numbers(self.names.outside.declaration(&place.name))
    }

    /// Whether each element in `expr` is of an array that the nest only reads, or looks like one that it uses anyway.
    ///
    /// Any other element may be another iteration's. The analysis would see that, and keep the host path to one thread.
    pub(super) fn has_only_own_elements(&mut self, expr: &Expr) -> bool {
        struct Accesses<'e>(Vec<&'e ExprIndex>);
        impl<'e> Visit<'e> for Accesses<'e> {
            fn visit_expr_index(&mut self, access: &'e ExprIndex) {
                self.0.push(access);
                visit::visit_expr_index(self, access);
            }
        }
        let mut accesses = Accesses(Vec::new());
        accesses.visit_expr(expr);
        accesses.0.into_iter().all(|access| {
            self.names.outer_place(&access.expr).is_none()
                || self.input_at(&access.expr).is_some_and(|array| array.change == Change::None)
                || self.messages.foresight.as_ref().is_some_and(|it| it.sites.contains(&spelling(access)))
        })
    }
}
