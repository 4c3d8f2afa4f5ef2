//! A broadcast view can be read, and costs only its distinct elements.

use accel_runtime::{Fusion, Present, offload};
use accel_tests::{compare, compare_fused, counted, device, on_gpu, random_array};
use ndarray::{Array2, Array3, ArrayRef2, ArrayRef3};

use super::PINNED;

#[offload]
fn blur_twice(to: &mut Present<Array2<f32>>, next: &mut Present<Array2<f32>>, from: &ArrayRef2<f32>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            to[[i, j]] = from[[i - 1, j]] + from[[i + 1, j]] * from[[i, j - 1]] - from[[i, j + 1]];
        }
    }
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            next[[i, j]] = to[[i - 1, j]] * from[[i, j]] + to[[i, j + 1]];
        }
    }
}

#[test]
fn a_broadcast_view_can_be_read_and_fuses() {
    for (n, m) in [(9, 37), PINNED] {
        for narrow in [(1, m), (n, 1), (1, 1)] {
            compare_fused(format_args!("{narrow:?} as {n} x {m}"), || {
                let (mut to, mut next) = (Present::new(random_array(1, (n, m))), Present::new(random_array(3, (n, m))));
                blur_twice(&mut to, &mut next, &random_array(2, narrow).broadcast((n, m)).unwrap());
                (to, next)
            });
        }
    }
}

#[offload]
fn read_in_every_way(to: &mut Array3<f32>, from: &ArrayRef3<f32>, picks: &[usize]) -> Array3<f32> {
    let (n, m, p) = from.dim();
    let mut copy = to.clone();
    #[acc(parallel)]
    for i in 2..n {
        for j in 1..m {
            for k in 3..p {
                copy[[i, j, k]] = from[[i, j, k]] - from[[i - 1, j, k - 1]];
            }
        }
    }
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            to[[i, j, 0]] = (0..p).map(|k| from[[i, j, k]] * copy[[i, j, k]]).sum::<f32>() + from[[picks[j], j, 1]];
        }
    }
    copy.assign(from);
    copy
}

#[test]
fn a_broadcast_along_any_axes_is_read_by_every_schedule() {
    for kept in 0..8 {
        let shape = [4, 5, 37];
        let narrow: [usize; 3] = std::array::from_fn(|axis| if kept >> axis & 1 == 1 { shape[axis] } else { 1 });
        compare(format_args!("{narrow:?}"), || {
            let (mut to, from) = (random_array(1, shape), random_array(2, narrow));
            let copy = read_in_every_way(&mut to, &from.broadcast(shape).unwrap(), &[3, 0, 2, 1, 3]);
            (to, copy)
        });
    }
}

#[offload]
fn corners(from: &ArrayRef2<f32>) -> (f32, u64) {
    let (mut sum, (n, m)) = (0.0, from.dim());
    #[acc(serial)]
    {
        sum += from[[0, 0]] + from[[n - 1, m - 1]];
    }
    (sum, accel_runtime::stats().device_bytes)
}

#[test]
fn a_broadcast_takes_the_memory_and_the_transfer_of_its_elements_alone() {
    let Some(_device) = device() else { return };
    for (narrow, shape) in [((1, 100), (1 << 40, 100)), ((100, 1), (100, 1 << 40)), ((1, 1), (1 << 20, 1 << 20))] {
        let (from, before) = (random_array::<f32, _>(1, narrow), accel_runtime::stats().device_bytes);
        let ((sum, bytes), counts) = counted(|| on_gpu(Fusion::Auto, || corners(&from.broadcast(shape).unwrap())));
        assert_eq!(sum, from.first().unwrap() + from.last().unwrap());
        assert_eq!((counts.device_nests, counts.bytes_to_device), (1, 4 * from.len() as u64));
        assert!(bytes - before <= 4096, "{bytes} bytes for {narrow:?}");
    }
}
