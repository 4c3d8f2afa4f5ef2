//! Iterations that depend on each other.

use accel_runtime::offload;
use ndarray::Array2;

#[offload]
fn recurrence(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 1..a.len() {
        a[i] = a[i - 1] + 1.0;
    }
}

#[offload]
fn seidel_2d(a: &mut Array2<f64>, n: usize) {
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            a[[i, j]] = (a[[i - 1, j - 1]] + a[[i - 1, j]] + a[[i - 1, j + 1]]
                + a[[i, j - 1]] + a[[i, j]] + a[[i, j + 1]]
                + a[[i + 1, j - 1]] + a[[i + 1, j]] + a[[i + 1, j + 1]])
                / 9.0;
        }
    }
}

#[offload]
fn lines_apart(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let next = a[i + 1];
        a[i] = next;
    }
}

#[offload]
fn one_element(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[0] += i as f64;
    }
}

#[offload]
fn two_writes(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = 1.0;
        a[i + 1] = 2.0;
    }
}

#[offload]
fn column_sums(a: &mut [f64], b: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..b.nrows() {
        for j in 0..a.len() {
            a[j] += b[[i, j]];
        }
    }
}

#[offload]
fn scatter(a: &mut [f64], order: &[usize]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[order[i]] = 1.0;
    }
}

#[offload]
fn mixed_atomic(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic)]
        {
            a[i / 2] += 1.0;
        }
        a[i] *= 2.0;
    }
}

#[offload]
fn collapsed_recurrence(a: &mut Array2<f64>, n: usize) {
    #[acc(parallel, collapse(2))]
    for i in 0..n {
        for j in 1..n {
            a[[i, j]] += a[[i, j - 1]];
        }
    }
}

#[offload]
fn shared_temporary(a: &mut [f64]) {
    let mut x;
    #[acc(parallel)]
    for i in 0..a.len() {
        x = a[i];
        a[i] = x * x;
    }
}

#[offload]
fn running_sum(a: &mut [f64]) {
    let mut x = 0.0_f64;
    #[acc(parallel, reduction(+: x))]
    for i in 0..a.len() {
        x += a[i];
        a[i] = x;
    }
}

#[offload]
fn other_operator(a: &mut [f64]) -> f64 {
    let mut x = 0.0_f64;
    #[acc(parallel, reduction(+: x))]
    for i in 0..a.len() {
        x *= a[i];
    }
    x
}

#[offload]
fn two_operators(a: &mut [f64]) {
    let mut x = 0.0_f64;
    #[acc(parallel)]
    for i in 0..a.len() {
        x = x.max(a[i]);
        x = x.min(1.0);
    }
}

#[offload]
fn never_updated(a: &mut [f64], x: f64) {
    #[acc(parallel, reduction(+: x))]
    for i in 0..a.len() {
        a[i] = x;
    }
}

#[offload]
fn written_and_passed(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = { let b = a; b[0] };
    }
}

#[offload]
fn part_and_whole(a: &mut [f64], mut pair: (u32, f64)) {
    #[acc(parallel)]
    for i in 0..a.len() {
        pair.0 += 1;
        a[i] = [pair][0].1;
    }
}

const NONE: u32 = 0;
#[offload]
fn matched_while_reduced(a: &mut [f64], mut count: u32) {
    #[acc(parallel)]
    for i in 0..a.len() {
        match count {
            NONE => a[i] = 0.0,
            _ => count += 1,
        }
    }
}

#[offload]
fn leaves_early(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        if a[i] < 0.0 {
            break;
        }
    }
}

#[offload]
fn leaves_an_axis(a: &mut Array2<f64>) {
    #[acc(parallel)]
    for ((i, j), x) in a.indexed_iter() {
        if *x > (i + j) as f64 {
            break;
        }
    }
}

#[offload]
fn returns(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        if a[i] < 0.0 {
            return;
        }
    }
}

#[offload]
fn breaks_out(a: &mut [f64]) {
    'steps: loop {
        #[acc(parallel)]
        for i in 0..a.len() {
            if a[i] < 0.0 {
                break 'steps;
            }
        }
    }
}

#[offload]
fn continues_outside(a: &mut [f64]) {
    'steps: for _ in 0..2 {
        #[acc(serial)]
        {
            if a[0] < 0.0 {
                continue 'steps;
            }
        }
    }
}

#[offload]
fn atomic_assignment(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic)]
        {
            a[0] = i as f64;
        }
    }
}

#[offload]
fn atomic_variable(a: &mut [f64]) -> f64 {
    let mut x = 0.0_f64;
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic)]
        {
            x += a[i];
        }
    }
    x
}

#[offload]
fn atomic_let(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic)]
        let _x = a[i];
    }
}

#[offload]
fn let_in_atomic(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic)]
        {
            let k = i / 2;
            a[k] += 1.0;
        }
    }
}

#[offload]
fn transpose_of_constant_size(a: &mut Array2<f64>) {
    #[acc(parallel)]
    for i in 0..9 {
        for j in 0..9 {
            a[[i, j]] = a[[j, i]];
        }
    }
}

#[offload]
fn diagonal_of_one_colour(a: &mut Array2<f64>, n: usize, colour: usize) {
    #[acc(parallel)]
    for i in 1..n {
        for j in 1..n {
            if (i + j) % 2 == colour {
                a[[i, j]] = a[[i - 1, j]] + a[[i - 1, j - 1]];
            }
        }
    }
}

#[offload]
fn halved_from_itself(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let old = a[i];
        a[i / 2] += old;
    }
}

#[offload]
fn histogram(counts: &mut [u32], bins: &[usize]) {
    #[acc(parallel)]
    for i in 0..bins.len() {
        counts[bins[i]] += 1;
    }
}

#[offload]
fn rows_with_ends_of_their_own(a: &mut [f64], starts: &[usize], ends: &[usize]) {
    #[acc(parallel)]
    for row in 0..starts.len() {
        for k in starts[row]..ends[row] {
            a[k] = 0.0;
        }
    }
}

#[offload]
fn colours_from_a_table(a: &mut [f64], colours: &[u8]) {
    #[acc(parallel)]
    for i in 1..a.len() {
        if colours[i] == 0 {
            a[i] = a[i - 1];
        }
    }
}

#[offload]
fn cursor_under_a_condition(a: &mut [usize], n: usize) {
    #[acc(parallel)]
    for i in 0..n {
        let mut at = i * n;
        for j in 0..n {
            if j % 3 == 0 {
                a[at] = j;
                at += 1;
            }
        }
    }
}

#[offload]
fn cubes(a: &mut [f64], n: usize) {
    #[acc(parallel)]
    for i in 0..n {
        a[i * i * i] = 0.0;
    }
}

fn main() {}
