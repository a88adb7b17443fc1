//! The events of one location.

use proftool_annex::{LOSSY_CONVERSION, otf2 as annex};
use proftool_otf2::{
    self as otf2, CollectiveOp, Event, EventWriter, MeasurementMode, MetricValue, ParameterType,
};
use proftool_trace::{
    Collective, CollectiveKind, Definitions, Direction, Link, LocationKind, Message, RegionId, RegionKind,
    Request,
};

use super::catalog::{Catalog, Purpose};
use super::system::{System, rank_within};
use crate::Report;
use crate::details::Details;
use crate::error::Result;
use crate::item::{Item, Value};
use crate::job::{Job, Selected};

const UNDEFINED_RANK: u32 = u32::MAX;

/// What a location's times need beside its events.
pub(super) struct Times {
    pub(super) tick_of_origin: i64,
    /// The time of its first record.
    pub(super) start: Option<i64>,
}

pub(super) fn write<'a>(
    job: &Job<'a>,
    selected: &Selected,
    Times { tick_of_origin, mut start }: Times,
    system: &System,
    catalog: &mut Catalog<'a>,
    writer: &mut EventWriter,
) -> Result<Report> {
    let definitions = job.definitions;
    let mut events = Events {
        definitions,
        system,
        catalog,
        writer,
        is_ranked: definitions[selected.location].rank.is_some_and(|rank| system.has_rank(rank)),
        collective_ends: Vec::new(),
        losses: Report::default(),
        lost_messages: 0,
        open: Vec::new(),
        tick_of_origin,
        tick: 0,
    };
    // Other tools would count a derived location's calls twice, but the run's length includes it.
    let is_derived = definitions[selected.location].kind == LocationKind::Derived;
    // Records that became no events still say how long the location ran, as the measurement's ends do.
    let (report, covered) = job.read_joined(selected, &mut |time: i64, item: &Item, details: &Details| {
        if is_derived {
            return Ok(());
        }
        if let Some(start) = start.take().filter(|&start| start < time) {
            events.switch(start, MeasurementMode::ON)?;
        }
        events.move_to(time);
        Ok(events.write(item, details)?)
    })?;
    if let Some(start) = start {
        events.switch(start, MeasurementMode::ON)?;
    }
    if let Some((_, last)) = covered.span.filter(|&(_, last)| events.tick_at(last) > events.tick) {
        events.switch(last, MeasurementMode::OFF)?;
    }
    if let count @ 1.. = events.lost_messages {
        let place = format!("messages of {}, which is in no communicator", job.describe(selected.location));
        events.losses.problems.add_many(LOSSY_CONVERSION, count, [place]);
    }
    Ok(if is_derived { Report::default() } else { report.merged(events.losses) })
}

/// The record that ends a blocking collective, which is written when its call ends.
struct CollectiveEnd {
    depth: usize,
    event: Event<'static>,
    key: Option<otf2::Attribute>,
}

struct Events<'a, 'b> {
    definitions: &'a Definitions,
    system: &'b System,
    catalog: &'b mut Catalog<'a>,
    writer: &'b mut EventWriter,
    is_ranked: bool,
    /// The innermost last.
    collective_ends: Vec<CollectiveEnd>,
    losses: Report,
    lost_messages: u64,
    open: Vec<RegionId>,
    tick_of_origin: i64,
    tick: u64,
}

impl Events<'_, '_> {
    fn tick_at(&self, time: i64) -> u64 {
        time.wrapping_add(self.tick_of_origin) as u64
    }

    /// A call's collective comes after its links, which can be later than the collective.
    fn move_to(&mut self, time: i64) {
        self.tick = self.tick.max(self.tick_at(time));
    }

    fn switch(&mut self, time: i64, mode: MeasurementMode) -> otf2::Result<()> {
        self.move_to(time);
        self.writer.write(self.tick, Event::MeasurementOnOff { mode })
    }

    fn write(&mut self, item: &Item, details: &Details) -> otf2::Result<()> {
        let value;
        let event = match *item {
            Item::Enter(region) => {
                self.open.push(region);
                Event::Enter { region: self.catalog.region(region)? }
            }
            Item::Leave(region) => {
                self.end_collective()?;
                self.open.pop();
                Event::Leave { region: self.catalog.region(region)? }
            }
            Item::Instant(name) => self.text_parameter("instant", &self.definitions[name].name)?,
            Item::Attribute((ref name, Value::Text(ref text))) => self.text_parameter(name, text)?,
            Item::Attribute((ref name, Value::Float(number))) => {
                self.text_parameter(name, &number.to_string())?
            }
            Item::Attribute((ref name, Value::Integer(value))) => {
                Event::ParameterInt { parameter: self.catalog.parameter(name, ParameterType::INT64)?, value }
            }
            Item::Reading(reading) => {
                value = [MetricValue::F64(reading.value)];
                Event::Metric { metric: self.catalog.metric(reading.counter)?, values: &value }
            }
            Item::Link(link) => return self.link(link),
            Item::Collective(collective) => return self.collective(collective),
            Item::Message(message) if self.is_ranked => self.message(message),
            Item::Request(Request::ReceivePosted(request)) => Event::MpiIrecvRequest { request },
            Item::Request(Request::CollectivePosted(request)) => {
                Event::NonBlockingCollectiveRequest { request }
            }
            Item::Request(Request::SendCompleted(request)) => Event::MpiIsendComplete { request },
            Item::Request(Request::Cancelled(request)) => Event::MpiRequestCancelled { request },
            Item::Message(_) | Item::Request(_) => {
                self.lost_messages += 1;
                return Ok(());
            }
        };
        let mut attributes: Vec<otf2::Attribute> = Vec::new();
        for attribute in &details.attributes {
            let (id, value) = self.catalog.attribute(attribute)?;
            match attributes.iter().any(|(earlier, _)| *earlier == id) {
                true => self.losses.leave_out("repeated arguments", 1),
                false => attributes.push((id, value)),
            }
        }
        self.writer.write_with_attributes(self.tick, event, &attributes)?;
        details.links.iter().try_for_each(|&(time, link)| {
            self.move_to(time);
            self.link(link)
        })
    }

    fn link(&mut self, link: Link) -> otf2::Result<()> {
        let (Link::Launch(value) | Link::Execution(value) | Link::FlowStart(value) | Link::FlowEnd(value)) =
            link
        else {
            return Ok(());
        };
        let Some((name, _)) = annex::LINKS.into_iter().find(|(_, make)| make(value) == link) else {
            return Ok(());
        };
        let parameter = self.catalog.parameter(name, ParameterType::UINT64)?;
        self.writer.write(self.tick, Event::ParameterUnsignedInt { parameter, value })
    }

    fn text_parameter(&mut self, name: &str, text: &str) -> otf2::Result<Event<'static>> {
        let parameter = self.catalog.parameter(name, ParameterType::STRING)?;
        Ok(Event::ParameterString { parameter, value: self.catalog.string(text)? })
    }

    fn message(&mut self, message: Message) -> Event<'static> {
        let peer = message.peer.filter(|&peer| self.system.has_rank(peer)).unwrap_or(UNDEFINED_RANK);
        let comm = self.catalog.comm(Purpose::Messages(message.communicator));
        let (tag, length) = (message.tag, message.bytes);
        match (message.direction, message.request) {
            (Direction::Send, None) => Event::MpiSend { receiver: peer, comm, tag, length },
            (Direction::Send, Some(request)) => {
                Event::MpiIsend { receiver: peer, comm, tag, length, request }
            }
            (Direction::Receive, None) => Event::MpiRecv { sender: peer, comm, tag, length },
            (Direction::Receive, Some(request)) => {
                Event::MpiIrecv { sender: peer, comm, tag, length, request }
            }
        }
    }

    fn collective(&mut self, collective: Collective) -> otf2::Result<()> {
        let group = &self.definitions[collective.group];
        let is_between_threads = group.is_team && group.ranks.len() > 1;
        let Some(operation) = operation(collective.kind).filter(|_| self.is_ranked && !is_between_threads)
        else {
            return self.collective_beyond_mpi(collective);
        };
        let comm = self.catalog.comm(Purpose::Collectives(collective.group));
        let root = collective.root.and_then(|root| rank_within(group, root)).unwrap_or(UNDEFINED_RANK);
        let (sent, received) = (collective.bytes, 0);
        let key = collective.key.map(|key| self.catalog.typed_attribute(annex::KEY, otf2::Value::U64(key)));
        let key = key.transpose()?;
        if let Some(request) = collective.request {
            let event =
                Event::NonBlockingCollectiveComplete { operation, comm, root, sent, received, request };
            return self.writer.write_with_attributes(self.tick, event, key.as_slice());
        }
        self.end_collective()?;
        self.writer.write(self.tick, Event::MpiCollectiveBegin)?;
        let event = Event::MpiCollectiveEnd { operation, comm, root, sent, received };
        self.collective_ends.push(CollectiveEnd { depth: self.open.len(), event, key });
        // Any other region around it is no part of the collective, which then takes no time.
        let is_call = |&region: &RegionId| {
            matches!(self.definitions[region].kind, RegionKind::Communication | RegionKind::Wait)
        };
        if self.open.last().is_some_and(is_call) { Ok(()) } else { self.end_collective() }
    }

    /// Ends the collective of the innermost call, if it has one.
    fn end_collective(&mut self) -> otf2::Result<()> {
        let Some(end) = self.collective_ends.pop_if(|end| end.depth == self.open.len()) else {
            return Ok(());
        };
        self.writer.write_with_attributes(self.tick, end.event, end.key.as_slice())
    }

    /// A barrier between threads, or the sends and receives of NCCL or HCCL. MPI's records would mislead.
    fn collective_beyond_mpi(&mut self, collective: Collective) -> otf2::Result<()> {
        let fields = [
            (annex::GROUP, Some(collective.group.index() as u64)),
            (annex::ROOT, collective.root.map(u64::from)),
            (annex::BYTES, Some(collective.bytes).filter(|&bytes| bytes > 0)),
            (annex::KEY, collective.key),
            (annex::REQUEST, collective.request),
        ];
        let known = fields.into_iter().filter_map(|(name, value)| Some((name, otf2::Value::U64(value?))));
        let attributes: Vec<_> =
            known.map(|(name, value)| self.catalog.typed_attribute(name, value)).collect::<Result<_, _>>()?;
        let event = self.text_parameter(annex::COLLECTIVE, collective.kind.name())?;
        self.writer.write_with_attributes(self.tick, event, &attributes)
    }
}

fn operation(kind: CollectiveKind) -> Option<CollectiveOp> {
    Some(match kind {
        CollectiveKind::Barrier => CollectiveOp::BARRIER,
        CollectiveKind::Broadcast => CollectiveOp::BCAST,
        CollectiveKind::Gather => CollectiveOp::GATHER,
        CollectiveKind::Scatter => CollectiveOp::SCATTER,
        CollectiveKind::Reduce => CollectiveOp::REDUCE,
        CollectiveKind::AllGather => CollectiveOp::ALLGATHER,
        CollectiveKind::AllToAll => CollectiveOp::ALLTOALL,
        CollectiveKind::AllReduce => CollectiveOp::ALLREDUCE,
        CollectiveKind::ReduceScatter => CollectiveOp::REDUCE_SCATTER,
        CollectiveKind::Scan => CollectiveOp::SCAN,
        CollectiveKind::Other => CollectiveOp::CREATE_HANDLE,
        _ => return None,
    })
}
