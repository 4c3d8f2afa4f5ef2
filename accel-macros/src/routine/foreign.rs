//! Describes an `impl` of an operator's trait or of another foreign one, which can take no siblings.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Ident, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments, parse_quote};

use super::signature;
use crate::tokens::{allow_lints, operator_type, probes, runtime};

/// The known foreign traits: their module, their names, and whether they have a parameter, which defaults to `Self`.
const TRAITS: [(&str, &str, bool); 8] = [
    ("ops", "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Index IndexMut", true),
    ("ops", "Neg Not", false),
    ("cmp", "PartialEq PartialOrd", true),
    ("convert", "From", true),
    ("iter", "Sum Product", true),
    ("default", "Default", false),
    ("clone", "Clone", false),
    ("num_traits", "Zero One", false),
];

/// If an `impl` is spelled like one of a known trait, the path that the trait must have, and the type of its parameter.
fn known(block: &ItemImpl) -> Option<(TokenStream, TokenStream)> {
    let last = block.trait_.as_ref()?.0.segments.last()?;
    let (name, text) = (&last.ident, last.ident.to_string());
    let (module, _, has_parameter) =
        TRAITS.iter().find(|(_, names, _)| names.split(' ').any(|it| it == text.trim_end_matches("Assign")))?;
    let given = match &last.arguments {
        PathArguments::AngleBracketed(list) if let Some(GenericArgument::Type(ty)) = list.args.first() => {
            ty.to_token_stream()
        }
        _ => quote!(Self),
    };
    let (root, module) = (if *module == "num_traits" { runtime() } else { quote!(::core) }, format_ident!("{module}"));
    Some(if *has_parameter {
        (quote!(#root::#module::#name<#given>), given)
    } else {
        (quote!(#root::#module::#name), quote!(()))
    })
}

pub(super) fn is_known(block: &ItemImpl) -> bool {
    known(block).is_some()
}

/// Makes `Self::Output` name its trait, as it must outside the `impl`.
struct Qualify<'a>(&'a TokenStream, Option<&'a Path>);

impl VisitMut for Qualify<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        match (is_output(&ty.path) && ty.qself.is_none(), self.0) {
            (true, owner) => *ty = parse_quote!(<Self as #owner>::Output),
            _ => visit_mut::visit_type_path_mut(self, ty),
        }
    }

    /// Replaces `Self::Output` by the type that the `impl` gives for it,
    /// as a struct literal cannot have a qualified path.
    fn visit_path_mut(&mut self, path: &mut Path) {
        visit_mut::visit_path_mut(self, path);
        if let (Some(output), true) =
            (self.1, path.segments.len() > 1 && path.segments[0].ident == "Self" && path.segments[1].ident == "Output")
        {
            let rest = path.segments.iter().skip(2).cloned().collect::<Vec<_>>();
            *path = output.clone();
            for segment in &mut path.segments {
                if let PathArguments::AngleBracketed(list) = &mut segment.arguments {
                    list.colon2_token = Some(Default::default());
                }
            }
            path.segments.extend(rest);
        }
    }
}

fn is_output(path: &Path) -> bool {
    path.segments.len() == 2 && path.segments[0].ident == "Self" && path.segments[1].ident == "Output"
}

fn replaced(code: TokenStream, name: &Ident, by: &TokenStream) -> TokenStream {
    let replace = |token: TokenTree| match token {
        TokenTree::Ident(word) if word == *name => by.clone(),
        other => other.into(),
    };
    code.into_iter().flat_map(replace).collect()
}

pub(super) fn expand(mut block: ItemImpl) -> TokenStream {
    let (meant, parameter) = known(&block).expect("the caller has asked");
    let (runtime, probes, allow, original) = (runtime(), probes(), allow_lints(), block.clone());
    let (written, ty, (declared, _, bounds)) =
        (&original.trait_.as_ref().expect("it has a trait").0, &original.self_ty, original.generics.split_for_impl());
    // Unlike a function's, an `impl`'s parameter may not be `Self`.
    let (parameter, hole) =
        (replaced(parameter, &format_ident!("Self"), &ty.to_token_stream()), quote!(#runtime::source::Hole));
    let described = |method: &str, meaning: TokenStream| {
        let operator = operator_type(method);
        quote!(#allow impl #declared #probes::Described<#operator, #parameter> for #ty #bounds { fn meaning() -> #hole { #meaning } })
    };

    let output = original.items.iter().find_map(|item| match item {
        ImplItem::Type(syn::ImplItemType { ty: syn::Type::Path(output), .. }) if output.qself.is_none() => {
            Some(&output.path)
        }
        _ => None,
    });
    let (mut added, mut names) = (TokenStream::new(), Vec::new());
    for function in
        block.items.iter_mut().filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None })
    {
        let (name, (description, instance)) =
            (function.sig.ident.clone(), describe(function, &meant, &parameter, output));
        // An inherent method of this name would come before the one that the device assumes.
        let rival = match name.to_string().as_str() {
            "from" => {
                quote_spanned!(name.span()=> #probes::same(<#parameter as ::core::convert::Into<Self>>::into, <#parameter>::into);)
            }
            "clone" => quote_spanned!(name.span()=> #probes::same(<Self as #meant>::clone, Self::clone);),
            _ => TokenStream::new(),
        };
        let proof = quote_spanned!(name.span()=> #probes::same(<Self as #meant>::#name #instance, <Self as #written>::#name #instance););
        added.extend(described(
            &name.to_string(),
            quote!(if false { #proof #rival } #hole::Routine(|| { #description })),
        ));
        names.push(name.to_string());
    }
    for (leader, followers) in [("eq", ["ne"].as_slice()), ("partial_cmp", &["lt", "le", "gt", "ge"])] {
        let operator = operator_type(leader);
        let meaning = quote!(#probes::following(<Self as #probes::Described<#operator, #parameter>>::meaning()));
        let missing = followers
            .iter()
            .filter(|follower| names.iter().any(|it| it == leader) && !names.iter().any(|it| it == *follower));
        added.extend(missing.map(|follower| described(follower, meaning.clone())));
    }
    quote!(#block #added)
}

/// The description of one function, and the generic arguments of the instance that is described.
///
/// `sum` and `product` take any iterator, whose type makes no difference to the device.
fn describe(
    function: &mut ImplItemFn,
    meant: &TokenStream,
    parameter: &TokenStream,
    output: Option<&Path>,
) -> (TokenStream, TokenStream) {
    let (mut signature, mut instance) = (signature::with_named_types(&function.sig), TokenStream::new());
    if let Some(iterator) = signature.generics.type_params().next().map(|it| it.ident.clone()) {
        let any = quote!(::core::iter::Empty<#parameter>);
        for input in signature.inputs.iter_mut() {
            *input = syn::parse2(replaced(input.to_token_stream(), &iterator, &any)).unwrap_or(input.clone());
        }
        instance = quote!(::<#any>);
    }
    let owner = syn::parse2::<Path>(meant.clone()).ok().map_or(meant.clone(), |mut path| {
        path.segments
            .last_mut()
            .into_iter()
            .filter(|last| last.ident == "IndexMut")
            .for_each(|last| last.ident = format_ident!("Index"));
        path.into_token_stream()
    });
    Qualify(&owner, output).visit_signature_mut(&mut signature);
    let mut copy = function.block.clone();
    Qualify(&owner, output).visit_block_mut(&mut copy);
    let description = super::describe(&signature, &mut copy, None);
    super::direct::rewrite(&signature, &mut function.block);
    (description, instance)
}
