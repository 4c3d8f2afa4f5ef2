//! Lowers the methods that measure an array, or that view all of it.

use accel_compiler::ir::Type;
use accel_compiler::source::{Expr as Tree, Measure};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Result};

use super::expr::literal_text;
use super::lower::{Lowerer, refuse};
use super::spans::{borrowed, ends, wrap};
use super::standard::with_proof;
use crate::place::{Place, peel};
use crate::tokens::runtime;

const MEASURES: [(&str, Measure); 6] = [
    ("len", Measure::Len),
    ("is_empty", Measure::IsEmpty),
    ("nrows", Measure::Extent(0)),
    ("ncols", Measure::Extent(1)),
    ("dim", Measure::Dim),
    ("shape", Measure::Shape),
];

fn measure(expr: &Expr) -> Option<(&ExprMethodCall, Measure)> {
    let Expr::MethodCall(call) = peel(expr) else { return None };
    let (_, measure) = MEASURES.iter().find(|(name, _)| call.method == name && call.args.is_empty())?;
    Some((call, *measure))
}

impl Lowerer<'_> {
    /// `None` if `expr` is no such call.
    pub(super) fn size(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        if let Some(size) = self.outer_size(expr) {
            return Ok(Some(size));
        }
        let (runtime, measure) = (runtime(), measure(expr).map(|(_, measure)| measure));
        let Expr::MethodCall(call) = expr else { return Ok(None) };
        if call.method == "len_of" && call.args.len() == 1 {
            let axis = match peel(&call.args[0]) {
                Expr::Call(axis) if axis.args.len() == 1 => axis,
                other => return refuse(other, "in a nest, write the axis out, as in `len_of(Axis(k))`"),
            };
            self.names.prove_function(&axis.func, quote!(#runtime::probe::Axis));
            let (array, axis, method) = (call.receiver.clone(), &axis.args[0], call.method.clone());
            *expr = syn::parse2(quote_spanned!(method.span()=> #array.shape()[#axis]))?;
            let size = self.expr(expr)?;
            match (self.names.outer_place(&array), Place::new(&array)) {
                (Some(place), _) => self.prove_standard(&place, &method),
                (None, Some(local)) => {
                    let proof = with_proof(&borrowed(&local.expr), &method);
                    *expr = Expr::Verbatim(quote!(({ #proof; #expr })));
                }
                (None, None) => {}
            }
            return Ok(Some(size));
        }
        if measure.is_none() && !(call.args.is_empty() && (call.method == "view" || call.method == "as_slice")) {
            return Ok(None);
        }
        let array = self.shared(&mut call.receiver)?;
        wrap(&mut call.receiver, |array| {
            let reference = with_proof(&borrowed(array), &call.method);
            quote!(#runtime::probe::exact(#reference))
        });
        Ok(Some(match measure {
            Some(measure) => Tree::Measure(array.into(), measure),
            None => array,
        }))
    }

    /// A size of an array from outside, which the host measures.
    fn outer_size(&mut self, expr: &mut Expr) -> Option<Tree> {
        let ((call, measure), size) = match &*expr {
            Expr::Field(field) => {
                (measure(&field.base).filter(|(_, measure)| *measure == Measure::Dim)?, quote!(#expr))
            }
            // The plain program would panic on an axis that the array lacks only if it got here.
            Expr::Index(syn::ExprIndex { expr: shape, index, .. }) if literal_text(index).is_some() => (
                measure(shape).filter(|(_, measure)| *measure == Measure::Shape)?,
                quote_spanned!(ends(expr).1=> #shape.get(#index).copied().unwrap_or(0)),
            ),
            _ => (measure(expr).filter(|(_, measure)| *measure != Measure::Shape)?, quote!(#expr)),
        };
        let is_size = !matches!((&*expr, measure), (Expr::MethodCall(_), Measure::Dim | Measure::IsEmpty));
        let array = self.names.outer_place(&call.receiver)?;
        self.prove_standard(&array, &call.method);
        let constant = self.names.is_constant(&array);
        if self.measured.iter().all(|known| known.name != array.name) {
            self.measured.push(array);
        }
        *expr = Expr::Verbatim(size);
        Some(self.hoisted(expr, constant, is_size.then_some(Type::U64)))
    }
}
