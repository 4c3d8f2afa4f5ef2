//! Chooses the form of a nest that a launch runs. Each is planned like any nest, and used only if that plan is better.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analysis::Program;
use crate::ir::{Nest, Stmt, Value, walk};
use crate::plan::{Plan, Trips};
use crate::rewrite;
use crate::schedule::{Axes, Capacity, Form, PassedOver, Variant};

/// A launch with fewer accesses than this does not repay a second plan.
const MIN_REWRITTEN_WORK: u64 = 1 << 14;
/// A launch with fewer accesses than this does not repay several kernels.
const MIN_DISTRIBUTED_WORK: u64 = 1 << 16;
/// A launch with fewer accesses than this does not repay a kernel for the sizes of its inner loops.
const MIN_UNROLLED_WORK: u64 = 1 << 20;
/// A thread takes this many steps of a loop within seconds.
const MAX_AWAITED_STEPS: u64 = 1 << 24;

/// A launch of a nest as it was written, or of one of its parts.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) program: &'a Program,
    pub(crate) plan: &'a Plan,
    pub(crate) words: &'a [u64],
    pub(crate) shapes: &'a [&'a [usize]],
    pub(crate) axes: &'a [Axes],
    pub(crate) capacity: Capacity,
    /// Verifies and analyses the nest that the named stage has made.
    pub(crate) analyse: fn(&str, Nest) -> Arc<Program>,
}

/// How one kernel runs a launch, or a part of one.
pub(crate) struct Chosen {
    /// The form or the part that the kernel runs, with its plan. `None` if it runs the whole nest as written.
    pub(crate) rewritten: Option<(Arc<Program>, Plan)>,
    pub(crate) variant: Variant,
    /// The schedules that declined the launch, with their reasons.
    pub(crate) passed_over: Vec<PassedOver>,
}

impl Written<'_> {
    /// The best form, and its schedule.
    pub(crate) fn choose(&self) -> Chosen {
        let (form, rewritten) = self.better_form().unzip();
        let (program, plan) = rewritten.as_ref().map_or((self.program, self.plan), |(program, plan)| (program, plan));
        let (mut variant, passed_over) = Variant::new(program, plan, self.shapes, self.axes, self.capacity);
        variant.form = form.unwrap_or(Form::Written);
        Chosen { rewritten, variant, passed_over }
    }

    /// The first other form that the guards accept and that gains, with its plan.
    fn better_form(&self) -> Option<(Form, (Arc<Program>, Plan))> {
        let program = self.may_rewrite().then_some(self.program)?;
        let forms = program.forms.get_or_init(|| self.forms()).iter().zip(FORMS);
        let mut forms = self.unrolled().into_iter().chain(forms.filter_map(|(own, form)| Some((form, own.clone()?))));
        forms.find_map(|(form, own)| self.plan_of(&form, &own).map(|plan| (form, (own, plan))))
    }

    /// Cuts the launch into parts that run one after the other, if `variant` gives each iteration one long thread and
    /// some part gets a better schedule.
    pub(crate) fn parts(&self, variant: &Variant) -> Option<Vec<Chosen>> {
        let Written { program, plan, analyse, .. } = *self;
        let (nest, depth) = (&program.nest, plan.levels.len());
        let is_plain = plan.checks.is_empty() && nest.accumulators.is_empty();
        if !self.may_rewrite() || plan.work < MIN_DISTRIBUTED_WORK || !is_plain || !variant.is_by_threads(depth) {
            return None;
        }
        let planned = |nest: Nest| {
            let part = analyse("distribution", nest);
            self.guards(&part).filter(|plan| plan.checks.is_empty()).map(|plan| (part, plan))
        };
        let parts: Vec<_> = rewrite::distribute(program, depth)?.into_iter().map(planned).collect::<Option<_>>()?;
        let choose = |(number, (part, plan)): (usize, (Arc<Program>, Plan))| {
            let mut chosen = Written { program: &part, plan: &plan, ..*self }.choose();
            chosen.variant.part = Some([depth, number]);
            chosen.rewritten.get_or_insert((part, plan));
            chosen
        };
        let parts: Vec<Chosen> =
            parts.into_iter().enumerate().filter(|(_, (_, plan))| !plan.is_idle()).map(choose).collect();
        parts.iter().any(|part| !part.variant.is_by_threads(depth)).then_some(parts)
    }

    fn may_rewrite(&self) -> bool {
        let Written { program, plan, .. } = *self;
        let has_inner_loop = program.summary.loops.len() > plan.levels.len();
        // What the author vouches for is the loop as it was written.
        let is_free = program.nest.vouched == 0 && !program.nest.serial && !program.nest.is_rigid();
        plan.possible_work >= MIN_REWRITTEN_WORK && has_inner_loop && is_free
    }

    /// The nest in each of the [`FORMS`], or `None` where a form does not apply.
    fn forms(&self) -> [Option<Arc<Program>>; 5] {
        let Written { program, analyse, .. } = *self;
        let forward =
            |program: &Program, may_hoist| rewrite::forward(program, may_hoist).map(|nest| analyse("forwarding", nest));
        let interchanged = rewrite::interchange(program).map(|nest| analyse("interchange", nest));
        let forwarded = forward(program, true);
        let base = forwarded.as_deref().unwrap_or(program);
        let widened = rewrite::rectangle(base).map(|nest| analyse("widening", nest));
        let folded = rewrite::fold_extremes(&base.nest).map(|nest| analyse("folding", nest));
        let lifted = rewrite::lift_loads(base).map(|nest| analyse("lifting", nest));
        // The interchanged form hoists no load. One that entered a loop and then left another would pass for being in
        // place, though it had lost its condition.
        [interchanged.map(|form| forward(&form, false).unwrap_or(form)), widened, folded, lifted, forwarded]
    }

    fn unrolled(&self) -> Option<(Form, Arc<Program>)> {
        let Written { program, plan, analyse, .. } = *self;
        let levels = &program.levels[..plan.levels.len()];
        if plan.work < MIN_UNROLLED_WORK || !plan.checks.is_empty() || !rewrite::has_window(program, levels) {
            return None;
        }
        let bounds = |(index, Trips { most, start }): (&Value, &Trips)| Some((*index, start.zip(*most)?));
        let inner = plan.trips.iter().filter(|(index, _)| !levels.contains(index));
        let loops: BTreeMap<_, _> = inner.map(bounds).collect::<Option<_>>()?;
        let nest = rewrite::unroll(&program.nest, &loops).filter(|_| levels.len() == program.levels.len())?;
        Some((Form::Unrolled(loops.into_values().collect()), analyse("unrolling", nest)))
    }

    /// The plan of another form, if the guards accept it.
    fn guards(&self, own: &Program) -> Option<Plan> {
        let Written { program, words, shapes, .. } = *self;
        // A plan is reused whatever the unplanned scalars are. So the form must plan no others, as it would if a stored
        // value had become an index.
        let planned = program.planned_words();
        own.planned_words().iter().all(|word| planned.contains(word)).then_some(())?;
        let plan = Plan::new(own, &program.nest.gather_scalars(words, |array| shapes[array.0]), shapes).ok()?;
        plan.rests_on(&self.plan.premises).then_some(plan)
    }

    /// The plan of another form, if the guards accept it and it gains on the nest as written.
    fn plan_of(&self, form: &Form, own: &Program) -> Option<Plan> {
        let (Written { program, shapes, axes, .. }, plan) = (*self, self.guards(own)?);
        // An access that has left its loop must not fail where the loop is empty.
        let is_in_place = |site: &Value| {
            let loops = |program: &Program, site: Value| program.summary.context(site).loops.len();
            loops(own, *site) >= loops(program, own.nest.original(*site))
        };
        let (depth, former) = (plan.levels.len(), self.plan.levels.len());
        let variant = || Variant::new(own, &plan, shapes, axes, self.capacity).0;
        let gains = match form {
            Form::Interchanged => depth > former && !may_outlast_failure(own, &plan),
            Form::Widened => depth == former && self.plan.checks.is_empty() && variant().is_product(),
            Form::Folded => depth == former && variant().folds_in_any_order(own),
            Form::Lifted => depth == former && plan.checks.is_empty() && variant().is_by_threads(depth),
            Form::Unrolled(_) => depth == former && variant().has_tiles(),
            Form::Forwarded | Form::Written => depth >= former,
        };
        // A part has nowhere to report a failure.
        let is_whole = program.nest.notes.originals.is_empty();
        // The first failure comes from a replay of the nest as it was written, or else from the form's own order.
        let finds_first_failure = || match own.can_replay(&plan.checks) {
            true => plan.checks.is_empty() || program.can_replay(&self.plan.checks),
            false => *form != Form::Interchanged,
        };
        (gains && plan.checks.iter().all(|site| is_whole && is_in_place(site)) && finds_first_failure()).then_some(plan)
    }
}

/// The forms that do not depend on a launch's sizes, the best first.
const FORMS: [Form; 5] = [Form::Interchanged, Form::Widened, Form::Folded, Form::Lifted, Form::Forwarded];

/// Whether a thread could stay in an inner loop long after another has failed a check.
///
/// A loop that was around a level ended at the first failure.
/// Moved inside that level, it ends early only in the threads that fail.
fn may_outlast_failure(program: &Program, plan: &Plan) -> bool {
    if plan.checks.is_empty() {
        return false;
    }
    let mut has_open_loop = false;
    walk(&program.nest.body, &mut |stmt| match stmt {
        Stmt::For(range) if !program.levels[..plan.levels.len()].contains(&range.index) => {
            let is_short = plan.trips[&range.index].most.is_some_and(|most| most <= MAX_AWAITED_STEPS);
            has_open_loop |= !is_short && !program.walks_an_array(range);
        }
        _ => {}
    });
    has_open_loop
}
