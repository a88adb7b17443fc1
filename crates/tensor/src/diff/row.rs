//! One tensor beside its partner.

use crate::run::Opened;
use crate::tolerance::MASK;
use crate::{Dtype, Error, Metrics, Place, Stats, Summary, Tolerance, kernel};

/// A tensor of the new run beside its partner in the base.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// Which tensor it is, by the new run's names.
    pub place: Place,
    /// The outcome.
    pub verdict: Verdict,
    /// The size of the difference: [`Metrics::relative_distance`], or without elements the largest
    /// difference of a statistic, relative to the greater of the two. `None` if there is no partner, or
    /// the two disagree in shape or in where they are finite.
    pub error: Option<f64>,
    /// The metrics, if both runs saved elements of the same shape.
    pub metrics: Option<Metrics>,
    /// The base tensor. Beside `metrics`, its statistics are only the counts of NaNs and infinities.
    pub base: Option<Summary>,
    /// The new tensor, likewise.
    pub new: Option<Summary>,
}

/// How a tensor compares with its partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every value is the same.
    Equal,
    /// The values are within the tolerance.
    Close,
    /// Some value is not.
    Different,
    /// The shapes disagree.
    Shape,
    /// Only the base has the tensor.
    OnlyBase,
    /// Only the new run has it.
    OnlyNew,
    /// Both have it, but recorded nothing that can be compared.
    Unknown,
}

impl Verdict {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Close => "close",
            Self::Different => "different",
            Self::Shape => "shape",
            Self::OnlyBase => "only_base",
            Self::OnlyNew => "only_new",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the tensor differs from its partner, or `None` if it has none or that is unknown.
    pub fn differs(self) -> Option<bool> {
        match self {
            Self::Equal | Self::Close => Some(false),
            Self::Different | Self::Shape => Some(true),
            Self::OnlyBase | Self::OnlyNew | Self::Unknown => None,
        }
    }
}

impl Row {
    /// Whether the new tensor has a NaN that the base has not.
    pub fn has_new_nan(&self) -> bool {
        self.metrics
            .as_ref()
            .map_or_else(|| self.gains(Stats::has_nan, |stats| stats.nan), |metrics| metrics.new_nan > 0)
    }

    /// Whether the new tensor has an infinity that the base has not.
    pub fn has_new_inf(&self) -> bool {
        // A mask can be infinite in one type and finite in another.
        self.verdict != Verdict::Close
            && self
                .metrics
                .as_ref()
                .map_or_else(|| self.gains(Stats::has_inf, Stats::inf), |metrics| metrics.new_inf > 0)
    }

    fn gains(&self, has: fn(&Stats) -> bool, count: fn(&Stats) -> Option<u64>) -> bool {
        let Some(new) = self.new.as_ref().filter(|new| has(&new.stats)) else { return false };
        self.base.as_ref().is_none_or(|base| {
            !has(&base.stats)
                || count(&base.stats).zip(count(&new.stats)).is_some_and(|(base, new)| new > base)
        })
    }

    pub(super) fn compare(
        place: Place,
        base: Option<&Opened<'_>>,
        new: Option<&Opened<'_>>,
        tolerance: Tolerance,
    ) -> Result<Self, Error> {
        if let (Some(Opened::Tensor(base)), Some(Opened::Tensor(new))) = (base, new)
            && let Some(kernel::Comparison { metrics, stats: [base_stats, new_stats] }) =
                kernel::compare(base, new, tolerance)?
        {
            let verdict = judge(metrics.differs, metrics.worst.is_none());
            let (base, new) = (Some(Summary::of(base, base_stats)), Some(Summary::of(new, new_stats)));
            return Ok(Self {
                place,
                verdict,
                error: (metrics.non_finite_mismatches == 0).then_some(metrics.relative_distance),
                metrics: Some(metrics),
                base,
                new,
            });
        }
        let (base, new) = (base.map(Opened::summary).transpose()?, new.map(Opened::summary).transpose()?);
        let (verdict, error) = match (&base, &new) {
            (Some(base), Some(new)) => compare_summaries(base, new, tolerance),
            (Some(_), None) => (Verdict::OnlyBase, None),
            (None, _) => (Verdict::OnlyNew, None),
        };
        Ok(Self { place, verdict, error, metrics: None, base, new })
    }
}

fn judge(differs: bool, is_equal: bool) -> Verdict {
    match (differs, is_equal) {
        (true, _) => Verdict::Different,
        (false, true) => Verdict::Equal,
        (false, false) => Verdict::Close,
    }
}

/// Allows each statistic what the tolerance of the elements would move it by.
pub(super) fn compare_summaries(
    base: &Summary,
    new: &Summary,
    tolerance: Tolerance,
) -> (Verdict, Option<f64>) {
    if base.text.is_some() || new.text.is_some() {
        return (judge(base.text != new.text, true), None);
    }
    let dtypes = [base, new].map(|side| side.dtype.unwrap_or(Dtype::Float32));
    let is_other_shape = base.shape != new.shape && (base.stats.count, new.stats.count) != (1, 1);
    let checksums = base.checksum.as_ref().zip(new.checksum.as_ref()).filter(|_| base.dtype == new.dtype);
    let has_other_bits = checksums.is_some_and(|(base, new)| base != new);
    let (base, new) = (&base.stats, &new.stats);
    if is_other_shape {
        return (Verdict::Shape, None);
    }
    let is_blank = |stats: &Stats| {
        stats.count > 0 && stats.nan.is_none() && stats.min.or(stats.max).or(stats.l2).is_none()
    };
    if is_blank(base) || is_blank(new) {
        // Nothing then shows that other bits are mere rounding.
        return (checksums.map_or(Verdict::Unknown, |_| judge(has_other_bits, true)), None);
    }
    let disagree =
        |count: fn(&Stats) -> Option<u64>| count(base).zip(count(new)).is_some_and(|(base, new)| base != new);
    let mut differs = base.has_nan() != new.has_nan() || disagree(|stats| stats.nan);
    // A NaN in recorded statistics hides everything else.
    if [base, new].iter().any(|stats| stats.has_nan() && stats.nan.is_none()) {
        return (judge(differs, true), (!differs).then_some(0.0));
    }
    differs |=
        base.has_inf() != new.has_inf() || disagree(|stats| stats.pos_inf) || disagree(|stats| stats.neg_inf);
    let agrees_on_finite = !differs;
    // Other bits may be mere rounding, unless none is allowed.
    differs |= has_other_bits && tolerance.relative(dtypes) == 0.0 && tolerance.absolute(dtypes, 0.0) == 0.0;
    let root = (base.count.max(1) as f64).sqrt();
    let measures = |stats: &Stats| {
        [stats.min, stats.max, stats.mean, stats.l2.map(|norm| norm / root)]
            .map(|measure| measure.filter(|measure| measure.is_finite()))
    };
    let (base, new) = (measures(base), measures(new));
    let peak = base[0].unwrap_or(0.0).abs().max(base[1].unwrap_or(0.0).abs());
    let is_masked = base[0] == new[0] && base[0].is_some_and(|least| least <= -MASK);
    let magnitude = if is_masked { base[1].unwrap_or(0.0).abs() } else { base[3].unwrap_or(peak) };
    let (mut error, mut is_equal) = (0.0, !has_other_bits);
    for (at, (base, new)) in
        base.into_iter().zip(new).enumerate().filter_map(|(at, (base, new))| Some((at, base.zip(new)?)))
    {
        // Means and norms are floats whatever the elements, and are recorded with no more digits than a float32.
        let dtypes = dtypes.map(|dtype| {
            if at >= 2 && (dtype.is_integer() || dtype.size() >= 8) { Dtype::Float32 } else { dtype }
        });
        let distance = (new - base).abs();
        differs |= distance > tolerance.absolute(dtypes, magnitude) + tolerance.relative(dtypes) * base.abs();
        is_equal &= distance == 0.0;
        error = f64::max(error, distance / base.abs().max(new.abs()).max(magnitude));
    }
    (judge(differs, is_equal), agrees_on_finite.then_some(error))
}
