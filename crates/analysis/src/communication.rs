//! Who sends what: the messages between ranks, their sizes, and the collectives.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{
    Batch, CollectiveKind, Definitions, Direction, Error, EventKind, GroupId, LocationId, Outcome, Pass,
    RegionKind, Selection, Source, Spill, Vocabulary, Wants, run,
};
use rustc_hash::FxHashMap;

use crate::Traffic;
use crate::breakdown::note_uncut;
use crate::links::{Link, measured_links};
use crate::study::{Study, study};

/// The communication of a run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Communication {
    /// The pairs of ranks that exchange anything, by sender and then receiver.
    pub links: Vec<Link>,
    /// What was sent to ranks that the input does not identify.
    pub unaddressed: Traffic,
    /// The messages by size, each under the least power of two that holds it.
    pub sizes: BTreeMap<u64, Traffic>,
    /// By time, the largest first. Barriers between threads are left out.
    pub collectives: Vec<CollectiveTotal>,
    /// By time, the largest first. Only [`communication_with_bandwidths`] fills it.
    pub bandwidths: Vec<CollectiveBandwidth>,
}

/// The collectives of one kind in one group whose sizes round up to one power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CollectiveBandwidth {
    /// What they do.
    pub kind: CollectiveKind,
    /// Who takes part.
    pub group: GroupId,
    /// How many do.
    pub members: u64,
    /// Whether all are known to be in the trace. If not, the time may include waiting for the others.
    pub is_whole: bool,
    /// That power of two.
    pub up_to_bytes: u64,
    /// The collectives, each counted once.
    pub count: u64,
    /// The size of the larger buffer, input or output, added over them.
    pub bytes: u64,
    /// The time from the last member's arrival to the last one's departure, added over them.
    pub time_ns: u64,
}

impl CollectiveBandwidth {
    /// Size over time, in bytes a second.
    pub fn algorithm_bandwidth(&self) -> f64 {
        self.bytes as f64 * 1e9 / self.time_ns.max(1) as f64
    }

    /// What each member's link must carry for that, as nccl-tests defines it. It can be compared with the hardware's
    /// rate at any size of group.
    pub fn bus_bandwidth(&self) -> f64 {
        use CollectiveKind::{AllGather, AllReduce, AllToAll, Gather, ReduceScatter, Scatter};
        let others_share = 1.0 - 1.0 / self.members.max(1) as f64;
        self.algorithm_bandwidth()
            * match self.kind {
                AllReduce => 2.0 * others_share,
                AllGather | ReduceScatter | AllToAll | Gather | Scatter => others_share,
                _ => 1.0,
            }
    }
}

/// The collectives of one kind in one group, added over its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CollectiveTotal {
    /// What they do.
    pub kind: CollectiveKind,
    /// Who takes part.
    pub group: GroupId,
    /// The calls, one for each member of each collective.
    pub calls: u64,
    /// What the members contribute.
    pub bytes: u64,
    /// The time in those calls, waiting included.
    pub time_ns: u64,
}

/// Adds up what is sent within the selection. `progress` is as for [`run`].
pub fn communication(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Communication>, Error> {
    let definitions = source.definitions();
    definitions.require_events()?;
    Ok(add_up(run(source, selection, &CommunicationPass(definitions), progress)?, definitions, selection))
}

/// The same, with [`Communication::bandwidths`]. It matches the collectives, so the source must be opened for links
/// too, and the other arguments are as for [`summary`](crate::summary).
pub fn communication_with_bandwidths(
    source: &dyn Source,
    selection: &Selection,
    vocabulary: &dyn Vocabulary,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Communication>, Error> {
    let (definitions, mut rows) = (source.definitions(), Vec::new());
    definitions.require_events()?;
    let sums = study(source, selection, CommunicationPass(definitions), spill, progress, |sums, study| {
        rows = bandwidths(&study, vocabulary);
        Ok(sums)
    })?;
    Ok(add_up(sums, definitions, selection).map(|result, _| Communication { bandwidths: rows, ..result }))
}

fn bandwidths(study: &Study<'_>, vocabulary: &dyn Vocabulary) -> Vec<CollectiveBandwidth> {
    let mut rows = BTreeMap::new();
    study.graph.transfers(&study.windows, vocabulary, |transfer| {
        let up_to_bytes = transfer.bytes.checked_next_power_of_two().unwrap_or(u64::MAX);
        let row = rows.entry((transfer.group, transfer.kind, up_to_bytes)).or_insert(CollectiveBandwidth {
            kind: transfer.kind,
            group: transfer.group,
            members: transfer.members,
            is_whole: transfer.is_whole,
            up_to_bytes,
            count: 0,
            bytes: 0,
            time_ns: 0,
        });
        row.count += 1;
        row.bytes = row.bytes.saturating_add(transfer.bytes);
        row.time_ns = row.time_ns.saturating_add(transfer.time_ns);
    });
    let mut rows = Vec::from_iter(rows.into_values());
    rows.sort_by_key(|row| Reverse(row.time_ns));
    rows
}

fn add_up(
    mut outcome: Outcome<Sums>,
    definitions: &Definitions,
    selection: &Selection,
) -> Outcome<Communication> {
    let mut result = Communication { links: measured_links(definitions, selection), ..Default::default() };
    if !result.links.is_empty() {
        note_uncut(selection, &mut outcome.problems, || "the traffic on links".into());
    }
    outcome.map(|sums, _| {
        for (ends, traffic) in sums.links {
            match ends {
                (Some(from), Some(to)) => result.links.push(Link { from, to, traffic, ..Link::default() }),
                _ => result.unaddressed += traffic,
            }
        }
        result.links.sort_by(|a, b| (a.from, a.to, &a.transport).cmp(&(b.from, b.to, &b.transport)));
        result.sizes.extend(sums.sizes);
        let total = |((group, kind), (traffic, time_ns)): (_, (Traffic, u64))| CollectiveTotal {
            kind,
            group,
            calls: traffic.messages,
            bytes: traffic.bytes,
            time_ns,
        };
        result.collectives.extend(sums.collectives.into_iter().map(total));
        result.collectives.sort_by_key(|row| (Reverse(row.time_ns), row.group, row.kind));
        result
    })
}

struct CommunicationPass<'a>(&'a Definitions);

#[derive(Default)]
struct Sums {
    links: FxHashMap<(Option<u32>, Option<u32>), Traffic>,
    sizes: FxHashMap<u64, Traffic>,
    collectives: FxHashMap<(GroupId, CollectiveKind), (Traffic, u64)>,
}

struct State {
    rank: Option<u32>,
    sums: Sums,
    /// The open communication calls, each with its enter and the collective that gets its time.
    open: Vec<(i64, Option<(GroupId, CollectiveKind)>)>,
}

impl Pass for CommunicationPass<'_> {
    type State = State;
    type Output = Sums;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, location: LocationId) -> State {
        State { rank: self.0[location].rank, sums: Sums::default(), open: Vec::new() }
    }

    fn consume(&self, State { rank, sums, open }: &mut State, batch: &Batch) {
        for message in batch.messages().iter().filter(|message| message.direction == Direction::Send) {
            let size = message.bytes.checked_next_power_of_two().unwrap_or(u64::MAX);
            *sums.links.entry((*rank, message.peer)).or_default() += Traffic::one(message.bytes);
            *sums.sizes.entry(size).or_default() += Traffic::one(message.bytes);
        }
        for event in batch.events() {
            match event.kind {
                EventKind::Enter(region) | EventKind::Leave(region)
                    if self.0[region].kind != RegionKind::Communication => {}
                EventKind::Enter(_) => open.push((event.time, None)),
                EventKind::Leave(_) => {
                    if let Some((enter, Some(key))) = open.pop() {
                        sums.collectives.entry(key).or_default().1 += event.time.abs_diff(enter);
                    }
                }
                EventKind::Collective(index) => {
                    let collective = batch.collectives()[index as usize];
                    let key = (collective.group, collective.kind);
                    match open.last_mut() {
                        Some((_, owner)) => *owner = Some(key),
                        None if self.0[collective.group].is_team => continue,
                        None => {}
                    }
                    sums.collectives.entry(key).or_default().0 += Traffic::one(collective.bytes);
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: State) -> Sums {
        state.sums
    }

    fn merge(&self, mut left: Sums, right: Sums) -> Sums {
        right.links.into_iter().for_each(|(key, traffic)| *left.links.entry(key).or_default() += traffic);
        right.sizes.into_iter().for_each(|(key, traffic)| *left.sizes.entry(key).or_default() += traffic);
        for (key, (traffic, time_ns)) in right.collectives {
            let sum = left.collectives.entry(key).or_default();
            sum.0 += traffic;
            sum.1 = sum.1.saturating_add(time_ns);
        }
        left
    }
}
