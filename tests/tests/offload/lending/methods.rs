//! Calls of methods.

use accel_runtime::{Element, offload};
use accel_tests::compare;
use ndarray::Array2;
use num_traits::Float;

use super::{CELLS, grid, mix, moves};

struct Scaler<T> {
    factor: T,
    calls: usize,
}

impl<T: Float + Element> Scaler<T> {
    #[offload]
    fn apply(&self, a: &mut Array2<T>) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x = *x * self.factor;
        }
    }

    #[offload]
    pub(crate) fn count(&mut self, a: &mut Array2<T>) {
        self.calls += 1;
        self.apply(a);
        Self::shift(a, self.factor);
    }

    #[offload]
    fn shift(a: &mut Array2<T>, by: T) {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x = *x + by;
        }
    }
}

#[offload]
fn by_any_receiver(a: &mut Array2<f32>, shared: &Scaler<f32>) -> usize {
    let mut owned = [0.5, 1.5].map(|factor| Scaler { factor, calls: 0 });
    for step in 0..4 {
        shared.apply(a);
        owned[step % 2].count(a);
        Scaler::apply(shared, a);
    }
    owned[0].calls
}

#[test]
fn a_method_is_lent_its_arguments() {
    moves((CELLS, CELLS), || {
        let mut a = grid(1);
        (by_any_receiver(&mut a, &Scaler { factor: 0.75, calls: 0 }), a)
    });
}

trait Step {
    fn apply(&self, a: &mut Array2<f32>);
    fn offloaded(&self, a: &mut Array2<f32>);
}

impl Step for Scaler<f32> {
    /// It has the name of the inherent method, and uses the array on the host.
    fn apply(&self, a: &mut Array2<f32>) {
        a[[0, 0]] += a[[1, 1]];
        Scaler::apply(self, a);
        a[[2, 2]] += a[[3, 3]];
    }

    #[offload]
    fn offloaded(&self, a: &mut Array2<f32>) {
        self.apply(a);
    }
}

#[offload]
fn through_a_trait(a: &mut Array2<f32>, b: &Array2<f32>, generic: &impl Step, dynamic: &dyn Step) {
    for _ in 0..2 {
        mix(a, b);
        generic.apply(a);
        mix(a, b);
        dynamic.apply(a);
        mix(a, b);
        Step::apply(generic, a);
        mix(a, b);
        dynamic.offloaded(a);
    }
}

#[offload]
fn by_the_path_of_a_trait<S: Step>(a: &mut Array2<f32>, step: &S) {
    for _ in 0..3 {
        S::offloaded(step, a);
    }
}

#[test]
fn a_method_of_a_trait_is_not_taken_for_the_inherent_one() {
    let scaler = Scaler { factor: 0.75, calls: 0 };
    compare("a trait", || {
        let mut a = grid(1);
        through_a_trait(&mut a, &grid(2), &scaler, &scaler);
        a
    });
    moves((CELLS, CELLS), || {
        let mut a = grid(1);
        by_the_path_of_a_trait(&mut a, &scaler);
        a
    });
}

/// Its own method hides the one that it derefs to.
struct Wrapper(Scaler<f32>);

impl std::ops::Deref for Wrapper {
    type Target = Scaler<f32>;

    fn deref(&self) -> &Scaler<f32> {
        &self.0
    }
}

impl Wrapper {
    fn apply(&self, a: &mut Array2<f32>) {
        a[[0, 0]] += a[[1, 1]];
    }
}

#[test]
fn nor_is_that_of_a_wrapper() {
    #[offload]
    fn program(mut a: Array2<f32>, wrapper: &Wrapper) -> Array2<f32> {
        for _ in 0..2 {
            wrapper.0.apply(&mut a);
            wrapper.apply(&mut a);
        }
        a
    }
    compare("a wrapper", || program(grid(1), &Wrapper(Scaler { factor: 0.75, calls: 0 })));
}

#[test]
fn nor_is_that_of_a_trait_which_takes_its_receiver_in_an_earlier_way() {
    /// Each method of this trait is found before an inherent one on some receiver, and uses the array on the host.
    trait Earlier {
        fn count(&self, a: &mut Array2<f32>) {
            a[[0, 0]] += a[[1, 1]];
        }

        fn apply(&mut self, a: &mut Array2<f32>) -> f32 {
            a[[2, 2]] += a[[3, 3]];
            a[[2, 2]]
        }
    }

    impl Earlier for Scaler<f64> {}

    #[offload]
    fn program(mut a: Array2<f32>, owned: Scaler<f64>, unique: &mut Scaler<f64>) -> (f32, Array2<f32>) {
        let (b, mut sum) = (grid(2), 0.0);
        for _ in 0..2 {
            mix(&mut a, &b);
            owned.count(&mut a);
            mix(&mut a, &b);
            sum += unique.apply(&mut a);
        }
        (sum, a)
    }
    let scaler = || Scaler { factor: 0.75, calls: 0 };
    compare("rivals", || program(grid(1), scaler(), &mut scaler()));
}

#[test]
fn nor_is_one_that_takes_its_receiver_by_value_or_is_generic() {
    #[derive(Clone, Copy)]
    struct Shift(f32);

    impl Shift {
        #[offload]
        pub(crate) fn by_value(&self, a: &mut Array2<f32>) {
            Scaler::shift(a, self.0);
        }

        #[offload]
        pub(crate) fn generic(&mut self, a: &mut Array2<f32>) {
            Scaler::shift(a, self.0);
        }
    }

    trait Earlier: Sized {
        fn by_value(self, a: &mut Array2<f32>) {
            a[[0, 0]] += a[[1, 1]];
        }

        fn generic<A: std::ops::IndexMut<[usize; 2], Output = f32>>(&self, a: &mut A) {
            a[[2, 2]] += a[[3, 3]];
        }
    }

    impl Earlier for Shift {}

    #[offload]
    fn program(mut a: Array2<f32>, mut shift: Shift) -> Array2<f32> {
        for _ in 0..2 {
            Shift::by_value(&shift, &mut a);
            shift.by_value(&mut a);
            Shift::generic(&mut shift, &mut a);
            shift.generic(&mut a);
        }
        a
    }
    compare("rivals", || program(grid(1), Shift(0.25)));
}
