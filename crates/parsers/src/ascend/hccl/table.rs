//! `hccl_raw_N.csv`, with MindSpore's two faults.
//!
//! Bandwidths are added like times and sizes. And on the main thread a wait is filed under the link
//! opposite to its RDMA sends, so the transfer is never found: its time is missing from the
//! communication cost, and its wait stays in the wait cost.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexMap;
use proftool_trace::{ProblemKind, Problems};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::run::{Run, Task};
use super::traffic::{self, Traffic};
use super::{Step, Transport};
use crate::ascend::python::{Quoted, push_repr};

const HEADER: &str = "step_num,communication_cost,wait_cost,link_info,communication_operator_cost";
/// A quote of JSON, inside a cell of CSV.
const QUOTE: &str = "\"\"";
/// The operators' cells that are spelled together, which bounds the memory for a long run.
const CELLS_AT_ONCE: usize = 8192;

const FILE_KEEPS_FAULTS: ProblemKind = ProblemKind::minor(
    "file_keeps_faults",
    "the file keeps MindSpore's wrong figures for the tools that read it, and differs from those shown",
    "take figures from this output or from its JSON form",
);

/// Milliseconds, kilobytes, kilobytes a second and, for RDMA, the milliseconds of waiting.
#[derive(Clone, Copy, Debug)]
struct Link {
    transport: Transport,
    values: [f64; 4],
    /// The number of figures that were added into this one, last time around.
    terms: u32,
}

/// The figures of a run, of an operator in a step, or of a step.
#[derive(Clone, Debug, Default)]
pub(super) struct Figures {
    /// Where no link was used this stays Python's integer 0.
    communication_ms: Option<f64>,
    wait_ms: f64,
    /// By their ends, in the order of first appearance, as are the transports of each.
    links: IndexMap<(u32, u32), [Option<Link>; 2], FxBuildHasher>,
}

impl Figures {
    /// The figures of a run whose tasks moved `traffic`.
    pub(super) fn of(run: &Run, traffic: &[Traffic]) -> Self {
        let main = Self::of_traffic(&traffic::measure(run.main_tasks(), Task::ends));
        let sum = |index: usize| main.links().map(|link| link.values[index]).reduce(|sum, ms| sum + ms);
        Self {
            communication_ms: sum(0),
            wait_ms: traffic::wait_us(run.main_tasks()) / 1e3 - sum(3).unwrap_or(0.0),
            ..Self::of_traffic(traffic)
        }
    }

    fn of_traffic(traffic: &[Traffic]) -> Self {
        let mut figures = Self::default();
        for &Traffic { ends, transport, bytes, time_us, wait_us, .. } in traffic {
            let (ms, kb) = (time_us / 1e3, bytes as f64 / 1e3);
            let rate = if ms == 0.0 { 0.0 } else { kb / (ms / 1e3) };
            figures.add_link(ends, &Link { transport, values: [ms, kb, rate, wait_us / 1e3], terms: 1 });
        }
        figures
    }

    pub(super) fn add(&mut self, other: &Self) {
        if let Some(ms) = other.communication_ms {
            *self.communication_ms.get_or_insert(0.0) += ms;
        }
        self.wait_ms += other.wait_ms;
        for (&ends, links) in &other.links {
            links.iter().flatten().for_each(|link| self.add_link(ends, link));
        }
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.links.values().flatten().flatten()
    }

    fn add_link(&mut self, ends: (u32, u32), link: &Link) {
        let transports = self.links.entry(ends).or_default();
        let is_second = transports[0].is_some_and(|first| first.transport != link.transport);
        match &mut transports[usize::from(is_second)] {
            Some(sum) => {
                sum.values = std::array::from_fn(|index| sum.values[index] + link.values[index]);
                sum.terms += 1;
            }
            unused => *unused = Some(Link { terms: 1, ..*link }),
        }
    }

    /// A link is averaged over the steps that use it.
    fn mean(steps: &BTreeMap<u64, Self>) -> Option<Self> {
        let mut sum = Self::default();
        steps.values().for_each(|figures| sum.add(figures));
        for link in sum.links.values_mut().flatten().flatten() {
            link.values = link.values.map(|value| value / f64::from(link.terms));
        }
        let count = steps.len() as f64;
        let communication_ms = Some(sum.communication_ms.unwrap_or(0.0) / count);
        (count > 0.0).then_some(Self { communication_ms, wait_ms: sum.wait_ms / count, links: sum.links })
    }

    /// Appends the two costs and the links, with `between` after each cost.
    fn push(&self, text: &mut Vec<u8>, between: [&str; 2]) {
        match self.communication_ms {
            Some(ms) => push_repr(text, ms),
            None => text.push(b'0'),
        }
        push(text, &[between[0]]);
        push_repr(text, self.wait_ms);
        push(text, &[between[1], "{"]);
        for (index, (ends, links)) in self.links.iter().enumerate() {
            let [mut from, mut to] = [itoa::Buffer::new(); 2];
            push(text, &[comma(index), QUOTE, from.format(ends.0), "-", to.format(ends.1), QUOTE, ": {"]);
            for (index, link) in links.iter().flatten().enumerate() {
                push(text, &[comma(index), QUOTE, link.transport.name(), QUOTE, ": ["]);
                let count = if link.transport == Transport::Rdma { 4 } else { 3 };
                for (index, &value) in link.values[..count].iter().enumerate() {
                    push(text, &[comma(index)]);
                    push_repr(text, value);
                }
                text.push(b']');
            }
            text.push(b'}');
        }
        text.push(b'}');
    }
}

#[derive(Debug, Default)]
pub(super) struct Table {
    steps: BTreeMap<u64, Figures>,
    operators: Vec<(String, BTreeMap<u64, Figures>)>,
}

impl Table {
    pub(super) fn add_operator(&mut self, name: String, steps: BTreeMap<u64, Figures>) {
        steps.iter().for_each(|(&number, figures)| self.steps.entry(number).or_default().add(figures));
        self.operators.push((name, steps));
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{HEADER}\r\n")?;
        let names: Vec<_> =
            self.operators.iter().map(|(name, _)| Quoted(name).to_string().replace('"', QUOTE)).collect();
        let operators = || names.iter().zip(self.operators.iter().map(|(_, steps)| steps));
        let steps: Vec<_> = self.steps.iter().collect();
        for steps in steps.chunks(CELLS_AT_ONCE.div_ceil(names.len().max(1))) {
            let rows = steps.par_iter().map(|&(number, figures)| {
                let operators =
                    operators().filter_map(|(name, steps)| Some((name, Some(steps.get(number)?))));
                row(&number.to_string(), figures, operators)
            });
            rows.collect::<Vec<_>>().iter().try_for_each(|row| out.write_all(row))?;
        }
        let means: Vec<_> = operators().map(|(_, steps)| Figures::mean(steps)).collect();
        let means = names.iter().zip(means.iter().map(Option::as_ref));
        out.write_all(&row("-", &Figures::mean(&self.steps).unwrap_or_default(), means))
    }

    /// Reports, once, how this table differs from the right figures of the same `steps`.
    pub(super) fn report_faults(&self, steps: &[Step], path: &Path, problems: &mut Problems) {
        // The right figures are rounded to nanoseconds run by run.
        let differ = |kept: f64, right: f64| (kept - right).abs() > 1e-3 * right + 1e-5;
        let (mut has_summed_rate, mut lacks_rdma) = (false, false);
        for (figures, step) in self.steps.values().zip(steps) {
            lacks_rdma |=
                differ(figures.communication_ms.unwrap_or(0.0), step.cost.communication_ns as f64 / 1e6);
            let mut links = figures.links().map(|link| link.values);
            has_summed_rate |= links.any(|[ms, kb, rate, _]| ms > 0.0 && differ(rate, kb / (ms / 1e3)));
        }
        let faults = match (has_summed_rate, lacks_rdma) {
            (false, false) => return,
            (true, false) => "adds bandwidths up",
            (false, true) => "leaves RDMA time out of communication_cost",
            (true, true) => "adds bandwidths up, and leaves RDMA time out of communication_cost",
        };
        problems.add(FILE_KEEPS_FAULTS, || format!("{} {faults}", path.display()));
    }
}

/// An operator that never ran has no figures, and is listed in the row of means all the same.
fn row<'a>(
    step: &str,
    figures: &Figures,
    operators: impl Iterator<Item = (&'a String, Option<&'a Figures>)>,
) -> Vec<u8> {
    let mut text = Vec::with_capacity(4096);
    let quote = if figures.links.is_empty() { "" } else { "\"" };
    push(&mut text, &[step, ","]);
    figures.push(&mut text, [",", &format!(",{quote}")]);
    push(&mut text, &[quote, ",\"{"]);
    for (index, (name, figures)) in operators.enumerate() {
        push(&mut text, &[comma(index), name, ": [", QUOTE, step, QUOTE]);
        if let Some(figures) = figures {
            push(&mut text, &[", "]);
            figures.push(&mut text, [", "; 2]);
        }
        text.push(b']');
    }
    push(&mut text, &["}\"\r\n"]);
    text
}

#[inline(always)]
fn push(text: &mut Vec<u8>, parts: &[&str]) {
    parts.iter().for_each(|part| text.extend_from_slice(part.as_bytes()));
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { ", " }
}
