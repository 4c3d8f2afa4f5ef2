//! The runtime shares the driver with other CUDA libraries in the process.

use std::ptr::null_mut;

use accel_runtime::{Fusion, Present, host_data, offload, shutdown, stats};
use accel_tests::{Child, assert_same, counted, on_gpu, random_array};
use cudarc::driver::sys;

use crate::programs::{PINNED, advance, expected, two_nests};

/// Opens GPU 0 as another library would.
pub(crate) fn retain_context() -> sys::CUcontext {
    let mut context = null_mut();
    // SAFETY: `context` is a place for the answer.
    unsafe {
        sys::cuInit(0).result().unwrap();
        sys::cuDevicePrimaryCtxRetain(&mut context, 0).result().unwrap();
    }
    context
}

pub(crate) fn in_foreign_context(work: impl FnOnce()) {
    // SAFETY: the context is retained until the end of this function.
    unsafe { sys::cuCtxPushCurrent_v2(retain_context()) }.result().unwrap();
    work();
    // SAFETY: these balance the push and the retain.
    unsafe {
        sys::cuCtxPopCurrent_v2(&mut null_mut()).result().unwrap();
        sys::cuDevicePrimaryCtxRelease_v2(0).result().unwrap();
    }
}

#[test]
fn an_array_that_another_library_has_partly_registered_is_not_registered_again() {
    Child::new().run(|| {
        let length = PINNED.0 * PINNED.1;
        in_foreign_context(|| {
            for part in [0..length / 2, length / 2..length, length / 3..length / 2, 0..length] {
                let mut a = random_array::<f32, _>(1, PINNED);
                let start = a.as_slice_mut().unwrap()[part.clone()].as_mut_ptr().cast();
                // SAFETY: the range is in `a`, which outlives the registration.
                unsafe { sys::cuMemHostRegister_v2(start, part.len() * size_of::<f32>(), 0) }.result().unwrap();
                let ((), counts) = counted(|| on_gpu(Fusion::Auto, || (0..2).for_each(|_| advance(&mut a))));
                // SAFETY: it only looks the address up. It fails if the runtime ended the registration.
                unsafe { sys::cuMemHostUnregister(start) }.result().unwrap();
                assert_same(format_args!("{part:?}"), &a, &expected(PINNED, 2));
                assert_eq!((counts.device_nests, counts.registrations, stats().pinned_bytes), (2, 0, 0));
            }
        });
    });
}

#[test]
fn a_registration_too_small_to_be_seen_costs_one_refused_call() {
    Child::new().on_simulator(|simulator| {
        simulator.expect_rejections(true);
        in_foreign_context(|| {
            let mut a = random_array::<f32, _>(1, PINNED);
            let start = (&raw mut a[[1, 1]]).cast();
            // SAFETY: the element is in `a`, which outlives the registration.
            unsafe { sys::cuMemHostRegister_v2(start, size_of::<f32>(), 0) }.result().unwrap();
            let ((), counts) = counted(|| on_gpu(Fusion::Auto, || advance(&mut a)));
            // SAFETY: it only looks the address up.
            unsafe { sys::cuMemHostUnregister(start) }.result().unwrap();
            assert_same("unpinned", &a, &expected(PINNED, 1));
            assert_eq!((counts.registrations, stats().pinned_bytes), (1, 0));
        });
    });
}

#[test]
fn shutdown_leaves_another_librarys_context_and_memory_alone() {
    Child::new().run(|| {
        in_foreign_context(|| {
            let mut address = 0;
            // SAFETY: `address` is a place for the answer.
            unsafe { sys::cuMemAlloc_v2(&mut address, 1024) }.result().unwrap();
            assert_eq!(two_nests(PINNED).device_nests, 2);
            shutdown();
            // SAFETY: nothing uses the allocation. It fails if the context was reset or is no longer current.
            unsafe { sys::cuMemFree_v2(address) }.result().unwrap();
        });
    });
}

/// Takes the elements to the GPU and back, each way by one call, as another library would.
fn round_trip(elements: &[u128]) -> Vec<u128> {
    let (mut back, bytes, mut address) = (vec![0; elements.len()], size_of_val(elements), 0);
    // SAFETY: both copies stay inside their arrays and the allocation, and are waited for.
    unsafe {
        host_data(|gpu| {
            let stream = gpu.stream().cast();
            sys::cuMemAlloc_v2(&mut address, bytes).result().unwrap();
            sys::cuMemcpyHtoDAsync_v2(address, elements.as_ptr().cast(), bytes, stream).result().unwrap();
            sys::cuMemcpyDtoHAsync_v2(back.as_mut_ptr().cast(), address, bytes, stream).result().unwrap();
            sys::cuStreamSynchronize(stream).result().unwrap();
            sys::cuMemFree_v2(address).result().unwrap();
            Ok(back)
        })
    }
    .unwrap()
}

/// Uploads all of `a`, calls `meanwhile`, and returns what that makes of it.
#[offload]
fn while_mapped<R>(a: &[u128], meanwhile: impl FnOnce() -> R) -> R {
    let mut ends = [0];
    #[acc(serial)]
    {
        ends[0] = a[0] + a[a.len() - 1];
    }
    meanwhile()
}

#[offload]
fn write_and_pass_on(a: &mut [u128]) -> Vec<u128> {
    #[acc(serial)]
    {
        a[0] *= a[a.len() - 1];
    }
    round_trip(&*a)
}

#[test]
fn another_library_can_copy_all_of_a_large_pinned_array() {
    Child::new().env("ACC_DEVICE_TYPE", "nvidia").run(|| {
        // A little over a slab.
        let start: Vec<u128> = (0..(2 << 20) + 1000).collect();
        let bytes = size_of_val(&start[..]) as u64;
        assert!(while_mapped(&start, || stats().pinned_bytes == bytes && round_trip(&start) == start), "borrowed");
        assert!(write_and_pass_on(&mut start.clone()) == start, "written");

        let present = Present::new(start.clone());
        Present::prefetch(&present).unwrap();
        assert!(stats().pinned_bytes == bytes && round_trip(&present) == start, "a Present");
        drop(present);

        let present = Present::new(start.clone());
        while_mapped(&present[..1 << 20], || Present::prefetch(&present).unwrap());
        assert!(round_trip(&present) == start, "a Present that went up while a view of it was pinned");
    });
}
