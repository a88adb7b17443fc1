//! Numbers as people read them.

/// Three or four significant digits and the unit that fits: `501.4 ms`, `2.016 s`.
pub(crate) fn time(ns: u64) -> String {
    const UNITS: [(f64, &str); 4] = [(1e3, "µs"), (1e6, "ms"), (1e9, "s"), (3600e9, "h")];
    // The limit is just below each unit, so that 999.97 ms rounds to 1.000 s.
    match UNITS.iter().rfind(|(size, _)| ns as f64 >= size * 0.99995) {
        Some((size, unit)) => format!("{} {unit}", four_digits(ns as f64 / size)),
        None => format!("{ns} ns"),
    }
}

/// A time on a trace's axis, which can be before its origin.
pub(crate) fn instant(ns: i64) -> String {
    format!("{}{}", if ns < 0 { "-" } else { "" }, time(ns.unsigned_abs()))
}

/// A difference of two times: `+80.12 ms`.
pub(crate) fn change(ns: i64) -> String {
    format!("{}{}", if ns > 0 { "+" } else { "" }, instant(ns))
}

/// `5.312 KiB`.
pub(crate) fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"])
}

/// `19.01 GB/s`, in powers of ten as networks are rated.
pub(crate) fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1000.0, [" B/s", " kB/s", " MB/s", " GB/s", " TB/s", " PB/s"])
}

/// `49%`, or `0.4%` where a whole number would say too little.
pub(crate) fn percent(share: f64) -> String {
    let decimals = usize::from(!(0.0995..0.995).contains(&share) && share != 1.0 && share != 0.0);
    format!("{:.decimals$}%", 100.0 * share)
}

/// A counter's value: `87.90 M`.
pub(crate) fn amount(value: f64) -> String {
    scaled(value, 1000.0, ["", " k", " M", " G", " T", " P"])
}

/// `1,234,567`.
pub(crate) fn count(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 rank`, `4 ranks`.
pub(crate) fn counted(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// `part` as a fraction of `whole`, or 0 of nothing.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn scaled(value: f64, step: f64, units: [&str; 6]) -> String {
    let power = (1..units.len()).take_while(|&power| value.abs() >= step.powi(power as i32)).count();
    match power {
        0 if value.fract() == 0.0 => format!("{value}{}", units[0]),
        _ => format!("{}{}", four_digits(value / step.powi(power as i32)), units[power]),
    }
}

fn four_digits(value: f64) -> String {
    let decimals = [999.95, 99.995, 9.9995].iter().take_while(|&&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

/// `ranks 0,4-7`, as `--rank` takes them. They are in order.
pub(crate) fn ranks(ranks: &[u32]) -> String {
    const RUNS_SHOWN: usize = 8;
    let runs: Vec<_> = ranks.chunk_by(|a, b| b - a == 1).collect();
    let (shown, others) = runs.split_at(runs.len().min(RUNS_SHOWN));
    let text = |run: &&[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let (noun, list) =
        (if ranks.len() == 1 { "rank" } else { "ranks" }, Vec::from_iter(shown.iter().map(text)).join(","));
    match others.concat().len() {
        0 => format!("{noun} {list}"),
        more => format!("{noun} {list} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_four_digits_across_units() {
        let cases = [
            (0, "0 ns"),
            (999, "999 ns"),
            (1_000, "1.000 µs"),
            (501_412_345, "501.4 ms"),
            (999_970_000, "1.000 s"),
            (99_999_000_000, "100.0 s"),
            (3_000_000_000_000, "3000 s"),
            (5_400_000_000_000, "1.500 h"),
        ];
        for (ns, text) in cases {
            assert_eq!(time(ns), text);
        }
    }

    #[test]
    fn sizes_and_amounts_are_scaled() {
        assert_eq!((bytes(320), bytes(5120)), ("320 B".into(), "5.000 KiB".into()));
        assert_eq!(
            (amount(421.0), amount(-87_900_000.0), amount(0.25)),
            ("421".into(), "-87.90 M".into(), "0.250".into())
        );
    }
}
