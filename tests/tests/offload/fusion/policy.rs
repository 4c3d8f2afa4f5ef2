//! The `Fusion` setting decides when nests start to fuse, and how many steps a pass takes.

use accel_runtime::{Fusion, Present, offload, shutdown, with_fusion};
use accel_tests::{assert_same, counted, device, on_gpu, random_array, serially, sized};
use kernels::{heat_3d, jacobi_2d};
use ndarray::Array2;

use crate::support::advance;

type Grid = Present<Array2<u32>>;

/// Every step can be undone, so one wrong cell shows however many steps follow.
#[offload]
fn scramble(a: &mut Grid, b: &mut Grid, steps: u32) {
    let (n, m) = a.dim();
    for step in 0..steps {
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m - 1 {
                a[[i, j]] ^= (b[[i - 1, j + 1]] >> 1) + (step & 255);
            }
        }
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 1..m {
                b[[i, j]] ^= (a[[i + 1, j - 1]] >> 1) + (a[[i, j]] >> 2);
            }
        }
    }
}

#[test]
fn a_long_time_loop_comes_to_be_fused_with_the_same_results() {
    let Some(_device) = device() else { return };
    // This forgets the passes that are already compiled.
    shutdown();
    let grids = || [1, 2].map(|seed| Present::new(random_array(seed, sized((9, 37), (301, 517)))));
    let ([mut a, mut b], [mut expected_a, mut expected_b]) = (grids(), grids());
    let first_fused = (0..200).position(|round| {
        let ((), counts) = counted(|| on_gpu(Fusion::Auto, || scramble(&mut a, &mut b, 50)));
        serially(|| scramble(&mut expected_a, &mut expected_b, 50));
        assert_same(format_args!("round {round}"), &(&a, &b), &(&expected_a, &expected_b));
        counts.fused_passes > 0
    });
    assert!(first_fused.is_some_and(|round| round > 0), "first fused in round {first_fused:?}");
}

#[test]
fn a_chain_may_change_its_fusion_setting_midway() {
    let Some(_device) = device() else { return };
    let work = || {
        let mut a = Present::new(random_array(1, (9, 20)));
        for (step, fusion) in [Fusion::Always, Fusion::Auto, Fusion::Never].repeat(3).into_iter().enumerate() {
            with_fusion(fusion, || (0..2).for_each(|_| advance(&mut a, step as f32)));
        }
        a
    };
    let (result, counts) = counted(|| on_gpu(Fusion::Auto, work));
    assert_same("three settings in turn", &result, &serially(work));
    assert!(counts.fused_passes > 0 && counts.kernel_launches < counts.device_nests, "{counts:?}");
}

#[test]
fn a_large_time_loop_takes_several_steps_in_a_pass() {
    let Some(_device) = device() else { return };
    let (flat, solid) = (sized((100, 300), (4000, 4000)), sized((24, 32, 64), (300, 300, 300)));
    let (mut a, mut b) = (random_array(1, flat), random_array(2, flat));
    let ((), counts) = counted(|| on_gpu(Fusion::Always, || jacobi_2d(&mut a, &mut b, 12)));
    assert!((1..=6).contains(&counts.kernel_launches), "{counts:?}");
    let (mut a, mut b) = (random_array(1, solid), random_array(2, solid));
    let ((), counts) = counted(|| on_gpu(Fusion::Always, || heat_3d(&mut a, &mut b, 6)));
    assert!((1..=6).contains(&counts.kernel_launches), "{counts:?}");
}
