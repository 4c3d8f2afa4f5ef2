//! `ACC_COMPARE`: runs a launch on the device and on the host from the same values.
//! The program goes on with the device's.

mod difference;
mod saved;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use accel_compiler::Words;
use accel_compiler::analysis::Inexact;
use accel_compiler::ir::Type;
use accel_compiler::pipeline::Prepared;

use self::difference::Comparison;
use self::saved::SavedArray;
use super::{BorrowedArray, Launch, Totals};
use crate::device::{self, Device};
use crate::error::Error;
use crate::gpu::Answer;
use crate::insight;
use crate::plans::Course;
use crate::settings::{self, Target};

/// The host's run of a `serial` block that is compared. That is the original code, which only the caller can
/// run, so the caller comes twice: before it and after it.
#[derive(Default)]
pub struct Rehearsal(Option<Start>);

/// What a `serial` block started from.
struct Start {
    prepared: Arc<Prepared>,
    words: Words,
    arrays: Vec<SavedArray>,
}

impl Rehearsal {
    /// Whether the caller must run the original code, and then launch the block again.
    #[inline]
    pub fn is_under_way(&self) -> bool {
        self.0.is_some()
    }
}

pub(super) fn is_on() -> bool {
    settings::switches().is_some_and(|switches| switches.compare)
}

impl Launch<'_, '_> {
    /// Runs a `serial` block. If it is to be compared, the first call leaves it to the caller's original code.
    ///
    /// # Safety
    /// While `rehearsal` is under way, only the original code has run since the last call.
    #[track_caller]
    pub(crate) unsafe fn run_serial(&mut self, rehearsal: &mut Rehearsal, may_offload: bool) -> Option<Totals> {
        if let Some(start) = rehearsal.0.take() {
            return Some(self.rerun_on_device(start));
        }
        rehearsal.0 = if may_offload && is_on() { self.start() } else { None };
        if rehearsal.is_under_way() { None } else { self.run(None, may_offload) }
    }

    /// Readies the arrays for the original code, if the block would run on the device.
    fn start(&mut self) -> Option<Start> {
        settings::current().ok().filter(|(target, _)| matches!(target, Target::Auto | Target::Gpu))?;
        let capacity = device::open_and([], |_| Ok(())).and_then(|()| device::capacity()).ok()?;
        let Course::Planned(prepared) = self.course(Some(&capacity), false).ok()? else { return None };
        // The original code would print all its lines a second time.
        (!prepared.program.nest.prints()).then_some(())?;
        self.borrowed.iter().for_each(BorrowedArray::bring_home);
        Some(Start { prepared, words: self.signature.words.clone(), arrays: self.save_written().ok()? })
    }

    /// Puts back the values from before the original code ran, runs the block on the device, and compares the two.
    fn rerun_on_device(&mut self, Start { prepared, words, mut arrays }: Start) -> Totals {
        // This `Launch` is new, and finds its leaves only as a side effect of `course`.
        drop(self.course(None, true));
        let host_words = std::mem::replace(&mut self.signature.words, words);
        let assigned = &prepared.program.nest.notes.assigned;
        let host_totals: Vec<u64> = assigned.iter().map(|(word, _)| host_words[*word]).collect();
        self.borrowed.iter().for_each(BorrowedArray::bring_home);
        // SAFETY: the original code has not resized the arrays, and they have just been readied for a write.
        unsafe { self.swap_with(&mut arrays) };
        let Some(totals) = self.run(None, true) else {
            // SAFETY: the values were saved from these arrays, which a `run` that declines has readied for the host.
            unsafe { self.swap_with(&mut arrays) };
            return Totals::new(host_totals, &prepared.program);
        };
        self.report(&prepared, [&self.results(), &arrays], [&totals.words, &host_totals]);
        totals
    }

    /// Runs a parallel loop on both sides, reports the first difference, and keeps the device's results.
    pub(super) fn compared(
        &self,
        prepared: &Prepared,
        on_device: impl FnOnce() -> Result<Answer, Error>,
        on_host: impl FnOnce() -> Vec<u64>,
    ) -> Result<Answer, Error> {
        let mut others = self.save_written()?;
        let answer = on_device()?;
        if answer.has_failed() {
            return Ok(answer);
        }
        let results = self.results();
        // SAFETY: the values were saved from these arrays, and saving the last ones has waited for every copy.
        let mut swap_all = || unsafe { self.swap_with(&mut others) };
        swap_all();
        let host_totals = std::panic::catch_unwind(std::panic::AssertUnwindSafe(on_host));
        swap_all();
        let host_totals = host_totals.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.report(prepared, [&results, &others], [&answer.totals, &host_totals]);
        Ok(answer)
    }

    fn written_arrays(&self) -> impl Iterator<Item = (usize, &BorrowedArray<'_>)> {
        self.arrays().iter().enumerate().filter(|(_, array)| array.written)
    }

    /// Copies the current values of the arrays that the launch writes.
    fn save_written(&self) -> Result<Vec<SavedArray>, Error> {
        self.make_current();
        device::on_each(Device::finish)?;
        // SAFETY: the nest borrows these arrays mutably, and no copy is in flight.
        Ok(self.written_arrays().map(|(_, array)| unsafe { SavedArray::of(&array.layout) }).collect())
    }

    /// Copies what the device wrote. A failure panics, as it is too late to fall back on the host.
    fn results(&self) -> Vec<SavedArray> {
        self.save_written().unwrap_or_else(|error| panic!("{error}"))
    }

    /// # Safety
    /// The values are what [`save_written`](Self::save_written) saved, and no copy of the arrays is in flight.
    unsafe fn swap_with(&self, saved: &mut [SavedArray]) {
        for (values, (_, array)) in saved.iter_mut().zip(self.written_arrays()) {
            // SAFETY: the caller promises that the values were saved from this array, and that no copy is in flight.
            unsafe { values.swap_with(&array.layout) };
        }
    }

    /// Prints the nest's first difference. In each pair, the device's values come first.
    fn report(&self, prepared: &Prepared, arrays: [&[SavedArray]; 2], totals: [&[u64]; 2]) {
        if let Some(difference) = self.first_difference(prepared, arrays, totals)
            && !self.nest.differed.swap(true, Relaxed)
        {
            insight::say(format_args!("ACC_COMPARE: after {}, {difference}", self.nest.name));
        }
    }

    fn first_difference(
        &self,
        prepared: &Prepared,
        arrays: [&[SavedArray]; 2],
        [device, host]: [&[u64]; 2],
    ) -> Option<String> {
        let (nest, inexact) = (&prepared.program.nest, Inexact::of(&prepared.program.nest));
        let comparison = |ty: Type, precision: Option<Type>| Comparison {
            ty,
            precision: precision.filter(|_| ty.is_float()),
            ignores_sign_of_zero: inexact.zeros,
        };
        let in_array = |(number, (id, borrowed)): (usize, (usize, &BorrowedArray))| {
            let (array, ty) = (&nest.arrays[id], nest.arrays[id].element);
            let [device, host] = arrays.map(|saved| saved[number].words(ty));
            let (position, values) = comparison(ty, inexact.arrays[id].then_some(ty)).first_difference(device, host)?;
            let subscript = SavedArray::subscript(&borrowed.layout, position, array.parts);
            Some(format!("`{}` differs {subscript}: {values}", array.name))
        };
        let in_total = |id: usize| {
            let (ty, subject) = match nest.notes.assigned.get(id) {
                Some((_, ty)) => (*ty, ""),
                None => (nest.accumulators[id].1, "what it folds into "),
            };
            // The terms of a long sum may cancel, and may be `f32`s, so an inexact total gets the tolerance of `f32`.
            let comparison = comparison(ty, inexact.accumulators[id].then_some(Type::F32));
            let (_, values) = comparison.first_difference([device[id]].into_iter(), [host[id]].into_iter())?;
            Some(format!("{subject}`{}` differs: {values}", nest.notes.results[id]))
        };
        self.written_arrays().enumerate().find_map(in_array).or_else(|| (0..device.len()).find_map(in_total))
    }
}
