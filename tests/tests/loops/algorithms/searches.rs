//! A least or a greatest value, with what goes along with it.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_array, sized};
use ndarray::{Array2, ShapeBuilder};

use super::{lengths, small};

#[offload]
fn extremes(a: &[f64], first: f64) -> [(f64, usize); 4] {
    let (mut least, mut at, mut last_least) = (first, 7, (first, 7));
    let (mut most, mut place, mut last_most) = (-first, 7, (-first, 7));
    #[acc(parallel)]
    for (i, &v) in a.iter().enumerate() {
        if v < least {
            least = v;
            at = i;
        }
        if last_least.0 >= v {
            last_least = (v, i);
        }
        if most < a[i] {
            (place, most) = (i, a[i]);
        }
        if v >= last_most.0 {
            last_most.1 = i;
            last_most.0 = v;
        }
    }
    [(least, at), last_least, (most, place), last_most]
}

#[test]
fn a_tie_has_the_serial_winner() {
    for length in lengths() {
        compare(length, || extremes(&small(1, length, 50), f64::INFINITY));
    }
}

#[test]
fn nans_zeros_and_the_first_value_count_as_in_the_plain_loop() {
    let cycle = |values: &[f64]| Vec::from_iter(values.iter().copied().cycle().take(1001));
    let inputs = [cycle(&[f64::NAN, 2.0]), cycle(&[0.0, -0.0, -0.0]), cycle(&[f64::NAN]), cycle(&[f64::INFINITY])];
    for (values, first) in inputs.iter().flat_map(|it| [f64::INFINITY, f64::NAN, 0.0, -1.0].map(|first| (it, first))) {
        compare(format!("{:?} from {first}", &values[..2]), || extremes(values, first));
    }
}

#[offload]
fn peak(a: &Array2<i8>, copy: &mut Array2<i8>) -> (i8, [usize; 2], Option<u32>, u64) {
    let (mut top, mut at, mut flat, mut sum) = (i8::MIN, [9; 2], None, 0);
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 1..n {
        for j in 0..m {
            copy[[i, j]] = a[[i - 1, j]];
            sum += u64::from(a[[i, j]].unsigned_abs());
            if j % 5 != 0 && a[[i, j]] / 4 > top && a[[i - 1, j]] < 100 {
                let position = i * m + j;
                (top, at, flat) = (a[[i, j]] / 4, [i, j], Some(position as u32));
            }
        }
    }
    (top, at, flat, sum)
}

#[test]
fn two_levels_keep_the_order_of_their_loops_in_any_layout() {
    let shape = (sized(67, 1501), sized(131, 2003));
    for is_fortran in [false, true] {
        compare(is_fortran, || {
            let mut copy = Array2::zeros(shape.set_f(is_fortran));
            (peak(&random_array(1, shape.set_f(is_fortran)), &mut copy), copy)
        });
    }
}

#[offload]
#[derive(Clone, Copy)]
struct Pair {
    distance: f32,
    ends: (u32, u32),
}

#[offload(routine)]
fn pair(x: &[f64], i: usize, j: usize) -> Option<Pair> {
    (x[i] != x[j]).then(|| Pair { distance: (x[i] - x[j]).abs() as f32, ends: (i as u32, j as u32) })
}

#[offload]
fn closest(best: &mut Pair, x: &[f64], partners: &[usize]) {
    #[acc(parallel)]
    for i in 0..x.len() {
        for j in 0..partners[i].min(x.len()) {
            if let Some(found) = pair(x, i, j)
                && found.distance <= best.distance
            {
                *best = found;
            }
        }
    }
}

#[offload]
fn longest_in_rows(rows: &Array2<u8>, lengths: &[usize]) -> (u8, usize, usize) {
    let mut best = (0, 0, 0);
    #[acc(parallel)]
    for i in 0..rows.nrows() {
        for j in 0..lengths[i] {
            let value = rows[[i, j]];
            if value > best.0 {
                best = (value, i, j);
            }
        }
    }
    best
}

#[test]
fn inner_loops_of_any_length_take_part() {
    let n = sized(120, 3001);
    let counts = Vec::from_iter(small(2, n, 100).into_iter().map(|count| count as usize));
    compare("pairs", || {
        let mut best = Pair { distance: f32::MAX, ends: (0, 0) };
        closest(&mut best, &small(1, n, 300), &counts);
        (best.distance, best.ends)
    });
    compare("ragged rows", || longest_in_rows(&random_array(3, (n, 100)), &counts));
}

#[offload]
fn by_folds(a: &[f64]) -> ((f64, usize), (usize, f64)) {
    #[acc(parallel)]
    let least = a.iter().enumerate().fold((f64::MAX, 0), |best, (i, &v)| if v < best.0 { (v, i) } else { best });
    #[acc(parallel)]
    let most = (0..a.len()).fold((0, f64::MIN), |(at, top), i| if a[i] >= top { (i, a[i]) } else { (at, top) });
    (least, most)
}

#[test]
fn a_fold_can_search() {
    compare("folds", || by_folds(&small(1, sized(2000, 1_000_003), 90)));
}

#[offload]
fn label_of_least(a: &[f64], labels: &[usize]) -> (usize, usize) {
    let (mut least, mut label) = (f64::MAX, 0);
    #[acc(parallel)]
    for i in 0..a.len() {
        if a[i] < least {
            least = a[i];
            label = labels[a[i] as usize];
        }
    }
    let (mut lowest, mut room) = (f64::MAX, 0);
    #[acc(parallel)]
    for i in 0..a.len() {
        if a[i] < lowest {
            lowest = a[i];
            room = 1 - i;
        }
    }
    (label, room)
}

#[test]
fn what_only_a_loser_would_compute_cannot_panic() {
    let values = Vec::from_iter((0..sized(60_000, 200_000)).map(f64::from));
    assert_eq!(compare_with(Expect::Host, "rising values", || label_of_least(&values, &[4])), (4, 1));
}
