//! Threads share the device, its queue and its registrations.

use std::cell::Cell;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use accel_runtime::{Fusion, Present, Target, offload, stats, with_target};
use accel_tests::{assert_same, counted, device, on_gpu, random_array, random_vec, serially, sized};
use ndarray::Array2;
use rayon::prelude::*;

use crate::support::{advance, advanced};

/// Reads half of `input`, calls `pause` with all of it still mapped, and then reads the whole.
#[offload]
fn read_twice(input: &[f32], pause: impl FnOnce()) -> Vec<f32> {
    let mut output = vec![0.0; input.len()];
    #[acc(data(copyin(input)))]
    {
        #[acc(parallel)]
        for i in 0..input.len() / 2 {
            output[i] = 3.0 * input[i];
        }
        pause();
        #[acc(parallel)]
        for i in 0..input.len() {
            output[i] += input[i];
        }
    }
    output
}

#[test]
fn overlapping_views_stay_valid_when_the_thread_that_pinned_first_finishes() {
    let Some(_device) = device() else { return };
    let data = random_vec(1, 200_000);
    // The second view overhangs the first on either side, contains it, lies in it, or is the same.
    let (low, high, inner, all) = (0..140_001, 60_003..200_000, 30_001..170_000, 0..200_000);
    for ranges in [[&low, &high], [&high, &low], [&inner, &all], [&all, &inner], [&low, &low]] {
        let [first, second] = ranges.map(|range| &data[range.clone()]);
        let (results, counts) = counted(|| {
            thread::scope(|scope| {
                let ((pinned, is_pinned), (resume, may_resume)) = (mpsc::channel(), mpsc::channel());
                let pause = move || pinned.send(()).map(|()| may_resume.recv().unwrap()).unwrap();
                let early = scope.spawn(|| on_gpu(Fusion::Auto, || read_twice(first, pause)));
                is_pinned.recv().unwrap();
                let mut early_result = Vec::new();
                let late_result = on_gpu(Fusion::Auto, || {
                    read_twice(second, || {
                        resume.send(()).unwrap();
                        early_result = early.join().unwrap();
                        assert!(stats().pinned_bytes as usize >= size_of_val(second));
                    })
                });
                [early_result, late_result]
            })
        });
        let expected = [first, second].map(|view| serially(|| read_twice(view, || ())));
        assert_same(format_args!("{ranges:?}"), &results, &expected);
        assert_eq!((counts.host_nests, stats().pinned_bytes), (0, 0), "{ranges:?}");
    }
}

#[test]
fn a_present_with_queued_work_can_be_read_on_another_thread() {
    let Some(_device) = device() else { return };
    accel_runtime::wait().unwrap();
    let launches = stats().kernel_launches;
    let a = on_gpu(Fusion::Always, || advanced(1, 3));
    assert_eq!(stats().kernel_launches, launches, "the work is still queued");
    let result = thread::spawn(|| Present::into_inner(a)).join().unwrap();
    assert_same("sent", &result, &serially(|| advanced(1, 3)));
}

#[test]
fn a_present_outlives_the_thread_that_queued_its_work() {
    let Some(_device) = device() else { return };
    let result = thread::spawn(|| on_gpu(Fusion::Always, || advanced(1, 3))).join().unwrap();
    assert_same("returned", &result, &serially(|| advanced(1, 3)));
}

#[test]
fn threads_can_read_sections_of_one_present_at_once() {
    let Some(_device) = device() else { return };
    let expected = serially(|| advanced(1, 2));
    for _ in 0..20 {
        let a = on_gpu(Fusion::Always, || advanced(1, 2));
        thread::scope(|scope| {
            scope.spawn(|| (0..9).for_each(|i| assert_same("a row", &a.row(i), &expected.row(i))));
            scope.spawn(|| (0..37).for_each(|j| assert_same("a column", &a.column(j), &expected.column(j))));
            scope.spawn(|| assert_same("the whole", &a, &expected));
        });
    }
}

#[offload]
fn add_both(total: &mut Present<Array2<f32>>, resident: &Present<Array2<f32>>, plain: &Array2<f32>) {
    let (n, m) = total.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            total[[i, j]] += resident[[i, j]] - plain[[i, j]];
        }
    }
}

#[test]
fn eight_threads_offload_at_once_on_shared_and_separate_arrays() {
    let Some(_device) = device() else { return };
    // The second shape is pinned.
    for (shape, rounds) in [((9, 37), 30), ((257, 259), sized(2, 30))] {
        let plain = random_array(1, shape);
        let task = |seed: usize, resident: &Present<Array2<f32>>, shared: &Mutex<Present<Array2<f32>>>| {
            let mut total = Present::new(random_array(seed as u64, shape));
            for round in 0..rounds {
                add_both(&mut total, resident, &plain);
                total.row_mut(round % 9).assign(&resident.row(seed));
                // Every thread applies the same step, so their order does not matter.
                add_both(&mut shared.lock().unwrap(), resident, &plain);
            }
            Present::into_inner(total)
        };
        let inputs = || {
            let mut resident = Present::new(random_array(2, shape));
            advance(&mut resident, 1.0);
            (resident, Mutex::new(Present::new(Array2::zeros(shape))))
        };
        let expected = serially(|| {
            let (resident, shared) = inputs();
            (std::array::from_fn(|seed| task(seed, &resident, &shared)), shared.into_inner().unwrap())
        });

        let (start, (resident, shared)) = (Barrier::new(8), on_gpu(Fusion::Always, inputs));
        let run = |seed: usize| {
            start.wait();
            on_gpu([Fusion::Never, Fusion::Auto][seed % 2], || task(seed, &resident, &shared))
        };
        let (totals, counts) = counted(|| {
            thread::scope(|scope| {
                let threads: [_; 8] = std::array::from_fn(|seed| scope.spawn(move || run(seed)));
                threads.map(|thread| thread.join().unwrap())
            })
        });
        assert_same(format_args!("{shape:?}"), &(totals, shared.into_inner().unwrap()), &expected);
        assert_eq!((counts.device_nests, counts.host_nests), (16 * rounds as u64, 0));
    }
}

#[test]
fn rayon_tasks_can_interleave_their_nests() {
    let Some(_device) = device() else { return };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let task = |seed| Present::into_inner(advanced(seed, 5));
    let expected: Vec<_> = serially(|| (0..16).map(task).collect());
    for fusion in [Fusion::Never, Fusion::Always] {
        let all = || (0..16).into_par_iter().map(|seed| on_gpu(fusion, || task(seed))).collect::<Vec<_>>();
        let (results, counts) = counted(|| pool.install(all));
        assert_same(format_args!("{fusion:?}"), &results, &expected);
        assert_eq!((counts.device_nests, counts.host_nests), (16 * 5, 0));
    }
}

#[offload]
fn add_to_all(totals: &mut [u64], term: u64) {
    #[acc(parallel)]
    for i in 0..totals.len() {
        totals[i] += term;
    }
}

#[test]
fn a_rayon_task_that_waits_for_its_nest_starts_no_other_task() {
    thread_local!(static IS_IN_A_NEST: Cell<bool> = const { Cell::new(false) });
    let _lock = accel_tests::lock();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    let totals = Mutex::new(vec![0; 200_000]);
    let task = |term: u64| {
        // A task that ran here would wait for the lock that its own thread holds.
        assert!(!IS_IN_A_NEST.replace(true), "a task ran inside another");
        with_target(Target::Multicore, || add_to_all(&mut totals.lock().unwrap(), term));
        IS_IN_A_NEST.set(false);
    };
    pool.install(|| (0..20).for_each(|_| (0..6).into_par_iter().for_each(task)));
    assert!(totals.into_inner().unwrap().iter().all(|total| *total == 20 * 15));
}
