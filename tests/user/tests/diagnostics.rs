//! Each mistake gets one error. `TRYBUILD=overwrite` rewrites the expected ones.
//!
//! In a file of `refused`, each paragraph with `#[offload` is one case, unless its comment says otherwise.

mod layers;

use std::fs;
use std::io::Write;
use std::process::Command;

/// The version whose wording the errors in `refused/rustc` have.
const RUSTC: &str = "rustc 1.95.";

#[test]
fn the_errors_are_as_expected() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/refused/macro/*.rs");
    let version = Command::new("rustc").arg("--version").output().expect("rustc runs").stdout;
    if version.starts_with(RUSTC.as_bytes()) {
        cases.compile_fail("tests/refused/rustc/*.rs");
    } else {
        let why = format!("the errors that rustc words are recorded for {RUSTC}x");
        assert!(std::env::var_os("ACCEL_TEST_NO_SKIP").is_none_or(|value| value != "1"), "{why}");
        writeln!(std::io::stderr(), "skipped: {why}").unwrap();
    }
}

/// The line that each error points at.
fn error_lines(errors: &str) -> Vec<usize> {
    let line_of = |error: &str| {
        let location = error.lines().find_map(|line| line.trim_start().strip_prefix("--> ")).expect("it has a place");
        location.split(':').nth(1).and_then(|line| line.parse().ok()).expect("it is in the file")
    };
    format!("\n{errors}").split("\nerror").skip(1).map(line_of).collect()
}

#[test]
fn each_case_expects_one_error_and_no_warning() {
    let files = ["macro", "rustc"].into_iter().flat_map(|kind| fs::read_dir(format!("tests/refused/{kind}")).unwrap());
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "rs") {
        let [source, errors] = [&path, &path.with_extension("stderr")].map(|file| fs::read_to_string(file).unwrap());
        assert!(!errors.lines().any(|line| line.starts_with("warning")), "{} has a warning", path.display());
        let (errors, mut first) = (error_lines(&errors), 1);
        for case in source.split("\n\n") {
            let lines = first..first + case.lines().count();
            let expected = match case.lines().next() {
                Some(comment) if comment.starts_with("// Valid") => 0,
                Some(comment) if comment.starts_with("// Two errors") => 2,
                Some(comment) if comment.starts_with("// Three errors") => 3,
                _ => usize::from(case.contains("#[offload")),
            };
            let found = errors.iter().filter(|line| lines.contains(line)).count();
            assert_eq!(found, expected, "the number of errors in the case at {}:{first}", path.display());
            first = lines.end + 1;
        }
    }
}
