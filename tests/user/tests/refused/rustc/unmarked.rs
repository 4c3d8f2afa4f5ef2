//! Code that a nest would run, but that is not marked.

use accel_runtime::offload;
use std::ops::{AddAssign, Deref, Index, Mul, Neg};

// Valid: the types of the cases below.
#[offload]
#[derive(Clone, Copy)]
struct Metres(f64);
#[offload(routine)]
impl Mul<f32> for Metres {
    type Output = Metres;
    fn mul(self, factor: f32) -> Metres {
        Metres(self.0 * f64::from(factor))
    }
}
#[offload(routine)]
impl Metres {
    fn doubled(self) -> Metres {
        Metres(self.0 * 2.0)
    }
}
#[offload]
#[derive(Clone, Copy)]
struct Wrapper(Metres);
#[offload]
struct Table {
    values: Vec<f64>,
}
#[offload(routine)]
trait Shape {
    fn area(&self) -> f64 {
        1.0
    }
}
#[offload(routine)]
impl Shape for Metres {}

impl Mul<f64> for Metres {
    type Output = Metres;
    fn mul(self, factor: f64) -> Metres {
        Metres(self.0 / factor)
    }
}

// The literal is an `f64`, although only the impl for `f32` is marked.
#[offload]
fn literal_operand(a: &mut [Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i] * 0.1;
    }
}

// An impl without `#[offload(routine)]` would lend nests the default that it overrides.
impl Shape for Wrapper {
    fn area(&self) -> f64 {
        2.0
    }
}

impl Deref for Wrapper {
    type Target = Metres;
    fn deref(&self) -> &Metres {
        &self.0
    }
}

#[offload]
fn method_through_deref(a: &mut [Metres], b: &[Wrapper]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i].doubled();
    }
}

impl Neg for Metres {
    type Output = Metres;
    fn neg(self) -> Metres {
        Metres(-self.0)
    }
}

#[offload]
fn unary_operator(a: &mut [Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = -a[i];
    }
}

impl AddAssign for Metres {
    fn add_assign(&mut self, other: Metres) {
        self.0 += other.0;
    }
}

#[offload]
fn assigning_operator(a: &mut [Metres], b: &[Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] += b[i];
    }
}

impl PartialEq for Metres {
    fn eq(&self, other: &Metres) -> bool {
        self.0.round() == other.0.round()
    }
}

#[offload]
fn comparison(a: &mut [bool], b: &[Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i] == b[0];
    }
}

impl Index<usize> for Table {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 {
        &self.values[i / 2]
    }
}

#[offload]
fn index(a: &mut [f64], table: &Table) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = table[i];
    }
}

impl Metres {
    fn from_feet(feet: f64) -> Metres {
        Metres(feet * 0.3048)
    }
    fn halved(self) -> Metres {
        Metres(self.0 / 2.0)
    }
    fn abs(self) -> Metres {
        Metres(self.0.abs() + 1.0)
    }
}

#[offload]
fn method(a: &mut [Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].halved();
    }
}

#[offload]
fn method_named_like_one_of_a_float(a: &mut [Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].abs();
    }
}

#[offload]
fn associated_function(a: &mut [Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Metres::from_feet(i as f64);
    }
}

// A method of a trait on a concrete type cannot be told from an unmarked rival.
#[offload]
fn method_of_a_trait(a: &mut [f64], b: &[Metres]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i].area();
    }
}

fn plain(x: f64) -> f64 {
    x
}
fn scaled<const N: u8>(x: f64) -> f64 {
    x * f64::from(N)
}
mod physics {
    pub fn flux(x: f64) -> f64 {
        x
    }
    pub fn drag(x: f64) -> f64 {
        x
    }
}
use physics::drag;
impl Metres {
    fn new(x: f64, y: f64) -> Metres {
        Metres(x + y)
    }
}
trait Solid {
    fn volume(&self) -> f64;
}
impl Solid for Metres {
    fn volume(&self) -> f64 {
        self.0
    }
}

#[offload]
fn free_function(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = plain(a[i]);
    }
}

#[offload]
fn by_its_path(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = physics::flux(a[i]);
    }
}

#[offload]
fn imported_function(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = drag(a[i]);
    }
}

#[offload]
fn generic_function(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = scaled::<2>(a[i]);
    }
}

#[offload]
fn function_as_an_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Some(a[i]).map(plain).unwrap();
    }
}

#[offload]
fn constructor_like_that_of_a_complex(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Metres::new(a[i], 1.0).0;
    }
}

#[offload]
fn unmarked_trait(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Metres(a[i]).volume();
    }
}

#[offload]
fn unmarked_trait_by_its_path(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Solid::volume(&Metres(a[i]));
    }
}

#[offload]
fn unmarked_trait_by_its_full_path(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = <Metres as Solid>::volume(&Metres(a[i]));
    }
}

#[offload]
fn unmarked_bound<T: Solid + accel_runtime::Offload>(a: &mut [f64], b: &[T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i].volume();
    }
}

impl Metres {
    #[allow(non_snake_case)]
    fn K(x: f64) -> f64 {
        x
    }
}

#[offload]
fn function_with_a_capital(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Metres::K(a[i]);
    }
}

fn main() {}
