//! What the methods of arrays do, if a call really is of the array's own method. Only rustc knows that.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Expr, ExprMethodCall};

use super::uses::UseKind::{self, LikelyRead, Read, Shape, Write};
use crate::place::peel;
use crate::tokens::{hidden, runtime};

/// As many layers of `Deref` as the runtime expects to be tried.
const TRIED_LAYERS: usize = 4;

pub(super) struct Method {
    pub(super) name: &'static str,
    arguments: usize,
    /// What the method does to the array. One that writes leaves the array where it is.
    pub(super) kind: UseKind,
    /// The runtime's name for the types that have the method.
    /// Without one, a call is never proved to be the array's own.
    family: Option<&'static str>,
}

macro_rules! methods {
    ($($kind:ident $family:expr => $($name:ident/$arguments:literal)*;)*) => {
        &[$($(Method { name: stringify!($name), arguments: $arguments, kind: $kind, family: $family },)*)*]
    };
}

const METHODS: &[Method] = methods! {
    Shape Some("Length") => len/0 is_empty/0;
    Shape Some("Shape") => dim/0 raw_dim/0 shape/0 ndim/0 len_of/1;
    Shape Some("MatrixShape") => nrows/0 ncols/0;
    Read Some("Read") => iter/0 first/0 last/0;
    Read Some("SliceRead") => as_slice/0;
    Read Some("NdarrayRead") => view/0 slice/1 t/0 sum/0 mean/0 rows/0 columns/0 indexed_iter/0;
    Read Some("MatrixRead") => row/1 column/1;
    LikelyRead None => get/1 fold/2 map/1 mapv/1 dot/1 clone/0 to_owned/0 to_vec/0;
    LikelyRead None => abs/0 min/0 min/1 max/0 max/1 sqrt/0 to_bits/0 is_nan/0 is_finite/0;
    Write Some("Write") => iter_mut/0 fill/1;
    Write Some("NdarrayWrite") => view_mut/0 slice_mut/1 assign/1 mapv_inplace/1;
    Write Some("MatrixWrite") => row_mut/1 column_mut/1;
    Write Some("SliceWrite") => copy_from_slice/1;
    Write Some("FlatWrite") => as_slice_mut/0;
    Write Some("VecWrite") => as_mut_slice/0;
};

/// The methods that an `impl Mappable` has.
const GENERIC: &str = "len is_empty dim raw_dim shape nrows ncols view view_mut slice slice_mut \
    row row_mut column column_mut fill assign";

impl Method {
    /// The method that a call is spelled like.
    pub(super) fn of(call: &ExprMethodCall) -> Option<&'static Method> {
        let is_spelled = |method: &&Method| call.method == method.name && call.args.len() == method.arguments;
        // A section's argument is moved out of the call, where a closure would lose the types of its parameters.
        if call.args.iter().any(|it| matches!(peel(it), Expr::Closure(_)))
            && ["row", "column", "slice"].iter().any(|it| call.method.to_string().starts_with(it))
        {
            return None;
        }
        // No method that has a family needs a turbofish.
        METHODS.iter().find(is_spelled).filter(|method| call.turbofish.is_none() || method.family.is_none())
    }

    /// Code for a `bool` that is true only if, at this point, a call on `array` finds the array's own method.
    ///
    /// Unless the array `may_be_unlent` while it is mapped, a method that changes or moves it is a borrow error.
    pub(super) fn is_own(&self, array: &Expr, may_be_unlent: bool) -> TokenStream {
        let Some(family) = self.family.map(|family| format_ident!("{family}")) else { return quote!(false) };
        let (runtime, name, layer) = (runtime(), format_ident!("{}", self.name), hidden("layer"));
        let families = quote!(#runtime::methods::family);
        let is_generic = GENERIC.split_whitespace().any(|name| name == self.name);
        let generic = if self.kind == Write { format_ident!("GenericWrite") } else { format_ident!("GenericRead") };
        let fallback = if is_generic { &generic } else { &family };
        let argument = (self.arguments > 0).then(|| quote!(#runtime::layers::never()));
        let tries = (0..TRIED_LAYERS).map(|depth| {
            let inner = std::iter::repeat_n(quote!(.accel_next()), depth);
            let layer = quote!(#layer #(#inner)*);
            let unique = if may_be_unlent {
                quote!(#layer.accel_unique().#name(#argument))
            } else {
                quote!(#runtime::methods::Nothing)
            };
            quote!((#layer.accel_shared().#name(#argument), #unique))
        });
        let is_not_moved = may_be_unlent.then(|| {
            quote!({ use #runtime::methods::{ConsumesTheArray as _, NoOwner as _}; #layer.accel_moved().#name(#argument); })
        });
        super::ask(quote!(.is_own_method()), |answer| {
            quote! {
                use #runtime::methods::{GenericRoute as _, NoRoute as _};
                let #layer = #runtime::methods::Call::of(&#array, #families::#family, #families::#fallback).accel_route();
                #is_not_moved
                {
                    use #runtime::methods::NoMethod as _;
                    #answer.tie((#layer, (#layer.accel_copied().#name(#argument), #(#tries),*)));
                }
            }
        })
    }
}
