//! How much memory a core keeps near it, and how much of that a pass needs.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::sweep::{Sweep, hull};
use super::workers;

/// The size of a core's cache, where the system does not say.
const ASSUMED_CACHE_BYTES: u64 = 1 << 20;
/// The share of the cache that a pass may fill. Pages fall unevenly on its sets, so it loses lines before it is full.
const USABLE_SHARE: f64 = 0.5;
/// The share for a pass of at most [`FEW_LAUNCHES`], which gains more from one more launch than it loses in lines.
const SHARE_FOR_FEW: f64 = 0.7;
const FEW_LAUNCHES: usize = 10;

/// The size of a core's second-level cache.
pub(super) fn cache_bytes() -> u64 {
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    if KNOWN.load(Relaxed) == 0 {
        let text = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index2/size").unwrap_or_default();
        let kibibytes = text.trim().strip_suffix('K').and_then(|digits| digits.parse::<u32>().ok());
        KNOWN.store(
            kibibytes.filter(|size| *size > 0).map_or(ASSUMED_CACHE_BYTES, |size| u64::from(size) << 10),
            Relaxed,
        );
    }
    KNOWN.load(Relaxed)
}

/// Whether arrays of so many bytes leave the cores' own caches between one launch and the next.
pub(crate) fn exceeds_caches(bytes: u64) -> bool {
    bytes > cache_bytes() && bytes > cache_bytes() * workers::threads()
}

/// Whether what a wavefront of these launches uses at any time stays in a core's cache, given its `share` of each row.
pub(super) fn holds(sweeps: &[&Sweep], share: f64) -> bool {
    /// An array, or a part of one that is far from the others.
    struct Stream {
        all: Range<i128>,
        step: i128,
        width: i128,
    }

    let has_middle_of = |a: &Range<i128>, b: &Range<i128>| a.contains(&b.start.midpoint(b.end));
    let mut streams: Vec<Stream> = Vec::new();
    for band in sweeps.iter().flat_map(|sweep| &sweep.bands) {
        let new = Stream { all: band.all_bytes(), step: band.step, width: band.bytes.end - band.bytes.start };
        match streams.iter_mut().find(|old| has_middle_of(&old.all, &new.all) || has_middle_of(&new.all, &old.all)) {
            Some(old) => {
                let all = hull(&old.all, &new.all);
                *old = Stream { all, step: old.step.max(new.step), width: old.width.max(new.width) };
            }
            None => streams.push(new),
        }
    }
    let lag: f64 = sweeps.iter().skip(1).map(|sweep| sweep.lag()).sum();
    let bytes = |it: &Stream| {
        let whole_rows = (it.step as f64 * lag + it.width as f64).min((it.all.end - it.all.start) as f64);
        if it.step > 0 { whole_rows * share } else { whole_rows }
    };
    let usable = if sweeps.len() <= FEW_LAUNCHES { SHARE_FOR_FEW } else { USABLE_SHARE };
    streams.iter().map(bytes).sum::<f64>() <= cache_bytes() as f64 * usable
}
