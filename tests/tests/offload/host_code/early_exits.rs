//! However a region is left with work queued, the host has the finished results.

use accel_runtime::offload;
use accel_tests::{assert_same, compare_fused, panic_message, random_array, serially};
use ndarray::Array2;

use crate::support::advance;

#[derive(Clone, Copy, Debug)]
enum Exit {
    Question,
    Return,
    Break,
    LabelledBreak,
    Continue,
    Panic,
}

const STEPS: usize = 3;

#[offload]
fn leave(a: &mut Array2<f32>, exit: Exit) -> Option<f32> {
    let (n, m) = a.dim();
    'outer: for _ in 0..1 {
        #[acc(data(copy(a)))]
        for step in 1.. {
            #[acc(parallel)]
            for i in 0..n {
                for j in 0..m {
                    a[[i, j]] = 2.0 * a[[i, j]] + 1.0;
                }
            }
            match exit {
                _ if step < STEPS => {}
                Exit::Question => None?,
                Exit::Return => return None,
                Exit::Break => break,
                Exit::LabelledBreak => break 'outer,
                Exit::Continue => continue 'outer,
                Exit::Panic => panic!("on purpose"),
            }
        }
    }
    Some(a[[1, 1]])
}

fn check(exit: Exit, run: impl Fn(&mut Array2<f32>) -> Option<f32>) {
    let _lock = accel_tests::lock();
    // The second shape is pinned.
    for shape in [(9, 37), (257, 259)] {
        let (_, result) = compare_fused(format_args!("{exit:?} on {shape:?}"), || {
            let mut a = random_array(1, shape);
            (run(&mut a), a)
        });
        let mut expected = random_array(1, shape);
        serially(|| (0..STEPS).for_each(|_| advance(&mut expected, 1.0)));
        assert_same(format_args!("{exit:?} on {shape:?}"), &result, &expected);
        let now = accel_runtime::stats();
        assert_eq!((now.pinned_bytes, now.device_bytes), (0, 0), "{exit:?} ends the mapping");
    }
}

#[test]
fn a_jump_out_of_a_region_brings_the_results_home() {
    for exit in [Exit::Question, Exit::Return, Exit::Break, Exit::LabelledBreak, Exit::Continue] {
        check(exit, |a| leave(a, exit));
    }
}

#[test]
fn a_panic_in_a_region_brings_the_results_home() {
    check(Exit::Panic, |a| {
        assert_eq!(panic_message(|| leave(a, Exit::Panic)), "on purpose");
        None
    });
}
