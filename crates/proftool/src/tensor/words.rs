//! Tensors and findings as people read them.

use std::io::{self, Write};
use std::path::Path;

use proftool_tensor::{Finding, Layout, Origin, Place, Producer, SourceLine, Summary};

use crate::output::terminal::{self, write_paragraph};
use crate::output::{Cell, Table, units};

/// About what the other columns of a table take.
const FIGURES_WIDTH: usize = 80;

/// What a finding is the first of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Difference,
    Inf,
    Nan,
}

impl Fault {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Difference => "difference",
            Self::Inf => "Inf",
            Self::Nan => "NaN",
        }
    }
}

/// Writes a line under a label, or under the label above if this one is empty.
pub(super) fn write_line(out: &mut dyn Write, label: &str, text: &str) -> io::Result<()> {
    write_paragraph(out, &format!("{label:18}"), text)
}

/// `Base  good/ (msprobe dump)`.
pub(super) fn write_run(out: &mut dyn Write, label: &str, path: &Path, kind: Layout) -> io::Result<()> {
    write_line(out, label, &format!("{} ({})", path.display(), layout(kind)))
}

/// Writes where each fault first shows, who is to blame, and its `details`. `none` is said of one not found.
pub(super) fn write_findings(
    out: &mut dyn Write,
    findings: &[(Fault, Option<&Finding>)],
    details: impl Fn(&Finding, Fault) -> Vec<String>,
    none: impl Fn(Fault) -> &'static str,
) -> io::Result<()> {
    let mut needs_gap = true;
    for &(fault, finding) in findings {
        if std::mem::replace(&mut needs_gap, finding.is_some()) || finding.is_some() {
            writeln!(out)?;
        }
        match finding {
            Some(finding) => write_finding(out, fault, finding, details(finding, fault))?,
            None => write_line(out, &format!("First {}", fault.noun()), none(fault))?,
        }
    }
    Ok(())
}

/// What to say of a fault that was not found.
pub(super) fn none(is_partial: bool) -> &'static str {
    if is_partial { "none in what could be examined" } else { "none" }
}

/// The first Inf that matters need not be the first of all.
pub(crate) fn title(fault: Fault, finding: &Finding) -> String {
    match (fault, finding.leads_to) {
        (Fault::Inf, Some(_)) => "Inf behind NaN".into(),
        _ => format!("First {}", fault.noun()),
    }
}

/// Whether an Inf leads to the first NaN, in a run that has both. Named tensors have no inputs to tell by.
pub(super) fn inf_and_nan(inf: &Finding, nan: Option<&Finding>) -> Option<String> {
    match inf.leads_to {
        Some(_) => Some("It reaches the operator that makes the first NaN.".into()),
        None => (nan?.origin == Origin::Made)
            .then(|| "No Inf is among the inputs that make the first NaN.".into()),
    }
}

fn write_finding(
    out: &mut dyn Write,
    fault: Fault,
    finding: &Finding,
    details: Vec<String>,
) -> io::Result<()> {
    let label = title(fault, finding);
    let place = &finding.place;
    let source =
        place.source.as_deref().map(|source| format!("{}  {}", line(source), source.code).trim_end().into());
    let tensor = match (&*place.tensor, place.iteration.or(place.rank.map(u64::from))) {
        ("", _) | (_, None) => place.to_string(),
        (tensor, _) => format!(
            "{tensor} of {}{}",
            place.op,
            when(place).map(|when| format!(", in {when}")).unwrap_or_default()
        ),
    };
    let lines = source
        .into_iter()
        .chain([tensor, origin(finding, fault)])
        .chain(details)
        .filter(|line| !line.is_empty());
    lines.enumerate().try_for_each(|(at, line)| write_line(out, if at == 0 { &label } else { "" }, &line))
}

/// `iteration 3 on rank 1`.
pub(crate) fn when(place: &Place) -> Option<String> {
    let rank = place.rank.map(|rank| format!("rank {rank}"));
    let step = place
        .iteration
        .map(|iteration| format!("iteration {iteration}"))
        .into_iter()
        .chain(rank)
        .collect::<Vec<_>>()
        .join(" on ");
    let folder = if place.folder.is_empty() { String::new() } else { format!(" of {}", place.folder) };
    (!step.is_empty()).then(|| step + &folder)
}

/// Whether the operator made the fault or inherited it. Empty for a tensor without an operator.
pub(crate) fn origin(finding: &Finding, fault: Fault) -> String {
    let short = |op: &str| op.rsplit('/').next().unwrap_or(op).to_owned();
    let both = finding.from.as_ref().zip(finding.base_from.as_ref());
    let are_alike = both.is_some_and(|(from, base_from)| short(&from.op) == short(&base_from.op));
    let producer = |Producer { op, source, .. }: &Producer| {
        let name = if are_alike { op.to_string() } else { short(op) };
        source.as_deref().map_or(name.clone(), |source| format!("{name} ({})", line(source)))
    };
    if fault == Fault::Difference && finding.leads_to.is_some() {
        let instead =
            finding.base_from.as_ref().map(|it| format!(" It takes the result of {} instead.", producer(it)));
        return format!(
            "Made here: the base has no such operator, and no such value.{}",
            instead.unwrap_or_default()
        );
    }
    let is_output = !["input", "parameters"].iter().any(|role| finding.place.tensor.starts_with(role));
    let mut text = match (finding.origin, &finding.from) {
        (Origin::Made, _) if fault == Fault::Difference => "Made here: the operator's inputs agree.".into(),
        (Origin::Made, _) => format!("Made here: the operator's inputs bring no {}.", fault.noun()),
        (Origin::Argument, _) => format!("Made here: the {} is in an argument of the call.", fault.noun()),
        (Origin::Inherited, Some(from)) => format!("Inherited from {}.", producer(from)),
        (Origin::Inherited, None) if is_output => "Inherited from another rank.".into(),
        (Origin::Inherited, None) => "Inherited: it is already in the input.".into(),
        _ if finding.place.tensor.is_empty() => String::new(),
        _ => "The dump does not show whether it was made here or inherited.".into(),
    };
    if let Some(base_from) = &finding.base_from {
        text += &format!(" In the base this input comes from {} instead.", producer(base_from));
    }
    text
}

/// `35 of 48 elements are NaN.`
pub(crate) fn non_finite(Summary { stats, .. }: &Summary, fault: Fault) -> String {
    let (count, word) = if fault == Fault::Nan { (stats.nan, "NaN") } else { (stats.inf(), "infinite") };
    match count {
        Some(count) => format!(
            "{} of {} {} {word}.",
            units::count(count),
            units::counted(stats.count, "element"),
            if count == 1 { "is" } else { "are" }
        ),
        None => format!("The recorded statistics are {word}."),
    }
}

/// `model.py:31`.
pub(crate) fn line(source: &SourceLine) -> String {
    format!("{}:{}", source.file(), source.line)
}

pub(crate) fn layout(layout: Layout) -> &'static str {
    match layout {
        Layout::MindSpore => "MindSpore dump",
        Layout::Msprobe => "msprobe dump",
        Layout::Recording => "PyTorch recording",
        _ => "named tensors",
    }
}

/// Six significant digits.
pub(super) fn number(value: f64) -> String {
    digits(value, 6)
}

pub(super) fn digits(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub(super) fn number_cell<'a>(value: Option<f64>) -> Option<Cell<'a>> {
    value.map(|value| Cell::text(number(value)))
}

/// `[4, 12]`.
pub(super) fn shape(shape: &[u64]) -> String {
    format!("{shape:?}")
}

/// Starts a table with the iteration and the rank, if the rows do not all have the same.
pub(super) fn table_by_step<'a, T>(rows: &'a [T], place: fn(&T) -> &Place) -> Table<'a, T> {
    let mut table = Table::new(rows);
    let iteration: fn(&Place) -> Option<u64> = |place| place.iteration;
    for (title, number) in [("Iter", iteration), ("Rank", |place| place.rank.map(u64::from))] {
        if rows.iter().any(|row| number(place(row)) != number(place(&rows[0]))) {
            table = table.column("", title, move |row| number(place(row)).map(Cell::Id));
        }
    }
    table
}

/// Ends a table with the source line, if any row has one, and the name.
pub(super) fn with_names<'a, T>(
    mut table: Table<'a, T>,
    rows: &[T],
    place: fn(&T) -> &Place,
    title: &str,
) -> Table<'a, T> {
    if rows.iter().any(|row| place(row).source.is_some()) {
        table = table
            .column("", "Line", move |row| {
                place(row).source.as_deref().map(|source| Cell::text(line(source)))
            })
            .optional(1);
    }
    // Where whole names do not fit, the operator says more than its outer scopes.
    let longest = rows.iter().map(|row| place(row).op.len()).max().unwrap_or(0);
    let has_room = terminal::width().is_none_or(|width| FIGURES_WIDTH + longest <= width);
    table.column("", title, move |row| {
        let place = place(row);
        match place.op.rsplit_once('/').filter(|_| !has_room && !place.tensor.is_empty()) {
            Some((_, operator)) => Cell::text(format!("…/{operator}:{}", place.tensor)),
            None => Cell::text(place.to_string()),
        }
    })
}
