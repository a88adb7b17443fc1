//! Stacks for people.

use std::collections::HashMap;
use std::io::{self, Write};

use proftool_stack::{Frame, SourceLines, StackTrace, UserRule};

use super::Entry;
use crate::output::{Cell, Table, terminal, units};

/// Generated code can have lines of megabytes.
const MAX_QUOTE_WIDTH: usize = 200;

/// The innermost of the user's frames, and its line of code if the file is at hand.
#[derive(Clone)]
struct Origin<'a> {
    frame: &'a Frame,
    quote: Option<String>,
}

/// One row for each node, with the innermost of the user's lines.
pub(super) fn write_origins(
    out: &mut dyn Write,
    entries: &[Entry<'_>],
    rule: &UserRule,
    sources: &mut SourceLines,
) -> io::Result<()> {
    let mut origin = |trace| {
        let frame = rule.last_user_frame(trace)?;
        let quote = sources.quote(frame).map(|line| terminal::shorten(line, MAX_QUOTE_WIDTH).into_owned());
        Some(Origin { frame, quote })
    };
    let mut origin_of = HashMap::new();
    let mut row =
        |&(key, trace)| (key, origin_of.entry(identity(trace)).or_insert_with(|| origin(trace)).clone());
    let rows: Vec<_> = entries.iter().map(&mut row).collect();
    let origins = || rows.iter().filter_map(|(_, origin)| origin.as_ref());
    let folder = common_folder(origins().map(|origin| origin.frame.file()));
    let position = |frame: &Frame| Cell::text(format!("{}:{}", &frame.file()[folder.len()..], frame.line()));
    // The table shortens its last column only, and generated keys are long.
    let key_width = terminal::width().map_or(usize::MAX, |width| (width / 2).max(8));

    let mut table = Table::new(&rows)
        .column("", "Node", |(key, _)| Cell::text(terminal::shorten(key, key_width)))
        .column("", "Your line", |(_, origin)| origin.as_ref().map(|origin| position(origin.frame)));
    if origins().any(|origin| !origin.frame.function().is_empty()) {
        table = table
            .column("", "Function", |(_, origin)| Some(Cell::text(origin.as_ref()?.frame.function())))
            .optional(1);
    }
    if origins().any(|origin| origin.quote.is_some()) {
        table =
            table.column("", "Source", |(_, origin)| Some(Cell::text(origin.as_ref()?.quote.as_deref()?)));
    }
    table.write_terminal(out)?;
    writeln!(out)?;
    let count = units::counted(rows.len() as u64, "node");
    let place = if folder.is_empty() { String::new() } else { format!(", from files in {folder}") };
    terminal::write_paragraph(out, "", &format!("{count}{place}"))?;
    terminal::write_paragraph(out, "", "Add a name or a pattern to see whole stacks.")
}

/// Very many keys can share one deep trace, which must not be gone through for each.
fn identity(trace: &StackTrace) -> *const [Frame] {
    trace.frames()
}

/// The folder that holds all of `files`, with its final separator.
fn common_folder<'a>(files: impl Iterator<Item = &'a str>) -> &'a str {
    let common = files.reduce(|first, other| {
        let same = first.chars().zip(other.chars()).take_while(|(a, b)| a == b);
        &first[..same.map(|(c, _)| c.len_utf8()).sum()]
    });
    common.unwrap_or_default().trim_end_matches(|c| c != '/' && c != '\\')
}

/// Each distinct stack once, under all the keys that have it.
pub(super) fn write_stacks(
    out: &mut dyn Write,
    entries: &[Entry<'_>],
    rule: &UserRule,
    sources: &mut SourceLines,
) -> io::Result<()> {
    let (mut groups, mut by_identity, mut by_frames) = (Vec::new(), HashMap::new(), HashMap::new());
    for &(key, trace) in entries {
        let group = *by_identity.entry(identity(trace)).or_insert_with(|| {
            *by_frames.entry(trace.frames()).or_insert_with(|| {
                groups.push((trace.frames(), Vec::new()));
                groups.len() - 1
            })
        });
        groups[group].1.push(key);
    }
    for (frames, keys) in &groups {
        for key in keys {
            writeln!(out, "{}", terminal::escape(key))?;
        }
        write_stack(out, frames, rule, sources)?;
        writeln!(out)?;
    }
    let legend = match groups.iter().flat_map(|(frames, _)| *frames).any(|frame| rule.is_user(frame)) {
        true => "Outermost call first; > marks your code.",
        false => "Outermost call first. No frame is in your code; --user-path changes what counts as yours.",
    };
    terminal::write_paragraph(out, "", legend)
}

fn write_stack(
    out: &mut dyn Write,
    frames: &[Frame],
    rule: &UserRule,
    sources: &mut SourceLines,
) -> io::Result<()> {
    if frames.is_empty() {
        writeln!(out, "  (no frames)")?;
    }
    for run in frames.chunk_by(Frame::eq) {
        let (frame, text) = (&run[0], run[0].to_string());
        let text = if frame.function().is_empty() { text.trim_end_matches(", in ") } else { &text };
        writeln!(out, "{} {}", if rule.is_user(frame) { '>' } else { ' ' }, terminal::escape(text))?;
        if let Some(line) = sources.quote(frame) {
            writeln!(out, "      {}", terminal::escape(&terminal::shorten(line, MAX_QUOTE_WIDTH)))?;
        }
        if run.len() > 1 {
            writeln!(out, "  [repeated {}]", units::counted(run.len() as u64 - 1, "more time"))?;
        }
    }
    Ok(())
}
