//! Tensors along execution order, as the page holds them.

use std::collections::BTreeSet;

use proftool_tensor::{Diff, Measured, Place, Row, Side, SourceLine, Summary, Survey, Unmatched, Verdict};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::text::{bounded, embedded_size};
use crate::{ColumnStyle, Entry, Line, Sheet};

/// Beyond this many tensors, the worst of each run of neighbours stands for those with no fault.
const MAX_POINTS: usize = 6_000;
/// Further tensors with a fault are kept until the view takes this much of the page.
const MAX_BYTES: usize = 7_000_000;
/// A point without its texts.
const POINT_BYTES: usize = 80;

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Diff(&'a Diff),
    Survey(&'a Survey),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tensors {
    has_base: bool,
    count: usize,
    /// How many neighbours each point with no fault was chosen from.
    stride: usize,
    points: Vec<Point>,
    faults_left_out: usize,
    /// The operators and named tensors that only one run has.
    unmatched: Option<Sheet>,
    /// Names and lines repeat in every step and rank, so points refer to them by position.
    texts: Vec<String>,
    #[serde(skip)]
    positions: FxHashMap<String, usize>,
    #[serde(skip)]
    bytes: usize,
}

/// The order, the status, the name with its line, code and layout, the rank, the iteration, the largest error
/// with the cosine, and the value.
type Point = (usize, Status, [Option<usize>; 4], Option<u32>, Option<u64>, [Option<f32>; 2], Option<f64>);

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
enum Status {
    Finite,
    Equal,
    Close,
    Unknown,
    OnlyBase,
    OnlyNew,
    Different,
    Shape,
    Inf,
    Nan,
}

/// With the error or, without a base, the largest finite magnitude.
type Grade = (Status, Option<f64>);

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
        let outline: BTreeSet<_> = (0..count).step_by(stride).map(worst).chain(marked).collect();
        let mut tensors =
            Self { has_base: matches!(source, Source::Diff(_)), count, stride, ..Self::default() };
        outline.iter().for_each(|&order| tensors.add(source, order, grades[order]));
        for order in (0..count).filter(|order| grades[*order].0 > Status::Close && !outline.contains(order)) {
            match tensors.bytes < MAX_BYTES {
                true => tensors.add(source, order, grades[order]),
                false => tensors.faults_left_out += 1,
            }
        }
        if let Source::Diff(diff) = source {
            tensors.unmatched = unmatched(diff);
        }
        tensors.points.sort_unstable_by_key(|point| point.0);
        tensors
    }

    fn add(&mut self, source: Source<'_>, order: usize, (status, value): Grade) {
        let (place, summaries, metrics): (&Place, _, _) = match source {
            Source::Diff(diff) => {
                let Row { place, new, base, metrics, .. } = &diff.rows[order];
                (
                    place,
                    [base.as_ref(), new.as_ref()],
                    metrics.as_ref().filter(|it| it.non_finite_mismatches == 0),
                )
            }
            Source::Survey(survey) => {
                (&survey.tensors[order].place, [None, Some(&survey.tensors[order].summary)], None)
            }
        };
        let mut layouts = Vec::from_iter(summaries.into_iter().flatten().filter_map(layout));
        layouts.dedup();
        let line = place.source.as_deref();
        let texts = [
            Some(place.to_string()),
            line.map(file_and_line),
            line.map(|line| line.code.clone()),
            (!layouts.is_empty()).then(|| layouts.join(" → ")),
        ];
        let texts = texts.map(|text| Some(self.position(&text?)));
        let errors = [metrics.map(|it| it.max_abs_error), metrics.and_then(|it| it.cosine)];
        let errors = errors.map(|error| error.map(|error| error as f32));
        self.points.push((order, status, texts, place.rank, place.iteration, errors, value));
        self.bytes += POINT_BYTES;
    }

    fn position(&mut self, text: &str) -> usize {
        *self.positions.entry(bounded(text)).or_insert_with_key(|text| {
            self.bytes += embedded_size(text);
            self.texts.push(text.clone());
            self.texts.len() - 1
        })
    }
}

fn file_and_line(source: &SourceLine) -> String {
    format!("{}:{}", source.file(), source.line)
}

/// An operator is listed once, however many steps it is in.
fn unmatched(diff: &Diff) -> Option<Sheet> {
    let mut seen = BTreeSet::new();
    let rows =
        Vec::from_iter(diff.unmatched.iter().filter(|it| seen.insert((it.side == Side::Base, &it.place.op))));
    let line = |Unmatched { side, place, .. }: &Unmatched| {
        let (side, source) = (if *side == Side::Base { "base" } else { "new" }, place.source.as_deref());
        let [line, code] =
            source.map(|source| [file_and_line(source), source.code.clone()]).unwrap_or_default();
        let entries = [place.op.to_string(), side.into(), line, code].map(|text| Entry(text, None));
        Line { entries: entries.into(), is_notable: false }
    };
    let (name, text) = (ColumnStyle::Name, ColumnStyle::Text);
    let columns = [("Name", name), ("Only in", text), ("Line", text), ("Code", name)]
        .map(|(title, style)| (title.into(), style));
    (!rows.is_empty()).then(|| Sheet::new(columns.into(), rows.into_iter().map(line)))
}

fn layout(summary: &Summary) -> Option<String> {
    Some(format!("{}{:?}", summary.dtype?.name(), summary.shape))
}

fn grade_row(row: &Row) -> Grade {
    let status = match row.verdict {
        Verdict::Equal => Status::Equal,
        Verdict::Close => Status::Close,
        _ if row.has_new_nan() => Status::Nan,
        _ if row.has_new_inf() => Status::Inf,
        Verdict::Different => Status::Different,
        Verdict::Shape => Status::Shape,
        Verdict::OnlyBase => Status::OnlyBase,
        Verdict::OnlyNew => Status::OnlyNew,
        _ => Status::Unknown,
    };
    (status, row.error.filter(|error| error.is_finite()))
}

fn grade_tensor(Measured { summary, .. }: &Measured) -> Grade {
    let stats = &summary.stats;
    let status = match (stats.has_nan(), stats.has_inf()) {
        (true, _) => Status::Nan,
        (_, true) => Status::Inf,
        _ if summary.shows_non_finite() => Status::Finite,
        _ => Status::Unknown,
    };
    let ends = [stats.min, stats.max].into_iter().flatten().filter(|end| end.is_finite());
    (status, ends.map(f64::abs).reduce(f64::max))
}
