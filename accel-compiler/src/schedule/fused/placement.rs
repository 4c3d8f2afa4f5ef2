//! Finds the quickest tiling of a pass for the sizes of a run.

use std::hash::{Hash, Hasher};

use super::machine::SCHEDULERS;
use super::tiling::Tiling;
use super::zones::zones;
use super::{Pass, Run, divide_up};
use crate::section::Section;

/// The most waves of tiles to try. More and shorter tiles waste less of the last wave, and more on warming up.
const MAX_WAVES: i64 = 8;
/// A pass must be estimated this much faster than its stages, since estimates err.
const MARGIN: f64 = 1.1;

/// How a pass covers the grids of a run, and what it gains there.
pub struct Placement {
    extents: Vec<[usize; 3]>,
    sections: Vec<Section>,
    stored: usize,
    resident: u32,
    /// The most tall tiles that the tiling may have.
    blocks: i64,
    pub(super) tiling: Tiling,
    fused_seconds: f64,
    unfused_seconds: f64,
}

impl Placement {
    /// Finds the quickest tiling, if the pass stores `stored` bytes for each cell, and a multiprocessor holds
    /// `resident` of its blocks.
    pub fn new(pass: &Pass, run: &Run, stored: usize, resident: u32) -> Placement {
        let (sections, wave) = (zones(pass, run), i64::from(resident.max(1)));
        let one_warp_each = divide_up(SCHEDULERS, pass.warps());
        let choices = (1..=MAX_WAVES).map(|waves| waves * wave).chain([one_warp_each]).map(|blocks| {
            let blocks = blocks * i64::from(pass.machine.multiprocessors);
            let tiling = Tiling::new(&sections, run, blocks);
            (pass.seconds(run, &tiling, stored, wave), blocks, tiling)
        });
        let (fused_seconds, blocks, tiling) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are choices");
        Placement {
            extents: run.grids.iter().map(|grid| grid.extents).collect(),
            sections: run.sections.clone(),
            stored,
            resident,
            blocks,
            tiling,
            fused_seconds,
            unfused_seconds: run.seconds_unfused(&pass.machine),
        }
    }

    /// Whether this placement suits another run of its pass, after [`follow`](Placement::follow).
    pub fn serves(&self, run: &Run, stored: usize, resident: u32) -> bool {
        (self.stored, self.resident) == (stored, resident)
            && self.extents.iter().eq(run.grids.iter().map(|grid| &grid.extents))
            && self.sections.iter().map(Section::len).eq(run.sections.iter().map(Section::len))
    }

    /// Hashes all that [`serves`](Placement::serves) compares.
    pub fn hash_key(run: &Run, stored: usize, resident: u32, hasher: &mut impl Hasher) {
        (stored, resident).hash(hasher);
        run.grids.iter().for_each(|grid| grid.extents.hash(hasher));
        run.sections.iter().for_each(|section| section.len().hash(hasher));
    }

    /// Moves the tiles to where the run's sections are now, as when a source travels. It is quicker than a new search.
    pub fn follow(&mut self, pass: &Pass, run: &Run) {
        if self.sections != run.sections {
            self.sections.clone_from(&run.sections);
            self.tiling = Tiling::new(&zones(pass, run), run, self.blocks);
        }
    }

    /// How much sooner the run ends by the pass than stage by stage, at a cautious estimate. May be negative.
    pub fn seconds_saved(&self) -> f64 {
        self.unfused_seconds - self.fused_seconds * MARGIN
    }

    /// The estimated time of the run with a kernel for each stage.
    pub fn seconds_unfused(&self) -> f64 {
        self.unfused_seconds
    }

    pub(super) fn speedup(&self) -> f64 {
        self.unfused_seconds / self.fused_seconds
    }
}
