//! Moves data: loads, stores, shared memory and shuffles.

use super::{Address, Builder, Builtin, Condition, Instruction, Space, Term, VECTOR_BYTES, Variable};
use crate::ir::Type;

/// More narrow elements than this are loaded as words, and then taken apart.
const MAX_VECTOR_LENGTH: usize = 4;

/// The address of elements of one type.
#[derive(Clone, Copy)]
pub(crate) struct Pointer<'a> {
    pub(super) base: Term<'a>,
    offset: i64,
    space: Space,
    pub(super) element: Type,
}

impl Builder {
    /// Sets aside some of the block's shared memory, and gives its address, which suits any vector.
    pub(crate) fn reserve_shared(&self, bytes: usize) -> Term<'_> {
        let offset = self.reserved_bytes.get();
        self.reserved_bytes.set(offset + bytes.next_multiple_of(VECTOR_BYTES));
        self.shared_bytes.set(self.shared_bytes.get().max(self.reserved_bytes.get()));
        self.builtin(Builtin::SharedMemory) + offset as i64
    }

    /// Frees all reserved shared memory for the code that follows, which must be run by other blocks.
    pub(crate) fn release_shared(&self) {
        self.reserved_bytes.set(0);
    }

    /// Waits for the block's other threads, all of which must reach this barrier.
    pub(crate) fn barrier(&self) {
        self.append(Instruction::Barrier);
    }
}

impl<'a> Term<'a> {
    /// Takes this term for an address in `space`.
    pub(crate) fn pointer(self, space: Space, element: Type) -> Pointer<'a> {
        Pointer { base: self, offset: 0, space, element }
    }

    /// A number that tells this term's register from the function's others.
    pub(crate) fn id(self) -> usize {
        self.reg.number
    }

    /// This term as the lane `lanes` further on has it. Past the warp's ends, a lane gets its own.
    pub(crate) fn shuffle(self, lanes: i64) -> Self {
        self.code.define(self.ty, |result| Instruction::Shuffle { result, value: self.reg, lanes })
    }
}

impl<'a> Condition<'a> {
    /// A bit for each lane in which this holds. Every lane of the warp must reach it.
    pub(crate) fn ballot(self) -> Term<'a> {
        self.code.define(Type::U32, |result| Instruction::Ballot { result, predicate: self.predicate })
    }
}

impl<'a> Pointer<'a> {
    /// The pointer that is this many bytes further on. That takes no instruction.
    pub(crate) fn offset(self, bytes: i64) -> Self {
        Pointer { offset: self.offset + bytes, ..self }
    }

    pub(super) fn address(self) -> Address {
        Address { space: self.space, base: self.base.reg, offset: self.offset }
    }

    pub(crate) fn load(self) -> Term<'a> {
        self.load_vector(1, None)[0]
    }

    /// Loads `count` elements, which are zero where `guard` is false.
    pub(crate) fn load_vector(self, count: usize, guard: Option<Condition<'a>>) -> Vec<Term<'a>> {
        let (code, ty) = (self.base.code, self.element);
        if count > MAX_VECTOR_LENGTH {
            let words = Pointer { element: Type::U32, ..self }.load_vector(count * ty.bytes() / 4, guard);
            let (shifts, mask) = ((0..32).step_by(ty.bits() as usize), (1 << ty.bits()) - 1);
            return words
                .iter()
                .flat_map(|word| shifts.clone().map(|shift| ((*word >> shift) & mask).cast(ty)))
                .collect();
        }
        let result = |_| match guard {
            Some(_) => code.variable(ty, 0).0,
            None => Term { code, reg: code.register(super::Class::of(ty)), ty },
        };
        let results: Vec<Term> = (0..count).map(result).collect();
        self.fill(results.iter().copied(), guard);
        results
    }

    /// Loads into variables, which keep their values where `guard` is false.
    pub(crate) fn load_into(self, variables: &[Variable<'a>], guard: Condition<'a>) {
        self.fill(variables.iter().map(|variable| variable.0), Some(guard));
    }

    fn fill(self, results: impl Iterator<Item = Term<'a>>, guard: Option<Condition<'a>>) {
        let (results, guard) = (results.map(|result| result.reg).collect(), guard.map(|guard| guard.predicate));
        self.base.code.append(Instruction::Load { ty: self.element, results, address: self.address(), guard });
    }

    /// Stores consecutive elements, unless `guard` is false.
    pub(crate) fn store(self, values: &[Term<'a>], guard: Option<Condition<'a>>) {
        let (values, guard) = (values.iter().map(|value| value.reg).collect(), guard.map(|guard| guard.predicate));
        self.base.code.append(Instruction::Store { ty: self.element, values, address: self.address(), guard });
    }

    pub(crate) fn prefetch(self, guard: Condition<'a>) {
        self.base.code.append(Instruction::Prefetch { address: self.address(), guard: guard.predicate });
    }
}
