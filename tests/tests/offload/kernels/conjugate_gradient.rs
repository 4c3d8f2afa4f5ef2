//! Conjugate gradients solve a sparse system as the serial loops do.

use accel_tests::{lock, random_vec, serially, sized};
use kernels::{Csr, conjugate_gradient};

use super::everywhere;

/// The five-point Laplacian of a square grid, plus the identity.
fn poisson(side: usize) -> Csr {
    let mut matrix = Csr { starts: vec![0], columns: Vec::new(), values: Vec::new() };
    for (i, j) in ndarray::indices((side, side)) {
        let cells = [(i.wrapping_sub(1), j), (i, j.wrapping_sub(1)), (i, j), (i, j + 1), (i + 1, j)];
        for (k, l) in cells.into_iter().filter(|(k, l)| *k < side && *l < side) {
            matrix.columns.push((k * side + l) as u32);
            matrix.values.push(if (k, l) == (i, j) { 5.0 } else { -1.0 });
        }
        matrix.starts.push(matrix.values.len());
    }
    matrix
}

#[test]
fn conjugate_gradients_find_a_known_solution_in_as_many_steps_as_the_serial_loops() {
    let matrix = poisson(sized(12, 500));
    let solution = random_vec::<f64>(1, matrix.starts.len() - 1);
    let row =
        |ends: &[usize]| (ends[0]..ends[1]).map(|k| matrix.values[k] * solution[matrix.columns[k] as usize]).sum();
    let b: Vec<f64> = matrix.starts.windows(2).map(row).collect();
    let solve = || conjugate_gradient(&matrix, &b, 1e-9, 200);
    let _lock = lock();
    let (expected, steps) = serially(solve);
    assert!(steps < 200 && expected.iter().zip(&solution).all(|(x, exact)| (x - exact).abs() < 1e-9));
    for (x, iterations) in everywhere(false, solve) {
        assert_eq!(iterations, steps);
        assert!(x.iter().zip(&expected).all(|(x, expected)| (x - expected).abs() < 1e-12));
    }
}
