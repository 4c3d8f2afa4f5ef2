//! The host memory that is registered with the driver. No byte is ever registered twice.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{driver, stats};

struct Registration {
    end: usize,
    /// How many pinned arrays overlap the registration. They share an allocation, so each keeps all of it alive.
    users: usize,
}

/// Disjoint registrations, by their first bytes.
#[derive(Default)]
pub(crate) struct Pins(BTreeMap<usize, Registration>);

impl Pins {
    fn overlapping(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let earlier = self.0.range(..range.end).rev().map(|(start, registration)| *start..registration.end);
        let mut found: Vec<Range<usize>> = earlier.take_while(|registered| registered.end > range.start).collect();
        found.reverse();
        found
    }

    /// Whether a registration starts or ends inside `range`.
    pub(crate) fn cuts(&self, range: &Range<usize>) -> bool {
        self.overlapping(range).iter().any(|registered| registered.start > range.start || registered.end < range.end)
    }

    /// Pins all of `range`, or else, if the driver refuses a part, none of it.
    ///
    /// # Safety
    /// The range stays allocated until it is unpinned.
    pub(crate) unsafe fn pin(&mut self, range: &Range<usize>) -> bool {
        let mut next = range.start;
        let mut complete = true;
        for registered in self.overlapping(range).into_iter().chain(std::iter::once(range.end..range.end)) {
            if complete && next < registered.start {
                // SAFETY: this is a part of the range, which the caller keeps allocated until it is unpinned.
                complete = unsafe { driver::register(next, registered.start - next) };
                if complete {
                    stats::PINNED_BYTES.add(registered.start - next);
                    self.0.insert(next, Registration { end: registered.start, users: 0 });
                }
            }
            next = registered.end;
        }
        for registered in self.overlapping(range) {
            self.0.entry(registered.start).and_modify(|registration| registration.users += 1);
        }
        if !complete {
            self.unpin(range);
        }
        complete
    }

    /// Undoes `pin`, and unregisters what no other array uses. The caller's own copies must have ended.
    pub(crate) fn unpin(&mut self, range: &Range<usize>) {
        for registered in self.overlapping(range) {
            let registration = self.0.get_mut(&registered.start).expect("it was just found");
            registration.users -= 1;
            if registration.users == 0 {
                self.0.remove(&registered.start);
                unregister(registered);
            }
        }
    }

    /// The end of the registration that holds a pinned byte. The driver lets no copy cross it.
    pub(super) fn boundary_after(&self, address: usize) -> usize {
        self.0.range(..=address).next_back().expect("the byte is pinned").1.end
    }

    pub(crate) fn release_all(self) {
        self.0.into_iter().for_each(|(start, registration)| unregister(start..registration.end));
    }
}

fn unregister(range: Range<usize>) {
    stats::PINNED_BYTES.subtract(range.len());
    driver::unregister(range.start);
}
