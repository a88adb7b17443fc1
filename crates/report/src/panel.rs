//! The parts of a view whose figures and words the library has already chosen.

use serde::Serialize;

use crate::text::{bounded, embedded_size};

/// What one table may take of the page, and what a cell takes beside its text.
const SHEET_BYTES: usize = 80_000;
const ENTRY_BYTES: usize = 20;
const MAX_NODES: usize = 64;
const MAX_FRAMES: usize = 32;

/// What a view shows at one time. A menu chooses among several.
#[derive(Serialize)]
pub struct Panel {
    /// Its entry in the menu.
    pub title: String,
    /// From the top.
    pub blocks: Vec<Block>,
}

/// A part of a panel.
#[derive(Serialize)]
#[serde(tag = "type", content = "content", rename_all = "camelCase")]
pub enum Block {
    /// Of the blocks below it.
    Heading(String),
    /// Sentences. What is between backticks is set as code.
    Text(String),
    /// A command that shows more.
    Command(String),
    /// A table.
    Sheet(Sheet),
    /// A chart of lines.
    Plot(Plot),
    /// Groups of ranks, with arrows to those that they wait for.
    Ranks(Vec<RankNode>),
}

/// A table that can be sorted and searched.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sheet {
    columns: Vec<(String, ColumnStyle)>,
    rows: Vec<Line>,
    left_out: usize,
}

/// How a column is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ColumnStyle {
    /// Largest first.
    Number,
    /// A rank or a step, lowest first.
    Id,
    /// As it is.
    Text,
    /// Cut short if it does not fit.
    Name,
    /// A fraction, with a bar.
    Share,
    /// Sorted by size whatever its sign, with a bar to either side.
    Change,
}

/// A row of a table.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    /// One for each column.
    pub entries: Vec<Entry>,
    /// Whether its change matters, and so gets a colour.
    pub is_notable: bool,
}

/// A cell: its text, and the number that it sorts by.
#[derive(Serialize)]
pub struct Entry(pub String, pub Option<f64>);

impl Sheet {
    /// Keeps as many of the first rows as the page has room for.
    pub fn new(columns: Vec<(String, ColumnStyle)>, mut lines: impl ExactSizeIterator<Item = Line>) -> Self {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while let Some(mut line) = (bytes < SHEET_BYTES).then(|| lines.next()).flatten() {
            for Entry(text, _) in &mut line.entries {
                *text = bounded(text);
                bytes += ENTRY_BYTES + embedded_size(text);
            }
            rows.push(line);
        }
        Self { columns, rows, left_out: lines.len() }
    }
}

/// Lines over two axes.
#[derive(Serialize)]
pub struct Plot {
    /// What is along the bottom.
    pub x: (&'static str, Unit),
    /// What is along the side. That axis starts at 0.
    pub y: (&'static str, Unit),
    /// Up to three.
    pub series: Vec<Series>,
}

/// What the numbers of an axis are.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    /// Nanoseconds.
    Time,
    /// Bytes.
    Bytes,
    /// Whole numbers.
    Count,
    /// A factor.
    Ratio,
}

/// One line of a plot.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Series {
    /// For the legend.
    pub name: String,
    /// From left to right.
    pub points: Vec<[f64; 2]>,
    /// A range of the side axis that is shaded in its colour.
    pub band: Option<[f64; 2]>,
    /// Whether a value holds until the next, as memory does.
    pub holds: bool,
    /// Whether it is only there to compare with, and dashed.
    pub is_reference: bool,
}

/// Ranks of a stuck job that do the same.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RankNode {
    /// As in "ranks 0-3".
    pub ranks: String,
    /// Whether they are at fault.
    pub is_culprit: bool,
    /// What they do, and whom they wait for.
    pub text: String,
    /// Innermost first.
    pub stack: Vec<String>,
    /// The positions of the groups that they wait for.
    pub waits_for: Vec<usize>,
}

impl RankNode {
    /// The first groups, and a note on any that do not fit.
    pub fn blocks(mut nodes: Vec<Self>) -> Vec<Block> {
        let left_out = nodes.len().saturating_sub(MAX_NODES);
        nodes.truncate(MAX_NODES);
        for node in &mut nodes {
            node.waits_for.retain(|&at| at < MAX_NODES);
            let outer = node.stack.len().saturating_sub(MAX_FRAMES);
            let inner = node.stack.iter().take(MAX_FRAMES).map(|frame| bounded(frame));
            node.stack = inner.chain((outer > 0).then(|| format!("and {outer} more"))).collect();
        }
        let note =
            (left_out > 0).then(|| Block::Text(format!("This page leaves out {left_out} smaller groups.")));
        [Block::Ranks(nodes)].into_iter().chain(note).collect()
    }
}
