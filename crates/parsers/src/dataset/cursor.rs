//! Merges the rows of one location, by id, back into its events.
//!
//! No row stands for a leave. Each row names the call around it, so the calls above that one have ended.

use std::ops::Range;

use proftool_annex::StoredProblem;
use proftool_dataset::rows::{self, Span, words};
use proftool_dataset::{Error, Row, TableReader};
use proftool_trace::{
    Collective, CollectiveKind, Direction, Flow, Link, Message, RegionId, Request, Sink, Value, Wants,
};

use super::definitions::named;
use super::source::Stored;

/// The id of the next row of a table that has no more.
const NONE: u64 = u64::MAX;

/// A row of a table of events.
trait Event: Row {
    /// Its id, the call around it and its time.
    fn place(&self) -> (u64, Option<u64>, i64);

    /// `None` if it refers to something that is not defined.
    fn replay(&self, calls: &mut Calls<'_>, sink: &mut Sink<'_>) -> Option<()>;
}

/// The rows of one table, whatever their type.
trait Lane {
    /// Replays the rows before the id `limit`, until the sink is full. Gives the id of the next row.
    fn replay(&mut self, limit: u64, calls: &mut Calls<'_>, sink: &mut Sink<'_>) -> Result<u64, Error>;
}

struct Rows<'a, R> {
    reader: TableReader<'a, R>,
    next: Option<R>,
}

impl<R: Event> Lane for Rows<'_, R> {
    fn replay(&mut self, limit: u64, calls: &mut Calls<'_>, sink: &mut Sink<'_>) -> Result<u64, Error> {
        while let Some(row) = &self.next {
            let (id, span, time) = row.place();
            if id >= limit || sink.is_full() {
                return Ok(id);
            }
            if calls.leave_down_to(span, sink).and_then(|()| calls.visit(time, row, sink)).is_none() {
                let (table, location) = (R::TABLE, calls.stored.entry.location);
                let cause =
                    format!("row {id} of location {location} in `{table}` refers to what is not there");
                return Err(calls.stored.shard.inconsistent(cause));
            }
            self.next = self.reader.next_row()?;
        }
        Ok(NONE)
    }
}

pub(super) struct Replay<'a> {
    /// Each with the id of its next row.
    lanes: Vec<(u64, Box<dyn Lane + 'a>)>,
    calls: Calls<'a>,
}

impl<'a> Replay<'a> {
    pub(super) fn start(stored: Stored<'a>, sink: &mut Sink<'_>) -> Result<Self, Error> {
        let mut replay = Self { lanes: Vec::new(), calls: Calls::new(stored) };
        for table in [Span::TABLE, rows::DERIVED_SPANS] {
            if let Some(&Range { start, end }) = stored.entry.rows.get(table) {
                let late = end.saturating_sub(stored.entry.late_spans).max(start);
                replay.add_rows::<Span>(table, start..late)?;
                replay.add_rows::<Span>(table, late..end)?;
            }
        }
        let wants = sink.wants();
        replay.add_table::<rows::Reading>(wants.contains(Wants::READINGS))?;
        replay.add_table::<rows::Message>(wants.contains(Wants::MESSAGES))?;
        replay.add_table::<rows::Request>(wants.contains(Wants::MESSAGES))?;
        replay.add_table::<rows::Collective>(wants.contains(Wants::MESSAGES))?;
        replay.add_table::<rows::Link>(wants.contains(Wants::LINKS))?;
        replay.add_table::<rows::Instant>(wants.contains(Wants::DETAILS))?;
        replay.add_table::<rows::Attribute>(wants.contains(Wants::DETAILS))?;
        sink.stored_problems(StoredProblem::restore(&stored.entry.problems));
        stored.row.start_ns.into_iter().for_each(|first| replay.calls.seek(first, sink));
        Ok(replay)
    }

    pub(super) fn fill(&mut self, sink: &mut Sink<'_>) -> Result<Flow, Error> {
        while !sink.is_full() {
            let (mut first, mut first_id, mut second_id) = (0, NONE, NONE);
            for (index, &(id, _)) in self.lanes.iter().enumerate() {
                second_id = second_id.min(id.max(first_id));
                if id < first_id {
                    (first, first_id) = (index, id);
                }
            }
            if first_id == NONE {
                self.calls.finish(sink);
                return Ok(Flow::Finished);
            }
            let (next_id, lane) = &mut self.lanes[first];
            *next_id = lane.replay(second_id.max(first_id + 1), &mut self.calls, sink)?;
        }
        sink.set_progress(
            self.lanes.iter().map(|(id, _)| *id).min().unwrap_or(0).min(self.calls.stored.size()),
        );
        Ok(Flow::More)
    }

    fn add_table<R: Event + 'a>(&mut self, is_wanted: bool) -> Result<(), Error> {
        let range = self.calls.stored.entry.rows.get(R::TABLE).filter(|_| is_wanted);
        range.map_or(Ok(()), |range| self.add_rows::<R>(R::TABLE, range.clone()))
    }

    fn add_rows<R: Event + 'a>(&mut self, table: &str, range: Range<u64>) -> Result<(), Error> {
        let Stored { shard, files, .. } = self.calls.stored;
        let file = files.iter().find(|file| file.entry().table == table);
        let file = file.ok_or_else(|| shard.inconsistent(format!("it lists no file of `{table}`")))?;
        let mut reader = file.rows::<R>(range)?;
        if let Some(row) = reader.next_row()? {
            self.lanes.push((row.place().0, Box::new(Rows { reader, next: Some(row) })));
        }
        Ok(())
    }
}

/// The open calls, and the time.
struct Calls<'a> {
    stored: Stored<'a>,
    /// The id, region and end of each.
    open: Vec<(u64, RegionId, i64)>,
    /// Only the number of the input's records is stored. They are spread evenly over the enters and
    /// leaves, so the count is exact for the whole location and an estimate for a stretch of it.
    records_per_edge: f64,
    edges: f64,
    counted: u64,
}

impl<'a> Calls<'a> {
    fn new(stored: Stored<'a>) -> Self {
        let spans =
            [Span::TABLE, rows::DERIVED_SPANS].iter().filter_map(|&table| stored.entry.rows.get(table));
        let spans: f64 = spans.map(|rows| rows.end.saturating_sub(rows.start) as f64).sum();
        let records_per_edge = stored.row.records as f64 / (2.0 * spans).max(1.0);
        Self { stored, open: Vec::new(), records_per_edge, edges: 0.0, counted: 0 }
    }

    #[inline]
    fn seek(&self, stored_time: i64, sink: &mut Sink<'_>) {
        sink.seek(self.stored.ids.time(stored_time));
    }

    #[inline]
    fn visit(&mut self, time: i64, row: &impl Event, sink: &mut Sink<'_>) -> Option<()> {
        self.seek(time, sink);
        row.replay(self, sink)
    }

    #[inline]
    fn count_edge(&mut self, sink: &mut Sink<'_>) {
        self.edges += 1.0;
        let due = ((self.edges * self.records_per_edge) as u64).min(self.stored.row.records);
        sink.count_records(due - self.counted);
        self.counted = due;
    }

    /// `None` if `span` is not open.
    #[inline]
    fn leave_down_to(&mut self, span: Option<u64>, sink: &mut Sink<'_>) -> Option<()> {
        while self.open.last().map(|&(id, ..)| id) != span {
            let (_, region, end) = self.open.pop()?;
            self.seek(end, sink);
            self.count_edge(sink);
            sink.leave(region);
        }
        Some(())
    }

    fn finish(&mut self, sink: &mut Sink<'_>) {
        self.leave_down_to(None, sink);
        self.stored.row.end_ns.into_iter().for_each(|last| self.seek(last, sink));
        sink.count_records(self.stored.row.records - self.counted);
    }
}

impl Event for Span {
    #[inline]
    fn place(&self) -> (u64, Option<u64>, i64) {
        (self.id, self.parent, self.start_ns)
    }

    #[inline]
    fn replay(&self, calls: &mut Calls<'_>, sink: &mut Sink<'_>) -> Option<()> {
        let region = *calls.stored.ids.regions.get(self.name.as_bytes())?;
        calls.open.push((self.id, region, self.start_ns.saturating_add_unsigned(self.duration_ns)));
        calls.count_edge(sink);
        sink.enter(region);
        Some(())
    }
}

macro_rules! events {
    ($($type:ident($row:ident, $ids:pat, $sink:ident) $replay:block)*) => {$(
        impl Event for rows::$type {
            fn place(&self) -> (u64, Option<u64>, i64) {
                (self.id, self.span, self.time_ns)
            }

            fn replay(&self, calls: &mut Calls<'_>, $sink: &mut Sink<'_>) -> Option<()> {
                let ($row, $ids) = (self, calls.stored.ids);
                $replay;
                Some(())
            }
        }
    )*};
}

events! {
    Reading(row, ids, sink) { sink.reading(*ids.counters.get(&row.counter)?, row.value) }
    Instant(row, ids, sink) { sink.instant(*ids.regions.get(row.name.as_bytes())?) }
    Message(row, _, sink) {
        let direction = [Direction::Send, Direction::Receive][words::position(&words::DIRECTIONS, &row.direction)?];
        let mut message = Message::new(direction, row.peer, row.communicator, row.tag, row.bytes);
        message.request = row.request;
        sink.message(message)
    }
    Request(row, _, sink) {
        let stages = [Request::ReceivePosted, Request::CollectivePosted, Request::SendCompleted, Request::Cancelled];
        sink.request(stages[words::position(&words::STAGES, &row.stage)?](row.request))
    }
    Collective(row, ids, sink) {
        let kind = named(CollectiveKind::ALL, CollectiveKind::name, &row.kind).unwrap_or(CollectiveKind::Other);
        let mut collective = Collective::new(kind, *ids.groups.get(&row.group_id)?);
        (collective.root, collective.bytes) = (row.root, row.bytes);
        (collective.key, collective.request) = (row.instance_key, row.request);
        sink.collective(collective)
    }
    Link(row, _, sink) {
        let roles = [Link::Launch, Link::Execution, Link::FlowStart, Link::FlowEnd];
        sink.link(roles[words::position(&words::ROLES, &row.role)?](row.link))
    }
    Attribute(row, _, sink) {
        let value = match (row.integer_value, row.float_value, &row.text_value) {
            (Some(number), ..) => Value::Integer(number),
            (_, Some(number), _) => Value::Float(number),
            (.., text) => Value::Text(str::from_utf8(text.as_ref()?.as_bytes()).ok()?),
        };
        sink.attribute(str::from_utf8(row.name.as_bytes()).ok()?, value)
    }
}
