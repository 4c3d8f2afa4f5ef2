//! The programs of `kernels` that reduce, gather or scatter give their published answers, or those of their serial loops.

use accel_runtime::{Fusion, Present, Target, with_target};
use accel_tests::{
    Driver, compare, compare_fused, device, driver, lock, only_on_gpu, random_array, random_vec, serially, sized,
};
use kernels::{Csr, conjugate_gradient, d2q9, himeno, histogram, laplace, seidel_2d, star, stream};
use ndarray::{Array1, Array2, Array3, Axis, array, s};

/// The result on all cores and, unless `is_large` and it is simulated, on the device.
fn everywhere<R>(is_large: bool, work: impl Fn() -> R) -> Vec<R> {
    let _lock = lock();
    let mut results = vec![with_target(Target::Multicore, &work)];
    if let Some(_device) = device().filter(|_| !is_large || driver() == Driver::Gpu) {
        results.push(only_on_gpu(Fusion::Auto, &work));
    }
    results
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "got {value:e}, expected {expected:e}");
}

fn laplace_changes(size: usize, iterations: usize) -> Vec<f64> {
    let mut a = Array2::zeros((size, size));
    a.column_mut(0).fill(1.0);
    laplace(&mut a, &mut Array2::zeros((size, size)), 1e-6, iterations)
}

#[test]
fn laplace_gives_the_published_changes() {
    let published = "0.250000 0.002397 0.001204 0.000804 0.000603 0.000483 0.000403 0.000345 0.000302 0.000269";
    let printed =
        |changes: Vec<f64>| Vec::from_iter(changes.iter().step_by(100).map(|change| format!("{change:.6}"))).join(" ");
    let (size, iterations) = sized((256, 201), (4096, 1000));
    for changes in everywhere(true, || laplace_changes(size, iterations)) {
        assert_eq!(printed(changes), published[..9 * iterations.div_ceil(100) - 1]);
    }
    assert_eq!(printed(compare("a small grid", || laplace_changes(70, 101))), published[..17]);
}

#[test]
fn laplace_stops_at_its_tolerance() {
    let changes = compare("5 x 5", || laplace_changes(5, 1000));
    assert!(matches!(changes[..], [.., before, last] if before > 1e-6 && last <= 1e-6));
}

fn himeno_residual(shape: (usize, usize, usize)) -> (f32, Array3<f32>) {
    let mut p = Array3::from_shape_fn(shape, |(i, ..)| (i * i) as f32 / ((shape.0 - 1) * (shape.0 - 1)) as f32);
    let coefficients =
        [1.0, 1.0, 1.0, 1.0 / 6.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0].map(|value| Array3::from_elem(shape, value));
    (himeno(&mut p, &mut Array3::zeros(shape), &coefficients, 3), p)
}

#[test]
fn himeno_gives_the_residuals_of_a_sum_in_double_precision() {
    let cases = [((32, 32, 64), 6.229796e-3), ((64, 64, 128), 3.296794e-3), ((256, 256, 512), 8.606862e-4)];
    for &(shape, expected) in &cases[..sized(1, 3)] {
        everywhere(false, || himeno_residual(shape).0)
            .into_iter()
            .for_each(|residual| assert_near(residual.into(), expected, 2e-7));
    }
    let _lock = lock();
    assert_eq!(serially(|| himeno_residual(cases[0].0).0), 6.227474e-3);
}

#[test]
fn himeno_gives_the_serial_pressure_with_random_coefficients() {
    let shape = sized((5, 9, 37), (37, 41, 135));
    compare("two iterations", || {
        let mut p = random_array(20, shape);
        himeno(&mut p, &mut random_array(21, shape), &std::array::from_fn(|seed| random_array(seed as u64, shape)), 2);
        p
    });
}

#[test]
fn babel_stream_gives_its_known_values() {
    let length = sized(1 << 9, 1 << 25);
    let run = || {
        let [mut a, mut b, mut c] = [0.1, 0.2, 0.0].map(|value| Present::new(Array1::from_elem(length, value)));
        let mut dot = 0.0;
        for _ in 0..100 {
            stream::copy(&mut c, &a);
            stream::mul(&mut b, &c);
            stream::add(&mut c, &a, &b);
            stream::triad(&mut a, &b, &c);
            dot = stream::dot(&a, &b);
        }
        ([a, b, c], dot)
    };
    for (arrays, dot) in everywhere(false, run) {
        for (array, expected) in arrays.iter().zip([1.6870319359e-3, 7.0292997329e-4, 2.4602549065e-3]) {
            assert_near(array[0], expected, 1e-10);
            assert!(array.iter().all(|value| *value == array[0]));
        }
        assert_near(dot * ((1 << 25) / length) as f64, 39.791037027, 1e-10);
    }
}

#[test]
fn the_star_stencil_adds_two_in_each_pass() {
    let (n, passes) = sized((70, 5), (2000, 25));
    let output = compare_fused("a ramp", || {
        let mut output = Array2::zeros((n, n));
        star(&mut output, &mut Array2::from_shape_fn((n, n), |(i, j)| (i + j) as f64), passes);
        output
    });
    assert!((output.slice(s![2..n - 2, 2..n - 2]).abs().mean().unwrap() - 2.0 * passes as f64).abs() < 1e-8);
}

#[test]
fn seidel_2d_uses_the_cells_that_it_has_just_written() {
    let a = compare("two cells", || {
        let mut a = array![[81.0, 0.0, 0.0, 0.0], [0.0; 4], [0.0; 4]];
        seidel_2d(&mut a, 1);
        a
    });
    assert_eq!(a.row(1), array![0.0, 9.0, 1.0, 0.0]);
}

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

#[test]
fn a_shear_wave_on_the_lattice_decays_at_the_rate_of_its_viscosity() {
    let (n, m, omega, steps) = (32, sized(3, 517), 1.0, 40);
    let wavenumber = std::f64::consts::TAU / n as f64;
    let f = compare("a sine", || {
        let start =
            |(q, i, _): (usize, usize, usize)| d2q9::equilibrium(q, 1.0, [0.0, 0.01 * (wavenumber * i as f64).sin()]);
        let (mut f, mut next) =
            (Present::new(Array3::from_shape_fn((9, n, m), start)), Array3::zeros((9, n, m)).into());
        for _ in 0..steps {
            d2q9::step(&mut next, &f, omega);
            std::mem::swap(&mut f, &mut next);
        }
        f
    });
    let crest: f64 = f.slice(s![.., n / 4, 0]).iter().zip(d2q9::VELOCITIES).map(|(f, [_, v])| f * v as f64).sum();
    let viscosity = (1.0 / omega - 0.5) / 3.0;
    assert_near(crest, 0.01 * (-viscosity * wavenumber * wavenumber * steps as f64).exp(), 1e-3);
    assert_near(f.sum_axis(Axis(0)).mean().unwrap(), 1.0, 1e-12);
}

#[test]
fn a_lattice_step_matches_on_random_populations() {
    for (n, m) in [(1, 1), sized((7, 35), (301, 517))] {
        compare(format_args!("{n} x {m}"), || {
            let mut to = Array3::<f32>::zeros((9, n, m));
            d2q9::step(&mut to, &(random_array(1, (9, n, m)) + 1.5), 1.2);
            to
        });
    }
}

#[test]
fn a_histogram_counts_each_value_once() {
    assert_eq!(
        compare("edges", || histogram(&[0.0, 0.5, 1.0, 3.9, 4.0, -0.1, f32::NAN], 0.0..4.0, 4)),
        (vec![2, 1, 0, 1], 3)
    );
    let values = random_vec(1, sized(40_000, 10_000_019));
    let (counts, outside) = compare("random values", || histogram(&values, -0.5..0.9, 37));
    assert_eq!(counts.iter().sum::<u64>() + outside, values.len() as u64);
}
