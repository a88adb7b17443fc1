//! Where rounding ends and a difference begins.

use crate::Dtype;

/// A value of this size that is the same in both runs is taken for a mask, such as -1e4 or -1e9 before a
/// softmax. It is left out of the tensor's magnitude, where it would hide every real difference.
/// This is 1e4 as a bfloat16.
pub(crate) const MASK: f64 = 9984.0;

/// No activation is this far below zero.
const SURE_MASK: f64 = 1e9;

/// Whether two values are the masks of two types, each of which may use its own lowest number.
pub(crate) fn are_masks(base: f64, new: f64) -> bool {
    [base, new].iter().all(|&value| value <= -MASK)
        && [base, new].iter().any(|it| (f64::MIN..=-SURE_MASK).contains(it))
}

/// An element differs if `|new - base| > atol + rtol * |base|`.
///
/// By default `rtol` follows the coarser of the two element types, and `atol` is `rtol` times the root
/// mean square of the base tensor: a sum that cancels keeps the rounding error of its terms.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tolerance {
    /// Replaces the element type's relative tolerance.
    pub rtol: Option<f64>,
    /// Replaces the absolute tolerance that follows the tensor's magnitude.
    pub atol: Option<f64>,
}

impl Tolerance {
    /// Replaces the defaults that are given.
    pub fn new(rtol: Option<f64>, atol: Option<f64>) -> Self {
        Self { rtol, atol }
    }

    pub(crate) fn relative(self, dtypes: [Dtype; 2]) -> f64 {
        self.rtol.unwrap_or_else(|| noise(dtypes).0)
    }

    /// `magnitude` is the root mean square of the base tensor.
    pub(crate) fn absolute(self, dtypes: [Dtype; 2], magnitude: f64) -> f64 {
        let (rtol, least_step) = noise(dtypes);
        // A lower `rtol` must not be undone by this, and a higher one should not count twice.
        let rtol = rtol.min(self.relative(dtypes));
        self.atol.unwrap_or(if rtol > 0.0 { (rtol * magnitude).max(least_step) } else { 0.0 })
    }
}

/// The relative error that rounding explains in the coarser type, and the step between its least values.
fn noise(dtypes: [Dtype; 2]) -> (f64, f64) {
    // Sums are kept in float32 whatever the type, so narrow types gather only a few roundings of their
    // own, while wide ones gather one for each term.
    let [base, new] = dtypes.map(|dtype| match dtype {
        Dtype::Float8E8M0 => (0.25, 0.0),
        Dtype::Float4E2M1 => (0.25, 0.25),
        Dtype::Float6E3M2 => (0.25, 0.0625),
        Dtype::Float6E2M3 => (0.125, 0.125),
        Dtype::Float8E5M2 | Dtype::Float8E5M2Fnuz => (0.25, 1.6e-5),
        Dtype::Float8E4M3 | Dtype::Float8E4M3Fnuz => (0.125, 2e-3),
        Dtype::BFloat16 => (1.6e-2, 1e-40),
        Dtype::Float16 => (4e-3, 6e-8),
        Dtype::Float32 | Dtype::Complex64 => (3e-5, 1.5e-45),
        _ if dtype.is_integer() => (0.0, 0.0),
        _ => (1e-11, 5e-324),
    });
    (f64::max(base.0, new.0), f64::max(base.1, new.1))
}
