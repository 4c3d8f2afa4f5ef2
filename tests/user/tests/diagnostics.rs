//! Each mistake gets one error. `TRYBUILD=overwrite` rewrites the expected ones.
//!
//! In a file of `refused`, each paragraph with `#[offload` is one case, unless its comment says otherwise.

mod layers;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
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

/// Each file of cases, with its text and its expected errors.
fn recorded() -> impl Iterator<Item = (PathBuf, [String; 2])> {
    let files = ["macro", "rustc"].into_iter().flat_map(|kind| fs::read_dir(format!("tests/refused/{kind}")).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "rs")).map(|path| {
        let texts = [&path, &path.with_extension("stderr")].map(|file| fs::read_to_string(file).unwrap());
        (path, texts)
    })
}

#[test]
fn each_case_expects_one_error_and_no_warning() {
    for (path, [source, errors]) in recorded() {
        assert!(!errors.lines().any(|line| line.starts_with("warning")), "{} has a warning", path.display());
        let (errors, mut first) = (error_lines(&errors), 1);
        for case in source.split("\n\n") {
            let lines = first..first + case.lines().count();
            let heading = case.lines().next().unwrap_or_default();
            let counts =
                ["Valid", "One error", "Two errors", "Three errors", "Four errors", "Five errors", "Six errors"];
            let stated = counts.iter().position(|count| heading.starts_with(&format!("// {count}")));
            let expected = stated.unwrap_or(usize::from(case.contains("#[offload")));
            let found = errors.iter().filter(|line| lines.contains(line)).count();
            assert_eq!(found, expected, "the number of errors in the case at {}:{first}", path.display());
            first = lines.end + 1;
        }
    }
}

/// The names of the types and traits that only the macro's expansion uses.
fn hidden_names(folder: &Path, names: &mut BTreeSet<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            hidden_names(&path, names);
            continue;
        }
        let text = fs::read_to_string(path).unwrap();
        let items =
            text.lines().filter_map(|line| ["pub trait ", "pub struct "].iter().find_map(|it| line.strip_prefix(it)));
        names.extend(items.filter_map(|item| words(item).next().map(str::to_owned)));
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn no_error_is_headed_by_a_hidden_name() {
    let mut hidden = BTreeSet::new();
    hidden_names(Path::new("../../accel-runtime/src/support"), &mut hidden);
    assert!(hidden.contains("Probe"), "{hidden:?}");
    for (path, [source, errors]) in recorded() {
        let written = BTreeSet::from_iter(words(&source));
        // The name of the item that an unmarked `impl` lacks is the only room that rustc leaves for advice.
        // The prefix is in the error for a name of the user's that has it.
        let is_hidden = |word: &&str| {
            let looks_hidden = word.starts_with("__") || word.contains("accel_") || word.contains("Accel");
            (looks_hidden || hidden.contains(*word) || *word == "offload_routine")
                && !written.contains(word)
                && !["__put_offload_routine_on_this_impl", "__accel_"].contains(word)
        };
        for headline in errors.lines().filter(|line| line.starts_with("error")) {
            let quoted = headline.split('`').skip(1).step_by(2).flat_map(words);
            assert_eq!(quoted.filter(is_hidden).collect::<Vec<_>>(), [""; 0], "in {}: {headline}", path.display());
            assert!(!headline.contains("cannot find module or crate"), "in {}: {headline}", path.display());
        }
    }
}
