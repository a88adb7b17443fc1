//! The words of a page about a tensor dump.

use std::path::Path;

use proftool_report::{Page, Statement};
use proftool_tensor::{Finding, Problem};
use proftool_trace::{ProblemKind, Problems};

use super::Report;
use crate::output::units;
use crate::tensor::words::{self, Fault};
use crate::{Error, Options, tensor};

pub(super) fn check(path: &Path, options: &Options) -> Result<Report, Error> {
    let check = tensor::check(path, options)?;
    let mut page = Page::new(super::title(&[path.into()]));
    page.add_fact("Tensors", count(check.survey.tensors.len()));
    page.add_fact("With Inf", count(check.with_inf));
    page.add_fact("With NaN", count(check.with_nan));
    page.add_fact("Format", words::layout(check.layout));
    page.show_tensor_survey(&check.survey);
    add_findings(&mut page, &check.findings(), |row, fault| check.details(row, fault));
    let all_clear =
        check.findings().iter().all(|(_, it)| it.is_none()).then_some("No tensor has an Inf or a NaN.");
    Ok(conclude(page, all_clear, &check.survey.problems))
}

pub(super) fn diff(base: &Path, path: &Path, options: &Options) -> Result<Report, Error> {
    let answer = tensor::diff(base, path, options)?;
    let mut page = Page::new(super::title(&[path.into()]));
    page.add_fact("Tensors compared", count(answer.compared));
    page.add_fact("Different", count(answer.different));
    if answer.unpaired() > 0 {
        page.add_fact("In one run only", count(answer.unpaired()));
    }
    page.add_fact("Format", words::layout(answer.layouts[1]));
    page.add_fact("Base", base.display().to_string());
    page.show_tensor_diff(&answer.diff);
    add_findings(&mut page, &answer.findings(), |row, fault| answer.details(row, fault));
    if answer.diff.has_fault() && answer.findings().iter().all(|(_, finding)| finding.is_none()) {
        page.add_remark(Statement::new("Missing tensors", "Some named tensors are in one run only."));
    }
    let all_clear =
        (!answer.diff.has_fault()).then_some("Every tensor agrees with the base, within the tolerance.");
    Ok(conclude(page, all_clear, &answer.diff.problems))
}

fn count(count: usize) -> String {
    units::count(count as u64)
}

fn add_findings(
    page: &mut Page<'_>,
    findings: &[(Fault, Option<&Finding>)],
    details: impl Fn(usize, Fault) -> Vec<String>,
) {
    for (fault, finding) in findings.iter().filter_map(|&(fault, finding)| Some((fault, finding?))) {
        let place = &finding.place;
        let when = words::when(place).map(|when| format!(", in {when}")).unwrap_or_default();
        let mut sentences = vec![format!("`{place}`{when}."), words::origin(finding, fault)];
        sentences.extend(details(finding.row, fault));
        sentences.retain(|sentence| !sentence.is_empty());
        let mut statement = Statement::new(format!("First {}", fault.noun()), sentences.join(" "));
        if let Some(source) = place.source.as_deref() {
            statement.source = Some(format!("{}  {}", words::line(source), source.code));
        }
        page.add_tensor_finding(finding, statement);
    }
}

/// A run is not called clean while some of its numbers are unread.
fn conclude(mut page: Page<'_>, all_clear: Option<&str>, found: &[Problem]) -> Report {
    let mut problems = Problems::default();
    for problem in found {
        problems.add(problem_kind(problem.kind), || problem.text.clone());
    }
    if problems.iter().any(|problem| problem.kind.is_grave) {
        let text =
            "Some tensors could not be read, so a fault may have been missed. They are under Problems.";
        page.add_remark(Statement::new("Unread tensors", text));
    } else if let Some(text) = all_clear {
        let mut statement = Statement::new("No findings", text);
        statement.is_good = true;
        page.add_remark(statement);
    }
    Report::new(page, problems)
}

fn problem_kind(kind: proftool_tensor::ProblemKind) -> ProblemKind {
    use proftool_tensor::ProblemKind::{Metadata, NotNumeric, UnmatchedStep, Unreadable};
    match kind {
        Unreadable => ProblemKind::grave(kind.name(), "tensors could not be read, and are left out", ""),
        NotNumeric => ProblemKind::minor(kind.name(), "arrays hold no numbers, and are left out", ""),
        Metadata => {
            ProblemKind::minor(kind.name(), "the order or source lines of operators may be missing", "")
        }
        UnmatchedStep => ProblemKind::minor(kind.name(), "ranks or iterations are in one run only", ""),
        _ => ProblemKind::minor(kind.name(), "part of the dump is left out", ""),
    }
}
