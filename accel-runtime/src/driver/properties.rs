//! Finds a GPU, and reads what it says of itself. None of this needs a context.

use std::fmt;

use accel_compiler::schedule::Capacity;
use accel_compiler::schedule::fused::Machine;
use cudarc::driver::sys::{self, CUcomputemode, CUdevice_attribute as Attribute};

use super::{call, library};
use crate::error::{Error, ErrorKind};

/// The bytes that memory delivers to a multiprocessor in a cycle: about 3 on an RTX 4090, and 13 on an H100.
const TYPICAL_BYTES_PER_CYCLE: f64 = 8.0;

/// A GPU's compute capability, as in `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Capability(pub(crate) u32);

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

/// Which processes may have a context on a GPU.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ComputeMode {
    Shared,
    Exclusive,
    Prohibited,
}

pub(crate) struct Properties {
    pub(super) device: sys::CUdevice,
    pub(crate) capability: Capability,
    pub(super) machine: Machine,
    pub(super) capacity: Capacity,
    pub(super) max_pitch: usize,
    /// Whether kernels can use memory of the host.
    pub(super) maps_host_memory: bool,
    /// The figures that the driver refused or gave as 0. Typical ones stand in, which can cost only speed.
    pub(crate) assumed: Vec<&'static str>,
    /// Whether long kernels are killed, as they are on a GPU that drives a display.
    pub(crate) has_time_limit: bool,
    pub(crate) compute_mode: ComputeMode,
}

impl Properties {
    pub(crate) fn of(number: usize) -> Result<Properties, Error> {
        let device = find_device(number)?;
        let major = attribute_of(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute_of(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let mut figures = Figures { device, assumed: Vec::new() };
        let machine = figures.machine();
        let for_all_blocks = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR;
        let shared_bytes = figures.read("shared memory of a multiprocessor", for_all_blocks).unwrap_or(64 << 10);
        Ok(Properties {
            device,
            capability: Capability((10 * major + minor) as u32),
            machine,
            capacity: Capacity { multiprocessors: machine.multiprocessors, shared_bytes },
            max_pitch: figures.read("pitch limit", Attribute::CU_DEVICE_ATTRIBUTE_MAX_PITCH).unwrap_or(u32::MAX / 2)
                as usize,
            maps_host_memory: matches!(
                attribute_of(device, Attribute::CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY),
                Ok(1..)
            ),
            assumed: figures.assumed,
            has_time_limit: matches!(attribute_of(device, Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT), Ok(1..)),
            compute_mode: match attribute_of(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) {
                Ok(mode) if mode == CUcomputemode::CU_COMPUTEMODE_PROHIBITED as i32 => ComputeMode::Prohibited,
                Ok(mode) if mode == CUcomputemode::CU_COMPUTEMODE_EXCLUSIVE_PROCESS as i32 => ComputeMode::Exclusive,
                _ => ComputeMode::Shared,
            },
        })
    }

    pub(crate) fn name(&self) -> Result<String, Error> {
        let mut name = [0_u8; 256];
        // SAFETY: the device exists, and the driver is told the true length of `name`.
        unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.device)) }?;
        Ok(std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }
}

/// Reads attributes that must be positive, and notes the names of those that are not.
struct Figures {
    device: sys::CUdevice,
    assumed: Vec<&'static str>,
}

impl Figures {
    fn read(&mut self, name: &'static str, attribute: Attribute) -> Option<u32> {
        let value = attribute_of(self.device, attribute).ok().filter(|value| *value > 0);
        self.assumed.extend(value.is_none().then_some(name));
        value.map(i32::cast_unsigned)
    }

    fn machine(&mut self) -> Machine {
        let multiprocessors = self.read("multiprocessor count", Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let registers = self.read("register count", Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
        let shared_bytes = self.read("shared memory size", Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
        let cache_bytes = self.read("cache size", Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
        let kilohertz = self.read("clock rate", Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
        let memory_kilohertz = self.read("memory clock rate", Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
        let bus_bits = self.read("memory bus width", Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
        let double_cost =
            self.read("speed of f64", Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);

        let multiprocessors = multiprocessors.unwrap_or(32);
        let cycles_per_second = 1e3 * f64::from(kilohertz.unwrap_or(1_500_000));
        let bytes_per_second = match memory_kilohertz.zip(bus_bits) {
            // Memory makes two transfers in each of its cycles.
            Some((kilohertz, bits)) => 2e3 * f64::from(kilohertz) * f64::from(bits) / 8.0,
            None => TYPICAL_BYTES_PER_CYCLE * f64::from(multiprocessors) * cycles_per_second,
        };
        Machine {
            multiprocessors,
            registers: registers.unwrap_or(1 << 16),
            shared_bytes: shared_bytes.unwrap_or(48 << 10),
            cache_bytes: cache_bytes.unwrap_or(4 << 20),
            cycles_per_second,
            bytes_per_second,
            // A hopeful guess, since a pass that proves slower than its nests is given up.
            double_cost: double_cost.unwrap_or(2).into(),
        }
    }
}

fn attribute_of(device: sys::CUdevice, attribute: Attribute) -> Result<i32, Error> {
    let mut value = 0;
    // SAFETY: the device exists, and `value` is a place for the answer.
    unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value)
}

pub(crate) fn device_count() -> Result<usize, Error> {
    library::initialise()?;
    let mut count = 0;
    // SAFETY: `count` is a place for the answer.
    unsafe { call!(cuDeviceGetCount(&mut count)) }.map(|()| count as usize)
}

fn find_device(number: usize) -> Result<sys::CUdevice, Error> {
    let (count, mut device) = (device_count()?, 0);
    if number >= count {
        return Err(Error::new(
            ErrorKind::NoDevice,
            format!("there is no GPU number {number}: the driver found {count}, numbered from 0"),
        ));
    }
    // SAFETY: `device` is a place for the answer.
    unsafe { call!(cuDeviceGet(&mut device, number as i32)) }?;
    Ok(device)
}
