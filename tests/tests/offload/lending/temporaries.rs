//! An array that the host never reads does not travel.

use accel_runtime::{Fusion, Present, offload, stats};
use accel_tests::{compare, device, on_gpu, panic_message};
use ndarray::{Array2, ShapeBuilder, s};

use super::{CELLS, M, N, add, grid, largest, line, mix, moves};

#[offload]
fn with_clones(b: &Present<Array2<f32>>) -> f32 {
    let mut x = Present::zeros(b.dim());
    mix(&mut x, b);
    let (mut r, mut p) = (b.clone(), x.clone());
    for _ in 0..2 {
        mix(&mut r, &p);
        p.clone_from(&r);
        mix(&mut x, &p);
    }
    largest(&x)
}

#[test]
fn zeros_and_clones_are_made_on_the_device() {
    moves((CELLS, 0), || with_clones(&Present::new(grid(1))));
}

#[offload]
fn doubled(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for x in a.iter_mut() {
        *x = 2.0 * *x + 1.0;
    }
}

#[test]
fn a_clone_is_apart_from_its_source() {
    moves((0, 2 * CELLS), || {
        let mut a = Present::zeroed(CELLS);
        doubled(&mut a);
        let mut b = a.clone();
        doubled(&mut a);
        doubled(&mut b);
        doubled(&mut b);
        (a.to_vec(), b.to_vec())
    });
}

#[test]
fn a_clone_has_the_strides_that_the_arrays_own_would() {
    let sources = || [grid(1), Array2::ones((N, M).f()), grid(2).slice_move(s![..;-1, 1..;2])];
    for (source, target) in (0..3).flat_map(|source| (0..3).map(move |target| (source, target))) {
        compare(format!("{source} to {target}"), || {
            let [mut source, mut target] =
                [source, target].map(|it| Present::new(sources().into_iter().nth(it).unwrap()));
            for array in [&mut source, &mut target] {
                step(array);
            }
            let clone = source.clone();
            target.clone_from(&source);
            [clone, target].map(|it| (it.strides().to_vec(), Present::into_inner(it)))
        });
    }

    #[offload]
    fn step(a: &mut Present<Array2<f32>>) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x += 1.0;
        }
    }
}

#[offload]
fn with_scratch(a: &mut [f32], b: &[f32]) {
    for _ in 0..2 {
        let mut scratch = line(3);
        add(&mut scratch, b);
        #[acc(parallel)]
        for i in 0..CELLS {
            a[i] *= scratch[i];
        }
    }
}

#[test]
fn a_local_does_not_come_home_to_be_dropped() {
    moves((4 * CELLS, CELLS), || {
        let mut a = line(1);
        with_scratch(&mut a, &line(2));
        a
    });
}

#[offload]
fn by_collecting(a: &mut Vec<f32>) -> Present<Vec<f32>> {
    for _ in 0..3 {
        #[acc(parallel)]
        let squares: Vec<f32> = a.iter().map(|x| x * x).collect();
        #[acc(parallel)]
        {
            *a = a.iter().zip(&squares).map(|(x, y)| x - 0.5 * y).collect();
        }
    }
    #[acc(parallel)]
    let halves = Present::new(a.iter().map(|x| 0.5 * x).collect::<Vec<_>>());
    halves
}

#[offload]
fn around_collecting(mut a: Vec<f32>) -> f32 {
    let mut halves = by_collecting(&mut a);
    doubled(&mut halves);
    halves[7] + a[9]
}

#[test]
fn what_a_collect_makes_stays_on_the_device() {
    moves((CELLS, 2), || around_collecting(line(1)));
}

#[offload]
fn gathered(a: &[f32], picks: &[usize]) -> Vec<f32> {
    #[acc(parallel)]
    let picked: Vec<f32> = picks.iter().map(|k| a[*k]).collect();
    picked
}

#[test]
fn a_collect_that_fails_leaves_nothing_behind() {
    let a = line(1);
    let Some(_device) = device() else { return };
    // The result is large enough to be pinned, and the simulator reports memory that is freed while it is.
    let picks = Vec::from_iter((0..70_000).map(|k| k % (CELLS + 1)));
    let pinned = stats().pinned_bytes;
    let message = panic_message(|| on_gpu(Fusion::Never, || gathered(&a, &picks)));
    assert!(message.contains("out of bounds") && stats().pinned_bytes == pinned, "{message}");
}

#[test]
fn a_vec_that_is_as_long_as_a_mapped_array_leaves_that_alone() {
    #[offload]
    fn program(a: &mut [f32], reads: bool) -> usize {
        let mut lengths = 0;
        for _ in 0..3 {
            #[acc(parallel)]
            for x in a.iter_mut() {
                *x += 1.0;
            }
            let (blank, pair) = (vec![0_u8; a.len()], vec![a.len(), a.len() / 2]);
            lengths += blank.len() + pair[1];
            if reads {
                lengths += vec![a[1].to_bits() as usize; 2][1];
            }
        }
        lengths
    }
    for (reads, downloads) in [(false, 1), (true, 3)] {
        moves((CELLS, downloads * CELLS), || {
            let mut a = line(1);
            (program(&mut a, reads), a)
        });
    }
}
