//! Short nests that repeat start as a graph, and whatever comes between them still sees each one done.

use accel_runtime::{Fusion, HostData, Present, host_data, offload, shutdown, stats, wait};
use accel_tests::{Child, Resource, assert_same, counted, on_gpu, panic_message, random_vec, serially};
use fastrand::Rng;

use crate::programs::{SMALL, advanced, assert_mentions};

type Line = Present<Vec<u32>>;

/// It can be undone, so a missed, repeated or misplaced call shows.
#[offload]
fn mix(to: &mut Line, from: &Line, key: u32) {
    #[acc(parallel)]
    for i in 1..to.len() {
        to[i] = to[i].rotate_left(5) ^ from[i - 1].wrapping_add(key);
    }
}

fn lines() -> [Line; 2] {
    [1, 2].map(|seed| random_vec(seed, 9).into())
}

fn there_and_back([a, b]: &mut [Line; 2], times: usize) {
    for _ in 0..times {
        mix(a, b, 1);
        mix(b, a, 2);
    }
}

/// Runs of many lengths, each followed by something that ends a round.
fn interrupted() -> ([Line; 2], Vec<u32>) {
    let (mut rng, mut both, mut seen) = (Rng::with_seed(1), lines(), Vec::new());
    for interruption in (0..6).cycle().take(24) {
        there_and_back(&mut both, rng.usize(200..260));
        let [a, b] = &mut both;
        match interruption {
            0 => seen.push(a[3]),
            1 => b[2] += 1,
            2 => mix(a, b, 3),
            3 => *b = Present::new(a.to_vec()),
            4 => a.copy_from_slice(&[7; 9]),
            _ => mix(&mut lines()[0], b, 1),
        }
    }
    (both, seen)
}

#[test]
fn any_other_work_finds_the_nests_before_it_done() {
    Child::new().run(|| {
        let (result, counts) = counted(|| on_gpu(Fusion::Auto, interrupted));
        assert_same("interrupted", &result, &serially(interrupted));
        assert_eq!((counts.kernel_launches, counts.host_nests), (counts.device_nests, 0));
    });
}

#[test]
fn only_whole_rounds_have_started_until_another_library_gets_the_stream() {
    Child::new().on_simulator(|simulator| {
        let mut both = lines();
        both.iter().try_for_each(Present::prefetch).unwrap();
        there_and_back(&mut both, 501);
        assert_eq!((simulator.pending_launches(), stats().kernel_launches), (1002 / 24 * 24, 1002));
        let lend = |gpu: &HostData<'_>| {
            assert_eq!(simulator.pending_launches(), 1002);
            there_and_back(&mut both, 1);
            assert_eq!(simulator.pending_launches(), 1002);
            gpu.read(&[0_u32; 0][..]).map(|_| assert_eq!(simulator.pending_launches(), 1004))
        };
        // SAFETY: it starts no work of its own.
        unsafe { host_data(lend) }.unwrap();
    });
}

#[test]
fn with_fusion_off_a_stencil_is_never_held_back() {
    Child::new().on_simulator(|simulator| {
        let _result = on_gpu(Fusion::Never, || advanced(SMALL, 1002));
        assert_eq!(simulator.pending_launches(), 1002);
    });
}

#[test]
fn a_graph_that_cannot_be_made_only_costs_time() {
    for call in [c"cuGraphCreate", c"cuGraphAddKernelNode", c"cuGraphInstantiateWithFlags"] {
        Child::new().env("FAILING", call.to_str().unwrap()).on_simulator(|simulator| {
            simulator.fail(Some(call), 0, u64::MAX, 2);
            let work = || {
                let mut both = lines();
                there_and_back(&mut both, 501);
                both
            };
            let result = on_gpu(Fusion::Auto, work);
            assert_eq!(simulator.pending_launches(), 1002);
            assert_same("with no graph", &result, &serially(work));
        });
    }
}

#[test]
fn a_held_nest_that_fails_to_start_loses_its_array() {
    Child::new().on_simulator(|simulator| {
        let mut both = lines();
        on_gpu(Fusion::Auto, || there_and_back(&mut both, 501));
        simulator.fail(Some(c"cuLaunchKernel"), 2, 1, 719);
        assert_mentions(&panic_message(|| both[0][1]), &["lost", "719"]);
    });
}

#[test]
fn a_graph_whose_rounds_are_cut_short_is_given_up() {
    Child::new().on_simulator(|simulator| {
        let mut both = lines();
        both.iter().try_for_each(Present::prefetch).unwrap();
        there_and_back(&mut both, 480);
        let started = [(); 3].map(|()| {
            wait().unwrap();
            there_and_back(&mut both, 1);
            simulator.pending_launches()
        });
        assert_eq!(started, [0, 0, 2]);
    });
}

#[test]
fn graphs_come_back_after_the_host_used_a_part_of_an_array_and_end_with_the_device() {
    Child::new().on_simulator(|simulator| {
        let work = || {
            let ([mut a, mut b], [mut c, _]) = (lines(), lines());
            mix(&mut a, &b, 1);
            let seen = a[3];
            for _ in 0..400 {
                mix(&mut b, &a, 1);
                mix(&mut c, &b, 2);
                mix(&mut a, &c, 3);
            }
            ([a, b, c], seen)
        };
        let result = on_gpu(Fusion::Auto, work);
        assert!(simulator.pending_launches() < 1200, "nothing is held back");
        shutdown();
        assert_eq!(Resource::ALL.map(|resource| simulator.live(resource)), [0; 6]);
        assert_same("after the shutdown", &result, &serially(work));
    });
}
