//! The schedules, each of which decides which thread does what, and writes that in the kernel IR.
//!
//! A [`Kernel`] runs one nest, by the schedule that its [`Variant`] names. A [`fused::Pass`] runs several. No schedule
//! knows a vendor's instructions. One that cannot serve says why, with a [`Decline`](crate::decline::Decline).

mod arguments;
mod capacity;
mod failure;
pub mod fused;
mod kernel;
mod launcher;
mod log;
mod nodes;
mod packing;
mod padding;
mod private;
mod product;
mod rearrange;
mod results;
mod scan;
mod scratch;
mod selection;
mod self_test;
mod space;
mod staged;
mod stand_in;
mod thread;
mod tile;
mod variant;
mod work;

pub use capacity::Capacity;
pub use failure::{Cause, Failure, Iteration, Whereabouts};
pub use kernel::Kernel;
pub(crate) use kernel::fits_device;
pub use launcher::{Launcher, Workspace};
pub use log::{Entries, Line, Log, MAX_LINES, Text};
pub use padding::padded_bytes;
pub use rearrange::Rearrangement;
pub use results::{CLAIM_WORD, Claim, FAILURE_WORDS};
pub use self_test::SelfTest;
pub use stand_in::StandIn;
pub use variant::Variant;
pub(crate) use variant::{Form, PassedOver};

use crate::ir::MAX_RANK;
use crate::kernel_ir::Function;

/// Kernels may read, and discard, up to this many bytes before and after an array.
pub const MARGIN_BYTES: usize = 256;

/// This many threads keep the [reference](Capacity::REFERENCE)'s memory busy, so long as their lanes load side by side.
const ENOUGH_THREADS: u64 = 1 << 15;

/// Where an array is on the device. Its address and its rows are aligned to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeviceArray {
    /// The address of the element whose indices are all 0.
    pub address: u64,
    /// Bytes from one index to the next, on each axis.
    pub strides: [u64; MAX_RANK],
    /// The extent of each axis.
    pub shape: [usize; MAX_RANK],
}

/// What a schedule must know of how an array lies on the device.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Axes {
    /// The axis along which its elements are adjacent. A broadcast of one element has none.
    pub inner: Option<usize>,
    /// A bit for each axis whose stride is 0.
    pub repeated: u8,
}

/// The numbers that the driver needs to start a kernel.
#[derive(Debug, Default)]
pub struct Launch {
    /// The length of the grid.
    pub blocks: u32,
    /// The width and height of a block.
    pub threads: [u32; 2],
    /// The words that make up the kernel's one parameter.
    pub arguments: Vec<u64>,
}

/// What a back end can make a kernel of.
pub(crate) trait Schedule {
    /// The name of the kernel's function, in the user's spelling.
    fn name(&self) -> String;

    /// What the kernel was made from, for people to read.
    fn input(&self) -> String {
        String::new()
    }

    fn function(&self) -> Function;
}
