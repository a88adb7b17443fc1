//! MPI's communicators. Each rank knows only its own place in one, so the files of all ranks are joined.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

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

/// What one file says.
#[derive(Default)]
pub(super) struct Memberships {
    all: Vec<Membership>,
    /// By rank, communicator and the peer's place: a hash of which of the rank's `MPI_Sendrecv` calls name that peer.
    swaps: FxHashMap<(u32, i64, i64), u64>,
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

        let (mut swaps, mut counts) = (FxHashMap::default(), FxHashMap::<_, u64>::default());
        let calls = tables.select("MPI_P2P_EVENTS", "globalTid commUid remoteRank")?;
        let calls = calls
            + " WHERE textId IN (SELECT id FROM StringIds WHERE value LIKE 'MPI_Sendrecv%') ORDER BY start";
        tables.query("MPI_P2P_EVENTS", &calls, |row| {
            let own = number(row, 0).and_then(|thread| ranks.get(&process_of(thread)));
            if let (Some(&own), Some(id)) = (own, number(row, 1)) {
                let count = counts.entry((own, id)).and_modify(|count| *count += 1).or_insert(1);
                let hash = swaps.entry((own, id, number(row, 2).unwrap_or(-1))).or_insert(0);
                *hash = FxBuildHasher.hash_one((*hash, *count));
            }
        })?;
        Ok(Self { all, swaps })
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
    places: FxHashMap<u32, u32>,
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
    swaps: FxHashMap<(u32, i64, i64), u64>,
}

impl Communicators {
    pub(super) fn join(headers: &[Header]) -> Self {
        let mut joined = Self::default();
        for Memberships { all, swaps } in headers.iter().map(|header| &header.memberships) {
            joined.swaps.extend(swaps);
            for &Membership { rank, handle, id, place, size } in all {
                let (number, (members, places)) = (joined.by_id.len() as u32, Default::default());
                let communicator =
                    joined.by_id.entry(id).or_insert(Communicator { id, number, size, members, places });
                communicator.members.insert(place, rank);
                communicator.places.insert(rank, place);
                joined.ids.insert((rank, handle), id);
            }
        }
        joined
    }

    pub(super) fn get(&self, rank: u32, id: Option<i64>, handle: Option<i64>) -> Option<&Communicator> {
        self.by_id.get(&id.or_else(|| self.ids.get(&(rank, handle?)).copied())?)
    }

    /// Whether a rank and its peer name each other in the same calls of `MPI_Sendrecv`. The export has only one of a
    /// call's two peers, so nothing else can be matched.
    pub(super) fn is_swap(&self, communicator: &Communicator, rank: u32, peer_place: i64) -> bool {
        let calls = |rank, place| self.swaps.get(&(rank, communicator.id, place));
        let answers =
            || calls(communicator.world_rank(peer_place)?, (*communicator.places.get(&rank)?).into());
        calls(rank, peer_place).is_some_and(|own| Some(own) == answers())
    }
}
