//! A flame graph: an SVG with a tooltip on each frame, and no script.

use std::io::{self, Write};

use askama::Template;
use proftool_trace::{Definitions, RegionKind};

use super::{Frame, Times};

/// Sizes are in pixels.
const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const HEADING_HEIGHT: usize = 50;
const ROW_HEIGHT: usize = 17;
/// The room that a label leaves free, on both sides together.
const LABEL_PADDING: f64 = 6.0;
/// Of the 12-pixel monospaced font.
const CHARACTER_WIDTH: f64 = 7.25;
/// Narrower frames are not drawn, which bounds the size of the file.
const MIN_WIDTH: f64 = 0.1;

#[derive(Template)]
#[template(path = "flame.svg", escape = "html")]
struct Graph {
    height: usize,
    total: String,
    hidden: usize,
    shapes: Vec<Shape>,
}

struct Shape {
    x: f64,
    y: usize,
    width: f64,
    fill: String,
    title: String,
    label: Option<String>,
}

pub(crate) fn write(frames: &[Frame], definitions: &Definitions, out: &mut dyn Write) -> io::Result<()> {
    let outermost = frames.iter().filter(|frame| frame.depth == 0);
    let total_ns: f64 = outermost.map(|frame| frame.times.inclusive_ns as f64).sum();
    let share_of = |frame: &Frame| frame.times.inclusive_ns as f64 / total_ns.max(1.0);
    let width_of = |frame: &Frame| share_of(frame) * (WIDTH - 2.0 * MARGIN);
    let drawn = frames.iter().filter(|frame| width_of(frame) >= MIN_WIDTH);
    let rows = drawn.map(|frame| frame.depth + 1).max().unwrap_or(0);

    // Where the next frame of each depth starts.
    let (mut edges, mut shapes) = (vec![MARGIN], Vec::new());
    for frame in frames {
        let (x, width) = (edges[frame.depth], width_of(frame));
        edges.truncate(frame.depth);
        edges.extend([x + width, x]);
        if width < MIN_WIDTH {
            continue;
        }
        let (region, Times { calls, inclusive_ns, exclusive_ns }) = (&definitions[frame.region], frame.times);
        let [inclusive, exclusive] = [inclusive_ns, exclusive_ns].map(|ns| time(ns as f64));
        let (name, percent) = (allowed_in_xml(&region.name), 100.0 * share_of(frame));
        shapes.push(Shape {
            x,
            y: HEADING_HEIGHT + (rows - 1 - frame.depth) * ROW_HEIGHT,
            width,
            fill: colour(&name, region.kind),
            title: format!("{name} ({inclusive}, {percent:.2}%; exclusive {exclusive}; calls: {calls})"),
            label: label(&name, width),
        });
    }
    let height = HEADING_HEIGHT + rows * ROW_HEIGHT + MARGIN as usize;
    Graph { height, total: time(total_ns), hidden: frames.len() - shapes.len(), shapes }.write_into(out)
}

/// As much of the name as fits.
fn label(name: &str, width: f64) -> Option<String> {
    let room = ((width - LABEL_PADDING) / CHARACTER_WIDTH) as usize;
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

/// Spells out the characters that XML forbids even as references, or that its parsers change.
fn allowed_in_xml(text: &str) -> String {
    let spell = |character: char| match character {
        '\t' | '\n' => character.into(),
        '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => character.escape_default().to_string(),
        _ => character.into(),
    };
    text.chars().map(spell).collect()
}
