//! `proftool comm`.

mod heat_map;

use std::cmp::Reverse;
use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use proftool_analysis::{CollectiveTotal, Communication, Link, Traffic};
use proftool_trace::{Definitions, Group, Wants};
use serde::Serialize;

use crate::arguments::{TopArgs, TraceArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,

    /// Which table CSV holds; the other formats have all three
    #[arg(long, value_enum, default_value_t = Part::Links)]
    table: Part,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Links,
    Sizes,
    Collectives,
}

#[derive(Serialize)]
struct Json<'a> {
    links: Table<'a, Link>,
    sizes: Table<'a, (u64, Traffic)>,
    collectives: Table<'a, CollectiveTotal>,
    unaddressed_messages: u64,
    unaddressed_bytes: u64,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace, table, top }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let (source, outcome) = trace.analyse(Wants::MESSAGES, proftool_analysis::communication)?;
    let (definitions, result) = (source.definitions(), &outcome.output);
    let sizes = Vec::from_iter(result.sizes.clone());
    let (links, sizes, collectives) =
        (link_table(&result.links), size_table(&sizes), collective_table(definitions, &result.collectives));
    problems::warn(&outcome.problems);
    match (trace.format, table) {
        (Format::Json, _) => {
            let json = Json {
                links,
                sizes,
                collectives,
                unaddressed_messages: result.unaddressed.messages,
                unaddressed_bytes: result.unaddressed.bytes,
                problems: problems::to_json(&outcome.problems),
            };
            write_json(out, &json)?;
        }
        (Format::Csv, Part::Links) => links.write_csv(out)?,
        (Format::Csv, Part::Sizes) => sizes.write_csv(out)?,
        (Format::Csv, Part::Collectives) => collectives.write_csv(out)?,
        (Format::Table, _) => {
            write_links(out, result, top)?;
            if !result.sizes.is_empty() {
                writeln!(out, "\nMessage sizes")?;
                sizes.write_terminal(out)?;
            }
            if result.collectives.is_empty() {
                writeln!(out, "\nNo collectives.")?;
            } else {
                writeln!(out, "\nCollectives, added over their members")?;
                top.write(out, collectives)?;
            }
        }
    }
    Ok(())
}

fn write_links(out: &mut dyn Write, result: &Communication, top: &TopArgs) -> io::Result<()> {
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

/// Groups share names, so a small one also shows its ranks.
fn describe(Group { name, ranks, .. }: &Group) -> String {
    match (name.as_str(), ranks.len()) {
        ("", 0) => "(not named)".into(),
        (_, 1..=8) => format!("{name} {ranks:?}"),
        _ => name.clone(),
    }
}
