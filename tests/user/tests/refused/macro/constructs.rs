//! What a nest cannot contain.

use accel_runtime::offload;
use ndarray::{Array2, Axis};

struct Particle {
    mass: f64,
}

#[derive(PartialEq)]
enum Mode {
    Fast,
}

#[offload]
fn closure(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let twice = |x: f64| 2.0 * x;
        a[i] = twice(a[i]);
    }
}

#[offload]
fn outer_closure(a: &mut [f64], f: impl Fn(f64) -> f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = f(a[i]);
    }
}

#[offload]
fn computed_function(a: &mut [f64], fs: &[fn(f64) -> f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = fs[0](a[i]);
    }
}

#[offload]
fn moving_closure(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = (0..i).map(move |k| k as f64).sum();
    }
}

#[offload]
fn no_closure(a: &mut [f64], fs: &[fn(usize) -> f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = (0..i).map(fs[0]).sum();
    }
}

impl Particle {
    fn weight(&self) -> f64 {
        self.mass
    }
}
#[offload]
fn own_method(a: &mut [f64], p: &Particle) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = p.weight();
    }
}

#[offload]
fn associated_function(a: &mut [f64], p: &Particle) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Particle::weight(p);
    }
}

#[offload]
fn checked(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = i.checked_sub(1);
    }
}

#[offload]
fn get(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = b.get(i);
    }
}

#[offload]
fn dot(a: &mut [f64], b: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b.row(i).dot(&b.row(0));
    }
}

#[offload]
fn swap(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a.swap(i, 0);
    }
}

#[offload]
fn clone(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b[i].clone();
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
fn ordering(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = a[i].total_cmp(&0.0);
    }
}

#[offload]
fn stored_iterator(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let items = b.iter();
        a[i] = items.sum();
    }
}

#[offload]
fn sum_of_an_array(a: &mut [f64], b: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b.map(|x| x * x).sum();
    }
}

#[offload]
fn unwrapped_option(a: &mut [f64], x: Option<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = x.unwrap();
    }
}

trait Odd {
    fn fromé(x: f64) -> Option<f64> {
        Some(x)
    }
}
impl Odd for f64 {}
#[offload]
fn unusual_name(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = f64::fromé(a[i]).unwrap();
    }
}

#[offload]
fn computed_message(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = num_traits::ToPrimitive::to_f64(&i).expect(&i.to_string());
    }
}

#[offload]
fn option(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = Some(a[i]);
    }
}

#[offload]
fn question_mark(a: &mut [f64], x: Option<f64>) -> Option<()> {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = x?;
    }
    None
}

#[offload]
fn unsafe_block(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = unsafe { *b.get_unchecked(i) };
    }
}

#[offload]
fn text(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = (a[i], "label");
    }
}

#[offload]
fn range_value(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let near = i..i + 2;
        for k in near {
            a[i] += k as f64;
        }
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
fn array_of_structs(a: &mut [f64], particles: &[Particle]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = particles[i].mass;
    }
}

#[offload]
fn compared_enum(a: &mut [f64], mode: Mode) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = if mode == Mode::Fast { 1.0 } else { 2.0 };
    }
}

#[offload]
fn const_block(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = const { 1.0 / 3.0 };
    }
}

#[offload]
fn raw_pointer(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = &raw const a[i];
    }
}

#[offload]
fn prints(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        println!("{}", a[i]);
    }
}

#[offload]
fn allocates(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = vec![a[i]; 3];
    }
}

#[offload]
fn other_macro(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = line!() as f64;
    }
}

#[offload]
fn item(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        use std::f64::consts::PI;
        a[i] = PI;
    }
}

#[offload]
fn constant_twice(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = {
            const K: f64 = 1.0;
            K
        } + {
            const K: f64 = 2.0;
            K
        };
    }
}

#[offload]
fn let_else(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let 0 = i % 2 else { continue };
        a[i] = 0.0;
    }
}

#[offload]
fn while_let(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        while let 1.0.. = a[i] {
            a[i] *= 0.5;
        }
    }
}

#[offload]
fn payload(a: &mut [f64], x: Option<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        if let Some(x) = x {
            a[i] = x;
        }
    }
}

#[offload]
fn rest(a: &mut [f64], b: &[[f64; 3]]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let [x, ..] = b[i];
        a[i] = x;
    }
}

#[offload]
fn by_reference(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let ref mut x = a[i];
        *x = 0.0;
    }
}

#[offload]
fn binding_alternatives(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = match (i, 1) {
            (0, k) | (k, _) => k as f64,
        };
    }
}

#[offload]
fn assigning_guard(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut x = 0.0;
        a[i] = match i {
            0 if { x += 1.0; true } => x,
            _ => 0.0,
        };
    }
}

#[offload]
fn assigning_update(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut k = i;
        a[k] += { k += 1; k as f64 };
    }
}

#[offload]
fn assigning_term(a: &mut [f64], mut n: usize) -> usize {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut k = i;
        n += { k += 1; k };
    }
    n
}

#[offload]
fn assigning_fold(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut k = i;
        a[i] = (0..k).fold({ k += 1; k }, |x, y| x + y) as f64;
    }
}

#[offload]
fn cast_block(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = { 1 } as f64;
    }
}

#[offload]
fn ignored_part(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        (a[i], _) = (1.0, 2.0);
    }
}

#[offload]
fn written_slice(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        for x in &mut a[2 * i..2 * i + 2] {
            *x = 0.0;
        }
    }
}

macro_rules! with_label {
    ($label:lifetime) => {
        #[offload]
        fn same_label(a: &mut [f64]) {
            #[acc(serial)]
            $label: for i in 0..2 {
                'k: for _ in 0..2 {
                    if a[i] > 0.0 {
                        continue $label;
                    }
                    continue 'k;
                }
            }
        }
    };
}
with_label!('k);

#[offload]
fn computed_axis(a: &mut [f64], b: &Array2<f64>, axis: Axis) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b.len_of(axis) as f64;
    }
}

#[offload]
fn chunks(a: &mut [f64]) {
    #[acc(parallel)]
    for row in a.chunks_mut(4) {
        row[0] = 0.0;
    }
}

#[offload]
fn filtered_header(a: &mut [f64]) {
    #[acc(parallel)]
    for i in (0..a.len()).filter(|i| i % 2 == 0) {
        a[i] = 0.0;
    }
}

#[offload]
fn into_iter(a: &mut [f64]) {
    #[acc(parallel)]
    for x in a.into_iter() {
        *x = 0.0;
    }
}

#[offload]
fn other_adapter(a: &mut [f64]) {
    #[acc(parallel)]
    for i in (0..2).chain(4..6) {
        a[i] = 0.0;
    }
}

#[offload]
fn called_header(a: &mut [f64]) {
    #[acc(parallel)]
    for i in Vec::from([0, 1]) {
        a[i] = 0.0;
    }
}

#[offload]
fn sliced_header(a: &mut [f64]) {
    #[acc(parallel)]
    for x in a[1..].iter_mut() {
        *x = 0.0;
    }
}

#[offload]
fn range_variable(a: &mut [f64], range: std::ops::Range<usize>) {
    #[acc(parallel)]
    for i in range.rev() {
        a[i] = 0.0;
    }
}

#[offload]
fn unnamed_indices(a: &mut Array2<f64>) {
    #[acc(parallel)]
    for (at, x) in a.indexed_iter_mut() {
        *x = at.0 as f64;
    }
}

#[offload]
fn indexed_view(a: &mut Array2<f64>) {
    #[acc(parallel)]
    for ((i, j), x) in a.view_mut().indexed_iter_mut() {
        *x = (i + j) as f64;
    }
}

#[offload]
fn inner_indexed(a: &mut [f64], b: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        for ((j, _), x) in b.indexed_iter() {
            a[i] += x * j as f64;
        }
    }
}

#[offload]
fn name_used_twice(a: &mut [f64], b: &[f64]) {
    #[acc(serial)]
    {
        for b in 0..2 {
            a[b] = 0.0;
        }
        for x in b {
            a[0] += x;
        }
    }
}

#[offload]
fn assigned_array(mut a: [f64; 2]) -> [f64; 2] {
    #[acc(serial)]
    {
        a = [a[1], a[0]];
    }
    a
}

macro_rules! too_deep {
    ([] $($term:tt)*) => {
        #[offload]
        fn deep(a: &mut [f64]) {
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] = a[i] $($term)*;
            }
        }
    };
    ([$_:tt $($doublings:tt)*] $($term:tt)*) => { too_deep!([$($doublings)*] $($term)* $($term)*); };
}
too_deep!([1 2 3 4 5 6 7 8 9] + 1_f64);

macro_rules! too_long {
    ([] $($part:tt)*) => {
        #[offload]
        fn long() {
            #[acc(serial)]
            {
                let _ = [$($part)*];
            }
        }
    };
    ([$_:tt $($doublings:tt)*] $($part:tt)*) => { too_long!([$($doublings)*] $($part)* $($part)*); };
}
too_long!([1 2 3 4 5 6 7 8 9 10 11 12] true, true, true, true, true,);

#[offload]
fn taken_name(a: &mut [f64], x: f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let __accel_value0 = (1.0,);
        a[i] = x + __accel_value0.0;
    }
}

#[offload]
fn two_indices_of_one_spelling(a: &mut [i32]) {
    #[acc(parallel)]
    for mut i in 0..1 {
        #[acc(atomic)]
        {
            a[{ i += 1; i }] = a[{ i += 1; i }].min(5);
        }
    }
}

fn main() {}
