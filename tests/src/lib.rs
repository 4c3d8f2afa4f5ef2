//! Support for the tests across the accel crates.
//!
//! A test runs on a real GPU if one opens, and on the simulated driver otherwise. It must call
//! [`compare`], [`lock`], [`device`] or [`simulator`] before it runs a nest: they choose the driver,
//! and keep other tests from moving the counters of the process.
//!
//! | Variable | Meaning when it is `1` |
//! |---|---|
//! | `ACCEL_TEST_NO_SKIP` | A test that would be skipped fails. |
//! | `ACCEL_TEST_REQUIRE_GPU` | Only a real GPU will do. Tests that it rules out are skipped, even under the above. |

mod child;
mod compare;
mod driver;
mod files;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod instructions;
mod lock;
mod measure;
mod random;
mod same;
mod simulator;
mod skip;

pub use child::Child;
pub use compare::{Expect, compare, compare_fused, compare_panics, compare_with, panic_message};
pub use driver::{Driver, driver, driver_is_installed, driver_path, sized};
pub use files::{Scratch, built_file, dumped_ptx, thread_count};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use instructions::instructions;
pub use lock::{Lock, device, lock};
pub use measure::{Counts, counted, on_gpu, only_on_gpu, serially};
pub use random::{Random, random_array, random_vec};
pub use same::{Same, assert_same};
pub use simulator::{Resource, Simulator, simulator};
pub use skip::skip;

/// Makes the examples in the manual doc tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../../docs/cookbook.md")]
    struct Cookbook;
    #[doc = include_str!("../../docs/data.md")]
    struct Data;
    #[doc = include_str!("../../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../../docs/directives.md")]
    struct Directives;
    #[doc = include_str!("../../docs/errors.md")]
    struct Errors;
    #[doc = include_str!("../../docs/interop.md")]
    struct Interop;
    #[doc = include_str!("../../docs/iterators.md")]
    struct Iterators;
    #[doc = include_str!("../../docs/types.md")]
    struct Types;
    #[doc = include_str!("../../docs/methods.md")]
    struct Methods;
    #[doc = include_str!("../../docs/nests.md")]
    struct Nests;
    #[doc = include_str!("../../docs/openacc.md")]
    struct OpenAcc;
    #[doc = include_str!("../../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../../docs/tutorial.md")]
    struct Tutorial;
}
