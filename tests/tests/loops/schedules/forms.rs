//! Nests that run in another form: counted, widened, folded, lifted, unrolled or in parts.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu, panic_message, random_array, random_vec};
use ndarray::{Array2, Array3};

use super::reporting;

#[offload]
fn walk(y: &mut [f32], ends: &mut [u32], starts: &[u32], values: &[f32]) {
    #[acc(parallel)]
    for row in 0..y.len() {
        let (mut k, mut sum) = (starts[row], 0.0);
        while k < starts[row + 1] {
            sum += values[k as usize];
            k += 1;
            sum -= k as f32;
        }
        (y[row], ends[row]) = (sum, k);
    }
}

#[test]
fn a_while_that_counts_is_shared_out_and_leaves_its_counter() {
    let mut starts: Vec<u32> = (0..=600).map(|row| row * 30 + row % 7).collect();
    starts.swap(20, 30);
    let run = |values: usize| {
        let (mut y, mut ends) = (vec![0.0; 600], vec![0; 600]);
        walk(&mut y, &mut ends, &starts, &random_vec(1, values));
        (y, ends)
    };
    reporting(&["and shares out the loop"], || {
        compare("rows", || run(18_005));
        let Some(_device) = device() else { return };
        assert!(panic_message(|| on_gpu(Fusion::Auto, || run(18_004))).contains("the index is [18004]"));
    });
}

#[offload]
fn wander(out: &mut Array2<i32>, limits: &[i32]) {
    #[acc(parallel)]
    for (i, &limit) in limits.iter().enumerate() {
        let (mut a, mut b, mut c, mut d, mut e, mut end, mut sum) = (0, 0, 0, -2, 0, limit, 0);
        while a < end {
            a += 1;
            end -= 2;
        }
        while b < limit {
            b += 1;
            if b % 3 == 0 {
                b += 2;
            }
        }
        while c < limit {
            c += 1;
            if c * c > 50 {
                break;
            }
        }
        while d < limit {
            d += 1;
            while e < d {
                sum = sum % 1000 * 3 + d - e;
                e += 1;
            }
        }
        for (at, value) in [a, b, c, d, e, sum].into_iter().enumerate() {
            out[[i, at]] = value;
        }
    }
}

#[test]
fn whiles_that_do_more_than_count_or_that_nest() {
    compare("whiles", || {
        let mut out = Array2::zeros((20, 6));
        wander(&mut out, &Vec::from_iter(-4..16));
        out
    });
}

#[offload]
fn escape(counts: &mut [u32], c: &[f64]) {
    #[acc(parallel)]
    for (count, c) in counts.iter_mut().zip(c) {
        let (mut x, mut y) = (*c, 0.5);
        while *count < 40 && x * x + y < 9.0 {
            if *count % 2 == 0 || x * x > y {
                x = x * x + c;
            }
            y += x * x;
            for _ in 0..*count % 3 {
                y = 0.5 * y - x * x;
                x *= 0.75;
            }
            *count += 1;
        }
    }
}

#[test]
fn what_a_condition_computes_is_reused_only_until_its_variables_change() {
    compare("escapes", || {
        let mut counts = vec![0; 100];
        escape(&mut counts, &random_vec(1, 100));
        counts
    });
}

#[offload]
fn gram(c: &mut Array2<f32>, a: &Array2<f32>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..=i {
            c[[i, j]] = (0..a.ncols()).map(|k| a[[i, k]] * a[[j, k]]).sum();
        }
    }
}

#[offload]
fn distances(d: &mut [f64], a: &[f64], n: usize, m: usize, gap: usize) -> usize {
    let mut near = 0;
    #[acc(parallel)]
    for i in 0..n {
        for j in i.wrapping_add(gap)..n {
            let mut sum = 0.0;
            for k in 0..m {
                sum += (a[i * m + k] - a[j * m + k]).abs();
            }
            d[i * n + j] = sum;
            near += usize::from(sum < 6.0);
        }
    }
    near
}

#[offload]
fn below(c: &mut Array2<i32>, a: &Array2<i8>, b: &Array2<i8>, first: usize) {
    #[acc(parallel)]
    for i in first..c.nrows() {
        for j in i - 3..c.ncols() {
            for k in 0..a.ncols() {
                c[[i, j]] += i32::from(a[[i, k]]) * i32::from(b[[k, j]]);
            }
        }
    }
}

#[test]
fn triangles_of_products() {
    const WIDENED: &str = "its triangle runs as a part of a rectangle";
    reporting(&[WIDENED, "and a block shares the loads"], || {
        compare("gram", || {
            let mut c = random_array(1, (130, 130));
            gram(&mut c, &random_array(2, (130, 9)));
            c
        });
    });
    for gap in [0, 1, 70, 2_usize.wrapping_neg()] {
        compare(format!("a gap of {gap}"), || {
            let mut d = random_vec(1, 130 * 130);
            (distances(&mut d, &random_vec(2, 130 * 9), 130, 9, gap), d)
        });
    }
    compare("a trapezium", || {
        let mut c = Array2::ones((140, 100));
        below(&mut c, &random_array(1, (140, 9)), &random_array(2, (9, 100)), 3);
        c
    });
}

#[offload]
fn lagged(c: &mut Array2<f64>, a: &Array2<f64>, weights: &[f64]) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for (j, &weight) in weights[n - i..n].iter().enumerate() {
            c[[i, j]] = weight * (0..a.ncols()).map(|k| a[[i, k]] * a[[j, k]]).sum::<f64>();
        }
    }
}

#[test]
fn a_triangle_over_slices_is_widened_only_if_their_array_has_room() {
    let run = |weights| {
        let mut c = Array2::zeros((130, 130));
        lagged(&mut c, &random_array(1, (130, 9)), &random_vec(2, weights));
        c
    };
    reporting(&["its triangle runs as a part of a rectangle"], || {
        [130, 260].into_iter().for_each(|weights| _ = compare(format!("{weights} weights"), || run(weights)));
    });
}

#[offload]
fn extremes(out: &mut Array2<f32>, least: &mut [i16], a: &Array2<f32>, b: &Array2<i16>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let (mut top, mut bottom) = (a[[i, 0]], 0.5);
        for j in -3..a.ncols() as i32 - 4 {
            let x = a[[i, (j + 4) as usize]];
            if x > top {
                top = x;
            }
            bottom = if bottom > -x { -x } else { bottom };
        }
        for j in 0..a.ncols() {
            if b[[i, j]] < least[i] {
                least[i] = b[[i, j]];
            }
        }
        let (mut best, mut place) = (i16::MIN, 0);
        for j in 0..a.ncols() {
            if b[[i, j]] > best {
                (best, place) = (b[[i, j]], j);
            }
        }
        (out[[i, 0]], out[[i, 1]], out[[i, 2]]) = (top, bottom, place as f32);
    }
}

#[test]
fn a_search_keeps_the_first_of_two_zeros_and_a_nan_that_it_starts_with() {
    let mut a = random_array::<f32, _>(1, (8, 700)).mapv(|x| -x.abs() - 1.0);
    a.row_mut(5).fill(f32::NAN);
    let zeros = [(0, 9, -0.0), (0, 258, 0.0), (1, 255, 0.0), (1, 257, -0.0), (2, 0, -0.0), (2, 1, 0.0), (6, 699, -0.0)];
    for (i, j, x) in zeros.into_iter().chain([(3, 0, f32::NAN), (4, 77, f32::NAN), (5, 0, -7.0)]) {
        a[[i, j]] = x;
    }
    reporting(&["a search for an extreme runs as a fold"], || {
        compare("extremes", || {
            let (mut out, mut least) = (Array2::zeros((8, 3)), vec![0; 8]);
            extremes(&mut out, &mut least, &a, &random_array(2, (8, 700)));
            (out.mapv(f32::to_bits), least)
        });
    });
}

#[offload]
fn repel(force: &mut [f64], x: &[f64], charges: &[f64], others: usize) {
    #[acc(parallel)]
    for i in 0..x.len() {
        let mut sum = 0.0;
        for j in 0..others {
            if i == j || x[j] < 0.0 {
                continue;
            }
            sum += charges[j] / (x[i] - x[j]);
        }
        force[i] = sum;
    }
}

#[test]
fn shared_loads_leave_their_condition_only_if_they_stay_in_range() {
    let mut x: Vec<f64> = random_vec(1, 900);
    x[20] = -1.0;
    let run = |charges| {
        let mut force = vec![0.0; x.len()];
        repel(&mut force, &x, &random_vec(2, charges), 21);
        force
    };
    reporting(&["loads that all threads share come before their condition", "checks the index of `charges`"], || {
        [21, 20].into_iter().for_each(|charges| _ = compare(format!("{charges} charges"), || run(charges)));
    });
}

#[offload]
fn weighted_product(c: &mut Array2<f32>, a: &Array2<f32>, b: &Array2<f32>, weights: &[f32]) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..b.ncols() {
            c[[i, j]] = 0.0;
        }
        for k in 0..a.ncols() {
            let weight = if i / 2 < weights.len() { weights[i / 2] } else { 1.0 };
            for j in 0..b.ncols() {
                c[[i, j]] += weight * a[[i, k]] * b[[k, j]];
            }
        }
    }
}

#[test]
fn a_load_keeps_its_condition_when_loops_are_interchanged() {
    reporting(&["its loops are interchanged"], || {
        compare("few weights", || {
            let mut c = Array2::ones((40, 40));
            weighted_product(&mut c, &random_array(1, (40, 40)), &random_array(2, (40, 40)), &random_vec(3, 10));
            c
        });
    });
}

#[offload]
fn filter(y: &mut [f32], x: &[f32], taps: &[f32]) {
    #[acc(parallel)]
    for (i, y) in y.iter_mut().enumerate() {
        *y = taps.iter().zip(&x[i..i + taps.len()]).map(|(tap, x)| tap * x).sum();
    }
}

#[offload]
fn blur(b: &mut [i32], a: &[i16], [n, m]: [usize; 2], radius: isize) {
    let reach = radius as usize;
    #[acc(parallel)]
    for i in reach..n - reach {
        for j in reach..m - reach {
            for u in -radius..=radius {
                for w in -radius..=radius {
                    let at = (i as isize + u) as usize * m + (j as isize + w) as usize;
                    b[i * m + j] += i32::from(a[at]) * (u - w) as i32;
                }
            }
        }
    }
}

#[test]
fn windows_whose_sizes_only_a_launch_knows() {
    reporting(&["its inner loops are unrolled for these sizes", "each thread runs 1 x 4 iterations"], || {
        for taps in [33, 34] {
            compare(format!("{taps} taps"), || {
                let mut y = vec![0.0; 16_001];
                filter(&mut y, &random_vec(1, 16_000 + taps), &random_vec(2, taps));
                y
            });
        }
    });
    reporting(&["its inner loops are unrolled for these sizes"], || {
        compare("blur", || {
            let mut b = vec![1; 131 * 127];
            blur(&mut b, &random_vec(1, 131 * 127), [131, 127], 2);
            b
        });
    });
}

#[offload]
fn flat_box(b: &mut [f32], a: &[f32], [n, m, l]: [usize; 3]) {
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 2..m - 1 {
            for k in 1..l - 1 {
                let at = (i * m + j) * l + k;
                b[at] = a[at - l] - a[at + l] * a[at - 2 * l + 1] + a[at - m * l - 1] - a[at] * a[at + m * l + l];
            }
        }
    }
}

#[test]
fn the_rows_of_a_flat_tile_share_their_loads() {
    for shape in [[3, 4, 3], [4, 12, 9], [5, 20, 35]] {
        compare(format!("{shape:?}"), || {
            let mut b = vec![0.0; shape.iter().product()];
            flat_box(&mut b, &random_vec(1, shape.iter().product()), shape);
            b
        });
    }
}

#[offload]
fn planes(u: &mut Array3<f64>, w: &mut Array3<f64>, gains: &[f64], rows: usize) {
    let (count, n, m) = u.dim();
    #[acc(parallel)]
    for p in 0..count {
        let gain = 2.0 * gains[p];
        for i in 1..rows {
            for j in 0..m {
                u[[p, i, j]] += gain;
            }
        }
        w[[p, 0, 0]] = u[[p, 1, 1]];
        for i in 1..n {
            for j in 1..m {
                w[[p, i, j]] = gain * (u[[p, i - 1, j]] - u[[p, i, j - 1]]);
            }
        }
    }
}

#[offload]
fn rescale(u: &mut Array3<f64>) {
    let (count, n, m) = u.dim();
    #[acc(parallel)]
    for p in 0..count {
        let corner = u[[p, 0, 0]];
        for (i, j) in (0..n).zip(0..m) {
            u[[p, i, j]] += 1.0;
        }
        for i in 0..n {
            for j in 0..m {
                u[[p, i, j]] *= corner;
            }
        }
    }
}

#[test]
fn nests_in_one_parallel_loop_run_one_after_the_other() {
    let run = |rows| {
        let [mut u, mut w] = [1, 2].map(|seed| random_array(seed, (3, 90, 91)));
        planes(&mut u, &mut w, &[0.5, 1.5, -2.0], rows);
        (u, w)
    };
    reporting(&["it runs as 3 kernels", "it runs as 2 kernels"], || {
        [90, 1].into_iter().for_each(|rows| _ = compare(format!("{rows} rows"), || run(rows)));
        let Some(_device) = device() else { return };
        assert_eq!(counted(|| on_gpu(Fusion::Never, || run(90))).1.kernel_launches, 3);
    });
    compare("a value that an earlier part overwrites", || {
        let mut u = random_array(1, (3, 110, 110));
        rescale(&mut u);
        u
    });
}
