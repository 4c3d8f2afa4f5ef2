//! Checks what a plan takes for granted of the data, on the side where the launch is to run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use accel_compiler::ir::Type;
use accel_compiler::pipeline::Prepared;
use accel_compiler::plan::Premise;
use accel_compiler::refusal::Refusal;
use accel_compiler::schedule::Capacity;

use super::{BorrowedArray, Launch};
use crate::gpu::DeviceLaunch;
use crate::layout::Layout;
use crate::plans::Course;
use crate::settings::{self, Fusion};
use crate::{device, host};

impl Launch<'_, '_> {
    /// Makes the course a refusal, unless its premises hold. A launch for a device has that device's `capacity`.
    #[inline]
    pub(super) fn check_premises(&self, course: &mut Result<Course, Refusal>, capacity: Option<&Capacity>) {
        let Ok(Course::Planned(prepared)) = course else { return };
        if let Some(premise) = prepared.plan.premises.iter().find(|it| !self.holds(it, prepared, capacity)) {
            *course = Err(Refusal::Falls(premise.array, premise.limit));
        }
    }

    #[inline(never)]
    fn holds(&self, premise: &Premise, prepared: &Prepared, capacity: Option<&Capacity>) -> bool {
        let on_device = capacity.filter(|_| prepared.alone.is_ok()).and_then(|it| self.ask_device(premise, *it));
        on_device.unwrap_or_else(|| holds_on_host(premise, prepared, self.arrays()))
    }

    /// Whether the premise holds on the device. `None` if the device fails: the launch then meets that, and reports it.
    fn ask_device(&self, premise: &Premise, capacity: Capacity) -> Option<bool> {
        let (array, mut signature) = (&self.arrays()[premise.array.0], self.signature.clone());
        signature.words.truncate(self.input_words);
        let mut cache = self.nest.cache.lock();
        let plans = cache.plans(self.nest.source, self.typing, &signature).ok()?;
        let prepared = &plans.inspection(premise, array, capacity)?;
        drop(cache);

        let scalars = &prepared.program.nest.gather_scalars(&premise.words(), |_| array.layout.shape());
        let launch = &DeviceLaunch { name: self.nest.name, prepared, scalars, fusion: Fusion::Never, stand_in: None };
        let lent = [array.prepare_for(settings::device_number().ok()?)];
        device::open_and([lent[0].id.owner], |device| device.passes(launch, &lent)).ok()
    }
}

/// Whether the premise holds on the host. The host counts no writes, so it scans the array again for each launch.
pub(super) fn holds_on_host(premise: &Premise, prepared: &Prepared, arrays: &[BorrowedArray]) -> bool {
    let array = &arrays[premise.array.0];
    let scan = match prepared.program.nest.arrays[premise.array.0].element {
        _ if array.layout.leaf.is_some() => return false,
        Type::U8 => never_falls::<u8>,
        Type::I8 => never_falls::<i8>,
        Type::U16 => never_falls::<u16>,
        Type::I16 => never_falls::<i16>,
        Type::U32 => never_falls::<u32>,
        Type::I32 => never_falls::<i32>,
        Type::U64 | Type::I64 => never_falls::<i64>,
        _ => return false,
    };
    array.make_current();
    // SAFETY: the launch borrows the array, which has these numbers and is current. A plan's sections are in range.
    unsafe { scan(premise, &array.layout) }
}

/// # Safety
/// The layout is that of a live list of `T` with the premise's indices, and nothing writes it meanwhile.
unsafe fn never_falls<T: Into<i64>>(premise: &Premise, layout: &Layout) -> bool {
    let (first, count, falls) = (premise.indices.start, premise.indices.len() as u64, AtomicBool::new(false));
    let (address, stride) = (layout.address, layout.strides[0]);
    let element = |position: u64| {
        let address = address.wrapping_add_signed((first + position as usize) as isize * stride);
        // SAFETY: the position is among the premise's indices, which the caller promises are live `T`s.
        unsafe { std::ptr::with_exposed_provenance::<T>(address).read_unaligned().into() }
    };
    host::split(count, count, false, &|chunk| {
        let allows = |position: u64| premise.allows(element(position), element((position + 1).min(count - 1)));
        if !chunk.fold(true, |all, position| all & allows(position)) {
            falls.store(true, Relaxed);
        }
        Vec::new()
    });
    !falls.into_inner()
}
