//! Lowers the header of a `for`.
//!
//! That of a parallel loop is host code: its numbers are evaluated once, and its copy can start anywhere.

use accel_compiler::source::{Expr as Tree, Sequence};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident, Result, parse_quote};

use super::expr::literal_text;
use super::inputs::Input;
use super::lower::{Lowerer, Mode, refuse};
use super::spans::{borrowed, ends};
use super::standard::with_proof;
use crate::place::{Place, peel, peel_mut};
use crate::tokens::{hidden, runtime, spelling};

const EXPECTED: &str = "a loop in a nest goes over a range, `iter()` or `iter_mut()`, \
    with `rev`, `step_by`, `skip`, `take`, `enumerate`, `zip`, `copied` or `cloned`";

/// The hidden variable for a part of a parallel loop's header.
pub(super) fn header_variable(number: usize, part: &Expr) -> Ident {
    format_ident!("__accel_header{number}", span = ends(part).0)
}

fn advice(method: &str) -> String {
    match method {
        "map" | "filter" => {
            format!("`{method}` cannot head a parallel loop, or precede other adapters: do its work in the body")
        }
        "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows" | "rows" | "rows_mut" | "columns"
        | "columns_mut" | "outer_iter" | "outer_iter_mut" | "axis_iter" | "axis_iter_mut" => {
            format!("a nest has no `{method}`: loop over a range, and index the array")
        }
        "indexed_iter" | "indexed_iter_mut" => {
            format!("`{method}` can only be the whole header of a parallel loop: loop over a range for each axis")
        }
        "into_iter" | "par_iter" | "par_iter_mut" | "into_par_iter" => {
            "write `iter()` or `iter_mut()`, or the bare range".to_owned()
        }
        _ => EXPECTED.to_owned(),
    }
}

impl Lowerer<'_> {
    /// `original` is the header of the loop that runs if the nest does not.
    pub(super) fn outermost_loop(&mut self, each: &mut ExprForLoop, original: &mut Expr) -> Result<Tree> {
        let written = peel(&each.expr).clone();
        let rank = super::indexed::unfold(each)?;
        if let (Some(_), Expr::MethodCall(call)) = (rank, &written)
            && let Some(array) = Place::new(&call.receiver)
        {
            self.prove_standard(&array, &call.method);
        }
        let mut unfolded = rank.map(|_| (*each.expr).clone());
        let header = unfolded.as_mut().unwrap_or(original);
        self.header_loops = rank.unwrap_or(1);
        let sequence = self.sequence(header, true)?;
        let (runtime, chunk, items) = (runtime(), hidden("chunk"), host_items(header, &sequence, &self.inputs));
        *each.expr = Expr::Verbatim(quote!(#runtime::items::chunk(#items, #chunk)));
        self.for_each(each, sequence, None)
    }

    /// What an adapter is called on. On an array, a method of that name would be another one.
    pub(super) fn iterator(&mut self, iterator: &mut Expr, is_outermost: bool) -> Result<Sequence> {
        match peel(iterator) {
            Expr::Range(_) | Expr::MethodCall(_) => self.sequence(iterator, is_outermost),
            other => refuse(other, "write the range here, or `iter()` after an array"),
        }
    }

    pub(super) fn sequence(&mut self, header: &mut Expr, is_outermost: bool) -> Result<Sequence> {
        self.within_limits(peel_mut(header), |this, header| {
            let number = |this: &mut Self, number: &mut Expr| {
                if is_outermost { Ok(this.evaluated_once(number)) } else { this.expr(number) }
            };
            let whole = header.clone();
            let call = match header {
                Expr::Range(range) if range.start.is_some() => return this.range(range, number).map(Sequence::Range),
                Expr::Reference(borrow) => {
                    return this.elements(&whole, &mut borrow.expr, borrow.mutability.is_some(), is_outermost);
                }
                Expr::MethodCall(call) => call,
                _ if this.mode == Mode::Serial
                    && this.names.outer_place(&whole).is_some_and(|place| !place.is_capitalised()) =>
                {
                    return refuse(header, "write `iter()` or `iter_mut()` after this");
                }
                Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Array(_) | Expr::Call(_) if !is_outermost => {
                    return Ok(Sequence::Elements(this.shared(header)?, false, this.site(&whole, spelling(&whole))));
                }
                _ => return refuse(header, EXPECTED),
            };
            let (name, ExprMethodCall { receiver, args, method, .. }) = (call.method.to_string(), call);
            let mut inner = |this: &mut Self| this.iterator(receiver, is_outermost).map(Box::new);
            Ok(match (name.as_str(), args.iter_mut().collect::<Vec<_>>().as_mut_slice()) {
                ("rev", []) => Sequence::Rev(inner(this)?),
                ("enumerate", []) => Sequence::Enumerate(inner(this)?),
                ("copied" | "cloned", []) => *inner(this)?,
                ("step_by", [step]) => Sequence::StepBy(inner(this)?, number(this, step)?),
                ("skip", [count]) => Sequence::Skip(inner(this)?, number(this, count)?),
                ("take", [count]) => Sequence::Take(inner(this)?, number(this, count)?),
                ("zip", [other]) => Sequence::Zip(inner(this)?, this.sequence(other, is_outermost)?.into()),
                ("iter" | "iter_mut", []) => this.iterated(&whole, receiver, method, is_outermost)?,
                ("into_iter", []) if !is_outermost => this.sequence(receiver, false)?,
                _ => return refuse(method, advice(&name)),
            })
        })
    }

    /// `method` is `iter` or `iter_mut`.
    fn iterated(&mut self, whole: &Expr, array: &mut Expr, method: &Ident, is_outermost: bool) -> Result<Sequence> {
        let (place, mutable) = (self.names.outer_place(array), method == "iter_mut");
        let elements = self.elements(whole, array, mutable, is_outermost)?;
        match place {
            Some(place) => self.prove_standard(&place, method),
            None if mutable => {
                let reference = quote_spanned!(ends(array).1=> #array.accel_reborrow());
                *array = Expr::Verbatim(with_proof(&reference, method));
            }
            None => *array = Expr::Verbatim(with_proof(&borrowed(array), method)),
        }
        Ok(elements)
    }

    fn elements(&mut self, whole: &Expr, array: &mut Expr, mutable: bool, is_outermost: bool) -> Result<Sequence> {
        let site = self.site(whole, spelling(array));
        let array = match self.names.outer_place(array) {
            Some(place) if is_outermost || self.mode == Mode::Serial => {
                self.viewed(&place, &mut array.clone(), mutable)
            }
            None if is_outermost => {
                return refuse(
                    array,
                    "a parallel loop iterates over a variable or a field: give this a `let`, or use `skip` and `take`",
                );
            }
            _ if mutable => *self.target(array)?,
            // A local may hold a mutable reference, which by itself would yield mutable items.
            None => Tree::Deref(self.shared(array)?.into()),
            Some(_) => self.shared(array)?,
        };
        Ok(Sequence::Elements(array, mutable, site))
    }

    /// Leaves a hidden variable in its place. A literal is also shown to the analysis.
    fn evaluated_once(&mut self, number: &mut Expr) -> Tree {
        let variable = header_variable(self.header.len(), peel(number));
        let mut written = peel(&std::mem::replace(number, parse_quote!(#variable))).clone();
        let tree = match literal_text(&written) {
            Some((text, suffix)) => Tree::Literal(text, self.probed(&mut written, suffix)),
            None => self.hoisted(&mut number.clone(), false, None),
        };
        self.header.push(written);
        tree
    }
}

/// The host path's form of a header that has been lowered.
fn host_items(header: &Expr, sequence: &Sequence, inputs: &[Input]) -> proc_macro2::TokenStream {
    let runtime = runtime();
    let items = quote!(#runtime::items);
    match (peel(header), sequence) {
        (Expr::MethodCall(call), _) if call.method == "copied" || call.method == "cloned" => {
            let inner = host_items(&call.receiver, sequence, inputs);
            quote!(#items::Copied(#inner))
        }
        (_, Sequence::Elements(Tree::Input(input), mutable, _)) => {
            let view = inputs[*input].role("view", ends(header).0);
            if *mutable { quote!(#view.elements_mut()) } else { quote!(#view.elements()) }
        }
        (Expr::Range(range), Sequence::Range(accel_compiler::source::Range { inclusive, .. })) => {
            let start = &range.start;
            let end = range.end.as_ref().map_or(quote!(None), |end| quote!(Some(#end)));
            quote!(#items::Numbers(#start, ::core::option::Option::#end, #inclusive))
        }
        (Expr::MethodCall(call), Sequence::Zip(first, second)) => {
            let (first, second) =
                (host_items(&call.receiver, first, inputs), host_items(&call.args[0], second, inputs));
            quote!(#items::Zip(#first, #second))
        }
        (Expr::MethodCall(ExprMethodCall { receiver, args, .. }), _) => {
            let (adapter, inner) = match sequence {
                Sequence::Rev(inner) => (quote!(Rev), inner),
                Sequence::Enumerate(inner) => (quote!(Enumerate), inner),
                Sequence::StepBy(inner, _) => (quote!(StepBy), inner),
                Sequence::Skip(inner, _) => (quote!(Skip), inner),
                Sequence::Take(inner, _) => (quote!(Take), inner),
                _ => unreachable!("the others are matched above"),
            };
            let inner = host_items(receiver, inner, inputs);
            quote!(#items::#adapter(#inner, #args))
        }
        _ => unreachable!("the sequence was lowered from this header"),
    }
}
