//! The `reaction-mpi` sample. It checks its own results against one process, whose indices wrap around.

use crate::mpirun::{Mpirun, assert_line};

/// No extent is even or a multiple of 3, so no split is exact.
const BOX: &str = "13 11 7";

fn reaction_mpi(ranks: usize, gpus: usize, arguments: &str) -> Mpirun {
    Mpirun::new(ranks, gpus, env!("CARGO_BIN_EXE_reaction-mpi"), arguments)
}

#[test]
fn a_periodic_box_on_the_device_gives_the_bits_of_one_process() {
    for (ranks, parts) in [(1, "1 x 1 x 1"), (2, "2 x 1 x 1"), (3, "3 x 1 x 1"), (4, "4 x 1 x 1"), (8, "4 x 2 x 1")] {
        let output = reaction_mpi(ranks, 1, &format!("{BOX} 5 --depth 2")).succeeds();
        assert_line(&output, &format!("{parts} ranks, halos 2 deep"));
        assert_line(&output, "0 errors found");
        assert_line(&output, "rank 0 ran on the GPU");
    }
}

#[test]
fn further_steps_move_only_the_faces() {
    let [fewer, more] = [4, 8].map(|steps| {
        let output = reaction_mpi(2, 1, &format!("5 6 9 {steps} --no-check")).with("ACC_FUSE", "always").succeeds();
        assert_line(&output, "1 x 1 x 2 ranks, halos 2 deep");
        [" bytes up", " bytes down"]
            .map(|way| output.lines().find_map(|line| line.strip_suffix(way)?.parse::<usize>().ok()).unwrap())
    });
    // Two faces, two layers deep, with the halos of the other axes. A cell is an f64, two f32s and a bool.
    let exchange = 2 * 2 * (5 + 4) * (6 + 4) * 17;
    assert_eq!([fewer[1], more[1], more[0] - fewer[0]], [2 * exchange, 4 * exchange, 2 * exchange]);
}

#[test]
fn a_periodic_box_on_the_host_gives_the_bits_of_one_process() {
    for (ranks, depth) in [(1, 3), (2, 1), (3, 3), (4, 1), (8, 3)] {
        let output = reaction_mpi(ranks, 0, &format!("{BOX} 7 --depth {depth}")).succeeds();
        assert_line(&output, "0 errors found");
    }
}

#[test]
fn walls_and_periodic_axes_mix() {
    let output = reaction_mpi(8, 0, "7 7 7 5 --depth 3 --walls 2").succeeds();
    assert_line(&output, "2 x 2 x 2 ranks, halos 3 deep");
    assert_line(&output, "0 errors found");
    let output = reaction_mpi(3, 1, "5 6 13 4 --walls 0 --walls 2").with("ACC_FUSE", "always").succeeds();
    assert_line(&output, "1 x 1 x 3 ranks, halos 2 deep");
    assert_line(&output, "0 errors found");
}

#[test]
fn a_halo_that_is_too_deep_or_a_grid_that_is_too_large_is_named() {
    reaction_mpi(1, 0, "100000").fails(1, "100004 x 100004 x 100004 is too large");
    assert_eq!(reaction_mpi(2, 0, "5 --depth 3").fails(1, "thinner than its halo, which is 3 deep"), 1);
}

#[test]
fn the_check_finds_a_rank_that_computes_something_else() {
    // After the colon comes rank 1, which stops a step early.
    let arguments = format!("6 6 6 3 : -n 1 {} 6 6 6 2", env!("CARGO_BIN_EXE_reaction-mpi"));
    reaction_mpi(1, 0, &arguments).fails(1, "rank 0: 108 errors found in heat; the first is heat[3, 0, 0]");
}
