//! Nests on `Present`s fuse across the functions that hold them.

use accel_runtime::{Fusion, Mappable, Present, offload};
use accel_tests::{compare_fused, counted, device, on_gpu, only_on_gpu, random_array, sized};
use kernels::smooth;
use ndarray::{Array2, Ix2};

use crate::support::advance;
use crate::support::smoother::{inputs, weights};

const SHAPE: (usize, usize) = (9, 37);

struct Solver {
    pressure: Present<Array2<f32>>,
    velocity: Present<Array2<f32>>,
}

#[offload]
fn damp(field: &mut impl Mappable<f32, Ix2>) {
    let (n, m) = field.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            field[[i, j]] *= 0.75;
        }
    }
}

#[offload]
fn compress(pressure: &mut Present<Array2<f32>>, velocity: &Present<Array2<f32>>) {
    #[acc(parallel)]
    for i in 1..pressure.nrows() {
        for j in 0..pressure.ncols() {
            pressure[[i, j]] -= velocity[[i, j]] - velocity[[i - 1, j]];
        }
    }
}

impl Solver {
    fn new() -> Solver {
        Solver { pressure: random_array(1, SHAPE).into(), velocity: random_array(2, SHAPE).into() }
    }

    #[offload]
    fn accelerate(&mut self) {
        let (n, m) = self.velocity.dim();
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 0..m {
                self.velocity[[i, j]] -= self.pressure[[i + 1, j]] - self.pressure[[i, j]];
            }
        }
    }

    fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            self.accelerate();
            compress(&mut self.pressure, &self.velocity);
            damp(&mut self.velocity);
        }
    }
}

#[test]
fn methods_and_functions_on_presents_move_nothing_and_fuse_across_their_calls() {
    compare_fused("four steps", || {
        let mut solver = Solver::new();
        solver.run(4);
        (solver.pressure, solver.velocity)
    });
    let Some(_device) = device() else { return };
    let mut solver = Solver::new();
    counted(|| on_gpu(Fusion::Always, || solver.run(1)));
    let ((), counts) = counted(|| on_gpu(Fusion::Always, || solver.run(4)));
    assert_eq!((counts.device_nests, counts.bytes_to_device, counts.bytes_to_host), (12, 0, 0));
    assert!(counts.kernel_launches <= 4, "{counts:?}");
}

#[test]
fn reading_an_unrelated_array_leaves_queued_nests_to_fuse() {
    let Some(_device) = device() else { return };
    let (mut solver, mut other) = (Solver::new(), Present::new(random_array(3, SHAPE)));
    only_on_gpu(Fusion::Always, || damp(&mut other));
    let before = accel_runtime::stats();
    on_gpu(Fusion::Always, || solver.run(1));
    assert_eq!(other[[1, 1]], 0.75 * random_array::<f32, _>(3, SHAPE)[[1, 1]]);
    assert_eq!(accel_runtime::stats().kernel_launches, before.kernel_launches);
    accel_runtime::wait().unwrap();
    assert!(accel_runtime::stats().fused_passes > before.fused_passes);
}

#[test]
fn separate_calls_on_presents_fuse() {
    compare_fused("two unrelated arrays in turn", || {
        let mut a = Present::new(random_array(1, sized((9, 150), (301, 517))));
        let mut b = Present::new(random_array(2, sized((30, 7), (900, 40))));
        for step in 0..9 {
            advance(&mut a, step as f32);
            advance(&mut b, -step as f32);
        }
        (a, b)
    });
}

#[test]
fn a_present_pairs_with_a_plain_array() {
    compare_fused("a Present and a view", || {
        let (a, mut b) = inputs::<f32>(sized((19, 45), (301, 517)));
        let mut a = Present::new(a);
        for _ in 0..3 {
            smooth(&mut a, &mut b.view_mut(), weights(), 2);
        }
        (a, b)
    });
}
