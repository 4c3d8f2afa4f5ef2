//! Estimates the device's work, in accesses as a plan counts them, and finds the nests that leave most of it idle.

use std::collections::BTreeMap;

use super::Note;
use crate::insight::NestName;

/// A GPU makes about this many accesses in the 4 microseconds that a launch takes.
pub(super) const LAUNCH_COST: u64 = 1 << 21;
const BYTES_PER_ACCESS: u64 = 4;
/// A shorter iteration ends too soon for idle multiprocessors to matter, and is not worth cutting up.
const MIN_WORK_OF_LONG_ITERATION: u64 = 128;
/// The host does this much work in less than the time of one launch.
const MAX_TINY_WORK: u64 = 1 << 14;
/// Fewer tiny launches cost less than a millisecond.
const MIN_TINY_LAUNCHES: u64 = 100;
const WARP: u64 = 32;

/// How one launch is spread over a device.
#[derive(Clone, Copy)]
pub(crate) struct LaunchSize {
    /// The iterations that run in parallel.
    pub(crate) iterations: u64,
    pub(crate) work: u64,
    pub(crate) blocks: u32,
    pub(crate) multiprocessors: u32,
}

/// The launches of one nest that have too few iterations to fill the device.
struct Narrow {
    last: LaunchSize,
    /// For long iterations, the work as if the idle multiprocessors did as much as the others. For short ones, a count.
    weight: u64,
}

#[derive(Default)]
pub(super) struct Load {
    launches: u64,
    /// Two estimates of all work. A fused launch is known only by its bytes, which say nothing of arithmetic.
    by_bytes: u64,
    by_plans: u64,
    /// The work of the largest launch.
    largest: u64,
    /// The nests whose few iterations are long, and those whose few iterations are short.
    long: BTreeMap<String, Narrow>,
    tiny: BTreeMap<String, Narrow>,
}

impl Load {
    /// Counts a launch, fused or not.
    pub(super) fn add_bytes(&mut self, bytes: u64) {
        let work = bytes / BYTES_PER_ACCESS;
        (self.launches, self.by_bytes, self.largest) =
            (self.launches + 1, self.by_bytes + work, self.largest.max(work));
    }

    pub(super) fn add_launch(
        &mut self,
        nest: NestName,
        size @ LaunchSize { iterations, work, blocks, multiprocessors }: LaunchSize,
        is_the_users: bool,
    ) {
        (self.by_plans, self.largest) = (self.by_plans.saturating_add(work), self.largest.max(work));
        let (nests, weight) = match () {
            // A `serial` block has one iteration on purpose.
            () if !is_the_users || iterations <= 1 || blocks >= multiprocessors => return,
            () if work / iterations >= MIN_WORK_OF_LONG_ITERATION => {
                (&mut self.long, work.saturating_mul((multiprocessors / blocks.max(1)).into()))
            }
            () if iterations < WARP * u64::from(multiprocessors) => (&mut self.tiny, 1),
            () => return,
        };
        let narrow = nests.entry(nest.to_string()).or_insert(Narrow { last: size, weight: 0 });
        *narrow = Narrow { last: size, weight: narrow.weight.saturating_add(weight) };
    }

    fn work(&self) -> u64 {
        self.by_bytes.max(self.by_plans)
    }

    /// How long the device was busy, launches included, counted in accesses.
    pub(super) fn cost(&self) -> u64 {
        self.work().saturating_add(self.launches.saturating_mul(LAUNCH_COST))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = Note> {
        let note = |(nest, Narrow { last, .. }): (&String, &Narrow), help: &str| {
            let LaunchSize { iterations, blocks, multiprocessors, .. } = last;
            let spread = format!("its {iterations} keep at most {blocks} of {multiprocessors} multiprocessors busy");
            Note {
                finding: format!("{nest} has too few iterations to fill the GPU: {spread}"),
                helps: vec![help.to_owned()],
            }
        };
        // A small nest beside large ones, such as a boundary's, is right where it is.
        let long = self.long.iter().filter(|(_, narrow)| narrow.weight >= self.work() / 4);
        let is_all_tiny = self.largest <= MAX_TINY_WORK;
        let tiny = self.tiny.iter().filter(|(_, narrow)| is_all_tiny && narrow.weight >= MIN_TINY_LAUNCHES);
        let (cut, stay) = (
            "cut the work of each iteration into pieces, and let the parallel loop go over those",
            "run a problem of this size on the host, with `ACC_DEVICE_TYPE=multicore` or an `if` clause on every nest",
        );
        let tiny = tiny.max_by_key(|(_, narrow)| narrow.weight).map(|nest| note(nest, stay));
        long.map(move |nest| note(nest, cut)).chain(tiny)
    }
}
