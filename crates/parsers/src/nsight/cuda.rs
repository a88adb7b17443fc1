//! The work of the devices, and the calls into CUDA that launch it and wait for it.

use proftool_trace::{Collective, EventWait, Group, Link, Location, LocationKind, Value, Wants};
use rusqlite::Row;
use rustc_hash::FxHashMap;

use super::call_chains::CallChains;
use super::reader::{Reader, Work};
use super::tables::{Process, number, process_of};
use crate::Error;
use crate::meaning::{Category, Part};
use crate::store::{Meaning, Nesting, Span, TrackId};

/// How the query of each table of device work begins.
const WORK: &str = "start end globalPid deviceId streamId correlationId";
/// With backtraces on, a second row of this class surrounds a call, and has its call chain.
const BACKTRACE: i64 = 67;
/// The values of `syncType`.
const EVENT_SYNC: i64 = 1;
const STREAM_WAITS_FOR_EVENT: i64 = 2;
const STREAM_SYNC: i64 = 3;

/// By process, device and stream.
pub(super) type Streams = FxHashMap<(Process, i64, i64), TrackId>;

impl Reader<'_> {
    pub(super) fn read_kernels(&mut self) -> Result<(), Error> {
        let (table, has_details) = ("CUPTI_ACTIVITY_KIND_KERNEL", self.store.wants(Wants::DETAILS));
        let details =
            if has_details { " gridX gridY gridZ blockX blockY blockZ registersPerThread" } else { "" };
        self.tables.each_of_numbers(table, &format!("{WORK} demangledName shortName{details}"), |row| {
            let name = number(row, 6).or_else(|| number(row, 7));
            let meaning = name.and_then(|name| self.meaning(Category::Kernel, name));
            if !has_details {
                return self.add_work(table, row, meaning, &[]);
            }
            let [grid, block] = [8, 11]
                .map(|first| format!("{:?}", [0, 1, 2].map(|axis| number(row, first + axis).unwrap_or(0))));
            let registers = Value::Integer(number(row, 14).unwrap_or(0));
            let details = [
                ("grid", Value::Text(&grid)),
                ("block", Value::Text(&block)),
                ("registers per thread", registers),
            ];
            self.add_work(table, row, meaning, &details);
        })
    }

    pub(super) fn read_copies_and_graphs(&mut self) -> Result<(), Error> {
        type Name = fn([Option<i64>; 3]) -> String;
        let kinds: [(&str, &str, Category, Name); 3] = [
            ("CUPTI_ACTIVITY_KIND_MEMCPY", "copyKind srcKind dstKind", Category::Copy, copy_name),
            ("CUPTI_ACTIVITY_KIND_MEMSET", "0", Category::Copy, |_| "Memset (Device)".into()),
            ("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "graphId", Category::Kernel, |[id, ..]| {
                format!("CUDA graph {}", id.unwrap_or(0))
            }),
        ];
        for (table, columns, category, name) in kinds {
            let mut meanings = FxHashMap::default();
            self.tables.each_of_numbers(table, &format!("{WORK} bytes {columns}"), |row| {
                let codes = [7, 8, 9].map(|column| number(row, column));
                let meaning = *meanings
                    .entry(codes)
                    .or_insert_with(|| Meaning::new(category, &name(codes), self.store));
                let bytes = number(row, 6).map(|bytes| ("bytes", Value::Integer(bytes)));
                self.add_work(table, row, Some(meaning), bytes.as_slice());
            })?;
        }
        Ok(())
    }

    #[inline]
    fn add_work(
        &mut self,
        table: &str,
        row: &[Option<i64>],
        meaning: Option<Meaning>,
        attributes: &[(&str, Value<'_>)],
    ) {
        let (Some(meaning), Some(start), Some(end), Some(process)) =
            (meaning, number(row, 0), number(row, 1), number(row, 2))
        else {
            return self.report_malformed(table);
        };
        let track =
            self.stream(process_of(process), number(row, 3).unwrap_or(0), number(row, 4).unwrap_or(0));
        let link = number(row, 5).map(|id| Link::Execution(id as u64));
        let mut span = Span { links: link.as_slice(), attributes, ..Span::new(meaning.region, start, end) };
        if let Part::Collective(kind) = meaning.part {
            span.collective = Some(Collective::new(kind, self.store.group(Group::new("", Vec::new()))));
        }
        self.last_time = self.last_time.max(end);
        self.store.span(track, &span);
    }

    #[inline]
    fn stream(&mut self, process: Process, device: i64, stream: i64) -> TrackId {
        *self.streams.entry((process, device, stream)).or_insert_with(|| {
            let mut location =
                Location::new(format!("GPU {device}: stream {stream}"), LocationKind::Stream, None);
            (location.device, location.input_id) = (device.try_into().ok(), stream.try_into().ok());
            let facts = self.processes.entry(process).or_default();
            facts.first_device = facts.first_device.into_iter().chain(location.device).min();
            let track = self.store.add_track(location, Nesting::Flat);
            facts.work = Work::Device;
            facts.tracks.push(track);
            track
        })
    }

    pub(super) fn read_runtime_calls(&mut self) -> Result<(), Error> {
        let (table, chains) = ("CUPTI_ACTIVITY_KIND_RUNTIME", CallChains::read(self)?);
        self.tables.each_of_numbers(
            table,
            "start end globalTid nameId correlationId eventClass callchainId",
            |row| {
                let Some((track, span, meaning)) = self.host_call(row, Category::Runtime, Work::Ranges)
                else {
                    return self.report_malformed(table);
                };
                for (&region, depth) in chains.frames(number(row, 6)).iter().zip(1..) {
                    self.store.implied_span(track, &Span { region, depth, ..span });
                }
                if number(row, 5) == Some(BACKTRACE) {
                    return self.store.count(track, span.start);
                }
                let link = number(row, 4).filter(|_| meaning.is_correlated).map(|id| Link::Launch(id as u64));
                self.store.span(track, &Span { links: link.as_slice(), depth: u16::MAX - 2, ..span });
            },
        )
    }

    /// Where the export does not say who recorded an event, the times tell what its waiters waited for.
    pub(super) fn read_synchronisations(&mut self) -> Result<(), Error> {
        if !self.store.wants(Wants::LINKS) {
            return Ok(());
        }
        let (columns, mut records) =
            ("globalPid eventId eventSyncId streamId correlationId", FxHashMap::default());
        let event = |row: &Row<'_>| Some((number(row, 0)?, number(row, 1)?, number(row, 2)?));
        let stream_and_call = |row: &Row<'_>| Some((number(row, 3)? as u64, number(row, 4)? as u64));
        self.tables.each("CUPTI_ACTIVITY_KIND_CUDA_EVENT", columns, |row| {
            records.extend(event(row).zip(stream_and_call(row)))
        })?;
        let wait = |row: &Row<'_>| {
            let (own_stream, call) = stream_and_call(row)?;
            let (waiter, &(stream, recorded_by)) = match number(row, 5)? {
                EVENT_SYNC => (None, records.get(&event(row)?)?),
                STREAM_WAITS_FOR_EVENT => (Some(own_stream), records.get(&event(row)?)?),
                STREAM_SYNC => (None, &(own_stream, call)),
                _ => return None,
            };
            Some(EventWait { waiter, call, time: number(row, 6)?..number(row, 7)?, stream, recorded_by })
        };
        self.tables.each(
            "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
            &format!("{columns} syncType start end"),
            |row| {
                if let Some(process) = number(row, 0).and_then(|id| self.processes.get_mut(&process_of(id))) {
                    process.event_waits.extend(wait(row));
                }
            },
        )
    }
}

/// As PyTorch's profiler names a copy, so that the two compare.
fn copy_name([kind, from, to]: [Option<i64>; 3]) -> String {
    let direction = match kind {
        Some(1 | 3 | 11) => "HtoD",
        Some(2 | 4 | 12) => "DtoH",
        Some(9) => "HtoH",
        Some(10) => "PtoP",
        _ => "DtoD",
    };
    let memory = |code| match code {
        _ if kind.is_some_and(|kind| kind > 10) => "Managed",
        Some(0) => "Pageable",
        Some(1) => "Pinned",
        Some(2 | 3 | 5) => "Device",
        Some(4 | 6) => "Managed",
        _ => "Unknown",
    };
    format!("Memcpy {direction} ({} -> {})", memory(from), memory(to))
}
