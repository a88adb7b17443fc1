//! What is said of a job that is stuck, of ranks that disagree, and of dumps that show neither.

use std::collections::{BTreeSet, HashMap};

use proftool_analysis::{
    AlwaysLast, Finding, FindingKind, Hang, JointCall, Mismatch, RankState, Side, Standing,
};
use proftool_report::RankNode;
use proftool_trace::{CallState, RegionId};
use serde::Serialize;

use super::sentences::{Sentences, says};
use crate::output::units;
use crate::questions::places::Places;

/// The user's frames that one line of text names. JSON has all.
const FRAMES_SHOWN: usize = 4;

pub(super) const NO_HANG: &str =
    "No hang and no mismatch: no call is open, and the ranks agree on every collective in their dumps.";

/// Ranks with the same state and stack, in a `hang` or a `mismatch`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct RankGroup {
    ranks: Vec<u32>,
    is_culprit: bool,
    state: &'static str,
    path: Vec<String>,
    pub(crate) text: String,
    #[serde(skip)]
    doing: String,
    #[serde(skip)]
    waits_for: Vec<u32>,
}

/// The groups of a finding, for the page's graph of who waits for whom.
pub(crate) fn rank_nodes(groups: &[RankGroup]) -> Vec<RankNode> {
    let group_of = HashMap::<u32, usize>::from_iter(
        groups.iter().enumerate().flat_map(|(at, group)| group.ranks.iter().map(move |&rank| (rank, at))),
    );
    let node = |group: &RankGroup| RankNode {
        ranks: units::ranks(&group.ranks),
        is_culprit: group.is_culprit,
        text: match &group.waits_for[..] {
            [] => group.doing.clone(),
            ranks => format!("{} for {}", group.doing, units::ranks(ranks)),
        },
        stack: group.path.iter().rev().cloned().collect(),
        waits_for: Vec::from_iter(BTreeSet::from_iter(
            group.waits_for.iter().filter_map(|rank| group_of.get(rank).copied()),
        )),
    };
    groups.iter().map(node).collect()
}

pub(super) fn rank_groups(places: &Places<'_>, kind: &FindingKind) -> Vec<RankGroup> {
    let group =
        |ranks: &[u32], is_culprit: bool, state: &'static str, path: &[RegionId], doing: String| RankGroup {
            ranks: ranks.into(),
            is_culprit,
            state,
            path: places.names(path).into_iter().map(String::from).collect(),
            text: format!(
                "{}{}: {doing}{}",
                units::ranks(ranks),
                if is_culprit { " (at fault)" } else { "" },
                stack(places, path)
            ),
            doing,
            waits_for: Vec::new(),
        };
    let of_standing = |it: &Standing| {
        let call = places.describe(last_of(&it.path));
        let doing = match it.state {
            RankState::Waiting => format!("waiting in {call}"),
            RankState::Joined => format!("in {call}, which all known partners have reached"),
            RankState::Outside if it.path.is_empty() => "in no call".into(),
            RankState::Outside => format!("not waiting; last seen in {call}"),
            _ => "no dump".into(),
        };
        RankGroup {
            waits_for: it.waits_for.clone(),
            ..group(&it.ranks, it.is_culprit, it.state.name(), &it.path, doing)
        }
    };
    let of_side =
        |it: &Side| group(&it.ranks, it.is_culprit, "calling", &it.signature.path, request(places, it));
    match kind {
        FindingKind::Hang(hang) => hang.standings.iter().map(of_standing).collect(),
        FindingKind::Mismatch(mismatch) => mismatch.sides.iter().map(of_side).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn hang(places: &Places<'_>, finding: &Finding, hang: &Hang) -> Sentences {
    let call = joint_call(places, &hang.call);
    let (culprits, is_one) = (units::ranks(&finding.ranks), finding.ranks.len() == 1);
    let first = hang.standings.first().filter(|it| it.is_culprit);
    let (mut text, advice) = match first.map(|it| (it.state, &it.path)) {
        None => (
            format!(
                "The job ends inside {call}, which all its known members have reached, so no rank is seen to be at \
                 fault. A record that was taken while the job still ran can look the same."
            ),
            "Check that no rank's record is missing, and then the network and the devices of those ranks."
                .into(),
        ),
        Some((RankState::Unknown, _)) => (
            format!("The job hangs in {call}, for lack of {culprits}, of which there is no dump."),
            format!("Look for a crash or a kill in the log of {culprits}: a rank that died writes no dump."),
        ),
        Some((RankState::Waiting, _)) if is_one => (
            format!("The job hangs: {culprits} waits in {call}, and no other rank is left to answer it."),
            "Check that some rank makes the matching call, with the same partner, tag and group.".into(),
        ),
        Some((RankState::Waiting, _)) => (
            format!(
                "The job is deadlocked: {culprits} wait, first in {call}, and only they could release each other."
            ),
            "Make these ranks call in one order, or post each receive without blocking before its send."
                .into(),
        ),
        Some((_, path)) => {
            let is_alone = hang.standings.iter().filter(|it| it.is_culprit).count() == 1;
            let subject = if is_one { "It was" } else { "They were" };
            let last = (is_alone && !path.is_empty())
                .then(|| format!(" {subject} last seen in {}.", places.describe(path)));
            (
                format!(
                    "The job hangs: {culprits} never reach{} {call}.{}",
                    if is_one { "es" } else { "" },
                    last.unwrap_or_default()
                ),
                format!(
                    "Look for a branch, an exception or a blocking call on {culprits} between those two places."
                ),
            )
        }
    };
    let others = |state| {
        let standings = hang.standings.iter().filter(|it| !it.is_culprit && it.state == state);
        let mut ranks = Vec::from_iter(standings.flat_map(|it| it.ranks.iter().copied()));
        ranks.sort_unstable();
        (!ranks.is_empty()).then(|| units::ranks(&ranks))
    };
    if let Some(victims) = others(RankState::Waiting) {
        text += &format!(" Only waiting, and not at fault: {victims}.");
    }
    says(text, advice, "summary", "--format json")
}

pub(super) fn mismatch(places: &Places<'_>, mismatch: &Mismatch) -> Sentences {
    let asks = |side: &Side| {
        let verb = if side.ranks.len() == 1 { "calls" } else { "call" };
        format!("{} {verb} {}", units::ranks(&side.ranks), request(places, side))
    };
    let ends = [mismatch.sides.first(), mismatch.sides.last()];
    let mut text = format!(
        "The ranks disagree in {}: {}.",
        joint_call(places, &mismatch.call),
        Vec::from_iter(ends.into_iter().flatten().map(asks)).join(", but ")
    );
    if mismatch.sides.iter().all(|side| side.is_culprit) {
        text += " No side is the majority, so the dumps cannot tell which is wrong.";
    }
    let advice = match ends.map(|side| side.and_then(|side| side.signature.path.last())) {
        [first, last] if first == last => {
            "Give the tensor the same size and type on all ranks, by padding or casting it."
        }
        _ => "Look for a branch that makes some ranks skip or add a collective just before this one.",
    };
    says(text, advice, "summary", "--format json")
}

/// What to say of dumps with no hang and no mismatch.
pub(super) fn all_clear(places: &Places<'_>, always_last: Option<AlwaysLast>) -> String {
    let log = &places.definitions.call_log;
    let mut text = String::from(match log.ranks.len() {
        _ if log.signatures.is_empty() => {
            "The dumps hold no calls. Set TORCH_FR_BUFFER_SIZE=2000 to record them."
        }
        1 => {
            "No call is open in this dump. A hang or a mismatch is judged between ranks, and takes the dumps of all."
        }
        _ => NO_HANG,
    });
    let may_hide_timeout =
        log.ranks.values().filter_map(|calls| calls.last()).any(|call| call.state == CallState::Ended);
    if !log.lost.is_empty() && may_hide_timeout {
        let lost = units::ranks(&Vec::from_iter(log.lost.iter().copied()));
        text = format!(
            "Whether the job hung cannot be known: there is no dump of {lost}, and the others do not say whether their \
             last calls ended well or timed out. They agree on every collective."
        );
    }
    if let Some(AlwaysLast { rank, last_in, collectives, mean_ns, .. }) = always_last {
        text += &format!(
            " Rank {rank} is the last to call {last_in} of its {collectives} collectives, by {} on average: it is slow, \
             or its host's clock is ahead.",
            units::time(mean_ns)
        );
    }
    text
}

fn last_of(path: &[RegionId]) -> &[RegionId] {
    &path[path.len().saturating_sub(1)..]
}

/// `` `gloo:all_reduce` under `step` (train.py:21) [collective 10 of group 0]``.
fn joint_call(places: &Places<'_>, call: &JointCall) -> String {
    let position = call.group.zip(call.number);
    let position = position
        .map(|(group, number)| format!(" [collective {number} of group {}]", places.definitions[group].name));
    places.describe(&call.path) + &position.unwrap_or_default()
}

/// `` `gloo:all_reduce` with 8 elements of Float``.
fn request(places: &Places<'_>, Side { signature, .. }: &Side) -> String {
    let elements = signature.elements.map(|count| format!(" with {}", units::counted(count, "element")));
    let element_type = signature.element_type.as_ref().map(|name| format!(" of {name}"));
    places.describe(last_of(&signature.path))
        + &elements.unwrap_or_default()
        + &element_type.unwrap_or_default()
}

/// `, from sync (train.py:21) < main (train.py:44)`.
fn stack(places: &Places<'_>, path: &[RegionId]) -> String {
    let callers = path.iter().rev().skip(1).filter_map(|&region| places.source(&[region]));
    let frames = Vec::from_iter(callers.take(FRAMES_SHOWN).map(|frame| {
        format!(
            "{} ({}:{})",
            frame.function,
            frame.file.rsplit(['/', '\\']).next().unwrap_or_default(),
            frame.line
        )
    }));
    if frames.is_empty() { String::new() } else { format!(", from {}", frames.join(" < ")) }
}
