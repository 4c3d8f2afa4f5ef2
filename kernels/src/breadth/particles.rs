//! Forces between particles.

use accel_runtime::offload;

use super::{Matrix, Vector};

/// The pull of all bodies on each. A body is a row of x, y, z and its mass.
#[offload]
pub fn nbody(acceleration: &mut Matrix<f32>, bodies: &Matrix<f32>) {
    let n = bodies.nrows();
    #[acc(parallel)]
    for i in 0..n {
        let (x, y, z) = (bodies[[i, 0]], bodies[[i, 1]], bodies[[i, 2]]);
        let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
        for j in 0..n {
            let (dx, dy, dz) = (bodies[[j, 0]] - x, bodies[[j, 1]] - y, bodies[[j, 2]] - z);
            let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 1e-4).sqrt();
            let s = bodies[[j, 3]] * inverse * inverse * inverse;
            ax += dx * s;
            ay += dy * s;
            az += dz * s;
        }
        acceleration[[i, 0]] = ax;
        acceleration[[i, 1]] = ay;
        acceleration[[i, 2]] = az;
    }
}

/// The force on each atom from those in its list of neighbours that are within the cutoff.
#[offload]
pub fn lennard_jones(
    force: &mut Matrix<f32>,
    position: &Matrix<f32>,
    neighbours: &Matrix<u32>,
    counts: &Vector<u32>,
    cutoff2: f32,
) {
    #[acc(parallel)]
    for i in 0..position.nrows() {
        let (x, y, z) = (position[[i, 0]], position[[i, 1]], position[[i, 2]]);
        let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
        for k in 0..counts[i] as usize {
            let j = neighbours[[i, k]] as usize;
            let (dx, dy, dz) = (x - position[[j, 0]], y - position[[j, 1]], z - position[[j, 2]]);
            let r2 = dx * dx + dy * dy + dz * dz;
            if r2 < cutoff2 {
                let s2 = 1.0 / r2;
                let s6 = s2 * s2 * s2;
                let f = 48.0 * s6 * (s6 - 0.5) * s2;
                fx += dx * f;
                fy += dy * f;
                fz += dz * f;
            }
        }
        force[[i, 0]] = fx;
        force[[i, 1]] = fy;
        force[[i, 2]] = fz;
    }
}
