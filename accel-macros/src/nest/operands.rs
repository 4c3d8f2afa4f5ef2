//! Has the host compute an argument of a panic that a device cannot, such as `describe(a[i])` or `i as f64 * self.dx`.
//!
//! The argument's *operands* are its variables, fields and elements. A device logs those of the iteration. Only if the
//! check fails does the host run the rest as it was written, on copies, so the argument may call any function.

use accel_compiler::source::{Change, Shown};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{BinOp, Expr, Result};

use super::expr::operator;
use super::format::Argument;
use super::lower::{Lowerer, Pass};
use super::mentions::Purpose;
use super::messages::Worded;
use super::places::Usage;
use super::spans::{ends, relocated};
use crate::place::{Place, peel, peel_mut};
use crate::tokens::{hidden, probes, runtime};

/// An operand, by who has its value.
enum Operand<'e> {
    Iteration(&'e mut Expr),
    Outside(&'e mut Expr),
}

impl Lowerer<'_> {
    /// Whether the host can compute `expr`. Only foresight tells which of its operands an iteration has.
    pub(super) fn has_operands(&mut self, expr: &Expr) -> bool {
        self.messages.foresight.is_some() && self.find_operands(&mut expr.clone(), &mut Vec::new())
    }

    /// Adds the operands of `expr` to `found`.
    /// False if `expr` could skip one of them, jump, assign or declare a variable.
    fn find_operands<'e>(&mut self, expr: &'e mut Expr, found: &mut Vec<Operand<'e>>) -> bool {
        let expr = peel_mut(expr);
        let is_operand = match &*expr {
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
            Expr::MethodCall(call) => self.input_at(&call.receiver).is_some_and(|array| array.is_viewed),
            _ => false,
        };
        if self.names.outer_place(expr).is_some() {
            let is_assigned = self.input_at(expr).is_some_and(|input| input.change == Change::Assigned);
            if self.is_outer_variable(expr) {
                found.push(if is_assigned { Operand::Iteration(expr) } else { Operand::Outside(expr) });
            }
            return true;
        }
        if is_operand && self.is_harmless(expr) && self.has_only_own_elements(expr) {
            found.push(Operand::Iteration(expr));
            return true;
        }
        let parts: Vec<&mut Expr> = match expr {
            Expr::Lit(_) => Vec::new(),
            Expr::Field(syn::ExprField { base: part, .. })
            | Expr::Unary(syn::ExprUnary { expr: part, .. })
            | Expr::Reference(syn::ExprReference { expr: part, .. })
            | Expr::Cast(syn::ExprCast { expr: part, .. }) => vec![part],
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => return false,
            Expr::Binary(binary) if !matches!(operator(&binary.op), Some((_, true))) => {
                vec![&mut binary.left, &mut binary.right]
            }
            Expr::Index(access) => vec![&mut access.expr, &mut access.index],
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter_mut().collect()
            }
            Expr::Call(call) if self.is_item(&call.func) => call.args.iter_mut().collect(),
            Expr::MethodCall(call) => [&mut *call.receiver].into_iter().chain(&mut call.args).collect(),
            _ => return false,
        };
        parts.into_iter().all(|part| self.find_operands(part, found))
    }

    /// Code for the formatted argument, in the host copy during `Pass::Host` and else in the wording.
    /// That code gives `None` if an operand cannot be copied.
    pub(super) fn computed(
        &mut self,
        argument: &Argument,
        message: &mut Worded,
        typed: &mut TokenStream,
    ) -> Result<TokenStream> {
        let (runtime, probes, mut value, mut operands) = (runtime(), probes(), argument.value.clone(), Vec::new());
        let (operand, mut patterns, mut copies) = (quote!(#runtime::printing::Operand), Vec::new(), Vec::new());
        self.find_operands(&mut value, &mut operands);
        for (number, found) in operands.into_iter().enumerate() {
            let (variable, is_in_copy) = (hidden(format_args!("copy{number}")), self.pass == Pass::Host);
            let (expr, copy) = match found {
                Operand::Outside(expr) => {
                    let copy = self.copy_of_outer(expr);
                    (expr, copy)
                }
                // A local needs no copy.
                // Its type may still be open here, and the search for a way to copy it would close that.
                Operand::Iteration(local) if is_in_copy && self.is_own_local(local) => {
                    patterns.push(quote!(()));
                    copies.push(quote!(#operand::Own(&#local).accel_if_plain()));
                    continue;
                }
                Operand::Iteration(expr) => {
                    let (value, probe) = (self.used(expr, Usage::Shared)?, self.probe());
                    let datum = message.log(Shown { value, is_debug: false, is_operand: true });
                    typed.extend(quote!(#probes::base(#probe, &(#expr));));
                    let source = match is_in_copy {
                        true => quote!(#operand::Own(&(#expr))),
                        false => quote!(#operand::logged(#probe, #datum)),
                    };
                    (expr, quote!(#source.accel_boxed()))
                }
            };
            *expr = Expr::Verbatim(relocated(quote!((*#variable)), ends(expr).0));
            patterns.push(quote!(mut #variable));
            copies.push(copy);
        }
        let value = argument.standing_in(quote!(#value));
        let (format, some) = (argument.own_format(), quote!(::core::option::Option::Some));
        Ok(quote!((match (#(#copies,)*) {
            (#(#some(#patterns),)*) => #some(::std::format!(#format, #value)),
            #[allow(unreachable_patterns)]
            _ => ::core::option::Option::None,
        })))
    }

    /// Code for an `Option` of a pointer to a copy of a place outside the nest.
    fn copy_of_outer(&mut self, expr: &Expr) -> TokenStream {
        let (runtime, place) = (runtime(), Place::new(expr).expect("it is a place"));
        let declared = self.declared(&place);
        // A search for a method would close a type that only later code settles.
        let is_settled = declared.has_type || self.input_at(expr).is_some();
        let copy = if is_settled { quote!(accel_boxed) } else { quote!(accel_primitive) };
        // Nothing can move from behind a reference, and a borrow of it may have to outlast a `Box`.
        let leak = (declared.is_reference && place.base().is_some()).then(|| quote!(.map(::std::boxed::Box::leak)));
        let get = if self.pass == Pass::Host { quote!(get) } else { quote!(get_at_home) };
        let mention = self.mention(place, Purpose::Operand);
        quote!(#runtime::printing::Operand::Outside(#mention.#get()).#copy() #leak)
    }

    fn is_own_local(&mut self, expr: &Expr) -> bool {
        matches!(peel(expr), Expr::Path(_)) && self.names.outer_place(expr).is_none()
    }
}
