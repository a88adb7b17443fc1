//! The binary step trace: tagged points in time, from which the steps and their reductions follow.

use std::ops::Range;

use byteorder::{ByteOrder, LittleEndian as Le};
use indexmap::IndexSet;
use proftool_trace::{ProblemKind, Problems};

use super::framework::Framework;
use crate::ascend::Error;
use crate::ascend::slices::Slices;

pub(in crate::ascend) const FORWARD_START: u64 = 1;
pub(in crate::ascend) const BACKWARD_END: u64 = 2;
const STEP_END: u64 = 255;
/// A graph with this operator spends its first step on starting the input pipeline.
const QUEUE_OPERATOR: &str = "Default/InitDataSetQueue";

const INCOMPLETE_STEP: ProblemKind = ProblemKind::minor(
    "incomplete_step",
    "steps lack their forward start, backward end or end, and are left out",
    "expect this of the last step; if all are, set the forward and backward points when profiling",
);
const UNFINISHED_REDUCTION: ProblemKind = ProblemKind::minor(
    "unfinished_reduction",
    "a stream has an odd number of reduction points in a step, so they cannot be paired and are left out",
    "look for missing slices of the step trace",
);

/// A training step. Times are in ticks.
pub(in crate::ascend) struct Step<'a> {
    pub(in crate::ascend) span: Range<u64>,
    pub(in crate::ascend) forward_start: u64,
    pub(in crate::ascend) backward_end: u64,
    pub(in crate::ascend) reductions: Vec<Reduction<'a>>,
}

pub(in crate::ascend) struct Reduction<'a> {
    pub(in crate::ascend) stream: u16,
    /// Its position among the step's reductions on that stream.
    pub(in crate::ascend) index: usize,
    pub(in crate::ascend) operator: Option<&'a str>,
    pub(in crate::ascend) span: Range<u64>,
}

#[derive(Clone, Copy)]
struct Point {
    tag: u64,
    task: u16,
    stream: u16,
    ticks: u64,
}

pub(super) fn read<'a>(
    log: &Slices,
    framework: &'a Framework,
    problems: &mut Problems,
) -> Result<Vec<Step<'a>>, Error> {
    let mut reader = Reader {
        framework,
        log,
        points: Vec::new(),
        last_end: None,
        skips_next: framework.nodes.iter().any(|node| node.name.starts_with(QUEUE_OPERATOR)),
        steps: Vec::new(),
        problems: Problems::default(),
    };
    log.each_record(problems, |record: &[u8; 20]| {
        let (task, stream) = (Le::read_u16(&record[8..]), Le::read_u16(&record[10..]));
        reader.add(Point { tag: Le::read_u64(record), task, stream, ticks: Le::read_u64(&record[12..]) });
        Ok(true)
    })?;
    reader.abandon_step();
    problems.append(reader.problems);
    Ok(reader.steps)
}

struct Reader<'a, 'b> {
    framework: &'a Framework,
    log: &'b Slices,
    /// The points of the open step.
    points: Vec<Point>,
    last_end: Option<u64>,
    skips_next: bool,
    steps: Vec<Step<'a>>,
    problems: Problems,
}

impl<'a> Reader<'a, '_> {
    fn add(&mut self, point: Point) {
        match point.tag {
            STEP_END => {
                if !std::mem::take(&mut self.skips_next) {
                    self.end_step(point.ticks);
                }
                self.points.clear();
                self.last_end = Some(point.ticks);
            }
            1..STEP_END => self.points.push(point),
            // Any other tag is the job's id, and opens a step.
            _ => self.abandon_step(),
        }
    }

    fn abandon_step(&mut self) {
        if let Some(&Point { ticks, .. }) = self.points.first() {
            self.report(INCOMPLETE_STEP, ticks);
            self.points.clear();
            self.last_end = None;
        }
    }

    fn end_step(&mut self, end: u64) {
        let time_of = |tag| self.points.iter().rfind(|point| point.tag == tag).map(|point| point.ticks);
        let Some((forward_start, backward_end)) = time_of(FORWARD_START).zip(time_of(BACKWARD_END)) else {
            return self.report(INCOMPLETE_STEP, end);
        };
        let span = self.last_end.unwrap_or(forward_start)..end;
        let reductions = self.reductions();
        self.steps.push(Step { span, forward_start, backward_end, reductions });
    }

    /// Stream by stream, in the order in which the streams first appear.
    fn reductions(&mut self) -> Vec<Reduction<'a>> {
        let mut points: Vec<_> =
            self.points.iter().copied().filter(|point| point.tag > BACKWARD_END).collect();
        let streams: IndexSet<_> = points.iter().map(|point| point.stream).collect();
        points.sort_by_key(|point| streams.get_index_of(&point.stream));
        let (Framework { points: names, task_map, .. }, mut reductions) = (self.framework, Vec::new());
        for points in points.chunk_by(|left, right| left.stream == right.stream) {
            let (pairs, []) = points.as_chunks() else {
                self.report(UNFINISHED_REDUCTION, points[0].ticks);
                continue;
            };
            reductions.extend(pairs.iter().enumerate().map(|(index, [start, end])| {
                let by_task = || task_map.get(start.stream.into(), start.task.into());
                let operator = names.get(&start.tag).map(String::as_str).or_else(by_task);
                Reduction { stream: start.stream, index, operator, span: start.ticks..end.ticks }
            }));
        }
        reductions
    }

    fn report(&mut self, kind: ProblemKind, ticks: u64) {
        self.problems.add(kind, || format!("{}: at tick {ticks}", self.log.path().display()));
    }
}
