//! Chains of 1D nests fuse, whether they are stencils or work element by element.

use std::mem::swap;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare_fused, counted, device, on_gpu, random_vec, sized};

/// The lengths around the end of a warp's tile and of a block's, and one with several blocks.
fn lengths() -> impl Iterator<Item = usize> {
    (3..=10).chain(110..=130).chain(476..=484).chain(510..=514).chain([sized(3001, 3_000_001)])
}

#[offload]
fn chain(z: &mut [f32], t: &mut [f32], wide: &mut [f64], x: &[f32], weights: &[f32]) {
    #[acc(parallel)]
    for i in 0..x.len() {
        t[i] = weights[1] * x[i] + i as f32;
    }
    #[acc(parallel)]
    for (wide, (t, x)) in wide.iter_mut().zip(t.iter().zip(x)) {
        *wide += f64::from(t * x);
    }
    #[acc(parallel)]
    for i in 2..x.len() {
        t[i] = wide[i] as f32 - 0.25 * x[i];
    }
    #[acc(parallel)]
    for (i, z) in z.iter_mut().enumerate() {
        *z = t[i].max(0.0) + *z / 3.0;
    }
}

#[test]
fn nests_that_work_element_by_element_fuse() {
    for n in lengths() {
        compare_fused(format_args!("{n} elements"), || {
            let (mut z, mut t, mut wide) = (random_vec(1, n - 1), random_vec(2, n + 9), random_vec(3, n));
            chain(&mut z, &mut t, &mut wide, &random_vec(4, n), &[0.0, 1.5]);
            (z, t, wide)
        });
    }
}

#[offload]
fn rod(u: &mut Vec<f64>, next: &mut Vec<f64>, steps: usize) {
    let n = u.len();
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 1..n - 1 {
            next[i] = u[i] + 0.25 * (u[i - 1] - 2.0 * u[i] + u[i + 1]);
        }
        #[acc(serial)]
        {
            next[n - 1] = next[n - 2];
        }
        swap(u, next);
    }
}

#[offload]
fn ring(u: &mut Vec<i16>, next: &mut Vec<i16>, steps: usize) {
    let n = u.len();
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..n {
            next[i] = u[(i + n - 1) % n].wrapping_mul(3) ^ u[(i + 1).min(n - 1)];
        }
        swap(u, next);
    }
}

#[test]
fn stencils_on_a_line_fuse() {
    for n in lengths() {
        compare_fused(format_args!("a rod of {n}"), || {
            let [mut u, mut next] = [1, 2].map(|seed| random_vec(seed, n));
            rod(&mut u, &mut next, 5);
            (u, next)
        });
        compare_fused(format_args!("a ring of {n}"), || {
            let [mut u, mut next] = [1, 2].map(|seed| random_vec(seed, n));
            ring(&mut u, &mut next, 4);
            (u, next)
        });
    }
}

#[offload]
fn launches_before_the_end(a: &mut [f32]) -> u64 {
    let before = accel_runtime::stats().kernel_launches;
    for _ in 0..3 {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x += 1.0;
        }
    }
    accel_runtime::stats().kernel_launches - before
}

#[test]
fn only_long_lines_wait_in_the_queue() {
    let Some(_device) = device() else { return };
    let started = |n: usize| counted(|| on_gpu(Fusion::Auto, || launches_before_the_end(&mut vec![0.0; n]))).0;
    assert_eq!([1000, 1 << 18].map(started), [3, 0]);
}
