//! The words of a page about a trace.

use std::path::{Path, PathBuf};

use proftool_analysis::{Basis, Comparison, Difference, summary_with_timeline};
use proftool_report::{Evidence, Page, Statement};
use proftool_trace::{Outcome, Selection, Source};

use super::Report;
use crate::output::terminal::{shell_words, shorten};
use crate::output::{problems, units};
use crate::questions::diff;
use crate::questions::diff::verdict::{RUN_TO_RUN_NOISE, Trend, Verdict};
use crate::questions::focus::focus;
use crate::questions::places::Places;
use crate::questions::summary::ACTIVE_TOLERANCE_PARTS;
use crate::questions::trace::{Analysed, unreadable};
use crate::{Error, Options, Summary};

/// A damaged trace of many ranks can have a finding for each.
const MAX_FINDINGS: usize = 100;

pub(super) fn report(
    paths: &[PathBuf],
    source: Box<dyn Source>,
    base: Option<&Path>,
    options: &Options,
) -> Result<Report, Error> {
    if options.rtol.or(options.atol).is_some() || !options.dump.dtypes.is_empty() {
        return Err(Error::NotADump);
    }
    let summarise = |path: &Path| match diff::summarise(path, options) {
        Err(error) if super::is_dump(&error, path) => Err(Error::BaseIsDump { path: path.into() }),
        other => other,
    };
    let base = base.map(summarise).transpose()?;
    let (source, selection) = focus(source, options).map_err(|cause| unreadable(&paths[0], cause))?;
    let (source, selection) = (&*source, &selection);
    let (spill, progress) = (options.context.spill(), options.context.progress("reading"));
    // One read finds what matters, and a second draws it. Each is half of the progress.
    let outcome = summary_with_timeline(source, selection, &spill, &|done, all| progress(done / 2, all))
        .map_err(|cause| unreadable(&paths[0], cause))?;
    let summary = Summary::new(Analysed::new(paths.into(), source, outcome, options));
    let Analysed { definitions, outcome, .. } = &summary.run;
    let evidence = Evidence::read(source, selection, outcome, &|done, all| progress(all.midpoint(done), all))
        .map_err(|cause| unreadable(&paths[0], cause))?;

    let mut page = Page::new(super::title(paths));
    add_facts(&mut page, &summary, selection);
    page.show_trace(&evidence, shell_words(paths));
    let mut problems = outcome.problems.clone();
    if let Some(base) = &base {
        let comparison = Comparison::new([(&base.definitions, &base.outcome), (definitions, outcome)]);
        let mut statement = describe_change(&comparison.difference, [base.places(), summary.run.places()]);
        let runs = [&base.paths[0], &paths[0]];
        statement.command = (paths.len() == 1).then(|| format!("proftool diff {}", shell_words(&runs)));
        page.add_fact("Base", base.paths[0].display().to_string());
        page.show_comparison(&comparison, statement);
        problems::add_of_run(&mut problems, "base", &base.outcome.problems);
    }
    add_findings(&mut page, &evidence, &summary, base.is_some());
    Ok(Report::new(page, problems))
}

fn add_facts(page: &mut Page<'_>, answer: &Summary, selection: &Selection) {
    let Analysed { definitions, outcome, .. } = &answer.run;
    let Outcome { output: summary, coverage, .. } = outcome;
    let (traced_ns, active_ns) = (coverage.duration_ns(), summary.duration_ns);
    page.add_fact("Duration", units::time(traced_ns.max(active_ns)));
    if traced_ns.saturating_sub(active_ns) > traced_ns / ACTIVE_TOLERANCE_PARTS {
        page.add_fact("Active", units::time(active_ns));
    }
    page.add_fact("Ranks", units::count(coverage.ranks(definitions).len() as u64));
    page.add_fact("Events", units::count(coverage.records()));
    if let Some(efficiency) = summary.breakdown.efficiency.filter(|_| summary.breakdown.ranks.len() > 1) {
        page.add_fact("Parallel efficiency", units::percent(efficiency.parallel));
        page.add_fact("Load balance", units::percent(efficiency.load_balance));
        page.add_fact("Communication efficiency", units::percent(efficiency.communication));
    }
    if let Some(share) = answer.start_up_share() {
        page.add_fact("MPI's start-up", units::percent(share));
    }
    let format = match definitions.format {
        "otf2" => "OTF2",
        "chrome" => "Chrome JSON",
        "ascend" => "Ascend",
        "flight_recorder" => "Flight Recorder",
        "parquet" => "Parquet",
        "nsight" => "Nsight Systems",
        "xplane" => "XPlane",
        "cube" => "Cube",
        other => other,
    };
    let creator = definitions.creator.as_ref().map(|creator| format!(", {}", shorten(creator, 40)));
    page.add_fact("Format", format!("{format}{}", creator.unwrap_or_default()));

    let ranks = selection.ranks.iter().map(|ranks| match (ranks.start(), ranks.end()) {
        (first, last) if first == last => format!("rank {first}"),
        (first, last) => format!("ranks {first}-{last}"),
    });
    let parts: Vec<_> = ranks
        .chain(selection.step.map(|first| match selection.last_step {
            Some(last) => format!("steps {first}-{last}"),
            None => format!("step {first}"),
        }))
        .chain((!selection.spans.is_empty()).then(|| "within one region".into()))
        .chain(selection.start_ns.map(|ns| format!("from {}", units::instant(ns))))
        .chain(selection.end_ns.map(|ns| format!("up to {}", units::instant(ns))))
        .collect();
    if !parts.is_empty() {
        page.add_fact("Only", parts.join(", "));
    }
}

fn add_findings(page: &mut Page<'_>, evidence: &Evidence<'_>, answer: &Summary, has_base: bool) {
    let (summary, paths, shown) = (&answer.run.outcome.output, &answer.run.paths, answer.shown(MAX_FINDINGS));
    for &at in &shown {
        let finding = &answer.findings()[at];
        let kind = finding.kind.replace('_', " ");
        let mut statement = Statement::new(kind[..1].to_uppercase() + &kind[1..], &finding.text);
        statement.command = Some(finding.command.clone());
        if finding.cost_ns > 0 {
            statement.figure = Some(units::time(finding.cost_ns));
            statement.caption = (summary.duration_ns > 0).then(|| answer.share_of_run(finding));
        }
        page.add_trace_finding(evidence, &summary.findings[at], statement);
    }
    if summary.findings.len() > shown.len() {
        let more = units::counted((summary.findings.len() - shown.len()) as u64, "smaller finding");
        let mut statement = Statement::new("More", format!("This page leaves out {more}."));
        statement.command = Some(format!("proftool summary {} --format json", shell_words(paths)));
        page.add_remark(statement);
    }
    if summary.profile.regions.is_empty() && summary.breakdown.ranks.iter().all(|row| row.total.span_ns == 0)
    {
        page.add_remark(Statement::new("Nothing to judge", "What was read holds no calls."));
    } else if !answer.has_faults() {
        let label = match has_base {
            _ if !shown.is_empty() => "No faults",
            true => "No other findings",
            false => "No findings",
        };
        let mut statement = Statement::new(label, answer.all_clear());
        statement.is_good = true;
        page.add_remark(statement);
    }
}

fn describe_change(difference: &Difference, places: [Places<'_>; 2]) -> Statement {
    let Verdict { trend, text, .. } = Verdict::new(difference, places, RUN_TO_RUN_NOISE);
    let mut statement = Statement::new(trend.label(), text);
    statement.is_good = matches!(trend, Trend::Same | Trend::Faster);
    if trend != Trend::Unknown {
        statement.figure = Some(format!("{:+.1}%", 100.0 * difference.time.growth()));
        statement.caption =
            Some(if difference.basis == Basis::Step { "per step" } else { "in duration" }.into());
    }
    statement
}
