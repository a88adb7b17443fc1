//! `proftool tensor stats`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use proftool_tensor::{Histogram, Measured, Stats};
use serde::Serialize;

use super::json::{self, PLACE_COLUMNS, ProblemJson, TENSOR_COLUMNS, TensorJson};
use super::{Shared, words};
use crate::cli::print::Format;
use crate::cli::progress;
use crate::output::{Cell, Table, terminal, units, write_json};

const DEFAULT_BINS: u16 = 16;
/// Counting every element of a larger tensor would take longer than its statistics.
const SAMPLE: u64 = 1 << 21;

#[derive(Args)]
pub(crate) struct Arguments {
    /// An npy, npz, safetensors or .pt file, a folder of them, or a dump
    path: PathBuf,

    /// Bins in the histogram of a single tensor. Giving it also counts every element of a large tensor,
    /// instead of a sample [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    bins: Option<u16>,

    #[command(flatten)]
    shared: Shared,
}

#[derive(Serialize)]
struct Json<'a> {
    layout: &'static str,
    tensors: Vec<TensorJson<'a>>,
    histogram: Option<HistogramJson<'a>>,
    problems: Vec<ProblemJson<'a>>,
}

#[derive(Serialize)]
struct HistogramJson<'a> {
    edges: &'a [f64],
    counts: &'a [u64],
    is_sampled: bool,
}

pub(super) fn run(Arguments { path, bins, shared }: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    shared.threads.apply()?;
    let run = shared.open(path)?;
    let survey = progress::show("measuring", |report| run.survey(report))?;
    let limit = if bins.is_some() { u64::MAX } else { SAMPLE };
    let histogram = match run.only_tensor().filter(|_| shared.format != Format::Csv) {
        Some(tensor) => {
            tensor.histogram(&survey.tensors[0].summary.stats, bins.unwrap_or(DEFAULT_BINS).into(), limit)?
        }
        None => None,
    };
    super::warn(&survey.problems);
    let tensors = survey.tensors.iter().map(|tensor| TensorJson::new(&tensor.place, &tensor.summary));
    match (shared.format, &survey.tensors[..]) {
        (Format::Csv, _) => json::write_csv(out, &[PLACE_COLUMNS, TENSOR_COLUMNS], tensors)?,
        (Format::Json, _) => {
            let histogram = histogram.as_ref().map(|Histogram { edges, counts, is_sampled, .. }| {
                HistogramJson { edges, counts, is_sampled: *is_sampled }
            });
            let problems = json::problems(&survey.problems);
            write_json(
                out,
                &Json { layout: run.layout().name(), tensors: tensors.collect(), histogram, problems },
            )?;
        }
        (Format::Table, [tensor]) => {
            write_one(out, tensor)?;
            histogram.iter().try_for_each(|histogram| write_histogram(out, histogram))?;
        }
        (Format::Table, tensors) => table(tensors).write_terminal(out)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn table(tensors: &[Measured]) -> Table<'_, Measured> {
    let count = |count: fn(&Stats) -> Option<u64>| {
        move |tensor: &Measured| count(&tensor.summary.stats).map(Cell::Count)
    };
    let measure = |measure: fn(&Stats) -> Option<f64>| {
        move |tensor: &Measured| words::number_cell(measure(&tensor.summary.stats))
    };
    let table = words::table_by_step(tensors, |tensor| &tensor.place)
        .column("", "Type", |tensor| tensor.summary.dtype.map(|dtype| Cell::text(dtype.name())))
        .optional(3)
        .column("", "Shape", |tensor| {
            Cell::text(terminal::shorten(&words::shape(&tensor.summary.shape), 24).into_owned())
        })
        .optional(2)
        .column("", "Min", measure(|stats| stats.min))
        .column("", "Max", measure(|stats| stats.max))
        .column("", "Mean", measure(|stats| stats.mean))
        .optional(4)
        .column("", "L2", measure(|stats| stats.l2))
        .optional(5)
        .column("", "Zero", count(|stats| stats.zero))
        .optional(6)
        .column("", "NaN", count(|stats| stats.nan))
        .column("", "Inf", count(Stats::inf));
    words::with_names(table, tensors, |tensor| &tensor.place, "Tensor")
}

fn write_one(out: &mut dyn Write, Measured { place, summary, .. }: &Measured) -> io::Result<()> {
    let stats = &summary.stats;
    let (exact_min, exact_max) =
        stats.exact_range.map(|(min, max)| (min.to_string(), max.to_string())).unzip();
    let lines = [
        ("Tensor", Some(place.to_string())),
        ("Type", summary.dtype.map(|dtype| dtype.to_string())),
        (
            "Shape",
            Some(format!("{}, {}", words::shape(&summary.shape), units::counted(stats.count, "element"))),
        ),
        ("Min", exact_min.or(stats.min.map(words::number))),
        ("Max", exact_max.or(stats.max.map(words::number))),
        ("Mean", stats.mean.map(words::number)),
        ("L2", stats.l2.map(words::number)),
        ("Zero", stats.zero.map(units::count)),
        ("NaN", stats.nan.map(units::count)),
        ("+Inf", stats.pos_inf.map(units::count)),
        ("-Inf", stats.neg_inf.map(units::count)),
    ];
    lines.iter().try_for_each(|(label, text)| {
        terminal::write_paragraph(out, &format!("{label:8}"), text.as_deref().unwrap_or("-"))
    })
}

fn write_histogram(
    out: &mut dyn Write,
    Histogram { edges, counts, is_sampled, .. }: &Histogram,
) -> io::Result<()> {
    const BAR_WIDTH: f64 = 40.0;
    let (total, most) = (counts.iter().sum(), counts.iter().copied().max().unwrap_or(0));
    let bins: Vec<_> = edges.iter().zip(counts.iter().copied()).collect();
    // Enough digits to tell the edges apart.
    let digits = (4..17).find(|&digits| {
        edges.windows(2).all(|pair| {
            pair[0] == pair[1] || words::digits(pair[0], digits - 1) != words::digits(pair[1], digits - 1)
        })
    });
    let title = if *is_sampled {
        format!("A sample of {}; --bins counts all", units::count(total))
    } else {
        "Finite elements".into()
    };
    writeln!(out)?;
    Table::new(&bins)
        .column("", "From", |&(&from, _)| Cell::text(words::digits(from, digits.unwrap_or(17))))
        .column("", "Count", |&(_, count)| Cell::Count(count))
        .column("", &title, |&(_, count)| {
            Cell::text("█".repeat((BAR_WIDTH * units::share(count, most)).ceil() as usize))
        })
        .write_terminal(out)
}
