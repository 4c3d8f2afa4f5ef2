//! A failed guard warns once, and a nest that runs as asked says nothing.

use accel_runtime::offload;
use accel_tests::{Child, counted};

use crate::programs::{assert_mentions, warnings};

#[offload]
fn shift(values: &mut [f32], k: usize, on_device: bool) {
    #[acc(parallel, if(on_device))]
    for i in 0..10 {
        values[i + k] = values[i];
    }
}

#[test]
fn a_failed_guard_warns_once_and_names_the_nest_and_the_array() {
    let stderr = Child::new().run(|| {
        let ((), counts) = counted(|| (1..4).for_each(|k| shift(&mut [0.0; 20], k, true)));
        assert_eq!(counts.host_nests, 3);
    });
    let Some(stderr) = stderr else { return };
    let [warning] = warnings(&stderr)[..] else { panic!("expected one warning in: {stderr}") };
    assert_mentions(warning, &["warnings.rs:", "`values`", "host"]);
}

#[test]
fn a_guard_that_holds_and_a_false_condition_are_silent() {
    let stderr = Child::new().run(|| {
        let ((), counts) =
            counted(|| [true, false].into_iter().for_each(|on_device| shift(&mut [0.0; 20], 10, on_device)));
        assert_eq!((counts.device_nests, counts.host_nests), (1, 1));
    });
    let Some(stderr) = stderr else { return };
    assert_eq!(warnings(&stderr), [""; 0]);
}

#[offload]
fn raised_sums<const FIXED: bool>(sums: &mut [usize]) {
    #[acc(parallel)]
    for i in 0..sums.len() {
        let (mut even, mut odd) = (100, 0);
        let chosen = if FIXED || i % 2 == 0 { &mut even } else { &mut odd };
        *chosen += 10;
        sums[i] = even + odd / 10;
    }
}

#[test]
fn a_refusal_for_one_constant_leaves_the_others_on_the_device() {
    Child::new().run(|| {
        let mut sums = [0; 3];
        let ((), refused) = counted(|| raised_sums::<false>(&mut sums));
        assert_eq!((refused.device_nests, sums), (0, [110, 101, 110]));
        let ((), accepted) = counted(|| raised_sums::<true>(&mut sums));
        assert_eq!((accepted.device_nests, sums), (1, [110; 3]));
    });
}

#[test]
fn a_function_with_the_very_path_of_a_routine_runs_on_the_host_and_warns() {
    #[offload(routine)]
    fn next(x: f32) -> f32 {
        x + 1.0
    }
    let routine = std::any::type_name_of_val(&next);
    {
        fn next(x: f32) -> f32 {
            x + 100.0
        }

        #[offload]
        fn apply(a: &mut [f32]) {
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] = next(a[i]);
            }
        }

        assert_eq!(routine, std::any::type_name_of_val(&next));
        let stderr = Child::new().env("ACC_DEVICE_TYPE", "nvidia").run(|| {
            let mut a = [0.0; 2];
            apply(&mut a);
            assert_eq!(a, [100.0; 2]);
        });
        stderr.inspect(|stderr| assert_mentions(stderr, &["host", "`next` is not the routine of that name"]));
    }
}
