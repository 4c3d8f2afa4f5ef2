//! A simulated CUDA driver for the tests of accel. It interprets PTX, checks every access, and
//! fails the process that leaks a resource or misuses the driver.
//!
//! `tests/with-sim COMMAND..` runs any command on it. On Linux a test can instead load
//! `libaccel_sim.so` by path; a later `dlopen("libcuda.so")` then finds it.
//!
//! # Deferred work
//!
//! Launches, fills and copies run only when something waits for them, so a missing wait gives
//! wrong values. A copy from pageable memory reads it that late too, since NVIDIA promises no sooner.
//! A copy to pageable memory finishes before it returns.
//! Blocks run last to first, and so do the warps of even ones.
//! A kernel's stores to mapped host memory arrive at a wait, or out of order over two calls of [`cuStreamQuery`].
//!
//! # Misuses and leaks
//!
//! | Misuse | The call answers |
//! |---|---|
//! | Any rejected call, except for lack of memory or of a device | as the real driver does |
//! | Releasing memory, a registration or a module that pending work uses | 0, after running it |
//! | Using or ending a registration whose memory was unmapped | 0; the copy moves no real data |
//! | Two threads storing to one global byte, with no `bar.sync` between them | 0 |
//! | An access that is out of bounds, or misaligned | 700, or 716 |
//! | A divergent shuffle, vote, barrier or `bra.uni` | 700 |
//! | An address or a branch that depends on a register that was never written | 700 |
//! | A launch that exceeds `ACCEL_SIM_MAX_STEPS` | 702 |
//!
//! The last four are faults, which last until the process ends. The context fails every call but a push,
//! a pop, a retain and a release. After its last release, a retain fails too. A value is also unwritten
//! if it was shuffled from a lane that has exited; storing one writes garbage.
//!
//! Whatever is unreleased at exit, or at the last release of its context, is a leak. The check runs
//! after the exit handlers that were registered since the first call. On a misuse or a leak it
//! prints a report and exits with status 70.
//!
//! # Environment
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `ACCEL_SIM_DEVICES` | Number of devices; with 0, `cuInit` answers 100 | 1 |
//! | `ACCEL_SIM_MEMORY` | Bytes that can be allocated on each device | 4 GiB |
//! | `ACCEL_SIM_MAX_STEPS` | Instructions that the warps of one launch may run in all | 2³² |
//! | `ACCEL_SIM_ATTRIBUTES` | Changes device attributes, by their numbers in `cuda.h`: `36=0,37=refused` | |
//! | `ACCEL_SIM_MISREAD` | `TEXT=OTHER` plants a fault: PTX is read with the one replaced by the other | |
//! | `ACCEL_SIM_SLOW` | To events, a kernel with this text in its name takes an hour | |
//! | `ACCEL_SIM_PTX_DIR` | Gets each distinct module that loads, as `HASH.ptx` | |
//! | `ACCEL_SIM_REPORT_DIR` | Gets the report of each process that has one | |
//!
//! # Control functions
//!
//! | Function | Purpose |
//! |---|---|
//! | [`accel_sim_fail`] | Makes chosen calls fail, which is no misuse |
//! | [`accel_sim_hold_libraries`] | Keeps compilations in the background from finishing |
//! | [`accel_sim_expect_rejections`] | Lets a test provoke rejections and faults |
//! | [`accel_sim_set_memory`] | Changes the size of device memory |
//! | [`accel_sim_calls`], [`accel_sim_live`], [`accel_sim_pending_launches`], [`accel_sim_misuses`] | Counters |
//! | [`accel_sim_last_launched_ptx`] | The module of the latest launch |
//!
//! # Limits
//!
//! - It knows the PTX that accel emits, and refuses the rest with 218: calls, generic addresses,
//!   approximations other than `rcp`, and a float `add`, `sub` or `mul` without `.rn`, which ptxas may
//!   fuse. It does not check an instruction against `.version` or `.target`.
//! - It runs no machine code: a cubin, or a fatbin with no uncompressed PTX, gets 801.
//! - Races between a read and a write, or in shared memory, are not reported.
//! - A registration is seen to outlive its memory only on Linux, and only if it covers a whole
//!   page that gets unmapped. With glibc, `cuInit` arranges that for most blocks of 128 KiB or
//!   more; a block that stays in the heap when freed goes unnoticed.
//! - Atomics work in mapped host memory, though on a real device they may not.
//! - A fault ruins one device, though `cuda.h` allows it to ruin all.
//! - A handle works only while its own context is current, and one lock serialises all calls.

mod api;
mod arena;
mod device;
mod driver;
mod ptx;
mod status;

pub use api::Out;
pub use api::context::*;
pub use api::control::*;
pub use api::copy::*;
pub use api::device::*;
pub use api::graph::*;
pub use api::launch::*;
pub use api::library::*;
pub use api::memory::*;
pub use api::module::*;
pub use api::stream::*;
pub use driver::Handle;
pub use status::Status;
