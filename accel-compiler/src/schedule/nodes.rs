//! Computes the nodes of a formula that are the same in every schedule.

use crate::analysis::{Node, NodeId, needed_by};
use crate::ir::{Op, Type};
use crate::kernel_ir::{Bits, Builder, Divider, Term};

/// The divisor, if the node is a division of floats.
pub(super) fn float_divisor((node, ty): &(Node, Type)) -> Option<usize> {
    matches!(node, Node::Op(Op::Div, _) if ty.is_float()).then(|| node.operands()[1])
}

/// Computes a node that depends on other nodes alone. A `divider` takes over the divisions of floats.
pub(super) fn compute<'a>(
    code: &'a Builder,
    divider: Option<&mut Divider<'a>>,
    (nodes, id): (&[(Node, Type)], NodeId),
    operand: impl Fn(usize) -> Term<'a>,
) -> Term<'a> {
    let entry @ (node, ty) = &nodes[id];
    let tests_data = || needed_by(nodes, [id]).into_iter().any(|id| matches!(nodes[id].0, Node::Load(_)));
    let operands: Vec<Term> = node.operands().iter().map(|id| operand(*id)).collect();
    match node {
        _ if let Some(divider) = divider.filter(|_| float_divisor(entry).is_some()) => {
            divider.divide(operands[0], operands[1])
        }
        Node::Constant(bits) => code.constant(*ty, Bits(*bits)),
        // A mask is one instruction, and the usual way to wrap takes two.
        Node::Op(op, _) if node.is_modular() && matches!(ty, Type::U8 | Type::U16) => {
            (operands[0].reinterpret(Type::U32).operation(*op, &operands[1..]) & ((1 << ty.bits()) - 1))
                .reinterpret(*ty)
        }
        Node::Op(op, _) if node.is_modular() => operands[0].reinterpret(*ty).operation(*op, &operands[1..]),
        // As predicates, `&` and `|` become part of the comparisons that they join.
        // Tests of indices alone stay numbers: many cells share them, and a thread has too few predicates to hold them.
        Node::Op(Op::And, _) if *ty == Type::Bool && tests_data() => (operands[0].ne(0) & operands[1].ne(0)).truth(),
        Node::Op(Op::Or, _) if *ty == Type::Bool && tests_data() => (operands[0].ne(0) | operands[1].ne(0)).truth(),
        Node::Op(op, _) => operands[0].operation(*op, &operands[1..]),
        Node::Cast(_) if operands[0].ty == Type::Bool && ty.is_integer() && ty.bytes() <= 4 => {
            if tests_data() { flag(code, operands[0]) } else { operands[0] }.reinterpret(*ty)
        }
        Node::Select([_, then, otherwise])
            if ty.is_integer()
                && ty.bytes() <= 4
                && [*then, *otherwise].map(|id| &nodes[id].0) == [&Node::Constant(1), &Node::Constant(0)]
                && tests_data() =>
        {
            flag(code, operands[0]).reinterpret(*ty)
        }
        Node::Cast(_) => operands[0].cast(*ty),
        Node::Select(_) => operands[1].only_if(operands[0].ne(0), operands[2]),
        Node::Scalar(_) | Node::Level(_) | Node::Load(_) => unreachable!("the schedule supplies {node:?}"),
    }
}

/// A `bool` as a number that the assembler cannot trace to its predicate.
///
/// The assembler would keep that predicate for each later test of the cell, and a thread has too few of them.
fn flag<'a>(code: &'a Builder, truth: Term<'a>) -> Term<'a> {
    code.opaque_one().only_if(truth.ne(0), 0)
}
