//! Bad input to a `Subdomain` is named, and leaves no rank waiting.

use accel_mpi::mpi::traits::{Communicator, CommunicatorCollectives};
use accel_mpi::{Grid, Subdomain};
use accel_tests::panic_message;
use ndarray::{Array1, Array2};

use crate::mpirun::{aborts_on_ranks, on_ranks};

#[test]
fn every_rank_gets_the_error_of_a_bad_grid() {
    on_ranks(3, 0, |world| {
        let error = |grid| Subdomain::<1>::new(world, grid).unwrap_err().to_string();
        assert_eq!(error(Grid::new([2], 1)), "2 cannot be split among 3 ranks: that must be a number from 1 to 2");
        assert!(error(Grid::new([8], 3)).ends_with("thinner than its halo, which is 3 deep and can be at most 2"));

        let (usual, is_odd) = (Grid::new([9], 1), world.rank() == 2);
        // The first of these cannot be split either, which must not keep its rank from telling the others.
        for odd in [Grid::new([2], 1), Grid::new([9], 2), usual.periodic([true]), usual.cut_along([false])] {
            let own = if is_odd { odd } else { usual };
            assert_eq!(error(own), format!("the ranks have different grids; rank {} has {own:?}", world.rank()));
        }
        let error =
            if is_odd { Subdomain::new(world, Grid::new([9, 9], 1)).unwrap_err().to_string() } else { error(usual) };
        assert!(error.starts_with("the ranks have different grids"), "{error}");
    });
}

#[test]
fn a_wrong_shape_is_named_before_any_halo_changes() {
    on_ranks(1, 0, |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([5, 6], 1).periodic([true, false])).unwrap();
        let mut right = Array2::from_shape_fn((7, 6), |(i, _)| i);
        let (before, mut wrong) = (right.clone(), Array2::<f32>::zeros((5, 6)));
        assert_eq!(
            panic_message(|| subdomain.exchange(&mut [&mut right, &mut wrong])),
            "the shape of field 1 is [5, 6], but rank 0's block with its halo is [7, 6]"
        );
        assert_eq!(right, before);
        assert_eq!(
            panic_message(|| subdomain.gather(&wrong)),
            "the shape of the array is [5, 6], but rank 0's block with its halo is [7, 6]"
        );
    });
}

#[test]
fn a_wrong_shape_on_one_rank_ends_them_all() {
    aborts_on_ranks(4, "the shape of field 0 is [3], but rank 3's block with its halo is [4]", |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([12], 1)).unwrap();
        let mut array = if world.rank() == 3 { Array1::zeros(3) } else { subdomain.array(|_| 0_u8) };
        subdomain.exchange(&mut [&mut array]);
        world.barrier();
    });
}

#[test]
fn so_does_any_other_panic() {
    aborts_on_ranks(2, "the solver diverged", |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([12], 1)).unwrap();
        assert!(world.rank() == 0, "the solver diverged");
        subdomain.exchange(&mut [&mut subdomain.array(|_| 0_u8)]);
    });
}

#[test]
fn ranks_that_give_different_fields_are_told_so() {
    on_ranks(2, 0, |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([12], 1)).unwrap();
        let (mut bytes, mut flags) = (subdomain.array(|_| 2_u8), subdomain.array(|_| false));
        let (rank, other) = (world.rank() as usize, 1 - world.rank() as usize);
        let complaint = |fields: [&str; 2]| {
            let [own, others] = [rank, other].map(|rank| format!("exchanges fields of [{}]", fields[rank]));
            format!("this rank {own}, but rank {other} {others}; all ranks must make the same calls")
        };
        let message = panic_message(|| subdomain.exchange(&mut [if rank == 0 { &mut bytes } else { &mut flags }]));
        assert_eq!(message, complaint(["u8", "bool"]));
        let message = panic_message(|| subdomain.exchange(&mut [&mut bytes as _, &mut flags as _][..2 * rank]));
        assert_eq!(message, complaint(["", "u8, bool"]));

        if rank == 0 {
            let message = panic_message(|| subdomain.gather(&flags));
            assert!(message.starts_with("this rank gathers an array of bool, but rank 1 gathers an array of u8"));
        } else {
            subdomain.gather(&bytes);
        }
    });
}
