//! Gives sends and receives their peers' world ranks, and finds the pipelines that they form.

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{GroupId, Message};

use super::{Exchange, Groups};

/// Gives the stage of each rank that is in a pipeline.
pub(super) fn address(exchanges: &mut [Exchange], groups: &Groups) -> BTreeMap<u32, u32> {
    let members = |message: &Message| &groups.get(GroupId::from_index(message.communicator as usize)).ranks;
    // Kineto writes world ranks. Where one cannot be, as it is no other member, they are places in the group.
    let is_no_world_rank = |own: u32, message: &Message| {
        let (members, Some(peer)) = (members(message), message.peer) else { return false };
        let is_other_member = peer != own && members.contains(&peer);
        !is_other_member && members.get(peer as usize).is_some_and(|&rank| rank != own)
    };
    let are_places =
        exchanges.iter().any(|at| at.messages.iter().any(|message| is_no_world_rank(at.rank, message)));
    let mut pipelines = BTreeSet::new();
    for exchange in exchanges {
        for message in exchange.messages.iter_mut().filter(|_| are_places) {
            message.peer = message.peer.and_then(|place| members(message).get(place as usize).copied());
        }
        // Ranks that always send and receive at once swap data as equals, as in ring attention.
        if let Some(first) = exchange.messages.first()
            && exchange.messages.iter().all(|message| message.direction == first.direction)
        {
            pipelines.insert((members(first).len(), members(first)));
        }
    }
    // The longest pipeline of a rank comes last, and so counts.
    let mut stages = BTreeMap::new();
    pipelines.into_iter().for_each(|(_, ranks)| stages.extend(ranks.iter().copied().zip(0..)));
    stages
}
