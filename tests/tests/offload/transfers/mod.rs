//! Only what is needed moves between the host and the device.

use accel_runtime::Fusion;
use accel_tests::{Counts, counted, on_gpu, random_array};
use ndarray::Array2;

/// An N x M array is large enough to be pinned.
const N: usize = 257;
const M: usize = 259;

/// The elements that `work` moves up and down, and its other counts.
fn moved<R>(work: impl FnOnce() -> R) -> ((usize, usize), Counts) {
    let (_, counts) = counted(|| on_gpu(Fusion::Never, work));
    assert_eq!(counts.host_nests, 0);
    ((counts.bytes_to_device as usize / size_of::<f32>(), counts.bytes_to_host as usize / size_of::<f32>()), counts)
}

fn grid() -> Array2<f32> {
    random_array(1, (N, M))
}

/// Defines tests of how many more elements move when host code stands between two nests on plain arrays.
macro_rules! in_region {
    ($array:ty, $start:expr, |$i:ident, $j:ident| $index:expr; $($name:ident: |$a:ident, $b:ident| { $($host:tt)* } => $moved:expr,)*) => {$(
        #[test]
        fn $name() {
            #[offload]
            fn program(mut $a: $array, mut $b: $array) -> ($array, $array, f32) {
                let mut seen = 0.0;
                for step in 0..2 {
                    #[acc(parallel)]
                    for $i in 0..N {
                        for $j in 0..M {
                            $a[$index] += 1.0;
                            $b[$index] *= 0.5;
                        }
                    }
                    if step == 0 {
                        #[allow(unused_braces, reason = "some host code is one expression")]
                        let result = { $($host)* };
                        seen = result;
                    }
                }
                ($a, $b, seen)
            }
            let run = || program($start(1), $start(2));
            compare("in a region", run);
            let Some(_device) = device() else { return };
            let ((up, down), counts) = moved(run);
            assert_eq!(((up - 2 * N * M, down - 2 * N * M), counts.registrations), ($moved, 2));
        }
    )*};
}

// These follow the macro, so that it is in their scope.
mod fill_and_assign;
mod nest_arrays;
mod prefetch;
mod sections;
