//! MPI's communicators. Each rank knows only its own place in one, so the files of all ranks are joined.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::header::{Header, rank};
use super::tables::{Process, Tables, number, process_of};
use crate::Error;

/// The `commUid` of `MPI_COMM_WORLD`.
const WORLD: i64 = 1;

struct Membership {
    rank: u32,
    handle: i64,
    id: i64,
    place: u32,
    size: u32,
}

/// A negative peer or tag is a wildcard.
#[derive(Clone, Copy)]
struct Envelope {
    rank: u32,
    communicator: i64,
    peer_place: i64,
    tag: i64,
}

/// What is known of the senders on a channel: a receiver, a communicator and a tag.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Senders {
    /// Every receive names its sender.
    Named,
    /// Some receives have a wildcard, but only this rank sends.
    Only(u32),
    /// There is no telling which send a wildcard took.
    Unknown,
}

/// What one file says.
#[derive(Default)]
pub(super) struct Memberships {
    all: Vec<Membership>,
    /// The distinct sends, and receives with a wildcard.
    sends: Vec<Envelope>,
    wildcards: Vec<Envelope>,
}

impl Memberships {
    pub(super) fn read(tables: &Tables<'_>, ranks: &BTreeMap<Process, u32>) -> Result<Self, Error> {
        let mut all = Vec::new();
        let columns = "rank commHandle localRank size commUid groupRoot groupRootUid parentHandle";
        tables.each("MPI_COMMUNICATORS", columns, |row| {
            let place = |column| number(row, column).and_then(rank);
            // Before there was a `commUid`, a communicator was known by its first member and that one's count.
            let by_root = || Some((number(row, 5)?.wrapping_add(1) << 32) | number(row, 6)?);
            let id = number(row, 4).or_else(by_root).or((number(row, 7).unwrap_or(0) == 0).then_some(WORLD));
            let member = || {
                Some(Membership {
                    rank: place(0)?,
                    handle: number(row, 1)?,
                    id: id?,
                    place: place(2)?,
                    size: place(3)?,
                })
            };
            all.extend(member());
        })?;

        let (mut sends, mut wildcards) = (Vec::new(), Vec::new());
        let calls = tables.select("MPI_P2P_EVENTS", "globalTid commUid remoteRank tag textId")?;
        // The receive of an `MPI_Sendrecv` passes for a send too, which can only make a sender less certain.
        let calls = format!(
            "WITH calls (thread, communicator, peer, tag, name) AS ({calls})
            SELECT DISTINCT thread, communicator, peer, tag, value LIKE '%send%' FROM calls JOIN StringIds ON id = name"
        );
        tables.query("MPI_P2P_EVENTS", &calls, |row| {
            let envelope = || {
                let rank = *ranks.get(&process_of(number(row, 0)?))?;
                Some(Envelope {
                    rank,
                    communicator: number(row, 1)?,
                    peer_place: number(row, 2)?,
                    tag: number(row, 3)?,
                })
            };
            match envelope() {
                Some(envelope) if envelope.peer_place < 0 || envelope.tag < 0 => wildcards.push(envelope),
                envelope => sends.extend(envelope.filter(|_| number(row, 4) == Some(1))),
            }
        })?;
        Ok(Self { all, sends, wildcards })
    }

    pub(super) fn world_size(&self) -> Option<u32> {
        self.all.iter().find(|member| member.id == WORLD).map(|member| member.size)
    }
}

pub(super) struct Communicator {
    id: i64,
    /// Dense, and the same in all files.
    pub(super) number: u32,
    pub(super) size: u32,
    /// The world ranks of the members that have a file, by their places.
    members: BTreeMap<u32, u32>,
}

impl Communicator {
    pub(super) fn name(&self) -> String {
        if self.id == WORLD { "MPI_COMM_WORLD".into() } else { format!("communicator {}", self.id) }
    }

    pub(super) fn world_rank(&self, place: i64) -> Option<u32> {
        let place = rank(place).filter(|&place| place < self.size)?;
        if self.id == WORLD { Some(place) } else { self.members.get(&place).copied() }
    }

    pub(super) fn world_ranks(&self) -> Vec<u32> {
        if self.id == WORLD { (0..self.size).collect() } else { self.members.values().copied().collect() }
    }
}

#[derive(Default)]
pub(super) struct Communicators {
    by_id: FxHashMap<i64, Communicator>,
    /// By rank and handle.
    ids: FxHashMap<(u32, i64), i64>,
    /// By receiver, communicator and tag, the channels that have wildcards. The tag `None` stands for all.
    wildcards: FxHashMap<(u32, i64, Option<i64>), BTreeSet<u32>>,
}

impl Communicators {
    pub(super) fn join(headers: &[Header]) -> Self {
        let mut joined = Self::default();
        let files = || headers.iter().map(|header| &header.memberships);
        for &Membership { rank, handle, id, place, size } in files().flat_map(|file| &file.all) {
            let (number, members) = (joined.by_id.len() as u32, BTreeMap::new());
            joined
                .by_id
                .entry(id)
                .or_insert(Communicator { id, number, size, members })
                .members
                .insert(place, rank);
            joined.ids.insert((rank, handle), id);
        }
        let channel = |it: &Envelope| {
            ((it.rank, it.communicator, Some(it.tag).filter(|&tag| tag >= 0)), BTreeSet::new())
        };
        joined.wildcards = files().flat_map(|file| &file.wildcards).map(channel).collect();
        for send in files().flat_map(|file| &file.sends) {
            let receiver = joined.by_id.get(&send.communicator).and_then(|it| it.world_rank(send.peer_place));
            if let Some(senders) =
                receiver.and_then(|to| joined.wildcards.get_mut(&(to, send.communicator, Some(send.tag))))
            {
                senders.insert(send.rank);
            }
        }
        joined
    }

    pub(super) fn get(&self, rank: u32, id: Option<i64>, handle: Option<i64>) -> Option<&Communicator> {
        self.by_id.get(&id.or_else(|| self.ids.get(&(rank, handle?)).copied())?)
    }

    pub(super) fn senders(&self, receiver: u32, communicator: &Communicator, tag: i64) -> Senders {
        let senders = |tag| self.wildcards.get(&(receiver, communicator.id, tag));
        match (senders(None), senders(Some(tag))) {
            (None, None) => Senders::Named,
            (None, Some(senders)) if senders.len() == 1 => {
                senders.first().map_or(Senders::Unknown, |&it| Senders::Only(it))
            }
            _ => Senders::Unknown,
        }
    }
}
