//! The `molecules` sample.

use crate::support::Program;

const MOLECULES: &str = env!("CARGO_BIN_EXE_molecules");

/// The energy, the drift and the fastest atom.
fn values(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| Some(line.split_once(" = ")?.1)).collect()
}

#[test]
fn energy_and_momentum_are_conserved() {
    let molecules = Program::without_gpu(MOLECULES);
    let [(early, _), (late, _)] = ["7 1", "7 20"].map(|arguments| molecules.succeeds(arguments));
    let (early, late) = (values(&early), values(&late));
    let gain = late[0].parse::<f64>().unwrap() - early[0].parse::<f64>().unwrap();
    assert!(gain.abs() < 0.005, "{early:?} and then {late:?}");
    assert_eq!(late[1], "0.000000000");
    assert_ne!(early[2], late[2], "the atoms have pushed each other");
}

#[test]
fn on_a_device_a_step_moves_no_array_and_gives_the_values_of_the_host() {
    let Some(molecules) = Program::on_device(MOLECULES) else { return };
    let (output, warnings) = molecules.succeeds("7 3");
    assert!(output.contains(" steps, on the GPU\n") && warnings.is_empty(), "{output}{warnings}");
    assert!(output.contains("after the first step: 0 bytes to the GPU, 0 bytes to the host\n"), "{output}");
    let (serial, _) = molecules.with("ACC_DEVICE_TYPE", "host").succeeds("7 3");
    assert_eq!(values(&output), values(&serial));
}

#[test]
fn a_box_of_fewer_than_three_cells_is_refused() {
    Program::without_gpu(MOLECULES).fails("6", 2, "invalid value '6'");
}
