//! The body of a nest as expressions with no control flow, which vector schedules need.
//!
//! Both sides of an `if` are computed, so a formula serves only launches that need no check.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Linear, Linears, first_failing_pair};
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The value that each written place ends with, in the order of the places.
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
        let (formula, known, place_ids, values, conditions) = Default::default();
        let stored = vec![Stored::new()];
        let mut builder = Builder { nest, linears, levels, formula, known, place_ids, values, conditions, stored };
        builder.body(&nest.body)?;
        let mut formula = builder.formula;
        formula.stores = builder.stored.pop()?.into_iter().collect();
        let has_effect = !formula.stores.is_empty() || !formula.reductions.is_empty();
        (has_effect && !formula.places.is_empty() && !formula.may_alias()).then(|| formula.without_dead_nodes())
    }

    /// Whether a written place may be another place of the same iteration.
    fn may_alias(&self) -> bool {
        let constants = |id: usize| self.places[id].indices.iter().map(|index| index.offset.constant_part());
        let aliases_in = |array: ArrayId| {
            let is_of_array = |id: &usize| self.places[*id].array == array;
            let written = self.stores.iter().map(|(id, _)| *id).filter(is_of_array).collect();
            let lists = [written, (0..self.places.len()).filter(is_of_array).collect()];
            first_failing_pair(lists, |id| constants(id).collect::<Vec<_>>(), |ids| self.are_distinct(ids)).is_some()
        };
        let arrays: BTreeSet<ArrayId> = self.stores.iter().map(|(id, _)| self.places[*id].array).collect();
        arrays.into_iter().any(aliases_in)
    }

    /// Whether each place of one list is a constant distance from each other place of the other list.
    fn are_distinct(&self, ids: [&[usize]; 2]) -> bool {
        let indices = |id: &usize| &self.places[*id].indices;
        let is_comparable = |axis: &usize| {
            let start = |id| (&indices(id)[*axis].terms, indices(id)[*axis].offset.without_constant());
            let first = start(&ids[0][0]);
            ids.into_iter().flatten().all(|id| start(id) == first)
        };
        let axes: Vec<usize> = (0..indices(&ids[0][0]).len()).filter(is_comparable).collect();
        let position = |id| axes.iter().map(|axis| indices(id)[*axis].offset.constant_part()).collect::<Vec<_>>();
        let mut occupants = HashMap::<_, Vec<usize>>::new();
        ids[1].iter().for_each(|id| occupants.entry(position(id)).or_default().push(*id));
        ids[0].iter().all(|id| occupants.get(&position(id)).is_none_or(|others| *others == [*id]))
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

/// What a stretch of the body has written to each place.
type Stored = BTreeMap<usize, NodeId>;

struct Builder<'a> {
    nest: &'a Nest,
    linears: &'a Linears,
    levels: &'a [Value],
    formula: Formula,
    known: HashMap<(Node, Type), NodeId>,
    place_ids: BTreeMap<Place, usize>,
    values: HashMap<Value, NodeId>,
    /// The branches around this point, each with whether it is the one for a true condition.
    conditions: Vec<(NodeId, bool)>,
    /// For the body so far, and for each of those branches.
    stored: Vec<Stored>,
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
        (is_linear && self.nest.arrays[array.0].parts == 1).then_some(())?;
        Some(*self.place_ids.entry(place).or_insert_with_key(|new| {
            self.formula.places.push(new.clone());
            self.formula.places.len() - 1
        }))
    }

    fn contents(&mut self, place: usize) -> NodeId {
        let ty = self.nest.element(self.formula.places[place].array);
        let latest = self.stored.iter().rev().find_map(|stored| stored.get(&place).copied());
        latest.unwrap_or_else(|| self.node(Node::Load(place), ty))
    }

    fn store(&mut self, place: usize, node: NodeId) {
        self.stored.last_mut().expect("the body has an entry").insert(place, node);
    }

    fn body(&mut self, body: &[Stmt]) -> Option<()> {
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => self.inst(*value)?,
                Stmt::If(condition, then, otherwise) => {
                    let condition = self.values[condition];
                    let branches = [self.branch(condition, true, then)?, self.branch(condition, false, otherwise)?];
                    self.merge(condition, branches);
                }
                Stmt::For(range) => {
                    let level = self.levels.iter().position(|level| *level == range.index)?;
                    (self.linears.is_uniform(range.start) && self.linears.is_uniform(range.end)).then_some(())?;
                    let node = self.node(Node::Level(level), self.nest.ty(range.index));
                    self.values.insert(range.index, node);
                    self.body(&range.body)?;
                }
                Stmt::Repeat(_) | Stmt::Block(..) | Stmt::Break(_) => return None,
            }
        }
        Some(())
    }

    fn branch(&mut self, condition: NodeId, truth: bool, body: &[Stmt]) -> Option<Stored> {
        self.conditions.push((condition, truth));
        self.stored.push(Stored::new());
        self.body(body)?;
        self.conditions.pop();
        self.stored.pop()
    }

    fn merge(&mut self, condition: NodeId, branches: [Stored; 2]) {
        let only_otherwise = branches[1].keys().filter(|place| !branches[0].contains_key(place));
        for place in branches[0].keys().chain(only_otherwise) {
            let [then, otherwise] =
                branches.each_ref().map(|stored| stored.get(place).copied().unwrap_or_else(|| self.contents(*place)));
            let chosen = self.select(condition, then, otherwise);
            self.store(*place, chosen);
        }
    }

    fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let ty = self.formula.nodes[then].1;
        if then == otherwise { then } else { self.node(Node::Select([condition, then, otherwise]), ty) }
    }

    fn inst(&mut self, value: Value) -> Option<()> {
        let ty = self.nest.ty(value);
        let node = match self.nest.inst(value) {
            Inst::Constant(bits) => self.node(Node::Constant(*bits), ty),
            Inst::Scalar(scalar) => self.node(Node::Scalar(*scalar), ty),
            Inst::Op(op, operands) => self.node(Node::Op(*op, operands.iter().map(|v| self.values[v]).collect()), ty),
            Inst::Cast(from) => self.node(Node::Cast(self.values[from]), ty),
            Inst::Select(operands) => self.node(Node::Select(operands.map(|operand| self.values[&operand])), ty),
            Inst::Load(array, indices) => self.place(*array, indices).map(|place| self.contents(place))?,
            Inst::Store(array, indices, new, None) => {
                let place = self.place(*array, indices)?;
                self.store(place, self.values[new]);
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
