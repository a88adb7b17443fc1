//! One value of a table, in its three spellings.

use std::borrow::Cow;

use proftool_report::Entry;
use serde::Serialize;

use super::{terminal, units};

const BAR_WIDTH: usize = 10;

/// A value that knows its unit. It serializes as the plain number or text.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    /// A number that names something, such as a rank.
    Id(u64),
    Count(u64),
    Flag(bool),
    Bytes(u64),
    /// In bytes per second.
    Bandwidth(f64),
    /// A difference of two times, in nanoseconds.
    Change(i64),
    /// A length of time in nanoseconds.
    Time(u64),
    /// A point in time, in nanoseconds from the origin.
    Instant(i64),
    /// A fraction, with a bar on the terminal.
    Share(f64),
    /// A fraction, with no bar.
    Percent(f64),
    /// A fraction by which something is larger.
    Excess(f64),
    /// A counter's value.
    Amount(#[serde(serialize_with = "serialize_amount")] f64),
    /// A call path, outermost first.
    Path(Vec<&'a str>),
    /// The text of a JSON value, which JSON holds as that value.
    Json(#[serde(serialize_with = "serialize_json")] &'a str),
    /// Structure that only JSON can hold.
    Object(#[serde(serialize_with = "serialize_object")] Vec<(&'a str, Cell<'a>)>),
}

fn serialize_amount<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match *value as i64 {
        whole if whole as f64 == *value => serializer.serialize_i64(whole),
        _ => serializer.serialize_f64(*value),
    }
}

fn serialize_json<S: serde::Serializer>(text: &&str, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<serde_json::Value>(text).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

fn serialize_object<S: serde::Serializer>(
    fields: &[(&str, Cell<'_>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(key, value)| (key, value)))
}

impl<'a> Cell<'a> {
    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn id(id: impl Into<u64>) -> Self {
        Self::Id(id.into())
    }

    /// The order within a column: texts rising, numbers falling, and the rest last.
    pub(super) fn order(&self, other: &Self) -> std::cmp::Ordering {
        let number = |cell: &Self| match *cell {
            Self::Count(number) | Self::Bytes(number) | Self::Time(number) => number as f64,
            Self::Bandwidth(number) | Self::Amount(number) => number,
            Self::Text(_) => 0.0,
            _ => f64::NEG_INFINITY,
        };
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
            _ => number(other).total_cmp(&number(self)),
        }
    }

    pub(super) fn for_terminal(&self) -> String {
        match *self {
            Self::Empty | Self::Object(_) => "-".into(),
            Self::Text(ref text) => terminal::escape(text).into(),
            Self::Json(text) => terminal::escape(text).into(),
            Self::Path(ref names) => terminal::escape(&names.join(" > ")).into(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => units::count(count),
            Self::Flag(flag) => if flag { "yes" } else { "no" }.into(),
            Self::Bytes(bytes) => units::bytes(bytes),
            Self::Bandwidth(rate) => units::bandwidth(rate),
            Self::Change(ns) => units::change(ns),
            Self::Time(ns) => units::time(ns),
            Self::Instant(ns) => units::instant(ns),
            Self::Share(share) => format!("{:5.1}% {:BAR_WIDTH$}", 100.0 * share, bar(share)),
            Self::Percent(share) => format!("{:.1}%", 100.0 * share),
            Self::Excess(excess) => format!("{:+.0}%", 100.0 * excess),
            Self::Amount(value) => units::amount(value),
        }
    }

    pub(super) fn for_page(&self) -> Entry {
        let number = match *self {
            Self::Id(number) | Self::Count(number) | Self::Bytes(number) | Self::Time(number) => {
                number as f64
            }
            Self::Change(ns) | Self::Instant(ns) => ns as f64,
            Self::Share(share) => return Entry(format!("{:.1}%", 100.0 * share), Some(share)),
            Self::Bandwidth(number) | Self::Percent(number) | Self::Excess(number) | Self::Amount(number) => {
                number
            }
            Self::Text(ref text) => return Entry(text.trim().into(), None),
            _ => return Entry(self.for_terminal(), None),
        };
        Entry(self.for_terminal(), Some(number))
    }

    pub(super) fn for_csv(&self) -> String {
        match *self {
            Self::Empty | Self::Object(_) => String::new(),
            Self::Text(ref text) => spreadsheet_text(text),
            Self::Json(text) => spreadsheet_text(text),
            Self::Path(ref names) => spreadsheet_text(&names.join(" > ")),
            Self::Id(number) | Self::Count(number) | Self::Bytes(number) | Self::Time(number) => {
                number.to_string()
            }
            Self::Flag(flag) => flag.to_string(),
            Self::Instant(ns) | Self::Change(ns) => ns.to_string(),
            Self::Share(number)
            | Self::Percent(number)
            | Self::Excess(number)
            | Self::Amount(number)
            | Self::Bandwidth(number) => number.to_string(),
        }
    }
}

impl<'a> From<Option<Cell<'a>>> for Cell<'a> {
    fn from(cell: Option<Cell<'a>>) -> Self {
        cell.unwrap_or(Self::Empty)
    }
}

/// Text as a cell of CSV, with its quotes, and an apostrophe before what a spreadsheet would run as a formula.
///
/// In many countries a spreadsheet splits at semicolons. It then heeds the quotes of the first column only,
/// so what follows a semicolon is treated as a cell too.
pub(super) fn spreadsheet_text(text: &str) -> String {
    let defused = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        format!(
            "{}{}",
            if start.starts_with(['=', '+', '-', '@']) { "'" } else { "" },
            terminal::escape(part)
        )
    };
    let text = Vec::from_iter(text.split(';').map(defused)).join(";");
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

fn bar(share: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * (8 * BAR_WIDTH) as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
