//! The reports that environment variables switch on.

use std::fs;

use accel_runtime::{Fusion, Present, Target, init, offload, with_target};
use accel_tests::{Child, Scratch, on_gpu, random_array, random_vec};
use kernels::jacobi_2d;
use ndarray::Array2;
use serde_json::Value;

/// The line of this file that ends in the comment `// MARK`.
fn line(mark: &str) -> usize {
    include_str!("insight.rs").lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1
}

#[track_caller]
fn assert_has(stderr: &str, parts: &[&str]) {
    let has_all = |line: &str| parts.iter().all(|part| line.contains(part));
    assert!(stderr.lines().any(has_all), "no line with {parts:?} in:\n{stderr}");
}

#[offload]
fn mixed(a: &mut Array2<f32>, table: &[f32], picks: &[usize]) -> f32 {
    let (n, m) = a.dim();
    let mut most = 0.0_f32;
    #[acc(parallel)]
    for i in 0..n {
        for j in 1..m {
            let mut sum = a[[i, j - 1]]; // carried
            for k in 0..picks[i] {
                sum += table[picks[k]]; // gather
            }
            for _ in 0..2 {
                sum *= 0.5; // halved
            }
            a[[i, j]] = sum;
            most = most.max(sum);
        }
    }
    most
}

fn run_mixed() -> f32 {
    on_gpu(Fusion::Auto, || mixed(&mut random_array(1, (3, 5)), &[1.0, 2.0, 3.0], &[2, 0, 1]))
}

fn run_jacobi(fusion: Fusion) {
    on_gpu(fusion, || jacobi_2d(&mut random_array(1, (20, 64)), &mut random_array(2, (20, 64)), 2));
}

#[test]
fn info_explains_loops_checks_reductions_and_fusion_once() {
    let work = || {
        assert_eq!(run_mixed(), run_mixed());
        [Fusion::Always, Fusion::Never].into_iter().for_each(run_jacobi);
    };
    let Some(stderr) = Child::new().env("ACC_INFO", "On").run(work) else { return };
    let at = |mark: &str, before: usize| format!("line {}:", line(mark) - before);
    assert_has(&stderr, &["mixed (", &format!("insight.rs:{})", line("carried") - 2)]);
    assert_has(&stderr, &[&at("carried", 2), "is parallel"]);
    assert_has(&stderr, &[&at("carried", 1), "in order: its iterations may share an element of `a`"]);
    assert_has(&stderr, &[&at("gather", 1), "in order: so does a loop around it"]);
    assert_has(&stderr, &[&at("gather", 0), "checks the index of `table`"]);
    assert_has(&stderr, &[&at("halved", 1), "unrolled"]);
    assert_has(&stderr, &["cannot fuse: line ", "has a loop that runs in order"]);
    assert_has(&stderr, &["fused 4 launches of jacobi_2d (kernels/src/jacobi_2d.rs:"]);
    assert_has(&stderr, &["jacobi_2d (", "ran alone: fusion is switched off"]);
    assert_eq!(stderr.matches("reduction(max: most)").count(), 1, "{stderr}");
}

#[offload]
fn far_and_back(a: &mut ndarray::Array3<f32>, b: &mut ndarray::Array3<f32>, flat: &mut Array2<f32>) {
    let (l, n, m) = a.dim();
    #[acc(parallel)] // there
    for i in 0..l {
        for j in 8..n - 8 {
            for k in 0..m {
                b[[i, j, k]] = a[[i, j - 8, k]] + a[[i, j + 8, k]];
            }
        }
    }
    #[acc(parallel)] // back
    for i in 0..l {
        for j in 8..n - 8 {
            for k in 0..m {
                a[[i, j, k]] = b[[i, j - 8, k]] + b[[i, j + 8, k]];
            }
        }
    }
    #[acc(parallel)] // flat
    for j in 0..n {
        for k in 0..m {
            flat[[j, k]] += 1.0;
        }
    }
}

#[test]
fn info_gives_the_reason_of_each_stencil_that_runs_alone() {
    let work = || {
        let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, (2, 20, 4)));
        on_gpu(Fusion::Always, || far_and_back(&mut a, &mut b, &mut random_array(3, (20, 4))));
        let mut in_fortran_order = random_array(1, (64, 20)).reversed_axes();
        on_gpu(Fusion::Always, || jacobi_2d(&mut in_fortran_order, &mut random_array(2, (20, 64)), 1));
    };
    let Some(stderr) = Child::new().env("ACC_INFO", "On").run(work) else { return };
    let nest = |mark: &str| format!("insight.rs:{}) ran alone", line(mark) + 1);
    assert_has(&stderr, &[&nest("there"), "would be halo"]);
    assert_has(&stderr, &[&nest("back"), "the next stencil has another number of axes"]);
    assert_has(&stderr, &[&nest("flat"), "no stencil that could join it came next"]);
    assert_has(&stderr, &["cannot fuse: `a` in line", "is in another order in memory than `b`"]);
}

#[test]
fn the_compiler_verifies_each_stage_in_these_tests() {
    assert!(std::hint::black_box(accel_compiler::pipeline::VERIFIES));
}

#[offload]
fn double(a: &mut [f32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= 2.0;
    }
}

#[offload]
fn rescale(b: &mut [f32], resident: &mut Present<Vec<f32>>) {
    #[acc(data(copy(b)))]
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 0..b.len() {
            b[i] += 1.0;
            resident[i] -= 1.0;
        }
        b.reverse(); // reversal
    }
}

#[test]
fn the_table_of_times_counts_bytes_and_points_out_arrays_that_travel() {
    let work = || {
        on_gpu(Fusion::Auto, || {
            let mut a = random_vec(1, 1024);
            (0..5).for_each(|_| double(&mut a));
            rescale(&mut a, &mut random_vec(2, 1024).into());
        });
        with_target(Target::Multicore, || double(&mut [1.0]));
    };
    let Some(stderr) = Child::new().env("ACC_TIME", 1).run(work) else { return };
    assert_has(&stderr, &[" 5 ", "40.0 KiB", "double ("]);
    assert_has(&stderr, &[" 6 ", "20.0 KiB", "fn double ("]);
    assert_has(&stderr, &[" 1 ", "20.0 KiB", "16.0 KiB", "data ("]);
    assert_has(&stderr, &["nest on the host"]);
    assert_has(stderr.split_once("host waits for").unwrap().1, &[" 5 ", "`a` ("]);
    assert_has(&stderr, &["`a` (", "went back to the device 4 times", "ends with fn double"]);
    assert_has(&stderr, &["help: keep it in a `Present`"]);
    assert_has(
        &stderr,
        &["`b` (", "3 times", &format!("the host uses it at tests/tests/process/insight.rs:{}", line("reversal"))],
    );
    assert!(!stderr.lines().any(|line| line.starts_with("`resident`")), "{stderr}");
}

#[test]
fn the_table_of_times_counts_pinned_bytes_once() {
    let work = || on_gpu(Fusion::Auto, || double(&mut random_vec(1, 1 << 16)));
    let Some(stderr) = Child::new().env("ACC_TIME", 1).run(work) else { return };
    let (_, registrations) = stderr.split_once("registration of").unwrap();
    assert_has(registrations, &[" 2 ", "256.0 KiB", "`a` ("]);
}

#[test]
fn notify_has_a_line_for_each_launch_copy_and_registration() {
    let work = || on_gpu(Fusion::Auto, || double(&mut random_vec(1, 1 << 16)));
    let Some(stderr) = Child::new().env("ACC_NOTIFY", 1).run(work) else { return };
    let events: Vec<&str> =
        stderr.lines().filter_map(|line| line.strip_prefix("accel: ")?.split(" (").next()).collect();
    let of_a = |verb: &str| format!("{verb} 256.0 KiB of `a`");
    assert_eq!(events, [&of_a("register"), &of_a("upload"), "launch double", &of_a("download"), &of_a("unregister")]);
}

#[test]
fn the_trace_is_json_with_each_kernel_inside_its_region() {
    let scratch = Scratch::new();
    let path = scratch.file("a \"trace\".json");
    if Child::new().env("ACC_TRACE", path.display()).run(|| run_jacobi(Fusion::Never)).is_none() {
        return;
    }
    let events: Vec<Value> = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let spans = |prefix: &str| -> Vec<[f64; 2]> {
        let named = events.iter().filter(|event| event["name"].as_str().unwrap().starts_with(prefix));
        named.map(|event| ["ts", "dur"].map(|key| event[key].as_f64().unwrap())).collect()
    };
    let (&[[start, _]], kernels) = (&spans("data (")[..], spans("launch jacobi_2d")) else { panic!("{events:?}") };
    assert_eq!((kernels.len(), spans("download").len()), (4, 2));
    assert!(kernels.is_sorted_by_key(|kernel| kernel[0]) && kernels[0][0] > start, "{events:?}");
    let row_of = |prefix: &str| {
        let event = events.iter().find(|event| event["name"].as_str().unwrap().starts_with(prefix)).unwrap();
        let is_its_name =
            |it: &&Value| it["name"] == "thread_name" && ["pid", "tid"].iter().all(|key| it[key] == event[key]);
        events.iter().find(is_its_name).unwrap()["args"]["name"].as_str().unwrap()
    };
    assert_eq!(["launch", "upload", "download"].map(row_of), ["GPU 0 kernels", "GPU 0 uploads", "GPU 0 downloads"]);
    assert!(row_of("wait for") == row_of("data (") && row_of("data (").contains("the_trace_is_json"), "{events:?}");
}

#[offload]
fn waves(a: &mut [f32], b: &mut [f32]) -> f32 {
    let mut sum = 0.0;
    #[acc(parallel, reduction(+: sum))]
    for i in 0..a.len() {
        a[i] = (a[i] * 9.0).sin();
        b[i] += 0.25;
        sum += a[i];
    }
    sum
}

#[test]
fn compare_is_silent_on_right_results_and_keeps_them() {
    let work = || {
        let (mut a, mut b) = (random_vec(1, 3000), vec![1.0; 3000]);
        on_gpu(Fusion::Auto, || waves(&mut a, &mut b));
        assert_eq!(b, [1.25; 3000]);
        run_jacobi(Fusion::Auto);
        run_mixed();
    };
    let Some(stderr) = Child::new().env("ACC_COMPARE", 1).run(work) else { return };
    assert!(!stderr.contains("accel:"), "{stderr}");
}

#[test]
fn compare_catches_a_driver_that_miscomputes() {
    // The literal 0.25 becomes the next float, which an inexact array's tolerance would let pass.
    let child = Child::new().env("ACC_COMPARE", 1).env("ACCEL_SIM_MISREAD", "0f3E800000=0f3E800001");
    let Some(stderr) = child.on_simulator(|_| _ = on_gpu(Fusion::Auto, || waves(&mut [0.5; 3], &mut [64.0, 0.0, 0.0])))
    else {
        return;
    };
    assert_has(
        &stderr,
        &["after waves (", "insight.rs:", "`b` differs at [1]: the GPU has 0.25000003 and the host 0.25 (1 more"],
    );
}

#[test]
fn compare_catches_a_gross_fault_in_an_inexact_result() {
    let child = Child::new().env("ACC_COMPARE", 1).env("ACCEL_SIM_MISREAD", "add.rn.f64=sub.rn.f64");
    let Some(stderr) = child.on_simulator(|_| _ = on_gpu(Fusion::Auto, || waves(&mut [0.5], &mut [0.0]))) else {
        return;
    };
    assert_has(&stderr, &["what it folds into `sum` differs"]);
}

#[offload]
fn running_sums(a: &mut Present<Vec<f32>>, mut count: i8, mut scaled: f32) -> (i8, f32) {
    #[acc(serial)]
    for i in 1..a.len() {
        a[i] += 0.5 * a[i - 1];
        count -= 1;
        scaled *= 0.25;
    }
    (count, scaled)
}

#[test]
fn compare_covers_the_arrays_and_the_variables_of_a_serial_block() {
    let cases = [
        ("0f3F000000=0f3F800000", Some("`a` differs at [1]: the GPU has 4.0 and the host 3.0 (1 more")),
        ("0f3E800000=0f3F800000", Some("`scaled` differs: the GPU has 16.0 and the host 1.0")),
        ("0f3E800000=0f3E800000", None),
    ];
    for (misreading, difference) in cases {
        let stderr = Child::new().env("ACC_COMPARE", 1).env("ACCEL_SIM_MISREAD", misreading).on_simulator(|_| {
            let mut a = Present::new(vec![2.0; 3]);
            let (count, scaled) = on_gpu(Fusion::Auto, || running_sums(&mut a, 1, 16.0));
            assert_eq!((count, (a[2], scaled) == (3.5, 1.0)), (-1, difference.is_none()));
        });
        match (stderr, difference) {
            (Some(stderr), Some(difference)) => assert_has(&stderr, &["after running_sums (", difference]),
            (Some(stderr), None) => assert!(!stderr.contains("accel:"), "{stderr}"),
            (None, _) => {}
        }
    }
}

#[test]
fn dump_writes_kernels_with_their_names_and_lines() {
    let scratch = Scratch::new();
    let folder = scratch.file("new/folder");
    let work = || {
        run_mixed();
        run_jacobi(Fusion::Always);
    };
    if Child::new().env("ACC_DUMP", folder.display()).run(work).is_none() {
        return;
    }
    let text = |start: &str, end: &str| {
        let mut names = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        fs::read_to_string(folder.join(names.find(|name| name.starts_with(start) && name.contains(end)).unwrap()))
            .unwrap()
    };
    let entry = format!("acc_mixed_{}", line("carried") - 2);
    for part in [
        format!(".entry {entry}("),
        ".file 1 \"tests/tests/process/insight.rs\"".to_owned(),
        format!(".loc 1 {} 0", line("gather")),
    ] {
        assert_has(&text(&entry, ".ptx"), &[&part]);
    }
    assert_has(&text(&entry, ".ir"), &["\"table\""]);
    assert_has(&text(&entry, ".ir"), &["kernel \"mixed_", "128 threads"]);
    assert_has(&text("acc_jacobi_2d_", "_fused_4"), &["jacobi_2d"]);
}

#[test]
fn a_wrong_switch_or_a_path_that_cannot_be_written_is_an_error() {
    let cases = [
        ("ACC_TIME", "yes", "one of 1, 0, on, off"),
        ("ACC_TRACE", ".", "a file"),
        ("ACC_DUMP", "/dev/null/x", "a folder"),
    ];
    for (name, value, expected) in cases {
        Child::new().env(name, value).without_driver(|| {
            let message = init().unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(expected), "{message}");
        });
    }
}

/// `eprintln!("{a:?}")` holds that lock while it waits for the device, to bring a `Present` home.
#[cfg(unix)]
#[test]
fn a_report_does_not_keep_the_device_while_another_thread_has_locked_stderr() {
    use std::sync::mpsc;
    use std::time::Duration;
    use std::{io, thread};

    let work = || {
        let (_printing, (ended, has_ended)) = (io::stderr().lock(), mpsc::channel());
        thread::spawn(move || {
            run_jacobi(Fusion::Always);
            ended.send(())
        });
        has_ended.recv_timeout(Duration::from_secs(60)).expect("the nests end");
    };
    let Some(stderr) = Child::new().env("ACC_INFO", 1).env("ACC_NOTIFY", 1).run(work) else { return };
    assert_has(&stderr, &["launch 4 nests fused"]);
}
