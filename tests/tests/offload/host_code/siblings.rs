//! A nest may write one field behind a guard or a `DerefMut`, and measure or read another.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu};
use ndarray::Array2;

struct Fields {
    a: Vec<f32>,
    b: Vec<f32>,
    grid: Array2<f32>,
    time: f32,
}

fn fields() -> Fields {
    Fields { a: vec![1.0; 60], b: vec![2.0; 50], grid: Array2::ones((6, 10)), time: 0.0 }
}

#[offload]
fn measure_siblings(mut g: impl DerefMut<Target = Fields>) -> (Vec<f32>, Vec<f32>) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..g.b.len() {
            g.a[i] += g.time + g.grid.len() as f32;
        }
        g.time += 1.0;
        #[acc(parallel)]
        for i in 0..g.grid.nrows() - 1 {
            for j in 0..g.grid.dim().1 {
                let k = i * g.grid.ncols() + j;
                g.b[k] *= g.a.len() as f32;
            }
        }
        g.grid = Array2::ones((g.grid.nrows() - 1, 10));
    }
    (g.a.clone(), g.b.clone())
}

struct Wrapper(Fields);

impl Deref for Wrapper {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0
    }
}

impl DerefMut for Wrapper {
    fn deref_mut(&mut self) -> &mut Fields {
        &mut self.0
    }
}

#[test]
fn a_nest_measures_the_siblings_of_what_it_writes() {
    let expected = compare("a reference", || measure_siblings(&mut fields()));
    assert_eq!(compare("a lock", || measure_siblings(Mutex::new(fields()).lock().unwrap())), expected);
    assert_eq!(compare("a wrapper", || measure_siblings(Wrapper(fields()))), expected);
}

#[offload]
fn read_siblings(cell: &RefCell<Fields>) -> f32 {
    let mut g = cell.borrow_mut();
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 0..g.b.len() {
            g.a[i] += g.b[i];
        }
        g.time += 1.0;
    }
    g.a[7] + g.time
}

#[test]
fn fields_behind_a_guard_stay_mapped_while_a_sibling_is_written() {
    assert_eq!(compare("a cell", || read_siblings(&RefCell::new(fields()))), 13.0);
    let Some(_device) = device() else { return };
    let (_, counts) = counted(|| on_gpu(Fusion::Never, || read_siblings(&RefCell::new(fields()))));
    assert_eq!(counts.bytes_to_device, 2 * 50 * 4);
}
