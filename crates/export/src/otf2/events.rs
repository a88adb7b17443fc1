//! The events of one location.

use proftool_otf2::{self as otf2, CollectiveOp, Event, EventWriter, MetricValue, ParameterType};
use proftool_trace::{Collective, CollectiveKind, Definitions, Direction, Message, Request};

use super::catalog::{Catalog, Purpose};
use super::system::{System, rank_within};
use crate::Report;
use crate::details::Details;
use crate::error::Result;
use crate::item::{Item, Value};
use crate::job::{Job, Selected};

const UNDEFINED_RANK: u32 = u32::MAX;

pub(super) fn write<'a>(
    job: &Job<'a>,
    selected: &Selected,
    tick_of_origin: i64,
    system: &System,
    catalog: &mut Catalog<'a>,
    writer: &mut EventWriter,
) -> Result<Report> {
    let definitions = job.definitions;
    let is_ranked = definitions[selected.0].rank.is_some_and(|rank| system.has_rank(rank));
    let (collective_end, losses, depth, tick) = Default::default();
    let mut events =
        Events { definitions, system, catalog, writer, is_ranked, collective_end, losses, depth, tick };
    let report = job.read_joined(selected, &mut |time: i64, item: &Item, details: &Details| {
        events.tick = time.wrapping_add(tick_of_origin) as u64;
        Ok(events.write(item, details)?)
    })?;
    events.end_collective()?;
    Ok(report.merged(events.losses))
}

struct Events<'a, 'b> {
    definitions: &'a Definitions,
    system: &'b System,
    catalog: &'b mut Catalog<'a>,
    writer: &'b mut EventWriter,
    is_ranked: bool,
    /// Is written when the call at this depth ends.
    collective_end: Option<(usize, Event<'static>)>,
    losses: Report,
    depth: usize,
    tick: u64,
}

impl Events<'_, '_> {
    fn write(&mut self, item: &Item, details: &Details) -> otf2::Result<()> {
        if !details.ends.is_empty() && !matches!(item, Item::Message(_)) {
            self.losses.leave_out("ends of launches and flows", details.ends.end - details.ends.start);
        }
        let value;
        let event = match *item {
            Item::Enter(region) => {
                self.depth += 1;
                Event::Enter { region: self.catalog.region(region)? }
            }
            Item::Leave(region) => {
                if self.collective_end.as_ref().is_some_and(|(depth, _)| *depth == self.depth) {
                    self.end_collective()?;
                }
                self.depth -= 1;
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
            Item::Link(_) => return Ok(()),
            Item::Collective(collective) => return self.collective(collective),
            Item::Message(message) if self.is_ranked => self.message(message),
            Item::Request(Request::ReceivePosted(request)) => Event::MpiIrecvRequest { request },
            Item::Request(Request::CollectivePosted(request)) => {
                Event::NonBlockingCollectiveRequest { request }
            }
            Item::Request(Request::SendCompleted(request)) => Event::MpiIsendComplete { request },
            Item::Request(Request::Cancelled(request)) => Event::MpiRequestCancelled { request },
            Item::Message(_) | Item::Request(_) => {
                self.losses.leave_out("messages outside any communicator", 1);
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
        self.writer.write_with_attributes(self.tick, event, &attributes)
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
            self.losses.leave_out("collectives that are not those of MPI", 1);
            return Ok(());
        };
        let comm = self.catalog.comm(Purpose::Collectives(collective.group));
        let root = collective.root.and_then(|root| rank_within(group, root)).unwrap_or(UNDEFINED_RANK);
        let (sent, received) = (collective.bytes, 0);
        if let Some(request) = collective.request {
            let event =
                Event::NonBlockingCollectiveComplete { operation, comm, root, sent, received, request };
            return self.writer.write(self.tick, event);
        }
        self.end_collective()?;
        self.collective_end =
            Some((self.depth, Event::MpiCollectiveEnd { operation, comm, root, sent, received }));
        self.writer.write(self.tick, Event::MpiCollectiveBegin)
    }

    fn end_collective(&mut self) -> otf2::Result<()> {
        self.collective_end.take().map_or(Ok(()), |(_, event)| self.writer.write(self.tick, event))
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
