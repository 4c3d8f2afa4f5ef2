//! Work runs when something waits for it, and no sooner.

use accel_sim::*;

use crate::support::*;

/// Runs `body` with a registered byte that is 0 until a pending download sets it to 7.
fn with_pending_download(body: impl FnOnce(Handle, Host)) {
    assert_clean(|| {
        with_device(|stream, memory| {
            let host = Host::filled(0);
            ok(host.register(0, 1));
            ok(cuMemsetD8Async(memory, 7, 1, stream));
            ok(host.download_first(memory, stream));
            assert_eq!(host.first(), 0);
            body(stream, host);
            assert_eq!(host.first(), 7);
            ok(host.unregister(0));
        });
    });
}

fn record(stream: Handle) -> Handle {
    let event = get(|out| cuEventCreate(out, 2)).unwrap();
    ok(cuEventRecord(event, stream));
    event
}

#[test]
fn waiting_for_a_stream_runs_only_that_stream() {
    with_pending_download(|stream, host| {
        ok(cuStreamSynchronize(0));
        assert_eq!(host.first(), 0);
        ok(cuStreamSynchronize(stream));
    });
}

#[test]
fn an_event_orders_one_stream_after_another() {
    with_pending_download(|stream, host| {
        let (other, event) = (create_stream(), record(stream));
        ok(cuStreamWaitEvent(other, event, 0));
        ok(cuEventDestroy_v2(event));
        assert_eq!(host.first(), 0);
        ok(cuStreamSynchronize(other));
        ok(cuStreamDestroy_v2(other));
    });
}

#[test]
fn polling_an_event_sees_it_pending_and_then_done() {
    with_pending_download(|stream, host| {
        let event = record(stream);
        assert_eq!((cuEventQuery(event), host.first()), (600, 0));
        ok(cuEventQuery(event));
        ok(cuEventDestroy_v2(event));
    });
}

#[test]
fn waiting_for_an_event_leaves_later_work_pending() {
    with_pending_download(|stream, host| {
        let (event, memory) = (record(stream), allocate(1));
        ok(cuMemsetD8Async(memory, 9, 1, stream));
        ok(host.download_first(memory, stream));
        ok(cuEventSynchronize(event));
        assert_eq!(host.first(), 7);
        ok(cuCtxSynchronize());
        assert_eq!(host.first(), 9);
        host.set_first(7);
        ok(cuEventDestroy_v2(event));
        ok(cuMemFree_v2(memory));
    });
}

#[test]
fn an_upload_reads_pageable_and_registered_memory_only_when_it_runs() {
    assert_clean(|| {
        with_device(|stream, memory| {
            let (pageable, registered) = (Host::filled(1), Host::filled(1));
            ok(registered.register(0, 1));
            ok(pageable.upload(0, 1, memory, stream));
            ok(registered.upload(0, 1, memory + 1, stream));
            pageable.set_first(2);
            registered.set_first(2);
            assert_eq!(read::<u8>(memory, 2, stream), [2, 2]);
            ok(registered.unregister(0));
        });
    });
}

#[test]
fn a_launch_is_invisible_to_a_stream_that_does_not_wait() {
    assert_clean(|| {
        with_device(|stream, memory| {
            let module = load(&kernel("st.global.u32 [%rd0], 5;")).unwrap();
            ok(launch(module, [1; 3], [1; 3], memory, stream));
            assert_ne!(read::<u32>(memory, 1, 0), [5]);
            assert_eq!(read::<u32>(memory, 1, stream), [5]);
            ok(cuModuleUnload(module));
        });
    });
}

#[test]
fn a_blocking_stream_and_the_default_stream_wait_for_each_other() {
    assert_clean(|| {
        with_device(|_, memory| {
            let blocking = get(|out| cuStreamCreate(out, 0)).unwrap();
            ok(cuMemsetD8Async(memory, 1, 1, blocking));
            assert_eq!(read::<u8>(memory, 1, 0), [1]);
            ok(cuMemcpyDtoDAsync_v2(memory + 1, memory, 1, 0));
            assert_eq!(read::<u8>(memory, 2, blocking), [1, 1]);
            ok(cuStreamDestroy_v2(blocking));
        });
    });
}

#[test]
fn a_copy_of_rows_moves_only_its_box() {
    assert_clean(|| {
        with_device(|stream, memory| {
            let host: Vec<u8> = (0..9).collect();
            let corner = Copy2dSide { x: 1, y: 1, ..Default::default() };
            let copy = Copy2d {
                source: Copy2dSide { memory_type: 1, host: host.as_ptr() as usize, pitch: 3, ..corner },
                target: Copy2dSide { memory_type: 2, device: memory, pitch: 4, ..corner },
                width: 2,
                rows: 2,
            };
            ok(cuMemsetD8Async(memory, 0, 12, stream));
            // SAFETY: the box lies within `host`, which outlives the wait below.
            ok(unsafe { cuMemcpy2DAsync_v2(Some(&copy), stream) });
            assert_eq!(read::<u8>(memory, 12, stream), [0, 0, 0, 0, 0, 4, 5, 0, 0, 7, 8, 0]);
        });
    });
}

#[test]
fn stores_to_mapped_memory_arrive_late_and_out_of_order() {
    assert_clean(|| {
        with_device(|stream, _| {
            let start = get(|out| cuMemHostAlloc(out, 24, 2)).unwrap();
            let address = get(|out| cuMemHostGetDevicePointer_v2(out, start, 0)).unwrap();
            // SAFETY: the memory holds three words until it is freed below.
            let (read, clear) = (|| unsafe { start.cast::<[u64; 3]>().read() }, || unsafe { start.write_bytes(0, 24) });
            let module = load(&kernel("mad.wide.u32 %rd1, %r0, 8, %rd0; st.global.u32 [%rd1], 7;")).unwrap();
            clear();
            ok(launch(module, [1; 3], [3, 1, 1], address, stream));
            assert_eq!(read(), [0; 3]);
            assert_eq!((cuStreamQuery(stream), read()), (600, [7, 0, 7]));
            assert_eq!((cuStreamQuery(stream), read()), (600, [7; 3]));
            ok(cuStreamQuery(stream));
            clear();
            ok(launch(module, [1; 3], [2, 1, 1], address, stream));
            assert_eq!((cuStreamSynchronize(stream), read()), (0, [7, 7, 0]));
            ok(cuModuleUnload(module));
            ok(cuMemFreeHost(start));
        });
    });
}
