//! A marked struct that owns arrays stays mapped while the host uses only its numbers, and never past a use that could
//! see or move an element.

use std::ops::{Index, IndexMut};

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu};

const SIDE: usize = 24;

#[offload]
#[derive(Clone)]
struct Grid {
    side: usize,
    time: f32,
    cells: Vec<f32>,
}

#[offload(routine)]
impl Index<(usize, usize)> for Grid {
    type Output = f32;

    fn index(&self, (i, j): (usize, usize)) -> &f32 {
        &self.cells[i * self.side + j]
    }
}

#[offload(routine)]
impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f32 {
        &mut self.cells[i * self.side + j]
    }
}

impl Grid {
    fn new() -> Grid {
        Grid { side: SIDE, time: 0.0, cells: (0..SIDE * SIDE).map(|k| (k * k % 17) as f32).collect() }
    }

    fn corner(&self) -> f32 {
        self[(1, 1)]
    }

    fn fill(&mut self, value: f32) {
        self.cells = vec![value; self.cells.len()];
    }
}

/// `also` picks what the host does in each step.
#[offload]
fn diffuse(a: &mut Grid, b: &mut Grid, also: usize) {
    for step in 0..6 {
        #[acc(parallel)]
        for i in 1..a.cells.len() / a.side - 1 {
            for j in 1..a.side - 1 {
                b[(i, j)] = 0.25 * (a[(i - 1, j)] + a[(i + 1, j)] + a[(i, j - 1)] + a[(i, j + 1)]) + a.time;
            }
        }
        b.time = a.time + 0.5;
        match also {
            1 => b.time += b.corner(),
            2 => b[(2, 2)] += 1.0,
            3 => b.cells[SIDE + 3] = b.cells[SIDE + 1],
            4 => b.cells = b.cells.iter().rev().copied().collect(),
            5 if step == 3 => b.fill(2.0),
            _ => {}
        }
        std::mem::swap(a, b);
    }
}

#[test]
fn the_host_sees_and_changes_current_elements() {
    for also in 0..6 {
        compare(also, || {
            let (mut a, mut b) = (Grid::new(), Grid::new());
            diffuse(&mut a, &mut b, also);
            (a.cells, b.cells, a.time)
        });
    }
}

#[test]
fn its_numbers_and_a_swap_move_nothing() {
    let Some(_device) = device() else { return };
    let (mut a, mut b) = (Grid::new(), Grid::new());
    let ((), counts) = counted(|| on_gpu(Fusion::Never, || diffuse(&mut a, &mut b, 0)));
    let both = (2 * SIDE * SIDE * size_of::<f32>()) as u64;
    assert!(counts.bytes_to_device <= both && counts.bytes_to_host <= both, "{counts:?}");
}

#[offload]
struct Rod {
    heat: Vec<f64>,
    next: Vec<f64>,
    rate: f64,
}

#[offload(routine)]
impl Rod {
    fn flow(&self, i: usize) -> f64 {
        self.rate * (self.heat[i - 1] - 2.0 * self.heat[i] + self.heat[i + 1])
    }
}

impl Rod {
    #[offload]
    fn run(&mut self) {
        for _ in 0..3 {
            #[acc(parallel)]
            for i in 1..self.heat.len() - 1 {
                self.next[i] = self.heat[i] + self.flow(i);
            }
            #[acc(parallel)]
            self.heat[1..].copy_from_slice(&self.next[1..]);
            self.rate *= 0.5;
        }
    }
}

#[test]
fn a_method_reads_the_struct_whose_field_the_nest_writes() {
    compare("rod", || {
        let mut rod = Rod { heat: (0..90).map(|k| f64::from(k % 7)).collect(), next: vec![0.0; 90], rate: 0.25 };
        rod.run();
        (rod.heat, rod.next)
    });
}
