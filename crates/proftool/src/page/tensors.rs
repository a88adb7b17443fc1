//! The words of a page about a tensor dump.

use std::path::Path;

use proftool_report::{Page, Statement, Tone, View};
use proftool_tensor::{Finding, Problem, Row, Stats};
use proftool_trace::{ProblemKind, Problems};

use super::{Report, name_ranges};
use crate::output::units;
use crate::tensor::words::{self, Fault};
use crate::{Error, Options, tensor};

/// A statement names this many of the things that were not examined. Problems has more.
const GAPS_NAMED: usize = 3;

pub(super) fn check(path: &Path, options: &Options) -> Result<Report, Error> {
    let check = tensor::check(path, options)?;
    let mut page = Page::new(super::title(&[path.into()]));
    page.add_fact("Tensors checked", count(check.checked));
    page.add_fact("With Inf", count(check.with_inf));
    page.add_fact("With NaN", count(check.with_nan));
    page.add_fact("Format", words::layout(check.layout));
    page.show_tensor_survey(&check.survey);
    add_findings(&mut page, &check.findings(), |finding, fault| check.details(finding, fault));
    let all_clear =
        (check.with_inf + check.with_nan == 0).then_some((Tone::Good, "No tensor has an Inf or a NaN."));
    Ok(conclude(page, all_clear, &check.survey.problems, options))
}

pub(super) fn diff(base: &Path, path: &Path, options: &Options) -> Result<Report, Error> {
    let answer = tensor::diff(base, path, options)?;
    let mut page = Page::new(super::title(&[path.into()]));
    page.add_fact("Tensors compared", count(answer.compared));
    page.add_fact("Different", count(answer.different));
    if answer.unpaired() > 0 {
        page.add_fact("In one run only", count(answer.unpaired()));
    }
    page.add_fact("Tolerance", tolerance(options));
    page.add_fact("Format", words::layout(answer.layouts[1]));
    page.add_fact("Base", base.display().to_string());
    answer.pairing().into_iter().for_each(|pairing| page.add_fact("Paired", pairing));
    page.show_tensor_diff(&answer.diff);
    add_findings(&mut page, &answer.findings(), |finding, fault| answer.details(finding, fault));
    if answer.diff.has_fault() && answer.findings().iter().all(|(_, finding)| finding.is_none()) {
        let text = "Some named tensors are in one run only.";
        page.add_remark(Statement::new(Tone::Fault, "Missing tensors", text), Some(View::Tensors));
    }
    let is_paired = answer.unpaired() == 0 && answer.diff.unmatched.is_empty();
    let shared =
        Vec::from_iter([Fault::Nan, Fault::Inf].into_iter().filter_map(|it| in_both(&answer.diff.rows, it)));
    let all_clear = (!answer.diff.has_fault()).then_some(match (is_paired, shared.is_empty()) {
        (true, true) => (Tone::Good, "Every tensor agrees with the base, within the tolerance."),
        (true, false) => {
            (Tone::Neutral, "The runs agree within the tolerance, also where their numbers are not finite.")
        }
        _ => (
            Tone::Neutral,
            "What both runs have agrees within the tolerance. What only one has was not compared.",
        ),
    });
    shared.into_iter().for_each(|statement| page.add_remark(statement, None));
    Ok(conclude(page, all_clear, &answer.diff.problems, options))
}

fn count(count: usize) -> String {
    units::count(count as u64)
}

fn tolerance(options: &Options) -> String {
    let given = [("rtol", options.rtol), ("atol", options.atol)].into_iter();
    let given = Vec::from_iter(given.filter_map(|(name, value)| Some(format!("{name} {}", value?))));
    if given.is_empty() { "By type".into() } else { given.join(", ") }
}

/// A comparison passes over what is wrong with the base too. An Inf may be a mask, and so is no fault in itself.
fn in_both(rows: &[Row], fault: Fault) -> Option<Statement> {
    let (has, tone): (fn(&Stats) -> bool, _) =
        if fault == Fault::Nan { (Stats::has_nan, Tone::Fault) } else { (Stats::has_inf, Tone::Neutral) };
    let mut rows = rows
        .iter()
        .filter(|row| [&row.base, &row.new].iter().all(|side| side.iter().any(|it| has(&it.stats))));
    let (first, noun) = (&rows.next()?.place, fault.noun());
    let tensors = units::counted(1 + rows.count() as u64, "tensor");
    let text = format!(
        "Both runs have {noun}s in {tensors}, first in `{first}`. A report with no base says where they are made."
    );
    Some(Statement::new(tone, format!("{noun} in both runs"), text))
}

fn add_findings(
    page: &mut Page<'_>,
    findings: &[(Fault, Option<&Finding>)],
    details: impl Fn(&Finding, Fault) -> Vec<String>,
) {
    for (fault, finding) in findings.iter().filter_map(|&(fault, finding)| Some((fault, finding?))) {
        let place = &finding.place;
        let when = words::when(place).map(|when| format!(", in {when}")).unwrap_or_default();
        let mut sentences = vec![format!("`{place}`{when}."), words::origin(finding, fault)];
        sentences.extend(details(finding, fault));
        sentences.retain(|sentence| !sentence.is_empty());
        let mut statement = Statement::new(Tone::Fault, words::title(fault, finding), sentences.join(" "));
        if let Some(source) = place.source.as_deref() {
            statement.source = Some(format!("{}  {}", words::line(source), source.code));
        }
        page.add_tensor_finding(finding, statement);
    }
}

/// A run is not called clean while part of it is unexamined, whether by choice or by damage.
fn conclude(
    mut page: Page<'_>,
    all_clear: Option<(Tone, &str)>,
    found: &[Problem],
    options: &Options,
) -> Report {
    let mut problems = Problems::default();
    for problem in found {
        problems.add(problem_kind(problem.kind), || problem.text.clone());
    }
    let (selection, dump) = (&options.selection, &options.dump);
    let steps = selection.step.map(|first| first..=selection.last_step.unwrap_or(first));
    let iterations = name_ranges("iteration", dump.iterations.iter().chain(&steps));
    let part = [name_ranges("rank", &selection.ranks), name_ranges("rank", &dump.ranks), iterations]
        .concat()
        .join(", ");
    if !part.is_empty() {
        page.add_fact("Only", &part);
    }
    let gaps =
        Vec::from_iter(found.iter().filter(|problem| problem.kind.is_grave()).map(|problem| &*problem.text));
    if !gaps.is_empty() {
        let more = if gaps.len() > GAPS_NAMED { "; and more" } else { "" };
        let named = gaps[..gaps.len().min(GAPS_NAMED)].join("; ");
        let text =
            format!("Part of the run could not be examined, so a fault may have been missed: {named}{more}.");
        page.add_remark(Statement::new(Tone::Fault, "Not examined", text), Some(View::Problems));
    } else if let Some((tone, text)) = all_clear {
        let statement = match &*part {
            "" => {
                Statement::new(tone, if tone == Tone::Good { "No findings" } else { "No difference" }, text)
            }
            _ => Statement::new(
                Tone::Neutral,
                "None in this part",
                format!("Only {part} was read. In that part: {text}"),
            ),
        };
        page.add_remark(statement, None);
    }
    Report::new(page, problems)
}

fn problem_kind(kind: proftool_tensor::ProblemKind) -> ProblemKind {
    use proftool_tensor::ProblemKind::{Metadata, NotNumeric, UnmatchedStep, Unmeasured, Unreadable};
    let meaning = match kind {
        Unreadable => "tensors could not be read, and are left out",
        NotNumeric => "arrays hold no numbers, and are left out",
        Metadata => "the order or source lines of operators may be missing",
        UnmatchedStep => "a run lacks ranks or iterations, which are not examined",
        Unmeasured => "the dump has too little of some tensors to judge them",
        _ => "part of the dump is left out",
    };
    if kind.is_grave() {
        ProblemKind::grave(kind.name(), meaning, "")
    } else {
        ProblemKind::minor(kind.name(), meaning, "")
    }
}
