//! Turns OTF2's messages, requests and collectives into the trace model's.

use proftool_otf2::{Attribute, CollectiveOp, CommRef, Event, LocationRef};
use proftool_trace::{Collective, CollectiveKind, Direction, GroupId, Message, RegionId, Request, Sink};
use rustc_hash::FxHashMap;

use super::Otf2Source;
use super::contribution::contribution;

/// Who a message is from or to, and how it is matched: a rank, its communicator and a tag.
type Envelope = (u32, CommRef, u32);

const UNKNOWN_ENVELOPE: Envelope = (u32::MAX, CommRef::UNDEFINED, u32::MAX);
/// `MPI_ROOT`, which the root passes on an inter-communicator.
const ROOT_IS_CALLER: u32 = 0xffff_fffe;

/// What one location's records leave to be remembered.
pub(super) struct Communication<'a> {
    source: &'a Otf2Source,
    location: LocationRef,
    world_ranks: FxHashMap<(CommRef, u32), Option<u32>>,
    /// Messages that a matched probe found, by message id.
    probed: FxHashMap<u64, Envelope>,
    /// Probed messages whose receive was posted, by request id.
    posted: FxHashMap<u64, Envelope>,
    /// The teams that the thread works in, the innermost last.
    teams: Vec<GroupId>,
}

impl<'a> Communication<'a> {
    pub(super) fn new(source: &'a Otf2Source, location: LocationRef) -> Self {
        let (world_ranks, probed, posted, teams) = Default::default();
        Self { source, location, world_ranks, probed, posted, teams }
    }

    #[inline(always)]
    pub(super) fn is_in_team(&self) -> bool {
        !self.teams.is_empty()
    }

    /// OTF2 has no record for a barrier between threads: it is a region with that role.
    pub(super) fn note_enter(&self, region: RegionId, sink: &mut Sink<'_>) {
        if let Some(&team) = self.teams.last()
            && self.source.translation.thread_barriers.contains(&region)
        {
            sink.collective(Collective::new(CollectiveKind::Barrier, team));
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, event: &Event<'_>, attributes: &[Attribute], sink: &mut Sink<'_>) {
        use Direction::{Receive, Send};
        let (direction, (rank, comm, tag), bytes, request) = match *event {
            Event::MpiSend { receiver, comm, tag, length } => (Send, (receiver, comm, tag), length, None),
            Event::MpiIsend { receiver, comm, tag, length, request } => {
                (Send, (receiver, comm, tag), length, Some(request))
            }
            Event::MpiRecv { sender, comm, tag, length } => (Receive, (sender, comm, tag), length, None),
            Event::MpiIrecv { sender, comm, tag, length, request } => {
                (Receive, (sender, comm, tag), length, Some(request))
            }
            Event::MpiMrecv { message, length } => {
                (Receive, self.probed.remove(&message).unwrap_or(UNKNOWN_ENVELOPE), length, None)
            }
            Event::MpiImrecv { request, length } => {
                (Receive, self.posted.remove(&request).unwrap_or(UNKNOWN_ENVELOPE), length, Some(request))
            }
            _ => return self.add_other(event, attributes, sink),
        };
        let mut message = Message::new(direction, self.world_rank(comm, rank), comm.0, tag, known(bytes));
        message.request = request;
        sink.message(message);
    }

    fn add_other(&mut self, event: &Event<'_>, attributes: &[Attribute], sink: &mut Sink<'_>) {
        match *event {
            Event::MpiProbe { sender, comm, tag, message } => {
                _ = self.probed.insert(message, (sender, comm, tag))
            }
            Event::MpiImrecvRequest { message, request } => {
                self.posted.extend(self.probed.remove(&message).map(|envelope| (request, envelope)));
                sink.request(Request::ReceivePosted(request));
            }
            Event::MpiIrecvRequest { request } => sink.request(Request::ReceivePosted(request)),
            Event::MpiIsendComplete { request } => sink.request(Request::SendCompleted(request)),
            Event::MpiRequestCancelled { request } => sink.request(Request::Cancelled(request)),
            Event::NonBlockingCollectiveRequest { request } => {
                sink.request(Request::CollectivePosted(request))
            }
            Event::MpiCollectiveEnd { operation, comm, root, sent, received } => {
                let sent = self.contributed(operation, comm, sent, received);
                sink.collective(self.collective(operation, comm, root, sent, attributes));
            }
            Event::NonBlockingCollectiveComplete { operation, comm, root, sent, received, request } => {
                let sent = self.contributed(operation, comm, sent, received);
                let mut collective = self.collective(operation, comm, root, sent, attributes);
                collective.request = Some(request);
                sink.collective(collective);
            }
            Event::RmaCollectiveEnd { win, .. } => {
                // A fence need wait only for the ranks whose data it moves, so it is no barrier.
                let translation = &self.source.translation;
                let comm = translation.windows.get(win.0).copied().unwrap_or(CommRef::UNDEFINED);
                sink.collective(Collective::new(CollectiveKind::Other, translation.group(comm)));
            }
            Event::ThreadTeamBegin { team } => self.teams.push(self.source.translation.team(team)),
            Event::ThreadTeamEnd { .. } => _ = self.teams.pop(),
            _ => {}
        }
    }

    fn contributed(&self, operation: CollectiveOp, comm: CommRef, sent: u64, received: u64) -> u64 {
        let Otf2Source { translation, multiplies_bytes, .. } = self.source;
        let members = translation.definitions[translation.group(comm)].ranks.len() as u64;
        if *multiplies_bytes { contribution(operation, members, known(sent), known(received)) } else { sent }
    }

    fn collective(
        &mut self,
        operation: CollectiveOp,
        comm: CommRef,
        root: u32,
        sent: u64,
        attributes: &[Attribute],
    ) -> Collective {
        let mut collective = Collective::new(kind_of(operation), self.source.translation.group(comm));
        let own_rank = || self.source.translation.ranks.of(self.location);
        let root = if root == ROOT_IS_CALLER { own_rank() } else { self.world_rank(comm, root) };
        (collective.root, collective.bytes) = (root, known(sent));
        collective.key = self.source.translation.annex.as_ref().and_then(|annex| annex.key(attributes));
        collective
    }

    #[inline(always)]
    fn world_rank(&mut self, comm: CommRef, rank: u32) -> Option<u32> {
        self.world_ranks.get(&(comm, rank)).copied().unwrap_or_else(|| self.find_world_rank(comm, rank))
    }

    #[cold]
    fn find_world_rank(&mut self, comm: CommRef, rank: u32) -> Option<u32> {
        let Otf2Source { records, translation, .. } = self.source;
        let found = records.peer(comm, rank, self.location).and_then(|peer| translation.ranks.of(peer));
        self.world_ranks.insert((comm, rank), found);
        found
    }
}

fn known(bytes: u64) -> u64 {
    if bytes == u64::MAX { 0 } else { bytes }
}

fn kind_of(operation: CollectiveOp) -> CollectiveKind {
    match operation {
        CollectiveOp::BARRIER => CollectiveKind::Barrier,
        CollectiveOp::BCAST => CollectiveKind::Broadcast,
        CollectiveOp::GATHER | CollectiveOp::GATHERV => CollectiveKind::Gather,
        CollectiveOp::SCATTER | CollectiveOp::SCATTERV => CollectiveKind::Scatter,
        CollectiveOp::ALLGATHER | CollectiveOp::ALLGATHERV => CollectiveKind::AllGather,
        CollectiveOp::ALLTOALL | CollectiveOp::ALLTOALLV | CollectiveOp::ALLTOALLW => {
            CollectiveKind::AllToAll
        }
        CollectiveOp::ALLREDUCE => CollectiveKind::AllReduce,
        CollectiveOp::REDUCE => CollectiveKind::Reduce,
        CollectiveOp::REDUCE_SCATTER | CollectiveOp::REDUCE_SCATTER_BLOCK => CollectiveKind::ReduceScatter,
        CollectiveOp::SCAN | CollectiveOp::EXSCAN => CollectiveKind::Scan,
        _ => CollectiveKind::Other,
    }
}
