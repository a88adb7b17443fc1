//! What a comparison of two tensors finds.

/// How far a tensor is from its base. The first six fields are msprobe's metrics.
///
/// A position that is NaN or infinite on either side counts as 0 on both. If the two sides disagree
/// there, it is counted in `non_finite_mismatches` and is within neither threshold.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// The cosine of the angle between them: 1 if both are all zero, and `None` if only one is.
    pub cosine: Option<f64>,
    /// `‖new - base‖`.
    pub distance: f64,
    /// The largest `|new - base|`.
    pub max_abs_error: f64,
    /// The largest `|new - base| / |base|`. A base of 0 counts as the epsilon of `f32`, or of `f64` for
    /// types that need one.
    pub max_rel_error: f64,
    /// The share of elements whose relative error is below 0.001.
    pub within_one_thousandth: f64,
    /// The share of elements whose relative error is below 0.005.
    pub within_five_thousandths: f64,
    /// `‖new - base‖` over the greater of the two norms: from 0 to 2, and 1 if one side is all zero.
    pub relative_distance: f64,
    /// The factor that takes the base closest to the new tensor, unless the base is all zero.
    pub scale: Option<f64>,
    /// Positions with a NaN that the base does not have there.
    pub new_nan: u64,
    /// Positions with an infinity that the base does not have there.
    pub new_inf: u64,
    /// Positions where a side is not finite and the other is not the same.
    pub non_finite_mismatches: u64,
    /// The first such position, or else the one with the largest absolute error. `None` if all are equal.
    pub worst: Option<Element>,
    /// The relative tolerance that was applied.
    pub rtol: f64,
    /// The absolute tolerance that was applied.
    pub atol: f64,
    /// Whether any element is outside the tolerance.
    pub differs: bool,
}

/// One position in two tensors.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Element {
    /// The position along each axis.
    pub index: Vec<u64>,
    /// The value in the base, or the magnitude of a complex one.
    pub base: f64,
    /// The value in the new tensor, likewise.
    pub new: f64,
}
