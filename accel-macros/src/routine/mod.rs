//! Expands `#[offload(routine)]`. Each function stays an ordinary one, beside an item that describes it.

mod direct;
mod foreign;
mod free;
mod methods;
mod signature;

use accel_compiler::ir::Type;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, Error, Ident, Item, Result, Signature, Stmt};

use crate::nest::{Lowered, Outside, OwnTrait, RoutineCode};
use crate::tokens::{RECEIVER, group_at};
use crate::{directive, mistakes, unfinished};

/// The surroundings of a routine, which has no locals around it.
struct Nothing;

impl Outside for Nothing {
    fn is_local(&self, _: &str) -> bool {
        false
    }

    fn may_be_local(&self, _: &str) -> bool {
        false
    }

    fn spelled_type(&self, _: &str) -> Option<Type> {
        None
    }
}

/// Expands a marked item. An error in one function leaves the others described, so that one mistake gives one error.
pub(crate) fn expand(item: Item) -> TokenStream {
    match item {
        Item::Fn(function) if methods::is_associated(&function) => methods::expand_one(function),
        Item::Fn(function) => free::expand(function),
        Item::Impl(block) if foreign::is_known(&block) => foreign::expand(block),
        // A trait's siblings need `Self: Sized`.
        Item::Impl(block) if matches!(*block.self_ty, syn::Type::Slice(_)) => {
            let message = "an `impl` for a slice cannot be a routine: mark a function that takes the slice";
            let error = Error::new_spanned(&block.self_ty, message).into_compile_error();
            quote!(#error #block)
        }
        Item::Impl(block) => methods::expand_impl(block),
        Item::Trait(definition) => methods::expand_trait(definition),
        other => {
            let error = Error::new(Span::call_site(), "`#[offload(routine)]` goes on a function, an `impl` or a trait")
                .into_compile_error();
            quote!(#error #other)
        }
    }
}

/// The body of a function that returns the description of a routine. `signature` has no `impl Trait` parameters.
///
/// The routine's own `body` loses any directives, and unless it has a mistake, is made fit for the host path.
fn describe(signature: &Signature, body: &mut Block, own_trait: Option<&OwnTrait>) -> TokenStream {
    if unfinished::is_unparsed(body) {
        return quote!(::core::unreachable!());
    }
    let message = "a routine cannot contain directives: put them in the function that calls it";
    let mut found = directive::refuse_all(body, message);
    let description = lower(signature, body.clone(), own_trait, &mut found).unwrap_or_else(|mistake| {
        found.push(mistake);
        quote!(::core::unreachable!())
    });
    if found.is_empty() {
        crate::nest::redirect_printing(body);
        direct::rewrite(signature, body);
    }
    mistakes::report(found).into_iter().chain(description).collect()
}

/// Lowers a routine to its description. Adds to `found` the mistakes after which lowering could go on.
fn lower(
    signature: &Signature,
    mut body: Block,
    own_trait: Option<&OwnTrait>,
    found: &mut Vec<Error>,
) -> Result<TokenStream> {
    if let Some(word) = signature.asyncness {
        return Err(Error::new(word.span, "a routine cannot be `async`"));
    }
    let items: Vec<Stmt> = body.stmts.extract_if(.., |stmt| matches!(stmt, Stmt::Item(_))).collect();
    if signature.receiver().is_some() {
        body = syn::parse2(with_named_receiver(body.into_token_stream()))?;
    }
    let (name, parameters, output) =
        (signature.ident.to_string(), signature::parameters(signature)?, signature::output(signature));
    let code = RoutineCode { name, parameters, output, body, own_trait, is_direct: direct::applies_to(signature) };
    let mut lowered = Lowered::routine(&code, &Nothing)?;
    found.append(&mut lowered.mistakes);
    let description = lowered.describe_routine();
    Ok(quote!(#(#items)* #description))
}

/// Renames `self`, as the typed copy of a method is a closure, which can have no `self`.
fn with_named_receiver(code: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(code);
    let is_path = |position: usize| matches!(tokens.get(position + 1), Some(TokenTree::Punct(mark)) if mark.as_char() == ':' && mark.spacing() == proc_macro2::Spacing::Joint);
    let rename = |(position, token): (usize, &TokenTree)| match token {
        TokenTree::Ident(word) if word == "self" && !is_path(position) => Ident::new(RECEIVER, word.span()).into(),
        TokenTree::Group(group) => group_at(group.span(), group.delimiter(), with_named_receiver(group.stream())),
        other => other.clone(),
    };
    tokens.iter().enumerate().map(rename).collect()
}
