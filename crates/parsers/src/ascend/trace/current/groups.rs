//! HCCL's groups: from the hashes and group ranks in a rank's files to names and world ranks.

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{Group, ProblemKind, Problems, Transfer};

use super::Capture;

const UNKNOWN_PEER: ProblemKind = ProblemKind::minor(
    "unknown_peer",
    "links lead to members of a group whose world rank the input does not give, and are left out",
    "give the folders of all ranks, or record `parallel_group_info` in the profiler's metadata",
);
const ASSUMED_PEER: ProblemKind = ProblemKind::minor(
    "assumed_peer",
    "links lead to ranks that are not here, whose rank in the group is taken for their world rank",
    "give the folders of all ranks, or record `parallel_group_info` in the profiler's metadata",
);

/// The number by which HCCL's files know the group of this name.
fn hash(name: &str) -> u64 {
    let half =
        |factor: u32| name.chars().fold(0u32, |hash, c| hash.wrapping_mul(factor).wrapping_add(c.into()));
    u64::from(half(29)) << 32 | u64::from(half(131))
}

pub(super) struct Groups {
    stated: BTreeMap<u64, Group>,
    /// The world rank at each position of a group that a traced rank says is its own.
    members: BTreeMap<u64, BTreeMap<u32, u32>>,
    traced: BTreeSet<u32>,
}

impl Groups {
    pub(super) fn new(captures: &[Capture]) -> Self {
        let mut members: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for capture in captures {
            for flow in &capture.flows {
                flow.group.map(|group| members.entry(group).or_default().insert(flow.from, capture.rank));
            }
        }
        let stated = captures.iter().flat_map(|capture| &capture.metadata.groups);
        Self {
            stated: stated.map(|(id, group)| (hash(id), group.clone())).collect(),
            members,
            traced: captures.iter().map(|capture| capture.rank).collect(),
        }
    }

    /// Fills in a group of `rank` that is named by the last three digits of its hash, as in an
    /// operator's name. `used` are the hashes that the rank is known to use.
    pub(super) fn complete(&self, group: &mut Group, rank: u32, used: &BTreeSet<u64>) {
        let Ok(digits) = group.name.parse::<u64>() else { return };
        let candidates =
            self.stated.iter().filter(|(hash, group)| *hash % 1000 == digits && group.ranks.contains(&rank));
        let mut candidates: Vec<_> = candidates.collect();
        if candidates.len() > 1 {
            candidates.retain(|(hash, _)| used.contains(hash));
        }
        if let [(_, stated)] = candidates[..] {
            group.clone_from(stated);
        }
    }

    /// A capture's traffic with other ranks. Copies inside its device are no transfers.
    pub(super) fn transfers(&self, capture: &Capture, problems: &mut Problems) -> Vec<Transfer> {
        let (mut transfers, mut doubts) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for flow in capture.flows.iter().filter(|flow| flow.from != flow.to && flow.bytes > 0) {
            let known = flow.group.and_then(|group| self.world_rank(group, flow.to));
            let to = known.or_else(|| self.may_be_world(flow.group, flow.to).then_some(flow.to));
            if known.is_none() {
                doubts.entry((to.is_some(), flow.group)).or_default().insert(flow.to);
            }
            transfers.extend(to.map(|to| {
                let mut transfer = Transfer::default();
                (transfer.from, transfer.to, transfer.step) = (capture.rank, to, flow.step);
                (transfer.transport, transfer.bytes, transfer.time_ns) =
                    (flow.transport.clone(), flow.bytes, flow.time_ns);
                transfer
            }));
        }
        for ((is_assumed, group), members) in doubts {
            let (rank, group) = (capture.rank, group.unwrap_or_default());
            let place = || format!("from rank {rank} to {:?} of group {group}", Vec::from_iter(members));
            problems.add(if is_assumed { ASSUMED_PEER } else { UNKNOWN_PEER }, place);
        }
        transfers
    }

    fn world_rank(&self, group: u64, member: u32) -> Option<u32> {
        let stated = self.stated.get(&group).and_then(|group| group.ranks.get(member as usize));
        stated.or_else(|| self.members.get(&group)?.get(&member)).copied()
    }

    /// Whether nothing speaks against a group's ranks being world ranks. If `member` were a traced
    /// rank, that rank would have said so.
    fn may_be_world(&self, group: Option<u64>, member: u32) -> bool {
        let Some(members) = group.and_then(|group| self.members.get(&group)) else { return true };
        members.iter().all(|(position, rank)| position == rank) && !self.traced.contains(&member)
    }
}
