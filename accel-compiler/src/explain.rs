//! Says what a launch does, in the user's names and lines. Each reason comes from the stage that decided.

use crate::analysis::Program;
use crate::ir::{Fold, Inst, Value};
use crate::pipeline::Prepared;
use crate::plan::{Obstacle, Plan};

/// One sentence for each loop, reduction and check, then the schedule, and whether it can fuse.
pub fn explain(
    Prepared { program: written, plan, alone, stage, rewritten, passed_over, .. }: &Prepared,
) -> Vec<String> {
    let (program, plan) = rewritten.as_ref().map_or((written, plan), |(program, plan)| (program, plan));
    let nest = &program.nest;
    let loops = program.summary.loops.keys().skip(nest.serial.into());
    let mut lines: Vec<(usize, String)> =
        loops.map(|index| (nest.line(*index), verdict(program, plan, *index))).collect();
    lines.extend(nest.notes.unrolled.iter().map(|line| (*line, "loop is unrolled".to_owned())));
    lines.extend(plan.checks.iter().map(|site| (nest.line(*site), format!("checks {}", check(program, *site)))));
    lines.sort();
    let mut sentences: Vec<String> = lines.into_iter().map(|(line, text)| format!("line {line}: {text}")).collect();
    sentences.extend(nest.accumulators.iter().zip(&nest.notes.results).map(|((fold, _), name)| match nest.serial {
        true => format!("hands back `{name}`"),
        false => format!("reduction({}: {name})", symbol(*fold)),
    }));
    sentences.dedup();
    sentences.extend(alone.as_ref().ok().and_then(|(kernel, _)| match kernel.variant().form {
        0 => None,
        1 => Some("its loops are interchanged".to_owned()),
        _ => Some("an inner loop keeps what it stores in a variable".to_owned()),
    }));
    sentences.push(match alone {
        Err(decline) => format!("cannot run on the GPU: {}", decline.describe(nest)),
        Ok(_) if nest.serial => "one thread runs it all".to_owned(),
        Ok((kernel, _)) => kernel.describe(),
    });
    let passed_over = passed_over.iter().filter(|_| !nest.serial);
    sentences.extend(passed_over.map(|(offer, decline)| format!("no {offer}: {}", decline.describe(nest))));
    sentences.extend(alone.is_ok().then(|| match stage {
        Ok(stage) if stage.reduces() => "can fuse, by running ahead".to_owned(),
        Ok(_) => "can fuse".to_owned(),
        Err(decline) => format!("cannot fuse: {}", decline.describe(&written.nest)),
    }));
    sentences
}

fn symbol(fold: Fold) -> &'static str {
    ["+", "*", "min", "max", "&", "|", "^"][fold as usize]
}

fn verdict(program: &Program, plan: &Plan, index: Value) -> String {
    let (depth, around) = (plan.levels.len(), &program.summary.context(index).loops);
    let why = match (program.levels.iter().position(|level| *level == index), plan.obstacle) {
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
