//! The device's copy of an array: dense, with its axes in the host's order, and its rows padded.
//!
//! An axis along which a broadcast repeats its elements has the stride 0 here too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use accel_compiler::ir::MAX_RANK;
use accel_compiler::schedule::{DeviceArray, MARGIN_BYTES, padded_bytes};

use super::pool::{Allocation, Pool};
use crate::driver::Stream;
use crate::error::Error;
use crate::layout::Layout;

/// The device's copy of an array. A mapping and the queued launches that use it share it.
#[derive(Debug)]
pub(crate) struct Buffer {
    /// The address of the allocation. It changes when a fused pass moves the buffer to a fresh one.
    allocation: AtomicU64,
    pub(crate) bytes: usize,
    /// The bytes from one row to the next. Rows follow each other evenly, whatever the rank.
    pub(crate) pitch: usize,
    /// The last epoch of the main stream that used the buffer, which [`Overlap`](super::Overlap) makes a copy wait for.
    pub(super) last_epoch: AtomicU64,
    strides: [u64; MAX_RANK],
    shape: [usize; MAX_RANK],
}

impl Buffer {
    pub(crate) fn new(layout: &Layout, pool: &mut Pool, stream: &Stream) -> Result<Buffer, Error> {
        let (mut strides, mut shape) = ([0; MAX_RANK], [1; MAX_RANK]);
        let (mut bytes, mut pitch) = (layout.element_bytes, None);
        for &axis in layout.axis_order()[..layout.rank].iter().rev() {
            shape[axis] = layout.shape()[axis];
            if layout.repeats(axis) {
                continue;
            }
            strides[axis] = bytes as u64;
            bytes = padded_bytes(bytes.saturating_mul(shape[axis]), axis == layout.inner_axis());
            pitch.get_or_insert(bytes);
        }
        let bytes = bytes.saturating_add(2 * MARGIN_BYTES);
        let allocation = pool.take(bytes, stream)?.address.into();
        Ok(Buffer { allocation, bytes, pitch: pitch.unwrap_or(0), last_epoch: u64::MAX.into(), strides, shape })
    }

    /// The address of the first row, and the bytes of all rows with their padding.
    pub(crate) fn contents(&self) -> (u64, usize) {
        (Buffer::address_in(self.allocation()), self.bytes - 2 * MARGIN_BYTES)
    }

    pub(crate) fn allocation(&self) -> u64 {
        self.allocation.load(Relaxed)
    }

    /// Where the first element is, in an allocation that holds a buffer.
    pub(crate) fn address_in(allocation: u64) -> u64 {
        allocation + MARGIN_BYTES as u64
    }

    pub(crate) fn array(&self) -> DeviceArray {
        DeviceArray { address: Buffer::address_in(self.allocation()), strides: self.strides, shape: self.shape }
    }

    pub(crate) fn move_to(&self, fresh: Allocation, pool: &mut Pool) {
        pool.give_back(self.allocation.swap(fresh.address, Relaxed));
    }
}
