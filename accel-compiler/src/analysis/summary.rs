//! Lists the loops of a nest, the instructions that touch memory or can fail, and what holds where they run.

use std::collections::{BTreeMap, HashMap};

use super::Linears;
use crate::ir::{ArrayId, Fold, For, Inst, Nest, Op, Stmt, Type, Value, walk};

/// Bounds the work of taking a condition apart.
const MAX_CONDITIONS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// The header of each `for`, by its variable.
    pub(crate) loops: BTreeMap<Value, Counted>,
    /// Whether some loop is not [uniform](Counted::is_uniform).
    pub(crate) has_varying_bounds: bool,
    pub(crate) accesses: Vec<Access>,
    /// The instructions that can fail besides the accesses: each division of integers, and each [`Inst::Require`].
    pub(crate) tests: Vec<Value>,
    /// The tree of contexts. Each comes after its parent, and no later than the first value that is in it.
    pub(crate) contexts: Vec<Context>,
    /// The context of each value. A loop's variable is in the context around the loop.
    pub(crate) context_ids: Vec<usize>,
}

/// The header of a `for`.
#[derive(Debug)]
pub(crate) struct Counted {
    pub(crate) index: Value,
    pub(crate) start: Value,
    pub(crate) end: Value,
    pub(crate) inclusive: bool,
    /// Whether the loop's bounds are the same throughout a launch.
    pub(crate) is_uniform: bool,
}

#[derive(Debug)]
pub(crate) struct Access {
    pub(crate) site: Value,
    pub(crate) array: ArrayId,
    pub(crate) indices: Vec<Value>,
    pub(crate) writes: bool,
    pub(crate) atomic: Option<Fold>,
    /// Whether it is a load of what the same iteration has just stored, and so needs no earlier contents.
    pub(crate) forwarded: bool,
}

/// A stretch of statements in which the same facts hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) parent: usize,
    /// What holds here besides what holds in the parent.
    pub(crate) facts: Vec<Fact>,
    /// The condition that the `facts` follow from, with its truth. `None` if they come from a loop's bounds.
    pub(crate) condition: Option<(Value, bool)>,
    /// After a branch that may jump, the contexts in which its two sides end. One of them holds.
    pub(crate) sides: Option<[usize; 2]>,
    /// The variables of the `for` loops around the context, the outermost first.
    pub(crate) loops: Vec<Value>,
    /// False only if the `loops` span a box, and the context runs at each point of that box.
    pub(crate) conditional: bool,
    /// How many `Repeat` loops are around the context.
    pub(crate) repeats: u32,
    /// About how many machine instructions the context's own statements take.
    pub(crate) cost: u64,
}

impl Context {
    pub(crate) const ACCESS_COST: u64 = 4;
}

/// A comparison that holds between two integers. Its relation is `Lt`, `Le` or `Ne`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fact {
    pub(crate) left: Value,
    pub(crate) relation: Op,
    pub(crate) right: Value,
}

/// The facts that follow if `condition` has this truth.
pub(crate) fn facts_of(nest: &Nest, condition: Value, truth: bool) -> Vec<Fact> {
    let (mut facts, mut open) = (Vec::new(), vec![(condition, truth)]);
    for _ in 0..MAX_CONDITIONS {
        let Some((condition, truth)) = open.pop() else { break };
        let is_ruled_out = |branch: &Value| nest.constant(*branch) == Some((!truth).into());
        match (nest.inst(condition), truth) {
            (Inst::Constant(_), _) if is_ruled_out(&condition) => {
                facts.push(Fact { left: condition, relation: Op::Ne, right: condition });
            }
            (Inst::Op(Op::Not, operands), _) => open.push((operands[0], !truth)),
            (Inst::Op(Op::And, both), true) | (Inst::Op(Op::Or, both), false) => {
                open.extend([(both[1], truth), (both[0], truth)]);
            }
            (Inst::Select([test, then, otherwise]), _) if is_ruled_out(otherwise) => {
                open.extend([(*then, truth), (*test, true)])
            }
            (Inst::Select([test, then, otherwise]), _) if is_ruled_out(then) => {
                open.extend([(*otherwise, truth), (*test, false)])
            }
            (Inst::Op(op, sides), _) if sides.len() == 2 && nest.ty(sides[0]).is_integer() => {
                let fact = |relation: Op, left: usize| Fact { left: sides[left], relation, right: sides[1 - left] };
                match op.relation(truth) {
                    Some((Op::Eq, _)) => facts.extend([fact(Op::Le, 0), fact(Op::Le, 1)]),
                    Some((relation, left)) => facts.push(fact(relation, left)),
                    None => {}
                }
            }
            _ => {}
        }
    }
    facts
}

impl Summary {
    pub(super) fn new(nest: &Nest, linears: &Linears) -> Summary {
        let summary = Summary {
            contexts: vec![Context::default()],
            context_ids: vec![0; nest.insts.len()],
            ..Summary::default()
        };
        let mut lister = Lister { nest, linears, summary, certain_stores: HashMap::new(), jumps: 0 };
        lister.body(&nest.body, 0);
        lister.summary
    }

    pub(crate) fn context(&self, value: Value) -> &Context {
        &self.contexts[self.context_ids[value.0]]
    }

    /// The context of a value and each one around that, the nearest first.
    pub(crate) fn contexts_around(&self, value: Value) -> impl Iterator<Item = &Context> {
        self.contexts_between(self.context_ids[value.0], 0)
    }

    /// The `inner` context and those around it, up to but not including the `outer` one.
    pub(super) fn contexts_between(&self, inner: usize, outer: usize) -> impl Iterator<Item = &Context> {
        let ids = std::iter::successors(Some(inner), |id| Some(self.contexts[*id].parent));
        ids.take_while(move |id| *id > outer).map(|id| &self.contexts[id])
    }
}

struct Lister<'a> {
    nest: &'a Nest,
    linears: &'a Linears,
    summary: Summary,
    /// The loops around the unconditional stores so far, by their arrays and indices.
    certain_stores: HashMap<(ArrayId, &'a [Value]), Vec<Value>>,
    /// How many breaks have been listed so far.
    jumps: usize,
}

impl Lister<'_> {
    fn inside(&mut self, parent: usize, facts: Vec<Fact>, conditional: bool) -> usize {
        let outer = &self.summary.contexts[parent];
        let conditional = conditional || outer.conditional;
        let (loops, repeats) = (outer.loops.clone(), outer.repeats);
        self.summary.contexts.push(Context { parent, facts, conditional, loops, repeats, ..Context::default() });
        self.summary.contexts.len() - 1
    }

    fn given(&mut self, parent: usize, (condition, truth): (Value, bool), conditional: bool) -> usize {
        let inner = self.inside(parent, facts_of(self.nest, condition, truth), conditional);
        self.summary.contexts[inner].condition = Some((condition, truth));
        inner
    }

    /// Lists `body`, and gives the context at its end. `None` if that end is never reached.
    fn body(&mut self, body: &[Stmt], mut context: usize) -> Option<usize> {
        let mut ends = true;
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => {
                    self.inst(*value, context);
                    if let Inst::Require(condition, _) | Inst::Assume(condition) = self.nest.inst(*value) {
                        context = self.given(context, (*condition, true), false);
                        ends &= self.nest.constant(*condition) != Some(0);
                    }
                }
                Stmt::If(condition, then, otherwise) => {
                    let jumps = self.jumps;
                    let [then, otherwise] = [(then, true), (otherwise, false)].map(|(branch, truth)| {
                        let inner = self.given(context, (*condition, truth), true);
                        self.body(branch, inner)
                    });
                    context = then.xor(otherwise).unwrap_or(context);
                    if let (Some(then), Some(otherwise), true) = (then, otherwise, self.jumps > jumps) {
                        context = self.inside(context, Vec::new(), false);
                        self.summary.contexts[context].sides = Some([then, otherwise]);
                    }
                    ends &= then.or(otherwise).is_some();
                }
                Stmt::For(range) => self.counted_loop(range, context),
                Stmt::Repeat(body) => {
                    let inner = self.inside(context, Vec::new(), true);
                    self.summary.contexts[inner].repeats += 1;
                    self.body(body, inner);
                    ends = false;
                }
                Stmt::Block(label, body) => {
                    let mut is_left = false;
                    walk(body, &mut |stmt| is_left |= *stmt == Stmt::Break(*label));
                    self.summary.context_ids[label.0] = context;
                    let inner = self.inside(context, Vec::new(), is_left);
                    self.body(body, inner);
                }
                Stmt::Break(_) => (ends, self.jumps) = (false, self.jumps + 1),
            }
        }
        ends.then_some(context)
    }

    fn counted_loop(&mut self, range: &For, context: usize) {
        let For { index, start, end, inclusive, .. } = *range;
        let is_uniform = self.linears.is_uniform(start) && self.linears.is_uniform(end);
        self.summary.loops.insert(index, Counted { index, start, end, inclusive, is_uniform });
        self.summary.has_varying_bounds |= !is_uniform;
        self.summary.context_ids[index.0] = context;
        let below_end = Fact { left: index, relation: if inclusive { Op::Le } else { Op::Lt }, right: end };
        let inner =
            self.inside(context, vec![Fact { left: start, relation: Op::Le, right: index }, below_end], !is_uniform);
        self.summary.contexts[inner].loops.push(index);
        self.body(&range.body, inner);
    }

    fn inst(&mut self, site: Value, id: usize) {
        let (nest, context) = (self.nest, &mut self.summary.contexts[id]);
        self.summary.context_ids[site.0] = id;
        context.cost += match nest.inst(site) {
            Inst::Op(op, _) if nest.ty(site) != Type::USIZE => op.slots().into(),
            Inst::Load(..) | Inst::Store(..) | Inst::Reduce(..) | Inst::Peek(_) | Inst::Poke(_) => Context::ACCESS_COST,
            Inst::Print(..) => Context::ACCESS_COST,
            _ => 0,
        };
        let (array, indices, atomic) = match nest.inst(site) {
            Inst::Load(array, indices) => (*array, indices, None),
            Inst::Store(array, indices, _, atomic) => (*array, indices, *atomic),
            inst if nest.divides(site) || matches!(inst, Inst::Require(..)) => return self.summary.tests.push(site),
            _ => return,
        };
        let writes = matches!(nest.inst(site), Inst::Store(..));
        let stored_in = self.certain_stores.get(&(array, indices));
        let forwarded = !writes && stored_in.is_some_and(|loops| context.loops.starts_with(loops));
        if writes && atomic.is_none() && !context.conditional {
            self.certain_stores.insert((array, indices), context.loops.clone());
        }
        self.summary.accesses.push(Access { site, array, indices: indices.clone(), writes, atomic, forwarded });
    }
}
