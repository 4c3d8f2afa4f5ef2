//! A reaction in a periodic 3D box that is split among MPI ranks: a 27-point stencil on two fields, one of structs.

mod physics;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use accel_mpi::mpi::topology::SimpleCommunicator;
use accel_mpi::mpi::traits::Communicator;
use accel_mpi::{Grid, Subdomain};
use accel_runtime::{Present, stats};
use accel_samples::gpu::{self, Gpu};
use accel_samples::timing::{median, time};
use accel_samples::{Failure, check, grids, ranks};
use clap::Parser;
use ndarray::{Array3, ShapeBuilder};

use crate::physics::{Mixture, State, initial_heat, initial_mixture, reference_step, step};

/// The exchanges whose median time is reported.
const TIMED_EXCHANGES: usize = 7;

/// Follows a reaction in a periodic N x M x L box that is split among the ranks of mpirun, and checks it bit for bit
/// against one process.
#[derive(Parser)]
#[command(name = "reaction-mpi", version, allow_negative_numbers = true)]
struct Arguments {
    /// Cells along axis 0
    #[arg(default_value_t = 64, value_parser = grids::parse_extent)]
    n: usize,
    /// Cells along axis 1 [default: N]
    #[arg(value_parser = grids::parse_extent)]
    m: Option<usize>,
    /// Cells along axis 2 [default: N]
    #[arg(value_parser = grids::parse_extent)]
    l: Option<usize>,
    /// Time steps
    #[arg(default_value_t = 20)]
    steps: usize,
    /// The depth of the halos, which is the number of steps between exchanges
    #[arg(long, value_name = "D", default_value = "2")]
    depth: NonZeroUsize,
    /// Close an axis with a wall at each end; it may be repeated
    #[arg(long, value_name = "AXIS", value_parser = clap::value_parser!(u8).range(0..3))]
    walls: Vec<u8>,
    /// Skip the check, for which rank 0 solves the whole grid on one core
    #[arg(long)]
    no_check: bool,
}

impl Arguments {
    fn shape(&self) -> [usize; 3] {
        [self.n, self.m.unwrap_or(self.n), self.l.unwrap_or(self.n)]
    }

    fn periodic(&self) -> [bool; 3] {
        [0, 1, 2].map(|axis| !self.walls.contains(&axis))
    }

    fn grid(&self) -> Grid<3> {
        Grid::new(self.shape(), self.depth.get()).periodic(self.periodic())
    }
}

fn main() -> ExitCode {
    ranks::run_on_each(
        "reaction-mpi",
        |world, arguments: &Arguments| Subdomain::new(world, arguments.grid()),
        |world, subdomain, arguments, _device| run(world, subdomain, arguments),
    )
}

fn run(world: &SimpleCommunicator, subdomain: &mut Subdomain<3>, arguments: &Arguments) -> Result<(), Failure> {
    check_room(subdomain.shape(), 2)?;
    if world.rank() == 0 && !arguments.no_check {
        check_room(arguments.shape(), 4).map_err(|failure| format!("{failure}; --no-check needs no whole grid"))?;
    }
    let (place, (state, figures)) = match gpu::open()? {
        Gpu::Open => ("on the GPU".to_owned(), gpu::exclusively(|| solve_and_measure(subdomain, arguments))?),
        Gpu::Absent(reason) => (format!("on the host: {reason}"), solve_and_measure(subdomain, arguments)?),
    };
    let mut verdict = "not checked";
    if !arguments.no_check
        && let (Some(mixture), Some(heat)) = (subdomain.gather(&state.mixture), subdomain.gather(&state.heat))
    {
        compare_with_one_process(&mixture, &heat, arguments)?;
        verdict = "0 errors found";
    }
    if world.rank() != 0 {
        return Ok(());
    }
    let (Arguments { steps, depth, .. }, [n, m, l]) = (arguments, arguments.shape());
    let [p, q, r] = arguments.grid().parts(world.size() as usize)?;
    let report = format!(
        "reaction-mpi: {n} x {m} x {l}, {steps} steps\n\
         {p} x {q} x {r} ranks, halos {depth} deep\n\
         {verdict}\n\
         rank 0 ran {place}\n\
         {figures}"
    );
    Ok(io::stdout().write_all(report.as_bytes())?)
}

/// Makes a grid that is too large for so many states an error, where allocating them would abort.
fn check_room(shape: [usize; 3], states: usize) -> Result<(), Failure> {
    let numbers = states * (size_of::<Mixture>() / size_of::<f32>() + 1);
    grids::many_zeros::<f32, _>(shape.into_shape_with_order(), numbers).map(drop)
}

fn exchange(subdomain: &mut Subdomain<3>, state: &mut State) {
    subdomain.exchange(&mut [&mut state.mixture, &mut state.heat]);
}

fn solve(subdomain: &mut Subdomain<3>, arguments: &Arguments) -> State {
    let (mixture, heat) = (subdomain.array(initial_mixture), subdomain.array(initial_heat));
    let mut now = State { mixture: Present::new(mixture), heat: Present::new(heat) };
    let mut next = now.clone();
    for done in 1..=arguments.steps {
        step(&mut next, &now);
        std::mem::swap(&mut now, &mut next);
        if done.is_multiple_of(arguments.depth.get()) {
            exchange(subdomain, &mut now);
        }
    }
    now
}

/// Gives the last state, and the lines that say what this rank moved for it, and how long a further exchange takes.
fn solve_and_measure(subdomain: &mut Subdomain<3>, arguments: &Arguments) -> Result<(State, String), Failure> {
    let (before, mut state, after) = (stats(), solve(subdomain, arguments), stats());
    let (up, down) = (after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host);
    let microseconds = median(TIMED_EXCHANGES, || time(|| exchange(subdomain, &mut state)))?.as_micros();
    Ok((state, format!("{up} bytes up\n{down} bytes down\n{microseconds} microseconds an exchange\n")))
}

fn compare_with_one_process(
    mixture: &Array3<Mixture>,
    heat: &Array3<f32>,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let mut now = State {
        mixture: Present::new(Array3::from_shape_fn(arguments.shape(), |cell| initial_mixture(cell.into()))),
        heat: Present::new(Array3::from_shape_fn(arguments.shape(), |cell| initial_heat(cell.into()))),
    };
    let mut next = now.clone();
    for _ in 0..arguments.steps {
        reference_step(&mut next, &now, arguments.periodic());
        std::mem::swap(&mut now, &mut next);
    }
    let compare = |name, part: fn(Mixture) -> f64| {
        check::identical(name, mixture.mapv(part).view(), now.mixture.mapv(part).view())
    };
    check::finite("heat", heat.view())?;
    check::identical("heat", heat.view(), now.heat.view())?;
    compare("fuel", |cell| cell.fuel)?;
    compare("product", |cell| cell.product.into())?;
    compare("has_catalyst", |cell| cell.has_catalyst.into())
}
