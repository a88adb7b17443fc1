//! The traffic between two ranks, and whether its link is slower than its like.

use std::collections::BTreeMap;

use proftool_trace::{Definitions, Selection};

use crate::Traffic;

/// A link is slow below this share of the median bandwidth of its like.
const SLOW_SHARE: f64 = 0.7;
/// The time of less than this says nothing about bandwidth.
const MIN_BYTES: u64 = 64 << 10;
/// With fewer links to compare, there is no telling which is unusual.
const MIN_PEERS: usize = 3;

/// What one rank sent another.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// The world rank of the sender.
    pub from: u32,
    /// The world rank of the receiver.
    pub to: u32,
    /// The number and size of the messages.
    pub traffic: Traffic,
    /// The kind of link, if the input says.
    pub transport: Option<String>,
    /// The time in transit, if the input says.
    pub time_ns: Option<u64>,
    /// If it is slow, the median bytes per second of the links that it was compared with.
    pub expected_bandwidth: Option<f64>,
}

impl Link {
    /// In bytes per second.
    pub fn bandwidth(&self) -> Option<f64> {
        self.time_ns.filter(|&ns| ns > 0).map(|ns| self.traffic.bytes as f64 * 1e9 / ns as f64)
    }
}

/// The links that the input has timed, with the slow ones marked.
pub(crate) fn measured_links(definitions: &Definitions, selection: &Selection) -> Vec<Link> {
    let mut links: BTreeMap<_, Link> = BTreeMap::new();
    for row in definitions.transfers.iter().filter(|row| selection.includes(row.from, row.step)) {
        let new =
            || Link { from: row.from, to: row.to, transport: Some(row.transport.clone()), ..Link::default() };
        let link = links.entry((row.from, row.to, &row.transport)).or_insert_with(new);
        link.traffic += Traffic { messages: row.messages, bytes: row.bytes };
        link.time_ns = Some(link.time_ns.unwrap_or(0).saturating_add(row.time_ns));
    }
    let mut links: Vec<_> = links.into_values().collect();

    // Small transfers are bound by latency, so a link is compared with those that carry about as much.
    let class =
        |link: &Link| (link.transport.clone(), link.from == link.to, link.traffic.bytes.max(1).ilog2());
    let mut bandwidths: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for link in &links {
        let (transport, is_local, size) = class(link);
        for size in size.saturating_sub(1)..=size + 1 {
            bandwidths.entry((transport.clone(), is_local, size)).or_default().extend(link.bandwidth());
        }
    }
    bandwidths.values_mut().for_each(|peers| peers.sort_by(f64::total_cmp));
    for link in &mut links {
        let peers = bandwidths
            .get(&class(link))
            .filter(|peers| peers.len() >= MIN_PEERS && link.traffic.bytes >= MIN_BYTES);
        let median = peers.map(|peers| peers[peers.len() / 2]);
        link.expected_bandwidth =
            median.filter(|median| link.bandwidth().is_some_and(|own| own < SLOW_SHARE * median));
    }
    links
}
