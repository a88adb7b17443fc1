//! The name under which a span is counted.
//!
//! Writers put things into names that differ from step to step or from run to run. With those in it, a profile
//! would not add up over steps, and no two ranks or runs could be compared.

use std::borrow::Cow;

use crate::demangle::demangle;

pub(super) const STEP: &str = "ProfilerStep";
/// Python describes an object as `<built-in method tolist of Tensor object at 0x7f10aa001230>`.
const ADDRESS: &str = " at 0x";

/// `name` demangled, and without the number of a step or the address of an object.
pub(crate) fn region_name(name: &str) -> Cow<'_, str> {
    match name {
        _ if step_number(name).is_some() => STEP.into(),
        _ if name.starts_with('_') => demangle(name).into(),
        _ if name.contains(ADDRESS) => without_addresses(name).into(),
        _ => name.into(),
    }
}

/// The N of `ProfilerStep#N`.
pub(super) fn step_number(name: &str) -> Option<u64> {
    name.strip_prefix(STEP)?.strip_prefix('#')?.parse().ok()
}

/// Only an address that ends a description goes. In `fault at 0x40` the number is what the name is about.
fn without_addresses(name: &str) -> String {
    let mut pieces = name.split(ADDRESS);
    let mut kept = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()) {
            rest if rest.starts_with('>') => kept.push_str(rest),
            _ => kept.extend([ADDRESS, piece]),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::region_name;

    #[test]
    fn what_differs_between_steps_and_runs_is_dropped() {
        for (written, counted) in [
            ("ProfilerStep#512", "ProfilerStep"),
            (
                "<built-in method item of Tensor object at 0x7f3A00>",
                "<built-in method item of Tensor object>",
            ),
            ("<bound f of <A object at 0x1f> at 0x000002>", "<bound f of <A object>>"),
            ("_Z4fillPfi.kd", "fill(float*, int)"),
        ] {
            assert_eq!(region_name(written), counted);
        }
    }

    #[test]
    fn other_numbers_stay() {
        for name in
            ["ProfilerStep#last", "Optimizer.step#SGD.step", "fault at 0x40", "_fwd_kernel", "layer#3"]
        {
            assert_eq!(region_name(name), name);
        }
    }
}
