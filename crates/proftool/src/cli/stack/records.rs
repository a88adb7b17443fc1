//! Stacks for scripts and spreadsheets. Both are written a trace at a time, since a small file can
//! give one deep trace to very many keys.

use std::io::{self, Write};

use proftool_stack::{Damage, Frame, StackTrace, UserRule};
use serde::{Serialize, Serializer};

use super::Entry;
use crate::output::problems::ProblemsAndNotes;
use crate::output::{self, Cell, Table};

#[derive(Serialize)]
struct ShowJson<'a> {
    traces: TracesJson<'a>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

struct TracesJson<'a> {
    entries: &'a [Entry<'a>],
    rule: &'a UserRule,
}

#[derive(Serialize)]
struct FrameJson<'a> {
    file: &'a str,
    line: u32,
    function: &'a str,
    user: bool,
}

impl<'a> Serialize for TracesJson<'a> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let to_json = |frame: &'a Frame| FrameJson {
            file: frame.file(),
            line: frame.line(),
            function: frame.function(),
            user: self.rule.is_user(frame),
        };
        let frames = |trace: &'a StackTrace| trace.iter().map(to_json).collect::<Vec<_>>();
        serializer.collect_map(self.entries.iter().map(|&(key, trace)| (key, frames(trace))))
    }
}

pub(super) fn write_json(
    out: &mut dyn Write,
    entries: &[Entry<'_>],
    rule: &UserRule,
    damage: &[Damage],
) -> io::Result<()> {
    let problems = damage.iter().map(Into::into).collect();
    output::write_json(out, &ShowJson { traces: TracesJson { entries, rule }, problems })
}

/// One row for each frame. A trace with no frames has one row with its key alone.
pub(super) fn write_csv(out: &mut dyn Write, entries: &[Entry<'_>], rule: &UserRule) -> io::Result<()> {
    let mut header = Vec::new();
    frame_table("", &[], rule).write_csv(&mut header)?;
    out.write_all(&header)?;
    for &(key, trace) in entries {
        let rows: Vec<_> =
            (0..trace.len().max(1)).map(|depth| Some((depth, trace.frames().get(depth)?))).collect();
        let mut text = Vec::new();
        frame_table(key, &rows, rule).write_csv(&mut text)?;
        out.write_all(&text[header.len()..])?;
    }
    Ok(())
}

/// A frame and its depth.
type Row<'a> = Option<(usize, &'a Frame)>;

fn frame_table<'a>(key: &'a str, rows: &'a [Row<'a>], rule: &'a UserRule) -> Table<'a, Row<'a>> {
    Table::new(rows)
        .column("key", "", move |_| Cell::text(key))
        .column("depth", "", |row| row.map(|(depth, _)| Cell::id(depth as u64)))
        .column("file", "", |row| row.map(|(_, frame)| Cell::text(frame.file())))
        .column("line", "", |row| row.map(|(_, frame)| Cell::id(frame.line())))
        .column("function", "", |row| row.map(|(_, frame)| Cell::text(frame.function())))
        .column("user", "", |row| row.map(|(_, frame)| Cell::text(rule.is_user(frame).to_string())))
}
