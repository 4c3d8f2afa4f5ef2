//! What a nest costs does not jump with the number of sizes or values that it has seen.

use accel_runtime::{Target, offload, with_target};
use accel_tests::{Child, Resource, compare, random_vec};

#[offload]
#[expect(non_snake_case, reason = "it is what is tested")]
fn with_capitals(v: &mut [f64], t: f64, pair: Option<[f64; 2]>) {
    let (E, N) = ([t, 1.0 - t], t as usize % 50);
    if let Some(R) = pair {
        #[acc(parallel)]
        for i in 0..v.len() {
            v[i] = v[i] * E[0] + E[1] * R[0] + N as f64;
        }
    }
}

#[test]
fn a_local_with_a_capital_name_has_one_kernel_for_all_its_values() {
    Child::new().env("ACC_DEVICE_TYPE", "nvidia").on_simulator(|simulator| {
        (0..20).map(f64::from).for_each(|t| with_capitals(&mut [1.0; 4], t, Some([t; 2])));
        assert_eq!(simulator.live(Resource::Module), 1);
    });
}

#[test]
fn a_constant_that_keeps_changing_stops_getting_kernels() {
    macro_rules! declare {
        ($name:ident = $value:expr) => {
            #[expect(non_snake_case, reason = "it is what is tested")]
            let $name = $value;
        };
    }

    #[offload]
    fn disguised(v: &mut [u32], t: u32) {
        declare!(TABLE = [t, 1]);
        #[acc(parallel)]
        for i in 0..v.len() {
            v[i] += TABLE[0] + TABLE[1];
        }
    }

    Child::new().env("ACC_DEVICE_TYPE", "nvidia").on_simulator(|simulator| {
        let mut v = [0];
        let modules = [0..200, 200..400].map(|values| {
            values.for_each(|t| disguised(&mut v, t));
            simulator.live(Resource::Module)
        });
        assert_eq!((v, modules[0]), ([400 * 401 / 2], modules[1]));
    });
}

#[test]
fn the_modules_of_forgotten_kernels_are_unloaded() {
    /// Each choice of ranks takes a kernel.
    #[offload]
    fn add_up(to: &mut [f32], from: [&ndarray::ArrayD<f32>; 4]) {
        let [a, b, c, d] = from;
        #[acc(parallel)]
        for ((((to, a), b), c), d) in to.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *to = a + b + c + d;
        }
    }

    Child::new().env("ACC_DEVICE_TYPE", "nvidia").on_simulator(|simulator| {
        let arrays = [1, 2, 3, 4, 5].map(|rank| ndarray::ArrayD::from_elem(vec![1; rank], rank as f32));
        for choice in 0..400 {
            let (mut to, from) = ([0.0], [1, 5, 25, 125].map(|place| &arrays[choice / place % 5]));
            add_up(&mut to, from);
            assert_eq!(to[0], from.iter().map(|array| array.sum()).sum::<f32>());
        }
        assert!((256..=272).contains(&simulator.live(Resource::Module)), "{}", simulator.live(Resource::Module));
    });
}

#[offload]
fn eliminate(a: &mut ndarray::Array2<f32>, k: usize) -> f32 {
    let (n, mut sum) = (a.nrows(), 0.0);
    #[acc(parallel, reduction(+: sum))]
    for i in k + 1..n {
        let factor = a[[i, k]] / a[[k, k]];
        for j in k..n {
            a[[i, j]] -= factor * a[[k, j]];
            sum += a[[i, j]];
        }
    }
    sum
}

#[test]
fn a_tiny_nest_gives_the_same_with_a_plan_and_without() {
    let _lock = accel_tests::lock();
    let run = |k| {
        let mut a = accel_tests::random_array(1, (9, 9));
        (with_target(Target::Multicore, || eliminate(&mut a, k)), a)
    };
    // The first launch has a plan. The next size has none, until it has been repeated often enough.
    run(1);
    let unplanned = run(2);
    (0..1100).for_each(|_| accel_tests::assert_same("a float sum", &run(2), &unplanned));
    compare("many sizes", || {
        let mut v = random_vec(1, 40);
        (0..40).for_each(|n| with_capitals(&mut v[..n], 0.5, Some([2.0; 2])));
        v
    });
}

#[test]
fn a_tiny_nest_that_the_guards_would_refuse_rounds_alike_in_every_launch() {
    #[offload]
    fn spread(a: &mut [f64], b: &[f64], stride: usize) -> f64 {
        let mut sum = 1e16;
        #[acc(parallel, reduction(+: sum))]
        for i in 0..b.len() {
            a[i * stride] = b[i];
            sum += b[i];
        }
        sum
    }

    let _lock = accel_tests::lock();
    let run = |stride| with_target(Target::Multicore, || spread(&mut [0.0; 8], &[1.0; 8], stride));
    run(1);
    (0..2100).for_each(|launch| assert_eq!(run(0), 1e16 + 8.0, "launch {launch}"));
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_launch_on_the_host_costs_the_same_after_any_number_of_sizes() {
    #[offload]
    fn increment(a: &mut [f32], start: usize) {
        #[acc(parallel)]
        for i in start..a.len() {
            a[i] += 1.0;
        }
    }

    // With no driver, `Auto` has to find that out too.
    Child::new().without_driver(|| {
        let mut a = vec![0.0; 5000];
        let mut cost =
            |start: usize, length: usize| accel_tests::instructions(|| increment(&mut a[..start + length], start));
        increment(&mut [0.0; 4], 0);
        let (repeated, fresh) = (cost(0, 4), cost(77, 4));
        assert!(fresh < repeated + repeated / 10, "{repeated} instructions for an old size, and {fresh} for a new one");

        // These are worth a plan, which is kept.
        let mut warm =
            |starts: std::ops::Range<usize>| starts.for_each(|start| increment(&mut a[..start + 600], start));
        warm(0..2);
        let among_few = accel_tests::instructions(|| warm(0..1));
        warm(2..500);
        let among_many = accel_tests::instructions(|| warm(0..1));
        assert!(among_many < among_few + 2000, "{among_few} instructions grew to {among_many}");
    });
}
