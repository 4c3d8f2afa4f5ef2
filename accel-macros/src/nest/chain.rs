//! The syntax of iterator chains, of `Zip`, and of ndarray's macros.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Pat, Result, Token};

use super::macros::standard_name;
use crate::place::{peel, peel_mut};
use crate::tokens::runtime;

/// What a method does in the header of a parallel loop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// The method gives a part of an array, or the same elements in another order.
    View,
    /// The method gives the elements of an array, or its rows, chunks or windows.
    Producer,
    /// The method is `into_iter`.
    Into,
    /// The method picks or pairs items by their positions.
    Positional,
    /// The method makes one item of each item.
    Mapping,
    /// The method may change how many items there are.
    Filtering,
    /// The method tells rayon how to split its work.
    Grain,
}

/// The methods of each kind of link. A name is followed by the number of its arguments, and covers its `_mut` form too.
const LINKS: [(Link, &str); 7] = [
    (Link::View, "view/0 t/0 row/1 column/1 slice/1 index_axis/2 as_slice/0 as_mut_slice/0"),
    (
        Link::Producer,
        "iter/0 indexed_iter/0 chunks/1 chunks_exact/1 windows/1 rows/0 columns/0 lanes/1 outer_iter/0 axis_iter/1 \
        exact_chunks/1 axis_chunks_iter/2",
    ),
    (Link::Into, "into_iter/0"),
    (Link::Positional, "rev/0 enumerate/0 step_by/1 skip/1 take/1 zip/1"),
    (Link::Mapping, "map/1 copied/0 cloned/0"),
    (Link::Filtering, "filter/1 filter_map/1 flat_map/1 flatten/0 take_while/1 skip_while/1 chain/1"),
    (Link::Grain, "with_min_len/1 with_max_len/1"),
];
const CONSUMERS: &str = "for_each/1 sum/0 product/0 count/0 min/0 max/0 any/1 all/1 fold/2 reduce/2 collect/0";
const WHOLE_ARRAY_METHODS: &str =
    "fill/1 assign/1 copy_from_slice/1 mapv_inplace/1 map_inplace/1 zip_mut_with/2 scaled_add/2";

/// The method of std or of ndarray that one of rayon's stands for.
pub(super) fn serial_twin(method: &str) -> &str {
    if method == "into_par_iter" { "into_iter" } else { method.strip_prefix("par_").unwrap_or(method) }
}

fn is_among(call: &ExprMethodCall, names: &str) -> bool {
    let name = call.method.to_string();
    let spelled = format!("{}/{}", serial_twin(name.strip_suffix("_mut").unwrap_or(&name)), call.args.len());
    names.split_whitespace().any(|known| known == spelled)
}

impl Link {
    pub(super) fn of(call: &ExprMethodCall) -> Option<Link> {
        let link = LINKS.iter().find(|(_, names)| is_among(call, names))?.0;
        // Only `s!` shows which axes a slice keeps.
        (!is_among(call, "slice/1") || Slicing::of(&call.args[0]).is_some()).then_some(link)
    }
}

/// Whether a call borrows its array mutably.
pub(super) fn is_mutable(call: &ExprMethodCall) -> bool {
    call.method.to_string().contains("_mut")
}

/// Whether a call is spelled like the end of a chain that can be a parallel loop.
pub(crate) fn is_consumer(call: &ExprMethodCall) -> bool {
    is_among(call, CONSUMERS)
}

pub(crate) fn is_whole_array_method(call: &ExprMethodCall) -> bool {
    is_among(call, WHOLE_ARRAY_METHODS)
}

/// `Zip::from(a).and(b)`, taken apart.
pub(super) struct Zipped<'e> {
    pub(super) function: &'e mut Expr,
    pub(super) is_indexed: bool,
    /// Each operand, with whether it is broadcast.
    pub(super) operands: Vec<(&'e mut Expr, bool)>,
}

impl Zipped<'_> {
    pub(super) fn of(expr: &mut Expr) -> Option<Zipped<'_>> {
        match peel_mut(expr) {
            Expr::MethodCall(call)
                if (call.method == "and" || call.method == "and_broadcast") && call.args.len() == 1 =>
            {
                let mut zipped = Zipped::of(&mut call.receiver)?;
                zipped.operands.push((&mut call.args[0], call.method == "and_broadcast"));
                Some(zipped)
            }
            Expr::Call(call) if call.args.len() == 1 => {
                let Expr::Path(function) = peel(&call.func) else { return None };
                let mut names = function.path.segments.iter().rev().map(|segment| &segment.ident);
                let (name, _) = (names.next()?, names.next().filter(|owner| *owner == "Zip")?);
                let is_indexed = (name == "from" || name == "indexed").then_some(name == "indexed")?;
                Some(Zipped { function: &mut call.func, is_indexed, operands: vec![(&mut call.args[0], false)] })
            }
            _ => None,
        }
    }
}

/// The arguments of `s!`: for each axis an index or a range, perhaps followed by a step.
pub(super) struct Slicing(pub(super) Vec<Vec<Expr>>);

impl Slicing {
    pub(super) fn of(expr: &Expr) -> Option<Slicing> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = peel(expr) else { return None };
        let selection = |input: ParseStream| -> Result<Vec<Expr>> {
            let (picked, step) = (input.parse()?, input.parse::<Option<Token![;]>>()?);
            [Ok(picked)].into_iter().chain(step.map(|_| input.parse())).collect()
        };
        let all = |input: ParseStream| input.parse_terminated(selection, Token![,]);
        (standard_name(call) == "s")
            .then(|| call.parse_body_with(all).ok())?
            .map(|all| Slicing(all.into_iter().collect()))
    }

    /// Makes these selections the arguments of the macro call `expr`.
    pub(super) fn put_in(self, expr: &mut Expr) {
        let selections = self.0.iter().map(|selection| quote!(#(#selection);*));
        if let Expr::Macro(call) = peel_mut(expr) {
            call.mac.tokens = quote!(#(#selections),*);
        }
    }
}

/// If `expr` is an `azip!` or a `par_azip!`, spells it as its `Zip`.
/// Returns sample arguments for the proof that the macro is ndarray's.
pub(super) fn spell_out_azip(expr: &mut Expr) -> Result<Option<TokenStream>> {
    let Expr::Macro(syn::ExprMacro { mac: call, .. }) = expr else { return Ok(None) };
    let consumer = match standard_name(call).as_str() {
        "azip" => syn::Ident::new("for_each", call.path.span()),
        "par_azip" => syn::Ident::new("par_for_each", call.path.span()),
        _ => return Ok(None),
    };
    let (runtime, span) = (super::spans::respanned(runtime(), call.path.span()), call.path.span());
    let parse = |input: ParseStream| {
        let header;
        syn::parenthesized!(header in input);
        let is_indexed = header.cursor().ident().is_some_and(|(word, _)| word == "index") && !header.peek2(Token![in]);
        let mut patterns = Vec::new();
        if is_indexed {
            patterns.push(header.parse::<syn::Ident>().and_then(|_| Pat::parse_single(&header))?);
            header.parse::<Token![,]>()?;
        }
        let operand = |input: ParseStream| {
            Ok((Pat::parse_single(input)?, input.parse::<Token![in]>().and_then(|_| input.parse::<Expr>())?))
        };
        let (named, operands): (Vec<Pat>, Vec<Expr>) = header.parse_terminated(operand, Token![,])?.into_iter().unzip();
        let ((first, others), body) = (
            operands.split_first().ok_or_else(|| header.error("expected `pattern in array`"))?,
            input.parse::<Expr>()?,
        );
        let function = syn::Ident::new(if is_indexed { "indexed" } else { "from" }, span);
        syn::parse2(
            quote_spanned!(span=> #runtime::ndarray::Zip::#function(#first) #(.and(#others))* .#consumer(|#(#patterns,)* #(#named),*| #body)),
        )
    };
    *expr = call.parse_body_with(parse)?;
    Ok(Some(quote!((_ in &[0]) ())))
}
