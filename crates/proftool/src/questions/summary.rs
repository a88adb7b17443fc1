//! What is wrong with a run.

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, Activity, RegionProfile};
use proftool_trace::Role;
use serde::{Serialize, Serializer};

use super::breakdown::{self, EfficiencyJson};
use super::findings::{self, Finding, Unmeasured, all_clear};
use super::overview::Overview;
use super::regions::{region_table, region_table_of};
use super::trace::{Analysed, analyse, dependencies};
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::{escape, write_paragraph};
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

const TOP_REGIONS: usize = 8;
const MIN_HOST_REGIONS: usize = 3;
const FINDINGS_SHOWN: usize = 5;
const RANK_GROUPS_SHOWN: usize = 12;

/// The active time is stated if it differs from the trace's length by more than one part in so many.
pub(crate) const ACTIVE_TOLERANCE_PARTS: u64 = 50;
/// Start-up is stated if it takes more than one part in so many of the ranks' time.
const START_UP_PARTS: u64 = 20;

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    run_ns: u64,
    communication_ns: u64,
    start_up_ns: u64,
    messages: u64,
    message_bytes: u64,
    efficiency: Option<EfficiencyJson>,
    device_efficiency: Option<f64>,
    findings: &'a [Finding],
    #[serde(skip_serializing_if = "Option::is_none")]
    always_last_rank: Option<u32>,
    unmeasured: Vec<Unmeasured>,
    top_regions: Table<'a, RegionProfile>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`summary`].
pub struct Summary {
    pub(crate) run: Analysed<analysis::Summary>,
    /// In the order of the analysis's findings.
    findings: Vec<Finding>,
    top_regions: Vec<RegionProfile>,
    fail_above: Option<f64>,
}

/// What is wrong with this run?
pub fn summary(paths: &[impl AsRef<Path>], options: &Options) -> Result<Summary, Error> {
    let run = analyse(paths, options, dependencies(), analysis::summary)?;
    Ok(Summary { fail_above: options.fail_above, ..Summary::new(run) })
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = &self.run.outcome.output;
        let json = Json {
            overview: Overview::new(&self.run),
            run_ns: summary.run_ns,
            communication_ns: summary.communication_ns,
            start_up_ns: summary.start_up_ns,
            messages: summary.traffic.messages,
            message_bytes: summary.traffic.bytes,
            efficiency: summary.breakdown.efficiency.map(Into::into),
            device_efficiency: summary.breakdown.device_efficiency,
            findings: &self.findings,
            always_last_rank: summary.always_last.map(|last| last.rank),
            unmeasured: self.unmeasured(),
            top_regions: region_table(&self.run.definitions, &summary.profile, self.top_regions()),
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Summary {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (outcome, overview) = (&self.run.outcome, Overview::new(&self.run));
        let summary = &outcome.output;
        overview.write(out)?;
        if summary.duration_ns.abs_diff(overview.duration_ns) > overview.duration_ns / ACTIVE_TOLERANCE_PARTS
        {
            let is_shifted = summary.waits.ranks.iter().any(|row| row.clock_offset_ns != 0);
            let basis = match summary.duration_ns > overview.duration_ns {
                _ if is_shifted => "on threads and streams, with clocks in line",
                true => "by the vendor's table",
                false => "on threads and streams",
            };
            let text = format!("{} {basis}", units::time(summary.duration_ns));
            write_paragraph(out, "Active    ", &text)?;
        }
        self.write_time(out)?;
        self.write_findings(out)?;
        for (index, Unmeasured { text, .. }) in self.unmeasured().iter().enumerate() {
            write!(out, "{}", if index == 0 { "\nNot measured\n" } else { "" })?;
            write_paragraph(out, "  - ", text)?;
        }
        if let Some(advice) = &self.run.definitions.recording_advice {
            writeln!(out)?;
            write_paragraph(out, "", advice)?;
        }
        if self.run.definitions.call_log.is_empty() {
            self.write_top_regions(out)?;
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
        Ok(())
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        // The rest of the summary follows the findings, in their columns.
        let (definitions, overview) = (&self.run.definitions, Overview::new(&self.run));
        let line =
            |kind, cost_ns, text, region| Finding { kind, cost_ns, text, ..Finding::at(definitions, region) };
        let mut rows: Vec<_> = self.findings.iter().map(|finding| ("finding", finding.clone())).collect();
        for RegionProfile { region, total, .. } in self.top_regions() {
            let calls = units::counted(total.calls, "call");
            rows.push(("top_region", line("exclusive_time", total.exclusive_ns, calls, Some(*region))));
        }
        rows.push(("run", line(definitions.format, overview.duration_ns, overview.size(), None)));
        for problem in self.run.outcome.problems.iter() {
            rows.push(("problem", line(problem.kind.name, 0, problem.to_string(), None)));
        }
        Table::new(&rows)
            .column("section", "", |(section, _)| Cell::text(*section))
            .column("kind", "", |(_, line)| Cell::text(line.kind))
            .column("rank", "", |(_, line)| line.rank.map(Cell::id))
            .column("region", "", |(_, line)| line.region.as_ref().map(Cell::text))
            .column("cost_ns", "", |(section, line)| {
                (*section != "problem").then_some(Cell::Time(line.cost_ns))
            })
            .column("text", "", |(_, line)| Cell::text(&line.text))
            .column("file", "", |(_, line)| line.file.as_ref().map(Cell::text))
            .column("line", "", |(_, line)| line.line.map(Cell::id))
            .column("command", "", |(_, line)| Cell::text(&line.command))
            .column("wait_region", "", |(_, line)| line.wait_region.as_ref().map(Cell::text))
            .column("waited_ns", "", |(_, line)| line.waited_ns.map(Cell::Time))
            .column("late_ns", "", |(_, line)| line.late_ns.map(Cell::Time))
            .column("gain_ns", "", |(_, line)| line.gain_ns.map(Cell::Time))
            .column("advice", "", |(_, line)| Cell::text(&line.advice))
            .write_csv(out)
    }

    fn passes(&self) -> Result<bool, Error> {
        let (Some(percentage), summary) = (self.fail_above, &self.run.outcome.output) else {
            return Ok(true);
        };
        let is_too_costly = |finding: &analysis::Finding| {
            finding.kind.is_fatal()
                || finding.kind.is_fault()
                    && 100.0 * units::share(finding.cost_ns, summary.run_ns) > percentage
        };
        match summary.findings.iter().any(is_too_costly) {
            false if self.run.outcome.problems.iter().any(|problem| problem.kind.is_grave) => {
                Err(Error::Unjudged)
            }
            has_fault => Ok(!has_fault),
        }
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

impl Summary {
    pub(crate) fn new(run: Analysed<analysis::Summary>) -> Self {
        let rank_count = Overview::new(&run).rank_count;
        let findings = run
            .outcome
            .output
            .findings
            .iter()
            .map(|finding| findings::word(&run, rank_count, finding))
            .collect();
        Self { top_regions: top_regions(&run), run, findings, fail_above: None }
    }

    /// The costliest first, and then the caveats.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The positions of the `limit` costliest findings, and of the caveats, which are never cut off.
    pub(crate) fn shown(&self, limit: usize) -> Vec<usize> {
        let (costly, caveats): (Vec<_>, Vec<_>) =
            (0..self.findings.len()).partition(|&at| self.findings[at].cost_ns > 0);
        costly.into_iter().take(limit).chain(caveats).collect()
    }

    /// `49% of the run`.
    pub(crate) fn share_of_run(&self, finding: &Finding) -> String {
        format!(
            "{} of the run",
            units::percent(units::share(finding.cost_ns, self.run.outcome.output.run_ns))
        )
    }

    pub(crate) fn unmeasured(&self) -> Vec<Unmeasured> {
        findings::unmeasured(&self.run.places(), &self.run.outcome.output.waits.unmeasured)
    }

    pub(crate) fn has_faults(&self) -> bool {
        self.findings.iter().any(|finding| finding.is_fault)
    }

    /// What to say if no finding is a fault.
    pub(crate) fn all_clear(&self) -> String {
        all_clear(&self.run.places(), Overview::new(&self.run).rank_count, &self.run.outcome.output)
    }

    /// The share of the ranks' time that goes to start-up, if that is worth a word.
    pub(crate) fn start_up_share(&self) -> Option<f64> {
        let summary = &self.run.outcome.output;
        let all_ns = summary.breakdown.ranks.iter().map(|row| row.total.span_ns).fold(0, u64::saturating_add);
        (summary.start_up_ns > all_ns / START_UP_PARTS).then(|| units::share(summary.start_up_ns, all_ns))
    }

    fn top_regions(&self) -> &[RegionProfile] {
        &self.top_regions
    }

    fn write_top_regions(&self, out: &mut dyn Write) -> io::Result<()> {
        let (definitions, profile) = (&self.run.definitions, &self.run.outcome.output.profile);
        let (of_device, of_host) =
            self.top_regions.split_at(self.top_regions.partition_point(is_device_work));
        let device_ns = profile.regions.iter().map(|row| row.device_ns).fold(0, u64::saturating_add);
        let fillers = profile.regions.iter().filter(|row| definitions[row.region].role == Role::Idle);
        let filler_ns = fillers.map(|row| row.device_ns).fold(0, u64::saturating_add);
        let host_title = if of_device.is_empty() { "Top regions" } else { "Top host work" };
        for (title, rows, total_ns) in [
            ("Top device work", of_device, device_ns - filler_ns),
            (host_title, of_host, profile.total_ns().saturating_sub(device_ns)),
        ] {
            if !rows.is_empty() {
                writeln!(out, "\n{title}")?;
                region_table_of(total_ns, definitions, profile, rows).write_terminal(out)?;
            }
        }
        Ok(())
    }

    /// Shares of the run, so the time before a device's first kernel and after its last is idle.
    fn device_shares(&self) -> Vec<(f64, &'static str)> {
        let summary = &self.run.outcome.output;
        let devices = &summary.breakdown.devices;
        let sum = |time: &dyn Fn(&Activity) -> u64| {
            devices.iter().map(|row| time(&row.total)).fold(0, u64::saturating_add)
        };
        let busy_ns = |time: &Activity| time.span_ns.saturating_sub(time.idle_ns);
        let all_ns = sum(&|time| busy_ns(time).max(summary.run_ns));
        let parts = [
            (sum(&|time| time.compute_ns), "compute"),
            (sum(&Activity::exposed_communication_ns), "communication"),
            (sum(&|time| time.memory_ns), "copies"),
            (all_ns - sum(&busy_ns), "idle"),
        ];
        parts.map(|(ns, name)| (units::share(ns, all_ns), name)).to_vec()
    }

    fn write_time(&self, out: &mut dyn Write) -> io::Result<()> {
        let (definitions, summary) = (&self.run.definitions, &self.run.outcome.output);
        let ranks = &summary.breakdown.ranks;
        let outside_ns = summary.duration_ns.saturating_sub(summary.run_ns);
        if outside_ns > summary.duration_ns / START_UP_PARTS {
            let (outside, run) = (units::time(outside_ns), units::time(summary.run_ns));
            write_paragraph(
                out,
                "Start-up  ",
                &format!("{outside} with shut-down; shares are of the {run} between them"),
            )?;
        }
        let parts = match summary.breakdown.efficiency {
            _ if summary.breakdown.is_of_devices => self.device_shares(),
            Some(efficiency) if summary.communication_ns > 0 => {
                vec![(efficiency.parallel, "compute"), (1.0 - efficiency.parallel, "communication")]
            }
            _ => Vec::new(),
        };
        let mut text = list_shares(&parts);
        if !text.is_empty() {
            let unmeasured = &summary.waits.unmeasured;
            let waiting = units::percent(units::share(
                summary.waiting_ns,
                summary.run_ns.saturating_mul(ranks.len() as u64),
            ));
            let is_partial = unmeasured.iter().any(|kind| matches!(kind, analysis::Unmeasured::Calls { .. }));
            text += &match summary.waiting_ns {
                _ if unmeasured.contains(&analysis::Unmeasured::Ranks) => {
                    "; waiting for other ranks is not measured".into()
                }
                _ if is_partial => "; waiting for other ranks is measured only in part".into(),
                0 => String::new(),
                _ => format!("; {waiting} is waiting for other ranks"),
            };
            write_paragraph(
                out,
                if summary.breakdown.is_of_devices { "Devices   " } else { "Time      " },
                &text,
            )?;
        }
        if !summary.breakdown.is_of_devices && !summary.breakdown.devices.is_empty() {
            write_paragraph(out, "Devices   ", &list_shares(&self.device_shares()))?;
        }
        if let Some(efficiency) = summary.breakdown.efficiency.filter(|efficiency| {
            (ranks.len() > 1 && definitions.has_peer_ranks) || efficiency.threads.is_some()
        }) {
            write_paragraph(out, "POP       ", &breakdown::describe(efficiency))?;
        }
        if summary.traffic.messages > 0 {
            let (messages, bytes) =
                (units::count(summary.traffic.messages), units::bytes(summary.traffic.bytes));
            write_paragraph(out, "Messages  ", &format!("{messages} point-to-point, of {bytes} in all"))?;
        }
        Ok(())
    }

    fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\nFindings")?;
        let shown = self.shown(FINDINGS_SHOWN);
        // Dumps with a rank missing still get a word on what the others show.
        let is_clear_log = !self.run.definitions.call_log.is_empty()
            && !self.run.outcome.output.findings.iter().any(|finding| finding.kind.is_fatal());
        if !self.has_faults() || is_clear_log {
            write_paragraph(out, "  ", &self.all_clear())?;
        }
        for (number, finding) in (1..).zip(shown.iter().map(|&at| &self.findings[at])) {
            let mut text = finding.text.clone();
            if finding.cost_ns > 0 && finding.is_fault {
                text += &format!(" Cost: {}, {}.", units::time(finding.cost_ns), self.share_of_run(finding));
            }
            write_paragraph(out, &format!("  {number}. "), &text)?;
            for group in finding.rank_groups.iter().take(RANK_GROUPS_SHOWN) {
                write_paragraph(out, "     - ", &group.text)?;
            }
            if let Some(more @ 1..) = finding.rank_groups.len().checked_sub(RANK_GROUPS_SHOWN) {
                writeln!(out, "     … and {more} smaller groups of ranks")?;
            }
            write_paragraph(out, "     ", &finding.advice)?;
            writeln!(out, "     $ {}", escape(&finding.command))?;
        }
        match self.findings.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(out, "  … and {more} smaller{}", self.run.top.hint("; --format json lists all")),
        }
    }
}

/// `62% compute, 38% idle`.
fn list_shares(parts: &[(f64, &str)]) -> String {
    let parts = parts.iter().filter(|&&(share, _)| share > 0.0);
    Vec::from_iter(parts.map(|&(share, name)| format!("{} {name}", units::percent(share)))).join(", ")
}

fn is_device_work(row: &RegionProfile) -> bool {
    row.device_ns > row.total.exclusive_ns / 2
}

/// Device work comes first. A host's waiting for that work would only repeat it.
fn top_regions(run: &Analysed<analysis::Summary>) -> Vec<RegionProfile> {
    let (regions, role) =
        (&run.outcome.output.profile.regions, |row: &RegionProfile| run.definitions[row.region].role);
    let of_device = regions.iter().filter(|row| is_device_work(row) && role(row) != Role::Idle);
    let has_devices = of_device.clone().next().is_some();
    let of_host = regions.iter().filter(|row| {
        let repeats_device = has_devices && matches!(role(row), Role::DeviceWait | Role::Readback);
        !is_device_work(row) && !repeats_device
    });
    let room = TOP_REGIONS - of_host.clone().take(MIN_HOST_REGIONS).count();
    of_device.take(room).chain(of_host).take(TOP_REGIONS).cloned().collect()
}
