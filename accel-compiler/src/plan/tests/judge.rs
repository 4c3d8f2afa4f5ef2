//! Compares the plan of a launch with its trace.

use std::collections::{HashMap, HashSet};
use std::iter::repeat;

use super::pairwise::{Groups, groups_are_judged_as_their_pairs};
use super::run::{Launch, Touch, Trace, run};
use crate::analysis::{Program, Ranges, Subscript, Witness};
use crate::ir::{ArrayId, Inst};
use crate::plan::{Level, Plan, Premise};
use crate::section::Section;

/// Each level of a formula is tried in this many of its first iterations, and in its last.
const MAX_OFFSETS: usize = 12;

/// What kind of launch it was.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    /// How many levels run in parallel. `None` if the launch was refused.
    pub(super) depth: Option<usize>,
    /// Whether the launch was refused, though its iterations are independent.
    pub(super) is_missed: bool,
    pub(super) has_independent_loop: bool,
    pub(super) stores: usize,
    pub(super) is_checked: bool,
    pub(super) fails: bool,
    pub(super) overwrites: bool,
    /// How many accesses took a detour.
    pub(super) detours: usize,
    pub(super) groups: Groups,
}

macro_rules! ensure {
    ($condition:expr, $($fault:tt)*) => {
        if !$condition {
            return Err(format!($($fault)*));
        }
    };
}

/// Plans and runs a launch. The error says what the plan claims that the run shows to be false.
pub(super) fn judge(program: &Program, launch: &Launch) -> Result<Verdict, String> {
    // The nest has only the arrays that it touches, and the extents that it measures follow the other words.
    let notes = &program.nest.notes;
    let measures = notes.measured.iter().map(|[array, axis]| launch.shapes[*array][*axis] as u64);
    let words = Vec::from_iter(launch.words.into_iter().chain(measures));
    let launch = &Launch {
        shapes: notes.leaves.iter().map(|[array, _]| launch.shapes[*array].clone()).collect(),
        ..launch.clone()
    };
    let shapes: Vec<&[usize]> = launch.shapes.iter().map(Vec::as_slice).collect();
    let scalars = program.nest.gather_scalars(&words, |array| shapes[array.0]);
    let plan = Plan::new(program, &scalars, &shapes);
    let depth = plan.as_ref().map_or(0, |plan| plan.levels.len());
    let trace = run(&program.nest, launch, &scalars, &program.levels[..depth]);
    let ranges = Ranges::new(program, Some(&scalars));
    values_are_in_their_ranges(&ranges, &trace)?;
    let groups = groups_are_judged_as_their_pairs(program, &ranges)?;
    witnessed_meetings_happen(program, &scalars, launch)?;
    let Ok(plan) = plan else {
        let rows = run(&program.nest, launch, &scalars, &program.levels[..1]);
        let is_clean = rows.is_complete && rows.failures.is_empty();
        let is_missed = is_clean && iterations_are_independent(program, &[], &rows).is_ok();
        return Ok(Verdict { groups, is_missed, ..Verdict::default() });
    };
    for premise in &plan.premises {
        if !premise_holds(program, premise, launch)? {
            return Ok(Verdict { groups, ..Verdict::default() });
        }
    }
    if let Some(estimate) = crate::plan::Estimator::new(program).estimate(&words, |array| shapes[array.0]) {
        let is_counted = plan.levels.first().is_none_or(|outermost| outermost.count == estimate.iterations);
        // A plan knows nothing of a bound that divides by zero.
        let is_bound = estimate.work >= plan.work || !plan.checks.is_empty();
        ensure!(is_counted && is_bound, "{estimate:?} does not fit the plan");
    }

    for site in &trace.failures {
        ensure!(plan.checks.contains(site), "{site} fails, and has no check");
    }
    let stores = trace.touches.iter().filter(|touch| is_store(program, touch)).count();
    ensure!(depth > 0 || stores == 0, "it stores, and is planned as idle");
    levels_cover_their_loops(program, &plan, &trace)?;
    iterations_are_independent(program, &plan.levels, &trace)?;
    for index in &plan.independent_loops {
        let mut steps = run(&program.nest, launch, &scalars, &[&program.levels[..depth], &[*index]].concat());
        steps.touches.retain(|touch| touch.iteration.len() > depth);
        iterations_are_independent(program, &[], &steps)?;
    }
    let overwrites = footprints_cover_the_touches(program, &plan, &trace)?;
    maps_are_in_range_and_apart(program, &plan, &shapes)?;
    let detours = courses_lead_to_the_touches(program, &plan, &trace)?;
    let (is_checked, fails) = (!plan.checks.is_empty(), !trace.failures.is_empty());
    let has_independent_loop = !plan.independent_loops.is_empty();
    let (depth, is_missed) = (Some(depth), false);
    Ok(Verdict { depth, is_missed, has_independent_loop, stores, is_checked, fails, overwrites, detours, groups })
}

fn is_store(program: &Program, touch: &Touch) -> bool {
    matches!(program.nest.inst(touch.site), Inst::Store(..))
}

fn is_atomic(program: &Program, touch: &Touch) -> bool {
    matches!(program.nest.inst(touch.site), Inst::Store(.., Some(_)))
}

/// Whether a premise holds of the launch's data. The host's test and the device's inspection must agree on that.
fn premise_holds(program: &Program, premise: &Premise, launch: &Launch) -> Result<bool, String> {
    let element = |index: usize| launch.contents(index.min(premise.indices.end - 1)) as i64;
    let holds = premise.indices.clone().all(|index| premise.allows(element(index), element(index + 1)));
    let own = Launch { shapes: vec![launch.shapes[premise.array.0].clone()], ..launch.clone() };
    let trace = run(&crate::pipeline::inspection(program, premise.array).nest, &own, &premise.words(), &[]);
    ensure!(trace.failures.is_empty() == holds, "its inspection does not find that {premise:?} is {holds}");
    Ok(holds)
}

/// What an error calls a race must be one, unless the plain program panics.
fn witnessed_meetings_happen(program: &Program, scalars: &[u64], launch: &Launch) -> Result<(), String> {
    let (trace, accesses) = (run(&program.nest, launch, scalars, &program.levels[..1]), &program.summary.accesses);
    if !trace.is_complete || !trace.failures.is_empty() {
        return Ok(());
    }
    let witness = Witness::new(program, Some(scalars));
    let pairs = accesses.iter().flat_map(|store| accesses.iter().map(move |other| [store, other]));
    for pair in pairs.filter(|pair| pair[0].writes && pair[0].array == pair[1].array && witness.saw_meeting(*pair)) {
        let [first, second] = pair.map(|access| trace.touches.iter().filter(move |touch| touch.site == access.site));
        let meets = |own: &Touch| second.clone().any(|it| it.cell == own.cell && it.iteration != own.iteration);
        ensure!(first.into_iter().any(meets), "{} and {} are seen to meet, and never do", pair[0].site, pair[1].site);
    }
    Ok(())
}

fn values_are_in_their_ranges(ranges: &Ranges, trace: &Trace) -> Result<(), String> {
    let mut spans = HashMap::new();
    for &(value, result) in &trace.results {
        let span =
            spans.entry(value).or_insert_with(|| ranges.known_at(value).map(|known| ranges.bounds(value, known)));
        ensure!(span.is_some_and(|span| span.contains(result)), "{value} is {result}, outside {span:?}");
    }
    Ok(())
}

/// A kernel tests the bounds of a level only if they vary, and goes past its count only if it is ragged.
fn levels_cover_their_loops(program: &Program, plan: &Plan, trace: &Trace) -> Result<(), String> {
    for (index, level) in program.levels.iter().zip(&plan.levels) {
        for &(_, start, count) in trace.loops.iter().filter(|(own, ..)| own == index) {
            let is_covered = match program.summary.loops[index].is_uniform {
                true => (start, count) == (level.start, level.count.into()),
                false => count <= level.count.into() || program.ragged.contains_key(index),
            };
            ensure!(is_covered, "{index} takes {count} values from {start}, but is planned as {level:?}");
        }
    }
    Ok(())
}

fn iterations_are_independent(program: &Program, levels: &[Level], trace: &Trace) -> Result<(), String> {
    let mut by_cell: HashMap<_, Vec<&Touch>> = HashMap::new();
    trace.touches.iter().for_each(|touch| by_cell.entry((touch.array, &touch.cell)).or_default().push(touch));
    for touches in by_cell.values() {
        let is_plain = |touch: &&&Touch| is_store(program, touch) && !is_atomic(program, touch);
        let write = touches.iter().find(is_plain).or(touches.iter().find(|touch| is_store(program, touch)));
        let Some(write) = write.filter(|_| !touches.iter().all(|touch| is_atomic(program, touch))) else { continue };
        for other in touches {
            // Every thread of an inner level repeats what comes before that level.
            let is_repeated = levels.iter().skip(other.iteration.len()).any(|level| level.count > 1);
            ensure!(
                write.iteration.starts_with(&other.iteration) && !is_repeated,
                "{} in {:?} and {} in {:?} meet at {:?}",
                write.site,
                write.iteration,
                other.site,
                other.iteration,
                write.cell
            );
        }
    }
    Ok(())
}

/// Checks that the footprints cover each touch, and says whether some section is overwritten in full.
fn footprints_cover_the_touches(program: &Program, plan: &Plan, trace: &Trace) -> Result<bool, String> {
    let is_needed =
        |array: ArrayId, part: &Section| plan.footprints[array.0].needed.is_some_and(|all| all.contains(part));
    let mut set = HashSet::new();
    for touch @ Touch { site, array, cell, .. } in &trace.touches {
        let point: Section = cell.iter().map(|index| *index..index + 1).collect();
        if is_store(program, touch) {
            let is_listed = plan.footprints[array.0].written.iter().any(|written| written.contains(&point));
            ensure!(is_listed, "{site} writes {cell:?}, outside {:?}", plan.footprints);
        }
        if is_store(program, touch) && !is_atomic(program, touch) {
            set.insert((array, cell));
        }
        ensure!(set.contains(&(array, cell)) || is_needed(*array, &point), "{site} reads {cell:?}, which is stale");
    }
    let mut overwrites = false;
    let boxes = plan.footprints.iter().take(1).flat_map(|footprint| footprint.written.iter());
    for written in boxes.filter(|written| trace.is_complete && !is_needed(ArrayId(0), written)) {
        let is_inside = |cell: &[usize]| written.ranges().zip(cell).all(|(range, index)| range.contains(index));
        let count = set.iter().filter(|(_, cell)| is_inside(cell)).count();
        ensure!(count == written.len(), "only {count} cells of {written:?} are written");
        overwrites = true;
    }
    Ok(overwrites)
}

/// Checks that each touch is where its map and its course lead, and counts the indices that took a detour.
fn courses_lead_to_the_touches(program: &Program, plan: &Plan, trace: &Trace) -> Result<usize, String> {
    let (Ok(formula), Ok(maps)) = (&program.formula, &plan.maps) else { return Ok(0) };
    let mut detours = 0;
    for Touch { site, cell, iteration, .. } in trace.touches.iter().filter(|it| it.iteration.len() == plan.levels.len())
    {
        let id = formula.accesses.iter().position(|sites| sites.contains(site)).ok_or(format!("{site} has no map"))?;
        let course = &maps.courses[id];
        let is_reached = course.reached.iter().zip(iteration).all(|(values, at)| values.contains(*at));
        ensure!(is_reached, "{site} runs in {iteration:?}, outside {course:?}");
        for (axis, (Subscript { steps, offset }, index)) in maps.list[id].subscripts.iter().zip(cell).enumerate() {
            let straight = offset + steps.iter().zip(iteration).map(|(step, at)| step * at).sum::<i128>();
            let detour: i128 = iteration.iter().enumerate().map(|(level, at)| course.detour(axis, level, *at)).sum();
            // A map is true modulo the size of an index.
            let expected = (straight + detour) as usize;
            ensure!(expected == *index, "{site} reaches {cell:?} in {iteration:?}, off {course:?}");
            detours += usize::from(detour != 0);
        }
    }
    Ok(detours)
}

/// A formula uses its maps at every point of the levels' box, whatever the conditions.
fn maps_are_in_range_and_apart(program: &Program, plan: &Plan, shapes: &[&[usize]]) -> Result<(), String> {
    let (Ok(formula), Ok(maps)) = (&program.formula, &plan.maps) else { return Ok(()) };
    let mut points = vec![Vec::new()];
    for level in &plan.levels {
        let offsets = (0..level.count).take(MAX_OFFSETS).chain([level.count - 1]);
        let numbers = offsets.map(|offset| level.start + i128::from(offset));
        points = numbers.flat_map(|number| points.iter().map(move |outer| [&outer[..], &[number]].concat())).collect();
    }
    let mut users = HashMap::new();
    for (point, (id, map)) in points.iter().flat_map(|point| repeat(point).zip(maps.list.iter().enumerate())) {
        let index = |Subscript { steps, offset }: &Subscript<i128>| {
            offset + steps.iter().zip(point).map(|(step, number)| step * number).sum::<i128>()
        };
        let cell: Vec<i128> = map.subscripts.iter().map(index).collect();
        let is_inside =
            cell.iter().zip(shapes[map.array.0]).all(|(index, extent)| (0..*extent as i128).contains(index));
        let is_stored = formula.stores.iter().any(|(written, _)| *written == id);
        ensure!(is_inside || (maps.stray_load.is_some() && !is_stored), "the formula reaches {cell:?}");
        let (first, is_shared, is_written) = users.entry((map.array, cell)).or_insert((point, false, false));
        *is_shared |= *first != point;
        *is_written |= is_stored;
        ensure!(!(*is_shared && *is_written), "the formula's iteration {point:?} meets another");
    }
    Ok(())
}
