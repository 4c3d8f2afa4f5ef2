//! `host_data` lends mapped arrays to other CUDA code, in order with the nests around it.

use accel_runtime::{Error, ErrorKind, Fusion, Mappable, Present, host_data, offload, stats, wait};
use accel_tests::{Child, assert_same, counted, on_gpu, panic_message, random_array, serially};
use cudarc::driver::sys;
use ndarray::{Array2, Ix2, ShapeBuilder, arr0};

use crate::programs::{PINNED, SMALL, advance, advanced, expected};

/// Copies `rows` of `from` to `to` with the driver, as another library would.
fn copy_rows(to: &mut impl Mappable<f32, Ix2>, from: &impl Mappable<f32, Ix2>, rows: usize) -> Result<(), Error> {
    // SAFETY: the copy goes to the stream, and the arrays have one shape and at least so many rows.
    unsafe {
        host_data(|gpu| {
            let (to, from) = (gpu.write(to)?, gpu.read(from)?);
            assert!(to.pitch() % 16 == 0 && to.as_ptr().addr() % 256 == 0);
            let [target, source] = [to, from].map(|array| array.as_ptr().addr() as u64);
            sys::cuMemcpyDtoDAsync_v2(target, source, rows * to.pitch(), gpu.stream().cast()).result().unwrap();
            Ok(())
        })
    }
}

#[test]
fn foreign_work_on_presents_comes_between_the_nests_and_moves_nothing() {
    Child::new().run(|| {
        for (shape, fusion) in [(SMALL, Fusion::Always), (PINNED, Fusion::Never)] {
            let (mut a, mut b) = on_gpu(fusion, || (advanced(shape, 1), advanced(shape, 3)));
            let ((), counts) = counted(|| {
                on_gpu(fusion, || {
                    advance(&mut b);
                    copy_rows(&mut a, &b, 4).unwrap();
                    advance(&mut a);
                })
            });
            assert_eq!((counts.bytes_to_device, counts.bytes_to_host), (0, 0));
            let (copied, rest) = (expected(shape, 5), expected(shape, 2));
            (0..shape.0).for_each(|i| assert_same(i, &a.row(i), &if i < 4 { copied.row(i) } else { rest.row(i) }));
        }
    });
}

#[test]
fn queued_nests_are_on_the_stream_before_any_array_is_lent() {
    Child::new().on_simulator(|simulator| {
        let _queued = on_gpu(Fusion::Always, || advanced(SMALL, 2));
        assert_eq!(simulator.pending_launches(), 0);
        // SAFETY: no work is started.
        assert_eq!(unsafe { host_data(|_| Ok(simulator.pending_launches())) }.unwrap(), 1);
    });
}

#[test]
fn a_section_that_could_overlap_still_waits_for_foreign_work() {
    Child::new().env("ACC_FUSE", "never").run(|| {
        let (mut a, mut b) = (advanced(SMALL, 1), advanced(SMALL, 2));
        a.row(0);
        advance(&mut a);
        advance(&mut b);
        copy_rows(&mut a, &b, 4).unwrap();
        assert_same("a copied row", &a.row(1), &expected(SMALL, 3).row(1));
    });
}

#[offload]
fn greatest_gap(a: &Present<Array2<f32>>, b: &Present<Array2<f32>>) -> f32 {
    let mut gap = 0.0_f32;
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..a.ncols() {
            gap = gap.max((a[[i, j]] - b[[i, j]]).abs());
        }
    }
    gap
}

#[offload]
fn halve(a: &mut Present<Array2<f32>>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..a.ncols() {
            a[[i, j]] *= 0.5;
        }
    }
}

#[test]
fn a_loop_that_runs_ahead_from_within_the_closure_sees_the_foreign_work() {
    Child::new().on_simulator(|_| {
        let [mut a, mut goal] = [(); 2].map(|()| Present::new(Array2::zeros((6, 7))));
        // Once the loop has been long and its pass is compiled, the nest in the closure starts a pass.
        let ran_ahead = (1..200).any(|byte| {
            on_gpu(Fusion::Auto, || {
                (0..60).for_each(|_| _ = (halve(&mut a), greatest_gap(&a, &goal)));
                let passes = stats().fused_passes;
                // SAFETY: the fill goes to the stream, and stays within the array.
                unsafe {
                    host_data(|gpu| {
                        let goal = gpu.write(&mut goal)?;
                        halve(&mut a);
                        let (start, bytes) = (goal.as_ptr().addr() as u64, 6 * goal.pitch());
                        sys::cuMemsetD8Async(start, byte, bytes, gpu.stream().cast()).result().unwrap();
                        Ok(())
                    })
                }
                .unwrap();
                let ran_ahead = stats().fused_passes > passes;
                assert_eq!(greatest_gap(&a, &goal), f32::from_ne_bytes([byte; 4]).abs());
                wait().unwrap();
                ran_ahead
            })
        });
        assert!(ran_ahead, "no pass started in the closure");
    });
}

#[test]
fn a_plain_array_goes_up_and_comes_back_with_its_order_kept() {
    Child::new().run(|| {
        let (mut a, b) = (Array2::zeros(SMALL.f()), random_array(2, SMALL.f()));
        copy_rows(&mut a, &b, 1).unwrap();
        assert_same("the first column", &a.column(0), &b.column(0));
        assert_eq!(a.column(1).sum(), 0.0);
        assert_eq!(accel_runtime::stats().device_bytes, 0);
    });
}

#[test]
fn an_error_or_a_panic_in_the_closure_keeps_the_values() {
    Child::new().run(|| {
        let (mut a, scalar) = (advanced(SMALL, 1), Present::new(arr0(1.0_f32)));
        // SAFETY: no work is started.
        unsafe {
            let error = host_data(|gpu| gpu.write(&mut a).and_then(|_| gpu.read(&scalar))).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            panic_message(|| host_data(|gpu| gpu.write(&mut a).map(|_| panic!("on purpose"))));
        }
        serially(|| advance(&mut a));
        assert_same("after both", &*a, &expected(SMALL, 2));
    });
}
