//! Finds the rows of a 1D array that a nest indexes as a grid, as in `a[i * m + j]`.

use super::stage::Use;
use crate::analysis::{MAX_LEVELS, Subscript};
use crate::decline::Decline;
use crate::plan::Detour;

/// In a nest of one loop, a smaller step than this picks elements out of a line, and does not walk down a column.
const MIN_COLUMN_STEP: i128 = 8;

/// Gives the `uses` of a 1D array an axis for each of its strides, and returns the shape that it then has. The
/// elements after the last whole layer are outside that shape.
///
/// `None` if the array is no more than a line. The nest has `depth` levels.
pub(super) fn delinearise(uses: &mut [&mut Use], length: usize, depth: usize) -> Result<Option<Vec<usize>>, Decline> {
    let steps = uses.iter().flat_map(|it| it.map.subscripts[0].steps);
    let mut strides: Vec<i128> = steps.chain([1]).filter(|step| *step != 0).collect();
    strides.sort_by(|a, b| b.cmp(a));
    strides.dedup();
    let are_nested = strides.windows(2).all(|pair| pair[1] > 0 && pair[0] % pair[1] == 0);
    if !(2..=3).contains(&strides.len()) || !are_nested || depth == 1 && strides[0] < MIN_COLUMN_STEP {
        return Ok(None);
    }
    let outer = [length as i128].into_iter().chain(strides.iter().copied());
    let shape: Vec<usize> = outer.zip(&strides).map(|(outer, stride)| (outer / stride) as usize).collect();
    for access in uses {
        let site = access.site;
        split(access, &strides, &shape).ok_or(Decline::at(site, "has a flat index that leaves its row"))?;
    }
    Ok(Some(shape))
}

/// Splits a flat index into one for each stride. `None` unless each is in range wherever the access matters.
fn split(access: &mut Use, strides: &[i128], shape: &[usize]) -> Option<()> {
    let (flat, course) = (access.map.subscripts[0].clone(), &mut access.course);
    let axis_of = |level: usize| strides.iter().position(|stride| *stride == flat.steps[level]);
    let first_term = |level: usize| {
        let first = course.reached[level].low;
        flat.steps[level].checked_mul(first)?.checked_add(course.detour(0, level, first))
    };
    let mut first_element = (0..MAX_LEVELS).try_fold(flat.offset, |sum, level| sum.checked_add(first_term(level)?))?;
    for Detour { axis, level, by, .. } in &mut course.detours {
        *axis = axis_of(*level).filter(|axis| *by % strides[*axis] == 0)?;
        *by /= strides[*axis];
    }

    access.map.subscripts.clear();
    for (axis, (stride, extent)) in strides.iter().zip(shape).enumerate() {
        let mut subscript = Subscript { offset: first_element.div_euclid(*stride), ..Subscript::default() };
        first_element = first_element.rem_euclid(*stride);
        let mut extremes = vec![subscript.offset];
        let mut levels = (0..MAX_LEVELS).filter(|level| axis_of(*level) == Some(axis));
        if let Some(level) = levels.next() {
            let (values, detour) = (course.reached[level], |at: i128| course.detour(axis, level, at));
            subscript.steps[level] = 1;
            subscript.offset -= values.low + detour(values.low);
            // The index rises except at its detours, so its extremes are at a detour, or the first or last other value.
            let straight = || (values.low..=values.high).filter(|at| detour(*at) == 0);
            let bent = course.detours.iter().filter(|it| it.level == level).map(|it| it.at);
            let candidates = bent.chain(straight().next()).chain(straight().next_back());
            extremes.extend(candidates.map(|at| subscript.offset + at + detour(at)));
        }
        if levels.next().is_some() || extremes.iter().any(|index| !(0..*extent as i128).contains(index)) {
            return None;
        }
        access.map.subscripts.push(subscript);
    }
    Some(())
}
