//! Lowers `map`, `filter` and the methods that consume an iterator, as the loops that they amount to.

use accel_compiler::ir::Op;
use accel_compiler::source::{Expr as Tree, Pattern, Sequence};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Result, parse_quote};

use super::lower::{Lowerer, refuse};
use super::probes::probe;
use crate::place::peel_mut;
use crate::tokens::{hidden, runtime};

/// A sequence, and the closures that each of its items passes through.
pub(super) struct Pipeline {
    sequence: Sequence,
    /// The local that holds an item of the sequence.
    item: usize,
    stages: Vec<Stage>,
    /// What comes out of the last stage.
    pub(super) output: Tree,
}

enum Stage {
    /// Sets a local.
    Map(usize, Tree),
    Filter(Tree),
}

fn bind(local: usize) -> Pattern {
    Pattern::Bind(local, Pattern::Any.into())
}

impl Pipeline {
    /// A loop that runs `body` for each output.
    pub(super) fn each(self, body: Tree) -> Tree {
        let body = self.stages.into_iter().rev().fold(body, |rest, stage| match stage {
            Stage::Map(local, value) => Tree::Block(vec![Tree::Let(bind(local), Some(value.into())), rest]),
            Stage::Filter(condition) => Tree::branch(condition, rest, Tree::UNIT),
        });
        Tree::For(bind(self.item), self.sequence.into(), body.into(), Vec::new())
    }
}

/// Whether the last adapter takes a closure.
pub(super) fn has_stages(iterator: &Expr) -> bool {
    matches!(crate::place::peel(iterator), Expr::MethodCall(call) if (call.method == "map" || call.method == "filter") && call.args.len() == 1)
}

impl Lowerer<'_> {
    pub(super) fn pipeline(&mut self, iterator: &mut Expr) -> Result<Pipeline> {
        if !has_stages(iterator) {
            let (sequence, item) = (self.iterator(iterator, false)?, self.temporary());
            return Ok(Pipeline { sequence, item, stages: Vec::new(), output: Tree::Local(item) });
        }
        let Expr::MethodCall(call) = peel_mut(iterator) else { unreachable!("a stage is a method") };
        let mut pipeline = self.within_limits(&mut call.receiver, Self::pipeline)?;
        let result = self.applied(&mut call.args[0], vec![pipeline.output.clone()])?;
        if call.method == "filter" {
            pipeline.stages.push(Stage::Filter(result));
        } else {
            let local = self.temporary();
            pipeline.stages.push(Stage::Map(local, result));
            pipeline.output = Tree::Local(local);
        }
        Ok(pipeline)
    }

    /// The result of a closure, or of a function such as `f64::max`.
    fn applied(&mut self, function: &mut Expr, arguments: Vec<Tree>) -> Result<Tree> {
        if let Expr::Path(path) = peel_mut(function) {
            let names: Vec<_> = (0..arguments.len()).map(|number| hidden(format_args!("operand{number}"))).collect();
            *function = syn::parse2(quote_spanned!(path.span()=> |#(#names),*| #path(#(#names),*)))?;
        }
        let closure = match peel_mut(function) {
            Expr::Closure(closure) if closure.inputs.len() == arguments.len() => closure,
            other => {
                return refuse(
                    other,
                    format!("expected a closure with {} parameter(s), or a function", arguments.len()),
                );
            }
        };
        // Such a closure would change its own copy of a variable.
        if let Some(word) = &closure.capture {
            return refuse(word, "a closure in a nest needs no `move`: remove it");
        }
        self.scoped(|this| {
            let mut statements = Vec::new();
            for (parameter, argument) in closure.inputs.iter().zip(arguments) {
                statements.push(Tree::Let(this.binding(parameter, true)?, Some(argument.into())));
            }
            this.closures += 1;
            statements.push(this.expr(&mut closure.body)?);
            this.closures -= 1;
            Ok(Tree::Block(statements))
        })
    }

    /// `None` if `expr` is no such call.
    pub(super) fn consumed_iterator(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        let Expr::MethodCall(call) = expr else { return Ok(None) };
        let name = call.method.to_string();
        if !matches!(
            (name.as_str(), call.args.len()),
            ("sum" | "product" | "count", 0) | ("any" | "all" | "for_each", 1) | ("fold", 2)
        ) {
            return Ok(None);
        }
        let (earlier, pipeline) = (self.assignments, self.pipeline(&mut call.receiver)?);
        let (item, local) = (pipeline.output.clone(), self.temporary());
        let total = Tree::Local(local);
        let (start, next) = match name.as_str() {
            "for_each" => return Ok(Some(pipeline.each(self.applied(&mut call.args[0], vec![item])?))),
            "any" | "all" => {
                // These two take `&mut self`.
                super::builtin::prove_unshadowed(&mut call.receiver, &call.method);
                let (test, label, stops_at) =
                    (self.applied(&mut call.args[0], vec![item])?, self.label(), name == "any");
                let (exit, test) = (
                    Tree::Exit(label, Tree::Truth(stops_at).into()),
                    if stops_at { test } else { Tree::Op(Op::Not, vec![test]) },
                );
                let search = pipeline.each(Tree::branch(test, exit, Tree::UNIT));
                return Ok(Some(Tree::Scope(label, Tree::Block(vec![search, Tree::Truth(!stops_at)]).into())));
            }
            "fold" => {
                let start = self.expr(&mut call.args[0])?;
                // The loop evaluates its start before its bounds, and Rust after them.
                if self.assignments != earlier {
                    return refuse(&call.method, "move the assignment before this `fold` to a statement of its own");
                }
                (start, self.applied(&mut call.args[1], vec![total.clone(), item])?)
            }
            _ => {
                let (runtime, hole) = (runtime(), self.probed(expr, None));
                let (number, probe) = (|truth: bool| Tree::Convert(Tree::Truth(truth).into(), hole), probe(hole));
                let (start, op, term) = match name.as_str() {
                    "sum" => (
                        self.hoisted(&mut parse_quote!(#runtime::probe::empty_sum(#probe)), false, None),
                        Op::Add,
                        item,
                    ),
                    "product" => (number(true), Op::Mul, item),
                    _ => (number(false), Op::Add, number(true)),
                };
                (start, Tree::Op(op, vec![total.clone(), term]))
            }
        };
        let each = pipeline.each(Tree::Assign(total.clone().into(), None, next.into()));
        Ok(Some(Tree::Block(vec![Tree::Let(bind(local), Some(start.into())), each, total])))
    }
}
