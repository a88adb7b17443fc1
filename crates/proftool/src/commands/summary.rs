//! `proftool summary`.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use clap::Args;
use proftool_analysis::{Activity, Delay, Finding, FindingKind, RegionProfile, Summary};
use proftool_trace::{Definitions, Outcome, Region, Wants};
use serde::Serialize;

use super::breakdown::{self, EfficiencyJson};
use super::findings::{Wording, all_clear};
use super::overview::Overview;
use super::regions::region_table;
use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::{escape, write_paragraph};
use crate::output::{Cell, Format, Table, units, write_json};

const TOP_REGIONS: usize = 8;
const FINDINGS_SHOWN: usize = 5;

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
    command: Option<String>,
    finding: Option<&'a Finding>,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    communication_ns: u64,
    start_up_ns: u64,
    messages: u64,
    message_bytes: u64,
    efficiency: Option<EfficiencyJson>,
    findings: Table<'a, Line<'a>>,
    top_regions: Table<'a, RegionProfile>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let spill = trace.scope.spill();
    let (source, outcome) = trace
        .analyse(Wants::MESSAGES | Wants::LINKS, |source, selection, progress| {
            proftool_analysis::summary(source, selection, &spill, progress)
        })?;
    let (definitions, summary) = (source.definitions(), &outcome.output);
    let overview = Overview::new(definitions, &outcome.coverage);
    let wording = Wording::new(definitions, overview.rank_count, &trace.paths);
    let line = |finding| finding_line(definitions, &wording, finding);
    let mut lines: Vec<_> = summary.findings.iter().map(line).collect();
    let top = &summary.profile.regions[..summary.profile.regions.len().min(TOP_REGIONS)];
    let top_regions = region_table(definitions, &summary.profile, top);
    // The table lists them too, and a terminal need not show them twice.
    if trace.format != Format::Table || !(io::stdout().is_terminal() && io::stderr().is_terminal()) {
        problems::warn(&outcome.problems);
    }
    match trace.format {
        Format::Json => {
            let json = Json {
                overview,
                communication_ns: summary.communication_ns,
                start_up_ns: summary.start_up_ns,
                messages: summary.traffic.messages,
                message_bytes: summary.traffic.bytes,
                efficiency: summary.breakdown.efficiency.map(Into::into),
                findings: line_table(definitions, &lines),
                top_regions,
                problems: problems::to_json(&outcome.problems),
            };
            write_json(out, &json)?;
        }
        Format::Csv => {
            lines.extend(other_lines(definitions, &outcome, &overview, top));
            line_table(definitions, &lines).write_csv(out)?;
        }
        Format::Table => {
            overview.write(out, &trace.paths)?;
            if summary.duration_ns.abs_diff(overview.duration_ns) > overview.duration_ns / 50 {
                let is_shifted = summary.waits.ranks.iter().any(|row| row.clock_offset_ns != 0);
                let basis = match summary.duration_ns > overview.duration_ns {
                    _ if is_shifted => "on threads and streams, with clocks in line",
                    true => "by the vendor's table",
                    false => "on threads and streams",
                };
                let text = format!("{} {basis}", units::time(summary.duration_ns));
                write_paragraph(out, "Active    ", &text)?;
            }
            write_time(out, definitions, summary)?;
            write_findings(out, &lines, &overview, summary)?;
            if !top.is_empty() {
                writeln!(out, "\nTop regions")?;
                top_regions.write_terminal(out)?;
            }
            writeln!(out, "\nProblems")?;
            for problem in outcome.problems.iter() {
                let label = format!("{} ({})", problem.kind.name, units::count(problem.count));
                let place = problem.places.first().map_or("", String::as_str);
                let more = if problem.places.len() > 1 { "; `proftool check` lists the rest" } else { "" };
                write_paragraph(out, "  - ", &format!("{label}: {}: {place}{more}", problem.kind.meaning))?;
            }
            if outcome.problems.is_empty() {
                writeln!(out, "  None: the trace was read whole.")?;
            }
        }
    }
    Ok(())
}

fn write_time(out: &mut dyn Write, definitions: &Definitions, summary: &Summary) -> io::Result<()> {
    let ranks = &summary.breakdown.ranks;
    let sum =
        |time: fn(&Activity) -> u64| ranks.iter().map(|row| time(&row.total)).fold(0, u64::saturating_add);
    let waiting_ns =
        summary.waits.ranks.iter().map(|row| row.times.for_ranks_ns()).fold(0, u64::saturating_add);
    let parts = [
        (sum(|time| time.compute_ns), "compute"),
        (sum(Activity::exposed_communication_ns), "communication"),
        (sum(|time| time.memory_ns), "copies"),
        (sum(|time| time.idle_ns), "idle"),
    ];
    let percent = |ns| units::percent(units::share(ns, sum(|time| time.span_ns)));
    let parts: Vec<_> =
        parts.iter().filter(|(ns, _)| *ns > 0).map(|&(ns, name)| format!("{} {name}", percent(ns))).collect();
    if summary.breakdown.is_of_devices || parts.len() > 1 {
        let mut text = parts.join(", ");
        if waiting_ns > 0 {
            text += &format!("; {} is waiting for other ranks", percent(waiting_ns));
        }
        if summary.start_up_ns > sum(|time| time.span_ns) / 20 {
            text += &format!("; {} is MPI's start-up", percent(summary.start_up_ns));
        }
        let label = if summary.breakdown.is_of_devices { "Devices   " } else { "Time      " };
        write_paragraph(out, label, &text)?;
    }
    if let Some(efficiency) =
        summary.breakdown.efficiency.filter(|_| ranks.len() > 1 && definitions.has_peer_ranks)
    {
        write_paragraph(out, "POP       ", &breakdown::describe(efficiency))?;
    }
    if summary.traffic.messages > 0 {
        let (messages, bytes) = (units::count(summary.traffic.messages), units::bytes(summary.traffic.bytes));
        write_paragraph(out, "Messages  ", &format!("{messages} point-to-point, of {bytes} in all"))?;
    }
    Ok(())
}

fn write_findings(
    out: &mut dyn Write,
    findings: &[Line<'_>],
    overview: &Overview<'_>,
    summary: &Summary,
) -> io::Result<()> {
    writeln!(out, "\nFindings")?;
    // A caveat has no cost, and comes last, but is never cut off.
    let (costly, caveats): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.cost_ns != Some(0));
    for (number, finding) in (1..).zip(costly.iter().take(FINDINGS_SHOWN).chain(&caveats)) {
        let cost = finding.cost_ns.filter(|&ns| ns > 0).map(|ns| {
            format!(
                " Cost: {}, {} of the run.",
                units::time(ns),
                units::percent(units::share(ns, summary.duration_ns))
            )
        });
        write_paragraph(
            out,
            &format!("  {number}. "),
            &format!("{}{}", finding.text, cost.unwrap_or_default()),
        )?;
        writeln!(out, "     $ {}", escape(finding.command.as_deref().unwrap_or_default()))?;
    }
    match costly.len() {
        0 if caveats.is_empty() => write_paragraph(out, "  ", &all_clear(overview.rank_count, summary)),
        0..=FINDINGS_SHOWN => Ok(()),
        count => writeln!(out, "  … and {} smaller; --format json lists all", count - FINDINGS_SHOWN),
    }
}

fn finding_line<'a>(definitions: &'a Definitions, wording: &Wording<'_>, finding: &'a Finding) -> Line<'a> {
    Line {
        section: "finding",
        kind: finding.kind.name(),
        rank: finding.rank,
        region: finding.region.map(|region| &definitions[region]),
        cost_ns: Some(finding.cost_ns),
        text: wording.text(finding),
        command: Some(wording.command(finding)),
        finding: Some(finding),
    }
}

/// The rest of the summary, as rows under the findings' columns.
fn other_lines<'a>(
    definitions: &'a Definitions,
    outcome: &Outcome<Summary>,
    overview: &Overview<'_>,
    top: &[RegionProfile],
) -> Vec<Line<'a>> {
    let line = |section, kind, cost_ns, text| Line {
        section,
        kind,
        rank: None,
        region: None,
        cost_ns,
        text,
        command: None,
        finding: None,
    };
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

fn line_table<'a>(definitions: &'a Definitions, lines: &'a [Line<'a>]) -> Table<'a, Line<'a>> {
    fn delays<'a>(line: &Line<'a>) -> impl Iterator<Item = &'a Delay> {
        match line.finding.map(|finding| &finding.kind) {
            Some(FindingKind::LateRank { delays, .. }) => delays.iter(),
            _ => [].iter(),
        }
    }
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
        .column("command", "", |line| line.command.as_ref().map(Cell::text))
        .column("wait_region", "", |line| Some(Cell::text(&definitions[delays(line).next()?.region?].name)))
        .column("waited_ns", "", |line| {
            delays(line).map(|delay| delay.waited_ns).reduce(u64::saturating_add).map(Cell::Time)
        })
        .column("late_ns", "", |line| delays(line).map(|delay| delay.worst_ns).max().map(Cell::Time))
}
