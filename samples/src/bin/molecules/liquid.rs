//! Velocity Verlet with cell lists, in reduced units. The arrays are `Present` fields, so they stay on the GPU.

use std::array;

use accel_runtime::{Present, offload};
use ndarray::Array2;

const DENSITY: f64 = 0.8;
const CUTOFF: f64 = 2.5;
const TIME_STEP: f64 = 0.004;
/// Twice the atoms that the largest cell holds on average.
const CELL_CAPACITY: usize = 64;

type Vector = [f64; 3];

pub(crate) struct Liquid {
    /// The length of the box.
    side: f64,
    /// Cells along each side. None is shorter than the cutoff.
    cells: usize,
    positions: Present<Vec<Vector>>,
    velocities: Present<Vec<Vector>>,
    forces: Present<Vec<Vector>>,
    potentials: Present<Vec<f64>>,
    counts: Present<Vec<u32>>,
    /// A row of atoms for each cell.
    members: Present<Array2<u32>>,
}

/// Its energy and its drift are averages over the atoms.
pub(crate) struct Summary {
    pub(crate) energy: f64,
    pub(crate) drift: Vector,
    pub(crate) fastest: usize,
    pub(crate) top_speed: f64,
}

#[offload(routine)]
fn cell_of(position: Vector, side: f64, cells: usize) -> [usize; 3] {
    position.map(|x| ((x / side * cells as f64) as usize).min(cells - 1))
}

/// The potential of a pair at this squared distance, and the force over the distance.
#[offload(routine)]
fn lennard_jones(square: f64) -> (f64, f64) {
    let potential = |sixth: f64| 4.0 * sixth * (sixth - 1.0);
    let sixth = 1.0 / (square * square * square);
    let at_cutoff = potential(1.0 / (CUTOFF * CUTOFF * CUTOFF * CUTOFF * CUTOFF * CUTOFF));
    (potential(sixth) - at_cutoff, 24.0 * sixth * (2.0 * sixth - 1.0) / square)
}

impl Liquid {
    /// `n` must be at least 7, so that a cell's neighbours are all different.
    pub(crate) fn new(n: usize) -> Liquid {
        let (spacing, count, mut rng) = (DENSITY.recip().cbrt(), n * n * n, fastrand::Rng::with_seed(1));
        let (side, site) = (spacing * n as f64, |i: usize| [i / n / n, i / n % n, i % n]);
        let cells = (side / CUTOFF) as usize;
        let mut velocities = Vec::from_iter((0..count).map(|_| array::from_fn(|_| 4.0 * rng.f64() - 2.0)));
        let mean: Vector = array::from_fn(|k| velocities.iter().map(|v: &Vector| v[k]).sum::<f64>() / count as f64);
        velocities.iter_mut().for_each(|v| *v = array::from_fn(|k| v[k] - mean[k]));
        let mut liquid = Liquid {
            side,
            cells,
            positions: Present::new((0..count).map(|i| site(i).map(|at| (at as f64 + 0.5) * spacing)).collect()),
            velocities: Present::new(velocities),
            forces: Present::new(vec![[0.0; 3]; count]),
            potentials: Present::new(vec![0.0; count]),
            counts: Present::new(vec![0; cells.pow(3)]),
            members: Present::new(Array2::zeros((cells.pow(3), CELL_CAPACITY))),
        };
        liquid.fill_cells();
        liquid.find_forces();
        liquid
    }

    #[offload]
    pub(crate) fn step(&mut self) {
        self.kick();
        #[acc(parallel)]
        for (position, velocity) in self.positions.iter_mut().zip(&self.velocities) {
            for k in 0..3 {
                position[k] = (position[k] + TIME_STEP * velocity[k]).rem_euclid(self.side);
            }
        }
        self.fill_cells();
        self.find_forces();
        self.kick();
    }

    #[offload]
    fn kick(&mut self) {
        #[acc(parallel)]
        for (velocity, force) in self.velocities.iter_mut().zip(&self.forces) {
            for k in 0..3 {
                velocity[k] += 0.5 * TIME_STEP * force[k];
            }
        }
    }

    #[offload]
    fn fill_cells(&mut self) {
        #[acc(parallel)]
        self.counts.fill(0);
        #[acc(parallel)]
        for (atom, &position) in self.positions.iter().enumerate() {
            let [x, y, z] = cell_of(position, self.side, self.cells);
            let (cell, slot);
            cell = (x * self.cells + y) * self.cells + z;
            #[acc(atomic)]
            {
                slot = self.counts[cell];
                self.counts[cell] += 1;
            }
            self.members[[cell, slot as usize]] = atom as u32;
        }
        // Slots are taken in any order. Sorting them makes the sums of forces the same in every run.
        #[acc(parallel)]
        for (mut atoms, &count) in self.members.outer_iter_mut().zip(&self.counts) {
            for end in 1..count as usize {
                let mut k = end;
                while k > 0 && atoms[k - 1] > atoms[k] {
                    atoms.swap(k - 1, k);
                    k -= 1;
                }
            }
        }
    }

    #[offload]
    fn find_forces(&mut self) {
        let (side, cells) = (self.side, self.cells);
        #[acc(parallel)]
        for atom in 0..self.positions.len() {
            let own = self.positions[atom];
            let (home, mut force, mut energy) = (cell_of(own, side, cells), [0.0; 3], 0.0);
            for near in 0..27 {
                let shift = [near / 9, near / 3 % 3, near % 3];
                let [x, y, z] = array::from_fn(|k| (home[k] + cells + shift[k] - 1) % cells);
                let cell = (x * cells + y) * cells + z;
                for slot in 0..self.counts[cell] as usize {
                    let other = self.members[[cell, slot]] as usize;
                    let nearest_image = |distance: f64| distance - side * (distance / side).round();
                    let apart: Vector = array::from_fn(|k| nearest_image(own[k] - self.positions[other][k]));
                    let square: f64 = apart.iter().map(|x| x * x).sum();
                    if other != atom && square < CUTOFF * CUTOFF {
                        let (potential, push) = lennard_jones(square);
                        force = array::from_fn(|k| force[k] + push * apart[k]);
                        energy += 0.5 * potential;
                    }
                }
            }
            (self.forces[atom], self.potentials[atom]) = (force, energy);
        }
    }

    #[offload]
    pub(crate) fn summary(&self) -> Summary {
        let (mut energy, mut momentum, mut top_square, mut fastest) = (0.0, [0.0; 3], 0.0, 0);
        #[acc(parallel, reduction(+: energy, momentum))]
        for (atom, velocity) in self.velocities.iter().enumerate() {
            let square: f64 = velocity.iter().map(|v| v * v).sum();
            energy += 0.5 * square + self.potentials[atom];
            for k in 0..3 {
                momentum[k] += velocity[k];
            }
            if square > top_square {
                (top_square, fastest) = (square, atom);
            }
        }
        let count = self.velocities.len() as f64;
        Summary {
            energy: energy / count,
            drift: momentum.map(|sum| sum / count),
            fastest,
            top_speed: top_square.sqrt(),
        }
    }
}
