//! One rank's part of a grid: makes its arrays, exchanges their halos and gathers them.

mod field;
mod message;
mod placement;
mod round;

use std::any::type_name;
use std::array::from_fn;
use std::fmt;
use std::ops::Range;

use accel_runtime::__private::{Exchanging, blank_value, read_values, write_values};
use accel_runtime::Offload;
pub use field::Field;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use ndarray::{Array, ArrayRef, Dim, Dimension, IntoDimension};

use self::message::{Message, send_and_receive};
use self::placement::Placement;
use self::round::Round;
use crate::packing::slices_of;
use crate::{Grid, SplitError};

/// What a Rust program exits with after a panic.
const PANIC_STATUS: i32 = 101;

/// This rank's block of a [`Grid`], with the halo around it.
///
/// If a panic drops a `Subdomain`, all ranks are aborted. The others would otherwise wait for this one for ever.
///
/// ```no_run
/// use accel_mpi::{Grid, Subdomain, mpi};
///
/// let universe = mpi::initialize().unwrap();
/// let mut subdomain = Subdomain::new(&universe.world(), Grid::new([1000], 1).periodic([true]))?;
/// let (mut height, mut is_wet) = (subdomain.array(|[i]| i as f64), subdomain.array(|[i]| i < 500));
/// subdomain.exchange(&mut [&mut height, &mut is_wet]);
/// # Ok::<(), accel_mpi::SplitError>(())
/// ```
pub struct Subdomain<const N: usize> {
    /// A duplicate of the caller's communicator, so that no message of the caller's can be taken for a halo.
    world: SimpleCommunicator,
    placement: Placement<N>,
    rounds: Vec<Round<N>>,
}

impl<const N: usize> Subdomain<N> {
    /// Splits the grid among the ranks of `world`, as [`Grid::parts`] says. Every rank must call this.
    ///
    /// If the grid cannot be split, or the ranks give different grids, all of them get an error.
    pub fn new(world: &impl Communicator, grid: Grid<N>) -> Result<Subdomain<N>, SplitError> {
        let world = world.duplicate();
        if !is_same_on_all_ranks(&world, &grid) {
            return Err(SplitError(format!("the ranks have different grids; rank {} has {grid:?}", world.rank())));
        }
        let placement = Placement::new(grid, grid.parts(world.size() as usize)?, world.rank() as usize);
        let rounds = (0..N).filter_map(|axis| Round::new(&world, placement.faces(axis))).collect();
        Ok(Subdomain { world, placement, rounds })
    }

    /// The shape of this rank's arrays: its block, and the halo on each side that has a neighbour.
    pub fn shape(&self) -> [usize; N] {
        self.placement.shape()
    }

    /// The cells whose results this rank gives, in the indices of the whole grid.
    pub fn owned(&self) -> [Range<usize>; N] {
        self.placement.owned()
    }

    /// The cells that this rank owns, in the indices of its arrays.
    pub fn owned_in_array(&self) -> [Range<usize>; N] {
        self.placement.owned_in_array()
    }

    /// Sets the halos of the fields, edges and corners included, to the values that their owners have.
    ///
    /// Every rank must call this, with fields of the same types in the same order. They travel together, in one message
    /// for each neighbour. Of a `Present` on a GPU, only the faces cross the bus.
    ///
    /// # Panics
    /// If a field is not of this rank's [`shape`](Self::shape), or a neighbour gives other types of fields.
    #[track_caller]
    pub fn exchange(&mut self, fields: &mut [&mut dyn Field<N>]) {
        for (position, field) in fields.iter().enumerate() {
            self.assert_shape(format_args!("field {position}"), field.accel_shape());
        }
        let names = Vec::from_iter(fields.iter().map(|field| field.accel_element().name));
        let subject = format!("exchanges fields of [{}]", names.join(", "));
        let _exchanging = Exchanging::start();
        for round in &mut self.rounds {
            round.run(&self.world, fields, &subject);
        }
    }

    #[track_caller]
    fn assert_shape(&self, name: fmt::Arguments, actual: &[usize]) {
        let (rank, stored) = (self.world.rank(), self.shape());
        assert!(
            actual == stored,
            "the shape of {name} is {actual:?}, but rank {rank}'s block with its halo is {stored:?}"
        );
    }
}

impl<const N: usize> Subdomain<N>
where
    Dim<[usize; N]>: Dimension,
{
    /// Makes an array for this rank, halo included, from each cell's index in the whole grid.
    pub fn array<T>(&self, mut value: impl FnMut([usize; N]) -> T) -> Array<T, Dim<[usize; N]>> {
        let in_grid: [_; N] = from_fn(|axis| self.placement.indices_in_grid(axis));
        Array::from_shape_fn(dimension(self.shape()), |index| {
            let index = index.into_dimension();
            value(from_fn(|axis| in_grid[axis][index[axis]]))
        })
    }

    /// Gives rank 0 the whole grid, from the cells that each rank owns. Every rank must call this.
    ///
    /// It takes a reference to any array or `Present`, with elements such as a [`Field`] has.
    ///
    /// # Panics
    /// If the array is not of this rank's [`shape`](Self::shape), or another rank gives one of another type.
    #[track_caller]
    pub fn gather<T: Offload + Copy>(&self, array: &ArrayRef<T, Dim<[usize; N]>>) -> Option<Array<T, Dim<[usize; N]>>> {
        self.assert_shape(format_args!("the array"), array.shape());
        let subject = format!("gathers an array of {}", type_name::<T>());
        let owned = array.slice_each_axis(slices_of(&self.owned_in_array()));
        if self.world.rank() != 0 {
            let mut message = Message::new(0);
            let bytes = message.begin(&subject);
            owned.rows().into_iter().for_each(|row| write_values(&row.to_vec(), bytes));
            send_and_receive(&self.world, &[message], &mut []);
            return None;
        }
        let mut whole = Array::from_elem(dimension(self.placement.whole_shape()), blank_value());
        whole.slice_each_axis_mut(slices_of(&self.owned())).assign(&owned);
        for rank in 1..self.world.size() as usize {
            let mut message = [Message::new(rank)];
            send_and_receive(&self.world, &[], &mut message);
            let mut bytes = message[0].contents(&subject);
            for row in whole.slice_each_axis_mut(slices_of(&self.placement.of_rank(rank).owned())).rows_mut() {
                read_values(row.into_slice().expect("the grid is in standard order"), &mut bytes);
            }
        }
        Some(whole)
    }
}

impl<const N: usize> fmt::Debug for Subdomain<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subdomain").field("owned", &self.owned()).field("shape", &self.shape()).finish_non_exhaustive()
    }
}

impl<const N: usize> Drop for Subdomain<N> {
    fn drop(&mut self) {
        if std::thread::panicking() && self.world.size() > 1 {
            self.world.abort(PANIC_STATUS);
        }
    }
}

fn dimension<const N: usize>(shape: [usize; N]) -> Dim<[usize; N]>
where
    Dim<[usize; N]>: Dimension,
{
    let mut dimension = Dim::<[usize; N]>::zeros(N);
    (0..N).for_each(|axis| dimension[axis] = shape[axis]);
    dimension
}

fn is_same_on_all_ranks<const N: usize>(world: &SimpleCommunicator, grid: &Grid<N>) -> bool {
    let is_same = |own: &[u64]| {
        let [least, greatest] = [SystemOperation::min(), SystemOperation::max()].map(|operation| {
            let mut extremes = vec![0_u64; own.len()];
            world.all_reduce_into(own, &mut extremes[..], operation);
            extremes
        });
        least == greatest
    };
    let Grid { shape, depth, periodic, cut_along } = *grid;
    let axes = [shape.map(|extent| extent as u64), periodic.map(u64::from), cut_along.map(u64::from)];
    // The axes can be compared only once their number is known to agree.
    is_same(&[N as u64, depth as u64]) && is_same(axes.as_flattened())
}
