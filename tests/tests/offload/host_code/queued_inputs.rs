//! The host may change or free an array that a queued nest has yet to read.

use accel_runtime::offload;
use accel_tests::{compare_fused, random_array};
use ndarray::Array2;

use crate::support::SHAPES;

#[offload]
fn change_the_input(total: &mut Array2<f32>, input: &mut Array2<f32>) {
    let (n, m) = total.dim();
    for step in 0..3 {
        for _ in 0..2 {
            #[acc(parallel)]
            for i in 0..n {
                for j in 0..m {
                    total[[i, j]] += input[[i, j]];
                }
            }
        }
        input.fill(step as f32);
    }
}

#[test]
fn a_host_write_does_not_reach_nests_that_were_queued_before_it() {
    for shape in SHAPES {
        compare_fused(format_args!("{shape:?}"), || {
            let (mut total, mut input) = (random_array(1, shape), random_array(2, shape));
            change_the_input(&mut total, &mut input);
            (total, input)
        });
    }
}

#[offload]
fn with_temporaries(total: &mut Array2<f32>) {
    let (n, m) = total.dim();
    for seed in 0..4 {
        let temporary: Array2<f32> = random_array(seed, (n, m));
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                total[[i, j]] += temporary[[i, j]];
            }
        }
    }
}

#[test]
fn an_input_may_be_freed_while_its_nest_is_queued() {
    for shape in SHAPES {
        compare_fused(format_args!("{shape:?}"), || {
            let mut total = Array2::zeros(shape);
            with_temporaries(&mut total);
            total
        });
    }
}
