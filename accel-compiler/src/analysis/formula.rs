//! The body of a nest as expressions with no control flow, which vector schedules need.
//!
//! Both sides of an `if` are computed, so a formula serves only launches that need no check.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{AccessMap, Bend, Causes, Linear, Linears, Poly, first_failing_pair};
use crate::decline::Decline;
use crate::ir::{ArrayId, Inst, Nest, Op, ScalarId, Stmt, Type, Value};

pub(crate) type NodeId = usize;

pub(crate) const NOT_AFFINE: &str = "has an index that is not affine in the variables of the loops";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u64),
    Scalar(ScalarId),
    /// The variable of a level, counted from the outermost.
    Level(usize),
    /// What the element of one of the maps held before the iteration.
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

    /// Whether, on integers, the low bits of the node's result depend only on the low bits of its operands. The
    /// operands' types may then differ from the node's.
    pub(crate) fn is_modular(&self) -> bool {
        matches!(self, Node::Op(Op::Add | Op::Sub | Op::Mul, _))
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

#[derive(Debug, Default)]
pub(crate) struct Formula {
    /// Each node with its type. Operands come before their users, and every node is used.
    pub(crate) nodes: Vec<(Node, Type)>,
    /// The distinct elements that an iteration uses. There is at least one. Where a cell has several numbers, a map
    /// has one more subscript than its array has axes, and that is a constant.
    pub(crate) maps: Vec<AccessMap<Poly>>,
    /// For each map, the terms of its indices that are not affine. Only an array that is not written may have any.
    pub(crate) bends: Vec<Vec<Bend>>,
    /// The first access through each map.
    pub(crate) sites: Vec<Value>,
    /// All the accesses through each map.
    pub(crate) accesses: Vec<Vec<Value>>,
    /// Values that were widened on the way to an index. The maps hold only if none of them wraps.
    pub(crate) widened: BTreeSet<Value>,
    /// The value that each written element ends with, in the order of the maps.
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
    pub(super) fn new(nest: &Nest, causes: &[Causes], linears: &Linears, levels: &[Value]) -> Result<Formula, Decline> {
        let (formula, known, map_ids, values, conditions) = Default::default();
        let stored = vec![Stored::new()];
        let mut flattener =
            Flattener { nest, causes, linears, levels, formula, known, map_ids, values, conditions, stored };
        flattener.body(&nest.body)?;
        let mut formula = flattener.formula;
        formula.stores = flattener.stored.into_iter().flatten().collect();
        if formula.maps.is_empty() || formula.stores.is_empty() && formula.reductions.is_empty() {
            return Err(Decline::new(if formula.maps.is_empty() { "it uses no array" } else { "it has no effect" }));
        }
        match formula.first_alias() {
            Some(map) => Err(Decline::at(formula.sites[map], "may be an element that its iteration also writes")),
            None => Ok(formula.without_dead_nodes().with_late_wrapping()),
        }
    }

    /// The first access that has a bend or whose cell has several numbers, and a phrase that says which.
    pub(crate) fn first_irregular(&self, nest: &Nest) -> Option<(Value, &'static str)> {
        let irregularity = |id: usize| match nest.arrays[self.maps[id].array.0].parts {
            _ if !self.bends[id].is_empty() => Some((self.sites[id], NOT_AFFINE)),
            1 => None,
            _ => Some((self.sites[id], "has elements of several numbers")),
        };
        (0..self.maps.len()).find_map(irregularity)
    }

    /// A map that may give the same element as a different, written one does in the same iteration.
    fn first_alias(&self) -> Option<usize> {
        let constants = |id: usize| self.maps[id].subscripts.iter().map(|index| index.offset.constant_part());
        let alias_in = |array: ArrayId| {
            let is_of_array = |id: &usize| self.maps[*id].array == array;
            let written = self.stores.iter().map(|(id, _)| *id).filter(is_of_array).collect();
            let lists = [written, (0..self.maps.len()).filter(is_of_array).collect()];
            first_failing_pair(lists, |id| constants(id).collect::<Vec<_>>(), |ids| self.are_distinct(ids))
        };
        let arrays: BTreeSet<ArrayId> = self.stores.iter().map(|(id, _)| self.maps[*id].array).collect();
        arrays.into_iter().find_map(alias_in).map(|[_, other]| other)
    }

    /// Whether each map of one list is a constant distance from each other map of the other list.
    fn are_distinct(&self, ids: [&[usize]; 2]) -> bool {
        let (subscripts, first) = (|id: &usize| &self.maps[*id].subscripts, &self.maps[ids[0][0]].subscripts);
        let is_comparable = |axis: &usize| {
            ids.into_iter().flatten().all(|id| subscripts(id)[*axis].distance_from(&first[*axis]).is_some())
        };
        let axes: Vec<usize> = (0..first.len()).filter(is_comparable).collect();
        let position = |id| axes.iter().map(|axis| subscripts(id)[*axis].offset.constant_part()).collect::<Vec<_>>();
        let mut occupants = HashMap::<_, Vec<usize>>::new();
        ids[1].iter().for_each(|id| occupants.entry(position(id)).or_default().push(*id));
        ids[0].iter().all(|id| occupants.get(&position(id)).is_none_or(|others| *others == [*id]))
    }

    /// Gives the type `u32` to each narrow sum or product that only other sums and products use. The last of such a
    /// chain keeps its type, and so wraps once for them all.
    fn with_late_wrapping(mut self) -> Formula {
        let mut is_exact: Vec<bool> =
            self.nodes.iter().map(|(node, ty)| !node.is_modular() || !ty.is_integer() || ty.bytes() >= 4).collect();
        let users = self.nodes.iter().filter(|(node, _)| !node.is_modular()).flat_map(|(node, _)| node.operands());
        users
            .chain(self.stores.iter().chain(&self.reductions).map(|(_, node)| node))
            .for_each(|id| is_exact[*id] = true);
        self.nodes.iter_mut().zip(is_exact).filter(|(_, is_exact)| !is_exact).for_each(|((_, ty), _)| *ty = Type::U32);
        self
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

/// What a stretch of the body has written through each map.
type Stored = BTreeMap<usize, NodeId>;

/// Turns branches into choices between values.
struct Flattener<'a> {
    nest: &'a Nest,
    causes: &'a [Causes],
    linears: &'a Linears,
    levels: &'a [Value],
    formula: Formula,
    known: HashMap<(Node, Type), NodeId>,
    map_ids: BTreeMap<(AccessMap<Poly>, Vec<Bend>), usize>,
    values: HashMap<Value, NodeId>,
    /// The condition of each branch around this point, with the truth that it has in that branch.
    conditions: Vec<(NodeId, bool)>,
    /// What the body has stored so far, and then what each branch around this point has.
    stored: Vec<Stored>,
}

impl Flattener<'_> {
    fn node(&mut self, node: Node, ty: Type) -> NodeId {
        *self.known.entry((node, ty)).or_insert_with_key(|new| {
            self.formula.nodes.push(new.clone());
            self.formula.nodes.len() - 1
        })
    }

    fn map(&mut self, site: Value, array: ArrayId, indices: &[Value]) -> Result<usize, Decline> {
        if self.nest.arrays[array.0].parts > 1 && self.nest.constant(indices[indices.len() - 1]).is_none() {
            return Err(Decline::at(site, "picks one of the numbers in an element by a variable"));
        }
        let (mut forms, mut bends) = (Vec::<Linear>::new(), Vec::new());
        for (axis, form) in indices.iter().filter_map(|index| self.linears.of(*index)).enumerate() {
            let (terms, bent) = form.terms.clone().into_iter().partition(|(atom, _)| self.levels.contains(atom));
            forms.push(Linear { terms, ..form.clone() });
            bends.extend(bent.into_iter().map(|(value, step)| Bend { axis, value, step }));
        }
        if !bends.is_empty() && !indices.iter().all(|index| self.causes[index.0].is_computed()) {
            return Err(Decline::at(site, "has an index that depends on data"));
        }
        let map = AccessMap::new(array, &forms.iter().collect::<Vec<_>>(), self.levels);
        let map = map.filter(|_| bends.is_empty() || !self.nest.writes(array)).ok_or(Decline::at(site, NOT_AFFINE))?;
        self.formula.widened.extend(forms.iter().flat_map(|form| &form.widened));
        let id = *self.map_ids.entry((map, bends)).or_insert_with_key(|(map, bends)| {
            self.formula.maps.push(map.clone());
            self.formula.bends.push(bends.clone());
            self.formula.sites.push(site);
            self.formula.accesses.push(Vec::new());
            self.formula.maps.len() - 1
        });
        self.formula.accesses[id].push(site);
        Ok(id)
    }

    fn contents(&mut self, map: usize) -> NodeId {
        let ty = self.nest.element(self.formula.maps[map].array);
        let latest = self.stored.iter().rev().find_map(|stored| stored.get(&map).copied());
        latest.unwrap_or_else(|| self.node(Node::Load(map), ty))
    }

    fn store(&mut self, map: usize, node: NodeId) {
        self.stored.last_mut().expect("the body has an entry").insert(map, node);
    }

    fn body(&mut self, body: &[Stmt]) -> Result<(), Decline> {
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => self.inst(*value)?,
                Stmt::If(condition, then, otherwise) => {
                    let condition = self.values[condition];
                    let branches = [self.branch(condition, true, then)?, self.branch(condition, false, otherwise)?];
                    self.merge(condition, branches);
                }
                Stmt::For(range) => {
                    let level = self.levels.iter().position(|level| *level == range.index);
                    let level = level.ok_or(Decline::at(range.index, "has a loop that runs in order"))?;
                    if !self.linears.is_uniform(range.start) || !self.linears.is_uniform(range.end) {
                        return Err(Decline::at(range.index, "has a loop whose bounds differ between iterations"));
                    }
                    let node = self.node(Node::Level(level), self.nest.ty(range.index));
                    self.values.insert(range.index, node);
                    self.body(&range.body)?;
                }
                Stmt::Block(label, body) if matches!(body.last(), Some(Stmt::Repeat(_))) => {
                    return Err(Decline::at(*label, "has a `while` or a `loop`"));
                }
                Stmt::Block(label, _) | Stmt::Break(label) => {
                    return Err(Decline::at(*label, "starts code that a `break`, a `continue` or a `return` leaves"));
                }
                Stmt::Repeat(_) => return Err(Decline::new("it has a `while` or a `loop`")),
            }
        }
        Ok(())
    }

    fn branch(&mut self, condition: NodeId, truth: bool, body: &[Stmt]) -> Result<Stored, Decline> {
        self.conditions.push((condition, truth));
        self.stored.push(Stored::new());
        self.body(body)?;
        self.conditions.pop();
        Ok(self.stored.pop().expect("the branch has an entry"))
    }

    fn merge(&mut self, condition: NodeId, branches: [Stored; 2]) {
        let only_otherwise = branches[1].keys().filter(|map| !branches[0].contains_key(map));
        for map in branches[0].keys().chain(only_otherwise) {
            let [then, otherwise] =
                branches.each_ref().map(|stored| stored.get(map).copied().unwrap_or_else(|| self.contents(*map)));
            let chosen = self.select(condition, then, otherwise);
            self.store(*map, chosen);
        }
    }

    fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let ty = self.formula.nodes[then].1;
        let is = |node: NodeId, truth: bool| self.formula.nodes[node] == (Node::Constant(truth.into()), Type::Bool);
        let node = match then == otherwise {
            true => return then,
            false if is(then, true) => Node::Op(Op::Or, vec![condition, otherwise]),
            false if is(otherwise, false) => Node::Op(Op::And, vec![condition, then]),
            false => Node::Select([condition, then, otherwise]),
        };
        self.node(node, ty)
    }

    fn inst(&mut self, value: Value) -> Result<(), Decline> {
        let ty = self.nest.ty(value);
        let node = match self.nest.inst(value) {
            Inst::Constant(bits) => self.node(Node::Constant(*bits), ty),
            Inst::Scalar(scalar) => self.node(Node::Scalar(*scalar), ty),
            Inst::Op(op, operands) => self.node(Node::Op(*op, operands.iter().map(|v| self.values[v]).collect()), ty),
            Inst::Cast(from) => self.node(Node::Cast(self.values[from]), ty),
            Inst::Select([condition, then, otherwise]) => {
                self.select(self.values[condition], self.values[then], self.values[otherwise])
            }
            Inst::Load(array, indices) => self.map(value, *array, indices).map(|map| self.contents(map))?,
            Inst::Store(array, indices, new, None) => {
                return self.map(value, *array, indices).map(|map| self.store(map, self.values[new]));
            }
            Inst::Reduce(accumulator, term) => {
                let nothing = self.node(Node::Constant(self.nest.accumulators[*accumulator].0.identity(ty)), ty);
                let term = self.conditions.clone().into_iter().fold(self.values[term], |term, (condition, truth)| {
                    if truth { self.select(condition, term, nothing) } else { self.select(condition, nothing, term) }
                });
                self.formula.reductions.push((*accumulator, term));
                return Ok(());
            }
            // An assignment is no reason to decline: its variable matters only once it is read,
            // and its loop is the better reason.
            Inst::Require(..) | Inst::Assume(_) | Inst::Assign(..) => return Ok(()),
            Inst::Store(..) => return Err(Decline::at(value, "is updated atomically")),
            Inst::Read(_) => return Err(Decline::at(value, "uses a variable that a loop may change")),
            Inst::Running(..) => return Err(Decline::at(value, "reads a running total")),
            Inst::Scratch(..) | Inst::Peek(_) | Inst::Poke(_) => return Err(Decline::at(value, "uses scratch")),
            Inst::Print(..) => return Err(Decline::at(value, "prints")),
            Inst::Unknown => return Err(Decline::at(value, "has types that are not known yet")),
            Inst::Index | Inst::Label => unreachable!("a loop or a block defines {value}"),
        };
        self.values.insert(value, node);
        Ok(())
    }
}
