//! A plain kernel serves while a large one compiles, if it gives the same bits.

use accel_runtime::__private::kernels_compiled;
use accel_runtime::{Fusion, offload, shutdown, wait};
use accel_tests::{Child, Resource, Same, Simulator, assert_same, on_gpu, panic_message, random_array, serially};
use ndarray::Array2;

#[offload]
fn product(n: usize) -> Array2<f32> {
    let (a, b) = (random_array::<f32, _>(1, (n, 20)), random_array::<f32, _>(2, (20, n)));
    let mut c = Array2::<f32>::zeros((n, n));
    #[acc(parallel)]
    for i in 0..n {
        for k in 0..20 {
            for j in 0..n {
                c[[i, j]] += a[[i, k]] * b[[k, j]];
            }
        }
    }
    c
}

#[offload]
fn histogram(keys: &[u32]) -> Vec<u32> {
    let mut counts = vec![0_u32; 16];
    #[acc(parallel)]
    for i in 0..keys.len() {
        #[acc(atomic)]
        {
            counts[keys[i] as usize] += 1;
        }
    }
    counts
}

#[offload]
fn centred(a: &Array2<f64>) -> (Array2<f64>, u32) {
    let ((n, m), mut positive) = (a.dim(), 0_u32);
    let mut centred = Array2::<f64>::zeros((n, m));
    #[acc(parallel, reduction(+: positive))]
    for i in 0..n {
        let mean = (0..m).map(|j| a[[i, j]]).sum::<f64>() / m as f64;
        positive += u32::from(mean > 0.0);
        for j in 0..m {
            centred[[i, j]] = a[[i, j]] - mean;
        }
    }
    (centred, positive)
}

#[offload]
fn total_of_norms(a: &Array2<f64>) -> f64 {
    let mut total = 0.0;
    #[acc(parallel, reduction(+: total))]
    for i in 0..a.nrows() {
        total += (0..a.ncols()).map(|j| a[[i, j]] * a[[i, j]]).sum::<f64>().sqrt();
    }
    total
}

#[offload]
fn reordered_sums(a: &Array2<f64>) -> Vec<f64> {
    let mut sums = vec![0.0; a.nrows()];
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut sum = 0.0;
        #[acc(parallel, reduction(+: sum))]
        for j in 0..a.ncols() {
            sum += a[[i, j]];
        }
        sums[i] = sum;
    }
    sums
}

/// The kernel of the first nest takes several steps at once, and that of the second has a large tile.
#[offload]
fn roots_and_filter(a: &Array2<f32>, filters: bool) -> Array2<f32> {
    let ((n, m), mut b) = (a.dim(), Array2::zeros(a.dim()));
    if !filters {
        #[acc(parallel)]
        for i in 0..n {
            b[[i, 0]] = (0..m).map(|j| a[[i, j]].abs().sqrt()).sum::<f32>();
        }
        return b;
    }
    #[acc(parallel)]
    for i in 0..n - 6 {
        for j in 0..m - 6 {
            for down in 0..7 {
                for right in 0..7 {
                    b[[i, j]] += a[[i + down, j + right]] * (1 + down * 7 + right) as f32;
                }
            }
        }
    }
    b
}

fn keys() -> Vec<u32> {
    (0..20_000).map(|i| i * i % 13).collect()
}

/// Asserts that the result is the serial one, and returns the PTX of the last kernel.
#[track_caller]
fn kernel_of<R: Same>(simulator: &Simulator, fusion: Fusion, work: impl Fn() -> R) -> String {
    assert_same(format!("{fusion:?}"), &on_gpu(fusion, &work), &serially(&work));
    simulator.last_launched_ptx()
}

#[track_caller]
fn hands_over<R: Same>(simulator: &Simulator, work: impl Fn() -> R) {
    simulator.hold_compilations(true);
    let stand_in = kernel_of(simulator, Fusion::Auto, &work);
    wait().unwrap();
    assert_eq!(kernel_of(simulator, Fusion::Auto, &work), stand_in);
    simulator.hold_compilations(false);
    wait().unwrap();
    let own = kernel_of(simulator, Fusion::Auto, &work);
    assert!(own.len() > stand_in.len() && own == kernel_of(simulator, Fusion::Never, &work));
}

#[test]
fn launches_go_on_while_their_kernel_compiles() {
    let stderr = Child::at_full_size().env("ACC_INFO", 1).on_simulator(|simulator| {
        hands_over(simulator, || product(100));
        hands_over(simulator, || histogram(&keys()));
        hands_over(simulator, || centred(&random_array(3, (40, 500))));
        hands_over(simulator, || roots_and_filter(&random_array(4, (12, 20)), false));
        hands_over(simulator, || roots_and_filter(&random_array(4, (12, 20)), true));
    });
    assert!(stderr.is_none_or(|it| it.matches("has a thread for each iteration until").count() == 5));
}

#[test]
fn only_launches_that_repeat_start_a_build_and_other_sizes_share_it() {
    Child::at_full_size().on_simulator(|simulator| {
        simulator.hold_compilations(true);
        for n in 100..110 {
            assert!(!kernel_of(simulator, Fusion::Auto, || product(n)).contains(".shared"));
            assert_eq!(kernels_compiled(), 1 + u64::from(n >= 107), "{n}");
        }
        assert_eq!(simulator.live(Resource::Module), 1);
        simulator.hold_compilations(false);
        shutdown();
        assert_eq!(simulator.live(Resource::Module), 0);
    });
}

#[test]
fn sums_whose_order_is_free_wait_for_their_kernel() {
    Child::at_full_size().run(|| {
        let a = random_array(4, (40, 2000));
        let both = || (total_of_norms(&a), reordered_sums(&a));
        assert_same("a first call", &on_gpu(Fusion::Auto, both), &on_gpu(Fusion::Never, both));
    });
}

#[test]
fn a_stand_in_checks_its_indices() {
    Child::at_full_size().on_simulator(|simulator| {
        let mut keys = keys();
        keys[777] = 16;
        let message = panic_message(|| on_gpu(Fusion::Auto, || histogram(&keys)));
        let (what, whereabouts) = message.split_once('\n').expect("a second line tells where");
        assert!(what.ends_with("`counts` has the shape [16], but the index is [16]"), "{message}");
        assert!(whereabouts.ends_with("with i = 777"), "{message}");
        assert!(!simulator.last_launched_ptx().contains(".shared"));
    });
}

#[test]
fn a_kernel_that_fails_in_the_background_loads_in_the_foreground() {
    Child::at_full_size().on_simulator(|simulator| {
        simulator.fail(Some(c"cuLibraryLoadData"), 0, u64::MAX, 2);
        for _ in 0..2 {
            kernel_of(simulator, Fusion::Auto, || product(100));
            wait().unwrap();
        }
        assert!(kernel_of(simulator, Fusion::Auto, || product(100)).contains(".shared"));
    });
}

#[test]
fn the_bits_are_the_same_on_each_side_of_the_handover() {
    Child::at_full_size().env("CUDA_CACHE_DISABLE", 1).run(|| {
        let all = || (product(100), histogram(&keys()), centred(&random_array(3, (40, 500))));
        let expected = serially(all);
        for call in 0..3 {
            assert_same(call, &on_gpu(Fusion::Auto, all), &expected);
            wait().unwrap();
        }
    });
}
