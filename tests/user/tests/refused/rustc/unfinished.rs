//! Half-typed code has rustc's error alone.

use accel_runtime::offload;

#[offload]
fn dot_at_the_end(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].
    }
}

#[offload]
fn dot_before_a_semicolon(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = a[i].;
    }
}

#[offload]
fn dot_beside_a_directive(a: &mut [u32]) {
    #[cfg_attr(all(), acc(parallel), allow(unused))]
    for i in 0..a.len() {
        #[acc(atomic)]
        {
            a[0] += 1;
        }
        a[i] = a[i].
    }
}

#[offload]
fn missing_value(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let x = ;
        a[i] = x;
    }
}

#[offload]
fn dot_in_host_code(a: &mut [f64]) -> usize {
    #[acc(parallel)]
    a.iter_mut().for_each(|x| *x = 0.0);
    a.len().
}

#[offload(routine)]
fn routine(x: f64) -> f64 {
    x.
}

// Valid.
#[offload]
struct Point(f64);

#[offload(routine)]
impl Point {
    fn unfinished(&self) -> f64 {
        self.0 +
    }
    fn finished(&self) -> f64 {
        self.0
    }
}

// Valid: the routines are still marked.
#[offload]
fn caller(a: &mut [f64], p: &Point) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = routine(a[i]) + p.unfinished() + p.finished();
    }
}

fn main() {}
