//! Says what a launch does, in the user's names and lines. Each reason comes from the stage that decided.

use std::collections::BTreeSet;

use crate::analysis::Program;
use crate::ir::{Fold, Inst, Value};
use crate::pipeline::Prepared;
use crate::plan::{Obstacle, Plan};
use crate::schedule::{Form, PassedOver};

/// One sentence for each loop, reduction and check, then the schedule, and whether it can fuse.
pub fn explain(Prepared { program: written, plan, alone, earlier, stage, choices, .. }: &Prepared) -> Vec<String> {
    let rewritten = choices.iter().filter_map(|chosen| chosen.rewritten.as_ref());
    let mut forms: Vec<(&Program, &Plan)> = rewritten.map(|(program, plan)| (&**program, plan)).collect();
    forms.extend(forms.is_empty().then_some((&**written, plan)));
    let lines: BTreeSet<(usize, String)> = forms.iter().flat_map(|(program, plan)| remarks(program, plan)).collect();
    let mut sentences: Vec<String> = lines.into_iter().map(|(line, text)| format!("line {line}: {text}")).collect();
    let nest = &written.nest;
    let scanned = nest.scanned();
    let result = |(accumulator, name): (usize, &String)| match nest.selection_of(accumulator) {
        _ if nest.serial => format!("hands back `{name}`"),
        Some(selection) => {
            let extreme = if selection.seeks_least() { "least" } else { "greatest" };
            format!("`{name}` is taken from the iteration with the {extreme} value")
        }
        None if scanned.contains(&accumulator) => format!("`{name}` is a running total"),
        None => format!("reduction({}: {name})", symbol(nest.accumulators[accumulator].0)),
    };
    sentences.extend(nest.notes.results.iter().enumerate().map(result));
    sentences.dedup();
    let offsets = plan.premises.iter().map(|premise| &nest.arrays[premise.array.0].name);
    sentences.extend(offsets.map(|name| format!("checks first that `{name}` never falls")));
    sentences
        .extend((!earlier.is_empty()).then(|| format!("it runs as {} kernels, one after the other", choices.len())));
    match alone {
        Err(decline) => sentences.push(format!("cannot run on the GPU: {}", decline.describe(&forms[0].0.nest))),
        Ok(_) if nest.serial => sentences.push("one thread runs it all".to_owned()),
        Ok(last) => {
            for (((kernel, _), chosen), (program, _)) in earlier.iter().chain([last]).zip(choices).zip(forms) {
                sentences
                    .extend(change(&chosen.variant.form).map(str::to_owned).into_iter().chain([kernel.describe()]));
                let reason = |(offer, decline): &PassedOver| format!("no {offer}: {}", decline.describe(&program.nest));
                sentences.extend(chosen.passed_over.iter().map(reason));
            }
        }
    }
    sentences.extend(alone.is_ok().then(|| match stage {
        Ok(stage) if stage.reduces() => "can fuse, by running ahead".to_owned(),
        Ok(_) => "can fuse".to_owned(),
        Err(decline) => format!("cannot fuse: {}", decline.describe(nest)),
    }));
    sentences
}

/// What there is to say of each loop and each check, by its line.
fn remarks(program: &Program, plan: &Plan) -> Vec<(usize, String)> {
    let nest = &program.nest;
    let loops = program.summary.loops.keys().skip(nest.serial.into());
    let loops = loops.map(|index| (nest.line(*index), verdict(program, plan, *index)));
    let unrolled = nest.notes.unrolled.iter().map(|line| (*line, "loop is unrolled".to_owned()));
    let checks = plan.checks.iter().map(|site| (nest.line(*site), format!("checks {}", check(program, *site))));
    loops.chain(unrolled).chain(checks).collect()
}

fn change(form: &Form) -> Option<&'static str> {
    match form {
        Form::Written => None,
        Form::Interchanged => Some("its loops are interchanged"),
        Form::Widened => Some("its triangle runs as a part of a rectangle"),
        Form::Folded => Some("a search for an extreme runs as a fold"),
        Form::Lifted => Some("loads that all threads share come before their condition"),
        Form::Forwarded => Some("an inner loop keeps an element in a variable"),
        Form::Unrolled(_) => Some("its inner loops are unrolled for these sizes"),
    }
}

fn symbol(fold: Fold) -> &'static str {
    ["+", "*", "min", "max", "&", "|", "^"][fold as usize]
}

fn verdict(program: &Program, plan: &Plan, index: Value) -> String {
    let (depth, around) = (plan.levels.len(), &program.summary.context(index).loops);
    let why = match (program.levels.iter().position(|level| *level == index), plan.obstacle) {
        (Some(level), _) if level < depth && level >= program.levels_around_prints() => "a statement outside it prints",
        (Some(level), _) if level < depth.min(program.nest.vouched) => {
            return "loop is parallel, on the author's word".to_owned();
        }
        (Some(level), _) if level < depth => return "loop is parallel".to_owned(),
        _ if program.nest.serial => "it is in a `serial` block",
        _ if !program.levels[..depth].starts_with(around) => "so does a loop around it",
        (None, _) => program.obstacles[&index],
        (_, Some(Obstacle::Dependent(array))) => {
            &format!("its iterations may share an element of `{}`", program.nest.arrays[array.0].name)
        }
        (_, Some(Obstacle::Empty)) => "it has no iteration",
        (_, Some(Obstacle::Unbounded) | None) => "too little is known of its bounds",
    };
    format!("loop runs in order: {why}")
}

fn check(program: &Program, site: Value) -> String {
    let nest = &program.nest;
    match nest.inst(site) {
        Inst::Load(array, _) | Inst::Store(array, ..) => format!("the index of `{}`", nest.arrays[array.0].name),
        Inst::Require(_, details) if details.is_empty() => format!("for \"{}\"", nest.origins[&site].name),
        Inst::Require(..) => format!("the index of `{}`", nest.origins[&site].name),
        _ => "a divisor".to_owned(),
    }
}
