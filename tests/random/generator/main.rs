//! Writes one program for each seed of each kind. None of them panics or has a race.

mod algorithms;
mod chain;
mod deep;
mod expression;
mod host;
mod index;
mod long_loops;
mod marked;
mod nest;
mod statement;
mod types;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use writer::Writer;

fn main() {
    write("programs.rs", seeds("ACCEL_RANDOM_SEEDS", "0..80"), |seed| {
        let mut writer = Writer::new(seed);
        let rank = (seed % 6 == 5).then(|| writer.pick(&[1, 2, 2, 2, 2, 3]));
        let text = indented(&if let Some(rank) = rank { writer.chain(rank) } else { writer.program() });
        // A swap with an array that no nest uses brings the other one home.
        let fuses = rank.is_some() && ["a[", "b[", "c["].iter().all(|access| text.contains(access));
        // A loop with reductions runs ahead only if its round is short.
        let expect = if fuses && !text.contains("folded") { "Fused" } else { "Device" };
        (format!("expect: Expect::{expect}, plain: None, text: {text:?}"), text)
    });
    write("long_loops.rs", seeds("ACCEL_RANDOM_LONG_SEEDS", "0..20"), |seed| {
        let text = indented(&Writer::new(seed).long_loops(seed));
        (format!("expect: Expect::Device, plain: None, text: {text:?}"), text)
    });
    write("algorithms.rs", seeds("ACCEL_RANDOM_ALGORITHM_SEEDS", "0..15"), |seed| {
        let text = indented(&Writer::new(seed).algorithm(seed));
        (format!("expect: Expect::Device, plain: None, text: {text:?}"), text)
    });
    write("host_programs.rs", seeds("ACCEL_RANDOM_HOST_SEEDS", "0..60"), |seed| {
        with_plain_copy(seed, &host::program(seed))
    });
    write("marked_programs.rs", seeds("ACCEL_RANDOM_MARKED_SEEDS", "0..8"), |seed| {
        with_plain_copy(seed, &marked::program(seed))
    });
}

/// Adds a copy of the program that has none of accel's attributes.
fn with_plain_copy(seed: u64, program: &str) -> (String, String) {
    let text = indented(program);
    let is_ours = |line: &str| ["#[offload", "#[acc"].iter().any(|start| line.trim_start().starts_with(start));
    let plain: Vec<&str> = text.lines().filter(|line| !is_ours(line)).collect();
    let module = format!("{text}pub(super) mod plain {{\nuse super::*;\n{}\n}}\n", plain.join("\n"));
    (format!("expect: Expect::Device, plain: Some(seed_{seed}::plain::run), text: {text:?}"), module)
}

fn seeds(variable: &str, default: &str) -> Range<u64> {
    println!("cargo::rerun-if-env-changed={variable}");
    let seeds = env::var(variable).unwrap_or(default.to_owned());
    let ends = seeds.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    ends.unwrap_or_else(|| panic!("{variable} must look like {default}"))
}

/// `program` gives the other fields of a seed's `Program`, and the text of its module.
fn write(file: &str, seeds: Range<u64>, program: impl Fn(u64) -> (String, String)) {
    let (mut modules, mut table) = (String::new(), String::new());
    for seed in seeds {
        let (fields, text) = program(seed);
        modules += &format!("mod seed_{seed} {{\nuse super::*;\n{text}}}\n");
        table += &format!("Program {{ seed: {seed}, run: seed_{seed}::run, {fields} }},\n");
    }
    let path = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join(file);
    fs::write(path, format!("{modules}pub(super) static PROGRAMS: &[Program] = &[\n{table}];\n")).unwrap();
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    text.lines().filter(|line| !line.is_empty()).map(indent).collect()
}
