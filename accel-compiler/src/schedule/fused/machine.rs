//! The properties of a device that schedules depend on.

use super::round_up;
use crate::kernel_ir::WARP;

/// A multiprocessor is this many parts, each of which holds its own warps and issues one instruction a cycle.
pub(super) const SCHEDULERS: i64 = 4;
/// The most registers that an instruction can name.
const MAX_REGISTERS: i64 = 255;
/// A thread's registers are allotted in groups of this many.
const REGISTER_GROUP: i64 = 8;
/// How long a load takes while memory is busy.
const LOADED_LATENCY_SECONDS: f64 = 0.9e-6;

/// What the device reports of itself.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// How many multiprocessors the device has.
    pub multiprocessors: u32,
    /// The 32-bit registers in a multiprocessor.
    pub registers: u32,
    /// The shared memory that a block may have.
    pub shared_bytes: u32,
    /// The size of the cache in front of the device's memory.
    pub cache_bytes: u32,
    /// The clock rate of a multiprocessor.
    pub cycles_per_second: f64,
    /// The peak bandwidth of the device's memory.
    pub bytes_per_second: f64,
    /// How many `f32` operations the device does in the time of one on `f64`.
    pub double_cost: f64,
}

impl Machine {
    /// How many blocks of `warps` a multiprocessor has registers for, if a thread needs `registers`.
    pub(super) fn resident_blocks(&self, registers: i64, warps: i64) -> i64 {
        let for_each_scheduler = round_up(registers, REGISTER_GROUP) * WARP as i64 * SCHEDULERS;
        if registers > MAX_REGISTERS { 0 } else { i64::from(self.registers) / for_each_scheduler * SCHEDULERS / warps }
    }

    /// The bytes that a multiprocessor must be loading at all times to get its share of the bandwidth.
    pub(super) fn bytes_in_flight(&self) -> i64 {
        (self.bytes_per_second * LOADED_LATENCY_SECONDS) as i64 / i64::from(self.multiprocessors)
    }

    pub(super) fn schedulers(&self) -> i64 {
        i64::from(self.multiprocessors) * SCHEDULERS
    }
}
