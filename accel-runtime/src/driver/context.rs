//! Holds a GPU's primary context, which other CUDA libraries in the process share.

use accel_compiler::schedule::Capacity;
use accel_compiler::schedule::fused::Machine;
use cudarc::driver::sys;

use super::properties::Capability;
use super::{ComputeMode, Properties, Status, call, library, status};
use crate::error::{Error, ErrorKind};

const OLDEST_CAPABILITY: Capability = Capability(60);

#[derive(Clone, Copy)]
pub(crate) struct Context {
    device: sys::CUdevice,
    raw: sys::CUcontext,
    pub(crate) capability: Capability,
    pub(crate) machine: Machine,
    pub(crate) capacity: Capacity,
    /// The longest row distance that a 2D copy takes.
    pub(crate) max_pitch: usize,
    pub(super) maps_host_memory: bool,
}

// SAFETY: a context may be made current on any thread.
unsafe impl Send for Context {}

/// Keeps the context current on this thread, and then restores the one that was.
pub(crate) struct Entered(());

impl Context {
    pub(crate) fn open(number: usize) -> Result<Context, Error> {
        let Properties { device, capability, machine, capacity, max_pitch, maps_host_memory, compute_mode, .. } =
            Properties::of(number)?;
        if capability < OLDEST_CAPABILITY {
            let message = format!("GPU {number} is too old: it is {capability}, and {OLDEST_CAPABILITY} is needed");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        let mut raw = std::ptr::null_mut();
        // SAFETY: the device exists, and `raw` is a place for the answer.
        match unsafe { (library::entry_points().cuDevicePrimaryCtxRetain)(&mut raw, device) } {
            status::SUCCESS => Ok(Context { device, raw, capability, machine, capacity, max_pitch, maps_host_memory }),
            answer => Err(refusal(number, compute_mode, answer)),
        }
    }

    pub(crate) fn enter(&self) -> Result<Entered, Error> {
        // SAFETY: the context is retained until `release`.
        unsafe { call!(cuCtxPushCurrent_v2(self.raw)) }.map(|()| Entered(()))
    }

    /// Gives up the runtime's hold on the context. No copy of this value may be used afterwards.
    pub(crate) fn release(self) {
        // SAFETY: this balances the retain in `open`.
        drop(unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) });
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: this balances the push in `enter`.
        drop(unsafe { call!(cuCtxPopCurrent_v2(&mut std::ptr::null_mut())) });
    }
}

/// Why the GPU gave no context.
fn refusal(number: usize, mode: ComputeMode, answer: Status) -> Error {
    let failure = status::failure("cuDevicePrimaryCtxRetain", answer);
    let problem = match (answer, mode) {
        (status::OUT_OF_MEMORY, _) => {
            let message = format!("GPU {number} is out of memory: other processes leave too little for a context");
            return Error::new(ErrorKind::OutOfMemory, message);
        }
        // Drivers differ in the code that they give for either mode.
        (_, ComputeMode::Prohibited) => "is in prohibited compute mode",
        (status::DEVICE_UNAVAILABLE | status::INVALID_DEVICE, ComputeMode::Exclusive) => {
            "is in exclusive compute mode, and another process has it"
        }
        (status::DEVICE_UNAVAILABLE, ComputeMode::Shared) => "is busy or unavailable",
        _ => return failure,
    };
    let remedy = match mode {
        ComputeMode::Shared => "see what `nvidia-smi` says",
        _ => "have it shared with `nvidia-smi --compute-mode=DEFAULT`",
    };
    let message = format!("GPU {number} {problem} ({failure}): choose another with ACC_DEVICE_NUM, or {remedy}");
    let mut error = Error::new(ErrorKind::NoDevice, message);
    error.is_denial = true;
    error
}
