//! The cuts of a grid, which need no MPI.

use accel_mpi::Grid;

fn error<const N: usize>(grid: Grid<N>, ranks: usize) -> String {
    grid.parts(ranks).unwrap_err().to_string()
}

#[test]
fn the_cuts_have_the_least_area() {
    assert_eq!(Grid::new([100], 1).parts(7), Ok([7]));
    assert_eq!(Grid::new([100; 3], 1).parts(8), Ok([2, 2, 2]));
    assert_eq!(Grid::new([100; 3], 1).parts(12), Ok([3, 2, 2]));
    assert_eq!(Grid::new([10, 10, 1000], 1).parts(12), Ok([1, 1, 12]));
    assert_eq!(Grid::new([4096; 3], 1).periodic([true; 3]).parts(32768), Ok([32, 32, 32]));
    assert_eq!(Grid::new([usize::MAX; 3], 1).parts(1), Ok([1, 1, 1]));
}

#[test]
fn the_ends_of_a_periodic_axis_are_a_cut_too() {
    assert_eq!(Grid::new([120, 100], 1).parts(2), Ok([2, 1]));
    assert_eq!(Grid::new([120, 100], 1).periodic([true, false]).parts(2), Ok([1, 2]));
}

#[test]
fn no_block_is_thinner_than_its_halo() {
    assert_eq!(Grid::new([13, 7], 3).periodic([true; 2]).parts(4), Ok([4, 1]));
    assert_eq!(Grid::new([11, 7], 3).periodic([true; 2]).parts(4), Ok([2, 2]));
    assert_eq!(
        error(Grid::new([11, 7], 4), 4),
        "11 x 7 cannot be split among 4 ranks: a block would be thinner than its halo, which is 4 deep and can be at most 3"
    );
    // An axis that is neither cut nor periodic has no halo.
    assert_eq!(Grid::new([8, 1], 4).parts(2), Ok([2, 1]));
    assert!(error(Grid::new([8, 1], 4).periodic([false, true]), 2).ends_with("can be at most 1"));
}

#[test]
fn a_rank_without_a_cell_is_an_error() {
    assert_eq!(
        error(Grid::new([3, 4, 9], 1).cut_along([true, true, false]), 5),
        "3 x 4 x 9 cannot be split among 5 ranks: that must be a number from 1 to 3 times one from 1 to 4 times one from 1 to 1"
    );
    for (shape, ranks) in [([2, 2, 2], 9), ([2, 2, 2], 0), ([0, 2, 2], 1), ([2, 2, 0], 1), ([2, 2, 2], usize::MAX)] {
        assert!(error(Grid::new(shape, 0), ranks).contains("that must be a number"), "{shape:?} among {ranks}");
    }
}

#[test]
fn an_axis_that_its_halos_would_overflow_is_an_error() {
    assert!(error(Grid::new([3, usize::MAX], 1).periodic([true; 2]), 1).ends_with("axis 1 is too long"));
}
