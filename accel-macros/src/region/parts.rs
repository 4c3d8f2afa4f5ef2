//! Rewrites an index or a call such as `a.row(i)` so that it tells the array's handle which part it uses.
//!
//! What is added is verbatim, which keeps the walk from taking it for the user's code.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprMethodCall, Ident, parse_quote};

use super::methods::Method;
use super::uses::UseKind;
use crate::{hidden, runtime};

/// The methods that reach one box of an array, each with the first axis that its argument selects on.
const METHODS: &[(&str, usize)] =
    &[("row", 0), ("row_mut", 0), ("column", 1), ("column_mut", 1), ("slice", 0), ("slice_mut", 0)];

pub(super) fn first_axis(method: &Method) -> Option<usize> {
    METHODS.iter().find(|(name, _)| method.name == *name).map(|(_, axis)| *axis)
}

pub(super) fn report_index(index: &mut Expr, handle: &Ident, kind: UseKind) {
    report_argument(index, quote!(Index), handle, kind);
}

/// `axis` is the method's [`first_axis`].
pub(super) fn report_call(call: &mut ExprMethodCall, axis: usize, handle: &Ident, kind: UseKind) {
    report_argument(&mut call.args[0], quote!(Method(#axis)), handle, kind);
}

fn report_argument(argument: &mut Expr, access: TokenStream, handle: &Ident, kind: UseKind) {
    let (runtime, value, may_write) = (runtime(), hidden("selection"), kind > UseKind::Read);
    let mut choice: syn::ExprMatch = parse_quote!(match () { #value => {} });
    *choice.expr = std::mem::replace(argument, Expr::PLACEHOLDER);
    *choice.arms[0].body = Expr::Verbatim(quote!({
        #[allow(unused_imports)]
        use #runtime::{KnownSelection as _, Unknown as _};
        #handle.before_part(#runtime::Access::#access, (&#runtime::Argument(&#value)).accel_selection(), #may_write);
        #value
    }));
    *argument = Expr::Match(choice);
}
