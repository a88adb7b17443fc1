//! The calls of MPI, with their messages, collectives and requests.

use std::collections::BTreeMap;

use proftool_trace::{
    Collective, CollectiveKind, Direction, Group, GroupId, Message, RegionId, RegionKind, Request,
};
use rusqlite::Row;
use rustc_hash::FxHashMap;

use super::communicators::{Communicator, Senders};
use super::reader::{Lane, Reader, Work};
use super::tables::{Process, number, process_of};
use crate::Error;
use crate::meaning::{collective_kind, kind_of_call};
use crate::problems::kinds;
use crate::store::{Span, Store, TrackId};

kinds! {
    UNKNOWN_SENDER = note(
        "unknown_sender",
        "the export does not say which send a non-blocking wildcard receive took, so those messages and their waiting are not counted"
    );
}

const POINT_TO_POINT: i64 = 0;
const COLLECTIVE: i64 = 1;
const START_OR_WAIT: i64 = 2;
/// In the order of those numbers, each with the column that has its peer or its root.
const TABLES: [(&str, &str); 4] = [
    ("MPI_P2P_EVENTS", "remoteRank"),
    ("MPI_COLLECTIVES_EVENTS", "rootRank"),
    ("MPI_START_WAIT_EVENTS", "0"),
    ("MPI_OTHER_EVENTS", "0"),
];

#[derive(Clone, Copy)]
struct Call {
    track: TrackId,
    start: i64,
    end: i64,
}

#[derive(Clone, Copy)]
enum Operation {
    Message(Message),
    Collective(Collective),
}

/// An operation that does not block.
struct Pending {
    operation: Operation,
    is_started: bool,
    /// The export does not say whether a test succeeded. So the last call that names a request completed it.
    last_named_by: Option<Call>,
}

#[derive(Default)]
struct Calls {
    /// Each with its name in lower case, less the `MPI_`.
    names: FxHashMap<i64, (RegionId, String)>,
    groups: FxHashMap<u32, GroupId>,
    /// By process and handle. A handle is used again once its request is complete.
    pending: BTreeMap<(Process, i64), Pending>,
    /// By thread. A call that names several requests has a row for each.
    latest: FxHashMap<i64, (i64, i64, RegionId)>,
}

impl Reader<'_> {
    pub(super) fn read_mpi(&mut self) -> Result<(), Error> {
        let present = Vec::from_iter((0..).zip(TABLES).filter(|(_, (table, _))| self.tables.0.has(table)));
        let Some(&(_, (first_table, _))) = present.first() else { return Ok(()) };
        let select = |&(kind, (table, peer)): &(i64, (&str, &str))| {
            self.tables.select(
                table,
                &format!(
                    "start end globalTid textId {kind} requestHandle commUid commHandle {peer} tag size"
                ),
            )
        };
        let query = present.iter().map(select).collect::<Result<Vec<_>, _>>()?.join(" UNION ALL ")
            + " ORDER BY 1, 2, 3";
        let mut calls = Calls::default();
        let read = self.tables.query(first_table, &query, |row| {
            if self.add_mpi_row(row, &mut calls).is_none() {
                self.report_malformed("a call of MPI");
            }
        });
        calls
            .pending
            .into_iter()
            .for_each(|((_, handle), mut pending)| pending.complete(handle as u64, self.store));
        read
    }

    fn add_mpi_row(&mut self, row: &Row<'_>, calls: &mut Calls) -> Option<()> {
        let (start, end, thread, name_id) =
            (number(row, 0)?, number(row, 1)?, number(row, 2)?, number(row, 3)?);
        let text = self.strings.get(Some(name_id))?;
        let (region, name) = &*calls.names.entry(name_id).or_insert_with(|| {
            let region = self.store.region(text, kind_of_call(text, RegionKind::Communication));
            (region, text.trim_start_matches("MPI_").to_ascii_lowercase())
        });
        let call = Call { track: self.thread(thread, Lane::Calls, Work::Ranges), start, end: end.max(start) };
        // An `MPI_Sendrecv` has a row of no length for its send, unless that would repeat the row for its receive.
        let is_both = name.contains("sendrecv");
        let is_its_send = is_both && start == end;
        let previous = calls.latest.insert(thread, (start, end, *region));
        let has_sent = previous == Some((start, start, *region));
        if is_its_send || previous == Some((start, end, *region)) {
            self.store.count(call.track, start);
        } else {
            self.store.span(call.track, &Span { depth: 1, ..Span::new(*region, start, end) });
        }
        (self.communicates, self.last_time) = (true, self.last_time.max(end));

        let (process, handle) = (process_of(thread), number(row, 5));
        let own = self.header.mpi_ranks.get(&process).copied();
        let communicator = own.and_then(|own| self.communicators.get(own, number(row, 6), number(row, 7)));
        let (place, bytes) =
            (number(row, 8), number(row, 10).and_then(|size| size.try_into().ok()).unwrap_or(0));
        let operation = match (number(row, 4)?, own.zip(communicator)) {
            (START_OR_WAIT, _) => {
                if let Some((handle, pending)) =
                    handle.and_then(|it| Some((it as u64, calls.pending.get_mut(&(process, it))?)))
                {
                    match name.as_str() {
                        "start" | "startall" => pending.start(handle, call, self.store),
                        "request_free" | "cancel" => {}
                        _ => pending.last_named_by = Some(call),
                    }
                }
                return Some(());
            }
            (POINT_TO_POINT, Some((own, communicator))) => {
                let envelope = place.zip(number(row, 9));
                let mut message = |direction| self.message(direction, own, communicator, envelope?, bytes);
                match (name.contains("send"), name.contains("recv")) {
                    _ if is_its_send => message(Direction::Send),
                    (true, false) => message(Direction::Send),
                    (false, true) => message(Direction::Receive),
                    (true, true) => {
                        let receive = message(Direction::Receive);
                        (!has_sent)
                            .then(|| message(Direction::Send))
                            .flatten()
                            .into_iter()
                            .for_each(|send| send.add(call, self.store));
                        receive
                    }
                    _ => None,
                }
            }
            // Neighbours do not wait for the whole communicator.
            (COLLECTIVE, Some((_, communicator))) if !name.contains("neighbor") => {
                let group = *calls.groups.entry(communicator.number).or_insert_with(|| {
                    self.store.numbered_group(
                        communicator.number.into(),
                        Group::new(communicator.name(), communicator.world_ranks()),
                    )
                });
                Some(Operation::Collective(collective(name, communicator, group, place, bytes)))
            }
            _ => None,
        };
        let Some(handle) = handle else {
            operation.into_iter().for_each(|operation| operation.add(call, self.store));
            return Some(());
        };
        calls
            .pending
            .remove(&(process, handle))
            .into_iter()
            .for_each(|mut earlier| earlier.complete(handle as u64, self.store));
        if let Some(operation) = operation {
            let mut pending = Pending { operation, is_started: false, last_named_by: None };
            if !name.ends_with("_init") {
                pending.start(handle as u64, call, self.store);
            }
            calls.pending.insert((process, handle), pending);
        }
        Some(())
    }

    /// One end of a message of the rank `own`, unless its other end cannot be known.
    fn message(
        &mut self,
        direction: Direction,
        own: u32,
        communicator: &Communicator,
        (place, tag): (i64, i64),
        bytes: u64,
    ) -> Option<Operation> {
        let named = communicator.world_rank(place);
        let receiver = if direction == Direction::Send { named } else { Some(own) };
        let peer = match receiver
            .map_or(Senders::Named, |receiver| self.communicators.senders(receiver, communicator, tag))
        {
            Senders::Unknown => {
                if direction == Direction::Receive {
                    self.store.problems.add(UNKNOWN_SENDER, || format!("a receive of rank {own}"));
                }
                return None;
            }
            Senders::Only(sender) if direction == Direction::Receive => Some(sender),
            _ => named,
        };
        Some(Operation::Message(Message::new(
            direction,
            peer,
            communicator.number,
            tag.try_into().ok()?,
            bytes,
        )))
    }
}

fn collective(
    name: &str,
    communicator: &Communicator,
    group: GroupId,
    root: Option<i64>,
    size: u64,
) -> Collective {
    use CollectiveKind::{AllGather, AllReduce, Broadcast, Scan};
    let kind = match name {
        _ if name.contains("bcast") => Broadcast,
        _ if name.contains("scan") => Scan,
        _ => collective_kind(name),
    };
    let mut collective = Collective::new(kind, group);
    collective.root = root.and_then(|place| communicator.world_rank(place));
    // The export counts a buffer once for each rank that gets it.
    let copies = if matches!(kind, AllGather | AllReduce | Broadcast) { communicator.size.max(1) } else { 1 };
    collective.bytes = size / u64::from(copies);
    collective
}

impl Call {
    /// A moment at its end that no later call can claim.
    fn last_moment(self) -> i64 {
        self.end.saturating_sub(1).max(self.start)
    }
}

impl Operation {
    /// Adds its record to the call that starts a send, or that ends anything else.
    fn add(self, call: Call, store: &mut Store) {
        match self {
            Self::Message(send) if send.direction == Direction::Send => {
                store.message(call.track, call.start, None, send)
            }
            Self::Message(receive) => store.message(call.track, call.last_moment(), None, receive),
            Self::Collective(collective) => {
                store.collective(call.track, call.last_moment(), None, collective)
            }
        }
    }
}

impl Pending {
    fn start(&mut self, id: u64, call: Call, store: &mut Store) {
        self.complete(id, store);
        self.is_started = true;
        let posting = match &mut self.operation {
            Operation::Message(message) => {
                message.request = Some(id);
                (message.direction == Direction::Receive).then_some(Request::ReceivePosted(id))
            }
            Operation::Collective(collective) => {
                Some(Request::CollectivePosted(*collective.request.insert(id)))
            }
        };
        match posting {
            Some(posting) => store.request(call.track, call.start, None, posting),
            None => self.operation.add(call, store),
        }
    }

    fn complete(&mut self, id: u64, store: &mut Store) {
        let Some(call) = self.last_named_by.take().filter(|_| self.is_started) else { return };
        match self.operation {
            Operation::Message(send) if send.direction == Direction::Send => {
                store.request(call.track, call.last_moment(), None, Request::SendCompleted(id));
            }
            operation => operation.add(call, store),
        }
    }
}
