//! Steers and inspects the simulated driver.

use std::ffi::{CStr, c_char};
use std::ptr;

use libloading::Library;

use crate::driver::simulator_library;
use crate::skip::skip_beside_gpu;
use crate::{Lock, lock};

/// What the driver hands out, in the simulator's numbering.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names are the driver's own")]
pub enum Resource {
    Allocation,
    Registration,
    Module,
    Stream,
    Event,
    Context,
}

impl Resource {
    /// Every kind.
    pub const ALL: [Resource; 6] =
        [Self::Allocation, Self::Registration, Self::Module, Self::Stream, Self::Event, Self::Context];
}

/// The simulator's control functions, and the lock.
pub struct Simulator {
    library: &'static Library,
    _lock: Lock,
}

/// The simulator, if it is the driver of this process. If not, it reports a skip.
///
/// In [`Child::on_simulator`](crate::Child::on_simulator) it is there even beside a real GPU.
pub fn simulator() -> Option<Simulator> {
    let lock = lock();
    let simulator = simulator_library().map(|library| Simulator { library, _lock: lock });
    if simulator.is_none() {
        skip_beside_gpu("the simulated driver");
    }
    simulator
}

macro_rules! call {
    ($simulator:ident.$name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {{
        // SAFETY: each use repeats a signature in the simulator's `control.rs`, and passes valid pointers.
        unsafe {
            let function = $simulator.library.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name));
            function.expect("the simulator exports its control functions")($($argument),*)
        }
    }};
}

impl Simulator {
    /// After `skip` calls of the entry point `name`, or of any, the next `times` answer `status`.
    pub fn fail(&self, name: Option<&CStr>, skip: u64, times: u64, status: u32) {
        let name = name.map_or(ptr::null(), CStr::as_ptr);
        call!(self.accel_sim_fail(name => *const c_char, skip => u64, times => u64, status => u32))
    }

    /// Withdraws [`fail`](Self::fail).
    pub fn stop_failing(&self) {
        self.fail(None, 0, 0, 0);
    }

    /// Sets the size of device memory. What is allocated stays, and counts against it.
    pub fn set_memory(&self, bytes: usize) {
        call!(self.accel_sim_set_memory(bytes as u64 => u64))
    }

    /// While on, a call that the driver rejects is no misuse.
    pub fn expect_rejections(&self, on: bool) {
        call!(self.accel_sim_expect_rejections(on => bool))
    }

    /// While on, what compiles in the background does not finish.
    pub fn hold_compilations(&self, on: bool) {
        call!(self.accel_sim_hold_libraries(on => bool))
    }

    /// The number of driver calls so far.
    pub fn calls(&self) -> u64 {
        call!(self.accel_sim_calls() -> u64)
    }

    /// How many would be leaks if the process ended now.
    pub fn live(&self, resource: Resource) -> u64 {
        call!(self.accel_sim_live(resource as u32 => u32) -> u64)
    }

    /// The number of launches that nothing has waited for.
    pub fn pending_launches(&self) -> u64 {
        call!(self.accel_sim_pending_launches() -> u64)
    }

    /// The number of misuses so far.
    pub fn misuses(&self) -> u64 {
        call!(self.accel_sim_misuses() -> u64)
    }

    /// The module of the latest launch.
    pub fn last_launched_ptx(&self) -> String {
        let copy = |buffer: &mut [u8]| call!(self.accel_sim_last_launched_ptx(buffer.as_mut_ptr() => *mut u8, buffer.len() => usize) -> usize);
        let mut text = vec![0; copy(&mut [])];
        copy(&mut text);
        String::from_utf8(text).expect("PTX is ASCII")
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.stop_failing();
        self.hold_compilations(false);
    }
}
