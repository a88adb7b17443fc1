//! MPI runs that grow along one axis each. Times follow from a schedule, so ranks are written one after another.

use std::path::Path;

use anyhow::Result;
use proftool_otf2::{
    ArchiveWriter, CollectiveOp, CommRef, Event, EventWriter, GroupRef, GroupType, Paradigm, RegionRef,
    WriteOptions, def,
};

const MPI_CALLS: [&str; 6] = ["MPI_Send", "MPI_Recv", "MPI_Allreduce", "MPI_Irecv", "MPI_Wait", "step"];
const REGIONS: u32 = 200;
/// A round begins with work of this length, or twice that on a late rank.
const WORK_NS: u64 = 10_000;
const ROUND_NS: u64 = 2 * WORK_NS + 2_000;
const WORLD: CommRef = CommRef(0);

struct Rank {
    number: u32,
    writer: EventWriter,
}

impl Rank {
    fn call(&mut self, name: &str, [enter, leave]: [u64; 2], event: Event<'_>) -> Result<()> {
        let region = RegionRef(MPI_CALLS.iter().position(|&call| call == name).unwrap_or(0) as u32);
        self.writer.enter(enter, region)?;
        self.writer.write(if name == "MPI_Send" { enter } else { leave }, event)?;
        Ok(self.writer.leave(leave, region)?)
    }

    /// Gives the time at which it ends.
    fn work(&mut self, round: u64, region: u32, is_late: bool) -> Result<u64> {
        let (region, start) = (RegionRef(MPI_CALLS.len() as u32 + region), round * ROUND_NS);
        let end = start + WORK_NS * (1 + u64::from(is_late));
        self.writer.enter(start, region)?;
        self.writer.leave(end, region)?;
        Ok(end)
    }

    /// Sends to the rank `distance` further round the ring, and receives from the one as far back.
    fn exchange(&mut self, round: u64, from: u64, [ranks, distance, tag]: [u32; 3]) -> Result<()> {
        let (receiver, sender) = ((self.number + distance) % ranks, (self.number + ranks - distance) % ranks);
        self.call("MPI_Send", [from, from + 100], Event::MpiSend { receiver, comm: WORLD, tag, length: 8 })?;
        self.call(
            "MPI_Recv",
            [from + 200, (round + 1) * ROUND_NS],
            Event::MpiRecv { sender, comm: WORLD, tag, length: 8 },
        )
    }

    fn reduce(&mut self, round: u64, from: u64, comm: CommRef) -> Result<()> {
        let end = Event::MpiCollectiveEnd {
            operation: CollectiveOp::ALLREDUCE,
            comm,
            root: u32::MAX,
            sent: 8,
            received: 8,
        };
        self.call("MPI_Allreduce", [from, (round + 1) * ROUND_NS], end)
    }
}

/// `comms` has the members of each communicator after the world.
fn write(
    folder: &Path,
    [ranks, regions]: [u32; 2],
    comms: impl IntoIterator<Item = Vec<u64>>,
    script: impl Fn(&mut Rank) -> Result<()>,
) -> Result<()> {
    let mut archive = WriteOptions::new().create(folder.join("traces.otf2"))?;
    for name in MPI_CALLS.map(String::from).into_iter().chain((0..regions).map(|at| format!("region_{at}"))) {
        archive.region(&name)?;
    }
    let mut locations = Vec::new();
    for number in 0..ranks {
        let process = archive.process("rank")?;
        let mut rank = Rank { number, writer: archive.thread("main", process)? };
        script(&mut rank)?;
        locations.push(rank.writer.location());
        rank.writer.finish()?;
    }
    archive.mpi_world(locations)?;
    (1..).zip(comms).try_for_each(|(number, members)| define_comm(&mut archive, number, members))?;
    Ok(archive.finish().map(drop)?)
}

fn define_comm(archive: &mut ArchiveWriter, number: u32, members: Vec<u64>) -> Result<()> {
    let (id, group_type, paradigm) = (GroupRef(number + 1), GroupType::COMM_GROUP, Paradigm::MPI);
    archive.define(def::Group { id, members, group_type, paradigm, ..Default::default() })?;
    Ok(archive.define(def::Comm { id: CommRef(number), group: id, ..Default::default() })?)
}

/// Rounds of eight events, in which rank 1 is late. `route` gives each round's distance and tag.
pub(crate) fn ring(folder: &Path, ranks: u32, rounds: u32, route: impl Fn(u32) -> [u32; 2]) -> Result<()> {
    write(folder, [ranks, REGIONS], [], |rank| {
        (0..rounds).try_for_each(|round| {
            let (end, [distance, tag]) =
                (rank.work(round.into(), round % 4, rank.number == 1)?, route(round));
            rank.exchange(round.into(), end, [ranks, distance, tag])
        })
    })
}

/// Pairs that reduce, in each of which one rank is late in all of 200 regions.
pub(crate) fn late_ranks(folder: &Path, ranks: u32) -> Result<()> {
    let pairs = (0..u64::from(ranks) / 2).map(|pair| vec![2 * pair, 2 * pair + 1]);
    write(folder, [ranks, REGIONS], pairs, |rank| {
        (0..REGIONS).try_for_each(|round| {
            let end = rank.work(round.into(), round, rank.number % 2 == 1)?;
            rank.reduce(round.into(), end, CommRef(1 + rank.number / 2))
        })
    })
}

/// Four ranks, each of which has a quarter of the names.
pub(crate) fn names(folder: &Path, names: u32) -> Result<()> {
    write(folder, [4, names], [], |rank| {
        (0..names / 4).try_for_each(|round| {
            let end = rank.work(round.into(), 4 * round + rank.number, rank.number == 1)?;
            rank.reduce(round.into(), end, WORLD)
        })
    })
}

pub(crate) fn communicators(folder: &Path, count: u32) -> Result<()> {
    write(folder, [16, REGIONS], (0..count).map(|_| Vec::from_iter(0..16)), |rank| {
        (0..count).try_for_each(|round| {
            let end = rank.work(round.into(), 0, rank.number == 1)?;
            rank.reduce(round.into(), end, CommRef(1 + round))
        })
    })
}

/// Each round is a call of `step`.
pub(crate) fn steps(folder: &Path, steps: u32) -> Result<()> {
    let step = RegionRef(MPI_CALLS.len() as u32 - 1);
    write(folder, [16, REGIONS], [], |rank| {
        (0..u64::from(steps)).try_for_each(|round| {
            rank.writer.enter(round * ROUND_NS, step)?;
            let end = rank.work(round, 0, rank.number == 1)?;
            rank.reduce(round, end, WORLD)?;
            Ok(rank.writer.leave((round + 1) * ROUND_NS, step)?)
        })
    })
}

/// Rank 0 posts all its receives, and completes the last first.
pub(crate) fn reversed_receives(folder: &Path, count: u32) -> Result<()> {
    let (count, comm, tag, length) = (u64::from(count), WORLD, 0, 8);
    write(folder, [2, REGIONS], [], |rank| {
        let slot = |number: u64| [1000 * number, 1000 * number + 500];
        if rank.number == 1 {
            return (0..count).try_for_each(|at| {
                rank.call("MPI_Send", slot(at), Event::MpiSend { receiver: 0, comm, tag, length })
            });
        }
        (0..count).try_for_each(|request| {
            rank.call("MPI_Irecv", slot(request), Event::MpiIrecvRequest { request })
        })?;
        (0..count).try_for_each(|at| {
            rank.call(
                "MPI_Wait",
                slot(count + at),
                Event::MpiIrecv { sender: 1, comm, tag, length, request: count - 1 - at },
            )
        })
    })
}
