//! The everyday loops give the serial checksums on a device. Their times are not judged.

use crate::support::{BREADTH, Program};

/// These reorder a sum of floats, or call `exp` or `ln`.
const INEXACT: [&str; 4] = ["cg_2048", "cg_256", "black_scholes", "softmax"];

/// The name and the checksum in each line.
fn rows(output: &str) -> Vec<(&str, f64)> {
    let row = |line| match str::split(line, ' ').collect::<Vec<_>>()[..] {
        [name, milliseconds, checksum] if milliseconds.parse::<f64>().is_ok() => (name, checksum.parse().unwrap()),
        _ => panic!("`{line}` is not a row"),
    };
    output.lines().map(row).collect()
}

#[test]
fn every_workload_gives_the_serial_checksum_on_a_device() {
    let Some(on_device) = Program::on_device(BREADTH) else { return };
    let (serial, _) = Program::without_gpu(BREADTH).with("ACC_DEVICE_TYPE", "host").succeeds("small");
    let serial = rows(&serial);
    assert_eq!(serial.len(), 29);
    for fusion in ["never", "always"] {
        let (output, notes) = on_device.with("ACC_FUSE", fusion).succeeds("small");
        assert!(!notes.contains("WARNING"), "{notes}");
        assert_eq!(rows(&output).len(), serial.len());
        for ((name, checksum), &(serial_name, expected)) in rows(&output).into_iter().zip(&serial) {
            let tolerance = if INEXACT.contains(&name) { 1e-6 } else { 0.0 };
            assert!(name == serial_name && expected > 0.0, "{name} is beside {serial_name}, with {expected}");
            assert!(
                (checksum - expected).abs() <= tolerance * expected,
                "{name}, {fusion}: {checksum}, not {expected}"
            );
        }
    }
}

#[test]
fn filters_select_workloads_and_each_must_match() {
    let breadth = Program::without_gpu(BREADTH);
    let (output, notes) = breadth.succeeds("hist small life");
    assert_eq!(rows(&output).iter().map(|row| row.0).collect::<Vec<_>>(), ["life", "hist_uniform", "hist_skewed"]);
    assert!(notes.contains("no GPU"), "{notes}");
    breadth.fails("small life rough", 1, "no workload's name contains \"rough\"; they are gemm_f32");
}
