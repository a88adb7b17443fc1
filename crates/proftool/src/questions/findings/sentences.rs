//! What is said of each kind of finding.

use std::collections::BTreeSet;

use proftool_analysis::{Cause, Delay, Excess, Finding, FindingKind, Link, Slowness, Summary};
use proftool_trace::Role;

use super::devices::DeviceWording;
use crate::output::units::{self, percent, time};
use crate::questions::places::Places;

/// More hosts than this are counted, and not listed.
const NODES_NAMED: usize = 3;

pub(super) struct Sentences {
    pub(super) text: String,
    pub(super) advice: String,
    /// The command that shows the evidence.
    pub(super) question: &'static str,
    pub(super) flags: String,
}

struct Wording<'a> {
    places: &'a Places<'a>,
    rank_count: u64,
    finding: &'a Finding,
    nodes: &'a BTreeSet<String>,
}

pub(super) fn says(
    text: String,
    advice: impl Into<String>,
    question: &'static str,
    flags: impl Into<String>,
) -> Sentences {
    Sentences { text, advice: advice.into(), question, flags: flags.into() }
}

/// Rust demands the last arm, since the kinds are another crate's. The lint fails if any kind reaches it.
#[deny(clippy::wildcard_enum_match_arm)]
pub(super) fn write(
    places: &Places<'_>,
    rank_count: u64,
    finding: &Finding,
    nodes: &BTreeSet<String>,
    summary: &Summary,
) -> Sentences {
    let wording = Wording { places, rank_count, finding, nodes };
    let (rank, cost, cause) = (finding.rank.unwrap_or(0), time(finding.cost_ns), wording.cause());
    let threads_of = |threads: &usize| format!("{threads} threads of {}", wording.each_rank());
    let devices = match finding.rank {
        _ if rank_count == 1 && summary.breakdown.devices.len() > 1 => "The median device".into(),
        _ if rank_count == 1 => "The device".into(),
        Some(rank) => format!("Rank {rank}'s device"),
        None => "Every device".to_string(),
    };
    let lists_causes = summary.breakdown.is_of_devices;
    let of_devices = DeviceWording { places, finding, subject: &devices, lists_causes };
    let everyone = if rank_count == 1 { "The run spends" } else { "The ranks each spend at least" };
    match &finding.kind {
        FindingKind::LateRank { delays, excess, slowness, extra_host_wait_ns, late_start_ns, .. } => {
            wording.late_rank(delays, *excess, *slowness, *extra_host_wait_ns, *late_start_ns)
        }
        FindingKind::HiddenRank { excess, .. } => says(
            format!(
                "{} slow too, but a slower rank hides that. {}",
                wording.subject("is", "are"),
                wording.excess(*excess, "its peers'")
            ),
            wording.advice_for_excess(),
            "profile",
            "--per-rank",
        ),
        FindingKind::Imbalance { excess, extra_communication_ns, .. } => {
            let waiting =
                |ns| format!(" They spend {} longer in communication, so it holds them up.", time(ns));
            let waiting = extra_communication_ns.map(waiting).unwrap_or_default();
            let text = format!("Rank {rank} spends {}.{waiting}", wording.surplus(*excess, "its peers'"));
            says(text, wording.advice_for_excess(), "profile", "--per-rank")
        }
        FindingKind::LeastWaiting { communication_ns, extra_compute_ns, extra_idle_ns, .. } => says(
            format!(
                "Rank {rank} holds up the others, to judge by the totals: it is in communication for {}, against their {}, and {}.",
                time(*communication_ns),
                time(communication_ns + finding.cost_ns),
                match extra_compute_ns > extra_idle_ns {
                    true => format!("computes {} longer", time(*extra_compute_ns)),
                    false => format!("its device is idle {} longer", time(*extra_idle_ns)),
                }
            ),
            format!("Open the timelines of rank {rank} and of a peer, which show what it does longer."),
            "breakdown",
            "",
        ),
        FindingKind::MovingImbalance { slow_ranks, waited_in, .. } => says(
            format!(
                "The time in {cause} is uneven, and the slow rank changes: {} take turns. A rank waits {cost} for that on average, \
                 most of all{}.",
                units::counted(*slow_ranks as u64, "rank"),
                places.in_call(*waited_in)
            ),
            "Even that work out in every round, or make all ranks do it in the same round.",
            "waits",
            "--by cause",
        ),
        FindingKind::LightRanks { ranks, own_ns, peers_ns, .. } => says(
            format!(
                "The work is split unevenly: it takes {} on {}, against {} on the others, most of all in {cause}. So the mean \
                 rank waits {cost}, and none is slow.",
                time(*own_ns),
                units::ranks(ranks),
                time(*peers_ns)
            ),
            format!("Move some of the others' work to {}.", units::ranks(ranks)),
            "profile",
            "--per-rank",
        ),
        FindingKind::LongTask { longest_ns, usual_ns, .. } => says(
            format!(
                "One call of {cause} takes {}, where the mean one takes {}. The other workers run out of tasks and wait {cost} on \
                 average, and no rank is to blame.",
                time(*longest_ns),
                time(*usual_ns)
            ),
            "Deal out the longest tasks first, or split them.",
            "critical-path",
            "",
        ),
        FindingKind::PipelineBubble { waited_in, .. } => says(
            format!(
                "The ranks work one after another, in {cause}, so each waits {cost} on average while the chain fills and drains, \
                 most of all{}. Even work would not end that, and no rank is to blame.",
                places.in_call(*waited_in)
            ),
            "Pass the work on in more and smaller pieces, or begin the next sweep before this one has drained.",
            "waits",
            "--by region",
        ),
        FindingKind::StageImbalance { ranks, compute_ns, lightest_ns, .. } => says(
            format!(
                "The pipeline is uneven: the stage of {} computes for {}, and the lightest for {}. That is how the work is split, \
                 and no single rank's fault.",
                units::ranks(ranks),
                time(*compute_ns),
                time(*lightest_ns)
            ),
            "Move layers from that stage to the lightest.",
            "breakdown",
            "",
        ),
        FindingKind::ScatteredWaiting { worst_rank, worst_share, .. } => says(
            format!(
                "The ranks wait for each other for {cost} on average, most of all{}, with no clear pattern. The largest cause is \
                 {cause}, and {} of the waiting begins with rank {worst_rank}.",
                places.in_call(finding.region),
                percent(*worst_share)
            ),
            "Synchronise less often, or overlap the communication with work, so that small delays can even out.",
            "waits",
            "--by cause",
        ),
        FindingKind::ThreadImbalance { threads, slowest, .. } => {
            let slowest = slowest
                .map(|thread| format!("`{}` of rank {rank} takes longest", places.definitions[thread].name));
            says(
                format!(
                    "The {} have uneven work in {cause}, and stand still for {cost} on average: {}.",
                    threads_of(threads),
                    slowest.unwrap_or("the slowest changes".into())
                ),
                "Split that work evenly, or let the threads take it in small pieces, as `schedule(dynamic)` does.",
                "profile",
                format!("--rank {rank} --tree"),
            )
        }
        FindingKind::SerialSection { threads, .. } => says(
            format!(
                "Only one of the {} works in {cause}, so a thread is idle for {cost} on average.",
                threads_of(threads)
            ),
            "Run that on all threads, or use more ranks with fewer threads each.",
            if places.definitions.call_profile.is_empty() { "critical-path" } else { "profile" },
            "",
        ),
        FindingKind::LockContention { threads, .. } => says(
            format!(
                "The {} wait {cost} on average for a lock, which is held for {cause}.",
                threads_of(threads)
            ),
            "Do less while holding the lock, or give each thread its own copy and combine them at the end.",
            "waits",
            "--by cause",
        ),
        FindingKind::IoBound => says(
            format!("{everyone} {cost} on files, most of all in {cause}."),
            "Read and write less often and in larger pieces, or overlap that with the work.",
            "profile",
            "--tree",
        ),
        FindingKind::InputBound if !summary.waits.idle_causes.is_empty() => of_devices.input_bound(),
        FindingKind::InputBound => says(
            format!("{everyone} {cost} fetching the next batch, most of all in {cause}."),
            "Load batches ahead in more processes, as `DataLoader(num_workers=N)` does, or make loading one cheaper.",
            "profile",
            "--tree",
        ),
        FindingKind::SmallMessages { messages, mean_bytes, .. } => says(
            format!(
                "{everyone} {cost} on sending and receiving, apart from any waiting, most of all in {cause}. There are {} of only {} \
                 on average.",
                units::counted(*messages, "message"),
                units::bytes(*mean_bytes)
            ),
            "Put the messages for one partner together, or use a collective.",
            "comm",
            "",
        ),
        FindingKind::ExposedCommunication { overlap, .. } => says(
            format!(
                "{devices} communicates for {cost} with no compute to hide it, {}{waiting}. Compute \
                 overlaps {} of communication.",
                finding
                    .region
                    .map(|_| format!("most of all{}, ", places.in_call(finding.region)))
                    .unwrap_or_default(),
                percent(*overlap),
                waiting = match rank_count {
                    1 => "which a trace of one rank cannot tell from waiting for the others",
                    _ => "apart from any waiting for other ranks",
                }
            ),
            "Start that communication earlier so that compute hides it, or send less.",
            "comm",
            "",
        ),
        FindingKind::StarvedDevice { busy, why, operators, .. } => of_devices.starved(*busy, why, operators),
        FindingKind::HostSync { calls, blocked_ns, .. } => of_devices.host_sync(*calls, *blocked_ns),
        FindingKind::CopyBound { copy, .. } => of_devices.copy_bound(*copy),
        FindingKind::Hotspot { compute_ns, kernels_ns, unlaunched_ns, .. } => {
            of_devices.hotspot(units::share(*compute_ns, summary.run_ns), *kernels_ns, *unlaunched_ns)
        }
        FindingKind::SlowLink(link) => {
            says(slow_link(link), "Check that link's cable, port and neighbours' traffic.", "comm", "")
        }
        FindingKind::OutlierStep { step, usual_ns, .. } => wording.outlier_step(*step, *usual_ns),
        FindingKind::Hang(hang) => super::hangs::hang(places, finding, hang),
        FindingKind::Mismatch(mismatch) => super::hangs::mismatch(places, mismatch),
        FindingKind::DamagedTrace(kinds) => {
            let names = Vec::from_iter(kinds.iter().map(|kind| kind.name)).join(", ");
            let text = format!("The trace is incomplete or damaged ({names}), so this verdict may be too.");
            says(text, "Mend what `proftool check` lists, and record again.", "check", "")
        }
        _ => says(format!("{} in {cause}.", finding.kind.name()), "", "check", ""),
    }
}

impl Wording<'_> {
    /// The costliest cause.
    fn cause(&self) -> String {
        let path = self.finding.causes.first().map_or(self.finding.region.as_slice(), |cause| &cause.path);
        self.places.describe(path)
    }

    fn is_several(&self) -> bool {
        self.finding.ranks.len() > 1
    }

    /// `Rank 3 is`, or `Ranks 3-5 (node02) are`. A host is named only if the run has others.
    fn subject(&self, singular: &str, plural: &str) -> String {
        let has_other_nodes = self.places.definitions.nodes.values().any(|node| !self.nodes.contains(node));
        let nodes = match self.nodes.len() {
            0 => String::new(),
            _ if !has_other_nodes => String::new(),
            1..=NODES_NAMED => {
                format!(" (on {})", Vec::from_iter(self.nodes.iter().map(String::as_str)).join(", "))
            }
            count => format!(" (on {count} nodes)"),
        };
        let ranks = units::ranks(&self.finding.ranks).replacen('r', "R", 1);
        format!("{ranks}{nodes} {}", if self.is_several() { plural } else { singular })
    }

    fn each_rank(&self) -> String {
        match self.finding.ranks.len() as u64 {
            1 => units::ranks(&self.finding.ranks),
            count if count == self.rank_count => "each rank".into(),
            _ => format!("each of {}", units::ranks(&self.finding.ranks)),
        }
    }

    fn late_rank(
        &self,
        delays: &[Delay],
        excess: Option<Excess>,
        slowness: Option<Slowness>,
        host_wait_ns: Option<u64>,
        late_start_ns: Option<u64>,
    ) -> Sentences {
        let mut sentences = vec![self.holding_up(delays)];
        match (excess, self.finding.causes.first()) {
            (Some(excess), _) => sentences.push(self.excess(excess, "the others'")),
            _ if let Some(Slowness { own_ns, peers_ns, .. }) = slowness => sentences.push(format!(
                "{} slower in several regions, and takes {} the others' time for its work as a whole: {} against {}.",
                if self.is_several() { "Each is" } else { "It is" },
                multiple(own_ns, peers_ns),
                time(own_ns),
                time(peers_ns)
            )),
            (None, Some(cause)) if cause.cost_ns >= self.finding.cost_ns / 4 => {
                sentences.push(format!(
                    "Meanwhile {} mostly in {}.",
                    if self.is_several() { "they are" } else { "it is" },
                    self.cause()
                ));
            }
            _ => {}
        }
        sentences.extend(
            host_wait_ns
                .map(|ns| format!("Its device waits {} longer for its host than theirs do.", time(ns))),
        );
        sentences.extend(
            late_start_ns.map(|ns| format!("Its trace begins {} after the first of theirs.", time(ns))),
        );
        let advice = match late_start_ns {
            Some(_) => "Record several steps, to tell a rank that begins each step late from a profiler that started late.".into(),
            None if slowness.is_some() => "Check the clock speed and the load of the hardware there or, if the data is split unevenly, even that out.".into(),
            None => self.advice_for_excess(),
        };
        says(sentences.join(" "), advice, "waits", "--by cause")
    }

    fn outlier_step(&self, step: u64, usual_ns: u64) -> Sentences {
        let (whole, usual) = (time(usual_ns + self.finding.cost_ns), time(usual_ns));
        let mut text = format!("Step {step} takes {whole}, where the usual step takes {usual}.");
        let is_named = |cause: &&Cause| {
            cause.path.last().is_some_and(|&id| self.places.definitions[id].role != Role::Step)
        };
        let advice = match self.finding.causes.first().filter(is_named) {
            Some(cause) => {
                let rank = cause.rank.filter(|_| self.rank_count > 1).map(|rank| format!(" on rank {rank}"));
                text += &format!(
                    " It has {} more in {}{}.",
                    time(cause.cost_ns),
                    self.cause(),
                    rank.unwrap_or_default()
                );
                "If that recurs, do it less often, or on another thread while the training goes on."
            }
            None => {
                "Look for what runs only in that step, such as a checkpoint, a compilation or a garbage collection."
            }
        };
        says(text, advice, "summary", format!("--step {step}"))
    }

    fn holding_up(&self, delays: &[Delay]) -> String {
        let sum = |part: fn(&Delay) -> u64| delays.iter().map(part).fold(0, u64::saturating_add);
        let others = self.rank_count.saturating_sub(self.finding.ranks.len() as u64);
        let waiter_count = delays.iter().map(|delay| u64::from(delay.waiters)).max().unwrap_or(0);
        let waiters = match waiter_count {
            count if count < others => units::counted(count, "other rank"),
            _ if others == 1 => "the other rank".into(),
            _ if others == 0 => "other ranks".into(),
            _ => format!("the other {}", units::counted(others, "rank")),
        };
        let in_call = |delay: &Delay| self.places.in_call(delay.region);
        let calls = match delays {
            [first, second] => format!("{} and{}", in_call(first), in_call(second)),
            [first, others @ ..] if !others.is_empty() => {
                format!("{} and in {} other calls", in_call(first), others.len())
            }
            _ => delays.iter().map(in_call).collect(),
        };
        let (subject, cost) = (self.subject("holds", "hold"), time(self.finding.cost_ns));
        let worst = time(delays.iter().map(|delay| delay.worst_ns).max().unwrap_or(0));
        let lateness = match sum(|delay| delay.times) {
            _ if self.is_several() => format!("they are late together, by up to {worst}"),
            1 => format!("it is {worst} late"),
            2 => format!("it is late twice, by up to {worst}"),
            times => format!("it is late {} times, by up to {worst}", units::count(times)),
        };
        let spreads =
            waiter_count < others && sum(|delay| delay.passed_on_ns) > sum(|delay| delay.waited_ns) / 10;
        let spread = if spreads { " The wait spreads from those to further ranks." } else { "" };
        format!("{subject} up {waiters} for {cost}{calls}: {lateness}.{spread}")
    }

    fn excess(&self, excess: Excess, whose: &str) -> String {
        format!(
            "{} {}.",
            if self.is_several() { "Each spends about" } else { "It spends" },
            self.surplus(excess, whose)
        )
    }

    /// ``3.0x the others' time in `compute` (solver.c:120): 1.501 s against 501.4 ms``.
    fn surplus(&self, Excess { own_ns, peers_ns, .. }: Excess, whose: &str) -> String {
        let (cause, own, peers) = (self.cause(), time(own_ns), time(peers_ns));
        match units::share(own_ns, peers_ns) {
            _ if peers_ns == 0 => format!("{own} in {cause}, where most others spend nothing"),
            ratio if ratio < 100.0 => {
                format!("{} {whose} time in {cause}: {own} against {peers}", multiple(own_ns, peers_ns))
            }
            _ => format!("{own} in {cause}, against a median of {peers} on the others"),
        }
    }

    fn advice_for_excess(&self) -> String {
        let mut on_their_nodes =
            self.places.definitions.nodes.iter().filter(|(_, node)| self.nodes.contains(*node));
        let is_whole_nodes = !self.nodes.is_empty()
            && on_their_nodes.all(|(rank, _)| self.finding.ranks.binary_search(rank).is_ok());
        let (FindingKind::LateRank { excess: Some(excess), .. }
        | FindingKind::HiddenRank { excess, .. }
        | FindingKind::Imbalance { excess, .. }) = self.finding.kind
        else {
            return "See on the timeline what runs there while the others wait, and do that later or elsewhere."
                .into();
        };
        let path = self.finding.causes.first().map_or(&[][..], |cause| &cause.path);
        let is_in = |role| path.iter().any(|&region| self.places.definitions[region].role == role);
        match excess.peers_ns {
            _ if is_in(Role::Input) => "Find out why its data loads more slowly, or load batches ahead in other processes.".into(),
            0 => "Share that work among the ranks, or let the others go on while it runs.".into(),
            _ if is_in(Role::Io) => "Spread the reading and writing evenly or, if it is even, check the way from that node to the file system.".into(),
            _ if is_whole_nodes && self.is_several() => "These are all the ranks of their node, so run on another, and check that one's clock speed and load.".into(),
            _ => format!("Give {} less of that work or, if the work is equal, check the hardware and what else runs there.", if self.is_several() { "them" } else { "it" }),
        }
    }
}

/// `3.0x`, or `8.0% more than`.
fn multiple(own_ns: u64, peers_ns: u64) -> String {
    match units::share(own_ns, peers_ns) {
        ratio if ratio < 1.2 => format!("{} more than", percent(ratio - 1.0)),
        ratio => format!("{ratio:.1}x"),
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
