//! What makes each value differ from one iteration to another.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Inst, Nest, Stmt, Value, walk};

#[derive(Clone, Debug, Default)]
pub(crate) struct Causes {
    /// The loop variables that the value is computed from.
    pub(crate) loops: BTreeSet<Value>,
    /// Whether the value depends on an array, or the bounds of one of its `loops` are loaded or volatile.
    pub(crate) loaded: bool,
    /// Whether the value can differ even where the variables of its `loops` agree.
    pub(crate) volatile: bool,
    /// Whether the value depends on something that a sketch lacks.
    pub(crate) unknown: bool,
}

impl Causes {
    pub(super) fn of_all(nest: &Nest) -> Vec<Causes> {
        let mut bounds = HashMap::new();
        walk(&nest.body, &mut |stmt| {
            if let Stmt::For(range) = stmt {
                bounds.insert(range.index, vec![range.start, range.end]);
            }
        });
        let mut all: Vec<Causes> = Vec::new();
        for (value, inst) in nest.values() {
            let mut causes = Causes::default();
            for operand in bounds.remove(&value).unwrap_or_else(|| inst.operands()) {
                let operand = &all[operand.0];
                causes.loops.extend(&operand.loops);
                causes.loaded |= operand.loaded;
                causes.volatile |= operand.volatile;
                causes.unknown |= operand.unknown;
            }
            match inst {
                Inst::Index => {
                    (causes.loops, causes.loaded, causes.volatile) =
                        ([value].into(), causes.loaded || causes.volatile, false)
                }
                Inst::Load(array, _) => {
                    (causes.loaded, causes.volatile) = (true, causes.volatile || nest.writes(*array))
                }
                Inst::Read(_) | Inst::Running(..) | Inst::Peek(_) | Inst::Store(..) => causes.volatile = true,
                Inst::Unknown => (causes.volatile, causes.unknown) = (true, true),
                _ => {}
            }
            all.push(causes);
        }
        all
    }

    /// Whether the value follows from scalars and loop variables alone.
    pub(crate) fn is_computed(&self) -> bool {
        !self.loaded && !self.volatile
    }
}
