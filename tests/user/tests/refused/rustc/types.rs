//! What only rustc can tell.

use accel_runtime::{Element, offload};
use ndarray::Array2;
use num_complex::Complex64;
use num_traits::Float;

#[derive(Clone, Copy)]
struct Particle {
    mass: f64,
}

#[offload]
fn struct_value(a: &mut [f64], p: Particle) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = p;
        a[i] = 0.0;
    }
}

#[offload]
fn array_of_structs(a: &mut [Particle]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i];
    }
}

#[offload]
fn wrapper(a: &mut [f64], b: &std::mem::ManuallyDrop<Vec<f64>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i];
    }
}

#[offload]
fn shared_slice(a: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn mapped_number(a: &mut [f64], x: f64) {
    #[acc(parallel, copyin(x))]
    for i in 0..a.len() {
        a[i] = x;
    }
}

#[offload]
fn undeclared_sum(a: &mut [f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel)]
    for i in 0..a.len() {
        sum += a[i];
        sum -= 1.0;
    }
    sum
}

trait Magnitude {
    fn abs(&self) -> f64 {
        7.0
    }
}
impl Magnitude for f64 {}
#[offload]
fn own_abs(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for (x, y) in a.iter_mut().zip(b) {
        *x = y.abs();
    }
}

trait Size {
    fn abs(self) -> Self;
}
#[offload]
fn generic_abs<T: Size + Element>(a: &mut [T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].abs();
    }
}

trait Convert: Sized {
    fn to_f64(self) -> Option<f64> {
        None
    }
}
impl Convert for f64 {}
#[offload]
fn own_conversion(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].to_f64().unwrap();
    }
}

const HEAVY: Particle = Particle { mass: 9.0 };
#[offload(routine)]
fn struct_constant() {
    let _ = HEAVY;
}

fn plain(x: f64) -> f64 {
    x
}
#[offload]
fn no_routine(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = plain(a[i]);
    }
}

trait Bits {
    fn next_up(self) -> Self;
}
#[offload]
fn concrete_only<T: Float + Bits + Element>(a: &mut [T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].next_up();
    }
}

// Two errors: rustc words that of the plain program otherwise in the typed copy.
#[offload]
fn missing_method<T: Float + Element>(a: &mut [T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].midpoint(a[i]);
    }
}

#[offload]
fn missing_bound<T: Float>(a: &mut [T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].sqrt();
    }
}

#[offload]
fn complex_root(a: &mut [Complex64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].sqrt();
    }
}

impl Particle {
    fn new(mass: f64, _: f64) -> Self {
        Particle { mass }
    }
}
#[offload]
fn constructor(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = Particle::new(a[i], 1.0);
    }
}

#[offload]
fn to_an_integer(a: &mut [u8]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = <u8 as num_traits::NumCast>::from(i).unwrap();
    }
}

#[offload]
fn typo(a: &mut [f64], scale: f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = scael * a[i] * scale;
    }
}

#[offload]
fn typo_in_an_array(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = c[i] + b[i];
    }
}

#[offload]
fn typo_in_a_field(a: &mut [f64], p: &Particle) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = p.mas;
    }
}

// Two errors: a macro in this file could have declared the routine, so its companion is looked for too.
#[offload]
fn typo_in_a_routine(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = twise(a[i]);
    }
}

#[offload]
fn typo_in_a_header(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..n {
        a[i] = 0.0;
    }
}

#[offload]
fn other_float(a: &mut [f64], b: &[f32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i];
    }
}

#[offload]
fn other_scalar(a: &mut [f64], x: f32) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = x;
    }
}

#[offload]
fn mixed_product(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i] * i;
    }
}

#[offload]
fn integer_factor(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i] * 2;
    }
}

#[offload]
fn integer_literal(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = 0;
    }
}

#[offload]
fn annotated_literal(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let x: f64 = 1;
        a[i] = x;
    }
}

#[offload]
fn compared_literal(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = if a[i] > 0 { 1.0 } else { 2.0 };
    }
}

#[offload]
fn typo_of_a_local(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let total = a[i];
        a[i] = total * totl;
    }
}

#[offload]
fn signed_index(a: &mut [f64], b: &Array2<f64>, k: i32) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[[i, k]];
    }
}

#[offload]
fn wrong_rank(a: &mut Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[[i]] = 0.0;
    }
}

#[offload]
fn immutable_local(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let x = 0.0;
        x += a[i];
        a[i] = x;
    }
}

#[offload]
fn immutable_count(a: &mut [f64]) -> usize {
    let count = 0;
    #[acc(parallel)]
    for i in 0..a.len() {
        count += i;
    }
    count
}

// Valid.
#[offload(routine)]
fn twice(x: f64) -> f64 {
    2.0 * x
}

#[offload]
fn wrong_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = twice(i);
    }
}

#[offload(routine)]
fn wrong_result(x: f32) -> f64 {
    x * x
}

#[offload(routine)]
fn typo_in_its_body(x: f64) -> f64 {
    x * y
}

// Two errors: both name the clash.
mod flux {}
#[offload(routine)]
fn flux() {}

macro_rules! with_offset {
    ($offset:ident) => {
        #[offload]
        fn hygiene(a: &mut [usize], $offset: usize) {
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] = $offset;
            }
        }
    };
}
with_offset!(i);

struct Capped(f64);
impl Capped {
    fn max(&self, _: f64) -> f64 {
        1.0
    }
}
impl std::ops::Deref for Capped {
    type Target = f64;
    fn deref(&self) -> &f64 {
        &self.0
    }
}
impl std::ops::DerefMut for Capped {
    fn deref_mut(&mut self) -> &mut f64 {
        &mut self.0
    }
}
#[offload]
fn smart_pointer(a: &[f64], mut largest: Capped) {
    #[acc(parallel)]
    for i in 0..a.len() {
        *largest = largest.max(a[i]);
    }
}

macro_rules! debug_assert {
    ($condition:expr) => {
        if !$condition {
            return;
        }
    };
}
#[offload]
fn own_assertion(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        debug_assert!(a[i] > 0.0);
        a[i] = a[i].sqrt();
    }
}

macro_rules! with_temperature {
    ($outer:ident) => {
        #[offload]
        #[allow(non_snake_case)]
        fn capitals(a: &mut [f64], $outer: f64) {
            let T = 300.0;
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] = T - $outer;
            }
        }
    };
}
with_temperature!(T);

mod own_iterators {
    use accel_runtime::{Present, offload};
    use ndarray::Array2;

    trait Interior {
        fn iter(&self) -> std::slice::Iter<'_, f64>;
        fn iter_mut(&mut self) -> std::slice::IterMut<'_, f64>;
    }
    macro_rules! interior {
        ($($array:ty),*) => {$(
            impl Interior for $array {
                fn iter(&self) -> std::slice::Iter<'_, f64> {
                    self[1..].iter()
                }
                fn iter_mut(&mut self) -> std::slice::IterMut<'_, f64> {
                    self[1..].iter_mut()
                }
            }
        )*};
    }
    interior!(Vec<f64>, [f64; 3]);

    #[offload]
    fn header(a: &mut Present<Vec<f64>>) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x = 0.0;
        }
    }

    #[offload]
    fn inner(a: &mut [f64], b: &Vec<f64>) {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] = b.iter().sum();
        }
    }

    #[offload]
    fn local(a: &mut [f64]) {
        #[acc(parallel)]
        for i in 0..a.len() {
            let mut local = [a[i]; 3];
            for x in local.iter_mut() {
                *x += 1.0;
            }
            a[i] = local[0];
        }
    }

    trait Halved {
        fn len(self) -> usize;
    }
    impl Halved for [u8; 4] {
        fn len(self) -> usize {
            2
        }
    }

    #[offload]
    fn size(a: &mut [usize]) {
        #[acc(parallel)]
        for i in 0..a.len() {
            let bytes = [0_u8; 4];
            a[i] = bytes.len();
        }
    }

    trait Diagonal {
        fn indexed_iter_mut(&mut self) -> Vec<((usize, usize), &mut f64)>;
    }
    impl Diagonal for Box<Array2<f64>> {
        fn indexed_iter_mut(&mut self) -> Vec<((usize, usize), &mut f64)> {
            (**self).indexed_iter_mut().filter(|((i, j), _)| i == j).collect()
        }
    }

    #[offload]
    fn indexed(a: &mut Box<Array2<f64>>) {
        #[acc(parallel)]
        for ((i, j), x) in a.indexed_iter_mut() {
            *x = (i + j) as f64;
        }
    }
}

#[derive(PartialEq)]
enum Mode {
    Fast,
}

#[offload]
fn computed_function(a: &mut [f64], fs: &[fn(f64) -> f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = fs[0](a[i]);
    }
}

#[offload]
fn dot(a: &mut [f64], b: &ndarray::Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b.row(i).dot(&b.row(0));
    }
}

#[offload]
fn push(a: &mut Vec<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a.push(i as f64);
    }
}

#[offload]
fn struct_literal(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = Particle { mass: a[i] };
    }
}

#[offload]
fn compared_enum(a: &mut [f64], mode: Mode) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = if mode == Mode::Fast { 1.0 } else { 2.0 };
    }
}

fn main() {}

mod own_search {
    use accel_runtime::offload;

    trait Never: Sized {
        fn any(self, _: impl Fn(usize) -> bool) -> bool {
            false
        }
    }
    impl Never for std::ops::Range<usize> {}

    #[offload]
    fn search(a: &mut [bool]) {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] = (0..i).any(|k| k > 1);
        }
    }
}

mod own_names {
    use accel_runtime::offload;
    use ndarray::{ArrayRef2, Axis};

    #[offload]
    #[allow(non_snake_case)]
    fn capital_binding(a: &mut [f32], step: Option<f32>, T: f32) {
        #[acc(parallel)]
        for i in 0..a.len() {
            if let Some(T) = step {
                a[i] = T;
            }
        }
    }

    trait Padded {
        fn len_of(&self, _: Axis) -> usize {
            99
        }
    }
    impl Padded for ArrayRef2<f32> {}

    #[offload]
    fn extent(a: &mut [usize], grid: &ArrayRef2<f32>) {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] = grid.len_of(Axis(0));
        }
    }

    trait Consuming: Sized {
        fn is_empty(self) {}
    }
    impl Consuming for Vec<f32> {}

    #[offload]
    fn consumed(mut a: Vec<f32>) {
        #[acc(parallel)]
        for i in 0..9 {
            a[i] = 1.0;
        }
        a[0] = 2.0;
        a.is_empty();
    }
}
