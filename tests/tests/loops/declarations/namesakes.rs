//! One routine has a raw name, and the other has that of a method which is not marked.

use accel_runtime::offload;
use accel_tests::compare;

use super::scale;

struct Map;

impl Map {
    fn scale(&self) -> f64 {
        3.0
    }
}

#[offload(routine)]
fn r#gen(x: f64) -> f64 {
    x + 1.0
}

#[offload]
fn scaled(mut a: [f64; 2]) -> [f64; 2] {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = r#gen(scale::<2>(a[i]));
    }
    a
}

#[test]
fn a_routine_may_have_any_name() {
    assert_eq!(compare("scaled", || scaled([1.0, Map.scale()])), [3.0, 7.0]);
}
