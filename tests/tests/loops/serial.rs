//! Blocks and loops that run in order on the device.

use accel_runtime::{Fusion, Present, offload};
use accel_tests::{compare, compare_fused, counted, device, on_gpu, random_array, random_vec};
use ndarray::Array2;

#[offload]
fn scan(a: &mut Present<Vec<f32>>, limit: f32) -> (f32, i16, bool) {
    let (mut total, mut crossings, mut stopped) = (0.25, -3, false);
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] += 0.5;
    }
    #[acc(serial)]
    for i in 1..a.len() {
        a[i] += a[i - 1];
        total -= a[i];
        if a[i] > limit {
            stopped = true;
            break;
        }
        crossings -= 1;
    }
    (total, crossings, stopped)
}

#[test]
fn a_serial_loop_keeps_its_order_and_hands_back_its_variables() {
    for limit in [-9.0, 7.0, 1e9] {
        compare(format_args!("up to {limit}"), || {
            let mut a = random_vec(1, 90).into();
            (scan(&mut a, limit), a)
        });
    }
}

#[test]
fn a_serial_loop_leaves_the_data_on_the_device() {
    let Some(_device) = device() else { return };
    let mut a = random_vec(1, 90).into();
    let (_, counts) = counted(|| on_gpu(Fusion::Auto, || scan(&mut a, 1e9)));
    assert_eq!((counts.device_nests, counts.bytes_to_host), (2, 0));
}

#[offload]
fn normalise(a: &mut [f64], b: &mut [f64]) {
    #[acc(serial)]
    {
        let mut sum = 0.0;
        for value in a.iter() {
            sum += value;
        }
        for (a, b) in a.iter_mut().zip(b.iter().rev()) {
            *a = *a / sum + b;
        }
    }
    #[acc(serial)]
    for b in b {
        *b += 1.0;
    }
}

#[test]
fn a_serial_block_iterates_over_what_it_writes() {
    compare("two passes", || {
        let (mut a, mut b) = (random_vec(1, 40), random_vec(2, 45));
        normalise(&mut a, &mut b);
        (a, b)
    });
}

#[offload]
fn driven(a: &mut Array2<f32>, b: &mut Array2<f32>, source: (usize, usize)) {
    let (n, m) = a.dim();
    for step in 0..4 {
        #[acc(serial)]
        {
            b[source] += step as f32;
        }
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                a[[i, j]] = 0.5 * (b[[i - 1, j]] + b[[i, j + 1]]);
            }
        }
        std::mem::swap(a, b);
    }
}

#[test]
fn a_point_source_fuses_with_the_stencils_around_it() {
    let run = || {
        let (mut a, mut b) = (random_array(1, (20, 150)), random_array(2, (20, 150)));
        driven(&mut a, &mut b, (7, 120));
        (a, b)
    };
    compare_fused("four steps", run);
    let Some(_device) = device() else { return };
    assert!(counted(|| on_gpu(Fusion::Always, run)).1.kernel_launches < 4);
}

#[offload]
#[expect(non_snake_case, reason = "it is what is tested")]
fn with_capitals(E: &mut [f32]) {
    let W = [1.0, 2.0];
    #[acc(serial)]
    {
        for x in E {
            for w in W {
                *x += w;
            }
        }
    }
}

#[test]
fn an_array_with_a_capital_name_can_be_written_through_its_items() {
    let result = compare("a parameter and a table", || {
        let mut a = [0.0; 2];
        with_capitals(&mut a);
        a
    });
    assert_eq!(result, [3.0; 2]);
}
