//! The `smooth-mpi` sample. It checks its own results against the serial loops, in one process.

use crate::mpirun::{Mpirun, assert_line};

const RANKS: [usize; 5] = [1, 2, 3, 4, 6];

fn smooth_mpi(ranks: usize, gpus: usize, arguments: &str) -> Mpirun {
    Mpirun::new(ranks, gpus, env!("CARGO_BIN_EXE_smooth-mpi"), &format!("{arguments} --repeat 1"))
}

/// For each rank, the number that comes before `words`.
#[track_caller]
fn figures(output: &str, words: &str) -> Vec<usize> {
    let figure = |line: &str| line.split_once(words)?.0.split_whitespace().last()?.parse().ok();
    let lines = output.lines().filter(|line| line.starts_with("rank "));
    lines.map(|line| figure(line).unwrap_or_else(|| panic!("no `{words}` in:\n{output}"))).collect()
}

#[test]
fn it_solves_the_problem_of_the_smooth_sample() {
    let one_process = Mpirun::new(1, 0, env!("CARGO_BIN_EXE_smooth"), "40 --repeat 1").succeeds();
    let cells: Vec<&str> = one_process.lines().filter(|line| line.contains("] = ")).collect();
    assert_eq!(cells.len(), 3, "{one_process}");
    let output = smooth_mpi(4, 0, "40").succeeds();
    cells.iter().for_each(|cell| assert_line(&output, cell));
}

#[test]
fn the_host_path_gives_the_bits_of_one_process() {
    for ranks in RANKS {
        // The second has halos that reach past the nearest blocks.
        for arguments in ["53 37 7 --depth 4", "7 11 8 --depth 6 --f64"] {
            let output = smooth_mpi(ranks, 0, arguments).succeeds();
            assert_line(&output, "0 errors found");
            assert_eq!(output.matches(" on the host: ").count(), ranks, "{output}");
        }
    }
}

#[test]
fn the_device_gives_the_bits_of_one_process_in_fused_passes_and_moves_only_halos() {
    let (n, m, depth, exchanges) = (23, 31, 4, 2);
    for (ranks, (down, across)) in RANKS.into_iter().zip([(1, 1), (1, 2), (1, 3), (2, 2), (2, 3)]) {
        let output = smooth_mpi(ranks, 1, &format!("{n} {m} 5 --depth {depth}")).with("ACC_FUSE", "always").succeeds();
        assert_line(&output, "0 errors found");
        assert_line(&output, &format!("{down} x {across} ranks, halos {depth} deep"));
        // The sweeps between two exchanges are one pass, and a lone rank has no exchange.
        let passes = if ranks == 1 { 1 } else { exchanges + 1 };
        assert_eq!(figures(&output, "fused passes"), vec![passes; ranks], "{output}");
        // Each cut has a halo on either side.
        let halo_cells = (n + 2 * depth * (down - 1)) * (m + 2 * depth * (across - 1)) - n * m;
        for way in ["bytes up", "bytes down"] {
            let bytes: usize = figures(&output, way).iter().sum();
            assert_eq!(bytes, exchanges * halo_cells * size_of::<f32>(), "{way}:\n{output}");
        }
    }
}

#[test]
fn ranks_take_the_gpus_in_turn() {
    let output = smooth_mpi(6, 4, "7 11 8 --depth 6 --f64").succeeds();
    assert_line(&output, "0 errors found");
    assert_eq!(figures(&output.replace(',', " |"), "|"), [0, 1, 2, 3, 0, 1], "{output}");
}

#[test]
fn a_run_without_the_check_claims_none() {
    let output = smooth_mpi(2, 0, "9 --no-check").succeeds();
    assert_line(&output, "not checked");
    assert!(!output.contains("errors found"), "{output}");
}

#[test]
fn a_fault_in_the_arguments_is_reported_once() {
    assert_eq!(smooth_mpi(2, 0, "9 --depth 3").fails(2, "it must be an even number"), 1);
    assert_eq!(smooth_mpi(5, 0, "3 4").fails(1, "3 x 4 cannot be split among 5 ranks"), 1);
}

#[test]
fn a_failure_ends_every_rank() {
    smooth_mpi(2, 0, "9 9 60 --no-check").fails(1, "60 iterations overflow f32");
    smooth_mpi(2, 1, "99").with("ACCEL_SIM_MEMORY", "1000").fails(1, "out of memory");
}

#[test]
fn the_check_finds_a_rank_that_computes_something_else() {
    // After the colon comes rank 1, which stops an iteration early.
    let arguments = format!("9 9 4 --repeat 1 : -n 1 {} 9 9 3", env!("CARGO_BIN_EXE_smooth-mpi"));
    smooth_mpi(1, 0, &arguments).fails(1, "rank 0: 21 errors found in a; the first is a[5, 1]");
}
