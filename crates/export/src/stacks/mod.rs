//! The formats that add up time by call path, over all locations.

pub(crate) mod flame;
pub(crate) mod folded;
pub(crate) mod pprof;

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use proftool_trace::{CallTree, CallTreeBuilder, Definitions, LocationKind, ProblemKind, RegionId, Wants};

use crate::Report;
use crate::error::Result;
use crate::file::Output;
use crate::item::Item;
use crate::job::{Job, Selected};

/// Folded stacks and pprof spell out each path, so their size is the square of the depth.
const MAX_DEPTH: usize = 1024;

const DEEP_CALLS: ProblemKind = ProblemKind::minor(
    "deep_calls",
    "calls inside more than 1,024 others are shown directly under the 1,024th, with their exclusive time",
    "use the tree of a profile, or another format, for their whole paths",
);

/// A call path, in a list that is depth first and by name among siblings.
pub(crate) struct Frame {
    region: RegionId,
    depth: usize,
    times: Times,
}

#[derive(Clone, Copy, Default)]
struct Times {
    calls: u64,
    inclusive_ns: u64,
    exclusive_ns: u64,
}

impl Times {
    fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.inclusive_ns = self.inclusive_ns.saturating_add(other.inclusive_ns);
        self.exclusive_ns = self.exclusive_ns.saturating_add(other.exclusive_ns);
    }
}

pub(crate) fn write(
    job: &Job<'_>,
    out: Output<'_>,
    format: fn(&[Frame], &Definitions, &mut dyn Write) -> io::Result<()>,
) -> Result<Report> {
    let (definitions, all) = (job.definitions, Mutex::new(CallTree::default()));
    let report = job.for_each(|selected| {
        if definitions[selected.location].kind == LocationKind::Derived {
            return Ok(Report::default());
        }
        let (tree, report) = read(job, selected)?;
        all.lock().unwrap_or_else(PoisonError::into_inner).merge(tree, Times::add);
        Ok(report)
    })?;
    let mut tree = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    tree.add_to_callers(|caller, callee| {
        caller.add(Times { inclusive_ns: callee.inclusive_ns, ..Times::default() })
    });
    let paths = tree.depth_first(|region, _| Some(&definitions[region].name));
    let frames = paths.into_iter().map(|(depth, region, times)| Frame { region, depth, times });
    format(&Vec::from_iter(frames), definitions, out)?;
    Ok(report)
}

/// The inclusive times do not have those of the callees yet.
fn read(job: &Job<'_>, selected: &Selected) -> Result<(CallTree<Times>, Report)> {
    let (mut calls, mut deep_calls) = (CallTreeBuilder::default(), 0);
    let sums = &job.definitions.call_profile;
    calls.tree =
        sums.tree(selected.location, |calls, ns| Times { calls, inclusive_ns: ns, exclusive_ns: ns });
    let summed_calls = calls.tree.values().map(|times| times.calls).fold(0, u64::saturating_add);
    let (mut report, _) = job.read(selected, Wants::REGIONS, &mut |time: i64, item| {
        let (Item::Enter(region) | Item::Leave(region)) = item else { return Ok(()) };
        let leaves = matches!(item, Item::Leave(_));
        if let Some((times, ns)) = calls.advance(time) {
            times.add(Times { calls: leaves.into(), inclusive_ns: ns, exclusive_ns: ns });
        }
        if leaves {
            calls.leave();
        } else {
            deep_calls += u64::from(calls.depth() > MAX_DEPTH);
            calls.enter(region, MAX_DEPTH);
        }
        Ok(())
    })?;
    report.calls = report.calls.saturating_add(summed_calls);
    if deep_calls > 0 {
        report.problems.add_many(DEEP_CALLS, deep_calls, [job.describe(selected.location)]);
    }
    Ok((calls.tree, report))
}
