//! Loops in which each element of the result needs no neighbour.

use accel_runtime::offload;

use super::{Matrix, Vector};

/// The normal distribution function, by the polynomial of Abramowitz and Stegun.
#[offload(routine)]
fn normal_cdf(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))));
    let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// The prices of European options.
#[offload]
pub fn black_scholes(
    call: &mut Vector<f32>,
    put: &mut Vector<f32>,
    spot: &Vector<f32>,
    strike: &Vector<f32>,
    years: &Vector<f32>,
    rate: f32,
    sigma: f32,
) {
    #[acc(parallel)]
    for i in 0..spot.len() {
        let (s, x, t) = (spot[i], strike[i], years[i]);
        let spread = sigma * t.sqrt();
        let d1 = ((s / x).ln() + (rate + 0.5 * sigma * sigma) * t) / spread;
        let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
        let discounted = x * (-rate * t).exp();
        call[i] = s * n1 - discounted * n2;
        put[i] = discounted * (1.0 - n2) - s * (1.0 - n1);
    }
}

/// The steps that each point takes to escape, up to `limit`.
#[offload]
pub fn mandelbrot(image: &mut Matrix<u32>, limit: u32) {
    let (n, m) = image.dim();
    let step = 2.5 / n as f64;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let (cx, cy) = (-2.0 + j as f64 * step, -1.25 + i as f64 * step);
            let (mut x, mut y, mut count) = (0.0_f64, 0.0_f64, 0);
            while count < limit && x * x + y * y <= 4.0 {
                (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
                count += 1;
            }
            image[[i, j]] = count;
        }
    }
}

/// Four short nests, each of which reads what the one before it wrote.
#[offload]
pub fn chain(z: &mut Vector<f32>, t: &mut Vector<f32>, u: &mut Vector<f32>, x: &Vector<f32>, y: &Vector<f32>) {
    let n = x.len();
    #[acc(parallel)]
    for i in 0..n {
        t[i] = 1.5 * x[i] + y[i];
    }
    #[acc(parallel)]
    for i in 0..n {
        u[i] = t[i] * x[i];
    }
    #[acc(parallel)]
    for i in 0..n {
        t[i] = u[i] - 0.25 * y[i];
    }
    #[acc(parallel)]
    for i in 0..n {
        z[i] = t[i].max(0.0) + u[i];
    }
}
