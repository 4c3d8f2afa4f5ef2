//! Functions of other files, which globs bring in.

#[path = "../elsewhere.rs"]
mod elsewhere;
mod library;
use accel_runtime::offload;
use elsewhere::*;
use library::*;

// Valid: a `use` of the last three would be ambiguous.
#[offload]
fn routines(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = marked::<f64, 2>(a[i]) + marked::<_, TIMES>(a[i]) + ndarray(a[i]) + core(a[i]) + line(a[i]);
    }
}

#[offload]
fn function(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = plain(a[i]);
    }
}

#[offload]
fn in_a_module(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = physics::flux(a[i]);
    }
}

#[offload]
fn turbofish(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = generic::<f64, 2>(a[i]);
    }
}

#[offload]
fn passed_on(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = apply(plain, a[i]);
    }
}

#[offload]
fn passed_on_with_a_turbofish(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = apply(generic::<_, 2>, a[i]);
    }
}

fn main() {}
