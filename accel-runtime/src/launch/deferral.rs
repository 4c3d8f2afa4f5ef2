//! Decides whether a launch on the host waits in its queue, and makes of it something that can run later.
//!
//! Such a launch has a copy of its body and of each input. The owner of each of its arrays runs the queue before it lets
//! anything else at the elements, just as it would bring them home from a device.

use std::cell::Cell;
use std::ops::Range;

use accel_compiler::decline::Decline;
use accel_compiler::ir::Cover;
use accel_compiler::pipeline::Prepared;

use super::{BorrowedArray, Launch, traversal};
use crate::arrays::{Offload, Snapshot};
use crate::host::{self, Flavour, HostBody, MIN_PARALLEL_ACCESSES, Partials, QueuedLaunch, Traversal};
use crate::insight;
use crate::settings::{self, Fusion, Target};

/// After a launch that is worth a pass, this many more copy their inputs in case they can join one.
const LAUNCHES_TO_EXPECT: u8 = 64;
/// With more work than this for each byte of its arrays, a launch does not wait for memory.
const MAX_ACCESSES_PER_BYTE: u64 = 8;

thread_local!(static EXPECTED: Cell<u8> = const { Cell::new(0) });

/// Where the body of a launch finds its inputs. They are copied before the plan is known, in case the launch may wait.
pub(crate) struct Inputs {
    snapshot: Option<Snapshot>,
    /// The name of the first input that has no copy.
    in_place: Option<&'static str>,
}

impl Inputs {
    pub(crate) const IN_PLACE: Inputs = Inputs { snapshot: None, in_place: None };

    #[inline]
    pub(crate) fn for_next_launch() -> Inputs {
        let is_expected = EXPECTED.replace(EXPECTED.get().saturating_sub(1)) > 0;
        let is_forced = || matches!(settings::current(), Ok((Target::Auto | Target::Multicore, Fusion::Always)));
        Inputs { snapshot: (is_expected || is_forced()).then(Snapshot::default), in_place: None }
    }

    /// The address at which the body is to find an input: that of a copy if the launch may wait, or else its own.
    #[inline(always)]
    pub(crate) fn place<P: Offload + ?Sized>(&mut self, name: &'static str, input: &P) -> *const P {
        if self.snapshot.is_some() { self.copy(name, input) } else { input }
    }

    #[cold]
    fn copy<P: Offload + ?Sized>(&mut self, name: &'static str, input: &P) -> *const P {
        if let Inputs { snapshot: Some(snapshot), in_place: None } = self
            && let Some(copy) = input.accel_snapshot(snapshot)
        {
            return copy;
        }
        self.leave_in_place(name);
        input
    }

    #[inline]
    pub(crate) fn leave_in_place(&mut self, name: &'static str) {
        self.in_place.get_or_insert(name);
    }

    pub(crate) fn has_any_in_place(&self) -> bool {
        self.in_place.is_some()
    }
}

/// A body that has outlived its statement, with copies of all that it points to, except the elements of arrays.
struct LastingBody {
    body: *const dyn HostBody,
    _snapshot: Snapshot,
}

// SAFETY: another thread only calls the body, which is `Sync`. The copy of the body is never dropped.
unsafe impl Send for LastingBody {}
// SAFETY: a shared `LastingBody` only calls the body, which is `Sync`.
unsafe impl Sync for LastingBody {}

impl LastingBody {
    /// # Safety
    /// Each input of the body is in the snapshot.
    unsafe fn new(body: &dyn HostBody, mut snapshot: Snapshot) -> LastingBody {
        let copy = body.at(snapshot.bytes_of(body));
        // SAFETY: this only hides the lifetime from a raw pointer.
        let body = unsafe { std::mem::transmute::<*const (dyn HostBody + '_), *const dyn HostBody>(copy) };
        LastingBody { body, _snapshot: snapshot }
    }

    fn run(&self, chunk: Range<u64>, columns: Option<Range<i128>>, flavour: Flavour) {
        // SAFETY: the body is in the snapshot, and the owners keep the elements in place until the queue has run.
        unsafe { &*self.body }.run(chunk, flavour, Partials::of_columns(columns));
    }
}

impl Launch<'_, '_> {
    /// Whether even a tiny launch needs its plan, so that it can join waiting launches and not cut their pass short.
    #[inline]
    pub(super) fn may_join_queue(&self, fusion: Fusion) -> bool {
        self.inputs.snapshot.is_some()
            && (fusion == Fusion::Always || self.borrowed.iter().any(|array| array.owner.is_queued()))
    }

    /// Adds the launch to the host's queue. Returns false if it must run at once.
    #[inline]
    #[track_caller]
    pub(super) fn defer(&mut self, prepared: &Prepared, body: &dyn HostBody, fusion: Fusion) -> bool {
        let is_large = prepared.host_work >= MIN_PARALLEL_ACCESSES && host::exceeds_caches(prepared.bytes_used());
        let joins = || self.inputs.snapshot.is_some() && host::is_using(self.borrowed.iter().map(|it| it.owner.id));
        (is_large || fusion == Fusion::Always || joins()) && self.try_to_defer(prepared, body, fusion, is_large)
    }

    #[inline(never)]
    #[track_caller]
    fn try_to_defer(&mut self, prepared: &Prepared, body: &dyn HostBody, fusion: Fusion, is_large: bool) -> bool {
        let traversal = self.traversal(prepared, fusion);
        if is_large && traversal.is_ok() {
            EXPECTED.set(LAUNCHES_TO_EXPECT);
        }
        match traversal.and_then(|traversal| Ok((traversal, self.take_snapshot()?))) {
            Ok((traversal, snapshot)) => {
                self.push(prepared, traversal, (body, snapshot), fusion);
                true
            }
            Err(why) => {
                let (name, nest) = (self.nest.name, &prepared.program.nest);
                insight::inform(|| format!("{name} ran alone on the host: {}", why.describe(nest)));
                false
            }
        }
    }

    fn take_snapshot(&mut self) -> Result<Snapshot, Decline> {
        if let Some(name) = self.inputs.in_place {
            return Err(Decline::new(format!("`{name}` cannot be copied for later")));
        }
        self.inputs.snapshot.take().ok_or(Decline::new("no launch of late was worth a pass"))
    }

    #[track_caller]
    fn push(
        &self,
        prepared: &Prepared,
        traversal: Traversal,
        (body, snapshot): (&dyn HostBody, Snapshot),
        fusion: Fusion,
    ) {
        for array in self.borrowed.iter() {
            array.owner.before_queued_use(array.written);
        }
        // SAFETY: no input was left in place.
        let body = unsafe { LastingBody::new(body, snapshot) };
        let (scale, flavour) = (prepared.host_iterations / traversal.rows.iterations, self.flavour(prepared));
        let launch = QueuedLaunch {
            name: self.nest.name,
            traversal,
            fusion,
            work: prepared.host_work,
            bytes: prepared.bytes_used(),
            owners: self.borrowed.iter().map(|array| (array.owner.id, array.written)).collect(),
            body: Box::new(move |rows, columns| body.run(rows.start * scale..rows.end * scale, columns, flavour)),
        };
        host::push(launch);
    }

    /// The memory that each iteration touches, if the launch may wait and could gain by that.
    fn traversal(&self, prepared: &Prepared, fusion: Fusion) -> Result<Traversal, Decline> {
        let decline = |why: &'static str| Err(Decline::new(why));
        if fusion == Fusion::Never {
            return decline("fusion is switched off");
        }
        let shapes = Vec::from_iter(self.arrays().iter().map(|array| array.layout.shape()));
        let bands = prepared.bands(&self.signature.words, &shapes).map_err(Decline::clone)?;
        if let Some(overflow) = bands.overflow.as_ref().filter(|_| cfg!(debug_assertions)) {
            return Err(overflow.clone());
        }
        if let Some((name, why)) = self.borrowed.iter().find_map(|array| Some((array.name, array.obstacle()?))) {
            return Err(Decline::new(format!("`{name}` {why}")));
        }
        let notes = &prepared.program.nest.notes;
        if notes.has_wide_borrows && !self.has_separate_borrows() {
            return decline("it runs on one thread");
        }
        let is_busy = prepared.host_work / MAX_ACCESSES_PER_BYTE > prepared.bytes_used();
        if fusion == Fusion::Auto && prepared.host_work >= MIN_PARALLEL_ACCESSES && is_busy {
            return decline("arithmetic limits it, and not memory");
        }
        let traversal = traversal::of(bands, notes, self.borrowed);
        if host::fits_cache([&traversal].into_iter()) {
            return Ok(traversal);
        }
        match notes.slices.0.iter().find(|(_, cover)| **cover == Cover::All) {
            Some((array, _)) => Err(Decline::new(format!("it borrows a slice of `{}`", self.borrowed[*array].name))),
            None => decline("one iteration of its outermost loop spans more memory than a core's cache holds"),
        }
    }
}

impl BorrowedArray<'_> {
    /// Why the array's owner cannot vouch for its elements while a launch waits.
    fn obstacle(&self) -> Option<&'static str> {
        match self.layout.cell_shape() {
            // A write would give it new elements, and leave the old ones to an array with another owner.
            _ if self.layout.copies_on_write => Some("may share its elements with another array"),
            cell if cell.reaches_beyond_itself() => Some("has elements that point to other memory"),
            _ => None,
        }
    }
}
