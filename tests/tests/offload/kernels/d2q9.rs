//! The lattice Boltzmann step has the right viscosity, and matches its serial loops.

use accel_runtime::Present;
use accel_tests::{compare, random_array, sized};
use kernels::d2q9;
use ndarray::{Array3, Axis, s};

use super::assert_near;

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
