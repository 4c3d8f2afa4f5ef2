//! Lets two mapped arrays change places without moving any data.

use quote::quote;
use syn::{Expr, Stmt, parse_quote};

use crate::nest::RegionHandle;
use crate::place::{Place, peel};
use crate::tokens::{hidden, runtime};

/// `swap(a, b)`, `swap(&mut a, &mut b)` or `(a, b) = (b, a)`.
pub(super) struct Swap {
    pub(super) places: [Place; 2],
}

impl Swap {
    pub(super) fn new(expr: &Expr) -> Option<Swap> {
        let pair = |expr: &Expr| match peel(expr) {
            Expr::Tuple(pair) if pair.elems.len() == 2 => {
                Some([Place::new(&pair.elems[0])?, Place::new(&pair.elems[1])?])
            }
            _ => None,
        };
        let places = match expr {
            Expr::Call(call) if call.args.len() == 2 => {
                let Expr::Path(function) = &*call.func else { return None };
                function.path.segments.last().filter(|last| last.ident == "swap")?;
                [swapped(&call.args[0])?, swapped(&call.args[1])?]
            }
            Expr::Assign(assign) => {
                let (targets, values) = (pair(&assign.left)?, pair(&assign.right)?);
                (targets[0].name == values[1].name && targets[1].name == values[0].name).then_some(targets)?
            }
            _ => return None,
        };
        (!places[0].overlaps(&places[1])).then_some(Swap { places })
    }

    /// Expands the swap `expr`. `handles` are those of its two places, and `after` the reports that must follow it.
    ///
    /// The places `are_peers` if they are whole variables that one block declares.
    pub(super) fn expand(&self, expr: &Expr, handles: &[RegionHandle; 2], are_peers: bool, after: &[Stmt]) -> Expr {
        let (runtime, [function, identity, addresses, result]) =
            (runtime(), ["function", "identity", "addresses", "result"].map(hidden));
        let ([a, b], [first, second]) =
            (self.places.each_ref().map(|place| &place.expr), handles.each_ref().map(|handle| &handle.name));
        let mut expr = expr.clone();
        let (attributes, prelude, exchange) = match &mut expr {
            Expr::Call(syn::ExprCall { attrs, func, args, .. }) => (
                std::mem::take(attrs),
                quote!(let #function = #func; let #identity = #runtime::identity(&#function);),
                quote!(#function(#args)),
            ),
            Expr::Assign(assign) => {
                let mut attrs = std::mem::take(&mut assign.attrs);
                if let Expr::Tuple(targets) = &mut *assign.left {
                    attrs.append(&mut targets.attrs);
                }
                (attrs, quote!(let #identity = #runtime::swap_of(&#a);), quote!(#assign))
            }
            _ => unreachable!("a swap is a call or an assignment"),
        };
        let lends = handles.iter().map(|handle| &handle.lend);
        let conditions = handles.iter().filter_map(|handle| handle.condition.as_ref());
        parse_quote!(#(#attributes)* {
            #prelude
            #first = #first.unlend();
            #second = #second.unlend();
            #[allow(unused_imports)]
            use #runtime::{KnownHolder as _, Unknown as _};
            #[allow(unused_parens, clippy::all, clippy::pedantic, clippy::nursery)]
            let #addresses = match #((#conditions) &&)* true {
                true => [(&#runtime::Argument(&#a)).accel_swapped_by(#identity), (&#runtime::Argument(&#b)).accel_swapped_by(#identity)],
                false => [::core::option::Option::None; 2],
            };
            #first.before_swap(&mut #second, #addresses, #are_peers && #identity == #runtime::swap_of(&#a));
            let #result = #exchange;
            #(#lends)*
            #(#after)*
            #result
        })
    }
}

/// The variable in `a` or `&mut a`.
fn swapped(argument: &Expr) -> Option<Place> {
    match peel(argument) {
        Expr::Reference(borrow) if borrow.mutability.is_some() => Place::new(&borrow.expr),
        other => Place::new(other),
    }
}
