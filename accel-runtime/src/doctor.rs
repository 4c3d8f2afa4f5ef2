//! Reports on the driver and the GPUs.

use std::fmt::Write;

use crate::arrays::IndexableMut;
use crate::coherence::{HostUse, Viewers};
use crate::device;
use crate::driver::{self, ComputeMode, Geometry, Properties};
use crate::error::{Error, ErrorKind};
use crate::insight::{Bytes, Origin};
use crate::owner::Owner;
use crate::settings::with_device;

const THREADS: u32 = 32;
/// Multiplies each word by the number of its thread.
const TEST_KERNEL: &str = "
.version 6.0
.target sm_60
.address_size 64
.visible .entry acc_doctor(.param .u64 words)
{
    .reg .b32 %r<2>;
    .reg .b64 %rd<2>;
    ld.param.u64 %rd0, [words];
    mov.u32 %r0, %tid.x;
    mul.wide.u32 %rd1, %r0, 4;
    add.u64 %rd0, %rd0, %rd1;
    ld.global.u32 %r1, [%rd0];
    mul.lo.u32 %r1, %r1, %r0;
    st.global.u32 [%rd0], %r1;
    ret;
}
";

/// Describes the driver and each GPU, and runs a test kernel on each. `accel-doctor` prints this.
///
/// If anything does not work, the error has the report so far, and says what is wrong and what to do.
pub fn doctor() -> Result<String, Error> {
    let driver = driver::initialise()?;
    let mut report = format!("driver: {}, for {}", driver.name, driver.version);
    let mut failure = None;
    // With no GPU, the attempt on the first one says so.
    for number in 0..driver::device_count()?.max(1) {
        let finding = with_device(number, || examine(number)).unwrap_or_else(|error| {
            failure.get_or_insert(error.kind());
            error.to_string()
        });
        write!(report, "\nGPU {number}: {finding}").expect("a string takes any text");
    }
    match failure {
        Some(kind) => Err(Error::new(kind, report)),
        None => Ok(report),
    }
}

fn examine(number: usize) -> Result<String, Error> {
    let memory = device::open_and([], device::Device::memory_report)?;
    let (free, total) = (Bytes(memory.free_bytes), Bytes(memory.total_bytes));
    let gpu = Properties::of(number)?;
    let description = format!("{} ({}), {free} free of {total}", gpu.name()?, gpu.capability);
    test_launch().map_err(|error| error.context(format_args!("{description}; the test launch failed")))?;
    Ok(format!("{description}; the test launch worked{}", cautions(&gpu)))
}

/// An indented line for each thing that may surprise a program on a GPU that works.
fn cautions(gpu: &Properties) -> String {
    let mut lines = String::new();
    if gpu.has_time_limit {
        lines += "\n  it has a time limit, as a GPU that drives a display does: a kernel that runs for more than a few \
                  seconds is killed (error 702)";
    }
    if gpu.compute_mode == ComputeMode::Exclusive {
        lines += "\n  it is in exclusive compute mode: only one process at a time can use it";
    }
    if !gpu.assumed.is_empty() {
        lines += &format!("\n  the driver does not give its {}: typical figures stand in", gpu.assumed.join(", "));
    }
    lines
}

fn test_launch() -> Result<(), Error> {
    let mut words = [3_u32; THREADS as usize];
    let (layout, owner) = (words.accel_written().0, Owner::new(Viewers::None));
    owner.lend_to_device(true);
    device::open_and([], |device| {
        let function = device.function(TEST_KERNEL.as_bytes(), "acc_doctor")?;
        let (mut address, _) = device.expose(owner.id, &layout, Origin::call("doctor"), true)?;
        let geometry = Geometry { blocks: [1; 3], threads: [THREADS, 1, 1], shared_bytes: 0 };
        // SAFETY: the kernel takes one address, of a word for each thread.
        unsafe { device.start_function(&function, geometry, &mut [(&raw mut address).cast()]) }?;
        device.after_foreign_work()
    })?;
    owner.try_report(HostUse::Release)?;
    match words.into_iter().eq((0..THREADS).map(|thread| 3 * thread)) {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::Driver, "its results are wrong; reinstall the driver, or have the GPU tested"))
        }
    }
}
