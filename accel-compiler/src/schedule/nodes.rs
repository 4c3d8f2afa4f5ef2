//! Computes the nodes of a formula that are the same in every schedule.

use crate::analysis::Node;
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
    entry @ (node, ty): &(Node, Type),
    operand: impl Fn(usize) -> Term<'a>,
) -> Term<'a> {
    let operands: Vec<Term> = node.operands().iter().map(|id| operand(*id)).collect();
    match node {
        _ if let Some(divider) = divider.filter(|_| float_divisor(entry).is_some()) => {
            divider.divide(operands[0], operands[1])
        }
        Node::Constant(bits) => code.constant(*ty, Bits(*bits)),
        Node::Op(op, _) => operands[0].operation(*op, &operands[1..]),
        Node::Cast(_) => operands[0].cast(*ty),
        Node::Select(_) => operands[1].only_if(operands[0].ne(0), operands[2]),
        Node::Scalar(_) | Node::Level(_) | Node::Load(_) => unreachable!("the schedule supplies {node:?}"),
    }
}
