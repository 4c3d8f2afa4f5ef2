//! What a stage computes, and where it reads.

use super::Triple;
use super::reductions::Reduction;
use crate::analysis::{Node, NodeId};
use crate::ir::{ArrayId, Type};

/// Where a map of the formula leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tap {
    /// A cell of a grid, this far from the stage's cell.
    Near(ArrayId, Triple),
    /// One element of a table, such as a weight. No earlier stage of the pass writes it.
    Fixed,
}

/// One layer, row or column near an end of a stage's section, in which a tap has another offset. A clamped or a
/// mirrored index has some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Exception {
    pub(super) axis: usize,
    /// 0 for the start of the section, and 1 for its end.
    pub(super) side: usize,
    /// How many cells lie between the exception and that end of the section.
    pub(super) depth: i64,
    /// What is added to the tap's offset on `axis` there.
    pub(super) by: i64,
}

/// How often the value of a node changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Varies {
    Never,
    ByLaunch,
    ByCell,
}

/// The computation of a stage, with no sizes in it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stencil {
    pub(super) fingerprint: u64,
    /// The rank of the arrays that it writes, after flat indices are taken apart: 1, 2 or 3.
    pub(super) rank: usize,
    pub(super) nodes: Vec<(Node, Type)>,
    /// How often each node changes.
    pub(super) varies: Vec<Varies>,
    pub(super) taps: Vec<Tap>,
    /// The exceptions of each tap, in the order of their axes.
    pub(super) exceptions: Vec<Vec<Exception>>,
    /// The axes on which a tap that passes one end of its grid comes in at the other.
    pub(super) periodic: [bool; 3],
    /// Whether an index has bends, so that the nest's own kernel has a thread for each cell.
    pub(super) is_bent: bool,
    pub(super) stores: Vec<(usize, NodeId)>,
    pub(super) reductions: Vec<Reduction>,
    /// The element type of each array that is a grid, and not a table.
    pub(super) grids: Vec<Option<Type>>,
    /// The axis that each level walks.
    pub(super) axes: Vec<usize>,
}

pub(super) fn variation(nodes: &[(Node, Type)], taps: &[Tap]) -> Vec<Varies> {
    let mut varies = Vec::new();
    for (node, _) in nodes {
        varies.push(match node {
            Node::Scalar(_) => Varies::ByLaunch,
            Node::Load(map) if taps[*map] == Tap::Fixed => Varies::ByLaunch,
            Node::Load(_) | Node::Level(_) => Varies::ByCell,
            _ => node.operands().iter().map(|operand| varies[*operand]).max().unwrap_or(Varies::Never),
        });
    }
    varies
}

impl Stencil {
    /// The taps that the stencil loads from.
    pub(super) fn reads(&self) -> impl Iterator<Item = Tap> {
        self.nodes.iter().filter_map(|(node, _)| if let Node::Load(map) = node { Some(self.taps[*map]) } else { None })
    }

    /// The exceptions of a node that loads.
    pub(super) fn exceptions_of(&self, node: NodeId) -> &[Exception] {
        if let Node::Load(map) = self.nodes[node].0 { &self.exceptions[map] } else { &[] }
    }

    /// The nodes among `nodes` that are computed for each cell.
    pub(super) fn per_cell(&self, nodes: impl IntoIterator<Item = NodeId>) -> impl Iterator<Item = &(Node, Type)> {
        nodes.into_iter().filter(|node| self.varies[*node] == Varies::ByCell).map(|node| &self.nodes[node])
    }

    /// The array and the offset of a store.
    pub(super) fn target(&self, store: usize) -> (ArrayId, Triple) {
        match self.taps[self.stores[store].0] {
            Tap::Near(array, offset) => (array, offset),
            Tap::Fixed => unreachable!("a table is never written"),
        }
    }
}
