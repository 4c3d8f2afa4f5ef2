//! A forked child runs its nests, and says so if it lacks values that stayed on its parent's GPU.

use std::ffi::{c_int, c_uint};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use accel_runtime::{ErrorKind, Present, init, shutdown};
use accel_tests::{Child, assert_same, panic_message};

use crate::programs::{SMALL, advance, advanced, assert_mentions, expected, two_nests, warnings};

/// Enough work for several threads.
const LARGE: (usize, usize) = (300, 300);

unsafe extern "C" {
    fn fork() -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
    safe fn alarm(seconds: c_uint) -> c_uint;
    safe fn _exit(status: c_int) -> !;
}

/// Asserts that `work` neither panics nor hangs in a child.
#[track_caller]
fn in_a_fork(work: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child runs only `work`, and `status` is a place for the answer.
    unsafe {
        match fork() {
            0 => {
                alarm(60);
                _exit(panic::catch_unwind(AssertUnwindSafe(work)).is_err().into());
            }
            child => assert_eq!((waitpid(child, &mut status, 0), status), (child, 0)),
        }
    }
}

#[test]
fn a_child_has_threads_of_its_own_whatever_its_parent_was_doing() {
    Child::new().env("ACC_DEVICE_TYPE", "multicore").env("RAYON_NUM_THREADS", 3).run(|| {
        let is_over = AtomicBool::new(false);
        two_nests(LARGE);
        std::thread::scope(|scope| {
            // It is nearly always planning, under the nest's lock.
            scope.spawn(|| (100..).take_while(|_| !is_over.load(Relaxed)).for_each(|n| drop(advanced((4, n), 1))));
            let forks = panic::catch_unwind(|| {
                for _ in 0..10 {
                    advanced(LARGE, 1);
                    in_a_fork(|| {
                        assert_same("in a child", &*advanced(LARGE, 2), &expected(LARGE, 2));
                        assert!(accel_tests::thread_count("accel-") > 0);
                        shutdown();
                    });
                }
            });
            is_over.store(true, Relaxed);
            forks.unwrap();
        });
    });
}

#[test]
fn a_child_of_a_process_with_a_gpu_runs_on_the_host_and_reads_nothing_stale() {
    let stderr = Child::new().run(|| {
        let (mut at_home, mut away) = (advanced(SMALL, 1), advanced(SMALL, 1));
        assert_same("before the fork", &*at_home, &expected(SMALL, 1));
        in_a_fork(|| {
            advance(&mut at_home);
            assert_same("in the child", &*at_home, &expected(SMALL, 2));
            assert_eq!(init().unwrap_err().kind(), ErrorKind::NoDevice);
            assert_mentions(&panic_message(|| away[[1, 1]]), &["forked"]);
            assert_mentions(&panic_message(|| advance(&mut away)), &["forked"]);
            away.fill(1.0);
            assert_eq!(away[[1, 1]], 1.0);
            shutdown();
        });
        assert_same("in the parent", &*away, &expected(SMALL, 1));

        let brought_home = advanced(SMALL, 3);
        shutdown();
        in_a_fork(|| assert_same("after shutdown", &Present::into_inner(brought_home), &expected(SMALL, 3)));
    });
    let Some(stderr) = stderr else { return };
    let [warning] = warnings(&stderr)[..] else { panic!("expected one warning in: {stderr}") };
    assert_mentions(warning, &["on the host", "forked"]);
}
