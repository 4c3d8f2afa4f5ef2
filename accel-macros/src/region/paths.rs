//! Asks rustc whether the path to an array runs a `Deref` of the user's, behind which nothing can stay mapped.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Member};

use crate::place::{Place, peel};
use crate::tokens::{first_span, hidden, runtime};

/// Enough for `&mut MutexGuard<Box<_>>`. A further pointer counts as a `Deref` of the user's.
const POINTER_LAYERS: usize = 3;

/// Another path from the variable that holds an array. Where the two part, a `Deref` could lead back to the array.
#[derive(Clone)]
pub(super) struct Sibling {
    pub(super) place: Place,
    /// False if the path's fields may not exist: `cfg` could delete the path, or it could start at another variable.
    pub(super) can_be_named: bool,
}

impl Sibling {
    /// The sibling's path, if code may name it beside `array`.
    /// After a `*` in either, the two may be at different types.
    fn name_beside(&self, array: &Place) -> Option<&Place> {
        let has_star = |path: &Place| projections(&path.expr).iter().any(|(_, member)| member.is_none());
        (self.can_be_named && !has_star(&self.place) && !has_star(array)).then_some(&self.place)
    }
}

/// What a projection starts from, and its field. A `*` has none.
type Projection<'a> = (&'a Expr, Option<&'a Member>);

/// The projections of a place, from the root outward.
fn projections(place: &Expr) -> Vec<Projection<'_>> {
    let projection = match peel(place) {
        Expr::Field(field) => (&*field.base, Some(&field.member)),
        Expr::Unary(star) => (&*star.expr, None),
        _ => return Vec::new(),
    };
    projections(projection.0).into_iter().chain([projection]).collect()
}

/// Code for a `bool` that is true only if no code of the user's runs on the way to `array`.
/// `None` for a plain variable.
pub(super) fn is_direct(array: &Place, siblings: &[Sibling]) -> Option<TokenStream> {
    let (runtime, [projection, value]) = (runtime(), ["projection", "value"].map(hidden));
    let mut fields_so_far = 0;
    let is_projection_direct = |(base, member): Projection| {
        // If the field is missing, the tuple has no type, and the closure does not repeat that error in its own terms.
        // A constant has no address until it is borrowed.
        let field = member.map(|member| quote_spanned!(first_span(member)=> (*&#base).#member)).into_iter();
        let layer = quote!(#runtime::layers::Layer::of(&#base));
        let (start, uses) = match member {
            None => (quote!(#layer.accel_star()), Vec::new()),
            Some(_) => {
                let pointees = std::iter::repeat_n(quote!(.accel_pointee()), POINTER_LAYERS);
                let parting = siblings.iter().filter(|sibling| sibling.place.common_fields(array) == fields_so_far);
                let paths = parting.map(|sibling| sibling.name_beside(array)).chain([Some(array)]);
                let uses = paths.map(|path| fields_after(path, fields_so_far)).collect();
                fields_so_far += 1;
                (quote!(#layer #(#pointees)* .accel_fields()), uses)
            }
        };
        super::ask(quote!(.is_direct()), |answer| {
            quote! {
                use #runtime::paths::{NoDeref as _, NoPointer as _, SizedDeref as _, UnsizedDeref as _};
                let (#projection, #value) = (#start, #(&raw const #field)*).0;
                #answer.tie((#projection, move || { #(let _ = &raw const #value #uses;)* }));
            }
        })
    };
    projections(&array.expr).into_iter().map(is_projection_direct).reduce(|outer, inner| quote!((#outer) && #inner))
}

/// Code for a `bool` that is true only if threads can share the variable that a path starts at.
/// `None` for a plain variable.
pub(super) fn starts_at_sync(path: &Place) -> Option<TokenStream> {
    let (runtime, root) = (runtime(), path.bases().last()?.expr);
    Some(super::ask(quote!(.is_tight()), |answer| {
        quote! {
            use #runtime::printing::NoSync as _;
            #answer.tie(#runtime::layers::Layer::of(&#root).accel_sharing());
        }
    }))
}

/// The runtime's `Grip` for an array whose siblings are written. It is tight if a borrow of the array leaves them free.
pub(super) fn grip_beside_siblings(array: &Place) -> TokenStream {
    let runtime = runtime();
    let layers = Vec::from_iter(
        projections(&array.expr).into_iter().map(|(base, _)| quote!(#runtime::layers::Layer::of(&#base))),
    );
    let targets = std::iter::repeat_n(quote!(.accel_target()), POINTER_LAYERS).collect::<TokenStream>();
    let root = layers.first().into_iter();
    super::ask(TokenStream::new(), |answer| {
        quote! {
            use #runtime::grip::{NoDeref as _, NoSharedReference as _, NoTarget as _};
            #answer.tie(#runtime::grip::Tight #(.and(#layers #targets .accel_grip()))* #(.or(#root.accel_read_only()))*);
        }
    })
}

/// The `Grip` of a keeper. It is tight only for a variable that owns its array.
pub(super) fn grip_of_local(array: &Place) -> TokenStream {
    let (runtime, expr) = (runtime(), &array.expr);
    if array.base().is_some() {
        return loose_grip();
    }
    super::ask(TokenStream::new(), |answer| {
        quote! {
            use #runtime::grip::NoOwner as _;
            #answer.tie(#runtime::layers::Layer::of(&#expr).accel_owning());
        }
    })
}

pub(super) fn loose_grip() -> TokenStream {
    let runtime = runtime();
    quote!(#runtime::Inferred::<#runtime::grip::Loose>::new())
}

/// Code for a `bool` that is true only if the array is a part of its variable, with no pointer or `Deref` on the way.
pub(super) fn is_inline(array: &Place) -> TokenStream {
    let (runtime, projections) = (runtime(), projections(&array.expr));
    if projections.is_empty() || projections.iter().any(|(_, member)| member.is_none()) {
        let is_variable = projections.is_empty();
        return quote!(#is_variable);
    }
    let bases = projections.into_iter().map(|(base, _)| base);
    super::ask(quote!(.is_tight()), |answer| {
        quote! {
            use #runtime::grip::NoDeref as _;
            #answer.tie(#runtime::grip::Tight #(.and(#runtime::layers::Layer::of(&#bases).accel_grip()))*);
        }
    })
}

/// The fields of a path after the first `skipped`, up to its next `*`. With no path, there are none.
fn fields_after(path: Option<&Place>, skipped: usize) -> TokenStream {
    let mut projections = path.into_iter().flat_map(|path| projections(&path.expr)).map(|(_, member)| member);
    projections.by_ref().flatten().take(skipped).for_each(drop);
    let fields = projections.map_while(|member| member);
    quote!(#(.#fields)*)
}
