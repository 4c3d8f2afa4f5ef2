//! Branches, `match`, inner loops and jumps.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, compare_fused, device, on_gpu, panic_message, random_array, random_vec, sized};
use ndarray::Array2;

#[offload]
fn escape_times(times: &mut Array2<u32>, limit: u32) {
    let (n, m) = times.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let c = (j as f64 / m as f64 * 3.0 - 2.0, i as f64 / n as f64 * 2.0 - 1.0);
            let (mut x, mut y, mut count) = (0.0, 0.0, 0);
            while count < limit && x * x + y * y <= 4.0 {
                (x, y) = (x * x - y * y + c.0, 2.0 * x * y + c.1);
                count += 1;
            }
            times[[i, j]] = count;
        }
    }
}

#[test]
fn a_while_loop_carries_its_variables() {
    let times = compare("Mandelbrot", || {
        let mut times = Array2::zeros(sized((12, 33), (300, 517)));
        escape_times(&mut times, 40);
        times
    });
    assert!(times.iter().any(|time| *time == 40) && times.iter().any(|time| *time < 3));
}

#[offload]
fn jumps(results: &mut [i64], seeds: &[u8]) {
    #[acc(parallel)]
    'cells: for i in 0..results.len() {
        let seed = i64::from(seeds[i]);
        let (mut value, mut steps) = (seed + 1, 0);
        let peak;
        let last = loop {
            steps += 1;
            if value == 1 || steps > 50 {
                peak = steps;
                break value * 1000;
            }
            if value % 2 == 0 {
                value /= 2;
                continue;
            }
            value = 3 * value + 1;
        };
        let mut total = 0;
        'rows: for a in 0..seed % 7 {
            for b in 0..5 {
                if a * b == 8 {
                    break 'rows;
                } else if b > a {
                    continue 'rows;
                }
                if seed == 13 + b {
                    continue 'cells;
                }
                total += a - b;
            }
            total *= 2;
        }
        let bonus = 'bonus: {
            for k in [2, 3, 5] {
                if seed % k == 0 {
                    break 'bonus k;
                }
            }
            -1
        };
        results[i] = last + 7 * peak + 11 * total + bonus;
    }
}

#[test]
fn jumps_go_where_they_do_in_the_plain_program() {
    compare("every byte", || {
        let mut results = vec![-5; 256];
        jumps(&mut results, &Vec::from_iter(0..=255));
        results
    });
}

const LARGE: i32 = 90;

#[offload]
fn classify(classes: &mut [f32], codes: &[i32], flags: &[bool]) {
    #[acc(parallel)]
    for i in 0..classes.len() {
        let code = codes[i] % 128;
        let class = match code {
            0 => 0.5,
            1 | 2 | -1 => 1.5,
            ..=-100 => continue,
            small @ 3..10 if flags[i] => small as f32,
            LARGE => -9.0,
            100.. => -10.0,
            other if other % 2 == 0 => 2.0,
            _ => 3.0,
        };
        classes[i] = match (flags[i], code.signum()) {
            (true, 1) | (false, -1) => class,
            (_, 0) => 100.0,
            (true, sign) => class * sign as f32,
            (false, _) => -class,
        };
    }
}

#[test]
fn match_takes_the_first_arm_that_fits() {
    compare("every code", || {
        let mut classes = random_vec(1, 1020);
        classify(&mut classes, &Vec::from_iter(-510..510), &random_vec(2, 1020));
        classes
    });
}

#[derive(Debug)]
enum Boundary {
    Wall,
    Mirror,
    Fixed { _value: f32 },
}

#[offload]
fn shifted(to: &mut [f32], from: &[f32], boundary: &Boundary) {
    #[acc(parallel)]
    for i in 0..to.len() {
        to[i] = match boundary {
            Boundary::Wall => {
                if i > 0 {
                    from[i - 1]
                } else {
                    0.0
                }
            }
            Boundary::Mirror | Boundary::Fixed { .. } => from[i.abs_diff(1)],
        };
    }
}

#[test]
fn a_match_on_an_enum_from_outside_is_decided_by_the_host() {
    for boundary in [Boundary::Wall, Boundary::Mirror, Boundary::Fixed { _value: 1.0 }] {
        compare(format_args!("{boundary:?}"), || {
            let mut to = vec![0.0; 40];
            shifted(&mut to, &random_vec(1, 40), &boundary);
            to
        });
    }
}

#[offload]
fn limited(a: &mut Array2<f32>, b: &mut Array2<f32>) {
    let (n, m) = a.dim();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                if b[[i, j]] < -0.8 {
                    continue;
                }
                let mut sum = 0.0;
                for (di, dj) in [(-1, 0), (1, 0), (0, -1), (0, 1)] {
                    sum += b[[(i as isize + di) as usize, j.wrapping_add_signed(dj)]];
                }
                a[[i, j]] = if sum > 1.0 { 1.0 } else { 0.3 * sum };
            }
        }
        std::mem::swap(a, b);
    }
}

#[test]
fn a_stencil_with_a_continue_and_a_small_loop_still_fuses() {
    compare_fused("three steps", || {
        let (mut a, mut b) = (random_array(1, (19, 150)), random_array(2, (19, 150)));
        limited(&mut a, &mut b);
        (a, b)
    });
}

#[offload]
fn asserting(to: &mut [u8], from: &[u8]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        assert!(from[i] != 200, "no two hundreds");
        debug_assert_ne!(from[i], 202);
        to[i] = match from[i] % 201 {
            0 if from[i] > 0 => unreachable!(),
            rest => rest / 2,
        };
    }
}

#[test]
fn an_assertion_that_fails_panics_with_its_text() {
    let run = |value| {
        let mut to = vec![0; 50];
        asserting(&mut to, &[&[3; 49][..], &[value]].concat());
        to
    };
    compare("none fails", || run(199));
    let Some(_device) = device() else { return };
    for (value, text) in [(200, "no two hundreds"), (201, "internal error: entered unreachable code")] {
        let message = panic_message(|| on_gpu(Fusion::Auto, || run(value)));
        assert!(message.contains(text) && message.contains("control.rs:"), "{message}");
    }
}

#[offload]
fn never_panics(a: &mut [u8]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        assert_eq!(a[i] % 2, 0, "{} is odd", a[i]);
        debug_assert_ne!(a[i], 7);
        a[i] = match a[i] {
            0..=9 => 1,
            10 => panic!("ten"),
            11 => todo!(),
            12 => unimplemented!(),
            _ => unreachable!(),
        };
    }
}

#[test]
fn macros_that_would_panic_do_nothing_until_they_are_reached() {
    compare("even digits", || {
        let mut a = [0, 2, 8];
        never_panics(&mut a);
        a
    });
}

#[offload]
fn sums_in_order(sums: &mut Array2<f32>, terms: &[f32]) {
    #[acc(parallel)]
    for i in 0..sums.nrows() {
        let mut sum = 0.0;
        for k in 0..i {
            sum = 0.5 * sum + terms[k];
        }
        sums[[i, 0]] = sum;
        for k in i8::MAX - (i / 2) as i8 - (i / 2) as i8..=i8::MAX {
            sums[[i, 1]] = 0.5 * sums[[i, 1]] + terms[k as u8 as usize];
        }
    }
}

#[test]
fn a_short_loop_in_order_may_have_any_length_and_end_at_the_limit_of_its_type() {
    compare("255 rows", || {
        let mut sums = Array2::zeros((255, 2));
        sums_in_order(&mut sums, &random_vec(1, 256));
        sums
    });
}
