//! `proftool tensor diff`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use proftool_tensor::{Diff, Finding, Metrics, Row, Side, Summary, Tolerance, Unmatched, Verdict};
use serde::Serialize;

use super::Shared;
use super::json::{self, FindingJson, PLACE_COLUMNS, PlaceJson, ProblemJson, ROW_COLUMNS, RowJson};
use super::words::{self, Fault, number};
use crate::cli::print::Format;
use crate::cli::progress;
use crate::output::{Cell, Table, units, write_json};

const ROWS_SHOWN: usize = 10;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The good run: a dump, a folder of tensors, or a tensor file
    base: PathBuf,

    /// The run under test
    new: PathBuf,

    /// An element differs if |new - base| > atol + rtol * |base| [default: by type, 3e-5 for float32]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    rtol: Option<f64>,

    /// The absolute tolerance [default: rtol times the root mean square of the base tensor]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    atol: Option<f64>,

    /// List every tensor and operator in the table, not only the first that differ
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    shared: Shared,
}

pub(crate) fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=f64::from(f32::MAX)).contains(value))
        .ok_or("expected a number of at least 0, as in 1e-3")
}

#[derive(Serialize)]
struct Json<'a> {
    compared: usize,
    different: usize,
    first_difference: Option<FindingJson<'a, RowJson<'a>>>,
    first_inf: Option<FindingJson<'a, RowJson<'a>>>,
    first_nan: Option<FindingJson<'a, RowJson<'a>>>,
    first_missing_op: Option<&'a str>,
    only_in_base: Vec<PlaceJson<'a>>,
    only_in_new: Vec<PlaceJson<'a>>,
    tensors: Vec<RowJson<'a>>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let Arguments { shared, rtol, atol, .. } = arguments;
    shared.threads.apply()?;
    let (base, new) = rayon::join(|| shared.open(&arguments.base), || shared.open(&arguments.new));
    let (base, new) = (base?, new?);
    let diff = progress::show("comparing", |report| new.diff(&base, Tolerance::new(*rtol, *atol), report))?;
    super::warn(&diff.problems);
    match shared.format {
        Format::Csv => {
            json::write_csv(out, &[PLACE_COLUMNS, ROW_COLUMNS], diff.rows.iter().map(RowJson::new))?
        }
        Format::Json => write_json(out, &to_json(&diff))?,
        Format::Table => {
            for (label, path, run) in [("Base", &arguments.base, &base), ("New", &arguments.new, &new)] {
                words::write_line(
                    out,
                    label,
                    &format!("{} ({})", path.display(), words::layout(run.layout())),
                )?;
            }
            write_report(out, &diff, if arguments.all { None } else { Some(ROWS_SHOWN) })?;
        }
    }
    super::verdict(diff.has_fault(), &diff.problems)
}

pub(crate) fn findings(diff: &Diff) -> [(Fault, Option<&Finding>); 3] {
    [
        (Fault::Difference, diff.first_difference.as_ref()),
        (Fault::Inf, diff.first_inf.as_ref()),
        (Fault::Nan, diff.first_nan.as_ref()),
    ]
}

/// The rows that agree, that differ, and that have no partner.
pub(crate) fn tally(diff: &Diff) -> [usize; 3] {
    [Some(false), Some(true), None]
        .map(|differs| diff.rows.iter().filter(|row| row.verdict.differs() == differs).count())
}

fn to_json(diff: &Diff) -> Json<'_> {
    let [first_difference, first_inf, first_nan] = findings(diff).map(|(fault, finding)| {
        finding.map(|finding| FindingJson::new(finding, RowJson::new(&diff.rows[finding.row]), fault))
    });
    let only_in = |side| {
        diff.unmatched
            .iter()
            .filter(move |unmatched| unmatched.side == side)
            .map(|unmatched| &unmatched.place)
    };
    let [agreeing, different, _] = tally(diff);
    Json {
        compared: agreeing + different,
        different,
        first_difference,
        first_inf,
        first_nan,
        first_missing_op: only_in(Side::Base).next().map(|place| &*place.op),
        only_in_base: only_in(Side::Base).map(PlaceJson::new).collect(),
        only_in_new: only_in(Side::New).map(PlaceJson::new).collect(),
        tensors: diff.rows.iter().map(RowJson::new).collect(),
        problems: json::problems(&diff.problems),
    }
}

/// Without a `limit`, lists every row.
fn write_report(out: &mut dyn Write, diff: &Diff, limit: Option<usize>) -> io::Result<()> {
    let [agreeing, different, lone] = tally(diff).map(|count| count as u64);
    let close = diff.rows.iter().filter(|row| row.verdict == Verdict::Close).count() as u64;
    let [differing, close, equal] = [different, close, agreeing - close].map(units::count);
    let lone =
        if lone > 0 { format!("; {} more in one run only", units::count(lone)) } else { String::new() };
    let compared = units::counted(agreeing + different, "tensor");
    words::write_line(
        out,
        "Compared",
        &format!("{compared}: {differing} different, {close} within tolerance, {equal} equal{lone}"),
    )?;
    words::write_findings(out, &findings(diff), |row, fault| {
        let note = rounding_note(&diff.rows[..=row]).filter(|_| fault == Fault::Difference);
        details(&diff.rows[row], fault).into_iter().chain(note).collect()
    })?;

    // An operator is listed once, however many steps it is in.
    let mut seen = HashSet::new();
    let unmatched: Vec<_> = diff
        .unmatched
        .iter()
        .filter(|Unmatched { side, place, .. }| seen.insert((*side == Side::Base, &place.op)))
        .collect();
    write_some(out, &unmatched, limit, |out, rows| {
        let table = Table::new(rows)
            .column("", "Only in", |row| Cell::text(if row.side == Side::Base { "base" } else { "new" }));
        words::with_names(table, rows, |row| &row.place, "Name").write_terminal(out)
    })?;

    let is_listed =
        |row: &&Row| limit.is_none() || diff.rows.len() == 1 || row.verdict.differs() == Some(true);
    write_some(out, &diff.rows.iter().filter(is_listed).collect::<Vec<_>>(), limit, write_rows)
}

fn write_some<T>(
    out: &mut dyn Write,
    rows: &[T],
    limit: Option<usize>,
    write: fn(&mut dyn Write, &[T]) -> io::Result<()>,
) -> io::Result<()> {
    let (shown, hidden) = rows.split_at(rows.len().min(limit.unwrap_or(usize::MAX)));
    if !shown.is_empty() {
        writeln!(out)?;
        write(out, shown)?;
    }
    if !hidden.is_empty() {
        writeln!(out, "and {} more; --all lists them", units::count(hidden.len() as u64))?;
    }
    Ok(())
}

fn write_rows(out: &mut dyn Write, rows: &[&Row]) -> io::Result<()> {
    let metric = |metric: fn(&Metrics) -> Option<f64>| {
        move |row: &&Row| {
            words::number_cell(
                row.metrics.as_ref().filter(|it| it.non_finite_mismatches == 0).and_then(metric),
            )
        }
    };
    let share = |share: fn(&Metrics) -> f64| {
        move |row: &&Row| {
            row.metrics
                .as_ref()
                .map(|metrics| Cell::text(format!("{:5.1}%", (1e3 * share(metrics)).floor() / 10.0)))
        }
    };
    let verdict = |row: &&Row| match row.verdict {
        Verdict::Different if row.has_new_nan() => "NaN",
        Verdict::Different if row.has_new_inf() => "Inf",
        verdict => verdict.name(),
    };
    let mut table = words::table_by_step(rows, |row| &row.place)
        .column("", "Verdict", move |row| Cell::text(verdict(row)));
    // A dump of statistics has elements only for its scalar arguments.
    let is_recorded = |row: &&Row| row.metrics.is_none() && row.error.is_some();
    let has_elements = |row: &&Row| row.metrics.is_some() && row.new.iter().any(|new| !new.shape.is_empty());
    let shows_error = rows.iter().any(is_recorded) || rows.iter().all(|row| row.metrics.is_none());
    if shows_error {
        table = table.column("", "Error", |row| words::number_cell(row.error));
    }
    if !shows_error || rows.iter().any(has_elements) {
        table = table
            .column("", "Cosine", metric(|metrics| metrics.cosine))
            .column("", "Distance", metric(|metrics| Some(metrics.distance)))
            .optional(3)
            .column("", "Max abs", metric(|metrics| Some(metrics.max_abs_error)))
            .column("", "Max rel", metric(|metrics| Some(metrics.max_rel_error)))
            .optional(2)
            .column("", "<0.001", share(|metrics| metrics.within_one_thousandth))
            .optional(4)
            .column("", "<0.005", share(|metrics| metrics.within_five_thousandths))
            .optional(5);
    }
    words::with_names(table, rows, |row| &row.place, "Tensor").write_terminal(out)
}

/// A sum that cancels keeps the rounding errors of its terms, which then look large beside it. The last of
/// `rows` is the first that differs.
fn rounding_note(rows: &[Row]) -> Option<String> {
    const PLAUSIBLE_GAIN: f64 = 100.0;
    let (row, earlier) = rows.split_last()?;
    let error = row.metrics.as_ref().filter(|it| it.non_finite_mismatches == 0)?.max_abs_error;
    let call = |row: &Row| (row.place.op.clone(), row.place.rank, row.place.iteration);
    let inputs = earlier.iter().rev().take_while(|other| call(other) == call(row));
    let noise = inputs.filter_map(|input| Some(input.metrics.as_ref()?.max_abs_error)).fold(0.0, f64::max);
    (error <= PLAUSIBLE_GAIN * noise).then(|| {
        let [noise, atol] = [noise, 10.0 * error].map(|value| words::digits(value, 1));
        format!("This may be rounding: the inputs are off by up to {noise}. --atol {atol} looks past it.")
    })
}

/// How a row differs.
pub(crate) fn details(row: &Row, fault: Fault) -> Vec<String> {
    let (base, new) = match (&row.base, &row.new) {
        (_, Some(new)) if fault != Fault::Difference => return vec![words::non_finite(new, fault)],
        (Some(base), Some(new)) => (base, new),
        _ => return Vec::new(),
    };
    let against = |what: &str, show: &dyn Fn(&Summary) -> String| {
        format!("{what} {}, against {} in the base.", show(new), show(base))
    };
    let mut lines = Vec::new();
    if let Some((metrics, worst)) =
        row.metrics.as_ref().and_then(|metrics| Some((metrics, metrics.worst.as_ref()?)))
    {
        let digits = (6..17)
            .find(|&digits| words::digits(worst.new, digits) != words::digits(worst.base, digits))
            .unwrap_or(17);
        let what = if new.stats.count == 1 {
            "It is".into()
        } else {
            format!("The worst element, {}, is", words::shape(&worst.index))
        };
        lines.push(format!(
            "{what} {}, against {} in the base.",
            words::digits(worst.new, digits),
            words::digits(worst.base, digits)
        ));
        let is_parallel = metrics
            .cosine
            .is_some_and(|cosine| 1.0 - cosine.abs() < 1e-4 * metrics.relative_distance.powi(2));
        if let Some(scale) =
            metrics.scale.filter(|_| is_parallel && new.stats.count > 1 && metrics.non_finite_mismatches == 0)
        {
            lines.push(format!("The whole tensor is the base's times {}.", number(scale)));
        }
    } else if row.verdict == Verdict::Shape {
        lines.push(against("The shape is", &|side| words::shape(&side.shape)));
    } else if new.text.is_some() || base.text.is_some() {
        lines.push(against("It is", &|side| side.text.clone().unwrap_or("a number".into())));
    } else {
        let measures = |Summary { stats, .. }: &Summary| {
            [stats.min, stats.max, stats.mean, stats.l2].map(|measure| measure.map_or("-".into(), number))
        };
        lines.push(match base.stats == new.stats {
            true => "The statistics agree, but the checksums do not.".into(),
            false => against("Min, max, mean and norm are", &|side| measures(side).join(", ")),
        });
        lines
            .push("Statistics miss some changes, such as a permutation, so the cause may be earlier.".into());
    }
    if base.dtype != new.dtype {
        lines.push(against("The type is", &|side| side.dtype.map_or("unknown", |dtype| dtype.name()).into()));
    }
    lines
}
