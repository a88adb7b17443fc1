//! The tables of a job's framework files, step trace and HWTS log.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexMap;
use proftool_trace::Problems;

use super::Operator;
use super::framework::{Framework, Node, Tensor};
use super::hwts::{self, Execution, Record};
use super::step_trace::{BACKWARD_END, FORWARD_START, Step};
use crate::ascend::python::{Quoted, Repr, list, object};
use crate::ascend::slices::Slices;
use crate::ascend::task_map::{TaskKey, short_name};
use crate::ascend::{Error, Layout, TaskMap};

const TICKS_PER_MS: f64 = 1e5;
const RULE: &str = "====================";

/// Writes CSV as Python does: CRLF, and quotes only where they are needed.
fn csv_writer<W: Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out)
}

pub(super) fn write_task_map(out: &mut impl Write, task_map: &TaskMap) -> io::Result<()> {
    write!(out, "{}", object(task_map.names.iter().map(|(key, name)| (key, Quoted(name)))))
}

pub(super) fn write_points(out: &mut impl Write, points: &BTreeMap<u64, String>) -> io::Result<()> {
    let name = |tag| Quoted(points.get(&tag).map_or("", String::as_str));
    write!(out, "{}", object([("fp_start", name(FORWARD_START)), ("bp_end", name(BACKWARD_END))]))
}

pub(super) fn write_nodes(out: &mut impl Write, framework: &Framework) -> io::Result<()> {
    let describe = |tensor: &Tensor| {
        let shape = match framework.is_binary {
            true => list(tensor.shape.split_terminator(',')),
            false => Quoted(&tensor.shape).to_string(),
        };
        let [format, data_type] = [&tensor.format, &tensor.data_type].map(|text| Quoted(text).to_string());
        object([("format", format), ("data_type", data_type), ("shape", shape)])
    };
    let mut csv = csv_writer(out);
    csv.write_record("task_id stream_id block_dim full_op_name op_name op_type subgraph op_info".split(' '))?;
    for Node { name, kind, placement, tensors } in &framework.nodes {
        let numbers = placement.map(|at| [at.task, at.stream, at.blocks].map(|number| number.to_string()));
        let [task, stream, blocks] = numbers.unwrap_or_default();
        let subgraph = name.split('/').next().filter(|scope| matches!(*scope, "Default" | "Gradients"));
        let tensors = object(tensors.iter().map(|tensor| (&tensor.role, describe(tensor))));
        csv.write_record([
            &task,
            &stream,
            &blocks,
            name,
            short_name(name),
            kind,
            subgraph.unwrap_or(""),
            &tensors,
        ])?;
    }
    csv.flush()
}

/// Lists the log's records. Their damage is reported when they are paired.
pub(super) fn write_hwts(out: &mut impl Write, path: &Path, log: &Slices) -> Result<(), Error> {
    const KINDS: [&str; 5] = ["Start of task", "End of task", "Start of block", "End of block", "Block PMU"];
    const HEADER: &str = "Type           cnt  Core_ID  Block_ID  Task_ID  Cycle_counter   Stream_ID";
    writeln!(out, "{RULE}45 HWTS data{RULE}\n{HEADER}").map_err(Error::io(path))?;
    hwts::each_record(log, &mut Problems::default(), |record| {
        let Record { kind, counter, core, block, task, stream, ticks } = record;
        let (kind, task) = (KINDS[usize::from(kind)], TaskKey::new(stream, task).to_string());
        writeln!(out, "{kind:<14} {counter:<4} {core:<8} {block:<9} {task:<8} {ticks:<15} {stream}")
            .map_err(Error::io(path))
    })?;
    writeln!(out).map_err(Error::io(path))
}

/// The step trace as a table, with three columns for each reduction that any step has.
pub(super) struct StepColumns<'a> {
    steps: &'a [Step<'a>],
    layout: Layout,
    /// The name of each reduction, by its stream and its position on that stream.
    pub(super) reductions: IndexMap<(u16, usize), String>,
}

impl<'a> StepColumns<'a> {
    pub(super) fn new(steps: &'a [Step<'a>], layout: Layout) -> Self {
        let mut reductions = IndexMap::new();
        for reduction in steps.iter().flat_map(|step| &step.reductions) {
            let (stream, index) = (reduction.stream, reduction.index);
            reductions.entry((stream, index)).or_insert_with(|| {
                let operator = reduction.operator.map_or("parallel", short_name);
                match layout {
                    Layout::MindInsight => format!("stream_{stream}_parallel_{index}"),
                    Layout::MindSpore => format!("stream_{stream}_{index}_{operator}"),
                }
            });
        }
        Self { steps, layout, reductions }
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let fixed =
            "step_num start_point end_point total fp_point bp_point iteration_interval fp_and_bp tail";
        let titles = self.reductions.values().flat_map(|name| {
            self.in_order(format!("{name}_start_point"), format!("{name}_end_point"), name.clone())
        });
        let header: Vec<_> = fixed.split(' ').map(String::from).chain(titles).collect();
        let mut csv = csv_writer(out);
        csv.write_record(&header)?;
        let mut sums = vec![0; header.len() - 1];
        for (number, step) in (1..).zip(self.steps) {
            let cells = self.cells(step);
            csv.write_record([number].iter().chain(&cells).map(i128::to_string))?;
            if number > 1 {
                sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += cell);
            }
        }
        // The first step warms up, and stays out of the mean. A lone step has a row of zeros.
        let (label, count) =
            if self.steps.len() > 1 { ("-", self.steps.len() as i128 - 1) } else { ("0", 1) };
        let mean = |sum: &i128| {
            ((sum / count) as f64 + (sum % count) as f64 / count as f64).round_ties_even() as i128
        };
        csv.write_record([label.into()].into_iter().chain(sums.iter().map(|sum| mean(sum).to_string())))?;
        csv.flush()
    }

    fn cells(&self, step: &Step<'_>) -> Vec<i128> {
        let [start, end, forward, backward] =
            [step.span.start, step.span.end, step.forward_start, step.backward_end].map(i128::from);
        let mut reductions = vec![[0; 3]; self.reductions.len()];
        for reduction in &step.reductions {
            let [start, end] = [reduction.span.start, reduction.span.end].map(i128::from);
            if let Some(position) = self.reductions.get_index_of(&(reduction.stream, reduction.index)) {
                reductions[position] = self.in_order(start, end, end - start);
            }
        }
        let fixed =
            [start, end, end - start, forward, backward, forward - start, backward - forward, end - backward];
        [&fixed, reductions.as_flattened()].concat()
    }

    fn in_order<T>(&self, start: T, end: T, duration: T) -> [T; 3] {
        match self.layout {
            Layout::MindInsight => [start, end, duration],
            Layout::MindSpore => [duration, start, end],
        }
    }
}

/// The operators' mean times in milliseconds, added run by run as floats.
pub(super) struct OperatorTimes<'a> {
    operators: &'a [Operator],
    /// In the order of their starts. There is at least one.
    executions: &'a [(&'a str, Execution<'a>)],
    means: HashMap<&'a str, (f64, u32)>,
}

impl<'a> OperatorTimes<'a> {
    pub(super) fn new(operators: &'a [Operator], executions: &'a [(&'a str, Execution<'a>)]) -> Self {
        let mut sums: HashMap<_, f64> = HashMap::new();
        for (name, execution) in executions {
            *sums.entry(*name).or_default() += execution.ticks as f64 / TICKS_PER_MS;
        }
        let mean =
            |Operator { name, runs, stream, .. }: &'a _| (&**name, (sums[&**name] / *runs as f64, *stream));
        Self { operators, executions, means: operators.iter().map(mean).collect() }
    }

    pub(super) fn write_means(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{RULE}op compute time{RULE}")?;
        writeln!(out, "op_name       compute_time(ms) stream_id\n------------  ---------------  ---------")?;
        let mut total = 0.0;
        for Operator { name, .. } in self.operators {
            let (mean, stream) = self.means[&**name];
            total += mean;
            writeln!(out, "{name} {}  {stream}", Repr(mean))?;
        }
        writeln!(out, "total op  {} 0", Repr(total))
    }

    pub(super) fn write_timeline(&self, out: &mut impl Write, layout: Layout) -> io::Result<()> {
        let origin = if layout == Layout::MindInsight { self.executions[0].1.start } else { 0 };
        writeln!(out, "op_name, stream_id, start_time(ms), duration(ms)")?;
        self.executions.iter().try_for_each(|(name, execution)| {
            let [start, duration] =
                [execution.start - origin, execution.ticks].map(|ticks| Repr(ticks as f64 / TICKS_PER_MS));
            writeln!(out, "{name},{},{start},{duration}", self.means[name].1)
        })
    }

    /// The first start, in the unit that goes with the timeline.
    pub(super) fn write_origin(&self, out: &mut impl Write, layout: Layout) -> io::Result<()> {
        let unit = if layout == Layout::MindInsight { 1.0 } else { TICKS_PER_MS };
        write!(out, "{}", Repr(self.executions[0].1.start as f64 / unit))
    }

    pub(super) fn write_details(&self, out: &mut impl Write, nodes: &[Node]) -> io::Result<()> {
        let mut csv = csv_writer(out);
        csv.write_record(["full_op_name", "execution_time"])?;
        for (node, mean) in self.timed(nodes) {
            csv.write_record([&node.name, &Repr(mean).to_string()])?;
        }
        csv.flush()
    }

    pub(super) fn write_types(&self, out: &mut impl Write, nodes: &[Node]) -> io::Result<()> {
        let (mut types, mut total) = (IndexMap::<_, (Decimal, u64)>::new(), Decimal::default());
        for (node, mean) in self.timed(nodes) {
            let (time, count) = types.entry(&node.kind).or_default();
            time.add(mean);
            *count += 1;
            total.add(mean);
        }
        let mut csv = csv_writer(out);
        csv.write_record(["op_type", "execution_time", "execution_frequency", "percent"])?;
        for (kind, (time, count)) in types {
            let percent = 100.0 * time.units as f64 / total.units.max(1) as f64;
            csv.write_record([kind, &time.text(), &count.to_string(), &format!("{percent:.2}")])?;
        }
        csv.flush()
    }

    /// The nodes that ran, each once, with their mean times.
    fn timed<'n>(&self, nodes: &'n [Node]) -> impl Iterator<Item = (&'n Node, f64)> {
        let mut seen = HashSet::new();
        let firsts = nodes.iter().filter(move |node| seen.insert(&node.name));
        firsts.filter_map(|node| Some((node, self.means.get(&*node.name)?.0)))
    }
}

/// A sum of the floats' shortest digits, which keeps as many decimals as the longest of them has.
#[derive(Default)]
struct Decimal {
    units: u128,
    decimals: usize,
}

impl Decimal {
    const MAX_DECIMALS: usize = 28;

    fn add(&mut self, value: f64) {
        let text = value.to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, "0"));
        let units = format!("{whole}{fraction:0<0$.0$}", Self::MAX_DECIMALS).parse().unwrap_or(u128::MAX);
        self.units = self.units.saturating_add(units);
        self.decimals = self.decimals.max(fraction.len()).min(Self::MAX_DECIMALS);
    }

    fn text(&self) -> String {
        let digits = format!("{:01$}", self.units, Self::MAX_DECIMALS + 1);
        let (whole, fraction) = digits.split_at(digits.len() - Self::MAX_DECIMALS);
        format!("{whole}.{}", &fraction[..self.decimals])
    }
}
