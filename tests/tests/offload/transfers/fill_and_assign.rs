//! `fill`, `assign` and `copy_from_slice` overwrite a mapped array on the device, with the plain results.

use accel_runtime::{Element, Fusion, Mappable, Present, Target, offload, with_target};
use accel_tests::{compare, counted, device, on_gpu, random_array, random_vec};
use ndarray::{Array, Array2, ArrayD, Ix2, IxDyn, ShapeBuilder};
use num_complex::Complex;

use super::{M, N, moved};
use crate::support::advance;

fn check_fill<T: Element + Default + PartialEq + std::fmt::Debug>(value: T) {
    // The last has rows that are longer than the part of a pattern that the host sends.
    for shape in [&[1][..], &[37], &[5, 1], &[9, 37], &[3, 4, 5], &[2, 9001]] {
        for is_fortran in [false, true] {
            let mut a = Present::new(ArrayD::<T>::default(IxDyn(shape).set_f(is_fortran)));
            if a.len() * size_of::<T>() < 256 {
                // A larger one is mapped by the fill itself.
                on_gpu(Fusion::Never, || Present::prefetch(&a).unwrap());
            }
            let ((), fill) = counted(|| on_gpu(Fusion::Never, || a.fill(value)));
            let (is_filled, read) = counted(|| *a == ArrayD::from_elem(shape, value));
            assert!(is_filled, "{value:?} in {shape:?}");
            assert_eq!((fill.bytes_to_device, read.bytes_to_host as usize), (0, a.len() * size_of::<T>()));
        }
    }
}

#[test]
fn every_size_of_element_is_filled_in_every_shape() {
    let Some(_device) = device() else { return };
    accel_runtime::init().unwrap();
    check_fill(true);
    check_fill(0x1234_u16);
    check_fill(1.5_f32);
    check_fill(-1_i64);
    check_fill(0.1_f64);
    check_fill(Complex::new(0.1_f64, -0.2));
}

fn check_assign<T: Element + Default + PartialEq + std::fmt::Debug>(element: impl Fn(usize) -> T) {
    let cases: [(&[usize], &[usize]); 7] = [
        (&[9, 37], &[9, 37]),
        (&[9, 37], &[37]),
        (&[9, 37], &[9, 1]),
        (&[300], &[1]),
        (&[3, 4, 5], &[4, 1]),
        (&[70, 131], &[70, 131]),
        (&[2, 3, 2, 3, 2, 3], &[2, 3, 1, 3, 2, 3]),
    ];
    for ((to, from), orders) in cases.into_iter().flat_map(|case| (0..4).map(move |orders| (case, orders))) {
        let elements = (0..from.iter().product()).map(&element).collect();
        let values = ArrayD::from_shape_vec(IxDyn(from).set_f(orders & 1 != 0), elements).unwrap();
        let (mut a, b) =
            (Present::new(ArrayD::default(IxDyn(to).set_f(orders & 2 != 0))), Present::new(values.clone()));
        on_gpu(Fusion::Never, || [&a, &b].map(|array| Present::prefetch(array).unwrap()));
        let ((), assign) = counted(|| on_gpu(Fusion::Never, || a.assign(&b)));
        let (is_equal, read) = counted(|| *a == values.broadcast(to).unwrap());
        assert!(is_equal, "{from:?} to {to:?} in the orders {orders}");
        let moved = (assign.bytes_to_device, assign.bytes_to_host, read.bytes_to_host as usize);
        assert_eq!(moved, (0, 0, a.len() * size_of::<T>()));
    }
}

#[test]
fn an_assignment_stays_on_the_device_in_any_order_and_when_it_broadcasts() {
    let Some(_device) = device() else { return };
    check_assign(|k| (k % 251 + 1) as u8);
    check_assign(|k| k as u16 + 1);
    check_assign(|k| k as f32 + 0.5);
    check_assign(|k| Complex::new(k as f64, 0.1));
}

#[test]
fn an_overwrite_keeps_its_place_among_queued_nests() {
    for shape in [(9, 37), (257, 259)] {
        for is_fortran in [false, true] {
            compare(format_args!("{shape:?}"), || {
                let mut a = Present::new(random_array(1, shape));
                let mut b = Present::new(random_array(2, shape.set_f(is_fortran)));
                advance(&mut a, 1.0);
                advance(&mut b, 2.0);
                a[[1, 2]] = 7.0;
                advance(&mut a, 3.0);
                b.assign(&a);
                advance(&mut a, 4.0);
                let third = a.row(3).to_owned();
                advance(&mut a, 5.0);
                a.fill(6.0);
                advance(&mut a, 7.0);
                advance(&mut b, 8.0);
                (a, b, third)
            });
        }
    }
}

#[test]
fn under_a_host_target_an_overwrite_is_done_on_the_host() {
    let Some(_device) = device() else { return };
    let mut a = Present::new(Array::zeros((9, 37)));
    on_gpu(Fusion::Never, || advance(&mut a, 1.0));
    let (sum, counts) = counted(|| {
        with_target(Target::Multicore, || a.fill(2.0));
        a.sum()
    });
    assert_eq!((sum, counts.bytes_to_host), (2.0 * 9.0 * 37.0, 0));
}

#[offload]
fn restart(points: &mut ndarray::Array2<[f32; 3]>) -> f32 {
    let mut seen = 0.0;
    for _ in 0..2 {
        points.fill([1.0, 2.0, 3.0]);
        points[[2, 3]][1] += 4.0;
        #[acc(parallel)]
        for i in 0..points.nrows() {
            for j in 0..points.ncols() {
                points[[i, j]][0] += points[[i, j]][1] * j as f32;
            }
        }
        seen += points[[2, 3]][0];
    }
    seen
}

#[test]
fn elements_that_are_arrays_are_filled_and_move_one_by_one() {
    compare("twelve bytes each", || {
        let mut points = Array::from_elem((9, 37), [0.0; 3]);
        (restart(&mut points), points)
    });
}

#[offload]
fn fill_with_a_literal(a: &mut [Complex<f32>]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i].re += 1.0;
    }
    a.fill(Complex { re: 2.0, im: 3.0 });
}

#[test]
fn the_value_of_a_fill_may_be_a_struct_literal() {
    let result = compare("a Complex", || {
        let mut a = [Complex::default(); 2];
        fill_with_a_literal(&mut a);
        a
    });
    assert_eq!(result, [Complex::new(2.0, 3.0); 2]);
}

#[test]
fn an_assignment_between_presents_stays_on_the_device() {
    fn copy(to: &mut impl Mappable<f32, Ix2>, from: &impl Mappable<f32, Ix2>) {
        to.assign(from);
    }
    let Some(_device) = device() else { return };
    let [mut a, mut b, mut c] = [1, 2, 3].map(|seed| Present::new(random_array(seed, (N, M))));
    moved(|| advance(&mut a, 1.0));
    assert_eq!(moved(|| (b.assign(&a), copy(&mut c, &b), advance(&mut c, 1.0))).0, (0, 0));
    assert_eq!(*c, b.mapv(|x| 2.0 * x + 1.0));
    assert_eq!(*b, *a);
}

in_region! {
    Array2<f32>, |seed| random_array(seed, (N, M)), |i, j| [i, j];

    a_fill_stays_on_the_device: |a, b| { a.fill(b[[1, 1]]); 0.0 } => (0, 1),
    an_assignment_stays_on_the_device: |a, b| { a.assign(&b); 0.0 } => (0, 0),
    an_assignment_from_the_host_brings_nothing_down: |a, b| { a.assign(&random_array::<f32, _>(3, M)); 0.0 } => (N * M, 0),
}

in_region! {
    Vec<f32>, |seed| random_vec(seed, N * M), |i, j| i * M + j;

    a_fill_of_a_vec_stays_on_the_device: |a, b| { a.fill(3.0); 0.0 } => (0, 0),
    a_copy_of_a_vec_stays_on_the_device: |a, b| { a.copy_from_slice(&b); 0.0 } => (0, 0),
}
