//! Compares the members' calls in each collective of a log: whether they agree, and who comes last.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{CallLog, CallState, Definitions, GroupId, LoggedCall, Partner, RegionId, Signature};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{AlwaysLast, JointCall, Mismatch, Side};

/// Hosts that keep their time by NTP agree to about this, so a smaller distance says nothing.
const MIN_DISTANCE_NS: u64 = 1_000_000;
/// One of two equal ranks is last in nine of ten rounds by chance once in a hundred runs.
const MIN_ROUNDS: u64 = 10;
const MIN_SHARE_LAST: f64 = 0.9;
/// Between sides of equal size, the call that the job makes more than this many times as often is the rule.
const USUAL_FACTOR: usize = 2;

pub(super) struct Rounds {
    pub(super) mismatch: Option<Mismatch>,
    /// Whether that collective is not known to have ended well.
    pub(super) has_failed: bool,
    pub(super) always_last: Option<AlwaysLast>,
}

/// One collective, as far as its members were seen.
struct Round {
    first_signature: u32,
    is_disputed: bool,
    members: u32,
    last_rank: u32,
    last_ns: i64,
    before_last_ns: i64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    rounds: u64,
    last_in: u64,
    distance_ns: u64,
}

/// What one group's collectives show.
struct GroupRounds {
    /// The time, group and number of the first on which the members disagree.
    dispute: Option<(i64, GroupId, u32)>,
    tallies: FxHashMap<u32, Tally>,
}

/// What all members must give alike.
fn terms(signature: &Signature) -> (Option<RegionId>, Option<u64>, Option<&str>) {
    (signature.path.last().copied(), signature.elements, signature.element_type.as_deref())
}

/// A rank's collectives in a group, each with its number. The first call of a batch stands for it.
fn collectives(log: &CallLog, rank: u32, group: GroupId) -> impl Iterator<Item = (u32, &LoggedCall)> {
    let calls = log.ranks.get(&rank).into_iter().flat_map(|calls| calls.iter());
    let mut previous = None;
    calls.filter(move |call| call.group == group).filter_map(move |call| match call.partner {
        Partner::Collective(number) if previous.replace(number) != Some(number) => Some((number, call)),
        _ => None,
    })
}

pub(super) fn compare(definitions: &Definitions) -> Rounds {
    let groups = (0..definitions.groups().len()).into_par_iter().map(GroupId::from_index);
    let groups: Vec<_> = groups.map(|group| compare_group(definitions, group)).collect();
    let mut tallies = BTreeMap::<u32, Tally>::new();
    for (&rank, tally) in groups.iter().flat_map(|group| &group.tallies) {
        let sum = tallies.entry(rank).or_default();
        (sum.rounds, sum.last_in) = (sum.rounds + tally.rounds, sum.last_in + tally.last_in);
        sum.distance_ns = sum.distance_ns.saturating_add(tally.distance_ns);
    }
    tallies.retain(|_, it| it.rounds >= MIN_ROUNDS && it.last_in as f64 >= MIN_SHARE_LAST * it.rounds as f64);
    let always_last = tallies.into_iter().max_by_key(|(_, it)| it.distance_ns).map(|(rank, it)| AlwaysLast {
        rank,
        last_in: it.last_in,
        collectives: it.rounds,
        mean_ns: it.distance_ns / it.last_in,
    });
    let Some((_, group, number)) = groups.iter().filter_map(|group| group.dispute).min() else {
        return Rounds { mismatch: None, has_failed: false, always_last };
    };
    let log = &definitions.call_log;
    let call_of = |&rank: &u32| Some((rank, collectives(log, rank, group).find(|it| it.0 == number)?.1));
    let calls = Vec::from_iter(definitions[group].ranks.iter().filter_map(call_of));
    let sides = sides(log, &calls);
    let mismatch = sides
        .first()
        .map(|side| side.signature.path.clone())
        .map(|path| Mismatch { call: JointCall { path, group: Some(group), number: Some(number) }, sides });
    let mismatch = mismatch.filter(|mismatch| mismatch.sides.len() > 1);
    let has_failed = mismatch.is_some() && calls.iter().any(|(_, call)| call.state != CallState::Completed);
    Rounds { mismatch, has_failed, always_last }
}

fn compare_group(definitions: &Definitions, group: GroupId) -> GroupRounds {
    let (log, members) = (&definitions.call_log, &definitions[group].ranks);
    let mut rounds = FxHashMap::<u32, Round>::default();
    for &rank in members {
        for (number, call) in collectives(log, rank, group) {
            let round = rounds.entry(number).or_insert(Round {
                first_signature: call.signature,
                is_disputed: false,
                members: 0,
                last_rank: rank,
                last_ns: i64::MIN,
                before_last_ns: i64::MIN,
            });
            round.members += 1;
            round.is_disputed |= call.signature != round.first_signature
                && terms(log.signature(call)) != terms(&log.signatures[round.first_signature as usize]);
            round.before_last_ns = round.before_last_ns.max(call.time_ns.min(round.last_ns));
            if call.time_ns > round.last_ns {
                (round.last_rank, round.last_ns) = (rank, call.time_ns);
            }
        }
    }
    rounds.retain(|_, round| round.members > 1);
    let mut tallies = FxHashMap::<u32, Tally>::default();
    for &rank in members {
        let shared = collectives(log, rank, group).filter(|(number, _)| rounds.contains_key(number));
        tallies.entry(rank).or_default().rounds = shared.count() as u64;
    }
    for round in rounds.values() {
        let distance_ns = round.last_ns.abs_diff(round.before_last_ns);
        if distance_ns >= MIN_DISTANCE_NS {
            let tally = tallies.entry(round.last_rank).or_default();
            tally.last_in += 1;
            tally.distance_ns = tally.distance_ns.saturating_add(distance_ns);
        }
    }
    let first = rounds.iter().filter(|(_, round)| round.is_disputed).min_by_key(|&(&number, _)| number);
    GroupRounds { dispute: first.map(|(&number, round)| (round.last_ns, group, number)), tallies }
}

/// The members by what they ask for, the minority first.
fn sides(log: &CallLog, calls: &[(u32, &LoggedCall)]) -> Vec<Side> {
    let mut uses = vec![0_usize; log.signatures.len()];
    log.ranks.values().flat_map(|calls| calls.iter()).for_each(|call| uses[call.signature as usize] += 1);
    let mut by_terms = BTreeMap::new();
    for &(rank, call) in calls {
        let signature = log.signature(call);
        let new = || Side { ranks: Vec::new(), is_culprit: true, signature: signature.clone() };
        let (side, _) =
            by_terms.entry(terms(signature)).or_insert_with(|| (new(), uses[call.signature as usize]));
        side.ranks.push(rank);
    }
    let mut sides = Vec::from_iter(by_terms.into_values());
    sides.iter_mut().for_each(|(side, _)| side.ranks.sort_unstable());
    sides.sort_by_key(|(side, uses)| (side.ranks.len(), *uses, Reverse(side.ranks[0])));
    if let [.., (second, second_uses), (largest, uses)] = &mut sides[..] {
        let is_rule = largest.ranks.len() > second.ranks.len() || *uses > USUAL_FACTOR * *second_uses;
        largest.is_culprit = !is_rule;
    }
    sides.into_iter().map(|(side, _)| side).collect()
}
