//! The macro copies a nest's body twice, and rustc still shows a mistake in it once.

use accel_runtime::offload;

// Valid: what the cases below use.
#[offload]
#[derive(Clone, Copy)]
struct Point {
    x: f64,
}
#[offload(routine)]
fn twice(x: f64) -> f64 {
    2.0 * x
}

#[offload]
fn index_of_another_type(a: &mut [f64], b: &[f64], k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[k];
    }
}

#[offload]
fn misspelt_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i].sqr();
    }
}

#[offload]
fn misspelt_function(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twise(b[i]);
    }
}

#[offload]
fn misspelt_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twice(factr);
    }
}

#[offload]
fn integer_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twice(2);
    }
}

#[offload]
fn integer_argument_of_a_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i].max(0);
    }
}

#[offload]
fn integer_branch(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = if b[i] > 0.0 { 1.0 } else { 0 };
    }
}

#[offload]
fn integer_field(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i].x = 1;
    }
}

#[offload]
fn integer_in_a_struct(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i] = Point { x: 1 };
    }
}

#[offload]
fn result_of_a_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.len();
    }
}

#[offload]
fn result_of_a_cast(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i] as f32;
    }
}

#[offload]
fn star_on_a_number(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = *b[i];
    }
}

#[offload(routine)]
fn semicolon_after_the_result(x: f64) -> f64 {
    let _ = x * x;
}

#[offload]
fn index_of_a_number(a: &mut [f64], w: f64) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = w[i];
    }
}

#[offload]
fn type_that_is_not_imported(a: &mut Array2<f64>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        a[[i, 0]] = 1.0;
    }
    a.fill(0.0);
}

fn main() {}
