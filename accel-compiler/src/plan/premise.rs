//! What a plan takes for granted of the data, and the nest that checks it on a device.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::ir::{Array, ArrayId, For, Inst, Nest, Notes, Op, Scalar, ScalarId, Site, Stmt, Type, Value};

/// The assumption that some elements of a list of integers never fall, and are all from 0 to a limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Premise {
    /// The list of integers, which the nest does not write.
    pub array: ArrayId,
    /// The indices of all the elements that the launch may load.
    pub indices: Range<usize>,
    /// The most that an element may be.
    pub limit: i64,
}

impl Premise {
    /// Whether an element satisfies the premise, given the next one. The last element is its own next.
    #[inline]
    pub fn allows(&self, element: i64, next: i64) -> bool {
        (0 <= element) & (element <= next) & (next <= self.limit)
    }

    /// The words of a launch of the premise's [`inspection`](crate::pipeline::inspection).
    pub fn words(&self) -> [u64; 3] {
        [self.indices.start as u64, self.indices.end as u64, self.limit as u64]
    }

    /// A nest that fails a check unless a premise about `array` holds. It has no other array.
    pub(crate) fn inspection(of: &Nest, array: ArrayId) -> Nest {
        let (array, root) = (Array { exclusive: false, ..of.arrays[array.0].clone() }, of.root().index);
        let mut nest = Nest {
            name: format!("{} offsets", of.name),
            scalars: (0..3).map(Scalar::Word).collect(),
            notes: Notes { file: of.notes.file.clone(), leaves: vec![[0, 0]], ..Notes::default() },
            ..Nest::default()
        };
        let mut add = |inst: Inst, ty: Type| {
            nest.insts.push((inst, ty));
            Value(nest.insts.len() - 1)
        };
        let [start, end] = [0, 1].map(|id| add(Inst::Scalar(ScalarId(id)), Type::USIZE));
        let one = add(Inst::Constant(1), Type::USIZE);
        let last = add(Inst::Op(Op::Sub, vec![end, one]), Type::USIZE);
        let [least, most] = [Inst::Constant(0), Inst::Scalar(ScalarId(2))].map(|inst| add(inst, Type::I64));
        let index = add(Inst::Index, Type::USIZE);
        let following = add(Inst::Op(Op::Add, vec![index, one]), Type::USIZE);
        let following = add(Inst::Op(Op::Min, vec![following, last]), Type::USIZE);
        let loads = [index, following].map(|at| add(Inst::Load(ArrayId(0), vec![at]), array.element));
        let [element, next] = loads.map(|load| add(Inst::Cast(load), Type::I64));
        let tests = [[least, element], [element, next], [next, most]].map(|sides| {
            let holds = add(Inst::Op(Op::Le, sides.into()), Type::Bool);
            add(Inst::Require(holds, Vec::new()), Type::Bool)
        });

        let site = Site::named(&array.name);
        nest.origins = loads.into_iter().chain(tests).map(|value| (value, site.clone())).collect();
        nest.notes.lines = BTreeMap::from_iter(nest.values().map(|(value, _)| (value, of.line(root))));
        let statements = |values: Range<usize>| Vec::from_iter(values.map(|value| Stmt::Inst(Value(value))));
        let body = statements(index.0 + 1..nest.insts.len());
        nest.body = statements(0..index.0);
        nest.body.push(Stmt::For(For { index, start, end, inclusive: false, unordered_sums: Vec::new(), body }));
        Nest { arrays: vec![array], ..nest }
    }
}
