//! The events of some locations, in one file for each table.

use std::path::Path;

use proftool_dataset::manifest::{LocationEntry, Part};
use proftool_dataset::rows::{self, words};
use proftool_dataset::{Error, Row, TableWriter, Text};
use proftool_trace::{CollectiveKind, Direction, Link, LocationCoverage, LocationKind, Request, Wants};
use rustc_hash::FxHashMap;

use super::keys::Keys;
use super::spans::{Regions, Spans};
use crate::Report;
use crate::error::Result;
use crate::item::{Item, Value};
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
            fn new(root: &Path, stem: &str) -> Self {
                Self { $($field: TableWriter::new(root, $table, stem),)* }
            }

            fn row_counts(&self) -> Vec<(&'static str, u64)> {
                vec![$(($table, self.$field.rows()),)*]
            }

            fn finish(self, keeps_empty: bool, part: &mut Part) -> Result<(), Error> {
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

pub(super) fn write(
    job: &Job<'_>,
    keys: &Keys,
    locations: &[Selected],
    root: &Path,
    index: usize,
) -> Result<Written> {
    let mut writer = PartWriter {
        keys,
        tables: Tables::new(root, &format!("{}-{index:02}", keys.stem())),
        regions: Regions::new(job.definitions),
        counters: job.definitions.counters().iter().map(|counter| counter.name.as_str().into()).collect(),
        directions: words::DIRECTIONS.map(Text::from),
        stages: words::STAGES.map(Text::from),
        roles: words::ROLES.map(Text::from),
        kinds: CollectiveKind::ALL.iter().map(|kind| kind.name().into()).collect(),
    };
    let mut written = Written::default();
    for selected in locations {
        let (rank, kind) = (job.definitions[selected.0].rank, job.definitions[selected.0].kind);
        let location = keys.location(selected.0);
        let (spans, is_derived) = (Spans::new(rank, location), kind == LocationKind::Derived);
        let mut place = Place {
            rank,
            location,
            is_derived,
            spans,
            next_id: 0,
            instant: None,
            posted: FxHashMap::default(),
        };
        let before = writer.tables.row_counts();
        let (report, covered) =
            job.read(selected, Wants::ALL, |time, item| Ok(writer.add(&mut place, time, item)?))?;

        let table = if is_derived { &mut writer.tables.derived_spans } else { &mut writer.tables.spans };
        let late_spans = place.spans.finish(&mut writer.regions, table)?;
        let ranges = before.into_iter().zip(writer.tables.row_counts());
        let ranges = ranges.map(|((table, start), (_, end))| (table.into(), start..end));
        let rows = ranges.filter(|(_, range)| !range.is_empty()).collect();
        let problems = super::stored(&report.problems);
        written.part.locations.push(LocationEntry { location, rows, late_spans, problems });
        written.covered.push(covered);
        written.report = written.report.merged(report);
    }
    // A query fails on a table that has no file at all.
    writer.tables.finish(keys.shard == 0 && index == 0, &mut written.part)?;
    Ok(written)
}

struct PartWriter<'a> {
    keys: &'a Keys,
    tables: Tables,
    regions: Regions<'a>,
    counters: Vec<Text>,
    directions: [Text; 2],
    stages: [Text; 4],
    roles: [Text; 4],
    kinds: Vec<Text>,
}

/// How far one location has got.
struct Place {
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

impl PartWriter<'_> {
    #[inline]
    fn add(&mut self, place: &mut Place, time: i64, item: Item) -> Result<(), Error> {
        let Self { keys, tables, regions, .. } = self;
        let (rank, location, id, span) = (place.rank, place.location, place.next_id, place.spans.current());
        let (time_ns, instant) = (keys.time(time), place.instant.take());
        place.next_id += u64::from(!matches!(item, Item::Leave(_)));
        macro_rules! row {
            ($row:ident { $($fields:tt)* }) => { rows::$row { rank, location, id, span, time_ns, $($fields)* } };
        }
        match item {
            Item::Enter(region) => {
                place.spans.enter(id, time_ns, region, regions);
                Ok(())
            }
            Item::Leave(_) => {
                let table = if place.is_derived { &mut tables.derived_spans } else { &mut tables.spans };
                place.spans.leave(time_ns, regions, table)
            }
            Item::Instant(name) => {
                place.instant = Some(id);
                tables.instants.push(row!(Instant { name: regions.name(name) }))
            }
            Item::Reading(reading) => tables.readings.push(row!(Reading {
                counter: keys.counters[reading.counter.index()],
                name: self.counters[reading.counter.index()].clone(),
                value: reading.value
            })),
            Item::Message(message) => tables.messages.push(row!(Message {
                direction: self.directions[usize::from(message.direction == Direction::Receive)].clone(),
                peer: message.peer,
                communicator: message.communicator,
                tag: message.tag,
                bytes: message.bytes,
                request: message.request
            })),
            Item::Collective(collective) => tables.collectives.push(row!(Collective {
                arrival_ns: collective
                    .request
                    .and_then(|request| place.posted.remove(&request))
                    .unwrap_or(place.spans.current_start().unwrap_or(time_ns)),
                kind: self.kinds[collective.kind as usize].clone(),
                group_id: keys.groups[collective.group.index()],
                root: collective.root,
                bytes: collective.bytes,
                instance_key: collective.key,
                request: collective.request
            })),
            Item::Request(request) => {
                let [receive_posted, collective_posted, send_completed, cancelled] = &self.stages;
                let (stage, request) = match request {
                    Request::ReceivePosted(request) => (receive_posted, request),
                    Request::CollectivePosted(request) => {
                        place.posted.insert(request, place.spans.current_start().unwrap_or(time_ns));
                        (collective_posted, request)
                    }
                    Request::SendCompleted(request) => (send_completed, request),
                    Request::Cancelled(request) => (cancelled, request),
                    _ => return Err(unknown(request)),
                };
                tables.requests.push(row!(Request { stage: stage.clone(), request }))
            }
            Item::Link(link) => {
                let [launch, execution, flow_start, flow_end] = &self.roles;
                let (role, link) = match link {
                    Link::Launch(link) => (launch, link),
                    Link::Execution(link) => (execution, link),
                    Link::FlowStart(link) => (flow_start, link),
                    Link::FlowEnd(link) => (flow_end, link),
                    _ => return Err(unknown(link)),
                };
                tables.links.push(row!(Link { role: role.clone(), link }))
            }
            Item::Attribute((name, value)) => {
                place.instant = instant;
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
        }
    }
}

fn unknown(event: impl std::fmt::Debug) -> Error {
    Error::new(Path::new(""), format!("this version of the schema has no word for {event:?}"))
}
