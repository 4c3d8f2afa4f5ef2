//! Lowers `if v < best { best = v; at = i; }`: a search for an extreme, with what goes along with it.

use accel_compiler::ir::Op;
use accel_compiler::source::{Change, Expr as Tree, Offer, Pattern};
use quote::quote;
use syn::{BinOp, Expr, ExprIf, Result, Stmt, parse_quote};

use super::expr::operator;
use super::folds::updated_otherwise;
use super::inputs::Reach;
use super::lower::{Lowerer, Pass};
use super::spans::ends;
use super::updates::assignments_in;
use crate::place::{Place, peel, peel_mut};

/// What all the steps of one search must agree on.
#[derive(Clone, PartialEq)]
pub(super) struct Search {
    /// The inputs that the search assigns, in the order of their numbers.
    inputs: Vec<usize>,
    key: String,
    comparison: Op,
}

/// The operands of a chain of `&&`.
fn conjuncts(condition: &Expr) -> Vec<Expr> {
    match peel(condition) {
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            [conjuncts(&both.left), conjuncts(&both.right)].concat()
        }
        _ => vec![condition.clone()],
    }
}

/// The statements of a block that has only `let`s and assignments, with assignments of tuples split into their parts.
fn simple_statements(block: &syn::Block) -> Option<Vec<Stmt>> {
    let split = |stmt: &Stmt| match stmt {
        Stmt::Expr(expr, _) if let Some(parts) = assignments_in(expr, false) => {
            Some(parts.into_iter().map(|(target, value)| parse_quote!(#target = #value;)).collect())
        }
        Stmt::Local(syn::Local { init: None | Some(syn::LocalInit { diverge: None, .. }), .. }) => {
            Some(vec![stmt.clone()])
        }
        Stmt::Expr(assign @ Expr::Assign(_), _) => Some(vec![Stmt::Expr(assign.clone(), Some(Default::default()))]),
        _ => None,
    };
    Some(block.stmts.iter().map(split).collect::<Option<Vec<_>>>()?.concat())
}

fn target_of(stmt: &Stmt) -> Option<&Expr> {
    if let Stmt::Expr(Expr::Assign(assign), _) = stmt { Some(&assign.left) } else { None }
}

impl Lowerer<'_> {
    /// Lowers `statement` if it is a step of a search.
    pub(super) fn search(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        let Expr::If(ExprIf { cond, then_branch, else_branch: None, .. }) = &*statement else { return Ok(None) };
        let Some(body) = simple_statements(then_branch) else { return Ok(None) };
        let targets = body.iter().filter_map(target_of).map(|target| self.names.outer_place(target));
        let Some(targets) = targets.collect::<Option<Vec<Place>>>() else { return Ok(None) };
        let member_in = |side: &Expr| {
            let key = Place::new(side)?;
            targets.iter().position(|target| key.name == target.name || key.is_field_of(target))
        };
        let (mut conditions, mut found) = (conjuncts(cond), None);
        for (position, condition) in conditions.iter().enumerate().rev() {
            if let Expr::Binary(test) = peel(condition)
                && let Some((op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), _)) = operator(&test.op)
                && let Some(member) = member_in(&test.right).xor(member_in(&test.left))
            {
                found = Some((position, member, op, member_in(&test.left).is_some()));
            }
        }
        let Some((position, member, op, key_is_left)) = found else { return Ok(None) };
        let later = conditions.split_off(position);
        if position > 0 {
            *statement = parse_quote!(if #(#conditions)&&* { if #(#later)&&* #then_branch });
            return self.control(statement).map(Some);
        }
        self.names.prove_all(statement);
        let Expr::Binary(mut test) = peel(&later[0]).clone() else { unreachable!("it is the comparison") };
        let (key, candidate) =
            if key_is_left { (&mut *test.left, &mut *test.right) } else { (&mut *test.right, &mut *test.left) };
        let comparison = match op {
            _ if !key_is_left => op,
            Op::Lt => Op::Gt,
            Op::Le => Op::Ge,
            Op::Gt => Op::Lt,
            _ => Op::Le,
        };
        let inputs = Vec::from_iter(targets.iter().map(|target| self.input(target, Reach::Itself)));
        let group = self.enrol(statement, &inputs, Place::new(key).expect("it is a member").name, comparison)?;

        let (candidate, key) = (self.expr(candidate)?, self.member(key, &targets[member], inputs[member]));
        let others = &later[1..];
        let mut guard: Expr = if others.is_empty() { parse_quote!(true) } else { parse_quote!(#(#others)&&*) };
        let (guard_tree, mut body) = (self.expr(&mut guard)?, body);
        let values = self.scoped(|this| this.new_values(&mut body, &targets))?;
        let mark = (self.pass == Pass::Host).then(|| self.inputs[group].role("partial", ends(statement).0)).into_iter();
        *statement = Expr::Verbatim(quote!(if #test && (#guard) { #(#body)* #(#mark.is_assigned = true;)* }));
        Ok(Some(Tree::Offer(Offer { candidate, comparison, key, guard: guard_tree, inputs, values }.into())))
    }

    /// Makes some inputs the variables of one search, and gives the number of the first.
    fn enrol(&mut self, statement: &Expr, inputs: &[usize], key: String, comparison: Op) -> Result<usize> {
        let mut search = Search { inputs: inputs.to_vec(), key, comparison };
        search.inputs.sort_unstable();
        for (position, &id) in search.inputs.iter().enumerate() {
            self.refuse_if_moving(statement, &self.inputs[id].name)?;
            let input = &mut self.inputs[id];
            if input.is_result() && input.search.as_ref() != Some(&search) || search.inputs[..position].contains(&id) {
                return updated_otherwise(statement, &input.name);
            }
            input.end_of_update.get_or_insert(ends(statement).1);
            (input.change, input.search, input.is_copied) =
                (Change::Selected(search.inputs[0]), Some(search.clone()), true);
        }
        self.assignments += 1;
        Ok(search.inputs[0])
    }

    /// A block that gives a tuple of what the statements assign.
    fn new_values(&mut self, body: &mut [Stmt], targets: &[Place]) -> Result<Tree> {
        let (mut statements, mut values) = (Vec::new(), Vec::new());
        for stmt in body {
            let Stmt::Expr(Expr::Assign(assign), _) = stmt else {
                statements.extend(self.statement(stmt)?);
                continue;
            };
            let (target, value, local) = (&targets[values.len()], self.expr(&mut assign.right)?, self.temporary());
            if self.names.outer_place(&assign.left).is_none() {
                return super::lower::refuse(&assign.left, "this hides a variable of the search: rename it");
            }
            let input = self.input(target, Reach::Itself);
            self.member(&mut assign.left, target, input);
            statements.push(Tree::Let(Pattern::Bind(local, Pattern::Any.into()), Some(value.into())));
            values.push(Tree::Local(local));
        }
        statements.push(Tree::Tuple(values));
        Ok(Tree::Block(statements))
    }

    /// Lowers a variable of a search, or a field of one, where the search itself names it.
    fn member(&mut self, expr: &mut Expr, whole: &Place, id: usize) -> Tree {
        if Place::new(expr).is_some_and(|place| place.is_field_of(whole))
            && let Expr::Field(field) = peel_mut(expr)
        {
            let base = self.member(&mut field.base, whole, id);
            return self.named_field(base, field);
        }
        let partial = self.inputs[id].role("partial", ends(expr).0);
        *expr =
            Expr::Verbatim(if self.pass == Pass::Typed { self.inputs[id].typed(expr) } else { quote!(#partial.value) });
        Tree::Input(id)
    }
}
