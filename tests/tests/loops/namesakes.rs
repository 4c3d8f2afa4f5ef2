//! Routines and variants whose names look like those of constructors or of built-in constants.
#![expect(non_snake_case, reason = "physicists write them")]

use std::marker::PhantomData;

use accel_runtime::offload;
use accel_tests::{compare, random_vec};
use num_traits::FloatConst;

struct Steel;

#[offload(routine)]
impl Steel {
    fn E() -> f64 {
        2e11
    }

    fn K(poisson: f64) -> f64 {
        Self::G(poisson) / 3.0 + Steel::E()
    }

    fn G(poisson: f64) -> f64 {
        Steel::E() / (2.0 + 2.0 * poisson)
    }
}

#[test]
fn an_associated_routine_may_have_a_capital() {
    #[offload]
    fn moduli<T: FloatConst + accel_runtime::Element>(a: &mut [f64], euler: &mut [T]) {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] = Steel::K(a[i]) / Steel::E() + f64::E() + [a[i], 0.3].into_iter().map(Steel::G).sum::<f64>();
            euler[i] = T::E();
        }
    }
    let (_, euler) = compare("moduli", || {
        let (mut a, mut euler) = (random_vec(1, 50), vec![0.0f32; 50]);
        moduli(&mut a, &mut euler);
        (a, euler)
    });
    assert_eq!(euler[7], std::f32::consts::E);
}

#[offload(routine)]
trait Gas {
    fn R() -> f64;

    fn P(density: f64, temperature: f64) -> f64 {
        density * Self::R() * temperature
    }
}

struct Air;

#[offload(routine)]
impl Gas for Air {
    fn R() -> f64 {
        287.05
    }
}

#[test]
fn a_function_of_a_trait_may_have_a_capital() {
    #[offload]
    fn pressures<G: Gas>(a: &mut [f64], _gas: PhantomData<G>) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x = G::P(*x, 300.0) + <Air as Gas>::R();
        }
    }
    compare("pressures", || {
        let mut a = random_vec(1, 50);
        pressures::<Air>(&mut a, PhantomData);
        a
    });
}

#[offload]
#[derive(Clone, Copy)]
struct Quaternion([f64; 4]);

#[offload(routine)]
impl Quaternion {
    fn i() -> Self {
        Quaternion([0.0, 1.0, 0.0, 0.0])
    }
}

#[offload]
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    PI(),
    By(f64),
}

#[test]
fn a_routine_or_a_variant_may_be_named_like_a_constant() {
    #[offload]
    fn turns(a: &mut [f64]) {
        #[acc(parallel)]
        for k in 0..a.len() {
            let turn = if k % 3 == 0 { Turn::PI() } else { Turn::By(a[k]) };
            let unit = num_complex::Complex64::i().im + Quaternion::i().0[k % 4];
            a[k] = if turn == Turn::PI() { f64::PI() } else { a[k] * unit };
        }
    }
    compare("turns", || {
        let mut a = random_vec(1, 50);
        turns(&mut a);
        a
    });
}
