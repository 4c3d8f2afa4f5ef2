//! Binds the access maps of a formula to one launch, and proves that the formula can serve it.
//!
//! A formula uses each of its maps in every iteration, whatever the conditions around the accesses.

use super::Course;
use crate::analysis::{AccessMap, Affine, Known, NOT_AFFINE, Ranges, Subscript};
use crate::decline::Decline;
use crate::ir::Value;

#[derive(Debug)]
pub(crate) struct BoundMaps {
    /// Each map of the formula, with this launch's numbers.
    pub(crate) list: Vec<AccessMap<i128>>,
    /// The course of each map.
    pub(crate) courses: Vec<Course>,
    /// The first access that has bends or is to a part of a cell, and a phrase that says which.
    pub(crate) irregular: Option<(Value, &'static str)>,
    /// An access that is irregular, or a load whose map leaves the array where a condition discards the value. A
    /// schedule that takes the maps as they are must then decline.
    pub(crate) stray_load: Option<Value>,
}

impl BoundMaps {
    /// Binds the maps for a launch that runs `depth` levels in parallel, and has these `checks`.
    pub(super) fn new(ranges: &Ranges, shapes: &[&[usize]], depth: usize, checks: &[Value]) -> Result<Self, Decline> {
        let (program, anywhere) = (ranges.program, Known::default());
        let formula = program.formula.as_ref().map_err(Decline::clone)?;
        if let Some(site) = checks.first() {
            return Err(Decline::at(*site, "needs a check"));
        }
        if let Some(index) = program.levels.get(depth) {
            return Err(Decline::at(*index, "has a loop that runs in order"));
        }
        if let Some(value) = formula.widened.iter().find(|value| !ranges.never_wraps(**value, &anywhere)) {
            return Err(Decline::at(*value, "computes an index in a type that it may overflow"));
        }
        let irregular = formula.first_irregular(&program.nest);
        let mut bound =
            BoundMaps { list: Vec::new(), courses: Vec::new(), irregular, stray_load: irregular.map(|(site, _)| site) };
        for (id, (map, &site)) in formula.maps.iter().zip(&formula.sites).enumerate() {
            let unknown = || Decline::at(site, "has an index whose range cannot be computed");
            let mut map = map.bind(|poly| ranges.value_of(poly)).ok_or_else(unknown)?;
            let is_stored = formula.stores.binary_search_by_key(&id, |(stored, _)| *stored).is_ok();
            // A store that a condition skips keeps the element's value, so it matters in every iteration.
            let mut course = Course::new(ranges, if is_stored { &[] } else { &formula.accesses[id] });
            for bend in &formula.bends[id] {
                course.follow(ranges, bend, &mut map).ok_or(Decline::at(site, NOT_AFFINE))?;
            }
            bound.courses.push(course);
            for (Subscript { steps, offset }, extent) in map.subscripts.iter().zip(shapes[map.array.0]) {
                let steps = program.levels.iter().copied().zip(*steps).filter(|(_, step)| *step != 0).collect();
                let form = Affine { steps, offset: *offset };
                let span = anywhere.span(&form, ranges).ok_or_else(unknown)?;
                if span.low < 0 || span.high >= *extent as i128 {
                    if is_stored || form.steps.is_empty() {
                        return Err(Decline::at(site, "is kept in range only by a condition"));
                    }
                    bound.stray_load.get_or_insert(site);
                }
            }
            bound.list.push(map);
        }
        match ranges.first_conflict(|pairs| ranges.independent_everywhere(&program.levels, pairs)) {
            Some([store, _]) => {
                Err(Decline::at(store.site, "is kept from other iterations only by a condition or the author's word"))
            }
            None => Ok(bound),
        }
    }
}
