//! What `ACC_COMPARE` says of the functions that std computes less accurately than the device does.

use accel_runtime::Fusion;
use accel_tests::{Child, only_on_gpu};

use crate::elementary::{acosh, asinh, atanh, log};
use crate::truth::{self, Truth};
use crate::ulps::Nest;

/// The report of one nest, if it ran. `case` tells this child from the test's others.
fn report(case: &str, nest: Nest<f64>, xs: &[f64]) -> Option<String> {
    let work = || only_on_gpu(Fusion::Never, || nest(&mut xs.to_vec(), xs, &vec![10.0; xs.len()]));
    Child::new().env("ACC_COMPARE", 1).env("ACCEL_TEST_CASE", case).run(work)
}

#[test]
fn ordinary_arguments_are_not_reported() {
    let xs = Vec::from_iter((-300..300).map(|hundredths| f64::from(hundredths) / 100.0));
    let nests: [(_, Nest<f64>); 4] = [("asinh", asinh), ("acosh", acosh), ("atanh", atanh), ("log", log)];
    for (name, nest) in nests {
        assert_eq!(report(name, nest, &xs).unwrap_or_default(), "", "{name}");
    }
}

/// Which of these std gets wrong depends on its version.
#[test]
fn an_argument_is_reported_if_and_only_if_the_host_is_far_from_the_true_value() {
    fn check(name: &str, nest: Nest<f64>, on_host: fn(f64) -> f64, truth: fn(f64) -> Truth, x: f64) {
        let Some(report) = report(&format!("{name} {x:?}"), nest, &[x]) else { return };
        let is_far = truth(x).error_of(on_host(x)) > 10_000.0;
        assert_eq!(report.contains(&format!("and the host {:?}", on_host(x))), is_far, "{name} of {x:?}: {report}");
    }
    check("acosh", acosh, f64::acosh, truth::acosh, 1.0_f64.next_up());
    check("acosh", acosh, f64::acosh, truth::acosh, 1e308);
    check("asinh", asinh, f64::asinh, truth::asinh, 1e308);
    check("atanh", atanh, f64::atanh, truth::atanh, (-1.0_f64).next_up());
    check("atanh", atanh, f64::atanh, truth::atanh, 1.0_f64.next_down());
}
