//! The events of some locations, in one file for each table.

use std::path::Path;

use proftool_dataset::manifest::{LocationEntry, Part};
use proftool_dataset::rows::{self, words};
use proftool_dataset::{Error, Row, TableWriter, Text};
use proftool_trace::{
    CollectiveKind, Direction, Link, LocationCoverage, LocationKind, RegionId, Request, Wants,
};
use rustc_hash::FxHashMap;

use super::keys::Keys;
use super::spans::{Regions, Spans};
use crate::Report;
use crate::error::Result;
use crate::item::{Item, ItemWriter, Value};
use crate::job::{Job, Selected};

#[derive(Default)]
pub(super) struct Written {
    pub(super) part: Part,
    pub(super) covered: Vec<LocationCoverage>,
    pub(super) report: Report,
}

macro_rules! tables {
    ($($field:ident: $row:ident in $table:expr,)*) => {
        struct Tables {
            $($field: TableWriter<rows::$row>,)*
        }

        impl Tables {
            fn new(root: &Path) -> Self {
                Self { $($field: TableWriter::new(root, $table, ""),)* }
            }

            fn restart(&mut self, root: &Path, stem: &str) {
                $(self.$field.restart(root, stem);)*
            }

            fn row_counts(&self) -> Vec<(&'static str, u64)> {
                vec![$(($table, self.$field.rows()),)*]
            }

            fn finish(&mut self, keeps_empty: bool, part: &mut Part) -> Result<(), Error> {
                $(if keeps_empty || self.$field.rows() > 0 {
                    part.files.push(self.$field.finish()?);
                })*
                Ok(())
            }
        }
    };
}

tables! {
    spans: Span in rows::Span::TABLE,
    derived_spans: Span in rows::DERIVED_SPANS,
    messages: Message in rows::Message::TABLE,
    requests: Request in rows::Request::TABLE,
    collectives: Collective in rows::Collective::TABLE,
    readings: Reading in rows::Reading::TABLE,
    links: Link in rows::Link::TABLE,
    instants: Instant in rows::Instant::TABLE,
    attributes: Attribute in rows::Attribute::TABLE,
}

/// Writes one part after another.
pub(super) struct PartWriter<'a> {
    job: &'a Job<'a>,
    root: &'a Path,
    keys: &'a Keys,
    tables: Tables,
    regions: Regions<'a>,
    counters: Vec<Text>,
    directions: [Text; 2],
    stages: [Text; 4],
    roles: [Text; 4],
    kinds: Vec<Text>,
}

impl<'a> PartWriter<'a> {
    pub(super) fn new(job: &'a Job<'a>, keys: &'a Keys, root: &'a Path) -> Self {
        Self {
            job,
            root,
            keys,
            tables: Tables::new(root),
            regions: Regions::new(job.definitions),
            counters: job.definitions.counters().iter().map(|counter| counter.name.as_str().into()).collect(),
            directions: words::DIRECTIONS.map(Text::from),
            stages: words::STAGES.map(Text::from),
            roles: words::ROLES.map(Text::from),
            kinds: CollectiveKind::ALL.iter().map(|kind| kind.name().into()).collect(),
        }
    }

    pub(super) fn write(&mut self, locations: &[Selected], index: usize) -> Result<Written> {
        let Self { job, keys, root, .. } = *self;
        self.tables.restart(root, &format!("{}-{index:02}", keys.stem()));
        let mut written = Written::default();
        for selected in locations {
            let (rank, kind) =
                (job.definitions[selected.location].rank, job.definitions[selected.location].kind);
            let location = keys.location(selected.location);
            let (spans, is_derived) = (Spans::new(rank, location), kind == LocationKind::Derived);
            let before = self.tables.row_counts();
            let (next_id, instant, posted) = Default::default();
            let mut place = Place { part: self, rank, location, is_derived, spans, next_id, instant, posted };
            let (report, covered) = job.read(selected, Wants::ALL, &mut place)?;

            let spans = place.spans;
            let table = if is_derived { &mut self.tables.derived_spans } else { &mut self.tables.spans };
            let late_spans = spans.finish(&mut self.regions, table)?;
            let ranges = before.into_iter().zip(self.tables.row_counts());
            let ranges = ranges.map(|((table, start), (_, end))| (table.into(), start..end));
            let rows = ranges.filter(|(_, range)| !range.is_empty()).collect();
            let problems = proftool_annex::StoredProblem::all(&report.problems);
            let device = job.definitions[selected.location].device;
            written.part.locations.push(LocationEntry { location, device, rows, late_spans, problems });
            written.covered.push(covered);
            written.report = written.report.merged(report);
        }
        // A query fails on a table that has no file at all.
        self.tables.finish(keys.shard == 0 && index == 0, &mut written.part)?;
        Ok(written)
    }
}

/// How far one location has got.
struct Place<'a, 'b> {
    part: &'a mut PartWriter<'b>,
    rank: Option<u32>,
    location: u64,
    is_derived: bool,
    spans: Spans,
    next_id: u64,
    /// The instant that an attribute would belong to.
    instant: Option<u64>,
    /// When the call began that started each open non-blocking collective.
    posted: FxHashMap<u64, i64>,
}

impl ItemWriter for Place<'_, '_> {
    #[inline(always)]
    fn enter(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.spans.enter(self.next_id, self.part.keys.time(time), region, &mut self.part.regions);
        (self.next_id, self.instant) = (self.next_id + 1, None);
        Ok(())
    }

    #[inline(always)]
    fn leave(&mut self, time: i64, _: RegionId) -> Result<()> {
        let PartWriter { keys, tables, regions, .. } = self.part;
        let table = if self.is_derived { &mut tables.derived_spans } else { &mut tables.spans };
        self.instant = None;
        Ok(self.spans.leave(keys.time(time), regions, table)?)
    }

    fn write(&mut self, time: i64, item: Item) -> Result<()> {
        let PartWriter { keys, tables, regions, counters, directions, stages, roles, kinds, .. } = self.part;
        let (rank, location, id, span) = (self.rank, self.location, self.next_id, self.spans.current());
        let (time_ns, instant) = (keys.time(time), self.instant.take());
        macro_rules! row {
            ($row:ident { $($fields:tt)* }) => { rows::$row { rank, location, id, span, time_ns, $($fields)* } };
        }
        match item {
            Item::Enter(region) => return self.enter(time, region),
            Item::Leave(region) => return self.leave(time, region),
            Item::Instant(name) => {
                self.instant = Some(id);
                tables.instants.push(row!(Instant { name: regions.name(name) }))
            }
            Item::Reading(reading) => tables.readings.push(row!(Reading {
                counter: keys.counters[reading.counter.index()],
                name: counters[reading.counter.index()].clone(),
                value: reading.value
            })),
            Item::Message(message) => tables.messages.push(row!(Message {
                direction: directions[usize::from(message.direction == Direction::Receive)].clone(),
                peer: message.peer,
                communicator: message.communicator,
                tag: message.tag,
                bytes: message.bytes,
                request: message.request
            })),
            Item::Collective(collective) => tables.collectives.push(row!(Collective {
                arrival_ns: collective
                    .request
                    .and_then(|request| self.posted.remove(&request))
                    .unwrap_or(self.spans.current_start().unwrap_or(time_ns)),
                kind: kinds[collective.kind as usize].clone(),
                group_id: keys.groups[collective.group.index()],
                root: collective.root,
                bytes: collective.bytes,
                instance_key: collective.key,
                request: collective.request
            })),
            Item::Request(request) => {
                let [receive_posted, collective_posted, send_completed, cancelled] = stages;
                let (stage, request) = match request {
                    Request::ReceivePosted(request) => (receive_posted, request),
                    Request::CollectivePosted(request) => {
                        self.posted.insert(request, self.spans.current_start().unwrap_or(time_ns));
                        (collective_posted, request)
                    }
                    Request::SendCompleted(request) => (send_completed, request),
                    Request::Cancelled(request) => (cancelled, request),
                    _ => return Err(unknown(request).into()),
                };
                tables.requests.push(row!(Request { stage: stage.clone(), request }))
            }
            Item::Link(link) => {
                let [launch, execution, flow_start, flow_end] = roles;
                let (role, link) = match link {
                    Link::Launch(link) => (launch, link),
                    Link::Execution(link) => (execution, link),
                    Link::FlowStart(link) => (flow_start, link),
                    Link::FlowEnd(link) => (flow_end, link),
                    _ => return Err(unknown(link).into()),
                };
                tables.links.push(row!(Link { role: role.clone(), link }))
            }
            Item::Attribute((name, value)) => {
                self.instant = instant;
                let (integer_value, float_value, text) = match value {
                    Value::Integer(number) => (Some(number), None, None),
                    Value::Float(number) => (None, Some(number), None),
                    Value::Text(text) => (None, None, Some(text)),
                };
                let bytes = name.len() + text.as_deref().map_or(0, str::len);
                let (owner, name, text_value) =
                    (instant.or(span), (*name).into(), text.as_deref().map(Text::from));
                tables.attributes.push_with_text(
                    row!(Attribute { owner, name, integer_value, float_value, text_value }),
                    bytes,
                )
            }
        }?;
        self.next_id += 1;
        Ok(())
    }
}

fn unknown(event: impl std::fmt::Debug) -> Error {
    Error::new(Path::new(""), format!("this version of the schema has no word for {event:?}"))
}
