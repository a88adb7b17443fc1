//! Puts the events of one host into a store.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use proftool_trace::{
    Collective, Group, Link, Location, LocationKind, RegionId, Step, Value as Attribute, Wants,
};
use rustc_hash::FxHashMap;

use super::devices::{Device, Devices, Hardware};
use super::fields::{Fields, Value};
use super::names::{Kind, Names};
use super::planes::{Heading, Plane, integer};
use super::programs::Programs;
use super::proto::{Event, StatValue, field};
use crate::meaning::Part;
use crate::problems::kinds;
use crate::store::{EARLIEST_EPOCH_NS, Meaning, Nesting, Span, Store, TrackId};

kinds! {
    UNDEFINED_EVENT = grave("undefined_event", "events have no name in their plane, and are left out", "copy the file again");
}

const PICOSECONDS_PER_NS: i64 = 1000;

/// The stats that say what an event is.
#[derive(Clone, Copy)]
enum Key {
    Correlation,
    Operation,
    Program,
    Device,
    Step,
    Copy,
    Operator,
}

const KEYS: [(&str, Key); 8] = [
    ("correlation_id", Key::Correlation),
    ("hlo_op", Key::Operation),
    ("program_id", Key::Program),
    ("device_ordinal", Key::Device),
    ("step_num", Key::Step),
    ("memcpy_details", Key::Copy),
    ("memset_details", Key::Copy),
    ("level 0", Key::Operator),
];

/// What a line holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Thread,
    Stream(Device),
    /// The steps of a TPU.
    Steps(Device),
    Derived,
}

struct Line {
    track: TrackId,
    content: Content,
    start_ns: i64,
}

pub(super) struct PlaneReader<'a> {
    names: Names<'a>,
    name: &'a str,
    store: &'a mut Store,
    devices: &'a mut Devices,
    keys: FxHashMap<i64, Key>,
    meanings: FxHashMap<(i64, Kind, Option<i64>), Meaning>,
    /// By program and operation.
    callers: FxHashMap<Option<i64>, FxHashMap<String, Rc<[RegionId]>>>,
}

impl<'a> PlaneReader<'a> {
    pub(super) fn new(
        name: &'a str,
        plane: &'a Plane,
        programs: &'a Programs,
        store: &'a mut Store,
        devices: &'a mut Devices,
    ) -> Self {
        let key = |(&id, name): (&i64, &String)| Some((id, KEYS.iter().find(|(known, _)| known == name)?.1));
        let (keys, (meanings, callers)) =
            (plane.stat_names.iter().filter_map(key).collect(), Default::default());
        Self { names: Names { plane, programs }, name, store, devices, keys, meanings, callers }
    }

    pub(super) fn read_line(&mut self, fields: &mut Fields, mut rest: Range<u64>) -> io::Result<()> {
        let (line, mut event) =
            (self.add_line(Heading::read(fields, rest.clone(), field::LINE_EVENT)?), Event::default());
        while let Some(field) = fields.next(&mut rest)? {
            if let (field::LINE_EVENT, Value::Bytes(at)) = field {
                prost::Message::clear(&mut event);
                fields.merge(at, &mut event)?;
                self.add_event(&line, &event);
            }
        }
        Ok(())
    }

    fn add_line(&mut self, Heading { id, name, timestamp_ns }: Heading) -> Line {
        let device = Device::of_plane(self.name);
        let content = match device {
            None if self.name.starts_with("/host:") => Content::Thread,
            Some(device) if device.hardware == Hardware::Gpu && name.starts_with("Stream #") => {
                Content::Stream(device)
            }
            Some(device) if device.hardware == Hardware::Tpu && name == "XLA Ops" => Content::Stream(device),
            Some(device) if device.hardware == Hardware::Tpu && name == "Steps" => Content::Steps(device),
            _ => Content::Derived,
        };
        let (kind, nesting) = match content {
            Content::Thread => (LocationKind::Thread, Nesting::Calls),
            Content::Stream(Device { hardware: Hardware::Gpu, .. }) => (LocationKind::Stream, Nesting::Flat),
            Content::Stream(_) => (LocationKind::Stream, Nesting::Concurrent),
            _ => (LocationKind::Derived, Nesting::Calls),
        };
        let name = if kind == LocationKind::Thread {
            name
        } else {
            format!("{}: {name}", self.name.trim_start_matches("/device:"))
        };
        let mut location = Location::new(name, kind, None);
        location.input_id = Some(id);
        location.device = device.filter(|_| kind == LocationKind::Stream).map(|device| device.number);
        let track = self.store.add_track(location, nesting);
        self.devices.add_track(track, device);
        // The schema calls it a time from the epoch, but writers count from the start of the capture.
        let start_ns = if timestamp_ns >= EARLIEST_EPOCH_NS {
            timestamp_ns - self.store.offset_ns
        } else {
            timestamp_ns
        };
        Line { track, content, start_ns }
    }

    #[inline]
    fn add_event(&mut self, line: &Line, event: &Event) {
        let plane = self.names.plane;
        let mut stats = [None; KEYS.len()];
        for stat in &event.stats {
            self.keys
                .get(&stat.metadata_id)
                .into_iter()
                .for_each(|&key| stats[key as usize] = stat.value.as_ref());
        }
        let (has, number) =
            (|key: Key| stats[key as usize].is_some(), |key: Key| stats[key as usize].and_then(integer));
        let cpu = number(Key::Device)
            .filter(|_| has(Key::Operation) && !has(Key::Correlation))
            .and_then(Device::cpu);
        let cpu = cpu.filter(|_| !self.is_control_flow(event));
        let (kind, device) = match line.content {
            Content::Thread if cpu.is_some() => (Kind::Operation, cpu),
            Content::Thread if has(Key::Correlation) => (Kind::Launch, None),
            Content::Thread if has(Key::Step) => (Kind::Step, None),
            Content::Thread => (Kind::Host, None),
            Content::Stream(device) if device.hardware == Hardware::Tpu => (Kind::Operation, Some(device)),
            Content::Stream(device) => (if has(Key::Copy) { Kind::Copy } else { Kind::Kernel }, Some(device)),
            Content::Steps(_) | Content::Derived => (Kind::Derived, None),
        };
        let program = number(Key::Program);
        let Some(meaning) = self.meaning(event, kind, program.filter(|_| kind == Kind::Operation)) else {
            return self.store.untimed_records += 1;
        };
        let time = |ps: i64| line.start_ns.saturating_add(ps.div_euclid(PICOSECONDS_PER_NS));
        let (start, end) =
            (time(event.offset_ps), time(event.offset_ps.saturating_add(event.duration_ps.max(0))));
        // The operations of a CPU move among the threads of a pool.
        let track = cpu
            .filter(|_| line.content == Content::Thread)
            .map_or(line.track, |cpu| self.devices.cpu_track(cpu, self.store));

        let texts = if self.store.wants(Wants::DETAILS) {
            Vec::from_iter(event.stats.iter().map(|it| plane.text(it.value.as_ref()?)))
        } else {
            Vec::new()
        };
        let attributes = Vec::from_iter(event.stats.iter().zip(&texts).filter_map(|(stat, text)| {
            let name = plane.stat_names.get(&stat.metadata_id).filter(|name| !name.starts_with('_'))?;
            Some(match (stat.value.as_ref()?, text) {
                (_, Some(text)) if name == "memcpy_details" => {
                    ("bytes", Attribute::Integer(copied_bytes(text)?))
                }
                (_, Some(text)) => (name.as_str(), Attribute::Text(text)),
                (&StatValue::Double(number), _) => (name.as_str(), Attribute::Float(number)),
                (value, _) => (name.as_str(), Attribute::Integer(integer(value)?)),
            })
        }));
        if kind == Kind::Host && event.duration_ps == 0 {
            return self.store.instant(track, start, meaning.region, &attributes);
        }

        let id = number(Key::Correlation).filter(|_| meaning.is_correlated).map(|id| id as u64);
        let link = id.map(if kind == Kind::Launch { Link::Launch } else { Link::Execution });
        // An operation of a TPU can be a loop with its body inside it, and a launch is inside its callers.
        let depth =
            if matches!(kind, Kind::Operation | Kind::Launch) && cpu.is_none() { u16::MAX - 1 } else { 0 };
        let mut span = Span {
            links: link.as_slice(),
            attributes: &attributes,
            depth,
            ..Span::new(meaning.region, start, end)
        };
        if let Some(device) = device {
            if let Part::Collective(kind) = meaning.part {
                span.collective = Some(Collective::new(kind, self.store.group(Group::new("", Vec::new()))));
            }
            self.devices.add_work(device, span.collective.is_some(), id);
        } else if let Some(id) = id.filter(|_| kind == Kind::Launch) {
            self.devices.add_launch(track, id);
            let operation = stats[Key::Operation as usize]
                .or(stats[Key::Operator as usize])
                .and_then(|value| plane.text(value));
            operation.into_iter().for_each(|operation| self.add_callers(track, &span, program, &operation));
        }
        let step =
            |number: i64| Some(Step { number: number.try_into().ok()?, rank: None, span: start..=end });
        match line.content {
            Content::Steps(device) => {
                self.devices.add_step(Some(device), self.step_number(event).and_then(step))
            }
            _ if kind == Kind::Step => self.devices.add_step(None, number(Key::Step).and_then(step)),
            _ => {}
        }
        self.store.span(track, &span);
    }

    /// Nothing for an event that has no time or no name.
    #[inline]
    fn meaning(&mut self, event: &Event, kind: Kind, program: Option<i64>) -> Option<Meaning> {
        if event.occurrences.is_some() {
            return None;
        }
        if let Some(&known) = self.meanings.get(&(event.metadata_id, kind, program)) {
            return Some(known);
        }
        let Some(metadata) = self.names.plane.events.get(&event.metadata_id) else {
            self.store
                .problems
                .add(UNDEFINED_EVENT, || format!("event {} of {}", event.metadata_id, self.name));
            return None;
        };
        let meaning = self.names.meaning(kind, metadata, program, self.store);
        self.meanings.insert((event.metadata_id, kind, program), meaning);
        Some(meaning)
    }

    /// On a CPU, such an operation ends as soon as its body moves to another thread. So it is the thread's, and the
    /// body is the device's.
    fn is_control_flow(&self, event: &Event) -> bool {
        let name = self.names.plane.events.get(&event.metadata_id).map_or(&[][..], |metadata| &metadata.name);
        matches!(name.split(|&byte| byte == b'.').next(), Some(b"while" | b"conditional" | b"call"))
    }

    fn step_number(&self, event: &Event) -> Option<i64> {
        str::from_utf8(&self.names.plane.events.get(&event.metadata_id)?.name)
            .ok()?
            .rsplit(' ')
            .next()?
            .parse()
            .ok()
    }

    /// Puts the operator and the source lines of a launch around it, where other profilers record them.
    fn add_callers(&mut self, track: TrackId, launch: &Span<'_>, program: Option<i64>, operation: &str) {
        let known = self.callers.entry(program).or_default();
        let callers = known.get(operation).cloned().unwrap_or_else(|| {
            let callers = self.names.callers(program, operation, self.store);
            known.insert(operation.into(), callers.clone());
            callers
        });
        for (&region, depth) in callers.iter().zip(1..) {
            self.store.implied_span(track, &Span { region, depth, ..*launch });
        }
    }
}

/// The details of a copy are like `kind:Unknown size:112 dest:4`.
fn copied_bytes(details: &str) -> Option<i64> {
    details.split(' ').find_map(|pair| pair.strip_prefix("size:")?.parse().ok())
}
