//! How two tensors differ, in words that point to the cause.

use proftool_tensor::{Row, Summary, Verdict};

use super::words::{self, Fault, number};

/// An operator that adds up many terms can make the errors of its inputs this many times larger.
const PLAUSIBLE_GAIN: f64 = 100.0;
/// The tolerance to suggest is this many times the error, which later operators enlarge.
const TOLERANCE_MARGIN: f64 = 10.0;
/// One tensor is a multiple of another if its direction explains less than this share of their squared distance.
const PARALLEL_SHARE: f64 = 1e-4;

/// A sum that cancels keeps the rounding errors of its terms, which then look large beside it. The last of
/// `rows` is the first that differs.
pub(super) fn rounding_note(rows: &[Row], names_flags: bool) -> Option<String> {
    let (row, earlier) = rows.split_last()?;
    let error = row.metrics.as_ref().filter(|it| it.non_finite_mismatches == 0)?.max_abs_error;
    let call = |row: &Row| (row.place.op.clone(), row.place.rank, row.place.iteration);
    let inputs = earlier.iter().rev().take_while(|other| call(other) == call(row));
    let noise = inputs.filter_map(|input| Some(input.metrics.as_ref()?.max_abs_error)).fold(0.0, f64::max);
    (error <= PLAUSIBLE_GAIN * noise).then(|| {
        let [noise, atol] = [noise, TOLERANCE_MARGIN * error].map(|value| words::digits(value, 1));
        let option = if names_flags { "--atol" } else { "An absolute tolerance of" };
        format!("This may be rounding: the inputs are off by up to {noise}. {option} {atol} looks past it.")
    })
}

/// How a row differs.
pub(super) fn details(row: &Row, fault: Fault) -> Vec<String> {
    let (base, new) = match (&row.base, &row.new) {
        (_, Some(new)) if fault != Fault::Difference => return vec![words::non_finite(new, fault)],
        (Some(base), Some(new)) => (base, new),
        _ => return Vec::new(),
    };
    let against = |what: &str, show: &dyn Fn(&Summary) -> String| {
        format!("{what} {}, against {} in the base.", show(new), show(base))
    };
    let mut lines = Vec::new();
    if let Some((metrics, worst)) =
        row.metrics.as_ref().and_then(|metrics| Some((metrics, metrics.worst.as_ref()?)))
    {
        let digits = (6..17)
            .find(|&digits| words::digits(worst.new, digits) != words::digits(worst.base, digits))
            .unwrap_or(17);
        let what = if new.stats.count == 1 {
            "It is".into()
        } else {
            format!("The worst element, {}, is", words::shape(&worst.index))
        };
        lines.push(format!(
            "{what} {}, against {} in the base.",
            words::digits(worst.new, digits),
            words::digits(worst.base, digits)
        ));
        let is_parallel = metrics
            .cosine
            .is_some_and(|cosine| 1.0 - cosine.abs() < PARALLEL_SHARE * metrics.relative_distance.powi(2));
        if let Some(scale) =
            metrics.scale.filter(|_| is_parallel && new.stats.count > 1 && metrics.non_finite_mismatches == 0)
        {
            lines.push(format!("The whole tensor is the base's times {}.", number(scale)));
        }
    } else if row.verdict == Verdict::Shape {
        lines.push(against("The shape is", &|side| words::shape(&side.shape)));
    } else if new.text.is_some() || base.text.is_some() {
        lines.push(against("It is", &|side| side.text.clone().unwrap_or("a number".into())));
    } else if new.stats.min.or(new.stats.max).is_none() && new.stats.nan.is_none() {
        lines.push("The checksums differ. With no statistics, the dump does not show by how much.".into());
    } else {
        let measures = |Summary { stats, .. }: &Summary| {
            [stats.min, stats.max, stats.mean, stats.l2].map(|measure| measure.map_or("-".into(), number))
        };
        lines.push(match base.stats == new.stats {
            true => "The statistics agree, but the checksums do not.".into(),
            false => against("Min, max, mean and norm are", &|side| measures(side).join(", ")),
        });
        lines
            .push("Statistics miss some changes, such as a permutation, so the cause may be earlier.".into());
    }
    if base.dtype != new.dtype {
        lines.push(against("The type is", &|side| side.dtype.map_or("unknown", |dtype| dtype.name()).into()));
    }
    lines
}
