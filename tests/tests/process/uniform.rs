//! The host computes the quotients and roots that are the same for all iterations.

use accel_runtime::{Element, Fusion, offload};
use accel_tests::{compare, compare_fused, dumped_ptx, on_gpu, random_array};
use ndarray::Array2;
use num_traits::Float;

#[offload]
fn coefficients<T: Float + Element>(all: &mut Array2<T>, (x, y): (T, T), narrow: f32, long: u64, short: i8) {
    #[acc(parallel)]
    for i in 0..all.nrows() {
        let values = [
            x / y,
            (x * x - y).abs().sqrt(),
            -(x + y).recip(),
            x / y.powi(2) / T::from(3.0).unwrap(),
            T::one() / T::from(7.0).unwrap(),
            T::from(narrow / 3.0).unwrap() / x,
            T::from(long as f32 / 1.0).unwrap(),
            T::from(long.wrapping_mul(3) as f64 / 1.0).unwrap(),
            T::from(short.wrapping_sub(100) as f32 / (all.ncols() - 1) as f32).unwrap(),
        ];
        for k in 0..values.len() {
            all[[i, k]] = values[k];
        }
    }
}

macro_rules! edge_values {
    ($($float:ident)*) => {$(
        #[test]
        fn $float() {
            let edges = [0.1, -3.0, -0.0, $float::MIN_POSITIVE / 8.0, $float::MAX, $float::INFINITY, $float::NAN];
            // The first is rounded otherwise by way of `f64`.
            let longs = [(1 << 60) + (1 << 36) + 1, u64::MAX];
            for (k, pair) in edges.into_iter().flat_map(|x| edges.map(|y| (x, y))).enumerate() {
                compare(format_args!("{pair:?}"), || {
                    let mut all = Array2::<$float>::zeros((2, 9));
                    coefficients(&mut all, pair, k as f32 * 1e-40, longs[k % 2], (k * 37) as i8);
                    all
                });
            }
        }
    )*};
}

edge_values!(f32 f64);

#[offload]
fn diffuse(a: &mut Array2<f32>, b: &mut Array2<f32>, dx: f32) {
    let (n, m) = a.dim();
    for step in 1..5 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 0..m {
                let dt = 1.0 / 12.0 / (step as f32).sqrt();
                b[[i, j]] = a[[i, j]] + dt / (dx * dx) * (a[[i - 1, j]] + a[[i + 1, j]]);
            }
        }
        std::mem::swap(a, b);
    }
}

fn diffused() -> [Array2<f32>; 2] {
    let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, (9, 37)));
    diffuse(&mut a, &mut b, 0.7);
    [a, b]
}

#[test]
fn each_stage_of_a_pass_gets_its_own() {
    compare_fused("diffuse", diffused);
}

#[test]
fn neither_a_kernel_nor_a_pass_computes_them() {
    let Some(texts) = dumped_ptx(|| _ = on_gpu(Fusion::Always, diffused)) else { return };
    assert!(texts.iter().any(|ptx| ptx.contains("_fused_")) && texts.iter().any(|ptx| !ptx.contains("_fused_")));
    assert!(texts.iter().all(|ptx| ptx.contains("mul.rn.f32") && !ptx.contains("div.rn") && !ptx.contains("sqrt")));
}
