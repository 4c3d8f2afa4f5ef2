//! Keeps a statement that sets all of a mapped array on the device.

use accel_compiler::source::Change;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, Stmt, parse_quote};

use super::methods::Method;
use super::uses::{Use, UseKind};
use super::walk::Walker;
use crate::directive;
use crate::nest::RegionHandle;
use crate::place::{Place, peel};
use crate::tokens::{first_span, hidden, runtime};

impl Walker {
    /// Expands `a.fill(x)`, `a.assign(&b)` or `a.copy_from_slice(&b)`, and returns the reports that precede it.
    pub(super) fn overwrite(&mut self, expr: &mut Expr) -> Option<Vec<Stmt>> {
        let Expr::MethodCall(call) = expr else { return None };
        let method = Method::of(call).filter(|method| ["fill", "assign", "copy_from_slice"].contains(&method.name))?;
        if !call.attrs.is_empty()
            || directive::occurs_in(&call.args[0])
            || matches!(peel(&call.args[0]), Expr::Closure(_))
        {
            return None;
        }
        let target = Place::new(&call.receiver)?;
        self.track([&target]);
        let known = self.handles.find(&target, self.bindings.root_of(&target)?)?;
        // What is only passed to calls may be of any type, and may have nothing to do with the device.
        let (handle, is_array) = (known.is_array || known.is_mutable).then(|| (known.name.clone(), known.is_array))?;
        let source = match peel(&call.args[0]) {
            _ if call.method == "fill" => None,
            Expr::Reference(borrow) if borrow.mutability.is_none() => Place::new(&borrow.expr),
            // Any other expression may be a `&mut` that only the call itself would reborrow.
            other => Some(Place::new(other)?),
        };
        self.track(&source);
        let source_handle = source.as_ref().and_then(|source| self.handle_of(source));

        let mut reports = self.report(&[Use::whole(&target, UseKind::Write)], std::slice::from_ref(&handle));
        // To the array's handle, this statement is like a nest that writes the array.
        let RegionHandle { condition, lend, .. } =
            self.handles.for_device(&target, self.bindings.root_of(&target)?, Change::Written)?;
        let handles = Vec::from_iter([&handle].into_iter().chain(&source_handle));
        let is_direct = condition.into_iter().chain((!is_array).then(|| quote!(#(#handles.is_mapped())||*)));
        let value = hidden("value");
        let operand = match source {
            Some(source) => {
                let array = &source.expr;
                let operand = quote!(&#array);
                reports.extend(self.report(&[Use::whole(&source, UseKind::Read)], source_handle.as_slice()));
                operand
            }
            None => {
                let uses = self.uses(|uses| uses.visit_expr_mut(&mut call.args[0]));
                reports.extend(self.report(&uses, &[]));
                self.while_pending(uses, |this| this.visit_expr_mut(&mut call.args[0]));
                // An error in the value's type lands on the argument.
                let named = Ident::new(&value.to_string(), value.span().located_at(first_span(&call.args[0])));
                std::mem::replace(&mut call.args[0], parse_quote!(#named)).into_token_stream()
            }
        };
        let (runtime, array, is_plain) = (runtime(), &target.expr, hidden("is_plain"));
        let (is_own, after) = (method.is_own(array, true), self.report_pending());
        let attempt = attempt_on_device(call, &handle, source_handle.as_ref(), &value);
        *expr = parse_quote!(match (#operand) {
            #value => {
                #handle = #handle.unlend();
                #[allow(unused_imports)]
                use #runtime::{KnownArray as _, NoOverwrite as _, Reborrow as _, Unknown as _};
                #[allow(unused_parens)]
                let #is_plain = #((#is_direct) &&)* #is_own;
                if !#is_plain {
                    #(#handles.before_unproved_method();)*
                }
                if !(#is_plain && #attempt) {
                    #call;
                }
                #lend
                #(#after)*
            }
        });
        Some(reports)
    }
}

fn attempt_on_device(call: &ExprMethodCall, handle: &Ident, source_handle: Option<&Ident>, value: &Ident) -> Expr {
    let (runtime, array, is_ndarray) = (runtime(), &call.receiver, call.method == "assign");
    let target = quote!(#runtime::Overwritten(#array.accel_reborrow()));
    if call.method == "fill" {
        return parse_quote!(#target.accel_fill(&#handle, &#value));
    }
    let source_handle = match source_handle {
        Some(handle) => quote!(::core::option::Option::Some(&#handle)),
        None => quote!(::core::option::Option::None),
    };
    parse_quote!(#target.accel_assign(&#handle, (&#runtime::Argument(#value)).accel_array(), #source_handle, #is_ndarray))
}
