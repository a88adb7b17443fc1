//! The statements of a page about a trace.

use proftool_analysis::{self as analysis, Basis};
use proftool_report::{Evidence, Page, Panel, RankNode, Statement, Tone, View};

use crate::output::terminal::shell_words;
use crate::output::units;
use crate::questions::diff::verdict::Trend;
use crate::questions::findings::{is_unreserved, missing_ranks, rank_nodes};
use crate::questions::trace::Analysed;
use crate::{Diff, Scaling, Summary};

/// A damaged trace of many ranks can have a finding for each.
const MAX_FINDINGS: usize = 100;
/// The call paths of one finding keep this many of their innermost calls.
const MAX_DEPTH: usize = 24;

pub(super) fn add_all(page: &mut Page<'_>, evidence: &Evidence<'_>, answer: &Summary, has_other_runs: bool) {
    let (run, shown) = (&answer.run, answer.shown(MAX_FINDINGS));
    let (summary, problems) = (&run.outcome.output, &run.outcome.problems);
    let missing = missing_ranks(problems);
    if summary.profile.regions.is_empty()
        && summary.breakdown.ranks.iter().all(|row| row.total.span_ns == 0)
        && !answer.has_faults()
    {
        page.add_remark(
            Statement::new(Tone::Neutral, "Nothing to judge", "What was read holds no calls."),
            None,
        );
    } else if !answer.has_faults() {
        let (text, is_whole) =
            (answer.all_clear(), missing.is_none() && problems.iter().all(|it| !it.kind.is_grave));
        let (tone, label) = match has_other_runs {
            _ if !(is_whole && is_unreserved(&text)) => (Tone::Neutral, "No fault found"),
            true => (Tone::Good, "No other findings"),
            false => (Tone::Good, "No findings"),
        };
        page.add_remark(Statement::new(tone, label, text), None);
    }
    for &at in &shown {
        page.add_trace_finding(evidence, at, statement(answer, at));
    }
    if summary.findings.len() > shown.len() {
        let more = units::counted((summary.findings.len() - shown.len()) as u64, "smaller finding");
        let mut statement = Statement::new(Tone::Neutral, "More", format!("This page leaves out {more}."));
        statement.command = Some(run.command("summary", "--format json"));
        page.add_remark(statement, None);
    }
    if let Some(missing) = missing {
        let text = format!("There is no trace of {missing}, so nothing here speaks for the whole job.");
        page.add_remark(Statement::new(Tone::Neutral, "Missing ranks", text), Some(View::Problems));
    }
    let unmeasured = Vec::from_iter(answer.unmeasured().into_iter().map(|it| it.text));
    if !unmeasured.is_empty() {
        let mut statement = Statement::new(Tone::Neutral, "Not measured", unmeasured.join(" "));
        statement.advice.clone_from(&run.definitions.recording_advice);
        page.add_remark(statement, None);
    }
    let stuck = answer.findings().iter().filter(|finding| !finding.rank_groups.is_empty());
    let panel = |finding: &crate::Finding| Panel {
        title: label(finding.kind),
        blocks: RankNode::blocks(rank_nodes(&finding.rank_groups)),
    };
    page.show_panels(View::Stuck, stuck.map(panel).collect());
}

/// `Late rank`.
fn label(kind: &str) -> String {
    match kind {
        "io_bound" => "I/O bound".into(),
        _ => kind[..1].to_uppercase() + &kind[1..].replace('_', " "),
    }
}

fn statement(answer: &Summary, at: usize) -> Statement {
    let (finding, summary, places) =
        (&answer.findings()[at], &answer.run.outcome.output, answer.run.places());
    let tone = if finding.is_fault { Tone::Fault } else { Tone::Neutral };
    let mut statement = Statement::new(tone, label(finding.kind), &finding.text);
    (statement.advice, statement.command) = (Some(finding.advice.clone()), Some(finding.command.clone()));
    if finding.cost_ns == 0 {
        return statement;
    }
    statement.figure = Some(units::time(finding.cost_ns));
    statement.caption = (summary.duration_ns > 0).then(|| answer.share_of_run(finding));
    statement.gain =
        finding.gain_ns.filter(|_| finding.is_fault).map(|ns| format!("Predicted gain: {}", units::time(ns)));
    let causes =
        summary.findings[at].causes.iter().zip(&finding.causes).filter(|_| finding.rank_groups.is_empty());
    statement.causes = Vec::from_iter(causes.map(|(found, worded)| {
        let rank = found.rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
        let path = worded.path[worded.path.len().saturating_sub(MAX_DEPTH)..].into();
        (units::time(found.cost_ns), format!("{}{rank}", places.describe(&found.path)), path)
    }));
    statement
}

pub(super) fn add_change(page: &mut Page<'_>, diff: &Diff, [base, new]: [&Analysed<analysis::Summary>; 2]) {
    let (difference, trend) = (&diff.comparison.difference, diff.verdict.trend);
    let tone = match trend {
        // More ranks should be faster, and fewer slower.
        _ if !difference.is_same_size() => Tone::Neutral,
        Trend::Slower => Tone::Fault,
        Trend::Same | Trend::Faster => Tone::Good,
        Trend::Unknown => Tone::Neutral,
    };
    let mut statement = Statement::new(tone, trend.label(), &diff.verdict.text);
    if trend != Trend::Unknown {
        statement.figure = Some(format!("{:+.1}%", 100.0 * difference.time.growth()));
        statement.caption =
            Some(if difference.basis == Basis::Step { "per step" } else { "without start-up" }.into());
    }
    let question = format!("diff {}", shell_words(&[&base.paths[0], &new.paths[0]]));
    statement.command = (new.paths.len() == 1).then(|| new.command_on(&question, "", &[]));
    page.add_remark(statement, Some(if trend == Trend::Unknown { View::Problems } else { View::Comparison }));
    page.show_panels(View::Comparison, diff.panels());
}

pub(super) fn add_scaling(page: &mut Page<'_>, scaling: &Scaling) {
    page.add_remark(Statement::new(Tone::Neutral, "Scaling", scaling.verdict()), Some(View::Scaling));
    page.show_panels(View::Scaling, vec![scaling.panel()]);
}
