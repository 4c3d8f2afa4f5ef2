//! Runs the cases in `accel-macros/stages`. Each is plain text: a nest, and what some stages make of it.
//!
//! They are here because only this crate can read Rust. `docs/testing.md` describes the format.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use accel_compiler::analysis::Program;
use accel_compiler::explain::explain;
use accel_compiler::ir::Type;
use accel_compiler::pipeline::{self, Compile, Prepared};
use accel_compiler::plan::Estimator;
use accel_compiler::refusal::Refusal;
use accel_compiler::schedule::Axes;
use accel_compiler::section::Section;
use quote::ToTokens;
use syn::{Expr, FnArg, ItemFn, Stmt};

use super::{Lowered, Outside};
use crate::directive::Directive;

const RULE: &str = "\n--- ";

/// The parameters of a case's function are all its locals.
impl Outside for ItemFn {
    fn is_local(&self, name: &str) -> bool {
        parameter_type(self, name).is_some()
    }

    fn may_be_local(&self, name: &str) -> bool {
        self.is_local(name)
    }

    fn spelled_type(&self, name: &str) -> Option<Type> {
        parameter_type(self, name)?.split(|c: char| !c.is_alphanumeric()).find_map(Type::named)
    }
}

fn parameter_type(function: &ItemFn, name: &str) -> Option<String> {
    function.sig.inputs.iter().find_map(|parameter| match parameter {
        FnArg::Typed(typed) if typed.pat.to_token_stream().to_string().trim_start_matches("mut ") == name => {
            Some(typed.ty.to_token_stream().to_string())
        }
        _ => None,
    })
}

struct Case {
    lowered: Lowered,
    program: Arc<Program>,
    launch: Option<Result<Prepared, Refusal>>,
}

impl Case {
    /// Lowers and sketches a case's function, whose first statement is the nest.
    fn new(text: &str) -> Case {
        let function: ItemFn = syn::parse_str(text).unwrap();
        let Stmt::Expr(Expr::ForLoop(mut nest), _) = function.block.stmts[0].clone() else { panic!("it has no nest") };
        let directive = Directive::take(&mut nest.attrs).unwrap().unwrap();
        let lowered =
            Lowered::nest(&Expr::ForLoop(nest), &directive, function.sig.ident.to_string(), &function, false).unwrap();
        let program = pipeline::sketch(&lowered.source, &lowered.hints).remove(0).program;
        Case { lowered, program, launch: None }
    }

    /// Plans a launch. Each line gives an input: `n = 5`, `a = 4 x 6`, or `a = 4 x 6 fortran`. Other scalars are 0.
    fn launch(&mut self, text: &str) {
        let given = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "));
        let arrays = &self.program.nest.arrays;
        let scalars = self.lowered.source.inputs.iter().filter(|input| arrays.iter().all(|it| it.name != input.name));
        let words: Vec<u64> = scalars.map(|input| given(&input.name).map_or(0, |it| it.parse().unwrap())).collect();
        let (mut shapes, mut axes) = (Vec::<Vec<usize>>::new(), Vec::new());
        for array in arrays {
            let text = given(&array.name).unwrap_or_else(|| panic!("`{}` has no shape", array.name));
            shapes.push(text.split(' ').filter_map(|word| word.parse().ok()).collect());
            axes.push(Axes { inner: Some(if text.ends_with("fortran") { 0 } else { array.rank - 1 }), repeated: 0 });
        }
        let (shapes, estimator) = (shapes.iter().map(Vec::as_slice).collect::<Vec<_>>(), Estimator::new(&self.program));
        let uncached = |_: &_, schedule: &dyn Fn() -> _| Arc::new(schedule());
        self.launch = Some(pipeline::prepare(
            &self.program,
            &estimator,
            &words,
            (&shapes, &axes),
            accel_compiler::schedule::Capacity::REFERENCE,
            uncached,
        ));
    }

    fn output_of(&self, stage: &str) -> String {
        let launch = || self.launch.as_ref().expect("a launch comes first").as_ref();
        let kernel = || &launch().unwrap().alone.as_ref().unwrap().0;
        match stage {
            "expand" => self.program.nest.to_string(),
            "analyse" => self.program.to_string(),
            "plan" => launch().map_or_else(|refusal| format!("refused: {refusal:?}"), describe_plan),
            "explain" => explain(launch().unwrap()).join("\n"),
            "schedule" => kernel().ir().rsplit("\n\n").next().unwrap().to_owned(),
            "ptx" => kernel().ptx(),
            _ => panic!("there is no stage called {stage:?}"),
        }
    }
}

fn describe_plan(Prepared { program, plan, .. }: &Prepared) -> String {
    let ranges = |section: &Section| section.ranges().collect::<Vec<_>>();
    let levels = plan.levels.iter().map(|level| format!("{} iterations from {}", level.count, level.start));
    let checks = plan.checks.iter().map(|site| format!("checks {site}"));
    let arrays = program.nest.arrays.iter().zip(&plan.footprints).map(|(array, footprint)| {
        let written: Vec<_> = footprint.written.iter().map(ranges).collect();
        format!(
            "`{}` needs {:?} and writes {written:?}",
            array.name,
            footprint.needed.as_ref().map_or(Vec::new(), ranges)
        )
    });
    levels.chain(checks).chain(arrays).collect::<Vec<_>>().join("\n")
}

/// The text of a case, with what the stages now make of it.
fn rerun(text: &str) -> String {
    let mut parts = text.split(RULE);
    let source = parts.next().unwrap();
    let (mut case, mut result) = (Case::new(source), source.to_owned());
    for (stage, body) in parts.map(|part| part.split_once('\n').unwrap_or((part, ""))) {
        let output = if stage == "launch" {
            case.launch(body);
            body.to_owned()
        } else {
            case.output_of(stage)
        };
        result += &format!("{RULE}{stage}\n{}\n", output.trim_end());
    }
    result
}

#[test]
fn each_stage_makes_what_its_cases_say() {
    let (mut cases, mut faults) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("stages")).unwrap() {
        let path = entry.unwrap().path();
        let expected = fs::read_to_string(&path).unwrap();
        let actual = rerun(&expected);
        cases += 1;
        if std::env::var_os("ACCEL_TEST_OVERWRITE").is_some() {
            fs::write(&path, actual).unwrap();
        } else if actual != expected {
            let same = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
            faults.push(format!("{}:{}: it is now {:?}", path.display(), same + 1, actual.lines().nth(same)));
        }
    }
    assert!(cases > 0 && faults.is_empty(), "{}", faults.join("\n"));
}
