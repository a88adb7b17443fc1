//! Profiles, against figures worked out from the text that `otf2-print` lists.

use std::collections::BTreeMap;
use std::path::Path;

use proftool_tests::listing::{event_lines, otf2_print};
use proftool_tests::{named, problem_kinds, proftool};

use super::{sample, samples};

#[derive(Default)]
struct Figures {
    calls: u64,
    inclusive: u64,
    exclusive: u64,
}

struct Call {
    name: String,
    entered: u64,
    in_children: u64,
}

/// Sums by region name, of the quantity that `measure` gives at each enter and leave. A leave ends
/// the calls inside its own, and is ignored if its region is not open. Of calls that begin in one tick, the one
/// that ends first is the innermost.
fn reference(anchor: &Path, measure: impl Fn(u64, &str) -> u64) -> BTreeMap<String, Figures> {
    let listing = otf2_print(&[], anchor);
    let mut figures = BTreeMap::<String, Figures>::new();
    let mut stacks = BTreeMap::<u64, Vec<Call>>::new();
    let mut last_metric = BTreeMap::new();
    for line in event_lines(&listing) {
        if line.name == "METRIC" {
            last_metric.insert(line.location, line.fields);
        }
        let Some(edge) = ["ENTER", "LEAVE"].iter().find(|edge| line.name.ends_with(*edge)) else { continue };
        let name =
            line.fields[line.fields.find('"').unwrap() + 1..line.fields.rfind('"').unwrap()].to_owned();
        let now = measure(line.time, last_metric.get(&line.location).unwrap_or(&""));
        let stack = stacks.entry(line.location).or_default();
        if *edge == "ENTER" {
            stack.push(Call { name, entered: now, in_children: 0 });
            continue;
        }
        if let Some(at) = stack.iter().rposition(|call| call.name == name)
            && stack[at..].iter().all(|call| call.entered == stack[at].entered)
        {
            // What has ended since that tick lies inside the call that ends now.
            let inside = stack[at..].iter_mut().map(|call| std::mem::take(&mut call.in_children)).sum();
            stack[at].in_children = inside;
            stack[at..].rotate_left(1);
        }
        let depth = stack.iter().rposition(|call| call.name == name).unwrap_or(stack.len());
        while stack.len() > depth {
            let call = stack.pop().unwrap();
            let is_outermost = stack.iter().all(|caller| caller.name != call.name);
            let (spent, sum) = (now - call.entered, figures.entry(call.name).or_default());
            sum.calls += 1;
            sum.inclusive += if is_outermost { spent } else { 0 };
            sum.exclusive += spent - call.in_children;
            stack.last_mut().into_iter().for_each(|caller| caller.in_children += spent);
        }
    }
    assert!(stacks.values().all(Vec::is_empty));
    figures
}

/// Ticks to whole nanoseconds, by the clock that `otf2-print` lists.
fn clock(anchor: &Path) -> impl Fn(u64, &str) -> u64 {
    let definitions = otf2_print(&["-G"], anchor);
    let field = |label| Some(definitions.split_once(label)?.1.split(',').next()?.parse::<i128>().unwrap());
    let (rate, offset) =
        (field("Ticks per Seconds: ").unwrap_or(1_000_000_000), field("Global Offset: ").unwrap_or(0));
    // Shifted so that events before the offset stay positive.
    move |ticks, _| (((i128::from(ticks) - offset) * 1_000_000_000).div_euclid(rate) + (1 << 40)) as u64
}

#[test]
fn calls_and_times_agree_to_the_nanosecond() {
    // The references of `all-records` dangle on purpose.
    for sample in samples().iter().filter(|sample| sample.name != "all-records") {
        let expected = reference(&sample.anchor, clock(&sample.anchor));
        let profile = proftool!("profile", sample.anchor, "--format", "json").json();
        let row = |row: &serde_json::Value| {
            ["calls", "inclusive_ns", "exclusive_ns"].map(|key| row[key].as_u64().unwrap())
        };
        let mut unclaimed: Vec<_> = profile["regions"].as_array().unwrap().iter().map(row).collect();
        assert_eq!(unclaimed.len(), expected.len(), "{}", sample.name);
        for (name, Figures { calls, inclusive, exclusive }) in expected {
            let figures = [calls, inclusive, exclusive];
            // A mangled name is listed under another, and is found by its figures alone.
            if !name.starts_with("_Z") {
                assert_eq!(row(named(&profile["regions"], &name)), figures, "{name} in {}", sample.name);
            }
            unclaimed.swap_remove(unclaimed.iter().position(|row| *row == figures).expect(&name));
        }
    }
}

#[test]
fn hardware_counters_agree_by_region() {
    let anchor = sample("scorep-pingpong-papi");
    let profile = proftool!("profile", anchor, "--format", "json").json();
    for (index, counter) in ["PAPI_TOT_CYC", "PAPI_L2_TCM", "PAPI_BR_MSP"].into_iter().enumerate() {
        let reading = |_, metric: &str| {
            metric.split("UINT64; ").nth(index + 1).unwrap().split(')').next().unwrap().parse().unwrap()
        };
        let expected = reference(anchor, reading);
        assert_eq!(expected.len(), 7);
        for (name, figures) in expected {
            let ours = &named(&profile["regions"], &name)["counters"][counter];
            assert_eq!(
                (&ours["inclusive"], &ours["exclusive"]),
                (&figures.inclusive.into(), &figures.exclusive.into())
            );
        }
    }
}

#[test]
fn output_is_the_same_on_1_2_and_8_threads() {
    for sample in samples() {
        for [command, option] in [["summary", "--format=json"], ["profile", "--tree"]] {
            let [one, two, eight] = ["1", "2", "8"].map(|threads| {
                let run = proftool!(command, option, sample.anchor, "--threads", threads);
                (run.stderr.clone(), run.success())
            });
            assert!(one == two && two == eight, "{command} of {}", sample.name);
        }
    }
}

#[test]
fn only_the_untidy_archives_have_problems() {
    for sample in samples() {
        let expected: &[&str] = match &*sample.name {
            "all-records" => &["undefined_region", "unused_sample"],
            "scorep-stencil-32" => &["misnested_leave"],
            "otf2-1.1-multichunk" => &["missing_clock"],
            _ => &[],
        };
        assert_eq!(
            problem_kinds(&proftool!("profile", sample.anchor, "--format", "json").json()),
            expected,
            "{}",
            sample.name
        );
    }
}
