//! A launch that has passed its checks is not waited for again, until something changes that decides them.

use accel_runtime::{Fusion, Present, host_data, offload, stats, with_device};
use accel_tests::{Child, on_gpu, panic_message, serially};
use cudarc::driver::sys;

use crate::programs::assert_mentions;

type Numbers = Present<Vec<usize>>;

const LENGTH: usize = 300;
const WRONG: usize = 7777;

fn counting() -> Numbers {
    Present::new((0..LENGTH).collect())
}

fn all(value: usize) -> Numbers {
    Present::new(vec![value; LENGTH])
}

/// Only the last is out of range.
fn wrong_at_end() -> Numbers {
    Present::new((1..LENGTH).chain([WRONG]).collect())
}

fn waits(work: impl FnOnce()) -> u64 {
    let before = stats().host_waits;
    on_gpu(Fusion::Auto, work);
    stats().host_waits - before
}

#[track_caller]
fn assert_remembered(mut work: impl FnMut()) {
    on_gpu(Fusion::Auto, &mut work);
    assert_eq!(waits(work), 0);
}

/// Twice, since a failure must not be remembered as a pass.
#[track_caller]
fn assert_caught(mut work: impl FnMut()) {
    (0..2).for_each(|_| assert_mentions(&panic_message(|| on_gpu(Fusion::Auto, &mut work)), &["`x`", "7777"]));
}

#[offload]
fn gather(y: &mut Numbers, x: &Numbers, indices: &Numbers, addend: usize) {
    #[acc(parallel)]
    for i in 0..y.len() {
        y[i] = x[indices[i]] + addend;
    }
}

#[offload]
fn set(a: &mut Numbers, value: usize) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = value;
    }
}

#[test]
fn a_time_loop_waits_once_though_its_values_and_other_scalars_change() {
    for attributes in ["", "19=0"] {
        Child::new().env("ACCEL_SIM_ATTRIBUTES", attributes).run(|| {
            let indices = Present::new((0..LENGTH).map(|i| i * 7 % LENGTH).collect());
            let steps = |(x, y): &mut (Numbers, Numbers)| {
                for step in 0..10 {
                    gather(y, x, &indices, step);
                    std::mem::swap(x, y);
                }
            };
            let [mut state, mut expected] = [(); 2].map(|()| (counting(), all(0)));
            serially(|| steps(&mut expected));
            assert_eq!(waits(|| steps(&mut state)), 1);
            assert_eq!(*state.0, *expected.0);
        });
    }
}

#[test]
fn every_way_to_change_the_indices_brings_the_wait_back() {
    let changes: [fn(&mut Numbers); 6] = [
        |indices| indices[LENGTH - 1] = WRONG,
        |indices| indices.fill(WRONG),
        |indices| indices.copy_from_slice(&wrong_at_end()),
        |indices| set(indices, WRONG),
        |indices| *indices = wrong_at_end(),
        |indices| indices.iter_mut().for_each(|index| *index = WRONG),
    ];
    Child::new().run(|| {
        for (change, is_written_on_device) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
            let (mut y, x, mut indices) = (all(0), counting(), counting());
            if is_written_on_device {
                on_gpu(Fusion::Auto, || set(&mut indices, 1));
            }
            assert_remembered(|| gather(&mut y, &x, &indices, 0));
            on_gpu(Fusion::Auto, || change(&mut indices));
            assert_caught(|| gather(&mut y, &x, &indices, 0));
        }
    });
}

#[test]
fn so_does_a_change_by_another_device_or_another_library() {
    let changes: [fn(&mut Numbers); 2] = [
        |indices| with_device(1, || set(indices, WRONG)),
        |indices| {
            let wrong = wrong_at_end();
            // SAFETY: the copy goes to the stream, and the arrays have one length.
            unsafe {
                host_data(|gpu| {
                    let [to, from] = [gpu.write(indices)?, gpu.read(&wrong)?].map(|it| it.as_ptr().addr() as u64);
                    sys::cuMemcpyDtoDAsync_v2(to, from, 8 * LENGTH, gpu.stream().cast()).result().unwrap();
                    Ok(())
                })
            }
            .unwrap()
        },
    ];
    Child::new().env("ACCEL_SIM_DEVICES", 2).on_simulator(|_| {
        for change in changes {
            let (mut y, x, mut indices) = (all(0), counting(), counting());
            assert_remembered(|| gather(&mut y, &x, &indices, 0));
            on_gpu(Fusion::Auto, || change(&mut indices));
            assert_caught(|| gather(&mut y, &x, &indices, 0));
        }
    });
}

#[test]
fn a_pass_says_nothing_of_a_shorter_array() {
    Child::new().run(|| {
        let (mut y, long, short, indices) = (all(0), Present::new(vec![0; WRONG + 1]), all(0), wrong_at_end());
        assert_remembered(|| gather(&mut y, &long, &indices, 0));
        assert_caught(|| gather(&mut y, &short, &indices, 0));
    });
}

/// Makes a nest that uses `x[WRONG]` only if `switches[i]` and `switch` are both 1, and tests a change of each.
macro_rules! switched {
    ($($test:ident |$y:ident, $x:ident, $indices:ident, $i:ident, $on:ident| $body:block)*) => {$(
        #[test]
        fn $test() {
            #[offload]
            fn nest($y: &mut Numbers, $x: &Numbers, $indices: &Numbers, switches: &Numbers, switch: f32) {
                #[acc(parallel)]
                for $i in 0..$y.len() {
                    let $on = switches[$i] * switch as usize;
                    $body
                }
            }
            Child::new().run(|| {
                let (mut y, x, indices, off, on) = (all(0), counting(), wrong_at_end(), all(0), all(1));
                assert_remembered(|| nest(&mut y, &x, &indices, &off, 1.0));
                assert_remembered(|| nest(&mut y, &x, &indices, &on, 0.0));
                assert_caught(|| nest(&mut y, &x, &indices, &on, 1.0));
            });
        }
    )*};
}

switched! {
    an_operand_decides_a_check |y, x, indices, i, on| {
        y[i] = x[indices[i] * on];
    }
    a_branch_decides_a_check |y, x, indices, i, on| {
        if on == 1 {
            y[i] = x[indices[i]];
        }
    }
    a_bound_decides_a_check |y, x, indices, i, on| {
        for _ in 0..on {
            y[i] += x[indices[i]];
        }
    }
    a_jump_decides_a_check |y, x, indices, i, on| {
        if on == 0 {
            continue;
        }
        y[i] = x[indices[i]];
    }
    a_break_after_the_last_assignment_decides_a_check |y, x, indices, i, on| {
        let (mut index, mut next) = (0, 0);
        for _ in 0..indices[i] {
            index = next;
            next = indices[i];
            if on == 0 {
                break;
            }
        }
        y[i] = x[index];
    }
    the_trips_of_an_earlier_loop_decide_a_check |y, x, indices, i, on| {
        let (mut index, mut trips) = (0, 0);
        while trips < on {
            index += indices[i];
            trips += 1;
        }
        y[i] = x[index];
    }
}

#[offload]
fn follow(links: &mut Numbers, x: &Numbers) {
    #[acc(parallel)]
    for i in 0..links.len() {
        links[i] = x[links[i]];
    }
}

#[test]
fn a_nest_that_writes_its_own_indices_is_always_waited_for() {
    Child::new().run(|| {
        let (mut links, x) = (all(LENGTH - 3), wrong_at_end());
        (0..3).for_each(|_| assert_eq!(waits(|| follow(&mut links, &x)), 1));
        assert_caught(|| follow(&mut links, &x));
    });
}
