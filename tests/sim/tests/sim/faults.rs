//! Kernels that misbehave.

use accel_sim::*;

use crate::support::*;

fn assert_faults(body: &str, status: Status, reason: &str) {
    assert_reports(&["1 misuse(s) and 0 leak(s)", reason], || {
        assert_eq!(run_block(body, 64), Err(status));
    });
}

/// The answers are those of an H100 with driver 580.
#[test]
fn a_fault_sticks_until_the_process_ends() {
    let retain = || get(|out| cuDevicePrimaryCtxRetain(out, 0));
    assert_reports(&["1 misuse(s) and 0 leak(s)", "kernel `k`", "line 9", "offset 4096"], || {
        let held_by_another = open(0);
        with_device(|stream, memory| {
            let (module, host) = (load(&kernel("ld.global.u8 %r1, [%rd0+4096];")).unwrap(), Host::filled(0));
            let event = get(|out| cuEventCreate(out, 2)).unwrap();
            ok(host.register(0, 8));
            ok(launch(module, [1; 3], [1; 3], memory, stream));
            assert_eq!([cuStreamSynchronize(stream), cuStreamSynchronize(stream)], [700; 2]);
            assert_eq!([cuMemFree_v2(memory), host.unregister(0), cuModuleUnload(module)], [700; 3]);
            assert_eq!([cuEventDestroy_v2(event), cuStreamDestroy_v2(stream)], [700; 2]);
            assert_eq!([cuCtxPopCurrent_v2(None), cuCtxPushCurrent_v2(held_by_another)], [0; 2]);
        });
        assert_eq!(retain(), Ok(held_by_another));
        assert_eq!(get(|out| cuMemAlloc_v2(out, 8)), Err(700));
        assert_eq!([cuDevicePrimaryCtxRelease_v2(0), cuDevicePrimaryCtxRelease_v2(0), cuInit(0)], [0; 3]);
        assert_eq!(get(|out| cuDeviceGetAttribute(out, 75, 0)), Ok(9));
        assert_eq!([retain(), retain()], [Err(700); 2]);
        accel_sim_expect_rejections(true);
        assert_eq!((get(|out| cuMemAlloc_v2(out, 8)), cuDevicePrimaryCtxRelease_v2(0)), (Err(709), 201));
    });
}

#[test]
fn an_access_before_an_allocation_faults() {
    assert_faults("st.global.u32 [%rd9+-4], 0;", 700, "thread 0: out-of-bounds");
}

#[test]
fn an_access_past_a_shared_variable_faults() {
    let body = ".shared .align 4 .b8 a[8]; .shared .align 4 .b8 b[8]; ld.shared.u32 %r1, [a+8];";
    assert_faults(body, 700, "offset 8 from the 8 bytes");
}

#[test]
fn a_vector_needs_the_alignment_of_its_whole_size() {
    assert_faults("ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd0+8];", 716, "misaligned");
}

#[test]
fn an_address_computed_from_an_unwritten_register_faults() {
    let body = "add.u64 %rd2, %rd0, %rd1; ld.global.u32 %r1, [%rd2];";
    assert_faults(body, 700, "the address depends on a register that was never written");
}

#[test]
fn a_branch_on_a_register_that_only_another_warp_wrote_faults() {
    let body = "setp.ne.u32 %p1, %r0, 3; @%p1 mov.u32 %r1, 0; setp.eq.u32 %p2, %r1, 0; @%p2 bra $L; $L:";
    assert_faults(body, 700, "thread 3: the guard depends");
}

#[test]
fn a_divergent_shuffle_faults() {
    let body = "setp.lt.u32 %p1, %r0, 40; @%p1 shfl.sync.idx.b32 %r1, %r0, 0, 31, -1;";
    assert_faults(body, 700, "divergent shuffle");
}

#[test]
fn warps_at_different_barriers_fault() {
    let body = "setp.lt.u32 %p1, %r0, 32; @%p1 bar.sync 0;\n@!%p1 bar.sync 0;";
    assert_faults(body, 700, "divergent barrier: warps wait on lines 10 and 9");
}

#[test]
fn a_divergent_uniform_branch_faults() {
    assert_faults("setp.lt.u32 %p1, %r0, 40; @%p1 bra.uni $L; $L:", 700, "bra.uni");
}

#[test]
fn an_endless_kernel_times_out() {
    assert_clean_with(&[("ACCEL_SIM_MAX_STEPS", "1000")], || {
        accel_sim_expect_rejections(true);
        assert_eq!(run_block("$L: bra $L;", 1), Err(702));
    });
}

#[test]
fn an_unwritten_value_may_be_discarded() {
    assert_clean(|| {
        let body = "setp.eq.u32 %p1, %r0, 99; setp.eq.u32 %p2, %r5, 0; @%p2 mov.u32 %r4, 1;
            and.pred %p3, %p1, %p2; selp.b64 %rd1, %rd5, %rd0, %p3;
            st.global.u32 [%rd1], 7; st.global.u32 [%rd1+4], %r4;";
        assert_eq!(run_block(body, 1).unwrap()[..2], [7, 0x7B7B_7B7B]);
    });
}

#[test]
fn two_threads_storing_to_one_byte_is_a_misuse() {
    assert_reports(&["3 misuse(s)", "which another thread also writes"], || {
        let mixed = "setp.eq.u32 %p1, %r0, 0; @%p1 st.global.u64 [%rd0], 0; @!%p1 st.global.u8 [%rd0+7], 0;";
        run_block("st.global.u32 [%rd0], 0;", 2).unwrap();
        run_block(mixed, 2).unwrap();
        run("bar.sync 0; st.global.u32 [%rd9], 0;", [2, 1, 1], [1; 3]).unwrap();
    });
}

#[test]
fn neighbouring_bytes_and_stores_across_a_barrier_do_not_race() {
    assert_clean(|| {
        let body = "mad.wide.u32 %rd1, %r0, 1, %rd0; st.global.u8 [%rd1], 0; st.global.u8 [%rd1], %r0;
            bar.sync 0; setp.eq.u32 %p1, %r0, 1; @%p1 st.global.u8 [%rd0], 9;";
        assert_eq!(run_block(body, 4).unwrap()[0].to_le_bytes(), [9, 1, 2, 3]);
    });
}
