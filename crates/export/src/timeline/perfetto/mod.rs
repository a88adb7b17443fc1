//! Perfetto's protobuf. Each location is a packet sequence, with names interned on first use.

mod proto;
mod wire;

use std::io;

use proftool_trace::{CounterId, Reading, RegionId};
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tracks::{Track, Tracks};
use super::{Argument, Encoder, Key, Name, Slice};
use crate::job::Job;
use proto::*;
use wire::{Template, fixed, nested, number};

pub(crate) struct Perfetto<'a> {
    track: Track<'a>,
    /// What the next event is the first to use.
    news: Option<Box<InternedData>>,
    names: FxHashMap<Name, NameIds>,
    /// The packets, less their times, of an enter with no details and of a leave.
    enters: FxHashMap<RegionId, Template>,
    leave: Option<Template>,
    categories: Interner,
    argument_names: Interner,
    /// The id of each fixed key, or 0 until it is used.
    fixed_keys: [u64; Key::FIXED.len()],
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

fn describe(descriptor: TrackDescriptor, sequence: u32, flags: u64, out: &mut Vec<u8>) {
    nested(trace::PACKET, out, |out| {
        number(packet::TRUSTED_PACKET_SEQUENCE_ID, sequence.into(), out);
        number(packet::SEQUENCE_FLAGS, flags, out);
        nested(packet::TRACK_DESCRIPTOR, out, |out| out.extend(descriptor.encode_to_vec()));
    });
}

impl Perfetto<'_> {
    #[cold]
    fn intern(&mut self, name: Name) -> NameIds {
        let (text, category) = name.with_category(self.track.definitions);
        let news = self.news.get_or_insert_default();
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

    #[inline]
    fn key_id(&mut self, key: Key<'_>) -> u64 {
        let mut intern = || {
            let announce = |new| self.news.get_or_insert_default().debug_annotation_names.push(new);
            self.argument_names.id(key.text(), announce)
        };
        let Key::Fixed(at) = key else { return intern() };
        if self.fixed_keys[at] == 0 {
            self.fixed_keys[at] = intern();
        }
        self.fixed_keys[at]
    }

    /// `fill` adds the event's other fields.
    #[inline(always)]
    fn write_event(
        &mut self,
        time: Option<u64>,
        [kind, track]: [u64; 2],
        out: &mut Vec<u8>,
        fill: impl FnOnce(&mut Self, &mut Vec<u8>),
    ) {
        nested(trace::PACKET, out, |out| {
            if let Some(time) = time {
                number(packet::TIMESTAMP, time, out);
            }
            number(packet::TRUSTED_PACKET_SEQUENCE_ID, self.track.tid.into(), out);
            number(packet::SEQUENCE_FLAGS, SEQ_NEEDS_INCREMENTAL_STATE, out);
            nested(packet::TRACK_EVENT, out, |out| {
                number(event::TYPE, kind, out);
                number(event::TRACK_UUID, track, out);
                fill(self, out);
            });
            if self.news.is_some() {
                self.write_news(out);
            }
        });
    }

    #[cold]
    fn write_news(&mut self, out: &mut Vec<u8>) {
        let news = self.news.take().unwrap_or_default();
        nested(packet::INTERNED_DATA, out, |out| out.extend(news.encode_to_vec()));
    }

    /// This one may announce the name, and so cannot be the template.
    #[cold]
    fn first_enter(&mut self, time: u64, region: RegionId, out: &mut Vec<u8>) {
        let (slice, mut packet) = (Slice::plain(time, region), Vec::new());
        self.write_slice(Some(time), &slice, out);
        self.write_slice(None, &slice, &mut packet);
        self.enters.insert(region, Template::new(&packet));
    }

    #[cold]
    fn first_leave(&mut self, time: u64, out: &mut Vec<u8>) {
        let mut packet = Vec::new();
        self.write_event(None, [SLICE_END, self.track.tid.into()], &mut packet, |_, _| {});
        self.leave.insert(Template::new(&packet)).write(packet::TIMESTAMP, time, out);
    }

    fn write_slice(&mut self, time: Option<u64>, slice: &Slice<'_>, out: &mut Vec<u8>) {
        let ids = self.names.get(&slice.name).copied().unwrap_or_else(|| self.intern(slice.name));
        let kind = if slice.is_instant { INSTANT } else { SLICE_BEGIN };
        self.write_event(time, [kind, self.track.tid.into()], out, |this, out| {
            number(event::NAME_IID, ids.name, out);
            number(event::CATEGORY_IIDS, ids.category, out);
            if ids.source_location != 0 {
                number(event::SOURCE_LOCATION_IID, ids.source_location, out);
            }
            this.write_details(slice, out);
        });
    }

    fn write_details(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) {
        for &(key, value) in slice.arguments {
            nested(event::DEBUG_ANNOTATIONS, out, |out| {
                number(annotation::NAME_IID, self.key_id(key), out);
                match value {
                    Argument::Integer(value) => number(annotation::INT_VALUE, value.cast_unsigned(), out),
                    Argument::Float(value) => fixed(annotation::DOUBLE_VALUE, value.to_bits(), out),
                    Argument::Text(text) => {
                        nested(annotation::STRING_VALUE, out, |out| out.extend(text.as_bytes()))
                    }
                }
            });
        }
        for mark in slice.marks {
            fixed(if mark.is_head { event::TERMINATING_FLOW_IDS } else { event::FLOW_IDS }, mark.id, out);
        }
    }
}

impl<'a> Encoder<'a> for Perfetto<'a> {
    const IS_READ_BACK: bool = false;

    fn header(_: &Job<'_>, tracks: &Tracks<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        for (pid, _, process_name) in tracks.processes() {
            let process = Some(ProcessDescriptor { pid, process_name });
            describe(TrackDescriptor { uuid: pid.into(), process, ..Default::default() }, 1, 0, out);
        }
        Ok(())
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
        describe(descriptor, tid, SEQ_INCREMENTAL_STATE_CLEARED, out);
        Ok(Self {
            track,
            news: None,
            names: FxHashMap::default(),
            enters: FxHashMap::default(),
            leave: None,
            categories: Interner::default(),
            argument_names: Interner::default(),
            fixed_keys: Default::default(),
            counters: FxHashSet::default(),
        })
    }

    #[inline]
    fn enter(&mut self, time: u64, region: RegionId, out: &mut Vec<u8>) -> io::Result<()> {
        match self.enters.get(&region) {
            Some(template) => template.write(packet::TIMESTAMP, time, out),
            None => self.first_enter(time, region, out),
        }
        Ok(())
    }

    fn slice(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        self.write_slice(Some(slice.time), slice, out);
        Ok(())
    }

    #[inline]
    fn leave(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        match &self.leave {
            Some(template) => template.write(packet::TIMESTAMP, time, out),
            None => self.first_leave(time, out),
        }
        Ok(())
    }

    fn reading(&mut self, time: u64, reading: Reading, out: &mut Vec<u8>) -> io::Result<()> {
        let Track { definitions, location, pid, tid, has_siblings, .. } = self.track;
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
            describe(descriptor, tid, 0, out);
        }
        self.write_event(Some(time), [COUNTER, uuid], out, |_, out| {
            fixed(event::DOUBLE_COUNTER_VALUE, reading.value.to_bits(), out);
        });
        Ok(())
    }
}
