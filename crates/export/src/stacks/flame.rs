//! A flame graph: an SVG with a tooltip on each frame, and no script.

use std::io::{self, Write};

use proftool_trace::{Definitions, RegionKind};

use super::Frame;

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const HEADING_HEIGHT: usize = 50;
const ROW_HEIGHT: usize = 17;
/// Of the 12-pixel monospaced font.
const CHARACTER_WIDTH: f64 = 7.25;
/// Narrower frames are not drawn, which bounds the size of the file.
const MIN_WIDTH: f64 = 0.1;

pub(crate) fn write(frames: &[Frame], definitions: &Definitions, out: &mut dyn Write) -> io::Result<()> {
    let total_ns: f64 =
        frames.iter().filter(|frame| frame.depth == 0).map(|frame| frame.inclusive_ns as f64).sum();
    let width_of = |frame: &Frame| frame.inclusive_ns as f64 / total_ns.max(1.0) * (WIDTH - 2.0 * MARGIN);
    let drawn = || frames.iter().filter(|frame| width_of(frame) >= MIN_WIDTH);
    let rows = drawn().map(|frame| frame.depth + 1).max().unwrap_or(0);
    let height = HEADING_HEIGHT + rows * ROW_HEIGHT + MARGIN as usize;
    let hidden = match frames.len() - drawn().count() {
        0 => String::new(),
        count => format!("; call paths too narrow to draw: {count}"),
    };
    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" font-family="monospace" font-size="12">
<style>g:hover rect {{ stroke: #000 }} g text {{ pointer-events: none }}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text x="{MARGIN}" y="20" font-size="15">Time by call path: {} over all locations{hidden}</text>
<text x="{MARGIN}" y="38" fill="#555">Work is orange, communication blue, waiting violet, copying green, and the rest grey. Point at a frame for its figures.</text>"##,
        time(total_ns)
    )?;

    // Where the next frame of each depth starts.
    let mut edges = vec![MARGIN];
    for frame in frames {
        let (x, width) = (edges[frame.depth], width_of(frame));
        edges.truncate(frame.depth);
        edges.extend([x + width, x]);
        if width < MIN_WIDTH {
            continue;
        }
        let region = &definitions[frame.region];
        let y = HEADING_HEIGHT + (rows - 1 - frame.depth) * ROW_HEIGHT;
        let share = 100.0 * frame.inclusive_ns as f64 / total_ns;
        let [inclusive, exclusive] = [frame.inclusive_ns, frame.exclusive_ns].map(|ns| time(ns as f64));
        let (name, calls, fill) = (escape(&region.name), frame.calls, colour(&region.name, region.kind));
        write!(
            out,
            "<g><title>{name} ({inclusive}, {share:.2}%; exclusive {exclusive}; calls: {calls})</title>"
        )?;
        write!(
            out,
            r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" fill="{fill}"/>"#,
            ROW_HEIGHT - 1
        )?;
        if let Some(label) = label(&region.name, width) {
            write!(out, r#"<text x="{:.2}" y="{}">{}</text>"#, x + 3.0, y + 12, escape(&label))?;
        }
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}

/// As much of the name as fits.
fn label(name: &str, width: f64) -> Option<String> {
    let room = ((width - 6.0) / CHARACTER_WIDTH) as usize;
    match name.chars().nth(room) {
        None => Some(name.into()),
        Some(_) => (room >= 3).then(|| name.chars().take(room - 1).chain(['…']).collect()),
    }
}

/// The hue says the kind, and the lightness tells neighbours apart.
fn colour(name: &str, kind: RegionKind) -> String {
    let base: [u8; 3] = match kind {
        RegionKind::Work => [215, 140, 70],
        RegionKind::Communication => [100, 150, 215],
        RegionKind::Wait => [165, 135, 205],
        RegionKind::Memory => [105, 175, 115],
        _ => [170, 170, 170],
    };
    let lift = name.bytes().fold(0u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte)) % 41;
    let [red, green, blue] = base.map(|part| part + lift);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn time(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let unit = units.into_iter().find(|&(size, _)| ns >= size);
    unit.map_or_else(|| format!("{} ns", ns as u64), |(size, unit)| format!("{:.3} {unit}", ns / size))
}

/// Characters that XML forbids even as references are spelt out.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\t' | '\n' | '\r' => escaped.push_str(&format!("&#{};", u32::from(character))),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}
