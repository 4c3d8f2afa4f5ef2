//! `Halo` and `gather`, as another 2D solver would use them.

use accel_mpi::mpi::traits::Communicator;
use accel_mpi::{Decomposition, Halo, gather};
use accel_runtime::Present;
use accel_tests::panic_message;
use ndarray::{Array2, ShapeBuilder};

use crate::mpirun::on_ranks;

#[test]
fn integers_in_either_order_are_exchanged_and_gathered() {
    on_ranks(6, 1, |world| {
        let decomposition = Decomposition::new((11, 14), 6, 3).unwrap();
        let block = decomposition.block(world.rank() as usize);
        let mut halo = Halo::new(world, &decomposition);
        for is_fortran in [false, true] {
            let value = |(i, j): (usize, usize)| (100 * i + j + 1) as u16 + u16::from(is_fortran);
            let in_grid = |(i, j)| (block.stored.rows.start + i, block.stored.columns.start + j);
            let is_owned = |(i, j)| block.owned.rows.contains(&i) && block.owned.columns.contains(&j);
            let shape = block.stored.shape().set_f(is_fortran);
            let owned = Array2::from_shape_fn(shape, |at| if is_owned(in_grid(at)) { value(in_grid(at)) } else { 0 });
            let mut array = Present::new(owned);

            let whole = (world.rank() == 0).then(|| Array2::from_shape_fn((11, 14), value));
            assert_eq!(gather(world, &decomposition, &array), whole);
            halo.exchange(&mut array);
            assert_eq!(*array, Array2::from_shape_fn(shape, |at| value(in_grid(at))));
        }
    });
}

#[test]
fn a_wrong_shape_or_number_of_ranks_is_named() {
    on_ranks(1, 0, |world| {
        let [for_one, for_two] = [1, 2].map(|ranks| Decomposition::new((5, 6), ranks, 1).unwrap());
        let mut array = Present::new(Array2::<f32>::zeros((6, 5)));
        let wrong_shape = "the array's shape is (6, 5), but this rank's block with its halo is (5, 6)";
        assert_eq!(panic_message(|| Halo::new(world, &for_one).exchange(&mut array)), wrong_shape);
        assert_eq!(panic_message(|| gather(world, &for_one, &array)), wrong_shape);
        assert_eq!(
            panic_message(|| Halo::<f32>::new(world, &for_two)),
            "the grid is split among 2 ranks, but the communicator has 1"
        );
    });
}
