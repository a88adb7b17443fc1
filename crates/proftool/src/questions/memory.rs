//! What fills the memory.

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{Caller, DeviceMemory, Owner, StepMemory};
use proftool_report::{Block, Panel, Plot, Series, Unit};
use proftool_trace::{Definitions, Outcome, Selection, Source, Spill, Wants};
use serde::{Serialize, Serializer};

use super::source_lines::{source_columns, source_line};
use super::trace::{Analysed, Progress, analyse};
use super::user_frames;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

/// Fewer steps after the first say too little to speak of a leak.
const STEPS_FOR_A_LEAK: usize = 2;
/// The page shows the fullest devices, and the largest owners of each.
const PAGE_DEVICES: usize = 8;
const PAGE_OWNERS: usize = 32;

const NO_ALLOCATIONS: &str = "No allocation was recorded. PyTorch records them with \
    torch.profiler.profile(profile_memory=True), and with_stack=True adds their modules and source lines.";

#[derive(Serialize)]
struct Json<'a> {
    devices: Vec<DeviceJson<'a>>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

#[derive(Serialize)]
struct DeviceJson<'a> {
    rank: Option<u32>,
    device: Option<u32>,
    peak_bytes: u64,
    peak_ns: i64,
    peak_step: Option<u64>,
    reserved_at_peak_bytes: Option<u64>,
    peak_reserved_bytes: Option<u64>,
    earlier_bytes: u64,
    growth_per_step_bytes: Option<i64>,
    owners: Table<'a, Owner>,
    steps: Table<'a, StepMemory>,
}

/// The answer of [`memory`].
pub struct Memory {
    pub(crate) run: Analysed<Vec<DeviceMemory>>,
}

/// What fills each device's memory at its peak, and does it grow? The CSV has the owners of all devices.
pub fn memory(paths: &[impl AsRef<Path>], options: &Options) -> Result<Memory, Error> {
    let wants = Wants::DETAILS | Wants::LISTED_ALLOCATIONS;
    let run = analyse(paths, options, wants, |source, selection, spill, progress| {
        read(source, selection, options, spill, progress)
    })?;
    Ok(Memory { run })
}

pub(crate) fn read(
    source: &dyn Source,
    selection: &Selection,
    options: &Options,
    spill: &Spill,
    progress: Progress<'_>,
) -> Result<Outcome<Vec<DeviceMemory>>, proftool_trace::Error> {
    let (vocabulary, is_user_frame) = (proftool_parsers::vocabulary(), user_frames::rule(options));
    proftool_analysis::memory(source, selection, vocabulary, &is_user_frame, spill, progress)
}

impl Serialize for Memory {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let devices = self.run.outcome.output.iter().map(|memory| DeviceJson {
            rank: memory.rank,
            device: memory.device,
            peak_bytes: memory.peak_bytes,
            peak_ns: memory.peak_time,
            peak_step: memory.peak_step,
            reserved_at_peak_bytes: memory.reserved_at_peak_bytes,
            peak_reserved_bytes: memory.peak_reserved_bytes,
            earlier_bytes: memory.earlier_bytes,
            growth_per_step_bytes: memory.growth_per_step_bytes(),
            owners: owner_table(&self.run.definitions, memory),
            steps: step_table(&memory.steps),
        });
        Json { devices: devices.collect(), problems: ProblemsAndNotes::new(&self.run.outcome.problems) }
            .serialize(serializer)
    }
}

impl Answer for Memory {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let devices = &self.run.outcome.output;
        let Some(first) = devices.first() else { return write_paragraph(out, "", NO_ALLOCATIONS) };
        // The ranks of a job look alike, and the fullest device is the one that runs out.
        let peers = devices.iter().rev().filter(|memory| memory.device.is_some() == first.device.is_some());
        let fullest = peers.max_by_key(|memory| memory.peak_bytes).unwrap_or(first);
        if devices.len() > 1 {
            self.run.top.write(out, device_table(devices))?;
            writeln!(out)?;
        }
        self.write_device(out, fullest)?;
        match devices.iter().any(|memory| memory.rank != fullest.rank) && self.run.top.names_flags {
            true => writeln!(out, "\n--rank shows another rank in full."),
            false => Ok(()),
        }
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let devices = self.run.outcome.output.iter();
        let rows =
            Vec::from_iter(devices.flat_map(|memory| memory.owners.iter().map(move |owner| (memory, owner))));
        let table = Table::new(&rows)
            .column("rank", "", |(memory, _)| memory.rank.map(Cell::id))
            .column("device", "", |(memory, _)| memory.device.map(Cell::id))
            .column("peak_bytes", "", |(memory, _)| Cell::Bytes(memory.peak_bytes));
        let table = owner_columns(table, &self.run.definitions, |row| *row.1);
        source_columns(table, &self.run.definitions, |row| row.1.caller.frame).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

impl Memory {
    pub(crate) fn panels(&self) -> Vec<Panel> {
        let mut devices = Vec::from_iter(&self.run.outcome.output);
        devices.sort_by_key(|memory| (memory.device.is_none(), std::cmp::Reverse(memory.peak_bytes)));
        let panel = |memory: &DeviceMemory| {
            let points = memory.curve.iter().map(|&(time, bytes)| [time as f64, bytes as f64]).collect();
            let series = vec![Series {
                name: format!("Allocated on {}", name(memory)),
                points,
                holds: true,
                ..Series::default()
            }];
            let mut blocks =
                vec![Block::Plot(Plot { x: ("Time", Unit::Time), y: ("Allocated", Unit::Bytes), series })];
            blocks.extend(
                self.facts(memory).into_iter().map(|(label, text)| Block::Text(format!("{label}: {text}."))),
            );
            if !memory.owners.is_empty() {
                let owners = owner_table(&self.run.definitions, memory).first(PAGE_OWNERS);
                blocks.extend([
                    Block::Heading("The largest that are live at the peak".into()),
                    owners.to_block(),
                ]);
            }
            blocks.push(Block::Command(self.run.command("memory", "")));
            Panel { title: format!("Of {}", name(memory)), blocks }
        };
        devices.into_iter().take(PAGE_DEVICES).map(panel).collect()
    }

    /// Each with its label.
    fn facts(&self, memory: &DeviceMemory) -> Vec<(&'static str, String)> {
        let step = memory.peak_step.map(|step| format!(" in step {step}")).unwrap_or_default();
        let (peak, time) = (units::bytes(memory.peak_bytes), units::instant(memory.peak_time));
        let caller = describe(&self.run.definitions, memory.peak_caller);
        let mut facts = vec![("Peak", format!("{peak} allocated, at {time}{step}{caller}"))];
        if let Some((then, most)) =
            memory.reserved_at_peak_bytes.zip(memory.peak_reserved_bytes).filter(|it| it.1 > 0)
        {
            let unused = units::percent(units::share(then.saturating_sub(memory.peak_bytes), then));
            let most = if most > then { format!("; {} at most", units::bytes(most)) } else { String::new() };
            facts.push((
                "Reserved",
                format!("{} then, of which {unused} was not allocated{most}", units::bytes(then)),
            ));
        }
        if !memory.has_totals {
            facts.push(("Earlier", "Unknown: this trace counts only what was allocated during it".into()));
        } else if memory.earlier_bytes > 0 {
            let (bytes, share) =
                (memory.earlier_bytes, units::share(memory.earlier_bytes, memory.peak_bytes));
            let text = "was allocated before the capture or the selected time, as weights are";
            facts.push((
                "Earlier",
                format!("{} ({} of the peak) {text}", units::bytes(bytes), units::percent(share)),
            ));
        }
        facts.push(("Growth", growth(memory)));
        facts
    }

    fn write_device(&self, out: &mut dyn Write, memory: &DeviceMemory) -> io::Result<()> {
        let definitions = &self.run.definitions;
        writeln!(out, "Memory of {}", name(memory))?;
        for (label, text) in self.facts(memory) {
            write_paragraph(out, &format!("{label:10}"), &text)?;
        }
        if !memory.owners.is_empty() {
            writeln!(out, "\nLive at the peak")?;
            self.run.top.write(out, owner_table(definitions, memory))?;
            if memory.owners.iter().all(|owner| owner.caller.frame.is_none() && owner.caller.module.is_none())
            {
                write_paragraph(
                    out,
                    "",
                    "In a trace of PyTorch's own profiler, with_stack=True adds modules and source lines.",
                )?;
            }
        }
        if memory.steps.len() > 1 {
            writeln!(out, "\nAllocated by step")?;
            self.run.top.write(out, step_table(&memory.steps))?;
        }
        Ok(())
    }
}

fn name(memory: &DeviceMemory) -> String {
    let device = memory.device.map_or("the host".into(), |device| format!("device {device}"));
    memory.rank.map_or(device.clone(), |rank| format!("{device} of rank {rank}"))
}

/// `` , by `aten::linear` in Linear (model.py:12 in forward)``, with as much of that as is known.
fn describe(definitions: &Definitions, caller: Caller) -> String {
    let parts = [
        caller.operator.map(|operator| format!(", by `{}`", definitions[operator].name)),
        caller
            .module
            .and_then(|module| definitions[module].module_class())
            .map(|class| format!(" in {class}")),
        source_line(definitions, caller.frame).map(|line| format!(" ({line})")),
    ];
    parts.into_iter().flatten().collect()
}

fn growth(memory: &DeviceMemory) -> String {
    let Some(median) = memory.growth_per_step_bytes() else {
        return "Unknown: it takes two steps, which the profiler's schedule and step() mark".into();
    };
    let later = &memory.steps[1..];
    match median {
        0 => "None in a typical step after the first".into(),
        _ if later.len() >= STEPS_FOR_A_LEAK && later.iter().all(|step| step.growth_bytes > 0) => format!(
            "{} a step, and every step grows. Look for tensors that are kept, such as a loss that is stored without detach()",
            signed_bytes(median)
        ),
        _ => format!("{} in a typical step after the first", signed_bytes(median)),
    }
}

fn signed_bytes(bytes: i64) -> String {
    format!("{}{}", if bytes < 0 { "-" } else { "+" }, units::bytes(bytes.unsigned_abs()))
}

fn device_table(rows: &[DeviceMemory]) -> Table<'_, DeviceMemory> {
    Table::new(rows)
        .column("", "Peak", |row| Cell::Bytes(row.peak_bytes))
        .column("", "At", |row| Cell::Instant(row.peak_time))
        .column("", "Reserved", |row| row.peak_reserved_bytes.filter(|&bytes| bytes > 0).map(Cell::Bytes))
        .column("", "Growth a step", |row| row.growth_per_step_bytes().map(|it| Cell::text(signed_bytes(it))))
        .column("", "Memory of", |row| Cell::text(name(row)))
}

fn owner_columns<'a, T>(
    table: Table<'a, T>,
    definitions: &'a Definitions,
    owner: fn(&T) -> Owner,
) -> Table<'a, T> {
    table
        .column("bytes", "Bytes", move |row| Cell::Bytes(owner(row).bytes))
        .column("blocks", "Blocks", move |row| Cell::Count(owner(row).blocks))
        .optional(3)
        .column("operator", "", move |row| Some(Cell::text(&definitions[owner(row).caller.operator?].name)))
        .column("module", "", move |row| {
            definitions[owner(row).caller.module?].module_class().map(Cell::text)
        })
}

fn owner_table<'a>(definitions: &'a Definitions, memory: &'a DeviceMemory) -> Table<'a, Owner> {
    let when = |holds: fn(&Owner) -> bool, title| if memory.owners.iter().any(holds) { title } else { "" };
    let table = owner_columns(Table::new(&memory.owners), definitions, |&owner| owner);
    source_columns(table, definitions, |owner| owner.caller.frame)
        .column("", " Share", |owner| Cell::Share(units::share(owner.bytes, memory.peak_bytes)))
        .optional(2)
        .column("", "Operator", |owner| {
            Cell::text(owner.caller.operator.map_or("(none)", |id| &definitions[id].name))
        })
        .column("", when(|owner| owner.caller.module.is_some(), "Module"), |owner| {
            definitions[owner.caller.module?].module_class().map(Cell::text)
        })
        .optional(1)
        .column("", when(|owner| owner.caller.frame.is_some(), "Source line"), |owner| {
            source_line(definitions, owner.caller.frame).map(Cell::text)
        })
}

fn step_table(rows: &[StepMemory]) -> Table<'_, StepMemory> {
    Table::new(rows)
        .column("step", "Step", |row| Cell::Id(row.step))
        .column("peak_bytes", "Peak", |row| Cell::Bytes(row.peak_bytes))
        .column("end_bytes", "At its end", |row| Cell::Bytes(row.end_bytes))
        .column("growth_bytes", "", |row| Cell::Amount(row.growth_bytes as f64))
        .column("", "Growth", |row| Cell::text(signed_bytes(row.growth_bytes)))
}
