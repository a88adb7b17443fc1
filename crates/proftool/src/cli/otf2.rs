//! `proftool otf2 print` and `proftool otf2 anchor`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use proftool_otf2::{Anchor, Archive, LocationRef, PrintOptions, Text, find_anchor};

use crate::cli::print::{Format, notify};
use crate::output::{Cell, Table, units, write_json};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the records, as otf2-print does
    Print(PrintArgs),
    /// Show the anchor's metadata and properties, or edit its properties
    Anchor(AnchorArgs),
}

#[derive(Args)]
pub(crate) struct PrintArgs {
    /// The anchor file, or its folder
    anchor: PathBuf,

    /// List the anchor, thumbnails, global definitions and events
    #[arg(short = 'A', long)]
    show_all: bool,

    /// List the global definitions
    #[arg(short = 'G', long)]
    show_global_defs: bool,

    /// List the anchor
    #[arg(short = 'I', long)]
    show_info: bool,

    /// List the headers of the thumbnails
    #[arg(short = 'T', long)]
    show_thumbnails: bool,

    /// List the mapping tables
    #[arg(short = 'M', long)]
    show_mappings: bool,

    /// List the clock offsets
    #[arg(short = 'C', long)]
    show_clock_offsets: bool,

    /// Only these locations, by id
    #[arg(short = 'L', long, value_name = "ID", value_delimiter = ',')]
    location: Vec<u64>,

    /// Only the events from MIN to MAX, in ticks
    #[arg(long, num_args = 2, value_names = ["MIN", "MAX"], action = clap::ArgAction::Set)]
    time: Vec<u64>,

    /// What timestamps count from
    #[arg(long, value_enum, default_value_t = Timestamps::Plain)]
    timestamps: Timestamps,

    /// Read the events without listing them, and fail if any is damaged
    #[arg(long)]
    silent: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Timestamps {
    /// The clock's own zero
    Plain,
    /// The trace's global offset
    Offset,
}

#[derive(Args)]
pub(crate) struct AnchorArgs {
    /// The anchor file, or its folder
    anchor: PathBuf,

    /// Set a property, or remove it with an empty value; all edits are made or none
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, as in MYTOOL::VERSION=2")?;
    Ok((name.into(), value.into()))
}

impl Command {
    pub(super) fn only_streams(&self) -> bool {
        matches!(self, Self::Print(arguments) if !arguments.silent)
    }

    pub(crate) fn run(self, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Print(arguments) => print(&arguments, out),
            Self::Anchor(arguments) => anchor(&arguments, out),
        }
    }
}

fn print(arguments: &PrintArgs, out: &mut dyn Write) -> Result<()> {
    const TITLE: &str = "\n=== OTF2-PRINT ===";
    let mut options = PrintOptions::default();
    options.anchor = arguments.show_all || arguments.show_info;
    options.thumbnails = arguments.show_all || arguments.show_thumbnails;
    options.definitions = arguments.show_all || arguments.show_global_defs;
    (options.mappings, options.clock_offsets) = (arguments.show_mappings, arguments.show_clock_offsets);
    let needs_archive =
        options.thumbnails || options.definitions || options.mappings || options.clock_offsets;
    options.events = arguments.show_all || !(options.anchor || needs_archive);
    options.silent = arguments.silent;
    options.locations = arguments.location.iter().copied().map(LocationRef).collect();
    options.relative_times = arguments.timestamps == Timestamps::Offset;
    if let [min, max] = arguments.time[..] {
        ensure!(min <= max, "--time {min} {max}: the minimum is above the maximum");
        options.time = min..=max;
    }

    if options.anchor && !needs_archive {
        let anchor = Anchor::read(find_anchor(&arguments.anchor)?)?;
        writeln!(out, "{TITLE}")?;
        return Ok(anchor.print(out)?);
    }
    let archive = Archive::open(&arguments.anchor)?;
    writeln!(out, "{TITLE}")?;
    let mut faults = 0;
    archive.print(&options, out, &mut |damage| {
        faults += 1;
        notify("warning", damage);
    })?;
    ensure!(
        faults == 0 || !options.silent,
        "{}: {} found",
        archive.path().display(),
        units::counted(faults, "fault")
    );
    Ok(())
}

fn anchor(arguments: &AnchorArgs, out: &mut dyn Write) -> Result<()> {
    let path = find_anchor(&arguments.anchor)?;
    let mut anchor = Anchor::read(&path)?;
    for (name, value) in &arguments.set {
        anchor
            .properties
            .set(name, value, true)
            .with_context(|| format!("{} is unchanged", path.display()))?;
    }
    if !arguments.set.is_empty() {
        anchor.write(&path)?;
    }

    fn text(text: &Text) -> Cell<'_> {
        Cell::text(text.to_string_lossy())
    }
    let mut fields = vec![
        ("version", Cell::text(anchor.version.to_string())),
        ("creator", text(&anchor.creator)),
        ("machine_name", text(&anchor.machine_name)),
        ("description", text(&anchor.description)),
        ("locations", Cell::Count(anchor.location_count)),
        ("global_definitions", Cell::Count(anchor.definition_count)),
        ("event_chunk_size", Cell::Count(anchor.event_chunk_size)),
        ("definition_chunk_size", Cell::Count(anchor.definition_chunk_size)),
        ("substrate", Cell::text(anchor.substrate.to_string())),
        ("compression", Cell::text(anchor.compression.to_string())),
        ("snapshots", Cell::Count(anchor.snapshot_count.into())),
        ("thumbnails", Cell::Count(anchor.thumbnail_count.into())),
        ("trace_id", Cell::text(format!("{:x}", anchor.trace_id))),
    ];
    let names: Vec<_> = anchor.properties.iter().map(|(name, _)| name.to_string_lossy()).collect();
    let properties =
        names.iter().map(|name| &**name).zip(anchor.properties.iter().map(|(_, value)| text(value)));
    if arguments.format == Format::Json {
        fields.push(("properties", Cell::Object(properties.collect())));
        return Ok(write_json(out, &Cell::Object(fields))?);
    }
    fields.extend(properties);
    let table = Table::new(&fields).column("field", "Field", |(name, _)| Cell::text(*name)).column(
        "value",
        "Value",
        |(_, value)| value.clone(),
    );
    Ok(if arguments.format == Format::Csv { table.write_csv(out) } else { table.write_terminal(out) }?)
}
