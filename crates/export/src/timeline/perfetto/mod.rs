//! Perfetto's protobuf. Each location is a packet sequence, with names interned on first use.

mod proto;

use std::io;

use proftool_trace::{CounterId, Reading};
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tracks::{Track, Tracks};
use super::{Argument, Encoder, Name, Slice};
use proto::*;

/// The key of `Trace.packet`: field 1, with a length.
const PACKET_KEY: u8 = 0x0A;

pub(crate) struct Perfetto<'a> {
    track: Track<'a>,
    /// Used again for every event, with the room of its lists.
    packet: TracePacket,
    names: FxHashMap<Name, NameIds>,
    categories: Interner,
    argument_names: Interner,
    counters: FxHashSet<CounterId>,
}

#[derive(Clone, Copy, Default)]
struct NameIds {
    name: u64,
    category: u64,
    source_location: u64,
}

#[derive(Default)]
struct Interner(FxHashMap<Box<str>, u64>);

impl Interner {
    #[inline]
    fn id(&mut self, name: &str, announce: impl FnOnce(InternedName)) -> u64 {
        self.0.get(name).copied().unwrap_or_else(|| {
            let iid = self.0.len() as u64 + 1;
            self.0.insert(name.into(), iid);
            announce(InternedName { iid, name: name.into() });
            iid
        })
    }
}

fn write_packet(packet: &TracePacket, out: &mut Vec<u8>) -> io::Result<()> {
    out.push(PACKET_KEY);
    Ok(packet.encode_length_delimited(out)?)
}

fn describe(descriptor: TrackDescriptor, sequence: u32, flags: u32, out: &mut Vec<u8>) -> io::Result<()> {
    let packet = TracePacket {
        trusted_packet_sequence_id: sequence,
        sequence_flags: flags,
        track_descriptor: Some(Box::new(descriptor)),
        ..Default::default()
    };
    write_packet(&packet, out)
}

impl Perfetto<'_> {
    #[cold]
    fn intern(&mut self, name: Name) -> NameIds {
        let (text, category) = name.with_category(self.track.definitions);
        let news = self.packet.interned_data.get_or_insert_default();
        let iid = self.names.len() as u64 + 1;
        news.event_names.push(InternedName { iid, name: text.into() });
        let category = self.categories.id(category, |new| news.event_categories.push(new));
        let mut ids = NameIds { name: iid, category, source_location: 0 };
        if let Name::Region(region) = name
            && let region = &self.track.definitions[region]
            && let Some(file_name) = region.file.clone()
        {
            news.source_locations.push(SourceLocation { iid, file_name, line_number: region.line });
            ids.source_location = iid;
        }
        self.names.insert(name, ids);
        ids
    }

    /// Writes the event in `packet`, and empties it.
    #[inline]
    fn write_event(&mut self, time: u64, kind: i32, track: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let event = self.packet.track_event.get_or_insert_default();
        (event.r#type, event.track_uuid, self.packet.timestamp) = (kind, track, Some(time));
        write_packet(&self.packet, out)?;
        self.packet.interned_data = None;
        self.packet.track_event.iter_mut().for_each(|event| event.clear());
        Ok(())
    }
}

impl<'a> Encoder<'a> for Perfetto<'a> {
    const FOOTER: &'static str = "";

    fn header(tracks: &Tracks<'_>, _: Option<i64>, out: &mut Vec<u8>) -> io::Result<()> {
        tracks.processes().try_for_each(|(pid, _, process_name)| {
            let process = Some(ProcessDescriptor { pid, process_name });
            describe(TrackDescriptor { uuid: pid.into(), process, ..Default::default() }, 1, 0, out)
        })
    }

    fn begin(track: Track<'a>, out: &mut Vec<u8>) -> io::Result<Self> {
        let Track { pid, tid, location, .. } = track;
        let descriptor = TrackDescriptor {
            uuid: tid.into(),
            parent_uuid: pid.into(),
            name: location.name.clone(),
            thread: Some(ThreadDescriptor { pid, tid, thread_name: location.name.clone() }),
            ..Default::default()
        };
        describe(descriptor, tid, SEQ_INCREMENTAL_STATE_CLEARED, out)?;
        Ok(Self {
            track,
            packet: TracePacket {
                trusted_packet_sequence_id: tid,
                sequence_flags: SEQ_NEEDS_INCREMENTAL_STATE,
                ..Default::default()
            },
            names: FxHashMap::default(),
            categories: Interner::default(),
            argument_names: Interner::default(),
            counters: FxHashSet::default(),
        })
    }

    #[inline]
    fn slice(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let ids = self.names.get(&slice.name).copied().unwrap_or_else(|| self.intern(slice.name));
        let TracePacket { track_event, interned_data, .. } = &mut self.packet;
        let event = track_event.get_or_insert_default();
        (event.name_iid, event.category_iid) = (ids.name, ids.category);
        event.source_location_iid = ids.source_location;
        for &(name, value) in slice.arguments {
            let announce = |new| interned_data.get_or_insert_default().debug_annotation_names.push(new);
            let name_iid = self.argument_names.id(name, announce);
            let mut annotation = DebugAnnotation { name_iid, ..Default::default() };
            match value {
                Argument::Integer(number) => annotation.int_value = Some(number),
                Argument::Float(number) => annotation.double_value = Some(number),
                Argument::Text(text) => annotation.string_value = Some(text.into()),
            }
            event.debug_annotations.push(annotation);
        }
        for mark in slice.marks {
            if mark.is_head { &mut event.terminating_flow_ids } else { &mut event.flow_ids }.push(mark.id);
        }
        let kind = if slice.is_instant { INSTANT } else { SLICE_BEGIN };
        self.write_event(slice.time, kind, self.track.tid.into(), out)
    }

    #[inline]
    fn leave(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        self.write_event(time, SLICE_END, self.track.tid.into(), out)
    }

    fn reading(&mut self, time: u64, reading: Reading, out: &mut Vec<u8>) -> io::Result<()> {
        let Track { definitions, location, pid, tid, has_siblings } = self.track;
        let uuid = (reading.counter.index() as u64 + 1) << 32 | u64::from(tid);
        if self.counters.insert(reading.counter) {
            let counter = &definitions[reading.counter];
            let owner = if has_siblings { format!(" ({})", location.name) } else { String::new() };
            let descriptor = TrackDescriptor {
                uuid,
                parent_uuid: pid.into(),
                name: format!("{}{owner}", counter.name),
                counter: Some(CounterDescriptor { unit_name: counter.unit.clone() }),
                ..Default::default()
            };
            describe(descriptor, tid, 0, out)?;
        }
        self.packet.track_event.get_or_insert_default().double_counter_value = Some(reading.value);
        self.write_event(time, COUNTER, uuid, out)
    }
}
