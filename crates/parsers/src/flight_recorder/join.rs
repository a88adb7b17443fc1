//! Joins the dumps of all ranks into one log, with the groups, regions and signatures that they share.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};
use proftool_trace::{
    Definitions, Group, GroupId, Location, LocationKind, LoggedCall, Partner, Problems, Region, RegionKind,
    Signature,
};
use rustc_hash::FxBuildHasher;

use super::dump::{Dump, Frame, Site};
use super::files::MAX_RANKS;
use crate::problems::kinds;
use crate::ranks::report_missing;

kinds! {
    WRAPPED_BUFFER = note(
        "wrapped_buffer",
        "dumps lack their ranks' earlier calls, so a disagreement before the calls that they hold cannot be seen"
    );
}

#[derive(Default)]
struct Members {
    callers: BTreeSet<u32>,
    is_world: bool,
}

pub(super) struct Joiner {
    pub(super) definitions: Definitions,
    signatures: IndexSet<Signature, FxBuildHasher>,
    groups: IndexMap<String, Members>,
    listed_groups: BTreeMap<String, Vec<u32>>,
    calls: BTreeMap<u32, Vec<LoggedCall>>,
    /// One more than the highest rank that any file is named for or lists.
    pub(super) world_size: u32,
}

impl Joiner {
    pub(super) fn new() -> Self {
        let mut definitions = Definitions::new("flight_recorder");
        (definitions.creator, definitions.has_peer_ranks) = (Some("PyTorch".into()), true);
        let (signatures, groups, listed_groups, calls) = Default::default();
        Self { definitions, signatures, groups, listed_groups, calls, world_size: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn add(&mut self, rank: u32, mut dump: Dump) {
        let frames = Vec::from_iter(dump.frames.iter().map(|Frame { file, line, function }| {
            let mut region = Region::new(format!("{file}({line}): {function}"), RegionKind::Frame);
            (region.file, region.line) = (Some(file.clone()), Some(*line));
            self.definitions.add_region(region)
        }));
        let signatures =
            Vec::from_iter(dump.sites.into_iter().map(|Site { stack, operation, mut signature }| {
                signature.path.extend(dump.stacks[stack].iter().rev().map(|&frame| frames[frame]));
                signature
                    .path
                    .push(self.definitions.add_region(Region::new(operation, RegionKind::Communication)));
                self.signatures.insert_full(signature).0 as u32
            }));
        let groups = Vec::from_iter(dump.groups.into_iter().map(|(name, is_world)| {
            let entry = self.groups.entry(name);
            let id = GroupId::from_index(entry.index());
            let members = entry.or_default();
            members.callers.insert(rank);
            members.is_world |= is_world;
            id
        }));
        for (name, text) in dump.listed_groups {
            let ranks = self.listed_groups.entry(name).or_default();
            if ranks.is_empty() {
                let numbers =
                    text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse::<u32>().ok());
                ranks.extend(numbers.filter(|&rank| rank < MAX_RANKS));
                self.world_size = ranks.iter().map(|rank| rank + 1).fold(self.world_size, u32::max);
            }
        }
        for call in &mut dump.calls {
            (call.signature, call.group) = (signatures[call.signature as usize], groups[call.group.index()]);
        }
        dump.calls.shrink_to_fit();
        self.definitions.call_log.wrapped.extend(dump.is_wrapped.then_some(rank));
        self.calls.insert(rank, dump.calls);
    }

    pub(super) fn finish(mut self) -> Definitions {
        let mut definitions = self.definitions;
        for (name, Members { callers, is_world }) in self.groups {
            let listed = self.listed_groups.remove(&name).filter(|ranks| !ranks.is_empty());
            let listed = listed.or_else(|| is_world.then(|| Vec::from_iter(0..self.world_size)));
            let is_unlisted = listed.is_none();
            let id = definitions.add_group(Group::new(name, listed.unwrap_or(Vec::from_iter(callers))));
            definitions.call_log.unlisted_groups.extend(is_unlisted.then_some(id));
        }
        let present = BTreeSet::from_iter(self.calls.keys().copied());
        definitions.call_log.lost.extend((0..self.world_size).filter(|rank| !present.contains(rank)));
        let mut missing = Problems::default();
        report_missing(present, self.world_size, &mut missing);
        for problem in missing.iter() {
            // A rank that crashed leaves no dump, so the missing one is the likeliest culprit.
            let mut kind = problem.kind;
            kind.is_grave = true;
            definitions.problems.add_many(kind, problem.count, problem.places.clone());
        }

        let origin = self.calls.values().flatten().map(|call| call.time_ns).min();
        definitions.origin_epoch_ns = origin;
        for (rank, mut calls) in self.calls {
            for call in &mut calls {
                call.time_ns -= origin.unwrap_or(0);
                if let Partner::Rank(member) = call.partner {
                    let peer = definitions[call.group].ranks.get(member as usize);
                    call.partner = peer.map_or(Partner::Unknown, |&peer| Partner::Rank(peer));
                }
            }
            if definitions.call_log.wrapped.contains(&rank) {
                definitions.problems.add(WRAPPED_BUFFER, || format!("rank {rank}"));
            }
            definitions.add_location(Location::new("calls", LocationKind::Thread, Some(rank)));
            definitions.call_log.ranks.insert(rank, calls.into());
        }
        definitions.call_log.signatures.extend(self.signatures);
        definitions
    }
}
