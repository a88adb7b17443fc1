//! The tables of a profile by module, shape, class, synchronisation and annotation.

use std::cmp::Reverse;
use std::io::{self, Write};

use proftool_analysis::{ClassTime, DeviceProfile, ScopeTime, ShapeTime, SyncTime};
use proftool_trace::WorkClass;
use serde::Serialize;

use super::Profile;
use crate::By;
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::questions::source_lines::{source_columns, source_line};

/// The text names a slow shape if it loses this share of the device's time, and names so many at most.
const LEAST_LOSS: f64 = 0.005;
const SLOW_SHAPES_SHOWN: usize = 5;

const NO_MODULES: &str = "No kernel was launched within a module. PyTorch records modules with \
    torch.profiler.profile(with_stack=True), and torch_npu with that option or with_modules=True.";
const NO_SHAPES: &str = "No operator that launched a kernel has shapes. PyTorch and torch_npu record them with \
    profile(record_shapes=True). The kernels of a replayed graph have no operators.";
const NO_ANNOTATIONS: &str =
    "No kernel was launched within an annotation. Mark ranges with torch.profiler.record_function(\"name\").";
pub(super) const NO_LINES: &str =
    "No frame of yours is around these calls. PyTorch records source lines with profile(with_stack=True).";

/// The one table that was asked for, under its name.
#[derive(Default, Serialize)]
pub(super) struct Json<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    modules: Option<Table<'a, ScopeTime>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shapes: Option<Table<'a, ShapeTime>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<Table<'a, ClassTime>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    syncs: Option<Table<'a, SyncTime>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Table<'a, ScopeTime>>,
}

impl Json<'_> {
    pub(super) fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        self.modules.iter().chain(&self.annotations).try_for_each(|table| table.write_csv(out))?;
        self.shapes.iter().try_for_each(|table| table.write_csv(out))?;
        self.classes.iter().try_for_each(|table| table.write_csv(out))?;
        self.syncs.iter().try_for_each(|table| table.write_csv(out))
    }
}

impl Profile {
    pub(super) fn device_json(&self) -> Json<'_> {
        let mut json = Json::default();
        match self.by {
            By::Module => json.modules = Some(self.scope_table(self.rows(|all| &all.modules), "Module")),
            By::Annotation => {
                json.annotations = Some(self.scope_table(self.rows(|all| &all.annotations), "Annotation"))
            }
            By::Shape => json.shapes = Some(self.shape_table()),
            By::Class => json.classes = Some(self.class_table()),
            By::Sync => json.syncs = Some(self.sync_table()),
            _ => {}
        }
        json
    }

    pub(super) fn write_device_text(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.by {
            By::Sync => return self.write_syncs(out),
            _ if self.kernels().is_empty() => {
                let why =
                    "No kernel ran. PyTorch records them with ProfilerActivity.CUDA among its activities.";
                return write_paragraph(out, "", why);
            }
            By::Module => self.write_scopes(out, self.rows(|all| &all.modules), "Module", NO_MODULES)?,
            By::Annotation => {
                self.write_scopes(out, self.rows(|all| &all.annotations), "Annotation", NO_ANNOTATIONS)?
            }
            // A table of kernels has shapes, and no launches to miss.
            By::Shape if self.kernels().iter().all(|row| row.operator.is_none()) => {
                return self.write_shapes(out);
            }
            By::Shape => self.write_shapes(out)?,
            _ => {
                writeln!(out, "Device time by class, {} in all", units::time(self.device_ns()))?;
                return self.write_rows(out, self.class_table(), "row");
            }
        }
        self.write_unrecorded_launches(out)
    }

    /// Explains the device time that has no operator, module or line.
    pub(super) fn write_unrecorded_launches(&self, out: &mut dyn Write) -> io::Result<()> {
        let unrecorded_ns =
            sum(self.kernels().iter().filter(|row| row.operator.is_none()).map(|row| row.device_ns));
        let earlier_ns = self.run.outcome.output.devices.as_ref().map_or(0, |all| all.launched_earlier_ns);
        if earlier_ns > 0 {
            let text = format!(
                "{} was launched before the capture or the selected time began: the host runs ahead, so the device \
                 was still at earlier work. It has no operator, module or line. To leave it out of a capture, \
                 synchronise the device before the profiler starts.",
                self.part(earlier_ns)
            );
            write_paragraph(out, "", &text)?;
        }
        match unrecorded_ns.saturating_sub(earlier_ns) {
            0 => Ok(()),
            ns => write_paragraph(out, "", &format!("{} has no recorded launch on a host.", self.part(ns))),
        }
    }

    fn rows<T>(&self, of: impl Fn(&DeviceProfile) -> &Vec<T>) -> &[T] {
        self.run.outcome.output.devices.as_deref().map_or(&[], |devices| of(devices))
    }

    /// `12.10 ms (30% of device time)`.
    fn part(&self, ns: u64) -> String {
        format!("{} ({} of device time)", units::time(ns), units::percent(units::share(ns, self.device_ns())))
    }

    /// The device time whose launch is known, and which is not among `covered_ns`.
    fn uncovered_ns(&self, covered_ns: u64) -> u64 {
        let launched = self.kernels().iter().filter(|row| row.operator.is_some());
        sum(launched.map(|row| row.device_ns)).saturating_sub(covered_ns)
    }

    fn write_scopes(
        &self,
        out: &mut dyn Write,
        rows: &[ScopeTime],
        title: &str,
        if_none: &str,
    ) -> io::Result<()> {
        if rows.is_empty() {
            return write_paragraph(out, "", if_none);
        }
        let noun = title.to_lowercase();
        writeln!(out, "Device time by the innermost {noun}, {} in all", units::time(self.device_ns()))?;
        self.write_rows(out, self.scope_table(rows, title), &noun)?;
        match self.uncovered_ns(sum(rows.iter().map(|row| row.device_ns))) {
            0 => Ok(()),
            ns => write_paragraph(out, "", &format!("{} was launched outside any {noun}.", self.part(ns))),
        }
    }

    fn write_shapes(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = self.rows(|all| &all.shapes);
        if !rows.is_empty() {
            writeln!(out, "Device time by operator and shape, {} in all", units::time(self.device_ns()))?;
            self.write_rows(out, self.shape_table(), "shape")?;
        }
        let is_costly = |ns: u64| units::share(ns, self.device_ns()) >= LEAST_LOSS;
        let mut slow = self.shape_table().into_rows();
        slow.retain(|row| row.lost_ns().is_some_and(is_costly));
        slow.sort_by_key(|row| Reverse(row.lost_ns()));
        if !slow.is_empty() {
            writeln!(out, "\nFar below the best of their kind in this trace")?;
            slow.iter()
                .take(SLOW_SHAPES_SHOWN)
                .try_for_each(|row| write_paragraph(out, "- ", &self.slow_shape(row)))?;
            let mut causes = Vec::from_iter(slow.iter().take(SLOW_SHAPES_SHOWN).map(|row| usual_causes(row)));
            causes.sort_unstable();
            causes.dedup();
            write_paragraph(out, "", &causes.join(" "))?;
            writeln!(out)?;
        }
        if rows.iter().all(|row| row.dims.is_none()) {
            return write_paragraph(out, "", NO_SHAPES);
        }
        let has_arithmetic = |row: &&ShapeTime| {
            matches!(row.class, WorkClass::Gemm | WorkClass::Attention | WorkClass::Convolution)
        };
        let uncounted_ns = sum(rows
            .iter()
            .filter(has_arithmetic)
            .filter(|row| row.flops.is_none())
            .map(|row| row.device_ns));
        if is_costly(uncounted_ns) {
            let text = "is in products, convolutions or attention whose operations do not follow from what was \
                recorded. They depend on a stride or a mask, which only newer versions of PyTorch's own profiler write.";
            write_paragraph(out, "", &format!("{} {text}", self.part(uncounted_ns)))?;
        }
        match self.uncovered_ns(sum(rows.iter().map(|row| row.device_ns))) {
            0 => Ok(()),
            ns => write_paragraph(
                out,
                "",
                &format!("{} was launched outside any operator with shapes.", self.part(ns)),
            ),
        }
    }

    fn slow_shape(&self, row: &ShapeTime) -> String {
        let rate = |rate: Option<f64>| rate_text(row, rate.unwrap_or_default());
        format!(
            "`{}` {} runs at {}, against {}. At that rate it would take {} less.",
            self.run.definitions[row.operator].name,
            self.inputs(row),
            rate(row.rate()),
            rate(row.best_rate),
            units::time(row.lost_ns().unwrap_or_default())
        )
    }

    /// `8944x1024, 1024x2816 BFloat16`, without the arguments that are no tensors.
    fn inputs(&self, row: &ShapeTime) -> String {
        let dims = row
            .dims
            .as_deref()
            .unwrap_or_default()
            .replace("],", "] ")
            .replace(',', "x")
            .replace(['[', ']'], "");
        let tensors = Vec::from_iter(dims.split_whitespace()).join(", ");
        let copy =
            row.copy.filter(|&copy| copy != row.operator).map(|copy| &*self.run.definitions[copy].name);
        let parts = [Some(&*tensors), row.element_type.as_deref(), copy];
        Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" ")
    }

    fn write_syncs(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = self.rows(|all| &all.syncs);
        if rows.is_empty() {
            return writeln!(out, "No host was recorded waiting for a device.");
        }
        let blocked = units::time(sum(rows.iter().map(|row| row.blocked_ns)));
        writeln!(out, "Hosts blocked in synchronisations and copies, {blocked} in all")?;
        self.write_rows(out, self.sync_table(), "place")?;
        if rows.iter().all(|row| row.frame.is_none()) { write_paragraph(out, "", NO_LINES) } else { Ok(()) }
    }

    fn time_columns<'a, T>(&self, table: Table<'a, T>, device_ns: fn(&T) -> u64) -> Table<'a, T> {
        let total_ns = self.device_ns();
        table.column("device_ns", "Device", move |row| Cell::Time(device_ns(row))).column(
            "",
            " Share",
            move |row| Cell::Share(units::share(device_ns(row), total_ns)),
        )
    }

    pub(super) fn scope_table<'a>(&self, rows: &'a [ScopeTime], title: &str) -> Table<'a, ScopeTime> {
        let table = Table::new(rows)
            .column("name", "", |row| Cell::text(&row.name))
            .column("kernels", "Kernels", |row| Cell::Count(row.kernels))
            .optional(2)
            .column("inclusive_ns", "Inclusive", |row| Cell::Time(row.inclusive_ns))
            .optional(1);
        self.arranged(
            self.time_columns(table, |row| row.device_ns).column("", title, |row| Cell::text(&row.name)),
        )
    }

    pub(super) fn class_table(&self) -> Table<'_, ClassTime> {
        let table = Table::new(&self.classes).column("name", "", |row| Cell::text(row.class.name())).column(
            "kernels",
            "Kernels",
            |row| Cell::Count(row.kernels),
        );
        let table = self.time_columns(table, |row| row.device_ns);
        self.arranged(table.column("", "Class", |row| Cell::text(row.class.name())))
    }

    pub(super) fn shape_table(&self) -> Table<'_, ShapeTime> {
        let definitions = &self.run.definitions;
        let table = Table::new(self.rows(|all| &all.shapes))
            .column("operator", "", |row| Cell::text(&definitions[row.operator].name))
            .column("dims", "", |row| row.dims.as_deref().map(Cell::Json))
            .column("element_type", "", |row| row.element_type.as_ref().map(Cell::text))
            .column("class", "", |row| Cell::text(row.class.name()))
            .column("kernel", "", |row| row.copy.map(|copy| Cell::text(&definitions[copy].name)))
            .column("calls", "Calls", |row| Cell::Count(row.calls))
            .optional(1);
        let table = self
            .time_columns(table, |row| row.device_ns)
            .optional(2)
            .column("flops", "", |row| row.flops.map(Cell::Count))
            .column("bytes", "", |row| row.bytes.map(Cell::Bytes))
            .column("flops_per_second", "", |row| row.flops.and(row.rate()).map(Cell::Amount))
            .column("bytes_per_second", "", |row| row.bytes.and(row.rate()).map(Cell::Bandwidth))
            .column("lost_ns", "", |row| row.lost_ns().map(Cell::Time))
            .column("", "Rate", |row| row.rate().map(|rate| Cell::text(rate_text(row, rate))))
            .column("", "Operator and inputs", |row| {
                Cell::text(format!("{} {}", definitions[row.operator].name, self.inputs(row)))
            });
        self.arranged(table)
    }

    fn sync_table(&self) -> Table<'_, SyncTime> {
        let (definitions, rows) = (&self.run.definitions, self.rows(|all| &all.syncs));
        let total_ns = sum(rows.iter().map(|row| row.blocked_ns));
        let title = if rows.iter().any(|row| row.frame.is_some()) { "Source line" } else { "" };
        let table =
            Table::new(rows).column("operator", "", |row| Cell::text(&definitions[row.operator].name));
        let table = source_columns(table, definitions, |row| row.frame)
            .column("calls", "Calls", |row| Cell::Count(row.calls))
            .column("blocked_ns", "Blocked", |row| Cell::Time(row.blocked_ns))
            .column("", " Share", move |row| Cell::Share(units::share(row.blocked_ns, total_ns)))
            .optional(1)
            .column("", "Operator", |row| Cell::text(&definitions[row.operator].name))
            .column("", title, |row| source_line(definitions, row.frame).map(Cell::text));
        self.arranged(table)
    }
}

fn sum(times: impl Iterator<Item = u64>) -> u64 {
    times.fold(0, u64::saturating_add)
}

fn usual_causes(row: &ShapeTime) -> &'static str {
    match (row.flops, row.copy) {
        (Some(_), _) => {
            "Arithmetic is slow with small or very unequal sizes, and with those that are no multiple of 8."
        }
        (_, Some(_)) => "Copies are slow when they are small: try fewer and larger ones.",
        _ => {
            "Elementwise work is slow on small, broadcast or strided tensors: try fusing it, as torch.compile does."
        }
    }
}

fn rate_text(row: &ShapeTime, rate: f64) -> String {
    match row.flops {
        Some(_) => format!("{}{}FLOP/s", units::amount(rate), if rate < 1e3 { " " } else { "" }),
        None => units::bandwidth(rate),
    }
}
