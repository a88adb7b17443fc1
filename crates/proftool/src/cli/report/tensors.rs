//! The words of a page about a tensor dump.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use proftool_report::{Page, Statement};
use proftool_tensor::{Dtype, Finding, Options, Problem, Run, Stats, Tolerance};
use proftool_trace::{ProblemKind, Problems};

use crate::cli::progress;
use crate::cli::tensor::words::{self, Fault};
use crate::cli::tensor::{diff, hinted_type};
use crate::output::units;

#[derive(Args)]
#[group(id = "tensors")]
#[command(next_help_heading = "Tensor dumps")]
pub(super) struct Arguments {
    /// The relative tolerance, as for `tensor diff`
    #[arg(long, value_name = "X", value_parser = diff::tolerance, requires = "base")]
    rtol: Option<f64>,

    /// The absolute tolerance, as for `tensor diff`
    #[arg(long, value_name = "X", value_parser = diff::tolerance, requires = "base")]
    atol: Option<f64>,

    /// What the npy types <V2, <V1 and <f1 stand for, as for `tensor diff`
    #[arg(long, value_name = "TYPE", value_delimiter = ',', value_parser = hinted_type)]
    dtype: Vec<Dtype>,
}

impl Arguments {
    pub(super) fn are_given(&self) -> bool {
        self.rtol.or(self.atol).is_some() || !self.dtype.is_empty()
    }
}

pub(super) fn report(
    super::Arguments { base, trace, tensors, .. }: &super::Arguments,
    path: &Path,
    finish: impl FnOnce(Page<'_>, &Problems) -> Result<()>,
) -> Result<()> {
    let selection = trace.scope.selection();
    ensure!(
        selection.start_ns.or(selection.end_ns).is_none(),
        "{}: a tensor dump has no times for --start and --end; select with --step",
        path.display()
    );
    let mut options = Options::default();
    options.dtypes.clone_from(&tensors.dtype);
    options.ranks.extend(selection.ranks.iter().map(|it| u64::from(*it.start())..=u64::from(*it.end())));
    options.iterations.extend(selection.step.map(|step| step..=step));
    let run = Run::open(path, &options)?;
    let mut page = Page::new(super::title(&trace.paths));
    let count = |count: usize| units::count(count as u64);

    let Some(base) = base else {
        let survey = progress::show("checking", |report| run.survey(report))?;
        let with =
            |has: fn(&Stats) -> bool| survey.tensors.iter().filter(|it| has(&it.summary.stats)).count();
        page.add_fact("Tensors", count(survey.tensors.len()));
        page.add_fact("With Inf", count(with(Stats::has_inf)));
        page.add_fact("With NaN", count(with(Stats::has_nan)));
        page.add_fact("Format", words::layout(run.layout()));
        page.show_tensor_survey(&survey);
        let findings = [(Fault::Inf, survey.first_inf.as_ref()), (Fault::Nan, survey.first_nan.as_ref())];
        let details = |row: usize, fault| vec![words::non_finite(&survey.tensors[row].summary, fault)];
        add_findings(&mut page, &findings, details);
        let all_clear =
            findings.iter().all(|(_, it)| it.is_none()).then_some("No tensor has an Inf or a NaN.");
        return conclude(page, all_clear, &survey.problems, finish);
    };
    let (base_run, tolerance) = (Run::open(base, &options)?, Tolerance::new(tensors.rtol, tensors.atol));
    let compared = progress::show("comparing", |report| run.diff(&base_run, tolerance, report))?;
    let [agreeing, different, lone] = diff::tally(&compared);
    page.add_fact("Tensors compared", count(agreeing + different));
    page.add_fact("Different", count(different));
    if lone > 0 {
        page.add_fact("In one run only", count(lone));
    }
    page.add_fact("Format", words::layout(run.layout()));
    page.add_fact("Base", base.display().to_string());
    page.show_tensor_diff(&compared);
    let findings = diff::findings(&compared);
    add_findings(&mut page, &findings, |row, fault| diff::details(&compared.rows[row], fault));
    if compared.has_fault() && findings.iter().all(|(_, finding)| finding.is_none()) {
        page.add_remark(Statement::new("Missing tensors", "Some named tensors are in one run only."));
    }
    let all_clear =
        (!compared.has_fault()).then_some("Every tensor agrees with the base, within the tolerance.");
    conclude(page, all_clear, &compared.problems, finish)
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
fn conclude(
    mut page: Page<'_>,
    all_clear: Option<&str>,
    found: &[Problem],
    finish: impl FnOnce(Page<'_>, &Problems) -> Result<()>,
) -> Result<()> {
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
    finish(page, &problems)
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
