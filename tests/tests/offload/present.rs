//! A `Present` behaves as the array that it owns, whatever the device has done to it.

use std::mem;

use accel_runtime::{Present, offload, shutdown};
use accel_tests::{assert_same, compare, panic_message, random_array, random_vec};
use ndarray::{Array1, Array2, NewAxis, s};

use crate::support::advance;

#[offload]
fn advance_vec(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = 2.0 * a[i] + 1.0;
    }
}

/// Defines tests in which the same host code meets a `Present` and a plain array, between nests.
macro_rules! as_plain {
    ($inputs:expr, $advance:expr, $advance_plain:expr; $($name:ident: |$a:ident| $host:expr,)*) => {$(
        #[test]
        fn $name() {
            for start in $inputs {
                let (seen, result) = compare(format_args!("{} elements", start.len()), || {
                    let mut $a = Present::new(start.clone());
                    $advance(&mut $a);
                    let seen = $host;
                    $advance(&mut $a);
                    (seen, Present::into_inner($a))
                });
                let mut $a = start;
                $advance_plain(&mut $a);
                let expected = $host;
                $advance_plain(&mut $a);
                assert_same("against a plain array", &(seen, result), &(expected, $a));
            }
        }
    )*};
}

// In both lists the second input is pinned.
as_plain! {
    [(9, 37), (257, 259)].map(|shape| random_array::<f32, _>(1, shape)),
    |a| advance(a, 1.0),
    |a: &mut Array2<f32>| a.mapv_inplace(|x| 2.0 * x + 1.0);

    elements_can_be_read: |a| [a[[4, 5]], a[(8, 0)]],
    every_element_can_be_read_in_turn: |a| ndarray::indices(a.dim()).into_iter().map(|at| a[at]).sum::<f32>(),
    rows_and_columns_can_be_read: |a| (a.row(2).to_owned(), a.column(36).to_owned()),
    slices_can_be_read: |a| (a.slice(s![-3.., 1..;4]).to_owned(), a.slice(s![2, NewAxis, ..;-2]).to_owned()),
    the_whole_array_can_be_read: |a| (a.sum(), a.view().to_owned()),
    a_clone_has_the_current_values: |a| Array2::clone(&a.clone()),
    debug_prints_the_current_values: |a| format!("{a:?}"),
    elements_can_be_written: |a| { a[[4, 5]] = 7.0; a[(8, 0)] += 7.0 },
    many_scattered_elements_can_be_written: |a| (0..200).for_each(|k| a[[k * 5 % 9, k * 11 % 37]] += 1.0),
    rows_and_columns_can_be_written: |a| { a.row_mut(2).fill(7.0); a.column_mut(3).mapv_inplace(|x| -x) },
    a_stepped_slice_can_be_written: |a| a.slice_mut(s![1..;3, ..;-2]).fill(7.0),
    a_view_can_be_written: |a| a.view_mut().mapv_inplace(|x| -x),
    an_array_can_be_filled: |a| a.fill(7.0),
    an_array_can_be_assigned_a_broadcast_row: |a| { let row = random_array(2, a.ncols()); a.assign(&row) },
    a_failed_assignment_keeps_the_values: |a| panic_message(|| a.assign(&Array1::zeros(2))),
    an_index_out_of_range_keeps_the_values: |a| drop(panic_message(|| a[[0, 1000]] = 7.0)),
    a_slice_out_of_range_keeps_the_values: |a| panic_message(|| a.slice_mut(s![2..1000, ..]).fill(7.0)),
    an_array_can_be_transposed: |a| a.swap_axes(0, 1),
    an_array_can_grow: |a| { let row = a.row(0).to_owned(); a.push_row(row.view()).unwrap() },
    an_array_can_be_replaced: |a| mem::replace::<Array2<f32>>(&mut a, random_array(2, (5, 6))),
}

as_plain! {
    [50, 70_000].map(|length| random_vec::<f32>(1, length)),
    advance_vec,
    |a: &mut Vec<f32>| a.iter_mut().for_each(|x| *x = 2.0 * *x + 1.0);

    parts_of_a_vec_can_be_read: |a| (a[7], a[10..20].to_vec(), a[..=3].to_vec(), a[30..30].to_vec()),
    parts_of_a_vec_can_be_written: |a| { a[7] += 7.0; a[10..20].reverse() },
    a_vec_can_be_written_as_a_slice: |a| a.as_mut_slice().reverse(),
    a_vec_can_be_filled: |a| a.fill(7.0),
    a_vec_can_be_copied_into: |a| { let values = random_vec(2, a.len()); a.copy_from_slice(&values) },
    a_failed_copy_keeps_the_values: |a| panic_message(|| a.copy_from_slice(&[7.0])),
    a_vec_can_grow: |a| a.extend([7.0; 100]),
    a_vec_can_shrink: |a| a.truncate(9),
}

#[offload]
fn add_into(sums: &mut Present<Box<[i64]>>, terms: &Present<Box<[i64]>>) {
    #[acc(parallel)]
    for i in 0..sums.len() {
        sums[i] += terms[i];
    }
}

#[test]
fn a_clone_is_independent_of_its_original() {
    compare("boxed slices", || {
        let mut original = Present::from(Box::from_iter(0..50));
        let first = original.clone();
        add_into(&mut original, &first);
        let mut second = original.clone();
        add_into(&mut second, &original);
        (original, first, second)
    });
}

#[test]
fn a_present_outlives_a_shutdown_with_work_queued() {
    compare("a pinned array", || {
        let mut a = Present::new(random_array(1, (257, 259)));
        advance(&mut a, 1.0);
        shutdown();
        advance(&mut a, 2.0);
        shutdown();
        a
    });
}

struct Vectors {
    x: Present<Vec<f32>>,
    y: Present<Array1<f32>>,
    z: Present<Box<[f32]>>,
}

/// Defines the same function with the attributes and without.
macro_rules! either_way {
    ($($name:ident $(#[$function:meta] #[$nest:meta])?;)*) => {$(
        $(#[$function])?
        fn $name(s: &mut Vectors, bare: &Present<Vec<f32>>) {
            $(#[$nest])?
            for (y, x) in s.y.iter_mut().zip(bare) {
                *y += x;
            }
            $(#[$nest])?
            for (y, x) in s.y.iter_mut().zip(&s.x) {
                *y *= x;
            }
            $(#[$nest])?
            for (y, z) in s.y.iter().zip(&mut s.z) {
                *z -= y;
            }
            $(#[$nest])?
            for x in &mut s.x {
                *x += 1.0;
            }
            ndarray::Zip::from(&mut s.y).and(&s.x).for_each(|y, x| *y += x);
            ndarray::Zip::from(&mut s.x).and(&s.y).for_each(|x, y| *x *= y);
        }
    )*};
}

either_way!(annotated #[offload] #[acc(parallel)]; plain;);

#[test]
fn a_borrowed_present_is_an_iterator_with_the_attributes_and_without() {
    let run = |program: fn(&mut Vectors, &Present<Vec<f32>>)| {
        let [x, y, z, bare] = [1, 2, 3, 4].map(|seed| random_vec(seed, 20));
        let mut s = Vectors { x: x.into(), y: Array1::from(y).into(), z: z.into_boxed_slice().into() };
        program(&mut s, &bare.into());
        (s.x, s.y, s.z.to_vec())
    };
    assert_same("plain", &compare("annotated", || run(annotated)), &run(plain));
}
