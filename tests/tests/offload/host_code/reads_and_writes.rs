//! Ordinary host code between nests sees current values, and later nests see what it wrote.

use accel_runtime::offload;
use accel_tests::{compare, panic_message, random_array};
use ndarray::{Array2, Axis, s};

use crate::support::{SHAPES, advance, blur};

/// Defines a test in which host code runs between two nests on `a`, twice over.
macro_rules! between_nests {
    ($($name:ident: |$a:ident, $seen:ident| { $($host:tt)* })*) => {$(
        #[test]
        fn $name() {
            #[offload]
            fn program(mut $a: Array2<f32>, $seen: &mut Vec<f32>) -> Array2<f32> {
                #[acc(data(copy($a)))]
                for round in 0..2 {
                    #[acc(parallel)]
                    for i in 0..$a.nrows() {
                        for j in 0..$a.ncols() {
                            $a[[i, j]] = 0.5 * $a[[i, j]] + round as f32;
                        }
                    }
                    $($host)*
                    #[acc(parallel)]
                    for i in 1..$a.nrows() {
                        for j in 1..$a.ncols() {
                            $a[[i, j]] *= 3.0;
                        }
                    }
                }
                $a
            }
            for shape in SHAPES {
                compare(format_args!("{shape:?}"), || {
                    let mut seen = Vec::new();
                    (program(random_array(1, shape), &mut seen), seen)
                });
            }
        }
    )*};
}

between_nests! {
    the_host_reads_an_element: |a, seen| { seen.push(a[[4, 5]]); }
    the_host_reads_everything: |a, seen| { seen.push(a.sum()); }
    the_host_reads_sections: |a, seen| { seen.extend([a.row(2).sum(), a.column(3).sum(), a.slice(s![1..4, ..;2]).sum()]); }
    the_host_reads_in_a_closure: |a, seen| { seen.extend((0..5).map(|k| a[[k, k]])); }
    the_host_reads_in_a_condition: |a, seen| { if a[[2, 2]] > 0.6 { seen.push(1.0); } }
    the_host_writes_an_element: |a, _seen| { a[[4, 5]] = 7.0; }
    the_host_updates_an_element_from_another: |a, _seen| { a[[4, 5]] += a[[0, 1]]; }
    the_host_writes_in_a_loop: |a, _seen| { for k in 1..9 { a[[k, k]] = a[[k - 1, k]]; } }
    the_host_writes_sections: |a, _seen| { a.row_mut(2).fill(7.0); a.slice_mut(s![1..4, ..;2]).mapv_inplace(|x| -x); }
    the_host_writes_an_element_of_a_section: |a, _seen| { a.column_mut(0)[1] = 7.0; }
    the_host_writes_through_a_reference: |a, _seen| { let cell = &mut a[[4, 5]]; *cell *= 7.0; }
    the_host_fills_the_array: |a, _seen| { a.fill(7.0); }
    the_host_fills_the_array_from_itself: |a, _seen| { a.fill(a[[4, 5]]); }
    the_host_holds_a_row_and_reads_another: |a, seen| { let row = a.row(1); seen.push(a[[2, 2]] + row[3]); }
    the_host_indexes_by_an_element: |a, seen| { seen.push(a[[a[[1, 1]].abs() as usize % 9, 2]]); }
    the_host_indexes_by_another_type: |a, seen| { seen.push(a[ndarray::Ix2(4, 5)]); }
    the_host_reads_every_column_in_a_loop: |a, seen| { for j in 0..a.ncols() { seen.push(a.column(j)[1]); } }
    a_loop_shadows_the_array: |a, seen| { for a in ["x=1", "y=2"] { seen.push(a[2..].parse().unwrap()); } }
    a_block_shadows_the_array: |a, seen| { { let mut a = [1.0; 2]; a.fill(2.0); seen.push(a[1]); } }
    the_host_assigns_its_own_transpose: |a, _seen| { let copy = a.t().to_owned(); a.assign(&copy.t()); }
    the_host_uses_an_operator: |a, _seen| { a += 7.0; }
    the_host_replaces_the_array: |a, _seen| { a = a.mapv(|x| x + 7.0); }
    the_host_transposes_the_array: |a, _seen| { a.swap_axes(0, 1); }
    the_host_reverses_the_array: |a, _seen| { a.invert_axis(Axis(1)); }
    the_host_grows_the_array: |a, _seen| { let first = a.column(0).to_owned(); a.push_column(first.view()).unwrap(); }
    another_offloaded_function_writes_the_array: |a, _seen| { advance(&mut a, 7.0); }
    another_offloaded_function_reads_the_array: |a, seen| {
        let mut blurred = Array2::zeros(a.dim());
        blur(&mut blurred, &a);
        seen.push(blurred.sum());
    }
}

#[offload]
fn steered_by_results(a: &mut [u32]) -> usize {
    let mut steps = 0;
    #[acc(data(copy(a)))]
    while a[3] < 100 {
        #[acc(parallel)]
        for i in 0..a[0] as usize % 20 + 4 {
            a[i] += 7 + i as u32;
        }
        steps += 1;
    }
    steps
}

#[test]
fn a_loop_condition_and_a_bound_see_current_values() {
    compare("a while loop", || {
        let mut a = vec![0; 30];
        (steered_by_results(&mut a), a)
    });
}

#[offload]
fn advance_and(a: &mut Array2<f32>, b: &Array2<f32>, host_use: usize) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..a.ncols() {
            a[[i, j]] += 1.0;
        }
    }
    match host_use {
        0 => a.assign(b),
        1 => a.row_mut(1000).fill(0.0),
        2 => a.slice_mut(s![2..1000, ..]).fill(0.0),
        _ => assert!(a[[1, 1]] > 1000.0),
    }
}

#[test]
fn a_host_use_that_panics_does_so_as_in_the_plain_program_and_keeps_the_values() {
    for host_use in 0..4 {
        let (message, _) = compare(host_use, || {
            let mut a = random_array(1, SHAPES[0]);
            (panic_message(|| advance_and(&mut a, &Array2::zeros((2, 2)), host_use)), a)
        });
        assert!(host_use < 3 || message == "assertion failed: a[[1, 1]] > 1000.0", "{message}");
    }
}

#[offload]
fn declare_after_a_part(a: &mut [u32]) -> u32 {
    let mut seen = 0;
    for _ in 0..2 {
        seen += a[0] + a[1];
        let mut local = vec![1; 2];
        #[acc(parallel)]
        for i in 0..2 {
            a[i] += 1;
            local[i] += a[i];
        }
        seen += a[1] * local[0];
    }
    seen
}

#[test]
fn a_local_may_follow_a_use_of_a_part_that_precedes_the_first_nest() {
    assert_eq!(compare("two rounds", || declare_after_a_part(&mut [0; 2])), 10);
}
