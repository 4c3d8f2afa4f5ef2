//! Says what a launch does, in the user's names and lines.

use crate::analysis::Program;
use crate::ir::{Fold, Inst, Value};
use crate::plan::Plan;
use crate::schedule::Kernel;

/// One sentence for each loop, reduction and check, then the schedule, and whether it can fuse.
pub fn explain(program: &Program, plan: &Plan, kernel: &Kernel, is_stage: bool) -> Vec<String> {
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
    sentences.push(if nest.serial {
        "one thread runs it all".to_owned()
    } else {
        format!("each thread runs {}", kernel.schedule())
    });
    sentences.push(if is_stage { "can fuse".to_owned() } else { format!("cannot fuse: {}", why_alone(program, plan)) });
    sentences
}

fn symbol(fold: Fold) -> &'static str {
    ["+", "*", "min", "max", "&", "|", "^"][fold as usize]
}

fn verdict(program: &Program, plan: &Plan, index: Value) -> String {
    let (depth, around) = (plan.levels.len(), &program.summary.context(index).loops);
    let why = match (program.levels.iter().position(|level| *level == index), plan.carried) {
        (Some(level), _) if level < depth.min(program.nest.vouched) => {
            return "loop is parallel, on the author's word".to_owned();
        }
        (Some(level), _) if level < depth => return "loop is parallel".to_owned(),
        _ if program.nest.serial => "it is in a `serial` block",
        _ if !program.levels[..depth].starts_with(around) => "so does a loop around it",
        (Some(_), Some(array)) => {
            &format!("its iterations may share an element of `{}`", program.nest.arrays[array.0].name)
        }
        (Some(_), None) => "it is empty, or little is known of its bounds",
        (None, _) => match program.obstacle {
            Some((obstructed, why)) if obstructed == index => why,
            _ => "it has a `break`, or statements follow it",
        },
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

fn why_alone(program: &Program, plan: &Plan) -> &'static str {
    let (nest, accesses) = (&program.nest, &program.summary.accesses);
    let is_grid = |access: &crate::analysis::Access| matches!(nest.arrays[access.array.0].rank, 2 | 3);
    let reasons = [
        (!nest.accumulators.is_empty(), "the host waits for its results"),
        (!plan.checks.is_empty(), "it has checks"),
        (accesses.iter().any(|access| access.atomic.is_some()), "it has atomics"),
        (!accesses.iter().filter(|access| access.writes).all(is_grid), "it writes an array that is neither 2D nor 3D"),
        (plan.levels.len() < program.summary.loops.len(), "a loop in it runs in order"),
        (
            program.formula.is_none(),
            "it has jumps, varying bounds, elements of several parts, or indices that are not linear",
        ),
        (plan.places.is_none(), "only its conditions or the author's word keep its accesses in range and apart"),
    ];
    let reason = reasons.into_iter().find(|(applies, _)| *applies);
    reason.map_or(
        "an access is neither in a table nor a small, constant distance from the cell that it writes",
        |(_, why)| why,
    )
}
