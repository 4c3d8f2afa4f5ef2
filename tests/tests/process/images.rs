//! A user's own PTX, cubin or fatbin runs on mapped arrays, or gets an error that names the cause.
//!
//! `images/build` makes the binaries.

use accel_runtime::{Error, ErrorKind, Present, doctor, host_data, shutdown};
use accel_tests::{Child, Driver, Resource, assert_same, driver, serially};
use ndarray::Array2;

use crate::programs::{SMALL, advance, advanced, assert_mentions, expected, two_nests};

const PTX: &[u8] = include_bytes!("images/scale.ptx");
const PORTABLE_FATBIN: &[u8] = include_bytes!("images/portable.fatbin");
/// The cubins below, compressed together as one entry.
const CONCATENATED_FATBIN: &[u8] = include_bytes!("images/concat.fatbin");
/// A cubin and a compressed fatbin for each of two architectures.
const MACHINE_CODE: [(&str, [&[u8]; 2]); 2] = [
    ("sm_75", [include_bytes!("images/sm_75.cubin"), include_bytes!("images/sm_75.fatbin")]),
    ("sm_90", [include_bytes!("images/sm_90.cubin"), include_bytes!("images/sm_90.fatbin")]),
];

fn launch(image: &'static [u8], name: &str, a: &mut Present<Array2<f32>>, grid: [[u32; 3]; 2]) -> Result<(), Error> {
    // SAFETY: these are the kernel's parameters, and every grid that starts fits the array.
    unsafe {
        host_data(|gpu| {
            let matrix = gpu.write(a)?;
            gpu.kernel(image, name)?.launch(grid[0], grid[1], &[&matrix, &matrix.pitch(), &3.0_f32])
        })
    }
}

/// Runs the image's kernel between two nests, and checks the result.
fn scale(image: &'static [u8]) -> Result<(), Error> {
    let (mut a, mut scaled) = (advanced(SMALL, 1), 3.0 * expected(SMALL, 1));
    launch(image, "scale", &mut a, [[SMALL.0 as u32, 1, 1], [SMALL.1 as u32, 1, 1]])?;
    advance(&mut a);
    serially(|| advance(&mut scaled));
    assert_same("scaled between two nests", &*a, &scaled);
    Ok(())
}

/// A copy at this distance from an aligned address, with `rest` right after it.
fn placed(image: &[u8], offset: usize, rest: &[u8]) -> &'static [u8] {
    let bytes = [&vec![0; offset], image, rest].concat().leak();
    &bytes[offset..offset + image.len()]
}

fn edited(from: &str, to: &str) -> Vec<u8> {
    let text = str::from_utf8(PTX).unwrap();
    assert!(text.contains(from));
    text.replace(from, to).into_bytes()
}

fn patched(image: &[u8], offset: usize, byte: u8) -> Vec<u8> {
    [&image[..offset], &[byte], &image[offset + 1..]].concat()
}

#[track_caller]
fn assert_refused(image: &[u8], phrases: &[&str]) {
    let error = scale(placed(image, 0, &[])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::KernelLoad, "{error}");
    assert_mentions(&error.to_string(), phrases);
}

#[test]
fn ptx_and_a_fatbin_with_ptx_run_at_any_alignment_with_or_without_a_nul() {
    Child::new().run(|| {
        for image in [PTX, &[PTX, b"\0"].concat(), PORTABLE_FATBIN] {
            [0, 1, 4].into_iter().for_each(|offset| scale(placed(image, offset, b"not a part of it")).unwrap());
        }
    });
}

#[test]
fn machine_code_runs_on_its_own_architecture_and_is_refused_on_another() {
    Child::new().run(|| {
        let gpu = doctor().unwrap();
        for (architecture, images) in MACHINE_CODE {
            for image in images {
                if !gpu.contains(architecture) {
                    assert_refused(
                        image,
                        &["another architecture", &format!("a cubin for {architecture}"), "GPU is sm_"],
                    );
                } else if driver() == Driver::Gpu {
                    scale(placed(image, 1, &[])).unwrap();
                } else {
                    // It passed the checks, and reached a driver that runs no machine code.
                    assert_mentions(&scale(placed(image, 1, &[])).unwrap_err().to_string(), &["NOT_SUPPORTED"]);
                }
            }
        }
    });
}

#[test]
fn ptx_for_a_virtual_architecture_or_with_bytes_after_its_nul_runs() {
    Child::new().run(|| {
        for image in [edited("sm_60", "compute_60"), [PTX, b"\0{\xff"].concat()] {
            scale(placed(&image, 0, &[])).unwrap();
        }
    });
}

#[test]
fn a_concatenated_fatbin_runs_unless_the_driver_itself_refuses_it() {
    assert_eq!(CONCATENATED_FATBIN[16..18], 0x100_u16.to_le_bytes(), "the kind of its entry");
    Child::new().run(|| {
        if let Err(error) = scale(CONCATENATED_FATBIN) {
            assert_eq!(error.kind(), ErrorKind::KernelLoad);
            assert_mentions(&error.to_string(), &["cuModuleLoadDataEx failed"]);
        }
        assert_eq!(two_nests(SMALL).device_nests, 2);
    });
}

#[test]
fn what_the_checks_do_not_understand_reaches_the_driver() {
    // The GPU is sm_110.
    Child::new().env("ACCEL_SIM_ATTRIBUTES", "75=11").on_simulator(|simulator| {
        let [cubin, fatbin] = MACHINE_CODE[1].1;
        [cubin, fatbin].into_iter().for_each(|image| assert_refused(image, &["another architecture"]));
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, u64::MAX, 999);
        let images = [
            ("a target", edited("sm_60", "next_1")),
            ("an ELF ABI", patched(cubin, 8, 9)),
            ("a fatbin version", patched(fatbin, 4, 2)),
            ("a kind of entry", patched(fatbin, 16, 8)),
            ("the former name of sm_110", patched(fatbin, 44, 101)),
        ];
        for (novelty, image) in images {
            let error = scale(placed(&image, 0, &[])).unwrap_err().to_string();
            assert!(error.contains("(999)"), "{novelty}: {error}");
        }
    });
}

#[test]
fn an_image_that_is_cut_anywhere_never_reaches_the_driver() {
    Child::new().on_simulator(|simulator| {
        let [cubin, fatbin] = MACHINE_CODE[1].1;
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, u64::MAX, 999);
        for image in [PTX.trim_ascii_end(), cubin, fatbin, PORTABLE_FATBIN, CONCATENATED_FATBIN] {
            for length in 1..image.len() {
                // SAFETY: no work is started.
                let error = unsafe { host_data(|gpu| gpu.kernel(&image[..length], "scale").map(drop)) }.unwrap_err();
                assert_mentions(&error.to_string(), &["truncated"]);
            }
        }
    });
}

#[test]
fn each_kind_of_wrong_image_is_named_and_leaves_the_gpu_usable() {
    Child::new().run(|| {
        let host_object = patched(MACHINE_CODE[1].1[0], 18, 62);
        let mut endless = PORTABLE_FATBIN.to_vec();
        endless[20..32].fill(0);
        assert_refused(b"", &["empty"]);
        assert_refused(b"__global__ void scale() {}", &["not PTX, a cubin or a fatbin"]);
        assert_refused(&host_object, &["not a cubin"]);
        assert_refused(&endless, &["damaged fatbin"]);
        assert_refused(&PORTABLE_FATBIN[..100], &["truncated fatbin", "100 bytes", &PORTABLE_FATBIN.len().to_string()]);
        assert_refused(&edited("sm_60", "sm_999"), &["another architecture", "PTX for sm_999"]);
        assert_refused(&edited("sm_60", "compute_999"), &["another architecture", "PTX for sm_999"]);
        assert_refused(&edited(".target", ""), &["no `.target"]);
        assert_refused(&edited("ret;", "\0ret;"), &["NUL", "line 23"]);
        assert_eq!(two_nests(SMALL).device_nests, 2);
    });
}

#[test]
fn what_only_the_driver_can_find_is_reported_with_its_log() {
    Child::new().on_simulator(|simulator| {
        simulator.expect_rejections(true);
        assert_refused(&edited("ld.global", "load.global"), &["did not load", "INVALID_PTX", "line 20"]);
        // Later drivers allow this in a comment.
        assert_refused(&edited("a matrix", "a \u{3bc} matrix"), &["did not load", "not ASCII", "line 1"]);
        assert_refused(&edited("ret;", "\u{3bc};"), &["did not load", "not ASCII", "line 23"]);
        let error = launch(PTX, "shrink", &mut advanced(SMALL, 1), [[1; 3]; 2]).unwrap_err();
        assert_mentions(&error.to_string(), &["no kernel `shrink`"]);
        scale(PTX).unwrap();
    });
}

#[test]
fn a_grid_that_the_gpu_cannot_start_is_named_and_an_empty_one_does_nothing() {
    Child::new().run(|| {
        let mut a = advanced(SMALL, 1);
        let wrong =
            [([1, 65_536, 1], [1; 3], "blocks"), ([1; 3], [64, 32, 1], "threads"), ([1; 3], [0, 1, 1], "threads")];
        for (blocks, threads, word) in wrong {
            let error = launch(PTX, "scale", &mut a, [blocks, threads]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_mentions(&error.to_string(), &["`scale`", word]);
        }
        // SAFETY: the launch is refused.
        let error = unsafe {
            host_data(|gpu| gpu.kernel(PTX, "scale")?.with_shared_bytes(1 << 20).launch([1; 3], [1; 3], &[]))
        };
        assert_mentions(&error.unwrap_err().to_string(), &["shared memory"]);
        launch(PTX, "scale", &mut a, [[0, 1, 1], [1; 3]]).unwrap();
        assert_same("untouched", &*a, &expected(SMALL, 1));
    });
}

#[test]
fn an_image_is_loaded_once_and_again_after_a_shutdown() {
    Child::new().env("ACC_FUSE", "never").on_simulator(|simulator| {
        let image = placed(PTX, 0, &[]);
        for _ in 0..2 {
            (0..3).for_each(|_| scale(image).unwrap());
            assert_eq!(simulator.live(Resource::Module), 2, "the image and the nest's");
            shutdown();
            assert_eq!(simulator.live(Resource::Module), 0);
        }
    });
}
