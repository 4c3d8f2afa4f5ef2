//! Tells each run of a scan what all earlier runs add, while those are still at work.
//!
//! A run posts its own sum as soon as it has counted, and the sum through itself once it knows that. It adds up the
//! posts before it, back to the nearest of the second kind. Blocks take runs by ticket, so each run that one waits for
//! has started, in whatever order the device starts blocks.

use super::lane;
use crate::ir::Fold;
use crate::ir::Type::{I32, U32, U64};
use crate::kernel_ir::{Bits, Builder, Builtin, Pointer, Space, Term, WARP};
use crate::schedule::arguments::Argument;
use crate::schedule::work::Work;

/// The bytes of an entry in the workspace. The first entry counts tickets, and then each run has a post for each total.
const ENTRY_BYTES: i64 = 16;
/// The kinds of post: a run's own sum, and the sum through that run.
/// Each word of a post has 32 bits of the sum with the kind above them, and is 0 until it is posted.
const OWN: i64 = 1;
const THROUGH: i64 = 2;

/// The size of a scan's workspace, which must start as zeros.
pub(in crate::schedule) fn workspace_bytes(runs: u64, totals: usize) -> u64 {
    (1 + runs * totals as u64) * ENTRY_BYTES as u64
}

pub(super) struct Ledger<'a> {
    code: &'a Builder,
    workspace: Term<'a>,
    totals: usize,
    /// The number of the block's run.
    pub(super) run: Term<'a>,
}

impl<'a> Ledger<'a> {
    /// Takes the block's run by ticket. The code ends in a barrier.
    pub(super) fn take_run(work: &Work<'a>, totals: usize) -> Self {
        let (code, workspace) = (work.code, work.read(U64, Argument::Workspace));
        let ticket = code.reserve_shared(4).pointer(Space::Shared, U32);
        let is_first = code.builtin(Builtin::ThreadX).eq(0);
        is_first.then(|| ticket.store(&[code.constant(U32, 1).fetch_and_fold(workspace, Fold::Sum)], None));
        code.barrier();
        Ledger { code, workspace, totals, run: ticket.load().reinterpret(I32) }
    }

    fn entry(&self, run: Term<'a>, total: usize) -> Pointer<'a> {
        let first = run.wide_mul_add(self.totals as i64 * ENTRY_BYTES, self.workspace);
        first.pointer(Space::Volatile, U64).offset((1 + total as i64) * ENTRY_BYTES)
    }

    /// Posts a `sum` of the block's run for one total. Only the first lane's `sum` counts.
    fn post(&self, total: usize, kind: i64, sum: Term<'a>) {
        let halves = match sum.ty.bytes() {
            8 => vec![sum.cast(U32), (sum >> 32).cast(U32)],
            _ => vec![sum.reinterpret(U32)],
        };
        let words = Vec::from_iter(halves.into_iter().map(|half| half.cast(U64) | (kind << 32)));
        self.entry(self.run, total).store(&words, Some(lane(self.code).eq(0)));
    }

    /// Has a whole warp post what its run adds to a total, and gives the first lane what the earlier runs add.
    pub(super) fn look_back(&self, total: usize, fold: Fold, own: Term<'a>) -> Term<'a> {
        let (code, ty) = (self.code, own.ty);
        let (nothing, join) = (Bits(fold.identity(ty)), |a: Term<'a>, b: Term<'a>| a.operation(fold.op(), &[b]));
        self.post(total, OWN, own);
        let (sum, watched) = (code.variable(ty, nothing), (self.run - 1 - lane(code).reinterpret(I32)).variable());
        code.repeat(|| {
            let (kind, posted) = (code.variable(U32, THROUGH), code.variable(ty, nothing));
            watched.get().ge(0).then_repeat(|| {
                let words = self.entry(watched.get(), total).load_vector(ty.bytes().div_ceil(4), None);
                let kinds = Vec::from_iter(words.iter().map(|word| (*word >> 32).cast(U32)));
                kind.set(kinds[0]);
                posted.set(match words[..] {
                    [low, high] => low.cast(U32).cast(U64) | (high << 32),
                    _ => words[0].cast(U32),
                });
                // Read again until there is a post, and both halves are of one kind: halves of two posts make no sum.
                kinds[0].eq(0) | kinds[0].ne(kinds[kinds.len() - 1])
            });
            let ends = kind.get().eq(THROUGH).ballot();
            let nearer = (code.constant(U32, 1) << lane(code)) - 1;
            sum.set(join(sum.get(), posted.get().only_if((ends & nearer).eq(0), nothing)));
            watched.increase(-(WARP as i64));
            ends.eq(0)
        });
        let distances = (0..WARP.ilog2()).map(|bit| 1 << bit);
        let before = distances.fold(sum.get(), |sum, lanes| join(sum, sum.shuffle(lanes)));
        self.post(total, THROUGH, join(before, own));
        before
    }
}
