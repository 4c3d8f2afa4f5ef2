//! The body of a nest as expressions with no control flow, which vector schedules need.
//!
//! Both sides of an `if` are computed, so a formula serves only launches that need no check.

use std::collections::{BTreeMap, HashMap};

use super::{Linear, Linears};
use crate::ir::{ArrayId, Inst, Nest, Op, ScalarId, Stmt, Type, Value};

pub(crate) type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u64),
    Scalar(ScalarId),
    /// The variable of a level, counted from the outermost.
    Level(usize),
    /// What one of the places held before the iteration.
    Load(usize),
    Op(Op, Vec<NodeId>),
    Cast(NodeId),
    /// A condition, the value if it holds, and the value otherwise.
    Select([NodeId; 3]),
}

impl Node {
    pub(crate) fn operands(&self) -> &[NodeId] {
        match self {
            Node::Constant(_) | Node::Scalar(_) | Node::Level(_) | Node::Load(_) => &[],
            Node::Op(_, operands) => operands,
            Node::Cast(operand) => std::slice::from_ref(operand),
            Node::Select(operands) => operands,
        }
    }

    fn operands_mut(&mut self) -> &mut [NodeId] {
        match self {
            Node::Constant(_) | Node::Scalar(_) | Node::Level(_) | Node::Load(_) => &mut [],
            Node::Op(_, operands) => operands,
            Node::Cast(operand) => std::slice::from_mut(operand),
            Node::Select(operands) => operands,
        }
    }
}

/// An element that each iteration reads or writes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) array: ArrayId,
    pub(crate) indices: Vec<Linear>,
}

#[derive(Debug, Default)]
pub(crate) struct Formula {
    /// Operands come before their users, and every node is used.
    pub(crate) nodes: Vec<(Node, Type)>,
    /// There is at least one, and each is linear in the levels.
    pub(crate) places: Vec<Place>,
    /// The value that each written place ends with.
    pub(crate) stores: Vec<(usize, NodeId)>,
    /// What each iteration folds into which accumulator.
    pub(crate) reductions: Vec<(usize, NodeId)>,
}

/// The nodes that `roots` are computed from, themselves included, in order.
pub(crate) fn needed_by(nodes: &[(Node, Type)], roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
    let mut needed = vec![false; nodes.len()];
    roots.into_iter().for_each(|root| needed[root] = true);
    for (id, (node, _)) in nodes.iter().enumerate().rev() {
        if needed[id] {
            node.operands().iter().for_each(|operand| needed[*operand] = true);
        }
    }
    (0..nodes.len()).filter(|id| needed[*id]).collect()
}

impl Formula {
    pub(super) fn new(nest: &Nest, linears: &Linears, levels: &[Value]) -> Option<Formula> {
        let (known, values, conditions) = Default::default();
        let mut builder = Builder { nest, linears, levels, formula: Formula::default(), known, values, conditions };
        let mut stored = Stored::new();
        builder.body(&nest.body, &mut stored)?;
        let mut formula = builder.formula;
        formula.stores = stored.into_iter().collect();
        let has_effect = !formula.stores.is_empty() || !formula.reductions.is_empty();
        (has_effect && !formula.places.is_empty() && !formula.may_alias()).then(|| formula.without_dead_nodes())
    }

    /// Whether a written place may be another place of the same iteration.
    fn may_alias(&self) -> bool {
        self.stores.iter().any(|(written, _)| {
            let written = &self.places[*written];
            let apart = |other: &Place| written.indices.iter().zip(&other.indices).any(|(a, b)| a.never_equals(b));
            self.places.iter().any(|other| other.array == written.array && other != written && !apart(other))
        })
    }

    fn without_dead_nodes(mut self) -> Formula {
        let live = needed_by(&self.nodes, self.stores.iter().chain(&self.reductions).map(|(_, node)| *node));
        let renumber = |id: &mut NodeId| *id = live.partition_point(|live| live < id);
        self.nodes = live.iter().map(|id| self.nodes[*id].clone()).collect();
        self.nodes.iter_mut().flat_map(|(node, _)| node.operands_mut()).for_each(renumber);
        self.stores.iter_mut().chain(&mut self.reductions).for_each(|(_, node)| renumber(node));
        self
    }
}

/// What one path through the body has written to each place so far.
type Stored = BTreeMap<usize, NodeId>;

struct Builder<'a> {
    nest: &'a Nest,
    linears: &'a Linears,
    levels: &'a [Value],
    formula: Formula,
    known: HashMap<(Node, Type), NodeId>,
    values: HashMap<Value, NodeId>,
    /// The branches around this point, each with whether it is the one for a true condition.
    conditions: Vec<(NodeId, bool)>,
}

impl Builder<'_> {
    fn node(&mut self, node: Node, ty: Type) -> NodeId {
        *self.known.entry((node, ty)).or_insert_with_key(|new| {
            self.formula.nodes.push(new.clone());
            self.formula.nodes.len() - 1
        })
    }

    fn place(&mut self, array: ArrayId, indices: &[Value]) -> Option<usize> {
        let place = Place { array, indices: self.linears.of_all(indices)? };
        let is_linear =
            place.indices.iter().flat_map(|index| index.terms.keys()).all(|atom| self.levels.contains(atom));
        (is_linear && self.nest.arrays[array.0].parts == 1).then(|| crate::intern(&mut self.formula.places, place))
    }

    fn contents(&mut self, place: usize, stored: &Stored) -> NodeId {
        let ty = self.nest.element(self.formula.places[place].array);
        stored.get(&place).copied().unwrap_or_else(|| self.node(Node::Load(place), ty))
    }

    fn body(&mut self, body: &[Stmt], stored: &mut Stored) -> Option<()> {
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => self.inst(*value, stored)?,
                Stmt::If(condition, then, otherwise) => {
                    let (condition, mut taken) = (self.values[condition], stored.clone());
                    for (branch, stored, truth) in [(then, &mut taken, true), (otherwise, &mut *stored, false)] {
                        self.conditions.push((condition, truth));
                        self.body(branch, stored)?;
                        self.conditions.pop();
                    }
                    *stored = self.merge(condition, &taken, stored);
                }
                Stmt::For(range) => {
                    let level = self.levels.iter().position(|level| *level == range.index)?;
                    (self.linears.is_uniform(range.start) && self.linears.is_uniform(range.end)).then_some(())?;
                    let node = self.node(Node::Level(level), self.nest.ty(range.index));
                    self.values.insert(range.index, node);
                    self.body(&range.body, stored)?;
                }
                Stmt::Repeat(_) | Stmt::Block(..) | Stmt::Break(_) => return None,
            }
        }
        Some(())
    }

    fn merge(&mut self, condition: NodeId, then: &Stored, otherwise: &Stored) -> Stored {
        let chosen = |place: &usize| {
            let (then, otherwise) = (self.contents(*place, then), self.contents(*place, otherwise));
            (*place, self.select(condition, then, otherwise))
        };
        then.keys().chain(otherwise.keys()).map(chosen).collect()
    }

    fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let ty = self.formula.nodes[then].1;
        if then == otherwise { then } else { self.node(Node::Select([condition, then, otherwise]), ty) }
    }

    fn inst(&mut self, value: Value, stored: &mut Stored) -> Option<()> {
        let ty = self.nest.ty(value);
        let node = match self.nest.inst(value) {
            Inst::Constant(bits) => self.node(Node::Constant(*bits), ty),
            Inst::Scalar(scalar) => self.node(Node::Scalar(*scalar), ty),
            Inst::Op(op, operands) => self.node(Node::Op(*op, operands.iter().map(|v| self.values[v]).collect()), ty),
            Inst::Cast(from) => self.node(Node::Cast(self.values[from]), ty),
            Inst::Select(operands) => self.node(Node::Select(operands.map(|operand| self.values[&operand])), ty),
            Inst::Load(array, indices) => self.place(*array, indices).map(|place| self.contents(place, stored))?,
            Inst::Store(array, indices, new, None) => {
                stored.insert(self.place(*array, indices)?, self.values[new]);
                return Some(());
            }
            Inst::Reduce(accumulator, term) => {
                let nothing = self.node(Node::Constant(self.nest.accumulators[*accumulator].0.identity(ty)), ty);
                let term = self.conditions.clone().into_iter().fold(self.values[term], |term, (condition, truth)| {
                    if truth { self.select(condition, term, nothing) } else { self.select(condition, nothing, term) }
                });
                self.formula.reductions.push((*accumulator, term));
                return Some(());
            }
            Inst::Require(..) | Inst::Assume(_) => return Some(()),
            Inst::Store(..) | Inst::Read(_) | Inst::Assign(..) | Inst::Unknown | Inst::Index | Inst::Label => {
                return None;
            }
        };
        self.values.insert(value, node);
        Some(())
    }
}
