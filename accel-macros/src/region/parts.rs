//! Rewrites an index or a call such as `a.row(i)` so that it tells the array's handle which part it uses.
//!
//! What is added is verbatim, which keeps the walk from taking it for the user's code.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprMethodCall, Ident, parse_quote};

use crate::{hidden, runtime};

/// The methods that reach one box of an array, each with the first axis that its argument selects on.
const METHODS: &[(&str, usize)] =
    &[("row", 0), ("row_mut", 0), ("column", 1), ("column_mut", 1), ("slice", 0), ("slice_mut", 0)];

/// Enough for `&mut &mut Box<_>`.
const POINTER_LAYERS: usize = 3;

pub(super) fn first_axis(call: &ExprMethodCall) -> Option<usize> {
    let (_, axis) = METHODS.iter().find(|(name, _)| call.method == name)?;
    (call.args.len() == 1).then_some(*axis)
}

pub(super) fn report_index(index: &mut Expr, handle: &Ident, written: bool) {
    report_argument(index, quote!(Index), handle, written);
}

/// `expr` is a call that has a [`first_axis`].
pub(super) fn report_call(expr: &mut Expr, axis: usize, handle: &Ident, written: bool) {
    let Expr::MethodCall(call) = expr else { unreachable!("only calls have a first axis") };
    report_argument(&mut call.args[0], quote!(Method(#axis)), handle, written);
    // Unlike a block, a call leaves temporaries as they were.
    let runtime = runtime();
    let mut proved: syn::ExprCall = parse_quote!(f());
    *proved.func = Expr::Verbatim(quote!(#runtime::proved));
    proved.args.push(Expr::Verbatim(proof_of_method(call)));
    proved.args.push(std::mem::replace(expr, Expr::PLACEHOLDER));
    *expr = Expr::Call(proved);
}

fn report_argument(argument: &mut Expr, access: TokenStream, handle: &Ident, written: bool) {
    let (runtime, value) = (runtime(), hidden("selection"));
    let mut choice: syn::ExprMatch = parse_quote!(match () { #value => {} });
    *choice.expr = std::mem::replace(argument, Expr::PLACEHOLDER);
    *choice.arms[0].body = Expr::Verbatim(quote!({
        #[allow(unused_imports)]
        use #runtime::{KnownSelection as _, Unknown as _};
        #handle.before_part(#runtime::Access::#access, (&#runtime::Argument(&#value)).accel_selection(), #written);
        #value
    }));
    *argument = Expr::Match(choice);
}

/// An expression that compiles only if no trait of the user's supplies the method.
pub(super) fn proof_of_method(call: &ExprMethodCall) -> TokenStream {
    let (runtime, ExprMethodCall { receiver, method, .. }) = (runtime(), call);
    let as_grid = (method != "copy_from_slice").then(|| quote!(#receiver.accel_receivers().0));
    let as_sequence = (method == "copy_from_slice" || method == "fill").then(|| quote!(#receiver.accel_receivers().1));
    let pointers = (0..POINTER_LAYERS).map(|depth| {
        let inner = std::iter::repeat_n(quote!(.accel_inner()), depth);
        quote!(#runtime::layers::Layer::of(&#receiver) #(#inner)* .accel_if_pointer())
    });
    let layers = as_grid.into_iter().chain(as_sequence).chain(pointers);
    quote!(if false {
        #[allow(unused_imports)]
        use #runtime::{Receiver as _, layers::BuiltInMethod as _, layers::LastLayer as _};
        #(#layers.shared().#method(); #layers.unique().#method();)*
    })
}
