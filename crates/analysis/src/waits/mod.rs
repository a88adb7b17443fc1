//! Who waits for whom.
//!
//! One read puts each location's calls on a tape. The tapes are then replayed together, matching
//! messages and collectives. If that shows clocks to disagree, they are replayed once more with offsets.

mod accounts;
mod calls;
mod clocks;
mod collect;
mod collectives;
mod ledger;
mod matching;
mod plan;
mod problems;
mod replay;

use std::collections::BTreeMap;

use proftool_trace::{
    Coverage, Definitions, Error, LocationId, LocationKind, Outcome, Pass, RegionId, Selection, Source,
    Spill, run,
};

use crate::steps::Steps;
use crate::times::total;
use crate::traffic::TrafficPass;
use accounts::Accounts;
use clocks::Clocks;
use collect::CallPass;
use ledger::Ledger;
use matching::Matcher;
use plan::Plan;

/// The waiting in a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waits {
    /// The selected ranks, in order.
    pub ranks: Vec<RankWaits>,
    /// The messages of the whole trace whose two ends were found.
    pub matched_messages: u64,
    /// The collectives of the whole trace whose traced members were all found.
    pub matched_collectives: u64,
}

/// The waiting that one rank suffered and caused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankWaits {
    /// The world rank.
    pub rank: u32,
    /// Numbers the pipeline stages, from 0. Only ranks of one stage are blamed for each other's waiting.
    pub stage: u32,
    /// What it suffered, added over its locations.
    pub times: WaitTimes,
    /// The same, by region and step.
    pub regions: Vec<RegionWaits>,
    /// The waiting of other ranks that ended when this one arrived.
    pub caused_ns: u64,
    /// The waiting of other ranks that began with this one, by the region that they waited in. It leaves
    /// out what this rank only passed on, and includes what others passed on from it.
    pub delays: Vec<Delay>,
    /// The wall time in which any rank waited so.
    pub(crate) holds_up_ns: u64,
    /// What was added to its times to bring its clock into line.
    pub clock_offset_ns: i64,
}

/// The waiting of one rank in one region and step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionWaits {
    /// The call or kernel.
    pub region: Option<RegionId>,
    /// The training step in which the waits began.
    pub step: Option<u64>,
    /// The waiting.
    pub times: WaitTimes,
}

/// Time spent waiting, by what for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitTimes {
    /// For a send to begin.
    pub late_sender_ns: u64,
    /// For a receive to be posted.
    pub late_receiver_ns: u64,
    /// For other ranks to enter a collective.
    pub collective_ns: u64,
    /// For other threads of the rank to reach a barrier.
    pub thread_barrier_ns: u64,
}

/// The waiting in one region that began with one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delay {
    /// The call or kernel that the others waited in.
    pub region: Option<RegionId>,
    /// Their waiting, added up.
    pub waited_ns: u64,
    /// The part of it that reached them through other ranks.
    pub passed_on_ns: u64,
    /// How many ranks waited.
    pub waiters: u32,
    /// The wall time that it cost: the waiting of the rank that waited longest.
    pub cost_ns: u64,
    /// How often that rank waited.
    pub times: u64,
    /// The longest single wait.
    pub worst_ns: u64,
    /// When that began.
    pub worst_at_ns: i64,
}

/// A stretch in which a location could not go on until another did something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The location that waited.
    pub location: LocationId,
    /// From when, on its own clock.
    pub start_ns: i64,
    /// Until when.
    pub end_ns: i64,
    /// The location that it waited for.
    pub cause: LocationId,
    /// When that did what was waited for, on its own clock.
    pub cause_ns: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WaitKind {
    LateSender,
    LateReceiver,
    Collective,
    ThreadBarrier,
}

impl WaitTimes {
    /// The waiting for other ranks, which leaves out barriers between threads.
    pub fn for_ranks_ns(&self) -> u64 {
        total([self.late_sender_ns, self.late_receiver_ns, self.collective_ns])
    }

    fn add(&mut self, kind: WaitKind, wait_ns: u64) {
        let sum = match kind {
            WaitKind::LateSender => &mut self.late_sender_ns,
            WaitKind::LateReceiver => &mut self.late_receiver_ns,
            WaitKind::Collective => &mut self.collective_ns,
            WaitKind::ThreadBarrier => &mut self.thread_barrier_ns,
        };
        *sum = sum.saturating_add(wait_ns);
    }
}

impl std::ops::AddAssign for WaitTimes {
    fn add_assign(&mut self, other: Self) {
        self.add(WaitKind::LateSender, other.late_sender_ns);
        self.add(WaitKind::LateReceiver, other.late_receiver_ns);
        self.add(WaitKind::Collective, other.collective_ns);
        self.add(WaitKind::ThreadBarrier, other.thread_barrier_ns);
    }
}

/// The first and the last nanosecond of each rank's threads and streams, with clocks brought into line.
pub(crate) type RankSpans = BTreeMap<u32, (i64, i64)>;

impl Waits {
    /// What is added to the times of a rank to bring its clock into line.
    pub fn clock_offset_ns(&self, rank: Option<u32>) -> i64 {
        let found = self.ranks.binary_search_by_key(&rank, |row| Some(row.rank));
        found.map_or(0, |index| self.ranks[index].clock_offset_ns)
    }

    pub(crate) fn spans(&self, definitions: &Definitions, coverage: &Coverage) -> RankSpans {
        let mut spans = RankSpans::new();
        let works = |kind| matches!(kind, LocationKind::Thread | LocationKind::Stream);
        for covered in coverage.locations.iter().filter(|covered| works(definitions[covered.location].kind)) {
            let (Some(rank), Some((first, last))) = (definitions[covered.location].rank, covered.span) else {
                continue;
            };
            let [first, last] =
                [first, last].map(|time| time.saturating_add(self.clock_offset_ns(Some(rank))));
            spans
                .entry(rank)
                .and_modify(|span| *span = (span.0.min(first), span.1.max(last)))
                .or_insert((first, last));
        }
        spans
    }
}

impl RankWaits {
    /// The waiting of other ranks that began with this one.
    pub fn originated_ns(&self) -> u64 {
        total(self.delays.iter().map(|delay| delay.waited_ns))
    }
}

/// Finds who waits for whom. Calls that do not fit in the memory of `spill` go to disk.
///
/// Partners can lie outside any selection, so all of the trace is matched, and the waits within the
/// selection are counted. `progress` is as for [`run`].
pub fn waits(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Waits>, Error> {
    let outcome = run_with_waits(source, selection, None::<TrafficPass>, spill, false, progress)?;
    Ok(outcome.map(|(_, waits, _), _| waits))
}

/// The output of a pass, the waits, and the list of each wait.
type WithWaits<T> = (T, Waits, Vec<Wait>);

/// Runs `pass` over the selection and finds the waits, in one read if the selection is everything.
/// With `keeps_log` it also lists each wait.
pub(crate) fn run_with_waits<P: Pass>(
    source: &dyn Source,
    selection: &Selection,
    pass: P,
    spill: &Spill,
    keeps_log: bool,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<WithWaits<P::Output>>, Error> {
    let (definitions, everything) = (source.definitions(), Selection::default());
    let call_pass = || CallPass::new(definitions, spill);
    let mut outcome = run(source, selection, &(pass, (*selection == everything).then(call_pass)), progress)?;
    let (calls, duration_ns) = if *selection == everything {
        (std::mem::take(&mut outcome.output.1), outcome.coverage.duration_ns())
    } else {
        let whole = run(source, &everything, &call_pass(), progress)?;
        (whole.output, whole.coverage.duration_ns())
    };
    let calls = calls.into_iter().collect::<Result<Vec<_>, _>>()?;

    let mut on_all_ranks = selection.clone();
    on_all_ranks.ranks.clear();
    let mut windows = vec![None; definitions.locations().len()];
    for (location, window) in on_all_ranks.resolve(definitions)? {
        windows[location.index()] = Some(window);
    }
    let (plan, steps) = (Plan::new(definitions, &calls), Steps::new(definitions));
    let replay_with = |offsets: &[i64]| {
        let ledger = Ledger::new(definitions, Accounts::new(&plan, &steps, &windows, keeps_log), offsets);
        let mut matcher = Matcher::new(&plan, ledger, Clocks::new(duration_ns));
        replay::replay(&plan, spill, &mut matcher)?;
        matcher.finish();
        Ok::<_, Error>(matcher)
    };
    let mut offsets = vec![0; plan.ranks.len()];
    let mut matcher = replay_with(&offsets)?;
    if matcher.clocks.violations > 0
        && let Some(estimates) = matcher.clocks.offsets(plan.ranks.len())
    {
        let corrected = replay_with(&estimates)?;
        if corrected.clocks.violation_ns < matcher.clocks.violation_ns / 2 {
            (offsets, matcher) = (estimates, corrected);
        }
    }

    let matched_messages = plan.channels.iter().map(|channel| channel.sends.min(channel.receives)).sum();
    let Matcher { ledger: Ledger { mut accounts, .. }, collectives, clocks, .. } = matcher;
    problems::report_unmatched(definitions, &plan, &collectives, &mut outcome.problems);
    problems::report_clocks(
        &plan,
        &offsets,
        &clocks,
        matched_messages + collectives.matched,
        &mut outcome.problems,
    );
    let log = accounts.log.take().unwrap_or_default();
    let (mut ranks, selected) = (accounts.into_ranks(&offsets), outcome.coverage.ranks(definitions));
    ranks.retain(|row| selected.contains(&row.rank));
    let waits = Waits { ranks, matched_messages, matched_collectives: collectives.matched };
    Ok(outcome.map(|(output, _), _| (output, waits, log)))
}
