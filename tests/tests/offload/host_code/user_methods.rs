//! A method of the user's sees current values and keeps its writes, whichever of an array's methods it is named like.

use accel_runtime::{Fusion, Mappable, offload};
use accel_tests::{compare, counted, device, on_gpu, random_array, random_vec};
use ndarray::{Array2, Array3, ArrayRef2, Ix2, s};

/// Defines a test in which a trait is in scope, and host code runs between two nests.
macro_rules! impostors {
    ($($name:ident($a:ident: $ty:ty = $value:expr) { $($items:item)* } => $host:expr;)*) => {$(
        #[test]
        #[allow(unused_mut, clippy::all, reason = "the traits are contrived")]
        fn $name() {
            $($items)*

            #[offload]
            fn program(mut $a: $ty) -> (f32, Vec<f32>) {
                #[acc(parallel)]
                for x in $a.iter_mut() {
                    *x += 10.0;
                }
                let seen = $host;
                #[acc(parallel)]
                for x in $a.iter_mut() {
                    *x *= 2.0;
                }
                (seen, $a.iter().copied().collect())
            }
            compare("between two nests", || program($value));
        }
    )*};
}

macro_rules! import {
    ($path:path) => {
        use $path as _;
    };
}

fn line() -> Vec<f32> {
    random_vec(1, 50)
}

fn grid() -> Array2<f32> {
    random_array(1, (9, 7))
}

impostors! {
    a_shape_query_that_a_vec_lacks(a: &mut Vec<f32> = &mut line()) {
        trait Own { fn ncols(&self) -> f32; }
        impl Own for Vec<f32> { fn ncols(&self) -> f32 { self[3] } }
    } => a.ncols();

    a_shape_query_that_three_axes_lack(a: Array3<f32> = random_array(1, (2, 3, 4))) {
        trait Own { fn nrows(&self) -> f32; }
        impl Own for Array3<f32> { fn nrows(&self) -> f32 { self[[1, 2, 3]] } }
    } => a.nrows();

    a_length_on_a_pointer(a: Box<Vec<f32>> = Box::new(line())) {
        trait Own { fn len(&self) -> f32; }
        impl Own for Box<Vec<f32>> { fn len(&self) -> f32 { self[3] } }
    } => a.len();

    a_length_that_is_forwarded_through_references(a: &mut Vec<f32> = &mut line()) {
        trait Own { fn len(&self) -> f32; }
        impl Own for Vec<f32> { fn len(&self) -> f32 { self[3] } }
        impl<T: Own> Own for &mut T { fn len(&self) -> f32 { T::len(self) } }
    } => a.len();

    a_length_by_value(a: [f32; 70] = [1.0; 70]) {
        trait Own { fn len(self) -> f32; }
        impl Own for [f32; 70] { fn len(self) -> f32 { self[3] } }
    } => a.len();

    a_shape_on_an_array_ref(a: &mut ArrayRef2<f32> = &mut grid()) {
        trait Own { fn dim(&self) -> f32; }
        impl Own for ArrayRef2<f32> { fn dim(&self) -> f32 { self[[3, 3]] } }
    } => a.dim();

    a_trait_that_only_a_loop_imports(a: Box<Vec<f32>> = Box::new(line())) {
        mod inner {
            pub(super) trait Own { fn len(&self) -> f32; }
            impl Own for Box<Vec<f32>> { fn len(&self) -> f32 { self[3] } }
        }
    } => loop { use inner::Own; break a.len() };

    a_row_of_an_owned_array(a: Array2<f32> = grid()) {
        trait Own { fn row(&self, index: usize) -> f32; }
        impl Own for Array2<f32> { fn row(&self, index: usize) -> f32 { self[[8 - index, 0]] } }
    } => a.row(0);

    a_row_on_a_pointer(a: &mut Box<Array2<f32>> = &mut Box::new(grid())) {
        trait Own { fn row(&self, index: usize) -> f32; }
        impl Own for Box<Array2<f32>> { fn row(&self, index: usize) -> f32 { self[[8 - index, 0]] } }
    } => a.row(0);

    a_row_that_writes_elsewhere(a: Array2<f32> = grid()) {
        trait Own { fn row_mut(&mut self, index: usize) -> &mut f32; }
        impl Own for Array2<f32> { fn row_mut(&mut self, index: usize) -> &mut f32 { &mut self[[8 - index, 0]] } }
    } => std::mem::replace(a.row_mut(0), 5.0);

    grid_methods_with_generic_parameters_on_a_vec(a: Vec<f32> = line()) {
        trait Own {
            fn slice(&self, index: impl Into<usize>) -> f32;
            fn assign(&mut self, other: impl AsRef<[f32]>);
        }
        impl Own for Vec<f32> {
            fn slice(&self, index: impl Into<usize>) -> f32 { self[10 * index.into()] }
            fn assign(&mut self, other: impl AsRef<[f32]>) { self.extend(other.as_ref()) }
        }
    } => { let (seen, other) = (a.slice(2_u8), [1.0; 3]); a.assign(&other); seen };

    a_fill_that_only_reads(a: Vec<f32> = line()) {
        trait Own { fn fill(&self, least: f32); }
        impl Own for [f32] { fn fill(&self, least: f32) { assert!(self[3] > least) } }
    } => { a.fill(5.0); 0.0 };

    a_read_that_writes_after_a_write_to_a_part(a: Vec<f32> = line()) {
        trait Own { fn abs(&mut self); }
        impl Own for Vec<f32> { fn abs(&mut self) { self.reverse() } }
    } => { a[0] = 1.0; a.abs(); 0.0 };

    a_read_of_an_element_that_writes_it(a: Vec<f32> = line()) {
        trait Own { fn first(&mut self) -> f32; }
        impl Own for f32 { fn first(&mut self) -> f32 { std::mem::replace(self, 7.0) } }
    } => { a[0] = 1.0; a[3].first() };

    a_trait_that_a_macro_imports(a: Box<Vec<f32>> = Box::new(line())) {
        mod inner {
            pub(super) trait Own { fn len(&self) -> f32; }
            impl Own for Box<Vec<f32>> { fn len(&self) -> f32 { self[3] } }
        }
    } => loop { import!(inner::Own); break a.len() };

    a_read_with_a_turbofish(a: Array2<f32> = grid()) {
        trait Own { fn mean<R: From<f32>>(&self) -> R; }
        impl Own for Array2<f32> { fn mean<R: From<f32>>(&self) -> R { self[[3, 3]].into() } }
    } => a.mean::<f32>();

    an_assignment_that_takes_a_struct_apart(a: Vec<f32> = line()) {
        struct Pair(f32, f32);
    } => { Pair(a[1], a[3]) = Pair(a[4], 3.0); 0.0 };

    an_index_that_grows_the_array(a: Vec<f32> = line()) {
        struct Pushed;
        impl std::ops::Index<Pushed> for Vec<f32> {
            type Output = f32;
            fn index(&self, _: Pushed) -> &f32 { &self[0] }
        }
        impl std::ops::IndexMut<Pushed> for Vec<f32> {
            fn index_mut(&mut self, _: Pushed) -> &mut f32 { self.push_mut(self[7]) }
        }
    } => { a[Pushed] += 1.0; 0.0 };
}

mod bounds {
    use super::{Array2, Ix2, Mappable, compare, grid, offload};

    trait Corner {
        const LAYERS: usize = 3;

        fn len_of(&self, row: usize) -> f32;

        fn ncols(&mut self) -> f32 {
            self.len_of(2)
        }
    }

    impl Corner for Array2<f32> {
        fn len_of(&self, row: usize) -> f32 {
            self[[row, 0]]
        }
    }

    #[offload]
    fn through_a_bound<A: Mappable<f32, Ix2> + Corner>(a: &mut A) -> [f32; 2] {
        #[acc(parallel)]
        for i in 0..a.nrows() {
            a[[i, 0]] += 10.0;
        }
        let first = a.len_of(A::LAYERS);
        #[acc(parallel)]
        for i in 0..a.nrows() {
            a[[i, 0]] += 10.0;
        }
        a[[0, 0]] = 1.0;
        [first, a.ncols()]
    }

    #[test]
    fn a_bound_may_supply_what_the_concrete_array_has_too() {
        compare("an impl Mappable", || through_a_bound(&mut grid()));
    }
}

#[test]
fn a_call_may_come_before_the_only_write_and_the_first_nest() {
    trait Own {
        fn ncols(&self) -> f32;
    }
    impl Own for Vec<f32> {
        fn ncols(&self) -> f32 {
            self[3]
        }
    }

    #[offload]
    fn program(a: &mut Vec<f32>, b: &mut Vec<f32>) -> Vec<f32> {
        let mut seen = Vec::new();
        for _ in 0..4 {
            seen.push(a.ncols());
            std::mem::swap(a, b);
            #[acc(parallel)]
            for i in 0..5 {
                b[i] = a[i] + 1.0;
            }
        }
        seen
    }
    assert_eq!(compare("swapped", || program(&mut vec![0.0; 5], &mut vec![0.0; 5])), [0.0, 0.0, 1.0, 2.0]);
}

#[test]
fn an_index_that_replaces_the_array_in_a_loop_finds_it_unpinned() {
    struct Anew;
    impl std::ops::Index<Anew> for Vec<u64> {
        type Output = u64;
        fn index(&self, _: Anew) -> &u64 {
            &self[0]
        }
    }
    impl std::ops::IndexMut<Anew> for Vec<u64> {
        fn index_mut(&mut self, _: Anew) -> &mut u64 {
            *self = vec![accel_runtime::stats().pinned_bytes];
            &mut self[0]
        }
    }

    #[offload]
    fn program(mut a: Vec<u64>) -> u64 {
        #[acc(serial)]
        {
            a[0] += a[39_999];
        }
        for _ in 0..1 {
            a[Anew] += 0;
        }
        a[0]
    }
    let Some(_device) = device() else { return };
    let before = accel_runtime::stats().pinned_bytes;
    let (pinned, counts) = counted(|| on_gpu(Fusion::Never, || program(vec![0; 40_000])));
    assert_eq!((counts.registrations, pinned), (1, before));
}

/// Defines a function that asks an array for its shape and a section in each step.
macro_rules! measuring {
    ($($name:ident($a:ident: $ty:ty) $measures:expr;)*) => {$(
        #[offload]
        fn $name(#[allow(unused_mut, reason = "only some are owned")] mut $a: $ty) {
            for step in 0..5 {
                #[acc(parallel)]
                for i in 0..$a.nrows() {
                    for j in 0..$a.ncols() {
                        $a[[i, j]] += 1.0;
                    }
                }
                let _ = ($a.len(), $a.is_empty(), $a.dim(), $a.raw_dim(), $a.shape()[0], $measures);
                #[cfg(debug_assertions)]
                assert!(!$a.is_empty());
                if step == 2 {
                    $a.row_mut(1).fill(0.0);
                    let _ = ($a.row(1)[0], $a.slice(s![1, ..]).sum());
                }
            }
        }
    )*};
}

measuring! {
    owned(a: Array2<f32>) (a.ndim(), a.len_of(ndarray::Axis(0)));
    borrowed(a: &mut ArrayRef2<f32>) (a.ndim(), a.len_of(ndarray::Axis(0)));
    boxed(a: &mut Box<Array2<f32>>) ();
    generic(a: &mut impl Mappable<f32, Ix2>) ();
}

#[test]
fn the_arrays_own_methods_move_no_more_for_it() {
    let Some(_device) = device() else { return };
    let programs: [fn(); 4] =
        [|| owned(grid()), || borrowed(&mut grid()), || boxed(&mut Box::new(grid())), || generic(&mut grid())];
    for (number, program) in programs.into_iter().enumerate() {
        let ((), counts) = counted(|| on_gpu(Fusion::Never, program));
        // The first owns its array, which does not come home to be dropped.
        let at_the_end = if number == 0 { 0 } else { 63 };
        assert_eq!((counts.bytes_to_device, counts.bytes_to_host), (4 * (63 + 7), 4 * (at_the_end + 7)), "{number}");
    }
}
