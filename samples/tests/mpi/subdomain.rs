//! The halos and the gathered arrays of a `Subdomain`, for each kind of grid, array and element.

use std::array::from_fn;
use std::fmt::Debug;

use accel_mpi::mpi::topology::{Color, SimpleCommunicator};
use accel_mpi::mpi::traits::Communicator;
use accel_mpi::{Field, Grid, Subdomain};
use accel_runtime::{Offload, Present, offload, stats};
use ndarray::{Array, Array1, Array2, Dim, Dimension, IntoDimension, ShapeBuilder, s};

use crate::mpirun::on_ranks;

type Cells<T, const N: usize> = Array<T, Dim<[usize; N]>>;

/// It has padding, and fields that not all bytes are a value of.
#[offload]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Site {
    spin: i8,
    density: f64,
    is_solid: bool,
    phase: Phase,
    flow: [f32; 2],
    owner: Option<u16>,
}

#[offload]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Gas,
    Liquid(i16),
    Crystal {
        angle: f32,
        is_twinned: bool,
    },
}

fn site(number: usize) -> Site {
    let phases =
        [Phase::Gas, Phase::Liquid(-(number as i16)), Phase::Crystal { angle: 0.5, is_twinned: number % 2 == 1 }];
    Site {
        spin: number as i8,
        density: number as f64 / 3.0,
        is_solid: number % 5 < 2,
        phase: phases[number % 3],
        flow: [number as f32, -1.0],
        owner: (number % 4 < 3).then_some(number as u16),
    }
}

/// Each cell of a small grid has its own, and none has 0.
fn number_of(cell: &[usize]) -> usize {
    cell.iter().fold(0, |number, index| 31 * number + index) + 1
}

/// An array whose halo is blank, and what an exchange must make of it. Its indices are worked out afresh.
fn before_and_after<T: Default, const N: usize>(
    subdomain: &Subdomain<N>,
    whole: [usize; N],
    value: impl Fn(usize) -> T,
) -> [Cells<T, N>; 2]
where
    Dim<[usize; N]>: Dimension,
{
    let (owned, in_array) = (subdomain.owned(), subdomain.owned_in_array());
    [false, true].map(|has_halo| {
        Array::from_shape_fn(subdomain.array(|_| ()).raw_dim(), |index| {
            let index = index.into_dimension();
            let is_owned = (0..N).all(|axis| in_array[axis].contains(&index[axis]));
            let cell: [usize; N] =
                from_fn(|axis| (whole[axis] + owned[axis].start + index[axis] - in_array[axis].start) % whole[axis]);
            if is_owned || has_halo { value(number_of(&cell)) } else { T::default() }
        })
    })
}

#[track_caller]
fn assert_gathers<T: Offload + Copy + PartialEq + Debug, const N: usize>(
    (world, subdomain): (&SimpleCommunicator, &Subdomain<N>),
    array: &Cells<T, N>,
    whole: [usize; N],
    value: impl Fn(usize) -> T,
) where
    Dim<[usize; N]>: Dimension,
{
    let gathered = subdomain.gather(array);
    assert_eq!(gathered.is_some(), world.rank() == 0);
    if let Some(gathered) = gathered {
        assert_eq!(gathered.shape(), whole);
        let expected = Array::from_shape_fn(gathered.raw_dim(), |cell| value(number_of(cell.into_dimension().slice())));
        assert_eq!(gathered, expected);
    }
}

/// Returns whether the grid could be split.
fn check_random_grid<const N: usize>(world: &SimpleCommunicator, random: &mut fastrand::Rng) -> bool
where
    Dim<[usize; N]>: Dimension,
    Present<Cells<Site, N>>: Field<N>,
    Present<Cells<f64, N>>: Field<N>,
{
    let (whole, periodic) = (from_fn(|_| random.usize(1..=[30, 12, 7][N - 1])), from_fn(|_| random.u8(..3) > 0));
    let depth = [0, 1, 1, 2, 2, 3][random.usize(..6)];
    let grid = Grid::new(whole, depth).periodic(periodic).cut_along(from_fn(|_| random.u8(..5) > 0));
    let Ok(mut subdomain) = Subdomain::new(world, grid) else { return false };
    for (axis, (owned, in_array)) in subdomain.owned().into_iter().zip(subdomain.owned_in_array()).enumerate() {
        let halos =
            [owned.start > 0, owned.end < whole[axis]].map(|is_cut| depth * usize::from(is_cut || periodic[axis]));
        assert_eq!([in_array.start, subdomain.shape()[axis] - in_array.end], halos, "{grid:?}");
    }

    let [sites, all_sites] = before_and_after(&subdomain, whole, site);
    let [reals, all_reals] = before_and_after(&subdomain, whole, |number| number as f64);
    let [mut flags, all_flags] = before_and_after(&subdomain, whole, |number| number % 3 < 2);
    assert_eq!(subdomain.array(|cell| site(number_of(&cell))), all_sites, "{grid:?}");
    assert_gathers((world, &subdomain), &sites, whole, site);
    assert_gathers((world, &subdomain), &reals, whole, |number| number as f64);

    let mut in_fortran_order = Array::zeros(reals.raw_dim().f());
    in_fortran_order.assign(&reals);
    let (mut sites, mut reals) = (Present::new(sites), Present::new(reals));
    let mut in_fortran_order = Present::new(in_fortran_order);
    subdomain.exchange(&mut [&mut reals, &mut flags, &mut sites, &mut in_fortran_order]);
    assert_eq!((&*sites, &*reals), (&all_sites, &all_reals), "{grid:?}");
    assert_eq!((&flags, &*in_fortran_order), (&all_flags, &all_reals), "{grid:?}");
    true
}

/// Splits the ranks into two teams in each of `first_teams` ways, and gives each team `grids` of each dimension.
fn check_random_grids(world: &SimpleCommunicator, first_teams: &[i32], grids: usize) {
    for &first_team in first_teams {
        let team = world.split_by_color(Color::with_value((world.rank() < first_team).into())).unwrap();
        let mut random = fastrand::Rng::with_seed(team.size() as u64);
        for check in [check_random_grid::<1>, check_random_grid::<2>, check_random_grid::<3>] {
            assert_eq!((0..1000).filter(|_| check(&team, &mut random)).take(grids).count(), grids);
        }
    }
}

#[test]
fn random_grids_on_the_host() {
    on_ranks(8, 0, |world| check_random_grids(world, &[0, 1, 2, 3, 4], 6));
}

#[test]
fn random_grids_on_the_device() {
    on_ranks(4, 1, |world| {
        check_random_grids(world, &[0, 1, 2], 2);
        // A nest that fell back to the host would have brought a whole array there.
        assert!(stats().device_nests > 0 && stats().host_nests == 0, "{:?}", stats());
    });
}

#[test]
fn later_exchanges_may_have_other_fields() {
    on_ranks(2, 1, |world| {
        let whole = [7, 5];
        let mut subdomain = Subdomain::new(world, Grid::new(whole, 2).periodic([true; 2])).unwrap();
        for count in [1, 3, 0, 2] {
            let pairs = (0..count).map(|k| before_and_after(&subdomain, whole, |number| (number + count + k) as u32));
            let (mut species, expected): (Vec<_>, Vec<_>) =
                pairs.map(|[before, after]| (Present::new(before), after)).unzip();
            subdomain.exchange(&mut Vec::from_iter(species.iter_mut().map(|one| one as &mut dyn Field<2>)));
            assert_eq!(Vec::from_iter(species.into_iter().map(Present::into_inner)), expected);

            // A view with gaps, of elements with padding.
            let [before, after] = before_and_after(&subdomain, whole, |number| (count as u8, -(number as i128)));
            let mut spread = Array2::from_elem((before.nrows(), 2 * before.ncols()), (9, 9));
            spread.slice_mut(s![..;-1, ..;2]).assign(&before);
            subdomain.exchange(&mut [&mut spread.slice_mut(s![..;-1, ..;2])]);
            assert_eq!(spread.slice(s![..;-1, ..;2]), after);
            assert!(spread.slice(s![.., 1..;2]).iter().all(|gap| *gap == (9, 9)));
        }
    });
}

/// The arrays are plain, and on the device when the exchange is called.
#[offload]
fn carry(subdomain: &mut Subdomain<1>, u: &mut Array1<u32>, next: &mut Array1<u32>, steps: usize) {
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 1..u.len() - 1 {
            next[i] = u[i - 1];
        }
        std::mem::swap(u, next);
        subdomain.exchange(&mut [u]);
    }
}

#[test]
fn an_offloaded_function_can_exchange_its_plain_arrays() {
    on_ranks(3, 1, |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([10], 1).periodic([true])).unwrap();
        let (mut u, mut next) = (subdomain.array(|[i]| i as u32), subdomain.array(|_| 0));
        carry(&mut subdomain, &mut u, &mut next, 7);
        assert_eq!(u, subdomain.array(|[i]| (i as u32 + 3) % 10));
    });
}

#[test]
fn a_message_may_be_longer_than_one_piece() {
    on_ranks(2, 0, |world| {
        // With its first line, the one message is exactly a piece of 32 MiB, and the other a byte more.
        let piece = (32 << 20) - "gathers an array of u8\n".len();
        for cells in [piece, piece + 1] {
            let subdomain = Subdomain::new(world, Grid::new([2 * cells], 0)).unwrap();
            let pattern = Vec::from_iter(1..=251_u8).repeat(2 * cells / 251 + 1);
            let [owned] = subdomain.owned();
            let whole = subdomain.gather(&ndarray::aview1(&pattern[owned]));
            assert!(whole.is_none_or(|whole| whole.as_slice().unwrap() == &pattern[..2 * cells]));
        }
    });
}
