//! What is in tensors.

use std::io::{self, Write};
use std::path::Path;

use proftool_tensor::{self as tensor, Histogram, Layout, Measured, Survey};
use serde::{Serialize, Serializer};

use super::json::{self, PLACE_COLUMNS, ProblemsAndNotes, TENSOR_COLUMNS, TensorJson};
use super::words;
use crate::options::Top;
use crate::output::{Cell, Table, terminal, units};
use crate::{Answer, Error, Options};

const DEFAULT_BINS: u16 = 16;
/// Counting every element of a larger tensor would take longer than its statistics.
const SAMPLE: u64 = 1 << 21;

#[derive(Serialize)]
struct Json<'a> {
    layout: &'static str,
    tensors: Vec<TensorJson<'a>>,
    histogram: Option<HistogramJson<'a>>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

#[derive(Serialize)]
struct HistogramJson<'a> {
    edges: &'a [f64],
    counts: &'a [u64],
    is_sampled: bool,
}

/// The answer of [`stats`].
pub struct Stats {
    layout: Layout,
    survey: Survey,
    histogram: Option<Histogram>,
    top: Top,
}

/// What is in these tensors? A single one gets a histogram too.
pub fn stats(path: impl AsRef<Path>, options: &Options) -> Result<Stats, Error> {
    let run = super::open(path.as_ref(), options)?;
    let survey = super::work_on(&run, options, "measuring", |progress| run.survey(progress))?;
    let (bins, limit) = options.bins.map_or((DEFAULT_BINS, SAMPLE), |bins| (bins, u64::MAX));
    let histogram = match run.only_tensor().filter(|_| bins > 0) {
        Some(tensor) => tensor.histogram(&survey.tensors[0].summary.stats, bins.into(), limit)?,
        None => None,
    };
    Ok(Stats { layout: run.layout(), survey, histogram, top: options.top() })
}

impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let histogram = self.histogram.as_ref().map(|Histogram { edges, counts, is_sampled, .. }| {
            HistogramJson { edges, counts, is_sampled: *is_sampled }
        });
        let tensors = self.survey.tensors.iter().map(TensorJson::new).collect();
        let problems = json::problems(&self.survey.problems);
        Json { layout: self.layout.name(), tensors, histogram, problems }.serialize(serializer)
    }
}

impl Answer for Stats {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let [tensor] = &self.survey.tensors[..] else {
            return table(&self.survey.tensors).write_terminal(out);
        };
        write_one(out, tensor)?;
        self.histogram.iter().try_for_each(|histogram| write_histogram(out, histogram, self.top))
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write_csv(
            out,
            &[PLACE_COLUMNS, TENSOR_COLUMNS],
            self.survey.tensors.iter().map(TensorJson::new),
        )
    }

    fn warnings(&self) -> Vec<String> {
        super::warnings(&self.survey.problems, self.top)
    }
}

fn table(tensors: &[Measured]) -> Table<'_, Measured> {
    let count = |count: fn(&tensor::Stats) -> Option<u64>| {
        move |tensor: &Measured| count(&tensor.summary.stats).map(Cell::Count)
    };
    let measure = |measure: fn(&tensor::Stats) -> Option<f64>| {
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
        .column("", "Inf", count(tensor::Stats::inf));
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
    top: Top,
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
        format!("A sample of {}{}", units::count(total), top.hint("; --bins counts all"))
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
