//! Findings in words, each with the command that shows more.

use std::path::PathBuf;

use proftool_analysis::{self as analysis, Activity, Delay, Excess, FindingKind, Link, Summary};
use proftool_trace::{Definitions, RegionId};
use serde::Serialize;

use crate::output::terminal::{shell_words, shorten};
use crate::output::units::{self, percent, time};

/// A longer name would bury the sentence around it.
const NAME_WIDTH: usize = 80;
/// Idle time with no known cause is no finding, but this much of it is worth a word.
const MIN_IDLE_SHARE: f64 = 0.25;

/// Something that makes a run slower than it need be, or the verdict less sure.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name in snake case, such as `late_rank`.
    pub kind: &'static str,
    /// The rank at fault.
    pub rank: Option<u32>,
    /// The region at fault or, if that is not known, where the time is lost.
    pub region: Option<String>,
    /// The wall time that it costs, or 0 for a caveat.
    pub cost_ns: u64,
    /// What is wrong, in whole sentences.
    pub text: String,
    /// The source file of the region.
    pub file: Option<String>,
    /// Its line there.
    pub line: Option<u32>,
    /// A command that shows more.
    pub command: String,
    pub(super) wait_region: Option<String>,
    pub(super) waited_ns: Option<u64>,
    pub(super) late_ns: Option<u64>,
}

impl Finding {
    /// One that is blank but for the name and the source of a region.
    pub(super) fn at(definitions: &Definitions, region: Option<RegionId>) -> Self {
        let Some(region) = region.map(|region| &definitions[region]) else { return Self::default() };
        Self {
            region: Some(region.name.clone()),
            file: region.file.clone(),
            line: region.line,
            ..Self::default()
        }
    }
}

pub(super) struct Wording<'a> {
    definitions: &'a Definitions,
    rank_count: u64,
    /// The trace, as a shell would take it.
    paths: String,
}

impl<'a> Wording<'a> {
    pub(super) fn new(definitions: &'a Definitions, rank_count: u64, paths: &[PathBuf]) -> Self {
        Self { definitions, rank_count, paths: shell_words(paths) }
    }

    pub(super) fn word(&self, finding: &analysis::Finding) -> Finding {
        let delays = if let FindingKind::LateRank { delays, .. } = &finding.kind { &delays[..] } else { &[] };
        let (text, command) = self.text_and_command(finding);
        let (question, flags) = command.split_at(command.find(' ').unwrap_or(command.len()));
        Finding {
            kind: finding.kind.name(),
            rank: finding.rank,
            cost_ns: finding.cost_ns,
            text,
            command: format!("proftool {question} {}{flags}", self.paths),
            wait_region: delays.first().and_then(|delay| Some(self.definitions[delay.region?].name.clone())),
            waited_ns: delays.iter().map(|delay| delay.waited_ns).reduce(u64::saturating_add),
            late_ns: delays.iter().map(|delay| delay.worst_ns).max(),
            ..Finding::at(self.definitions, finding.region)
        }
    }

    /// The sentences of each kind, and the command that shows more, without its paths.
    ///
    /// Rust demands the last arm, since the kinds are another crate's. The lint fails if any kind reaches it.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn text_and_command(&self, finding: &analysis::Finding) -> (String, String) {
        let (rank, cost) = (finding.rank.unwrap_or(0), time(finding.cost_ns));
        let call_tree = format!("profile --rank {rank} --tree");
        let place = self.place(finding.region);
        let devices = match finding.rank {
            Some(_) if self.rank_count == 1 => "The device".into(),
            Some(rank) => format!("Rank {rank}'s device"),
            None => "Every device".to_string(),
        };
        match &finding.kind {
            FindingKind::LateRank {
                delays, excess, extra_host_wait_ns, late_start_ns, also_late, ..
            } => {
                let mut sentences = vec![self.holding_up(rank, delays)];
                sentences.extend(excess.map(|excess| format!("It {}.", self.excess(excess, "their"))));
                let starving =
                    |ns| format!("Its device waits {} longer for its host than theirs do.", time(ns));
                sentences.extend(extra_host_wait_ns.map(starving));
                sentences.extend(
                    late_start_ns
                        .map(|ns| format!("Its trace begins {} after the first of theirs.", time(ns))),
                );
                if !also_late.is_empty() {
                    sentences
                        .push(format!("Look at {} too, for being about as late.", units::ranks(also_late)));
                }
                (sentences.join(" "), if excess.is_some() { call_tree } else { "critical-path".into() })
            }
            FindingKind::Imbalance { excess, extra_communication_ns, .. } => {
                let waiting =
                    |ns| format!(" They spend {} longer in communication, so it holds them up.", time(ns));
                let waiting = extra_communication_ns.map(waiting).unwrap_or_default();
                (format!("Rank {rank} {}.{waiting}", self.excess(*excess, "its peers'")), call_tree)
            }
            FindingKind::LeastWaiting { communication_ns, extra_compute_ns, extra_idle_ns, .. } => (
                format!(
                    "Rank {rank} holds up the others, to judge by the totals: it is in communication for {}, against \
                 their {}, and {}.",
                    time(*communication_ns),
                    time(communication_ns + finding.cost_ns),
                    match extra_compute_ns > extra_idle_ns {
                        true => format!("computes {} longer", time(*extra_compute_ns)),
                        false => format!("its device is idle {} longer", time(*extra_idle_ns)),
                    }
                ),
                "breakdown".into(),
            ),
            FindingKind::StageImbalance { ranks, compute_ns, lightest_ns, .. } => (
                format!(
                    "The pipeline is uneven: the stage of {} computes for {}, and the lightest for {}. That is how \
                 the work is split, and no single rank's fault.",
                    units::ranks(ranks),
                    time(*compute_ns),
                    time(*lightest_ns)
                ),
                "breakdown".into(),
            ),
            FindingKind::ScatteredWaiting { late_together, .. } if late_together.len() > 1 => (
                format!(
                    "The others wait for {}, which are late together, as on a slow node: for {cost} on average, most \
                 of all{place}.",
                    units::ranks(late_together)
                ),
                "waits --by region".into(),
            ),
            FindingKind::ScatteredWaiting { worst_rank, worst_share, .. } => (
                format!(
                    "The ranks wait for each other for {cost} on average, most of all{place}, and no single rank is \
                 to blame: the largest part, {}, begins with rank {worst_rank}.",
                    percent(*worst_share)
                ),
                "waits --by region".into(),
            ),
            FindingKind::ThreadImbalance { threads, .. } => (
                format!(
                    "The {threads} threads of rank {rank} wait for each other for {cost} on average, most of all{place}."
                ),
                format!("waits --by region --rank {rank}"),
            ),
            FindingKind::ExposedCommunication { overlap, .. } => (
                format!(
                    "{devices} communicates for {cost} with no compute to hide it, {}apart from any waiting for other \
                 ranks. Compute overlaps {} of communication.",
                    finding.region.map(|_| format!("most of all{place}, ")).unwrap_or_default(),
                    percent(*overlap)
                ),
                "comm".into(),
            ),
            FindingKind::StarvedDevice { busy, .. } => (
                format!(
                    "{devices} is starved: for {cost} it has run dry before its host launches more work. It is busy {} \
                 of the time.",
                    percent(*busy)
                ),
                "critical-path".into(),
            ),
            FindingKind::SlowLink(link) => (slow_link(link), "comm".into()),
            FindingKind::OutlierStep { step, usual_ns, .. } => (
                format!(
                    "Step {step} takes {}, where the usual step takes {}.",
                    time(usual_ns + finding.cost_ns),
                    time(*usual_ns)
                ),
                format!("summary --step {step}"),
            ),
            FindingKind::DamagedTrace(kinds) => {
                let names: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
                let names = names.join(", ");
                (
                    format!("The trace is incomplete or damaged ({names}), so this verdict may be too."),
                    "check".into(),
                )
            }
            _ => (format!("{}{place}.", finding.kind.name()), "check".into()),
        }
    }

    fn holding_up(&self, rank: u32, delays: &[Delay]) -> String {
        let sum = |part: fn(&Delay) -> u64| delays.iter().map(part).fold(0, u64::saturating_add);
        let waiters = match delays.iter().map(|delay| u64::from(delay.waiters)).max().unwrap_or(0) {
            1 if self.rank_count == 2 => "the other rank".into(),
            count if count + 1 == self.rank_count => format!("the other {}", units::counted(count, "rank")),
            count => units::counted(count, "other rank"),
        };
        let elsewhere = match delays {
            [_, second] => format!(" and{}", self.place(second.region)),
            [_, others @ ..] if !others.is_empty() => format!(" and in {} other calls", others.len()),
            _ => String::new(),
        };
        let waited = time(sum(|delay| delay.waited_ns));
        let place = self.place(delays.first().and_then(|delay| delay.region));
        let mut text = format!("Rank {rank} holds up {waiters} for {waited}{place}{elsewhere}");
        let worst = time(delays.iter().map(|delay| delay.worst_ns).max().unwrap_or(0));
        text += &match sum(|delay| delay.times) {
            1 => format!(": it is {worst} late."),
            2 => format!(": it is late twice, by up to {worst}."),
            times => format!(": it is late {} times, by up to {worst}.", units::count(times)),
        };
        if sum(|delay| delay.passed_on_ns) > sum(|delay| delay.waited_ns) / 10 {
            text += &format!(
                " Ranks that wait for it pass {} of that on.",
                time(sum(|delay| delay.passed_on_ns))
            );
        }
        text
    }

    /// ``spends 3.0x their time in `compute` (solver.c:120): 1.501 s against 501.4 ms``.
    fn excess(&self, Excess { region, own_ns, peers_ns, .. }: Excess, whose: &str) -> String {
        let (place, own, peers) = (self.place(Some(region)), time(own_ns), time(peers_ns));
        match units::share(own_ns, peers_ns) {
            ratio if peers_ns > 0 && ratio < 1.2 => {
                format!(
                    "spends {} more than {whose} time{place}: {own} against {peers}",
                    percent(ratio - 1.0)
                )
            }
            ratio if peers_ns > 0 && ratio < 100.0 => {
                format!("spends {ratio:.1}x {whose} time{place}: {own} against {peers}")
            }
            _ => format!("spends {own}{place}, against a median of {peers} on the others"),
        }
    }

    /// `` in `solve` (solver.c:120)``, with its leading space.
    fn place(&self, region: Option<RegionId>) -> String {
        let Some(region) = region.map(|region| &self.definitions[region]) else {
            return " outside any call".into();
        };
        // A kernel's parameters take most of its name, and say the least.
        let parameters =
            region.name.rfind('(').filter(|_| region.name.len() > NAME_WIDTH && region.name.ends_with(')'));
        let name = shorten(&region.name[..parameters.unwrap_or(region.name.len())], NAME_WIDTH);
        match (region.file.as_ref().and_then(|file| file.rsplit(['/', '\\']).next()), region.line) {
            (Some(file), Some(line)) if !region.name.contains(file) => {
                format!(" in `{name}` ({file}:{line})")
            }
            _ => format!(" in `{name}`"),
        }
    }
}

fn slow_link(link: &Link) -> String {
    let [own, expected] =
        [link.bandwidth(), link.expected_bandwidth].map(|rate| units::bandwidth(rate.unwrap_or(0.0)));
    format!(
        "The {} link from rank {} to rank {} carries {} at {own}, where its like reach {expected}.",
        link.transport.as_deref().unwrap_or("network"),
        link.from,
        link.to,
        units::bytes(link.traffic.bytes)
    )
}

/// What to say of a run with no findings.
pub(super) fn all_clear(rank_count: u64, Summary { waits, breakdown, .. }: &Summary) -> String {
    let verdict = match (rank_count, waits.matched_messages + waits.matched_collectives) {
        (0 | 1, _) => {
            "Nothing stands out within this rank. Lateness is judged between ranks, and takes two or more."
        }
        (_, 0) => {
            "The run is balanced, judged by each rank's work. The trace has no matched communication to show who waits."
        }
        _ => "The run is balanced: no rank holds up its peers beyond ordinary jitter.",
    };
    let unexplained =
        |time: &Activity| time.idle_ns.saturating_sub(time.host_wait_ns + time.between_kernels_ns);
    let shares = breakdown.ranks.iter().map(|row| units::share(unexplained(&row.total), row.total.span_ns));
    match shares.reduce(f64::min).filter(|&share| share >= MIN_IDLE_SHARE) {
        Some(share) => format!(
            "{verdict} But each device is idle for {} of the time or more, and the trace has no launches to say why.",
            percent(share)
        ),
        None => verdict.into(),
    }
}
