//! When the device lacks memory or refuses a kernel or a pin, results stay right.

use accel_runtime::{
    ErrorKind, Fusion, Present, Target, memory_report, offload, set_pool_limit, shutdown, stats, wait, with_fusion,
    with_target,
};
use accel_tests::{Child, Resource, assert_same, counted, on_gpu, panic_message};
use ndarray::Array2;

use crate::programs::{PINNED, SMALL, advance, advanced, assert_mentions, expected, two_nests, warnings};

/// Holds one array of the shape `PINNED`, padding included, but not two.
const ROOM_FOR_ONE: usize = PINNED.0 * PINNED.1 * size_of::<f32>() * 3 / 2;
const OUT_OF_MEMORY: u32 = 2;
const INVALID_PTX: u32 = 218;

#[test]
fn out_of_memory_auto_uses_the_host_warns_once_and_recovers() {
    let stderr = Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE);
        let resident = advanced(PINNED, 1);
        for _ in 0..2 {
            assert_eq!(two_nests(PINNED).host_nests, 2);
        }
        assert_same("the array that fitted", &Present::into_inner(resident), &expected(PINNED, 1));
        assert_eq!(two_nests(PINNED).device_nests, 2);
    });
    let Some(stderr) = stderr else { return };
    let [warning] = warnings(&stderr)[..] else { panic!("expected one warning in: {stderr}") };
    assert_mentions(warning, &["programs.rs:", "out of memory", "`a`"]);
}

#[test]
fn out_of_memory_the_gpu_target_panics_and_changes_nothing() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE / 2);
        let mut a = advanced(PINNED, 0);
        assert_mentions(&panic_message(|| with_target(Target::Gpu, || advance(&mut a))), &["out of memory"]);
        assert_eq!(Present::prefetch(&a).unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_same("after the panic", &*a, &expected(PINNED, 0));
    });
}

#[test]
fn the_pool_gives_up_idle_memory_before_a_nest_falls_back() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE);
        // The second is too large for the first one's buffer, and the two do not fit together.
        for shape in [(PINNED.0 * 3 / 4, PINNED.1), PINNED] {
            assert_eq!(two_nests(shape).device_nests, 2, "{shape:?}");
        }
    });
}

#[test]
fn memory_that_only_queued_nests_hold_is_reclaimed() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE);
        let result = on_gpu(Fusion::Always, || {
            drop(advanced(PINNED, 2));
            advanced(PINNED, 1)
        });
        assert_same("the second array", &*result, &expected(PINNED, 1));
    });
}

#[test]
fn a_pass_with_no_room_for_its_output_runs_unfused() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE);
        let counts = with_fusion(Fusion::Always, || two_nests(PINNED));
        assert_eq!((counts.device_nests, counts.fused_passes), (2, 0));
        simulator.set_memory(2 * ROOM_FOR_ONE);
        assert_eq!(with_fusion(Fusion::Always, || two_nests(PINNED)).fused_passes, 1);
    });
}

#[test]
fn a_pass_that_does_not_load_runs_unfused() {
    Child::new().on_simulator(|simulator| {
        with_fusion(Fusion::Never, || two_nests(SMALL));
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, u64::MAX, INVALID_PTX);
        let counts = with_fusion(Fusion::Always, || two_nests(SMALL));
        assert_eq!((counts.device_nests, counts.fused_passes), (2, 0));
    });
}

#[test]
fn a_kernel_that_fails_to_load_once_is_tried_again() {
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, 1, OUT_OF_MEMORY);
        assert_eq!(two_nests(SMALL).device_nests, 2);
    });
}

#[test]
fn a_kernel_that_never_loads_runs_on_the_host_with_one_warning() {
    let stderr = Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, u64::MAX, INVALID_PTX);
        assert_eq!(two_nests(SMALL).host_nests, 2);
        assert_mentions(&panic_message(|| with_target(Target::Gpu, || advanced(SMALL, 1))), &["did not load", "218"]);
    });
    let Some(stderr) = stderr else { return };
    let [warning] = warnings(&stderr)[..] else { panic!("expected one warning in: {stderr}") };
    assert_mentions(warning, &["programs.rs:", "did not load"]);
}

#[test]
fn a_refused_pin_is_asked_for_once_and_changes_no_result() {
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuMemHostRegister_v2"), 0, u64::MAX, OUT_OF_MEMORY);
        let (a, counts) = counted(|| {
            let mut a = advanced(PINNED, 1);
            a.view_mut();
            advance(&mut a);
            a
        });
        assert_same("unpinned", &*a, &expected(PINNED, 2));
        assert_eq!((counts.device_nests, counts.registrations, stats().pinned_bytes), (2, 1, 0));
    });
}

#[test]
fn out_of_memory_says_what_was_asked_for_what_is_free_and_what_holds_the_rest() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(1 << 20);
        let _held = [advanced(PINNED, 1), advanced(SMALL, 1)];
        let large = Present::new(vec![0_u8; 1 << 20]);
        let (error, line) = (Present::prefetch(&large).unwrap_err().to_string(), line!());
        let asker = format!("`prefetch` ({}:{line})", file!());
        let holders = ["289.6 KiB    `a` (tests/tests/process/programs.rs:", "1.9 KiB    `a` ("];
        assert_mentions(&error, &[&asker, "1.1 MiB were asked for", "702.0 KiB are free", holders[0], holders[1]]);
    });
}

#[test]
fn an_overwrite_with_no_room_on_the_device_is_done_on_the_host() {
    Child::new().on_simulator(|simulator| {
        simulator.set_memory(ROOM_FOR_ONE);
        let (resident, mut other) = (advanced(PINNED, 1), advanced(PINNED, 0));
        other.fill(2.0);
        assert_same("filled", &*other, &Array2::from_elem(PINNED, 2.0));
        other.assign(&resident);
        assert_same("assigned", &*other, &expected(PINNED, 1));
    });
}

#[test]
fn a_context_that_does_not_fit_is_out_of_memory_too() {
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuDevicePrimaryCtxRetain"), 0, 1, OUT_OF_MEMORY);
        assert_eq!(accel_runtime::init().unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_eq!(two_nests(SMALL).host_nests, 2);
    });
}

#[test]
fn the_report_tells_arrays_from_the_pool_and_the_context() {
    Child::new().env("ACC_FUSE", "never").run(|| {
        let bytes = (PINNED.0 * PINNED.1 * size_of::<f32>()) as u64;
        let a = advanced(PINNED, 1);
        let mapped = memory_report().unwrap();
        assert!((bytes..2 * bytes).contains(&mapped.mapped_bytes) && mapped.pooled_bytes == 0, "{mapped}");
        assert!(mapped.context_bytes > 0 && mapped.free_bytes + mapped.mapped_bytes < mapped.total_bytes, "{mapped}");
        assert_mentions(&mapped.to_string(), &["`a`", "programs.rs:", "pool", "context", "free"]);
        drop(a);
        let pooled = memory_report().unwrap();
        assert_eq!((pooled.mapped_bytes, pooled.pooled_bytes), (0, mapped.mapped_bytes));
        assert!(!pooled.to_string().contains("`a`"));
    });
}

#[test]
fn the_pool_keeps_to_the_limit_of_the_variable_and_then_of_the_call() {
    Child::new().env("ACC_POOL_LIMIT", "700k").env("ACC_FUSE", "never").on_simulator(|simulator| {
        drop([(); 4].map(|()| advanced(PINNED, 1)));
        assert_eq!(simulator.live(Resource::Allocation), 2);
        assert_eq!(two_nests(PINNED).device_allocations, 0);
        set_pool_limit(0).unwrap();
        assert_eq!(simulator.live(Resource::Allocation), 0);
        assert_eq!(with_fusion(Fusion::Always, || two_nests(PINNED)).fused_passes, 1);
        assert_eq!(simulator.live(Resource::Allocation), 0);
    });
}

/// Uploads all of `plain`, which no host code sees meanwhile, and returns how much was then pinned.
#[offload]
fn copy_by_the_device(to: &mut Present<Array2<u128>>, plain: &mut Array2<u128>) -> u64 {
    #[acc(serial)]
    {
        to[[0, 0]] = 1;
        plain[[0, 0]] *= 2;
    }
    to.assign(plain);
    stats().pinned_bytes
}

#[test]
fn a_large_private_array_is_pinned_in_slabs_and_a_refusal_of_any_changes_no_value() {
    Child::new().on_simulator(|simulator| {
        // A little over two slabs, with rows that are no multiple of a page.
        let start = Array2::from_shape_vec((2051, 2049), (0..2051 * 2049).collect::<Vec<u128>>()).unwrap();
        for refused in [None, Some(0), Some(1), Some(2)] {
            refused.inspect(|slab| simulator.fail(Some(c"cuMemHostRegister_v2"), *slab, 1, OUT_OF_MEMORY));
            let mut to = Present::new(Array2::zeros(start.dim()));
            let (pinned, counts) = counted(|| copy_by_the_device(&mut to, &mut start.clone()));
            let (registrations, pinned_arrays) = refused.map_or((3, 1), |slab| (slab + 1, 0));
            assert_eq!((counts.registrations, pinned), (registrations, pinned_arrays * 16 * start.len() as u64));
            assert!(to.column(7) == start.column(7) && to.as_slice() == start.as_slice(), "{refused:?}");
        }
    });
}

#[test]
fn the_pool_reuses_the_closest_fit_and_frees_the_oldest_first() {
    Child::new().env("ACC_FUSE", "never").on_simulator(|_| {
        let mapped = |kib: usize| {
            let array = Present::new(vec![0_u8; (kib << 10) - 1024]);
            Present::prefetch(&array).unwrap();
            array
        };
        let pooled_kib = || memory_report().unwrap().pooled_bytes >> 10;
        drop([128, 104, 96, 32].map(mapped));
        assert_eq!(pooled_kib(), 360);
        // The last would waste too much of any that is left.
        let held = [96, 96, 64].map(mapped);
        assert_eq!((pooled_kib(), memory_report().unwrap().mapped_bytes >> 10), (160, 264));
        drop(held);
        set_pool_limit(200 << 10).unwrap();
        assert_eq!(pooled_kib(), 168);
    });
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn mapping_or_freeing_an_array_costs_the_same_however_many_are_alive_or_pooled() {
    type Arrays = Vec<Present<Array2<f32>>>;

    /// Ten times as many arrays make a tree's search a little longer, and a walk far longer.
    #[track_caller]
    fn assert_flat(prepare: impl Fn(usize) -> Arrays, work: impl Fn(&mut Arrays)) {
        let cost = |alive: &mut Arrays| accel_tests::instructions(|| work(alive));
        let few = cost(&mut prepare(400));
        // Any one call may be that in which a table grows.
        let mut alive = prepare(4000);
        let is_flat = (0..3).any(|_| cost(&mut alive) < 2 * few);
        assert!(is_flat, "{few} instructions grew to {}", cost(&mut alive));
    }

    Child::new().env("ACC_FUSE", "never").on_simulator(|_| {
        let mapped = |count: usize| {
            let arrays: Arrays = (0..count).map(|_| Present::new(Array2::zeros((1, 1)))).collect();
            arrays.iter().try_for_each(Present::prefetch).map(|()| arrays).unwrap()
        };
        // The nest is compiled before anything is counted.
        drop(advanced((1, 1), 1));
        assert_flat(mapped, |alive| alive.push(advanced((1, 1), 1)));
        let beside_pooled = |count| {
            drop(mapped(count));
            mapped(5)
        };
        shutdown();
        assert_flat(beside_pooled, |alive| alive.extend(mapped(1)));
        set_pool_limit(0).unwrap();
        let settled = |count| (mapped(count), wait().unwrap()).0;
        assert_flat(settled, |alive| drop(alive.swap_remove(alive.len() / 2)));
    });
}
