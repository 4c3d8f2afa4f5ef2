//! The Gauss-Seidel sweep updates its cells in order.

use accel_tests::compare;
use kernels::seidel_2d;
use ndarray::array;

#[test]
fn seidel_2d_uses_the_cells_that_it_has_just_written() {
    let a = compare("two cells", || {
        let mut a = array![[81.0, 0.0, 0.0, 0.0], [0.0; 4], [0.0; 4]];
        seidel_2d(&mut a, 1);
        a
    });
    assert_eq!(a.row(1), array![0.0, 9.0, 1.0, 0.0]);
}
