//! `proftool summary`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use proftool_analysis::{Finding, FindingKind, RegionProfile, Spread, Summary};
use proftool_trace::{Definitions, Outcome, Region};
use serde::Serialize;

use super::overview::Overview;
use super::regions::region_table;
use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::{shorten, write_paragraph};
use crate::output::{Cell, Format, Table, units, write_json};

const TOP_REGIONS: usize = 8;
const FINDINGS_SHOWN: usize = 5;
const NAME_WIDTH_IN_TEXT: usize = 80;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,
}

/// A finding or, in CSV, any line of the summary.
struct Line<'a> {
    section: &'static str,
    kind: &'a str,
    rank: Option<u32>,
    region: Option<&'a Region>,
    cost_ns: Option<u64>,
    text: String,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    communication_ns: u64,
    messages: u64,
    message_bytes: u64,
    findings: Table<'a, Line<'a>>,
    top_regions: Table<'a, RegionProfile>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let (source, outcome) = trace.analyse(proftool_trace::Wants::MESSAGES, proftool_analysis::summary)?;
    let (definitions, summary) = (source.definitions(), &outcome.output);
    let overview = Overview::new(definitions, &outcome.coverage);
    let mut lines: Vec<_> =
        summary.findings.iter().map(|finding| finding_line(definitions, finding)).collect();
    let top = &summary.profile.regions[..summary.profile.regions.len().min(TOP_REGIONS)];
    let top_regions = region_table(definitions, &summary.profile, top);
    problems::warn(&outcome.problems);
    match trace.format {
        Format::Json => {
            let json = Json {
                overview,
                communication_ns: summary.communication_ns,
                messages: summary.traffic.messages,
                message_bytes: summary.traffic.bytes,
                findings: line_table(&lines),
                top_regions,
                problems: problems::to_json(&outcome.problems),
            };
            write_json(out, &json)?;
        }
        Format::Csv => {
            lines.extend(other_lines(definitions, &outcome, &overview, top));
            line_table(&lines).write_csv(out)?;
        }
        Format::Table => {
            overview.write(out, &trace.paths)?;
            write_communication(out, summary)?;
            write_findings(out, &lines, &overview)?;
            if !top.is_empty() {
                writeln!(out, "\nTop regions")?;
                top_regions.write_terminal(out)?;
            }
            writeln!(out, "\nProblems")?;
            for problem in outcome.problems.iter() {
                let label = format!("{} ({})", problem.kind.name, units::count(problem.count));
                write_paragraph(out, "  - ", &format!("{label}: {}.", problem.kind.meaning))?;
            }
            if outcome.problems.is_empty() {
                writeln!(out, "  None: the trace was read whole.")?;
            }
        }
    }
    Ok(())
}

fn write_communication(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let mut parts = Vec::new();
    if summary.communication_ns > 0 {
        let share = units::share(summary.communication_ns, summary.profile.total_ns());
        parts.push(format!("{:.1}% of the time in regions", 100.0 * share));
    }
    if summary.traffic.messages > 0 {
        let messages = units::counted(summary.traffic.messages, "point-to-point message");
        parts.push(format!("{messages} of {} in all", units::bytes(summary.traffic.bytes)));
    }
    if parts.is_empty() { Ok(()) } else { write_paragraph(out, "Comms     ", &parts.join("; ")) }
}

fn write_findings(out: &mut dyn Write, findings: &[Line<'_>], overview: &Overview<'_>) -> io::Result<()> {
    writeln!(out, "\nFindings")?;
    for (number, finding) in (1..).zip(findings.iter().take(FINDINGS_SHOWN)) {
        let cost_ns = finding.cost_ns.unwrap_or(0);
        let share = 100.0 * units::share(cost_ns, overview.duration_ns);
        let text = format!("{} Cost: {}, {share:.0}% of the run.", finding.text, units::time(cost_ns));
        write_paragraph(out, &format!("  {number}. "), &text)?;
    }
    let remark = match findings.len() {
        0 if overview.rank_count < 2 => {
            "None: imbalance is judged between ranks, and there are fewer than two.".into()
        }
        0 => "None: no region is out of balance between ranks by 1% of the run.".into(),
        1..=FINDINGS_SHOWN => return Ok(()),
        count => format!("… and {} smaller; --format json lists all", count - FINDINGS_SHOWN),
    };
    write_paragraph(out, "  ", &remark)
}

fn finding_line<'a>(definitions: &'a Definitions, finding: &Finding) -> Line<'a> {
    let region = finding.region.map(|region| &definitions[region]);
    let place = region.map(describe).unwrap_or_default();
    let excess = |spread: Spread| {
        format!(
            "spends {} in {place}, against a mean of {}",
            units::time(spread.max_ns),
            units::time(spread.mean_ns)
        )
    };
    let text = match finding.kind {
        FindingKind::LateRank { spread, others_wait_ns } => format!(
            "Rank {} holds the others up: it {}, and they spend {} longer in communication.",
            spread.max_rank,
            excess(spread),
            units::time(others_wait_ns)
        ),
        FindingKind::Imbalance { spread } => format!("Rank {} {}.", spread.max_rank, excess(spread)),
        other => format!("{} in {place}.", other.name()),
    };
    Line {
        section: "finding",
        kind: finding.kind.name(),
        rank: finding.rank,
        region,
        cost_ns: Some(finding.cost_ns),
        text,
    }
}

/// `` `solve` (solver.c:120) ``.
fn describe(region: &Region) -> String {
    let name = shorten(&region.name, NAME_WIDTH_IN_TEXT);
    match (region.file.as_ref().and_then(|file| file.rsplit(['/', '\\']).next()), region.line) {
        (Some(file), Some(line)) if !region.name.contains(file) => format!("`{name}` ({file}:{line})"),
        _ => format!("`{name}`"),
    }
}

/// The rest of the summary, as rows under the findings' columns.
fn other_lines<'a>(
    definitions: &'a Definitions,
    outcome: &Outcome<Summary>,
    overview: &Overview<'_>,
    top: &[RegionProfile],
) -> Vec<Line<'a>> {
    let line = |section, kind, cost_ns, text| Line { section, kind, rank: None, region: None, cost_ns, text };
    let regions = top.iter().map(|row| Line {
        region: Some(&definitions[row.region]),
        ..line(
            "top_region",
            "exclusive_time",
            Some(row.total.exclusive_ns),
            units::counted(row.total.calls, "call"),
        )
    });
    let run = line("run", definitions.format, Some(overview.duration_ns), overview.size());
    let problems =
        outcome.problems.iter().map(|problem| line("problem", problem.kind.name, None, problem.to_string()));
    regions.chain([run]).chain(problems).collect()
}

fn line_table<'a>(lines: &'a [Line<'a>]) -> Table<'a, Line<'a>> {
    Table::new(lines)
        .column("section", "", |line| Cell::text(line.section))
        .not_in_json()
        .column("kind", "", |line| Cell::text(line.kind))
        .column("rank", "", |line| line.rank.map(Cell::id))
        .column("region", "", |line| line.region.map(|region| Cell::text(&region.name)))
        .column("cost_ns", "", |line| line.cost_ns.map(Cell::Time))
        .column("text", "", |line| Cell::text(&line.text))
        .column("file", "", |line| line.region.and_then(|region| region.file.as_ref()).map(Cell::text))
        .column("line", "", |line| line.region.and_then(|region| region.line).map(Cell::id))
}
