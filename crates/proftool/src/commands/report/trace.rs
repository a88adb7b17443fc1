//! The words of a page about a trace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use proftool_analysis::{Comparison, Finding, Summary};
use proftool_report::{Evidence, Page, Statement};
use proftool_trace::{Definitions, Outcome, Problems, Selection, Source, Wants};

use super::Arguments;
use crate::arguments::{ScopeArgs, TraceArgs};
use crate::commands::findings::{Wording, all_clear};
use crate::output::terminal::{shell_words, shorten};
use crate::output::{progress, units};

/// A damaged trace of many ranks can have a finding for each.
const MAX_FINDINGS: usize = 100;

pub(super) fn report(
    arguments: &Arguments,
    source: &dyn Source,
    finish: impl FnOnce(Page<'_>, &Problems) -> Result<()>,
) -> Result<()> {
    let Arguments { base, trace: TraceArgs { paths, scope, .. }, tensors, .. } = arguments;
    ensure!(!tensors.are_given(), "--rtol, --atol and --dtype are for tensor dumps, and this is a trace");
    let base = base.as_ref().map(|path| summarise(path, scope).map(|run| (path, run))).transpose()?;
    let (selection, spill) = (scope.selection(), scope.spill());
    let evidence = progress::show("reading", |report| Evidence::read(source, &selection, &spill, report))
        .with_context(|| paths[0].display().to_string())?;
    let (definitions, outcome) = (source.definitions(), evidence.summary());

    let mut page = Page::new(super::title(paths));
    add_facts(&mut page, definitions, outcome, &selection);
    page.show_trace(&evidence, shell_words(paths));
    let mut problems = outcome.problems.clone();
    if let Some((path, (base_definitions, base))) = &base {
        let comparison = Comparison::new([(base_definitions, base), (definitions, outcome)]);
        let mut statement = describe_change(&comparison);
        let runs = [(*path).clone(), paths[0].clone()];
        statement.command = (paths.len() == 1).then(|| format!("proftool diff {}", shell_words(&runs)));
        page.add_fact("Base", path.display().to_string());
        page.show_comparison(&comparison, statement);
        for problem in base.problems.iter() {
            let places = problem.places.iter().map(|place| format!("base: {place}"));
            problems.add_many(problem.kind, problem.count, places);
        }
    }
    add_findings(&mut page, &evidence, definitions, paths, base.is_some());
    finish(page, &problems)
}

/// The base is closed again, so that it holds no memory while the views are drawn.
fn summarise(path: &Path, scope: &ScopeArgs) -> Result<(Definitions, Outcome<Summary>)> {
    let spill = scope.spill();
    let result = scope.analyse(&[path.into()], Wants::MESSAGES, |source, selection, progress| {
        proftool_analysis::summary(source, selection, &spill, progress)
    });
    match result {
        Ok((source, outcome)) => Ok((source.definitions().clone(), outcome)),
        Err(error) if super::is_dump(&error, path) => {
            bail!("{}: the base is a tensor dump, and cannot be compared with a trace", path.display())
        }
        Err(error) => Err(error),
    }
}

fn add_facts(
    page: &mut Page<'_>,
    definitions: &Definitions,
    outcome: &Outcome<Summary>,
    selection: &Selection,
) {
    let Outcome { output: summary, coverage, .. } = outcome;
    let (traced_ns, active_ns) = (coverage.duration_ns(), summary.duration_ns);
    page.add_fact("Duration", units::time(traced_ns.max(active_ns)));
    if traced_ns.saturating_sub(active_ns) > traced_ns / 50 {
        page.add_fact("Active", units::time(active_ns));
    }
    page.add_fact("Ranks", units::count(coverage.ranks(definitions).len() as u64));
    page.add_fact("Events", units::count(coverage.records()));
    if let Some(efficiency) = summary.breakdown.efficiency.filter(|_| summary.breakdown.ranks.len() > 1) {
        page.add_fact("Parallel efficiency", units::percent(efficiency.parallel));
        page.add_fact("Load balance", units::percent(efficiency.load_balance));
        page.add_fact("Communication efficiency", units::percent(efficiency.communication));
    }
    let spans_ns = summary.breakdown.ranks.iter().map(|row| row.total.span_ns).fold(0, u64::saturating_add);
    if summary.start_up_ns > spans_ns / 20 {
        page.add_fact("MPI's start-up", units::percent(units::share(summary.start_up_ns, spans_ns)));
    }
    let format = match definitions.format {
        "otf2" => "OTF2",
        "chrome" => "Chrome JSON",
        "ascend" => "Ascend",
        "parquet" => "Parquet",
        other => other,
    };
    let creator = definitions.creator.as_ref().map(|creator| format!(", {}", shorten(creator, 40)));
    page.add_fact("Format", format!("{format}{}", creator.unwrap_or_default()));

    let ranks = selection.ranks.iter().map(|ranks| match (ranks.start(), ranks.end()) {
        (first, last) if first == last => format!("rank {first}"),
        (first, last) => format!("ranks {first}-{last}"),
    });
    let parts: Vec<_> = ranks
        .chain(selection.step.map(|step| format!("step {step}")))
        .chain(selection.start_ns.map(|ns| format!("from {}", units::instant(ns))))
        .chain(selection.end_ns.map(|ns| format!("up to {}", units::instant(ns))))
        .collect();
    if !parts.is_empty() {
        page.add_fact("Only", parts.join(", "));
    }
}

fn add_findings(
    page: &mut Page<'_>,
    evidence: &Evidence<'_>,
    definitions: &Definitions,
    paths: &[PathBuf],
    has_base: bool,
) {
    let Outcome { output: summary, coverage, .. } = evidence.summary();
    let rank_count = coverage.ranks(definitions).len() as u64;
    let wording = Wording::new(definitions, rank_count, paths);
    let (costly, caveats): (Vec<&Finding>, _) = summary.findings.iter().partition(|it| it.cost_ns > 0);
    for finding in costly.iter().take(MAX_FINDINGS).chain(&caveats) {
        let kind = finding.kind.name().replace('_', " ");
        let mut statement = Statement::new(kind[..1].to_uppercase() + &kind[1..], wording.text(finding));
        statement.command = Some(wording.command(finding));
        if finding.cost_ns > 0 {
            let share = units::percent(units::share(finding.cost_ns, summary.duration_ns));
            statement.figure = Some(units::time(finding.cost_ns));
            statement.caption = (summary.duration_ns > 0).then(|| format!("{share} of the run"));
        }
        page.add_trace_finding(evidence, finding, statement);
    }
    if costly.len() > MAX_FINDINGS {
        let more = units::counted((costly.len() - MAX_FINDINGS) as u64, "smaller finding");
        let mut statement = Statement::new("More", format!("This page leaves out {more}."));
        statement.command = Some(format!("proftool summary {} --format json", shell_words(paths)));
        page.add_remark(statement);
    }
    if summary.profile.regions.is_empty() && summary.breakdown.ranks.iter().all(|row| row.total.span_ns == 0)
    {
        page.add_remark(Statement::new("Nothing to judge", "What was read holds no calls."));
    } else if summary.findings.is_empty() {
        let mut statement = Statement::new(
            if has_base { "No other findings" } else { "No findings" },
            all_clear(rank_count, summary),
        );
        statement.is_good = true;
        page.add_remark(statement);
    }
}

fn describe_change(comparison: &Comparison) -> Statement {
    /// Runs of one program differ by this much for no reason.
    const NOISE: f64 = 0.02;
    let ([base, new], growth) = (comparison.duration_ns.map(units::time), comparison.growth());
    let mut text = format!("The run takes {new}, against {base} for the base.");
    if let Some(change) = comparison.regions.first().filter(|change| change.time_ns[0] != change.time_ns[1]) {
        let ([base, new], name) = (change.time_ns.map(units::time), shorten(&change.name, 80));
        text += &format!(" The largest change is in `{name}`: from {base} to {new}, added over ranks.");
    }
    let label = match growth {
        _ if growth <= -NOISE => "Faster than the base",
        _ if growth >= NOISE => "Slower than the base",
        _ => "As fast as the base",
    };
    let mut statement = Statement::new(label, text);
    statement.is_good = growth < NOISE;
    if growth.is_finite() {
        statement.figure = Some(format!("{:+.1}%", 100.0 * growth));
        statement.caption = Some("in duration".into());
    }
    statement
}
