//! The inputs of one run of a program, and its results.

use fastrand::Rng;
use ndarray::{Array, Array2, Array3, ArrayViewMut2, Axis, Dimension, ShapeBuilder, Slice};

use crate::Sample;

/// Makes inputs from a seed, and collects results.
pub struct Case {
    rng: Rng,
    shape: [usize; 2],
    /// Whether the floats of grids and lines may be huge or not finite.
    is_wild: bool,
    pub(crate) results: Vec<Vec<u64>>,
}

/// A part of an array, in some layout.
pub struct Grid<T> {
    whole: Array2<T>,
    slices: [Slice; 2],
}

impl<T> Grid<T> {
    /// What the program gets.
    pub fn view(&mut self) -> ArrayViewMut2<'_, T> {
        self.whole.view_mut().slice_axis_move(Axis(0), self.slices[0]).slice_axis_move(Axis(1), self.slices[1])
    }

    /// With the elements around and between, which must stay as they are.
    pub fn all(&self) -> &Array2<T> {
        &self.whole
    }
}

impl Case {
    pub(crate) fn new(seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let most = [[5, 5], [12, 40], [5, 150], [140, 5]][rng.usize(..4)];
        Case { shape: most.map(|most| rng.usize(3..=most)), is_wild: true, rng, results: Vec::new() }
    }

    /// One of these extents, or one beside it.
    pub fn near(&mut self, extents: &[usize]) -> usize {
        extents[self.rng.usize(..extents.len())] + self.rng.usize(..3) - 1
    }

    /// Rows and columns that fill part of a warp, part of a scan's tile, or several tiles.
    pub fn area(&mut self) -> (usize, usize) {
        let most = [(5, 5), (9, 70), accel_tests::sized((40, 220), (700, 900))][self.rng.usize(..3)];
        (self.rng.usize(3..=most.0), self.rng.usize(3..=most.1))
    }

    /// Sets the shape of the next grids and lines. Few are wild, as a long sum of such floats is always NaN.
    pub fn shaped(&mut self, rows: usize, columns: usize) -> &mut Case {
        (self.shape, self.is_wild) = ([rows, columns], self.rng.u8(..16) == 0);
        self
    }

    /// The ends of `rows` uneven rows within `length` elements, some of which are empty.
    pub fn cuts(&mut self, rows: usize, length: usize) -> Vec<usize> {
        let mut cuts: Vec<usize> = (0..=rows).map(|_| self.rng.usize(..=length)).collect();
        cuts[0] = cuts[rows];
        cuts.sort_unstable();
        cuts
    }

    /// Any value.
    pub fn scalar<T: Sample>(&mut self) -> T {
        T::draw(&mut self.rng, true)
    }

    /// 0, 1 or 2.
    pub fn small(&mut self) -> usize {
        self.rng.usize(..3)
    }

    /// Indices that suit any axis.
    pub fn picks(&mut self) -> Vec<u32> {
        (0..11).map(|_| self.rng.u32(..3)).collect()
    }

    /// Small whole numbers, to which floats add exactly.
    pub fn bins<T: Sample + TryFrom<i8, Error: std::fmt::Debug>>(&mut self) -> Vec<T> {
        (0..7).map(|_| T::try_from(self.rng.i8(0..)).unwrap()).collect()
    }

    /// As many elements as a grid has.
    pub fn line<T: Sample>(&mut self) -> Vec<T> {
        self.elements(self.shape[0] * self.shape[1], self.is_wild)
    }

    /// In C or Fortran order, and perhaps sliced, stepped or reversed.
    pub fn grid<T: Sample>(&mut self) -> Grid<T> {
        let axes = self.shape.map(|extent| {
            let (margin, step) = [(0, 1), (0, 1), (0, 1), (1, 1), (0, -1), (3, 2), (1, -2)][self.rng.usize(..7)];
            (margin + extent * isize::unsigned_abs(step), Slice::new(margin as isize, None, step))
        });
        let (shape, is_fortran) = (axes.map(|(extent, _)| extent), self.rng.u8(..3) == 0);
        let whole =
            Array2::from_shape_vec(shape.set_f(is_fortran), self.elements(shape[0] * shape[1], self.is_wild)).unwrap();
        Grid { whole, slices: axes.map(|(_, slice)| slice) }
    }

    /// The arrays of a chain of stencils, which share a shape and an order.
    pub fn fields<T: Sample, D: Dimension>(&mut self) -> [Array<T, D>; 3] {
        let mut shape = D::default();
        let most: &[usize] = match shape.ndim() {
            1 => &[1500],
            2 => [&[12, 270], &[70, 20], &[9, 9]][self.rng.usize(..3)],
            _ => &[9, 12, 40],
        };
        most.iter().enumerate().for_each(|(axis, most)| shape[axis] = self.rng.usize(7..=*most));
        let is_fortran = self.rng.u8(..5) == 0;
        [(); 3].map(|()| {
            Array::from_shape_vec(shape.clone().set_f(is_fortran), self.elements(shape.size(), false)).unwrap()
        })
    }

    /// The shape of a 3D grid that is thin, or that spans two blocks. Its layers outnumber the blocks that fill a device.
    pub fn tower(&mut self) -> [usize; 3] {
        let most = [accel_tests::sized([300, 4, 12], [9000, 4, 12]), accel_tests::sized([30, 11, 70], [700, 12, 140])];
        let most = most[usize::from(self.rng.u8(..4) == 0)];
        [self.rng.usize(9..=most[0]), self.rng.usize(3..=most[1]), self.rng.usize(7..=most[2])]
    }

    /// In C order.
    pub fn cube<T: Sample>(&mut self, shape: [usize; 3]) -> Array3<T> {
        Array3::from_shape_simple_fn(shape, || T::draw(&mut self.rng, false))
    }

    /// Arrays of one shape for host code, with at least four elements on each axis. On a real GPU, some are pinned.
    pub fn equals<const N: usize>(&mut self) -> [Array2<u32>; N] {
        let shape = [(4, 5), (7, 11), accel_tests::sized((5, 4), (257, 263))][self.rng.usize(..3)];
        [(); N].map(|()| Array2::from_shape_simple_fn(shape, || self.rng.u32(..)))
    }

    /// Adds to the results.
    pub fn record<'a, T: Sample + 'a>(&mut self, values: impl IntoIterator<Item = &'a T>) -> &mut Case {
        self.results.push(values.into_iter().map(|value| value.bits()).collect());
        self
    }

    fn elements<T: Sample>(&mut self, count: usize, wild: bool) -> Vec<T> {
        (0..count).map(|_| T::draw(&mut self.rng, wild)).collect()
    }
}
