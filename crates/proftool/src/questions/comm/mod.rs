//! Who sends what.

mod heat_map;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{CollectiveBandwidth, CollectiveTotal, Communication, Link, Traffic};
use proftool_trace::{Definitions, Group};
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse, dependencies};
use crate::options::Top;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options};

#[derive(Serialize)]
struct Json<'a> {
    links: Table<'a, Link>,
    sizes: Table<'a, (u64, Traffic)>,
    collectives: Table<'a, CollectiveTotal>,
    bandwidths: Table<'a, CollectiveBandwidth>,
    unaddressed_messages: u64,
    unaddressed_bytes: u64,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`comm`].
pub struct Comm {
    run: Analysed<Communication>,
    /// Each limit in bytes, with the messages up to it.
    sizes: Vec<(u64, Traffic)>,
    by: By,
}

/// Who sends what? The CSV is by [`Link`](By::Link), [`Size`](By::Size), [`Collective`](By::Collective) or
/// [`Bandwidth`](By::Bandwidth).
pub fn comm(paths: &[impl AsRef<Path>], options: &Options) -> Result<Comm, Error> {
    let by = options.by_among(&[By::Link, By::Size, By::Collective, By::Bandwidth])?;
    let run = analyse(paths, options, dependencies(), |source, selection, spill, progress| {
        let vocabulary = proftool_parsers::vocabulary();
        proftool_analysis::communication_with_bandwidths(source, selection, vocabulary, spill, progress)
    })?;
    Ok(Comm { sizes: Vec::from_iter(run.outcome.output.sizes.clone()), run, by })
}

impl Serialize for Comm {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let result = &self.run.outcome.output;
        let json = Json {
            links: link_table(&result.links),
            sizes: size_table(&self.sizes),
            collectives: collective_table(&self.run.definitions, &result.collectives),
            bandwidths: bandwidth_table(&self.run.definitions, &result.bandwidths),
            unaddressed_messages: result.unaddressed.messages,
            unaddressed_bytes: result.unaddressed.bytes,
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Comm {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Analysed { definitions, outcome, top, .. } = &self.run;
        write_links(out, &outcome.output, *top)?;
        if !self.sizes.is_empty() {
            writeln!(out, "\nMessage sizes")?;
            size_table(&self.sizes).write_terminal(out)?;
        }
        if outcome.output.collectives.is_empty() {
            return writeln!(out, "\nNo collectives.");
        }
        writeln!(out, "\nCollectives, added over their members")?;
        top.write(out, collective_table(definitions, &outcome.output.collectives))?;
        let rows = &outcome.output.bandwidths;
        if rows.is_empty() {
            let why = "No bandwidths: no blocking collective has both a known size and other known members. An older \
                PyTorch needs record_shapes=True for the sizes, and Ascend a trace_view.json of Level1.";
            return write_paragraph(out, "", why);
        }
        writeln!(out, "\nBandwidth by size, after the last member arrived")?;
        top.write(out, bandwidth_table(definitions, rows))?;
        if rows.iter().all(|row| row.is_whole) {
            return Ok(());
        }
        let bound = "A group that is not all traced, or does not list its members, may have waited for others. Its \
            network is at least this fast.";
        write_paragraph(out, "", bound)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let result = &self.run.outcome.output;
        match self.by {
            By::Size => size_table(&self.sizes).write_csv(out),
            By::Collective => collective_table(&self.run.definitions, &result.collectives).write_csv(out),
            By::Bandwidth => bandwidth_table(&self.run.definitions, &result.bandwidths).write_csv(out),
            _ => link_table(&result.links).write_csv(out),
        }
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

fn write_links(out: &mut dyn Write, result: &Communication, top: Top) -> io::Result<()> {
    if result.links.is_empty() {
        writeln!(out, "No point-to-point messages between known ranks.")?;
    } else {
        heat_map::write(out, &result.links)?;
        let mut links = result.links.clone();
        links.sort_by_key(|link| (link.expected_bandwidth.is_none(), Reverse(link.traffic.bytes)));
        writeln!(out, "\nLinks")?;
        top.write(out, link_table(&links))?;
    }
    if result.unaddressed.messages > 0 {
        let Traffic { messages, bytes, .. } = result.unaddressed;
        let (messages, bytes) = (units::counted(messages, "message"), units::bytes(bytes));
        write_paragraph(
            out,
            "",
            &format!("The trace does not say to which rank {messages} of {bytes} went."),
        )?;
    }
    Ok(())
}

fn link_table(rows: &[Link]) -> Table<'_, Link> {
    let when = |holds: fn(&Link) -> bool, title| if rows.iter().any(holds) { title } else { "" };
    let all_bytes = rows.iter().map(|link| link.traffic.bytes).fold(0, u64::saturating_add);
    Table::new(rows)
        .column("from", "From", |link| Cell::id(link.from))
        .column("to", "To", |link| Cell::id(link.to))
        .column("messages", when(|link| link.traffic.messages > 0, "Messages"), |link| {
            Cell::Count(link.traffic.messages)
        })
        .column("bytes", "Bytes", |link| Cell::Bytes(link.traffic.bytes))
        .column("transport", when(|link| link.transport.is_some(), "Link"), |link| {
            link.transport.as_ref().map(Cell::text)
        })
        .column("time_ns", when(|link| link.time_ns.is_some(), "In transit"), |link| {
            link.time_ns.map(Cell::Time)
        })
        .optional(1)
        .column("bytes_per_second", when(|link| link.time_ns.is_some(), "Bandwidth"), |link| {
            link.bandwidth().map(Cell::Bandwidth)
        })
        .column(
            "expected_bytes_per_second",
            when(|link| link.expected_bandwidth.is_some(), "Slow: others have"),
            |link| link.expected_bandwidth.map(Cell::Bandwidth),
        )
        .column("", " Share", move |link| Cell::Share(units::share(link.traffic.bytes, all_bytes)))
        .optional(3)
}

fn size_table(rows: &[(u64, Traffic)]) -> Table<'_, (u64, Traffic)> {
    let all_messages = rows.iter().map(|(_, traffic)| traffic.messages).sum();
    Table::new(rows)
        .column("up_to_bytes", "Up to", |&(limit, _)| Cell::Bytes(limit))
        .column("messages", "Messages", |(_, traffic)| Cell::Count(traffic.messages))
        .column("bytes", "Bytes", |(_, traffic)| Cell::Bytes(traffic.bytes))
        .column("", " Share of messages", move |(_, traffic)| {
            Cell::Share(units::share(traffic.messages, all_messages))
        })
        .optional(3)
}

fn collective_table<'a>(
    definitions: &'a Definitions,
    rows: &'a [CollectiveTotal],
) -> Table<'a, CollectiveTotal> {
    let size =
        |row: &CollectiveTotal| Some(definitions[row.group].ranks.len() as u64).filter(|&size| size > 0);
    Table::new(rows)
        .column("kind", "Kind", |row| Cell::text(row.kind.name()))
        .column("calls", "Calls", |row| Cell::Count(row.calls))
        .column("bytes", "Bytes", |row| Cell::Bytes(row.bytes))
        .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
        .column("group_size", "Members", move |row| size(row).map(Cell::Count))
        .optional(1)
        .column("group", "", |row| Cell::text(&definitions[row.group].name))
        .column("", "Group", |row| Cell::text(describe(&definitions[row.group])))
}

fn bandwidth_table<'a>(
    definitions: &'a Definitions,
    rows: &'a [CollectiveBandwidth],
) -> Table<'a, CollectiveBandwidth> {
    let traced = if rows.iter().all(|row| row.is_whole) { "" } else { "All traced" };
    Table::new(rows)
        .column("kind", "Kind", |row| Cell::text(row.kind.name()))
        .column("up_to_bytes", "", |row| Cell::Bytes(row.up_to_bytes))
        .column("", "Mean size", |row| Cell::Bytes(row.bytes / row.count))
        .column("count", "Count", |row| Cell::Count(row.count))
        .optional(3)
        .column("bytes", "", |row| Cell::Bytes(row.bytes))
        .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
        .optional(4)
        .column("algorithm_bytes_per_second", "Algorithm", |row| Cell::Bandwidth(row.algorithm_bandwidth()))
        .optional(1)
        .column("bus_bytes_per_second", "Bus", |row| Cell::Bandwidth(row.bus_bandwidth()))
        .column("all_traced", traced, |row| Cell::Flag(row.is_whole))
        .optional(2)
        .column("group_size", "Members", |row| Cell::Count(row.members))
        .optional(5)
        .column("group", "", |row| Cell::text(&definitions[row.group].name))
        .column("", "Group", |row| Cell::text(describe(&definitions[row.group])))
}

/// Groups share names, so a small one also shows its ranks.
fn describe(Group { name, ranks, .. }: &Group) -> String {
    match (name.as_str(), ranks.len()) {
        ("", 0) => "(not named)".into(),
        (_, 1..=8) => format!("{name} {ranks:?}"),
        _ => name.clone(),
    }
}
