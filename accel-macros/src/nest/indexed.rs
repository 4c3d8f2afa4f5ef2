//! Spells a parallel loop over `indexed_iter` as one loop for each axis, which the schedules understand.

use quote::{quote, quote_spanned};
use syn::{Expr, ExprForLoop, Pat, Result};

use super::names::STANDS_FOR;
use crate::place::{Place, peel, plain_name};
use crate::tokens::hidden;

/// Unfolds `each` if it goes over the `indexed_iter` of a place, and its pattern takes two or more indices apart.
/// Returns the number of axes.
pub(super) fn unfold(each: &mut ExprForLoop) -> Result<Option<usize>> {
    let Expr::MethodCall(call) = peel(&each.expr) else { return Ok(None) };
    let borrow = match call.method.to_string().as_str() {
        "indexed_iter" => quote!(&),
        "indexed_iter_mut" => quote!(&mut),
        _ => return Ok(None),
    };
    let Some(Place { expr: array, .. }) = Place::new(&call.receiver) else { return Ok(None) };
    let patterns = match &*each.pat {
        Pat::Tuple(item) if let Some(Pat::Tuple(indices)) = item.elems.first() => &indices.elems,
        _ => return Ok(None),
    };
    let rank = patterns.len();
    if rank < 2 {
        return Ok(None);
    }
    let (span, ExprForLoop { label, pat, body, .. }) = (call.method.span(), &each);
    let index = |(axis, pattern): (usize, &Pat)| match pattern {
        Pat::Ident(own) => hidden(format_args!("index{axis}{STANDS_FOR}{}", plain_name(&own.ident))),
        _ => hidden(format_args!("index{axis}")),
    };
    let indices: Vec<_> = patterns.iter().enumerate().map(index).collect();
    let element = quote_spanned!(span=> #array[[#(#indices),*]]);
    let (mut code, mut label) = (quote!(let #pat = ((#(#indices),*), #borrow #element); #body), label.as_ref());
    for (axis, index) in indices.iter().enumerate().rev() {
        let label = label.take();
        code = quote_spanned!(span=> #label for #index in 0..#array.shape()[#axis] { #code });
    }
    *each = syn::parse2(code)?;
    Ok(Some(rank))
}
