//! Tensors along execution order, as the page holds them.

use std::collections::BTreeSet;

use proftool_tensor::{Diff, Measured, Place, Row, Summary, Survey, Verdict};
use serde::Serialize;

use crate::text::bounded;

/// Beyond this many tensors, the worst of each run of neighbours stands for it.
const MAX_POINTS: usize = 6_000;

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Diff(&'a Diff),
    Survey(&'a Survey),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tensors {
    has_base: bool,
    count: usize,
    /// How many neighbours each point was chosen from.
    stride: usize,
    points: Vec<Point>,
    /// The operators and named tensors that only the base has, and only the new run.
    unmatched: [Unmatched; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Point {
    order: usize,
    status: Status,
    /// The error or, without a base, the largest finite magnitude.
    value: Option<f64>,
    name: String,
    rank: Option<u32>,
    iteration: Option<u64>,
    line: Option<String>,
    code: Option<String>,
    layout: Option<String>,
    cosine: Option<f64>,
    max_error: Option<f64>,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
enum Status {
    Unpaired,
    Finite,
    Equal,
    Close,
    Different,
    Shape,
    Inf,
    Nan,
}

#[derive(Default, Serialize)]
struct Unmatched {
    count: usize,
    names: Vec<String>,
}

impl Tensors {
    /// The tensors at the positions in `marked` are always kept.
    pub(crate) fn new(source: Source<'_>, marked: &[usize]) -> Self {
        let grades: Vec<_> = match source {
            Source::Diff(diff) => diff.rows.iter().map(grade_row).collect(),
            Source::Survey(survey) => survey.tensors.iter().map(grade_tensor).collect(),
        };
        let (count, stride) = (grades.len(), grades.len().div_ceil(MAX_POINTS).max(1));
        let worst = |first: usize| {
            (first..count.min(first + stride))
                .fold(first, |worst, at| if grades[at] > grades[worst] { at } else { worst })
        };
        let marked = marked.iter().copied().filter(|&order| order < count);
        let kept: BTreeSet<_> = (0..count).step_by(stride).map(worst).chain(marked).collect();
        let point = |order: usize| match source {
            Source::Diff(diff) => {
                let Row { place, new, base, metrics, .. } = &diff.rows[order];
                let metrics = metrics.as_ref().filter(|metrics| metrics.non_finite_mismatches == 0);
                Point {
                    cosine: metrics.and_then(|metrics| metrics.cosine),
                    max_error: metrics.map(|metrics| metrics.max_abs_error),
                    ..Point::new(order, grades[order], place, new.as_ref().or(base.as_ref()))
                }
            }
            Source::Survey(survey) => {
                let Measured { place, summary, .. } = &survey.tensors[order];
                Point::new(order, grades[order], place, Some(summary))
            }
        };
        let (has_base, unmatched) = match source {
            Source::Diff(diff) => (true, unmatched(diff)),
            Source::Survey(_) => (false, Default::default()),
        };
        Self { has_base, count, stride, points: kept.into_iter().map(point).collect(), unmatched }
    }
}

type Grade = (Status, Option<f64>);

impl Point {
    fn new(order: usize, (status, value): Grade, place: &Place, summary: Option<&Summary>) -> Self {
        let source = place.source.as_deref();
        let layout =
            |summary: &Summary| Some(bounded(&format!("{}{:?}", summary.dtype?.name(), summary.shape)));
        Self {
            order,
            status,
            value,
            name: bounded(&place.to_string()),
            rank: place.rank,
            iteration: place.iteration,
            line: source.map(|source| bounded(&format!("{}:{}", source.file(), source.line))),
            code: source.map(|source| bounded(&source.code)),
            layout: summary.and_then(layout),
            cosine: None,
            max_error: None,
        }
    }
}

fn grade_row(row: &Row) -> Grade {
    let status = match row.verdict {
        Verdict::Equal => Status::Equal,
        Verdict::Close => Status::Close,
        _ if row.has_new_nan() => Status::Nan,
        _ if row.has_new_inf() => Status::Inf,
        Verdict::Different => Status::Different,
        Verdict::Shape => Status::Shape,
        _ => Status::Unpaired,
    };
    (status, row.error.filter(|error| error.is_finite()))
}

fn grade_tensor(Measured { summary: Summary { stats, .. }, .. }: &Measured) -> Grade {
    let status = match (stats.has_nan(), stats.has_inf()) {
        (true, _) => Status::Nan,
        (_, true) => Status::Inf,
        _ => Status::Finite,
    };
    let ends = [stats.min, stats.max].into_iter().flatten().filter(|end| end.is_finite());
    (status, ends.map(f64::abs).reduce(f64::max))
}

fn unmatched(diff: &Diff) -> [Unmatched; 2] {
    const NAMES_SHOWN: usize = 20;
    [proftool_tensor::Side::Base, proftool_tensor::Side::New].map(|side| {
        // An operator is listed once, however many steps it is in.
        let mut seen = BTreeSet::new();
        let of_side = diff.unmatched.iter().filter(|entry| entry.side == side);
        let names: Vec<_> = of_side.map(|entry| &entry.place.op).filter(|&name| seen.insert(name)).collect();
        Unmatched {
            count: names.len(),
            names: names.iter().take(NAMES_SHOWN).map(|name| bounded(name)).collect(),
        }
    })
}
