//! One build finds all of a function's mistakes, and nothing that only follows from one.

use accel_runtime::offload;

fn plain(x: f64) -> f64 {
    x
}

// Four errors: each nest has its own, and so has the host code.
#[offload]
fn several_nests(a: &mut [f64], b: &mut [f64]) {
    #[acc(parallel)]
    for i in 1..a.len() {
        a[i] = a[i - 1];
    }
    #[acc(parallel, gang)]
    for i in 0..a.len() {
        b[i] = a[i];
    }
    #[acc(parallel)]
    for i in 0..a.len() {
        b[i] = plain(a[i]);
    }
    let _: usize = b[0];
}

// Six errors: a jump, a write, a race, an undeclared sum, an unmarked call and a type.
#[offload]
fn one_nest(a: &mut [f64], b: &mut [f64]) -> f64 {
    let (mut last, mut sum) = (0, 0.0_f64);
    #[acc(parallel)]
    for i in 1..a.len() {
        if a[i] < 0.0 {
            return 0.0;
        }
        last = i;
        a[i] = a[i - 1];
        sum += b[i];
        let x: f32 = plain(b[i]);
        b[i] = x.into();
    }
    sum + last as f64
}

// Two errors: each array has a race.
#[offload]
fn two_races(a: &mut [f64], b: &mut [f64]) {
    #[acc(parallel)]
    for i in 1..a.len() {
        a[i] = a[i - 1];
        b[0] = 1.0;
    }
}

// Three errors: two clauses and a race.
#[offload]
fn wrong_clauses_beside_a_race(a: &mut [f64]) {
    #[acc(parallel, vector_length(128), copyin(a[0..9]))]
    for i in 1..a.len() {
        a[i] = a[i - 1];
    }
}

// Two errors in one statement.
#[offload]
fn one_statement(a: &mut [usize]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = "text".len() + line!() as usize;
    }
}

// Two errors: the inner directive, and the race that is there without it too.
#[offload]
fn inner_directive(a: &mut [f64], n: usize) {
    #[acc(parallel)]
    for i in 0..n {
        #[acc(parallel)]
        for j in 0..n {
            a[j] = i as f64;
        }
    }
}

// Three errors: the heading, a clause of the region, and a nest in it.
#[offload]
async fn around_a_nest(a: &mut [f64], b: &mut [f64]) {
    #[acc(data(copyin(b)))]
    for _ in 0..9 {
        b[0] = 1.0;
        #[acc(parallel)]
        for i in 0..a.len() {
            a[0] = b[i];
        }
    }
}

// Three errors in a routine.
#[offload(routine)]
fn routine(x: f64) -> f64 {
    let _ = "text";
    let _ = column!();
    plain(x)
}

// The race is `a`'s alone: `counts` can be reduced.
#[offload]
fn race_beside_a_reduced_array(a: &mut [usize], state: &mut ([u32; 4],)) {
    #[acc(parallel)]
    for i in 1..a.len() {
        state.0[i % 4] += 1;
        a[i] = a[i - 1];
    }
}

// The sum is not also said to be undeclared.
#[offload]
fn reduction_without_its_operator(a: &[f64]) -> f64 {
    let mut sum = 0.0_f64;
    #[acc(parallel, reduction(sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum
}

// The variable is not also said to be written by every iteration.
#[offload]
fn private_variable(a: &mut [f64]) {
    let mut t;
    #[acc(parallel, private(t))]
    for i in 0..a.len() {
        t = a[i];
        a[i] = t * t;
    }
}

// The `atomic` is not also said to be outside a nest.
#[offload]
fn misspelt_directive(bins: &mut [u32], keys: &[usize]) {
    #[acc(paralel)]
    for &key in keys {
        #[acc(atomic)]
        {
            bins[key] += 1;
        }
    }
}

// The update is not also a race.
#[offload]
fn misspelt_atomic(bins: &mut [u32], keys: &[usize]) {
    #[acc(parallel)]
    for &key in keys {
        #[acc(atomc)]
        {
            bins[key] += 1;
        }
    }
}

// What the macro does to `k` and `sum` is not known, so neither the write nor the clause is wrong.
#[offload]
fn hidden_updates(a: &mut [f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel, reduction(+: sum))]
    for i in 0..a.len() {
        let mut k = 0;
        others::advance!(k, sum, i);
        a[k] = 1.0;
    }
    sum
}

// The directives inside are not also unknown attributes.
struct Solver;
#[offload]
impl Solver {
    fn clear(a: &mut [f64]) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x = 0.0;
        }
    }
}

mod others {
    macro_rules! advance {
        ($k:ident, $sum:ident, $i:ident) => {
            ($k, $sum) = ($k + $i, $sum + 1.0)
        };
    }
    pub(crate) use advance;
}

fn main() {}
