//! Inner loops with branches, checks, roots and quotients, of which a thread attempts several steps at once.

use accel_runtime::{Element, Fusion, offload};
use accel_tests::{Random, Same, compare, device, dumped_ptx, on_gpu, panic_message, random_array, random_vec, sized};
use ndarray::Array2;
use num_traits::Float;

#[offload]
fn attract(pulls: &mut [f32], bodies: &[[f32; 4]]) {
    #[acc(parallel)]
    for (i, pull) in pulls.iter_mut().enumerate() {
        let ([x, y, _, _], mut sum) = (bodies[i], 0.0);
        for j in 1..bodies.len() {
            let [dx, dy] = [bodies[j][0] - x, bodies[j][1] - y];
            if j != i {
                sum += bodies[j][3] / (dx * dx + dy * dy).sqrt();
            }
        }
        *pull = sum;
    }
}

#[test]
fn pairs_of_bodies_some_of_which_coincide() {
    for count in [1, 2, 8, 9, 10, 17, 26] {
        compare(format!("{count} bodies"), || {
            let (mut pulls, mut bodies) = (vec![0.0; count], random_vec(1, 4 * count).as_chunks().0.to_vec());
            bodies[count / 2] = bodies[count / 3];
            attract(&mut pulls, &bodies);
            pulls
        });
    }
}

#[offload]
fn potentials(y: &mut [f32], points: &Array2<f32>, from: usize) {
    #[acc(parallel)]
    for i in 0..y.len() {
        for j in from..points.nrows() {
            if i != j {
                y[i] += 1.0 / (points[[j, 0]] - points[[i % 256, 2]]).abs().sqrt();
            }
        }
    }
}

#[test]
fn long_loops_over_short_rows() {
    for (shape, from) in [((271, 3), 0), ((256, 5), 0)].into_iter().chain(sized(None, Some(((300, 17), 3)))) {
        compare(format!("{shape:?} from {from}"), || {
            let mut y = vec![0.0; 8200];
            potentials(&mut y, &random_array(1, shape), from);
            y
        });
    }
}

#[offload]
fn repel(forces: &mut [f64], points: &Array2<f64>, neighbours: &Array2<u32>, counts: &[i32], first: i32) {
    #[acc(parallel)]
    for i in 0..forces.len() {
        let mut force = 0.0;
        for k in 2..counts[i] {
            let j = neighbours[[i, (k - 1) as usize]] as usize;
            let gap = points[[j, 0]] - points[[j, 1]] * points[[j, 2]];
            force += if gap.abs() < 0.5 { 1.0 / gap } else { f64::from(100 / (k - first)) };
        }
        forces[i] = force;
    }
}

fn lists() -> (Array2<u32>, Vec<i32>) {
    (random_array::<u32, _>(1, (70, 19)).mapv(|j| j % 70), (0..70).map(|i| i % 22 - 1).collect())
}

#[test]
fn lists_of_each_length() {
    let (neighbours, counts) = lists();
    compare("lists", || {
        let mut forces = vec![0.0; 70];
        repel(&mut forces, &random_array(2, (70, 3)), &neighbours, &counts, -1);
        forces
    });
}

#[test]
fn a_check_fails_only_in_a_step_that_runs() {
    let Some(_device) = device() else { return };
    let ((mut neighbours, mut counts), points) = (lists(), Array2::ones((70, 3)) * 2.0);
    let run = |neighbours: &_, counts: &[i32], first| {
        on_gpu(Fusion::Auto, || repel(&mut [0.0; 70], &points, neighbours, counts, first))
    };
    neighbours[[6, 4]] = 70;
    run(&neighbours, &counts, 20);
    assert!(panic_message(|| run(&neighbours, &counts, 19)).contains("divide by zero"));
    counts[6] += 1;
    assert!(panic_message(|| run(&neighbours, &counts, 20)).contains("the index is [70, 0]"));
}

#[offload]
fn roots_and_inverses<T: Float + Element>(out: &mut Array2<T>, x: &Array2<T>, one: T) {
    #[acc(parallel)]
    for i in 0..x.nrows() {
        let (mut root, mut inverse, mut quotient, mut both) = (one, one, one, one);
        for k in 0..x.ncols() {
            if k == i % 8 {
                (root, inverse, quotient) = (x[[i, k]].abs().sqrt(), x[[i, k]].recip(), x[[i, 0]] / x[[i, k]]);
                both = root.recip();
            }
        }
        (out[[i, 0]], out[[i, 1]], out[[i, 2]], out[[i, 3]]) = (root, inverse, quotient, both);
    }
}

/// `from_bits` gives floats of every size and class. The rest are next to the ties of roots and of inverses.
fn estimates_are_exact<T: Float + Element + Random + Same>(from_bits: fn(u64) -> T) {
    let count = sized(4000, 4_000_000);
    let any = random_vec(1, count).into_iter().map(from_bits);
    let near = |(step, x): (usize, T)| {
        let (base, nudge) = (T::one() + x.abs(), T::epsilon() * T::from(step % 5).unwrap());
        let tie = base.mul_add(base, base * T::epsilon());
        [tie, T::one() + nudge, T::one() - nudge, T::one() / base][step % 4]
    };
    let values: Vec<T> = any.chain(random_vec(2, count).into_iter().enumerate().map(near)).collect();
    let x = Array2::from_shape_fn((values.len(), 8), |(i, k)| if k == i % 8 { values[i] } else { T::one() });
    compare("estimates", || {
        let mut out = Array2::from_elem((values.len(), 4), T::zero());
        roots_and_inverses(&mut out, &x, T::one());
        out
    });
}

#[test]
fn roots_and_inverses_have_the_bits_of_the_plain_ones() {
    estimates_are_exact(|bits| f32::from_bits(bits as u32));
    estimates_are_exact(f64::from_bits);
}

#[offload]
fn nearest(labels: &mut [usize], points: &Array2<f32>, centres: &Array2<f32>, from: usize) {
    #[acc(parallel)]
    for (i, label) in labels.iter_mut().enumerate() {
        let mut best = f32::MAX;
        for c in 0..centres.nrows() {
            let distance: f32 = (from..centres.ncols()).map(|d| (points[[i, d]] - centres[[c, d]]).abs()).sum();
            if distance < best {
                (best, *label) = (distance, c);
            }
        }
    }
}

fn labelled(dimensions: usize, from: usize) -> Vec<usize> {
    let mut labels = vec![0; 3000];
    nearest(&mut labels, &random_array(1, (3000, dimensions)), &random_array(2, (30, dimensions)), from);
    labels
}

#[test]
fn a_kernel_is_specialised_for_each_short_loop_within_another() {
    for (dimensions, from) in [(7, 0), (8, 0), (8, 1), (33, 0)] {
        compare(format!("{from}..{dimensions}"), || labelled(dimensions, from));
    }
}

#[test]
fn those_loops_have_no_branch_for_each_step_and_load_vectors() {
    let work = || {
        attract(&mut [0.0; 2], &[[1.0; 4]; 2]);
        labelled(7, 0)
    };
    let Some(texts) = dumped_ptx(|| _ = on_gpu(Fusion::Auto, work)) else { return };
    let count = |kernel: &str, text: &str| texts.iter().find(|ptx| ptx.contains(kernel)).unwrap().matches(text).count();
    assert_eq!([count("attract", "rsqrt.approx"), count("attract", "sqrt.rn")], [8, 2]);
    assert_eq!([count("nearest", "ld.global.nc.v4"), count("nearest", "ld.global.nc.f32")], [4, 0]);
}
