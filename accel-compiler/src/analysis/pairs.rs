//! Tests every pair from two lists without visiting each, by asking about whole groups of neighbours.

use smallvec::SmallVec;

/// A group that fails as a whole is cut into this many parts.
const PARTS: usize = 4;
/// Up to this many pairs are asked about one by one, as a doubt about them all would cost more than a yes saves.
const FEW_PAIRS: usize = 8;

/// An item for each member of a group. It is held inline, as most groups are small and are judged for each new size.
pub(crate) type Group<T> = SmallVec<[T; PARTS]>;

/// The least pair that fails, of one number from each list.
///
/// `all_pass` is exact for one pair. For longer lists it may say no in doubt, and is then asked about their parts.
/// So that it seldom doubts, `key` must bring together the numbers that are alike.
pub(crate) fn first_failing_pair<K: Ord>(
    mut lists: [Group<usize>; 2],
    key: impl Fn(usize) -> K,
    all_pass: impl Fn([&[usize]; 2]) -> bool,
) -> Option<[usize; 2]> {
    let all_pass =
        |groups: [&[usize]; 2]| !(2..=FEW_PAIRS).contains(&(groups[0].len() * groups[1].len())) && all_pass(groups);
    if lists.iter().any(Group::is_empty) || all_pass([&lists[0], &lists[1]]) {
        return None;
    }
    lists.iter_mut().filter(|list| list.len() > PARTS).for_each(|list| list.sort_by_cached_key(|number| key(*number)));
    let mut found = None;
    search_parts([&lists[0], &lists[1]], &all_pass, &mut found);
    found
}

/// Lowers `found` to the least pair that fails.
/// The groups have failed as a whole, and their least pair comes before `found`.
fn search_parts(groups: [&[usize]; 2], all_pass: &impl Fn([&[usize]; 2]) -> bool, found: &mut Option<[usize; 2]>) {
    if let [&[first], &[second]] = groups {
        *found = Some([first, second]);
        return;
    }
    let [firsts, seconds] = groups.map(|group| {
        let parts = group.chunks(group.len().div_ceil(PARTS));
        let mut parts: Group<_> = parts.map(|part| (part.iter().copied().fold(usize::MAX, usize::min), part)).collect();
        parts.sort_by_key(|(least, _)| *least);
        parts
    });
    for (least_first, first) in firsts {
        for &(least_second, second) in &seconds {
            if found.is_none_or(|found| [least_first, least_second] < found) && !all_pass([first, second]) {
                search_parts([first, second], all_pass, found);
            }
        }
    }
}
