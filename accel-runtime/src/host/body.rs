//! The user's loop body, compiled for the widest vectors that the processor has.

use std::ops::Range;

/// Runs some iterations of a nest's outermost loop.
pub trait HostBody: Sync {
    /// Returns the partial results of the reductions.
    ///
    /// `unchecked` says that every index is proved in range, and every last axis has adjacent elements.
    fn run(&self, chunk: Range<u64>, unchecked: bool) -> Vec<u64>;
}

impl<F: Fn(Range<u64>, bool, &mut Vec<u64>) + Sync> HostBody for F {
    fn run(&self, chunk: Range<u64>, unchecked: bool) -> Vec<u64> {
        let mut partials = Vec::new();
        match unchecked {
            #[cfg(target_arch = "x86_64")]
            true if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") => {
                // SAFETY: the processor has both features.
                unsafe { run_with_avx2(self, chunk, &mut partials) }
            }
            true => self(chunk, true, &mut partials),
            false => self(chunk, false, &mut partials),
        }
        partials
    }
}

/// Rust never fuses a multiply and an add by itself, so `fma` only speeds up `mul_add`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn run_with_avx2(body: &impl Fn(Range<u64>, bool, &mut Vec<u64>), chunk: Range<u64>, partials: &mut Vec<u64>) {
    body(chunk, true, partials);
}
