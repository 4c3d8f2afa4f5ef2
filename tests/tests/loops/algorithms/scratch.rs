//! `Vec`s and large arrays that each iteration has to itself.

use std::mem;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, device, on_gpu, panic_message, random_array, random_vec, sized};
use ndarray::Array2;

#[offload]
fn solve(x: &mut Array2<f64>, off: f64, diagonal: f64) {
    let (systems, n) = x.dim();
    #[acc(parallel)]
    for s in 0..systems {
        let mut c = vec![0.0; n];
        c[0] = off / diagonal;
        x[[s, 0]] /= diagonal;
        for k in 1..n {
            let w = diagonal - off * c[k - 1];
            c[k] = off / w;
            x[[s, k]] = (x[[s, k]] - off * x[[s, k - 1]]) / w;
        }
        for k in (0..n - 1).rev() {
            x[[s, k]] -= c[k] * x[[s, k + 1]];
        }
    }
}

#[test]
fn a_length_may_differ_from_launch_to_launch() {
    for shape in [(1, 1), (130, 17), (sized(1500, 400_003), 9), (33, sized(200, 5000))] {
        compare(format!("{shape:?}"), || {
            let mut x = random_array(1, shape);
            solve(&mut x, -1.0, 4.0);
            x
        });
    }
}

#[offload(routine)]
fn distance(a: &[u8], b: &[u8]) -> u16 {
    let (mut previous, mut current) = (vec![0u16; b.len() + 1], vec![0; b.len() + 1]);
    previous.iter_mut().enumerate().for_each(|(j, cost)| *cost = j as u16);
    for (i, x) in a.iter().enumerate() {
        current[0] = i as u16 + 1;
        for (j, y) in b.iter().enumerate() {
            current[j + 1] = (previous[j] + u16::from(x % 4 != y % 4)).min(previous[j + 1].min(current[j]) + 1);
        }
        mem::swap(&mut previous, &mut current);
    }
    previous[b.len()]
}

const SIDE: usize = 33;

#[offload]
fn distances(out: &mut [(u16, u32, u8)], text: &[u8]) {
    #[acc(parallel)]
    for (i, out) in out.iter_mut().enumerate() {
        let (a, b) = (&text[i..i + SIDE - 1], &text[..i % 7 + 2]);
        let mut table = [[0u32; SIDE]; SIDE];
        let mut marks = vec![vec![1u8; b.len()]; 3];
        for r in 1..SIDE {
            for c in 1..=b.len() {
                let above = &table[r - 1];
                table[r][c] =
                    if a[r - 1] % 4 == b[c - 1] % 4 { above[c - 1] + 1 } else { above[c].max(table[r][c - 1]) };
                marks[r % 3][c - 1] ^= table[r][c] as u8;
            }
        }
        *out = (distance(a, b), table[SIDE - 1][b.len()], marks.iter().map(|row| row[1]).fold(0, |x, y| x ^ y));
    }
}

#[test]
fn tables_and_rows_that_swap() {
    let count = sized(70, 20_011);
    compare("edit distances", || {
        let mut out = vec![(0, 0, 0); count];
        distances(&mut out, &random_vec(1, count + SIDE));
        out
    });
}

#[offload(routine)]
fn sort(values: &mut [(u8, Option<f32>)]) {
    for end in 1..values.len() {
        let mut k = end;
        while k > 0 && values[k - 1].0 > values[k].0 {
            values.swap(k - 1, k);
            k -= 1;
        }
    }
}

#[offload]
fn medians(out: &mut [f32], keys: &[u8], width: usize) {
    #[acc(parallel)]
    for i in 0..out.len() {
        let mut window = vec![(0, None); width];
        for (k, entry) in window.iter_mut().enumerate().skip(1) {
            *entry = (keys[i + k], (k % 3 > 0).then_some(k as f32));
        }
        sort(&mut window);
        out[i] = window[width / 2].1.unwrap_or(-1.0) + f32::from(window[1..].last().unwrap().0);
    }
}

#[test]
fn elements_of_several_fields_go_to_a_routine() {
    let count = sized(150, 300_007);
    compare("medians", || {
        let mut out = vec![0.0; count];
        medians(&mut out, &random_vec(1, count + 9), 9);
        out
    });
}

#[offload]
fn copies(out: &mut [[u32; 5]], picks: &[u8]) {
    #[acc(parallel)]
    for (out, &pick) in out.iter_mut().zip(picks) {
        let k = usize::from(pick) % 70;
        let mut a = [1u32; 70];
        let reference = &a;
        let (before, through_reference) = (a, *reference);
        a[k] = 5;
        let mut changed = a;
        changed[k] += 1;
        let (mut sum, earlier) = (0, a);
        for turn in 0..k % 3 + 1 {
            let mut own = a;
            own[k] *= 2;
            sum += own[k] + earlier[k];
            a[k] += turn as u32;
        }
        let mut assigned = [0; 70];
        assigned[k / 2] = 3;
        a[0] += assigned[k];
        assigned = a;
        a.fill(9);
        *out = [before[k] + through_reference[k], a[k], changed[k], sum, assigned[k] + assigned[0]];
    }
}

#[test]
fn a_copy_does_not_see_later_writes() {
    compare("copies", || {
        let mut out = vec![[0; 5]; 100];
        copies(&mut out, &random_vec(1, 100));
        out
    });
}

#[offload]
fn last_of_ones(out: &mut [u8], length: usize, index: usize) {
    #[acc(parallel)]
    for i in 0..out.len() {
        let ones = vec![1u8; length];
        out[i] = ones[index * usize::from(out[i])];
    }
}

#[test]
fn an_index_is_checked_and_the_size_is_limited() {
    let Some(_device) = device() else { return };
    let message = |length, index| panic_message(|| on_gpu(Fusion::Never, || last_of_ones(&mut [0, 1], length, index)));
    let (past_the_end, too_long) = (message(20, 20), message((1 << 20) + 1, 0));
    assert!(past_the_end.contains("`ones` has the shape [20], but the index is [20]"), "{past_the_end}");
    assert!(too_long.contains("can take 1048576 bytes, and they may take 1048577"), "{too_long}");
}
