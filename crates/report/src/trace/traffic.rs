//! Who sends what to whom, on a grid of bounded size.

use std::collections::BTreeSet;

use proftool_analysis::{Finding, FindingKind};
use proftool_trace::{Batch, Definitions, Direction, LocationId, Pass, Selection, Wants};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// With more ranks, neighbours share a row and a column.
const MAX_BLOCKS: usize = 128;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HeatMap {
    /// The first and the last rank of each row and column.
    blocks: Vec<[u32; 2]>,
    /// The sender's block and the receiver's, then the bytes, the messages and the time in transit.
    cells: Vec<(u8, u8, u64, u64, u64)>,
    /// The senders and receivers of the links that are findings.
    slow_links: Vec<[u32; 2]>,
    /// The messages with an end that the input does not identify.
    unaddressed: u64,
}

pub(super) struct TrafficPass<'a> {
    definitions: &'a Definitions,
    blocks: Vec<[u32; 2]>,
    block_of: FxHashMap<u32, u8>,
}

/// Bytes, messages and time, by the blocks of sender and receiver.
#[derive(Default)]
pub(super) struct Sent(FxHashMap<[Option<u8>; 2], [u64; 3]>);

impl Sent {
    fn add(&mut self, ends: [Option<u8>; 2], amounts: [u64; 3]) {
        let sums = self.0.entry(ends).or_default();
        *sums = std::array::from_fn(|at| sums[at].saturating_add(amounts[at]));
    }
}

impl<'a> TrafficPass<'a> {
    pub(super) fn new(definitions: &'a Definitions) -> Self {
        let traced = definitions.locations().iter().filter_map(|location| location.rank);
        let members = definitions.groups().iter().flat_map(|group| group.ranks.iter().copied());
        let mut ranks: BTreeSet<u32> =
            definitions.transfers.iter().flat_map(|row| [row.from, row.to]).collect();
        ranks.extend(traced.chain(members));
        let ranks = Vec::from_iter(ranks);
        let blocks = || ranks.chunks(ranks.len().div_ceil(MAX_BLOCKS).next_power_of_two());
        Self {
            definitions,
            blocks: blocks().map(|ranks| [ranks[0], ranks[ranks.len() - 1]]).collect(),
            block_of: blocks()
                .zip(0..)
                .flat_map(|(ranks, at)| ranks.iter().map(move |&rank| (rank, at)))
                .collect(),
        }
    }

    fn block(&self, rank: Option<u32>) -> Option<u8> {
        self.block_of.get(&rank?).copied()
    }

    pub(super) fn into_heat_map(
        self,
        mut sent: Sent,
        selection: &Selection,
        findings: &[Finding],
    ) -> Option<HeatMap> {
        for row in self.definitions.transfers.iter().filter(|row| selection.includes(row.from, row.step)) {
            sent.add(
                [row.from, row.to].map(|rank| self.block(Some(rank))),
                [row.bytes, row.messages, row.time_ns],
            );
        }
        let (mut cells, mut unaddressed) = (Vec::new(), 0u64);
        for (ends, [bytes, messages, time_ns]) in sent.0 {
            match ends {
                [Some(from), Some(to)] => cells.push((from, to, bytes, messages, time_ns)),
                _ => unaddressed = unaddressed.saturating_add(messages),
            }
        }
        cells.sort_unstable();
        let slow_links = findings.iter().filter_map(|finding| match &finding.kind {
            FindingKind::SlowLink(link) => Some([link.from, link.to]),
            _ => None,
        });
        let slow_links = slow_links.collect();
        (!cells.is_empty()).then_some(HeatMap { blocks: self.blocks, cells, slow_links, unaddressed })
    }
}

impl Pass for TrafficPass<'_> {
    type State = (Option<u8>, Sent);
    type Output = Sent;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, location: LocationId) -> Self::State {
        (self.block(self.definitions[location].rank), Sent::default())
    }

    fn consume(&self, (from, sent): &mut Self::State, batch: &Batch) {
        for message in batch.messages().iter().filter(|message| message.direction == Direction::Send) {
            sent.add([*from, self.block(message.peer)], [message.bytes, 1, 0]);
        }
    }

    fn finish(&self, (_, sent): Self::State) -> Sent {
        sent
    }

    fn merge(&self, mut left: Sent, right: Sent) -> Sent {
        right.0.into_iter().for_each(|(ends, amounts)| left.add(ends, amounts));
        left
    }
}
