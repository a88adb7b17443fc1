//! The JSON of the tensor questions, and the CSV that is cut from it.

use std::io::{self, Write};

use proftool_tensor::{Finding, Measured, Metrics, Place, Problem, Producer, Row, SourceLine, Summary};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::words;
pub(super) use crate::output::problems::ProblemsAndNotes;
use crate::output::{Cell, Table};

/// A float that JSON may have no number for.
pub(super) struct Number(pub(super) f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            value if value.is_finite() => serializer.serialize_f64(value),
            value => serializer.serialize_str(&value.to_string().to_lowercase()),
        }
    }
}

#[derive(Serialize)]
struct SourceJson<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> SourceJson<'a> {
    fn new(source: Option<&'a SourceLine>) -> Self {
        Self { file: source.map(SourceLine::file), line: source.map(|source| source.line) }
    }
}

#[derive(Serialize)]
pub(super) struct PlaceJson<'a> {
    name: String,
    rank: Option<u32>,
    iteration: Option<u64>,
    op: &'a str,
    tensor: &'a str,
    #[serde(flatten)]
    source: SourceJson<'a>,
}

pub(super) const PLACE_COLUMNS: &[&str] = &["name", "rank", "iteration", "op", "tensor", "file", "line"];

impl<'a> PlaceJson<'a> {
    pub(super) fn new(place: &'a Place) -> Self {
        let Place { rank, iteration, ref op, ref tensor, .. } = *place;
        let tensor = if tensor.is_empty() { op } else { tensor };
        Self {
            name: place.to_string(),
            rank,
            iteration,
            op,
            tensor,
            source: SourceJson::new(place.source.as_deref()),
        }
    }
}

#[derive(Serialize)]
pub(super) struct TensorJson<'a> {
    #[serde(flatten)]
    place: PlaceJson<'a>,
    dtype: Option<&'static str>,
    shape: &'a [u64],
    count: u64,
    nan: Option<u64>,
    pos_inf: Option<u64>,
    neg_inf: Option<u64>,
    zero: Option<u64>,
    min: Option<Number>,
    max: Option<Number>,
    mean: Option<Number>,
    l2: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exact_min: Option<i128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exact_max: Option<i128>,
}

pub(super) const TENSOR_COLUMNS: &[&str] =
    &["dtype", "shape", "count", "nan", "pos_inf", "neg_inf", "zero", "min", "max", "mean", "l2"];

impl<'a> TensorJson<'a> {
    pub(super) fn new(Measured { place, summary, .. }: &'a Measured) -> Self {
        let Summary { dtype, shape, stats, .. } = summary;
        let [min, max, mean, l2] =
            [stats.min, stats.max, stats.mean, stats.l2].map(|value| value.map(Number));
        let (exact_min, exact_max) = stats.exact_range.unzip();
        let proftool_tensor::Stats { count, nan, pos_inf, neg_inf, zero, .. } = *stats;
        let (place, dtype) = (PlaceJson::new(place), dtype.map(|dtype| dtype.name()));
        Self {
            place,
            dtype,
            shape,
            count,
            nan,
            pos_inf,
            neg_inf,
            zero,
            min,
            max,
            mean,
            l2,
            exact_min,
            exact_max,
        }
    }
}

#[derive(Serialize)]
pub(super) struct RowJson<'a> {
    #[serde(flatten)]
    place: PlaceJson<'a>,
    verdict: &'static str,
    error: Option<Number>,
    dtype: Option<&'static str>,
    shape: Option<&'a [u64]>,
    base_dtype: Option<&'static str>,
    base_shape: Option<&'a [u64]>,
    nan: Option<u64>,
    inf: Option<u64>,
    #[serde(flatten)]
    metrics: Option<MetricsJson<'a>>,
}

#[derive(Serialize)]
struct MetricsJson<'a> {
    cosine: Option<Number>,
    distance: Option<Number>,
    max_abs_error: Option<Number>,
    max_rel_error: Option<Number>,
    within_one_thousandth: f64,
    within_five_thousandths: f64,
    worst_index: Option<&'a [u64]>,
    worst_base: Option<Number>,
    worst_new: Option<Number>,
    rtol: f64,
    atol: Number,
}

pub(super) const ROW_COLUMNS: &[&str] = &[
    "verdict",
    "error",
    "dtype",
    "shape",
    "base_dtype",
    "base_shape",
    "nan",
    "inf",
    "cosine",
    "distance",
    "max_abs_error",
    "max_rel_error",
    "within_one_thousandth",
    "within_five_thousandths",
    "worst_index",
    "worst_base",
    "worst_new",
    "rtol",
    "atol",
];

impl<'a> RowJson<'a> {
    pub(super) fn new(row: &'a Row) -> Self {
        let [base_dtype, dtype] = [&row.base, &row.new].map(|side| Some(side.as_ref()?.dtype?.name()));
        let [base_shape, shape] = [&row.base, &row.new].map(|side| Some(&*side.as_ref()?.shape));
        let (nan, inf) = row.new.as_ref().map_or((None, None), |new| (new.stats.nan, new.stats.inf()));
        let (place, verdict, error) = (PlaceJson::new(&row.place), row.verdict.name(), row.error.map(Number));
        Self {
            place,
            verdict,
            error,
            dtype,
            shape,
            base_dtype,
            base_shape,
            nan,
            inf,
            metrics: row.metrics.as_ref().map(MetricsJson::new),
        }
    }
}

impl<'a> MetricsJson<'a> {
    fn new(metrics: &'a Metrics) -> Self {
        let worst = metrics.worst.as_ref();
        let whole = |value| (metrics.non_finite_mismatches == 0).then_some(Number(value));
        Self {
            cosine: metrics.cosine.and_then(whole),
            distance: whole(metrics.distance),
            max_abs_error: whole(metrics.max_abs_error),
            max_rel_error: whole(metrics.max_rel_error),
            within_one_thousandth: metrics.within_one_thousandth,
            within_five_thousandths: metrics.within_five_thousandths,
            worst_index: worst.map(|worst| &*worst.index),
            worst_base: worst.map(|worst| Number(worst.base)),
            worst_new: worst.map(|worst| Number(worst.new)),
            rtol: metrics.rtol,
            atol: Number(metrics.atol),
        }
    }
}

/// A tensor's own fields, and why it is named.
#[derive(Serialize)]
pub(super) struct FindingJson<'a, T> {
    #[serde(flatten)]
    tensor: T,
    path: Option<&'a str>,
    code: Option<&'a str>,
    origin: &'static str,
    from: Option<ProducerJson<'a>>,
    base_from: Option<ProducerJson<'a>>,
    leads_to: Option<PlaceJson<'a>>,
    text: String,
}

#[derive(Serialize)]
struct ProducerJson<'a> {
    op: &'a str,
    #[serde(flatten)]
    source: SourceJson<'a>,
}

impl<'a, T> FindingJson<'a, T> {
    pub(super) fn new(
        finding: &'a Finding,
        tensor: T,
        fault: words::Fault,
        place: impl Fn(usize) -> &'a Place,
    ) -> Self {
        let producer = |producer: &'a Producer| ProducerJson {
            op: &producer.op,
            source: SourceJson::new(producer.source.as_deref()),
        };
        let source = finding.place.source.as_deref();
        Self {
            tensor,
            path: source.map(|source| &*source.path),
            code: source.map(|source| &*source.code),
            origin: finding.origin.name(),
            from: finding.from.as_ref().map(producer),
            base_from: finding.base_from.as_ref().map(producer),
            leads_to: finding.leads_to.map(|row| PlaceJson::new(place(row))),
            text: words::origin(finding, fault),
        }
    }
}

pub(super) fn problems(problems: &[Problem]) -> ProblemsAndNotes<'_> {
    problems.iter().map(Into::into).collect()
}

/// Writes the fields of `rows` that `columns` name.
pub(super) fn write_csv(
    out: &mut dyn Write,
    columns: &[&[&'static str]],
    rows: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    fn cell(value: &Value) -> Cell<'_> {
        match value {
            Value::Null => Cell::Empty,
            // A sign alone would make a spreadsheet take it for a formula.
            Value::String(text) if text == "-inf" => Cell::Amount(f64::NEG_INFINITY),
            Value::String(text) => Cell::text(text),
            Value::Number(number) => {
                number.as_u64().map_or_else(|| number.as_f64().map(Cell::Amount).into(), Cell::Count)
            }
            other => Cell::text(other.to_string()),
        }
    }
    let rows = rows.map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
    columns
        .concat()
        .into_iter()
        .fold(Table::new(&rows), |table, key| table.column(key, "", move |row| cell(&row[key])))
        .write_csv(out)
}
