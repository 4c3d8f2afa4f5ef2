//! How much a device holds at once, which decides between the schedules of a nest.

/// The size of a device, as the device reports it.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Capacity {
    /// How many multiprocessors the device has.
    pub multiprocessors: u32,
    /// The shared memory that all the blocks on one multiprocessor have together.
    pub shared_bytes: u32,
}

impl Capacity {
    /// The capacity of the device on which the schedules' thresholds were measured.
    pub const REFERENCE: Capacity = Capacity { multiprocessors: 132, shared_bytes: 228 << 10 };

    /// How many threads or blocks fill this device as well as `count` fill the reference.
    pub(super) fn scaled(self, count: u64) -> u64 {
        (count * u64::from(self.multiprocessors)).div_ceil(Capacity::REFERENCE.multiprocessors.into())
    }
}
