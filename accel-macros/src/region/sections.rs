//! Rewrites an index or a call such as `a.row(i)` so that it tells the array's handle which section it uses.
//!
//! What is added is verbatim, which keeps the walk from taking it for the user's code.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprMethodCall, Ident, parse_quote_spanned};

use super::late::Late;
use super::methods::Method;
use super::uses::UseKind;
use crate::nest::relocated;
use crate::tokens::{hidden, runtime};

/// The methods that reach one section of an array, each with the first axis that its argument selects on.
const METHODS: &[(&str, usize)] =
    &[("row", 0), ("row_mut", 0), ("column", 1), ("column_mut", 1), ("slice", 0), ("slice_mut", 0)];

pub(super) fn first_axis(method: &Method) -> Option<usize> {
    METHODS.iter().find(|(name, _)| method.name == *name).map(|(_, axis)| *axis)
}

/// The handle that hears of a section.
pub(super) struct Hearer<'a> {
    pub(super) handle: Ident,
    /// Present if the handle's place may be no array, and so may have indices of any type.
    pub(super) late: Option<&'a Late>,
}

pub(super) fn report_index(index: &mut Expr, hearer: &Hearer, kind: UseKind) {
    report_argument(index, quote!(Index), hearer, kind);
}

/// Tells the handle only whether the index of a write is of a known type, where the array has been reported whole.
pub(super) fn report_index_type(index: &mut Expr, Hearer { handle, late }: &Hearer) {
    precede(index, *late, |selection| quote!(#handle.before_index_mut((#selection).is_some())));
}

/// Makes a call such as `a.row(i)` report its section. `axis` is the method's [`first_axis`].
pub(super) fn report_call(call: &mut ExprMethodCall, axis: usize, hearer: &Hearer, kind: UseKind) {
    report_argument(&mut call.args[0], quote!(Method(#axis)), hearer, kind);
}

fn report_argument(argument: &mut Expr, access: TokenStream, Hearer { handle, late }: &Hearer, kind: UseKind) {
    let (runtime, may_write) = (runtime(), kind > UseKind::Read);
    precede(
        argument,
        *late,
        |selection| quote!(#handle.before_section(#runtime::Access::#access, #selection, #may_write)),
    );
}

/// Makes a report between the evaluation of an argument and its use.
fn precede(argument: &mut Expr, late: Option<&Late>, report: impl FnOnce(TokenStream) -> TokenStream) {
    let (runtime, value) = (runtime(), hidden("selection"));
    let at_once = || quote!((&#runtime::Argument(&#value)).accel_selection());
    let report = report(late.map_or_else(at_once, |late| late.selection(&value)));
    // An error in the argument's type lands on the argument.
    let [first, last] = super::locations(argument);
    let (word, result) = (syn::Token![match](first), relocated(quote!(#value), first));
    let mut choice: syn::ExprMatch = parse_quote_spanned!(last=> #word () { #value => {} });
    *choice.expr = std::mem::replace(argument, Expr::PLACEHOLDER);
    *choice.arms[0].body = Expr::Verbatim(quote!({
        #[allow(unused_imports)]
        use #runtime::{KnownSelection as _, Unknown as _};
        #[allow(unused_parens)]
        let () = #report;
        #result
    }));
    *argument = Expr::Match(choice);
}
