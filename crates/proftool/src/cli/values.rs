//! Parsers for the values of arguments.

use std::ops::RangeInclusive;
use std::str::FromStr;

use proftool_tensor::Dtype;
use proftool_trace::Selection;

/// `5%` or `5`.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).ok_or("expected a percentage, as in 5%")
}

/// `3` or `4-7`.
pub fn rank_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    rising_range(text).ok_or("expected a rank or a rising range of ranks, as in 3 or 4-7")
}

/// A type that npy has no name for.
pub fn hinted_type(text: &str) -> Result<Dtype, &'static str> {
    let is_hint = |dtype: &Dtype| !dtype.is_integer() && dtype.size() <= 2;
    text.parse()
        .ok()
        .filter(is_hint)
        .ok_or("expected a float of one or two bytes, such as bfloat16, float8_e4m3fn or float8_e5m2")
}

/// `3` or `4-7`.
pub fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    rising_range(text).ok_or("expected a number or a rising range, as in 3 or 4-7")
}

/// A number that is not negative.
pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=f64::from(f32::MAX)).contains(value))
        .ok_or("expected a number of at least 0, as in 1e-3")
}

/// `3` or `4-7`.
pub fn step_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    rising_range(text).ok_or("expected a step or a rising range of steps, as in 3 or 4-7")
}

/// Selects what [`step_range`] gave, or all steps.
pub fn select_steps(selection: &mut Selection, steps: Option<&RangeInclusive<u64>>) {
    selection.step = steps.map(|steps| *steps.start());
    selection.last_step = steps.map(|steps| *steps.end()).filter(|&last| Some(last) != selection.step);
}

fn rising_range<T: FromStr + Ord>(text: &str) -> Option<RangeInclusive<T>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
}

/// `1.5s` or `200ms`.
pub fn time_ns(text: &str) -> Result<i64, &'static str> {
    const SECOND: i128 = 1_000_000_000;
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    let ns = quantity(magnitude, |unit| match unit {
        "ns" => Some(1),
        "us" | "µs" | "μs" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(SECOND),
        "min" => Some(60 * SECOND),
        "h" => Some(3600 * SECOND),
        "" if magnitude == "0" => Some(0),
        _ => None,
    });
    ns.and_then(|ns| (sign * ns).try_into().ok())
        .ok_or("expected a number and a unit (ns, us, ms, s, min or h), as in 1.5s")
}

/// `512M` or `2G`.
pub fn size_bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = quantity(text, |unit| {
        let unit = unit.to_ascii_uppercase();
        let prefix = unit.trim_end_matches('B').trim_end_matches('I');
        ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix).map(|power| 1 << (10 * power))
    });
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("expected a size, as in 512M or 2G")
}

/// A decimal number times its unit, computed in integers so that no digit is lost.
fn quantity(text: &str, unit_factor: impl Fn(&str) -> Option<i128>) -> Option<i128> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit_factor(unit.trim())?)? / 10i128.checked_pow(fraction.len() as u32)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_a_unit_and_keep_every_digit() {
        assert_eq!(time_ns("1.5s"), Ok(1_500_000_000));
        assert_eq!(time_ns("1736408883688177.930 us"), Ok(1_736_408_883_688_177_930));
        assert_eq!(time_ns("-2ms"), Ok(-2_000_000));
        assert_eq!(time_ns("0"), Ok(0));
        for bad in ["15", "s", "1,5s", "1.2.3s", "1e3s", "99999999999h", ""] {
            assert!(time_ns(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_are_binary() {
        for text in ["512M", "512MiB", "512mb", "0.5G", "536870912"] {
            assert_eq!(size_bytes(text), Ok(512 << 20), "{text}");
        }
        assert!(size_bytes("lots").is_err());
    }

    #[test]
    fn ranks_are_single_or_ranges() {
        assert_eq!(rank_range("3"), Ok(3..=3));
        assert_eq!(rank_range("4-7"), Ok(4..=7));
        assert!(rank_range("7-4").is_err());
    }
}
