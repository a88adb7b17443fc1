//! MPI traces from a few words for each rank.

use proftool_otf2::*;
use tempfile::TempDir;

/// One rank for each script, whose threads are separated by `|`. Times are microseconds.
///
/// A word is `NAME@ENTER-LEAVE` for a call, followed by its operations in order, each after a `/`:
///
/// - `send:PEER:TAG` and `recv:PEER:TAG`, with `:REQUEST` if they do not block
/// - `post:REQUEST`, `start:REQUEST` (of a collective), `sent:REQUEST` and `cancel:REQUEST`
/// - `all`, `scan`, `bcast:ROOT` and `reduce:ROOT`, or `all:0:REQUEST` to complete one
/// - `in:COMM`, to use a communicator of `comms` (from 1) instead of the world
///
/// A communicator is a list of world ranks, or two of them for an inter-communicator. Threads of one
/// rank are a team, and `barrier` is their region.
pub(crate) fn mpi_trace(scripts: &[impl AsRef<str>], comms: &[&[&[u64]]]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
    let (name, id) = (archive.string("barrier").unwrap(), RegionRef(0));
    archive
        .define(def::Region {
            id,
            name,
            role: RegionRole::BARRIER,
            paradigm: Paradigm::OPENMP,
            ..Default::default()
        })
        .unwrap();
    let team = CommRef(1000);
    let (mut ranks, mut teammates) = (Vec::new(), Vec::new());
    for script in scripts.iter().map(AsRef::as_ref) {
        let process = archive.process("rank").unwrap();
        for (index, words) in script.split('|').enumerate() {
            let mut thread = archive.thread("thread", process).unwrap();
            ranks.extend((index == 0).then_some(thread.location()));
            if script.contains("barrier") {
                teammates.push(thread.location().0);
                thread.write(0, Event::ThreadTeamBegin { team }).unwrap();
            }
            words.split_whitespace().for_each(|word| write_call(&mut archive, &mut thread, word));
        }
    }
    archive.mpi_world(ranks).unwrap();

    let mut groups = (2..).map(GroupRef);
    let mut group = |archive: &mut ArchiveWriter, group_type, paradigm, members: &[u64]| {
        let (id, members) = (groups.next().unwrap(), members.to_vec());
        archive.define(def::Group { id, members, group_type, paradigm, ..Default::default() }).unwrap();
        id
    };
    for (id, sides) in (1..).map(CommRef).zip(comms) {
        let sides =
            sides.iter().map(|ranks| group(&mut archive, GroupType::COMM_GROUP, Paradigm::MPI, ranks));
        match *Vec::from_iter(sides) {
            [group_a, group_b] => {
                archive.define(def::InterComm { id, group_a, group_b, ..Default::default() })
            }
            ref sides => archive.define(def::Comm { id, group: sides[0], ..Default::default() }),
        }
        .unwrap();
    }
    group(&mut archive, GroupType::COMM_LOCATIONS, Paradigm::OPENMP, &teammates);
    let group = group(
        &mut archive,
        GroupType::COMM_GROUP,
        Paradigm::OPENMP,
        &Vec::from_iter(0..teammates.len() as u64),
    );
    archive.define(def::Comm { id: team, group, ..Default::default() }).unwrap();
    archive.finish().unwrap();
    folder
}

fn write_call(archive: &mut ArchiveWriter, thread: &mut EventWriter, word: &str) {
    let mut parts = word.split('/');
    let (name, times) = parts.next().unwrap().split_once('@').unwrap();
    let (enter, leave) = times.split_once('-').unwrap();
    let [enter, leave] = [enter, leave].map(|micros| 1000 * micros.parse::<u64>().unwrap());
    let region = archive.region(name).unwrap();
    thread.enter(enter, region).unwrap();
    let (mut comm, length) = (CommRef(0), 8);
    for operation in parts {
        let mut words = operation.split(':');
        let (verb, numbers) =
            (words.next().unwrap(), Vec::from_iter(words.map(|word| word.parse::<u32>().unwrap())));
        let collective =
            |operation, root| Event::MpiCollectiveEnd { operation, comm, root, sent: 8, received: 8 };
        let event = match (verb, &numbers[..]) {
            ("in", &[id]) => {
                comm = CommRef(id);
                continue;
            }
            ("send", &[receiver, tag]) => Event::MpiSend { receiver, comm, tag, length },
            ("send", &[receiver, tag, id]) => {
                Event::MpiIsend { receiver, comm, tag, length, request: id.into() }
            }
            ("recv", &[sender, tag]) => Event::MpiRecv { sender, comm, tag, length },
            ("recv", &[sender, tag, id]) => Event::MpiIrecv { sender, comm, tag, length, request: id.into() },
            ("post", &[id]) => Event::MpiIrecvRequest { request: id.into() },
            ("start", &[id]) => Event::NonBlockingCollectiveRequest { request: id.into() },
            ("sent", &[id]) => Event::MpiIsendComplete { request: id.into() },
            ("cancel", &[id]) => Event::MpiRequestCancelled { request: id.into() },
            ("all", []) => collective(CollectiveOp::ALLREDUCE, u32::MAX),
            ("all", &[root, id]) => {
                let (operation, request) = (CollectiveOp::ALLREDUCE, id.into());
                Event::NonBlockingCollectiveComplete { operation, comm, root, sent: 8, received: 8, request }
            }
            ("scan", []) => collective(CollectiveOp::SCAN, u32::MAX),
            ("bcast", &[root]) => collective(CollectiveOp::BCAST, root),
            ("reduce", &[root]) => collective(CollectiveOp::REDUCE, root),
            _ => panic!("{operation}"),
        };
        let is_start = matches!(verb, "send" | "post" | "start") && !word.contains("recv:");
        thread.write(if is_start { enter } else { leave }, event).unwrap();
    }
    thread.leave(leave, region).unwrap();
}
