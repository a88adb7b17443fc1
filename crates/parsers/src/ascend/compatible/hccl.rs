//! `hccl_raw_N.csv`, with MindSpore's two faults.
//!
//! Bandwidths are added like times and sizes. And on the main thread a wait is filed under the link
//! opposite to its RDMA sends, so the transfer is never found: its time is missing from the
//! communication cost, and its wait stays in the wait cost.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use proftool_trace::{ProblemKind, Problems};
use rayon::prelude::*;

use super::csv_writer;
use super::python::{Quoted, Repr, list, object};
use crate::ascend::hccl::run::{Run, Task};
use crate::ascend::hccl::traffic::{self, Traffic};
use crate::ascend::hccl::{Step, Transport};

const HEADER: [&str; 5] =
    ["step_num", "communication_cost", "wait_cost", "link_info", "communication_operator_cost"];
/// The operators' cells that are spelled together, which bounds the memory for a long run.
const CELLS_AT_ONCE: usize = 8192;

const FILE_KEEPS_FAULTS: ProblemKind = ProblemKind::minor(
    "file_keeps_faults",
    "the file keeps MindSpore's wrong figures for the tools that read it, and differs from those shown",
    "take figures from this output or from --format json",
);

/// Milliseconds, kilobytes, kilobytes a second and, for RDMA, the milliseconds of waiting.
#[derive(Clone, Copy, Debug)]
struct Link {
    ends: (u32, u32),
    transport: Transport,
    values: [f64; 4],
    /// The number of figures that were added into this one, last time around.
    terms: u32,
}

/// The figures of a run, of an operator in a step, or of a step.
#[derive(Clone, Debug, Default)]
pub(in crate::ascend) struct Figures {
    /// Where no link was used this stays Python's integer 0.
    communication_ms: Option<f64>,
    wait_ms: f64,
    /// In the order of first appearance, with the transports of two ranks side by side.
    links: Vec<Link>,
}

impl Figures {
    /// The figures of a run whose tasks moved `traffic`.
    pub(in crate::ascend) fn of(run: &Run, traffic: &[Traffic]) -> Self {
        let main = Self::of_traffic(&traffic::measure(run.main_tasks(), Task::ends));
        let sum = |index: usize| main.links.iter().map(|link| link.values[index]).reduce(|sum, ms| sum + ms);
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
            figures.add_link(&Link { ends, transport, values: [ms, kb, rate, wait_us / 1e3], terms: 1 });
        }
        figures
    }

    pub(in crate::ascend) fn add(&mut self, other: &Self) {
        if let Some(ms) = other.communication_ms {
            *self.communication_ms.get_or_insert(0.0) += ms;
        }
        self.wait_ms += other.wait_ms;
        self.links.reserve_exact(other.links.len().saturating_sub(self.links.len()));
        other.links.iter().for_each(|link| self.add_link(link));
    }

    fn add_link(&mut self, link: &Link) {
        match self.links.iter_mut().find(|sum| (sum.ends, sum.transport) == (link.ends, link.transport)) {
            Some(sum) => {
                sum.values = std::array::from_fn(|index| sum.values[index] + link.values[index]);
                sum.terms += 1;
            }
            None => {
                let sibling = self.links.iter().position(|other| other.ends == link.ends);
                self.links.insert(sibling.map_or(self.links.len(), |at| at + 1), Link { terms: 1, ..*link });
            }
        }
    }

    /// A link is averaged over the steps that use it.
    fn mean(steps: &BTreeMap<u64, Self>) -> Option<Self> {
        let mut sum = Self::default();
        steps.values().for_each(|figures| sum.add(figures));
        for link in &mut sum.links {
            link.values = link.values.map(|value| value / f64::from(link.terms));
        }
        let count = steps.len() as f64;
        let communication_ms = Some(sum.communication_ms.unwrap_or(0.0) / count);
        (count > 0.0).then_some(Self { communication_ms, wait_ms: sum.wait_ms / count, links: sum.links })
    }

    fn cells(&self) -> [String; 3] {
        let transport = |link: &Link| {
            let count = if link.transport == Transport::Rdma { 4 } else { 3 };
            (link.transport.name(), list(link.values[..count].iter().copied().map(Repr)))
        };
        let pairs = self.links.chunk_by(|left, right| left.ends == right.ends).map(|links| {
            (format!("{}-{}", links[0].ends.0, links[0].ends.1), object(links.iter().map(transport)))
        });
        let communication = self.communication_ms.map_or("0".into(), |ms| Repr(ms).to_string());
        [communication, Repr(self.wait_ms).to_string(), object(pairs)]
    }
}

#[derive(Debug, Default)]
pub(in crate::ascend) struct Table {
    steps: BTreeMap<u64, Figures>,
    operators: Vec<(String, BTreeMap<u64, Figures>)>,
}

impl Table {
    pub(in crate::ascend) fn add_operator(&mut self, name: String, steps: BTreeMap<u64, Figures>) {
        steps.iter().for_each(|(&number, figures)| self.steps.entry(number).or_default().add(figures));
        self.operators.push((name, steps));
    }

    pub(in crate::ascend) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&line(HEADER)?)?;
        let steps: Vec<_> = self.steps.iter().collect();
        for steps in steps.chunks(CELLS_AT_ONCE.div_ceil(self.operators.len().max(1))) {
            let rows = steps.par_iter().map(|&(number, figures)| {
                let operators = self.operators.iter();
                let operators =
                    operators.filter_map(|(name, steps)| Some((name, Some(steps.get(number)?.cells()))));
                row(&number.to_string(), figures, operators)
            });
            rows.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|row| out.write_all(row))?;
        }
        let means =
            self.operators.iter().map(|(name, steps)| (name, Figures::mean(steps).map(|mean| mean.cells())));
        out.write_all(&row("-", &Figures::mean(&self.steps).unwrap_or_default(), means)?)
    }

    /// Reports, once, how this table differs from the right figures of the same `steps`.
    pub(in crate::ascend) fn report_faults(&self, steps: &[Step], path: &Path, problems: &mut Problems) {
        // The right figures are rounded to nanoseconds run by run.
        let differ = |kept: f64, right: f64| (kept - right).abs() > 1e-3 * right + 1e-5;
        let (mut has_summed_rate, mut lacks_rdma) = (false, false);
        for (figures, step) in self.steps.values().zip(steps) {
            lacks_rdma |=
                differ(figures.communication_ms.unwrap_or(0.0), step.cost.communication_ns as f64 / 1e6);
            let mut links = figures.links.iter().map(|link| link.values);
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

/// An operator that never ran has no cells, and is listed in the row of means all the same.
fn row<'a>(
    step: &str,
    figures: &Figures,
    operators: impl Iterator<Item = (&'a String, Option<[String; 3]>)>,
) -> io::Result<Vec<u8>> {
    let entry =
        |cells: Option<_>| list([Quoted(step).to_string()].into_iter().chain(cells.into_iter().flatten()));
    let operators = object(operators.map(|(name, cells)| (name, entry(cells))));
    let [communication, wait, links] = figures.cells();
    line([step, &communication, &wait, &links, &operators])
}

fn line(cells: [&str; 5]) -> io::Result<Vec<u8>> {
    let mut writer = csv_writer(Vec::new());
    writer.write_record(cells)?;
    writer.into_inner().map_err(|failure| failure.into_error())
}
