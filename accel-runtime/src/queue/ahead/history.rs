//! Finds the round in which launches keep coming. It keeps no plan and no buffer alive.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use accel_compiler::Words;
use accel_compiler::pipeline::Prepared;
use smallvec::SmallVec;

use crate::gpu::DeviceLaunch;
use crate::insight::NestName;
use crate::memory::Buffer;
use crate::queue::{Launches, QueuedLaunch};
use crate::settings::Fusion;

/// The most launches in a round. Between rarer reductions the stencils fuse well enough by waiting in the queue.
pub(super) const MAX_PERIOD: usize = 12;

/// A period, and a digest of the plans in a round.
pub(super) type Key = (usize, usize);

/// All that decides what a launch does. The weak pointers keep anything else from getting those addresses.
struct Seen {
    name: NestName,
    prepared: Weak<Prepared>,
    scalars: Words,
    buffers: SmallVec<[Weak<Buffer>; 4]>,
    reduces: bool,
}

impl Seen {
    fn is_like(&self, other: &Seen) -> bool {
        self.prepared.ptr_eq(&other.prepared)
            && self.scalars == other.scalars
            && self.buffers.iter().map(Weak::as_ptr).eq(other.buffers.iter().map(Weak::as_ptr))
    }
}

#[derive(Default)]
pub(super) struct History {
    /// The recent launches, the latest first. The list is empty unless one of them reduces.
    launches: VecDeque<Seen>,
    /// For each period from 1, how many launches in a row were like the one that many before.
    repeats: [usize; MAX_PERIOD],
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.launches.clear();
        self.repeats = [0; MAX_PERIOD];
    }

    pub(super) fn add<'b>(
        &mut self,
        launch: &DeviceLaunch,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        reduces: bool,
    ) {
        let seen = Seen {
            name: launch.name,
            prepared: Arc::downgrade(launch.prepared),
            scalars: launch.scalars.into(),
            buffers: buffers.map(Arc::downgrade).collect(),
            reduces,
        };
        for (repeats, earlier) in self.repeats.iter_mut().zip(&self.launches) {
            *repeats = if seen.is_like(earlier) { *repeats + 1 } else { 0 };
        }
        self.launches.truncate(MAX_PERIOD - 1);
        self.launches.push_front(seen);
        if !self.launches.iter().any(|seen| seen.reduces) {
            self.clear();
        }
    }

    /// How many launches in a row, up to the latest, were like the one `period` before.
    pub(super) fn repeats(&self, period: usize) -> usize {
        self.repeats[period - 1]
    }

    /// The length of the round that has held for longest, if one with a reduction has come twice.
    pub(super) fn period(&self) -> Option<usize> {
        let shortest = self.launches.iter().position(|seen| seen.reduces)? + 1;
        let periods = (shortest..=MAX_PERIOD).rev().filter(|period| self.repeats(*period) >= *period);
        periods.max_by_key(|period| self.repeats(*period))
    }

    /// Tells a loop from others by its plans, whatever its arrays and wherever its round starts.
    pub(super) fn key(&self, period: usize) -> Key {
        let plans = self.launches.iter().take(period).map(|seen| seen.prepared.as_ptr().addr());
        (period, plans.fold(0, usize::wrapping_add))
    }

    /// The latest launch and the `count - 1` that would follow it, unless a plan or an array of theirs is gone.
    pub(super) fn forecast(&self, period: usize, count: usize, fusion: Fusion) -> Option<Launches> {
        let launch = |position: usize| {
            let Seen { name, prepared, scalars, buffers, .. } = &self.launches[(period - position % period) % period];
            let buffers = buffers.iter().map(Weak::upgrade).collect::<Option<_>>()?;
            Some(QueuedLaunch { name: *name, prepared: prepared.upgrade()?, scalars: scalars.clone(), buffers, fusion })
        };
        (0..count).map(launch).collect()
    }
}
