//! The list of workloads. To add one, describe it as a [`Solver`] in a file beside this, and name it in [`all`].

mod diffusion;
mod mat_vec;
mod single;
mod smooth;
mod stencils;

use accel_runtime::{Element, Present};
use accel_samples::Failure;
use ndarray::{Array, Dimension, Ix2, Shape, ShapeBuilder};

use crate::measure::Form;
use crate::report::Report;

pub(crate) type Named = (&'static str, Box<dyn Workload>);

pub(crate) fn all() -> Vec<Named> {
    let odd = |size: usize| (size - 1, size.saturating_add(1)).into_shape_with_order();
    let fortran = |size: usize| (size, size).f();
    vec![
        ("smooth-f32", Box::new(smooth::plain::<f32>())),
        ("smooth-f64", Box::new(smooth::plain::<f64>())),
        ("smooth-odd-f32", Box::new(Solver { shape: odd, ..smooth::plain::<f32>() })),
        ("smooth-odd-f64", Box::new(Solver { shape: odd, ..smooth::plain::<f64>() })),
        ("smooth-fortran-f32", Box::new(Solver { shape: fortran, ..smooth::plain::<f32>() })),
        ("smooth-fortran-f64", Box::new(Solver { shape: fortran, ..smooth::plain::<f64>() })),
        ("smooth-copy-f32", Box::new(smooth::with_copies::<f32>())),
        ("smooth-copy-f64", Box::new(smooth::with_copies::<f64>())),
        ("smooth-swap-f32", Box::new(smooth::with_swaps::<f32>())),
        ("smooth-swap-f64", Box::new(smooth::with_swaps::<f64>())),
        ("jacobi-2d", Box::new(stencils::jacobi_2d())),
        ("fdtd-2d", Box::new(stencils::fdtd_2d())),
        ("wave", Box::new(stencils::wave())),
        ("heat-3d", Box::new(stencils::heat_3d())),
        ("diffusion-mean", Box::new(diffusion::mean())),
        ("diffusion-stretched", Box::new(diffusion::stretched())),
        ("diffusion-bordered", Box::new(diffusion::bordered())),
        ("diffusion-periodic", Box::new(diffusion::periodic())),
        ("stream-copy", Box::new(single::copy())),
        ("stream-mul", Box::new(single::mul())),
        ("stream-add", Box::new(single::add())),
        ("stream-triad", Box::new(single::triad())),
        ("stream-dot", Box::new(single::dot())),
        ("star", Box::new(single::star())),
        ("himeno", Box::new(single::himeno())),
        ("d2q9", Box::new(single::d2q9())),
        ("laplace", Box::new(single::laplace())),
        ("mat-vec-f32", Box::new(mat_vec::products::<f32>())),
        ("mat-vec-f64", Box::new(mat_vec::products::<f64>())),
        ("small-nests", Box::new(single::small_nests())),
    ]
}

/// A [`Solver`] of any element type and rank.
pub(crate) trait Workload {
    /// The extent of each axis, unless the user gives one.
    fn size(&self) -> usize;

    /// Adds a row for each form, if its result is right.
    fn measure(&self, name: &'static str, size: usize, forms: &[Form], report: &mut Report) -> Result<(), Failure>;
}

/// Each takes some steps on the arrays.
type Calls<A> = (fn(&mut [Present<A>], usize), fn(&mut [A], usize));

/// Takes steps on arrays of one shape. They start with values from 0 to 0.5, and must stay finite.
pub(crate) struct Solver<T: Element, D: Dimension> {
    /// Their names.
    pub(crate) arrays: &'static [&'static str],
    pub(crate) size: usize,
    pub(crate) shape: fn(usize) -> Shape<D>,
    /// The cells at each end of an axis that do not count as updates.
    pub(crate) border: usize,
    /// In a timed call.
    pub(crate) steps: usize,
    /// The elements that the nests of one unfused step must read or write for each cell.
    pub(crate) accesses: usize,
    /// One generic function, named twice.
    pub(crate) call: Calls<Array<T, D>>,
}

fn square(size: usize) -> Shape<Ix2> {
    (size, size).into_shape_with_order()
}

/// The arrays of a call, one by one.
fn each<A, const COUNT: usize>(arrays: &mut [A]) -> &mut [A; COUNT] {
    arrays.try_into().expect("a solver names as many arrays as it uses")
}
