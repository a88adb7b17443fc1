//! The figures of a run, an operator or a step.

use super::run::{Run, Transport};
use super::traffic::{self, Traffic};
use crate::ascend::number::ns_of_us;

/// What communication cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The time that the operators' main threads spent moving data, over SDMA and RDMA.
    pub communication_ns: u64,
    /// The time that they waited for other ranks, outside any transfer.
    pub wait_ns: u64,
    /// The traffic of all threads, in the order of ranks.
    pub links: Vec<Link>,
}

/// What went from one rank to another over one transport. Ranks count within the operator's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The rank that had the data.
    pub from: u32,
    /// The rank that got it, which is the same for a copy inside the device.
    pub to: u32,
    /// The way that it took.
    pub transport: Transport,
    /// The number of transfers.
    pub messages: u64,
    /// Their size.
    pub bytes: u64,
    /// The sum of their times.
    pub time_ns: u64,
}

impl Link {
    /// Size over time, unless no time passed.
    pub fn bytes_per_second(&self) -> Option<f64> {
        (self.time_ns > 0).then(|| self.bytes as f64 * 1e9 / self.time_ns as f64)
    }

    fn add(&mut self, other: &Self) {
        self.messages += other.messages;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.time_ns = self.time_ns.saturating_add(other.time_ns);
    }
}

impl Cost {
    /// The cost of a run whose tasks moved `traffic`.
    pub(in crate::ascend) fn of(run: &Run, traffic: &[Traffic]) -> Self {
        let ns = |us| ns_of_us(us) as u64;
        let main = traffic::measure(run.main_tasks(), traffic::link_of);
        let transfer_wait_us: f64 = main.iter().map(|traffic| traffic.wait_us).sum();
        let mut cost = Self {
            communication_ns: ns(main.iter().map(|traffic| traffic.time_us).sum()),
            wait_ns: ns(traffic::wait_us(run.main_tasks()) - transfer_wait_us),
            links: Vec::with_capacity(traffic.len()),
        };
        cost.add_links(traffic.iter().map(
            |&Traffic { ends: (from, to), transport, messages, bytes, time_us, .. }| Link {
                from,
                to,
                transport,
                messages,
                bytes,
                time_ns: ns(time_us),
            },
        ));
        cost
    }

    pub(in crate::ascend) fn add(&mut self, other: &Self) {
        self.communication_ns = self.communication_ns.saturating_add(other.communication_ns);
        self.wait_ns = self.wait_ns.saturating_add(other.wait_ns);
        self.add_links(other.links.iter().copied());
    }

    fn add_links(&mut self, links: impl Iterator<Item = Link>) {
        let key = |link: &Link| (link.from, link.to, link.transport);
        let mut new = Vec::new();
        for link in links {
            match self.links.binary_search_by_key(&key(&link), key) {
                Ok(position) => self.links[position].add(&link),
                Err(_) => new.push(link),
            }
        }
        // Putting each in its place would take a time that is quadratic in the links.
        if !new.is_empty() {
            self.links.append(&mut new);
            self.links.sort_by_key(key);
            self.links.dedup_by(|link, sum| (key(link) == key(sum)).then(|| sum.add(link)).is_some());
        }
    }
}
