//! This file shows neither the name of one routine nor the mark of the other, and calls no macro at its top level.

mod inner {
    use accel_runtime::offload;
    use accel_tests::compare;

    declare_twice!();

    marked! {
        trait Shape {
            fn area(&self) -> f64;
        }

        impl Shape for f64 {
            fn area(&self) -> f64 {
                *self * *self
            }
        }
    }

    #[offload]
    fn areas(mut a: [f64; 2]) -> [f64; 2] {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] = twice(a[i]) + Shape::area(&a[i]);
        }
        a
    }

    #[test]
    fn a_macro_of_another_file_may_declare_or_mark_a_routine() {
        assert_eq!(compare("areas", || areas([1.0, 3.0])), [3.0, 15.0]);
    }
}
