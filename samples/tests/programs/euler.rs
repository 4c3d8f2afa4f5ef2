//! The `euler` sample.

use crate::support::Program;

const EULER: &str = env!("CARGO_BIN_EXE_euler");

/// The lines that give a value.
fn values(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.contains(" = ")).collect()
}

#[test]
fn mass_and_energy_are_conserved() {
    let euler = Program::without_gpu(EULER);
    let [(early, _), (late, _)] = ["12 1", "12 20"].map(|arguments| euler.succeeds(arguments));
    let (early, late) = (values(&early), values(&late));
    assert_eq!(late[1], "mass = 1.000000000");
    assert_eq!(early[2], late[2]);
    assert_ne!(early[3], late[3], "the wave has moved");
}

#[test]
fn on_a_device_a_step_moves_no_array_and_gives_the_values_of_the_host() {
    let Some(euler) = Program::on_device(EULER) else { return };
    for arguments in ["12 4 --riemann hllc", "12 4 --riemann rusanov"] {
        let (output, _) = euler.succeeds(arguments);
        assert!(output.contains(" steps, on the GPU\n"), "{output}");
        // The program takes these counts from `stats()`.
        assert!(output.contains("after the first step: 0 bytes to the GPU, 0 bytes to the host\n"), "{output}");
        let (serial, _) = euler.with("ACC_DEVICE_TYPE", "host").succeeds(arguments);
        assert_eq!(values(&output), values(&serial));
    }
}

#[test]
fn bad_arguments_are_refused() {
    let euler = Program::without_gpu(EULER);
    euler.fails("1", 2, "invalid value '1'");
    euler.fails("12 0", 2, "invalid value '0'");
    euler.fails("--riemann roe", 2, "possible values: rusanov, hllc");
}
