//! Finds the first difference between the values of the device and those of the host.

use accel_compiler::ir::Type;

/// An inexact result may be off by this many units in the last place of the largest value in its array or total.
const TOLERANCE_ULPS: f64 = 4096.0;

/// How two lists of scalars are compared.
pub(super) struct Comparison {
    pub(super) ty: Type,
    /// For inexact floats, the type in whose units of the last place they may differ.
    pub(super) precision: Option<Type>,
    pub(super) ignores_sign_of_zero: bool,
}

impl Comparison {
    /// The position of the first difference, and a text that gives both values.
    pub(super) fn first_difference(
        &self,
        device: impl Iterator<Item = u64>,
        host: impl Iterator<Item = u64> + Clone,
    ) -> Option<(usize, String)> {
        let ty = self.ty;
        let largest =
            || host.clone().map(|word| ty.float_value(word).abs()).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let epsilon = |precision: Type| if precision == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let tolerance = self.precision.map(|precision| largest() * epsilon(precision) * TOLERANCE_ULPS);
        let agree = |a: u64, b: u64| {
            let (x, y) = (ty.float_value(a), ty.float_value(b));
            let is_near = tolerance.is_some_and(|tolerance| (x - y).abs() <= tolerance);
            a == b || ty.is_float() && (x.is_nan() && y.is_nan() || self.ignores_sign_of_zero && x == y || is_near)
        };
        let mut differences = device.zip(host.clone()).enumerate().filter(|(_, (a, b))| !agree(*a, *b));
        let (position, (device, host)) = differences.next()?;
        let others = match differences.count() {
            0 => String::new(),
            count => format!(" ({count} more differ)"),
        };
        Some((position, format!("the GPU has {} and the host {}{others}", self.text(device), self.text(host))))
    }

    fn text(&self, word: u64) -> String {
        match self.ty {
            Type::F32 => format!("{:?}", f32::from_bits(word as u32)),
            Type::F64 => format!("{:?}", f64::from_bits(word)),
            Type::Bool => (word != 0).to_string(),
            ty => ty.wrap(word.into()).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_beyond_the_range_of_an_f32_get_only_its_tolerance() {
        let comparison = Comparison { ty: Type::F64, precision: Some(Type::F32), ignores_sign_of_zero: false };
        let differ = |device: f64, host: f64| {
            comparison.first_difference([device.to_bits()].into_iter(), [host.to_bits()].into_iter()).is_some()
        };
        for total in [1e-300, 1.0, f32::MAX.into(), 1e300] {
            assert!(differ(2.0 * total, total) && !differ(1.00001 * total, total), "{total:e}");
        }
    }
}
