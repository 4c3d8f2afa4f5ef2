//! Remembers the launches that passed their checks, so that the host need not wait for one that must pass again.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use accel_compiler::Words;
use accel_compiler::analysis::CheckInputs;
use accel_compiler::pipeline::Prepared;

use super::Device;
use crate::coherence::{LentArray, Mappings};
use crate::error::Error;
use crate::gpu::DeviceLaunch;
use crate::table::Table;

const MAX_PLANS: usize = 256;
const MAX_VERDICTS_PER_PLAN: usize = 64;

/// The verdicts on one device, by their plans.
#[derive(Default)]
pub(super) struct Verdicts(Table<OfPlan, MAX_PLANS>);

struct OfPlan {
    /// The plan. The weak pointer keeps any other plan from getting its address.
    prepared: Weak<Prepared>,
    inputs: Option<CheckInputs>,
    /// The scalars and the versions of the arrays in `inputs`, for each launch that passed.
    passed: Table<Words, MAX_VERDICTS_PER_PLAN>,
}

/// All that decides the checks of one launch, with the launches of its plan that have passed.
pub(super) struct Verdict<'a> {
    key: Words,
    passed: &'a mut Table<Words, MAX_VERDICTS_PER_PLAN>,
}

impl Device {
    /// Whether a launch that only has checks passes them. It starts no kernel if such a launch has passed before.
    pub(crate) fn passes(&mut self, launch: &DeviceLaunch, arrays: &[LentArray]) -> Result<bool, Error> {
        let Device { gpu, queue, mappings, verdicts } = self;
        let are_current = mappings.map_for(launch, arrays, queue, gpu)?;
        if are_current && verdicts.on(launch, arrays, mappings).as_mut().is_some_and(Verdict::is_known) {
            return Ok(true);
        }
        Ok(!self.submit(launch, arrays, &[])?.has_failed())
    }
}

impl Verdicts {
    /// The verdict on a launch, whose arrays must be current on the device.
    /// `None` if one launch of this plan passing its checks says nothing about the next.
    pub(super) fn on(
        &mut self,
        launch: &DeviceLaunch,
        arrays: &[LentArray],
        mappings: &mut Mappings,
    ) -> Option<Verdict<'_>> {
        let (prepared, address) = (launch.prepared, Arc::as_ptr(launch.prepared));
        let found = self.0.find(|hasher| address.hash(hasher), |known| known.prepared.as_ptr() == address);
        let OfPlan { inputs, passed, .. } = found.unwrap_or_else(|vacancy| {
            let inputs = prepared.program.check_inputs(&prepared.plan.checks);
            vacancy.fill(OfPlan { prepared: Arc::downgrade(prepared), inputs, passed: Table::default() })
        });
        let inputs = inputs.as_ref()?;
        let scalars = inputs.scalars.iter().map(|scalar| launch.scalars[scalar.0]);
        let versions = inputs.arrays.iter().map(|array| mappings.version_of(&arrays[array.0]));
        Some(Verdict { key: scalars.chain(versions).collect(), passed })
    }
}

impl Verdict<'_> {
    /// Whether a launch with the same plan, scalars and versions of arrays has passed before.
    pub(super) fn is_known(&mut self) -> bool {
        self.passed.find(|hasher| self.key.hash(hasher), |known| *known == self.key).is_ok()
    }

    pub(super) fn record_pass(self) {
        if let Err(vacancy) = self.passed.find(|hasher| self.key.hash(hasher), |known| *known == self.key) {
            vacancy.fill(self.key);
        }
    }
}
