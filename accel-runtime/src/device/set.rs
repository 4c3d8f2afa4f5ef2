//! Sets of devices.

/// A set with a bit for each device's number. It iterates over those numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DeviceSet(pub(crate) u64);

impl DeviceSet {
    pub(crate) fn only(number: usize) -> DeviceSet {
        DeviceSet(1 << number)
    }

    pub(crate) fn without(self, number: usize) -> DeviceSet {
        DeviceSet(self.0 & !DeviceSet::only(number).0)
    }

    pub(crate) fn has(self, number: usize) -> bool {
        self != self.without(number)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Iterator for DeviceSet {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let number = (!self.is_empty()).then_some(self.0.trailing_zeros() as usize)?;
        *self = self.without(number);
        Some(number)
    }
}
