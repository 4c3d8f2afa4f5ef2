//! A nest may use any kind of array, whether it is a local variable, a field or shared.

use accel_runtime::{Present, offload};
use accel_tests::{Same, compare, random_array, random_vec, sized};
use ndarray::{Array1, Array2};

use super::PINNED;
use crate::support::advance;

#[offload]
fn through_each_container(length: usize) -> impl Same {
    let table = [0.5_f32, -1.5, 2.5];
    let mut vector: Vec<f32> = random_vec(1, length);
    let mut boxed: Box<[f32]> = random_vec(2, length).into();
    let mut array: Array1<f32> = random_array(3, length);
    let mut present: Present<Vec<f32>> = random_vec(4, length).into();
    #[acc(parallel)]
    for i in 0..length {
        vector[i] += table[i % 3];
        boxed[i] *= vector[i];
    }
    #[acc(parallel)]
    for i in 0..length {
        array[i] -= boxed[length - 1 - i];
        present[i] += array[i];
    }
    (vector, boxed, array, present)
}

#[test]
fn every_kind_of_sequence_can_be_indexed() {
    compare("local variables", || through_each_container(sized(333, 1_000_003)));
}

struct Plate {
    heat: Array2<f64>,
    source: Present<Array2<f64>>,
    rate: f64,
}

impl Plate {
    const AMBIENT: f64 = 0.25;

    #[offload]
    fn warm(&mut self) {
        #[acc(parallel)]
        for i in 0..self.heat.nrows() {
            for j in 0..self.heat.ncols() {
                self.heat[[i, j]] += self.rate * (self.source[[i, j]] - Self::AMBIENT);
            }
        }
    }
}

#[test]
fn a_method_can_use_fields_and_associated_constants() {
    compare("two calls", || {
        let mut plate = Plate { heat: random_array(1, (9, 35)), source: random_array(2, (9, 35)).into(), rate: 0.1 };
        plate.warm();
        plate.rate = 0.7;
        plate.warm();
        plate.heat
    });
}

#[test]
fn writing_a_shared_array_leaves_its_other_holder_alone() {
    compare("an ArcArray", || {
        let mut a = random_array(1, PINNED).into_shared();
        let other = a.clone();
        advance(&mut a, 1.0);
        (a, other)
    });
}
