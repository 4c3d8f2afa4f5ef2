//! Reports on the driver and the GPUs.

use std::fmt::Write;
use std::sync::LazyLock;

use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::SelfTest;

use crate::arrays::IndexableMut;
use crate::coherence::{HostUse, Viewers};
use crate::device;
use crate::driver::{self, ComputeMode, Geometry, Properties};
use crate::error::{Error, ErrorKind};
use crate::insight::{Bytes, Origin};
use crate::owner::Owner;
use crate::settings::with_device;

/// Describes the driver and each GPU, and runs a test kernel on each. `accel-doctor` prints this.
///
/// If anything does not work, the error has the report so far, and says what is wrong and what to do.
pub fn doctor() -> Result<String, Error> {
    let driver = driver::initialise()?;
    let mut report = format!("driver: {}, for {}", driver.name, driver.version);
    let mut failure = None;
    // With no GPU, number 0 is tried all the same, so that its error says why there is none.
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
    const THREADS: u32 = SelfTest::THREADS;
    static PTX: LazyLock<String> = LazyLock::new(|| SelfTest.ptx());
    let mut words = [3_u32; THREADS as usize];
    let (layout, owner) = (words.accel_written().0, Owner::new(Viewers::None));
    owner.before_device_use(true);
    device::open_and([], |device| {
        let function = device.function(PTX.as_bytes(), &SelfTest.entry())?;
        let (mut address, _) =
            device.expose(crate::coherence::MappingId::only(owner.id), &layout, Origin::call("doctor"), true)?;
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
