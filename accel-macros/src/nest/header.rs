//! Lowers the header of a parallel loop, whose host code has been taken out.
//!
//! The host copy makes the same calls on what stands for each array, so that a chunk can start anywhere.

use accel_compiler::source::{Access, Borrowed, Expr as Tree};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Result, UnOp};

use super::apart::Apart;
use super::chain::{Link, Zipped, is_mutable, is_whole_array_method, serial_twin};
use super::columns::ColumnLoop;
use super::consumers::Operand;
use super::expr::operator;
use super::inputs::Reach;
use super::lower::{Lowerer, Pass, refuse};
use super::places::Usage;
use super::spans::{borrowed, ends, located, standing_for};
use crate::place::{Place, peel, peel_mut};
use crate::tokens::{hidden, probes, runtime, spelling};

/// How a header uses an array.
#[derive(Clone, Copy)]
struct Taken {
    is_written: bool,
    /// Whether the place must itself be an array. A method may be reached through any `Deref`.
    is_exact: bool,
}

fn view_method(is_written: bool) -> TokenStream {
    if is_written { quote!(view_mut) } else { quote!(view) }
}

impl Lowerer<'_> {
    /// In the host copy, replaces `expr`.
    fn on_host(&self, expr: &mut Expr, mirror: impl FnOnce(&Expr) -> TokenStream) {
        if self.pass == Pass::Host {
            *expr = Expr::Verbatim(mirror(expr));
        }
    }

    /// Lowers a `for`, a `for_each`, or an operation on a whole array.
    pub(super) fn outermost(&mut self, code: &mut Expr) -> Result<Tree> {
        match code {
            Expr::ForLoop(each) => {
                let written = peel(&each.expr).clone();
                let rank = super::indexed::unfold(each)?;
                if let (Some(_), Expr::MethodCall(mut call), probes) = (rank, written, probes()) {
                    let array = borrowed(&call.receiver);
                    *call.receiver =
                        Expr::Verbatim(located(quote!(#probes::like(#probes::exact(#array)).0), &call.receiver));
                    let mut call = Expr::MethodCall(call);
                    self.prove_built_in(&mut call, false, Apart::default());
                    self.afterwards.extend(quote!(#call;));
                }
                (self.header_loops, self.columns) = (rank.unwrap_or(1), ColumnLoop::ending(&each.body));
                let (site, source) = (self.site(&each.expr, || spelling(&each.expr)), self.chunk(&mut each.expr)?);
                self.for_each(each, (source, site), None)
            }
            Expr::MethodCall(call) if is_whole_array_method(call) => self.whole_array_method(code),
            Expr::MethodCall(call) => {
                let site = self.site(call, || "for_each".to_owned());
                let zip = self.zip_with(&mut call.receiver, Self::producer)?;
                let (is_zip, items) =
                    (zip.is_some(), zip.map_or_else(|| self.adapted(&mut call.receiver, Self::chunk), Ok)?);
                let function = self.argument(&mut call.args[0], (!is_zip).then_some(1))?;
                if let (Pass::Host, Some(zipped)) = (self.pass, Zipped::of(&mut call.receiver)) {
                    *code = Expr::Verbatim(zip_on_host(zipped, &call.args[0]));
                }
                Ok(Tree::builtin(items, "for_each", vec![function], site))
            }
            _ => self.whole_array_update(code),
        }
    }

    /// The host's count of the items of a chain.
    pub(super) fn count(&mut self, items: &Expr) -> Result<TokenStream> {
        let (runtime, mut items) = (runtime(), items.clone());
        self.items(&mut items).map(|_| quote!(#runtime::items::Items::count(&#items)))
    }

    /// Lowers the receiver of an adapter, and proves it an iterator.
    /// On an array, the adapter's name means another method.
    fn adapted(&mut self, iterator: &mut Expr, lower: fn(&mut Self, &mut Expr) -> Result<Tree>) -> Result<Tree> {
        let (probes, tree) = (probes(), self.within_limits(iterator, lower)?);
        self.typed(iterator, |iterator| quote!(#probes::iterator(#iterator)));
        Ok(tree)
    }

    /// Lowers what a loop goes over.
    /// The host copy becomes an iterator over the items of one chunk, so the last adapters stay std's own.
    fn chunk(&mut self, items: &mut Expr) -> Result<Tree> {
        if let Expr::MethodCall(call) = peel_mut(items)
            && matches!(Link::of(call), Some(Link::Mapping | Link::Filtering))
        {
            if ["take_while", "skip_while", "chain"].iter().any(|name| call.method == name) {
                return refuse(
                    &call.method,
                    format!("a parallel loop cannot go over `{}`, as its iterations have no order", call.method),
                );
            }
            let (site, inner) =
                (self.site(call, || call.method.to_string()), self.adapted(&mut call.receiver, Self::chunk)?);
            return Ok(Tree::builtin(inner, &call.method.to_string(), self.arguments_of(call, Usage::Value)?, site));
        }
        let (runtime, chunk, written, tree) = (runtime(), hidden("chunk"), items.clone(), self.items(items)?);
        self.on_host(items, |items| {
            let chunk = quote!(#runtime::items::chunk(#items, #chunk));
            let call = match &written {
                Expr::MethodCall(ExprMethodCall { method, .. }) if method == "iter" => {
                    quote!(#runtime::items::Iterated(#chunk).#method())
                }
                _ => chunk,
            };
            located(call, &written)
        });
        Ok(tree)
    }

    /// Lowers a chain whose items have known positions. The host copy becomes the runtime's `Items`.
    fn items(&mut self, items: &mut Expr) -> Result<Tree> {
        let runtime = runtime();
        let call = match peel_mut(items) {
            Expr::MethodCall(call) if matches!(Link::of(call), Some(Link::Positional | Link::Mapping)) => call,
            Expr::MethodCall(call) if Link::of(call) == Some(Link::Filtering) => {
                let help = "move it after `enumerate`, `zip`, `skip` and their like, or test in the body";
                return refuse(
                    &call.method,
                    format!("after `{}`, a parallel loop cannot tell an item's position: {help}", call.method),
                );
            }
            _ => {
                let tree = self.producer(items)?;
                self.on_host(items, |producer| quote!(#runtime::items::IntoItems::into_items(#producer)));
                return Ok(tree);
            }
        };
        let (name, site) = (call.method.to_string(), self.site(call, || call.method.to_string()));
        let inner = self.adapted(&mut call.receiver, Self::items)?;
        let arguments = if name == "zip" {
            vec![self.within_limits(&mut call.args[0], Self::items)?]
        } else {
            self.arguments_of(call, Usage::Value)?
        };
        let adapter = match name.as_str() {
            "map" => "map".to_owned(),
            "step_by" => "StepBy".to_owned(),
            "cloned" => "Copied".to_owned(),
            other => other[..1].to_uppercase() + &other[1..],
        };
        let (adapter, ExprMethodCall { receiver, args, .. }) = (format_ident!("{adapter}"), call.clone());
        self.on_host(items, |_| quote!(#runtime::items::#adapter(#receiver, #args)));
        Ok(Tree::builtin(inner, &name, arguments, site))
    }

    /// Lowers a value that has `IntoIterator` or `IntoNdProducer`.
    /// The host copy becomes a view, or its rows or their like.
    fn producer(&mut self, producer: &mut Expr) -> Result<Tree> {
        let (runtime, probes) = (runtime(), probes());
        let is_written = match peel_mut(producer) {
            Expr::Range(range) if range.start.is_some() => {
                let (tree, [start, end]) = (self.range(range)?, ["start", "end"].map(hidden));
                let (ops, inclusive) = (quote!(::core::ops), tree.inclusive);
                // The range itself is made, so that ends of two types give the original's error.
                let ends = match (&range.end, inclusive) {
                    (None, _) => quote!(#ops::RangeFrom { start: #start } = #range),
                    (_, false) => quote!(#ops::Range { start: #start, end: #end } = #range),
                    (_, true) => quote!((#start, #end) = #ops::RangeInclusive::into_inner(#range)),
                };
                let end = range.end.as_ref().map_or(quote!(None), |_| quote!(Some(#end)));
                let numbers =
                    quote!({ let #ends; #runtime::items::Numbers(#start, ::core::option::Option::#end, #inclusive) });
                self.on_host(producer, |_| numbers);
                return Ok(Tree::Range(tree));
            }
            Expr::MethodCall(call) if Link::of(call) == Some(Link::Into) => {
                let (site, inner) = (
                    self.site(call, || spelling(&call.receiver)),
                    self.within_limits(&mut call.receiver, Self::items)?,
                );
                self.typed(&mut call.receiver, |inner| quote!(#probes::iterable(#inner)));
                let mirror = call.receiver.clone();
                self.on_host(producer, |_| quote!(#mirror));
                return Ok(Tree::builtin(inner, "into_iter", Vec::new(), site));
            }
            Expr::MethodCall(call) if Link::of(call) == Some(Link::Producer) => {
                let (name, view) = (call.method.clone(), view_method(is_mutable(call)));
                let tree = self.method_of_array(peel_mut(producer))?;
                if let (Pass::Host, Expr::MethodCall(ExprMethodCall { receiver, args, .. })) =
                    (self.pass, peel(producer))
                {
                    match name.to_string().trim_end_matches("_mut") {
                        "iter" => *producer = Expr::Verbatim(quote!(#receiver.#view())),
                        "indexed_iter" => {
                            *producer = Expr::Verbatim(quote!(#runtime::items::indexed(#receiver.#view())))
                        }
                        "axis_chunks_iter" => {
                            *producer = Expr::Verbatim(quote!(#runtime::items::#name(#receiver.#view(), #args)))
                        }
                        _ => {}
                    }
                }
                return Ok(tree);
            }
            Expr::MethodCall(call) if Link::of(call) == Some(Link::View) => is_mutable(call),
            Expr::Reference(borrow) => borrow.mutability.is_some(),
            bare => {
                let Some(place) = Place::new(bare) else {
                    return refuse(bare, "a parallel loop cannot go over this: give it a `let`");
                };
                self.names.prove_all(bare);
                let tree = self.viewed(&place, bare, Usage::MayChange, Reach::Bare)?;
                self.on_host(producer, |seed| quote!(#seed.mirror()));
                return Ok(tree);
            }
        };
        self.view(producer, Taken { is_written, is_exact: true })
    }

    /// Lowers an array, whose host copy becomes an ndarray view.
    fn view(&mut self, array: &mut Expr, taken: Taken) -> Result<Tree> {
        let (tree, view) = (self.array(array, taken)?, view_method(taken.is_written));
        self.on_host(array, |array| quote!(#array.#view()));
        Ok(tree)
    }

    /// Lowers an array or a part of one.
    fn array(&mut self, array: &mut Expr, taken: Taken) -> Result<Tree> {
        let (probes, lent) =
            (probes(), |tree: Tree| if taken.is_written { Tree::Lend(tree.into()) } else { Tree::Borrow(tree.into()) });
        let exact = Taken { is_exact: true, ..taken };
        let tree = self.within_limits(peel_mut(array), |this, array| match array {
            Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, op: UnOp::Deref(_), .. }) => {
                let tree = this.array(inner, Taken { is_exact: false, ..taken })?;
                let inner = inner.clone();
                this.on_host(array, |_| quote!(#inner));
                Ok(tree)
            }
            Expr::Index(access) => {
                let (site, base) = (this.site(access, || spelling(&access.expr)), this.array(&mut access.expr, exact)?);
                let (index, syn::ExprIndex { expr: whole, index: range, .. }) =
                    (this.expr(&mut access.index)?, access.clone());
                this.on_host(array, |_| quote!(#whole.part(#range)));
                Ok(lent(Tree::Index(Access { base, index, hole: None, borrowed: Borrowed::Selected, site }.into())))
            }
            Expr::MethodCall(_) => this.method_of_array(array),
            _ => {
                let place = this.names.outer_place(array).expect("all else has been taken out");
                let tree = this.viewed(
                    &place,
                    array,
                    if taken.is_written { Usage::Mutated } else { Usage::Shared },
                    Reach::Source,
                )?;
                this.on_host(
                    array,
                    |view| if taken.is_written { quote!(#view.whole_mut()) } else { quote!(#view.whole()) },
                );
                Ok(tree)
            }
        })?;
        if taken.is_exact && !matches!(peel(array), Expr::Index(_)) && self.pass == Pass::Typed {
            let reference = borrowed(&quote_spanned!(ends(array).0=> (#array)));
            *array = Expr::Verbatim(located(quote!(#probes::like(#probes::exact(#reference)).0), array));
        }
        Ok(tree)
    }

    /// Lowers a call of an array's method that gives a view or a producer.
    fn method_of_array(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::MethodCall(call) = expr else { unreachable!("the caller matched a method") };
        let (name, site) = (call.method.to_string(), self.site(call, || spelling(&call.receiver)));
        let taken = Taken { is_written: is_mutable(call), is_exact: false };
        let apart = Apart::of_array_method(self, call);
        let (array, arguments) = (self.array(&mut call.receiver, taken)?, self.all(&mut call.args)?);
        self.prove_built_in(expr, true, apart);
        Ok(Tree::builtin(array, &name, arguments, site))
    }

    fn whole_array_method(&mut self, code: &mut Expr) -> Result<Tree> {
        let Expr::MethodCall(call) = code else { unreachable!("the caller matched a method") };
        let (name, site, cut) = (
            serial_twin(&call.method.to_string()).to_owned(),
            self.site(call, || spelling(&call.receiver)),
            hidden("cut"),
        );
        let (array, count) =
            (self.view(&mut call.receiver, Taken { is_written: true, is_exact: false })?, call.args.len());
        let apart = Apart::of_array_method(self, call);
        let lower = |(position, argument): (usize, &mut Expr)| match Operand::of(&name, position) {
            Operand::Array => {
                let tree = self.view(argument, Taken { is_written: false, is_exact: false })?;
                self.on_host(argument, |other| quote!(&#cut.broadcast(&#other)));
                Ok(tree)
            }
            Operand::Number => {
                let copy = |number: &Expr| standing_for(&quote!(::core::clone::Clone::clone(&#number)), number);
                self.expr(argument).inspect(|_| self.on_host(argument, copy))
            }
            Operand::Function => self.argument(argument, Some(count)),
        };
        let arguments = call.args.iter_mut().enumerate().map(lower).collect::<Result<_>>()?;
        let (method, ExprMethodCall { receiver, args, .. }) =
            (syn::Ident::new(&name.replace("copy_from_slice", "assign"), call.method.span()), call.clone());
        self.prove_built_in(code, true, apart);
        self.on_host(code, |_| on_part(&receiver, |part| quote!(#part.#method(#args))));
        Ok(Tree::builtin(array, &name, arguments, site))
    }

    fn whole_array_update(&mut self, code: &mut Expr) -> Result<Tree> {
        let Expr::Binary(syn::ExprBinary { left, op: token, right, .. }) = code else {
            unreachable!("it is the last kind of statement")
        };
        let (target, cut) = (self.view(left, Taken { is_written: true, is_exact: true })?, hidden("cut"));
        let value = match (peel(right), self.input_place(right)) {
            (Expr::Reference(_), _) => {
                let tree = self.view(right, Taken { is_written: false, is_exact: true })?;
                self.on_host(right, |other| quote!(&#cut.broadcast(&#other)));
                tree
            }
            (_, Some(place)) => {
                let tree = self.viewed(&place, right, Usage::Shared, Reach::Itself)?;
                self.on_host(right, |view| quote!(#view.accel_operand(&#cut).accel_value()));
                tree
            }
            _ => self.expr(right)?,
        };
        let ((op, _), mirror) =
            (operator(token).expect("it is an update"), on_part(left, |part| quote!(#part #token #right)));
        self.on_host(code, |_| mirror);
        Ok(Tree::Update(target.into(), op, value.into(), None))
    }
}

/// Runs the code that `work` makes on one chunk's part of a producer.
fn on_part(producer: &Expr, work: impl FnOnce(&syn::Ident) -> TokenStream) -> TokenStream {
    let (runtime, [chunk, cut, part]) = (runtime(), ["chunk", "cut", "part"].map(hidden));
    let work = work(&part);
    quote!(match #runtime::Cut::first(#producer, #chunk) { (#cut, mut #part) => { #work; } })
}

fn zip_on_host(Zipped { is_indexed, operands, .. }: Zipped, function: &Expr) -> TokenStream {
    let (runtime, cut) = (runtime(), hidden("cut"));
    let others =
        operands[1..].iter().map(
            |(other, is_broadcast)| {
                if *is_broadcast { quote!(#cut.broadcast(&#other)) } else { quote!(#cut.of(#other)) }
            },
        );
    on_part(operands[0].0, |part| {
        let start = if is_indexed { quote!(from(#cut.indices()).and(#part)) } else { quote!(from(#part)) };
        quote!(#runtime::ndarray::Zip::#start #(.and(#others))* .for_each(#function))
    })
}
