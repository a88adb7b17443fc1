//! A trace in memory, and a listing of any trace.

use std::path::Path;

use proftool_export::{Format, Options, Report, export};
use proftool_trace::*;

#[derive(Clone, Copy)]
pub(crate) enum Act {
    Enter(&'static str),
    Leave(&'static str),
    Instant(&'static str),
    Reading(f64),
    Message(Message),
    Request(Request),
    Collective(Collective),
    Link(Link),
    Attribute(&'static str, Value<'static>),
}

pub(crate) struct Script {
    pub(crate) definitions: Definitions,
    acts: Vec<Vec<(i64, Act)>>,
}

impl Script {
    /// It has one counter, and one group of the ranks 0 and 1.
    pub(crate) fn new() -> Self {
        let mut definitions = Definitions::new("script");
        definitions.add_counter(Counter::new("cycles", CounterKind::Total));
        definitions.add_group(Group::new("world", vec![0, 1]));
        definitions.has_peer_ranks = true;
        Self { definitions, acts: Vec::new() }
    }

    pub(crate) fn with(mut self, rank: u32, kind: LocationKind, acts: Vec<(i64, Act)>) -> Self {
        for (_, act) in &acts {
            if let Act::Enter(name) | Act::Instant(name) = *act {
                self.definitions.add_region(Region::new(name, RegionKind::ALL[name.len() % 7]));
            }
        }
        let mut location = Location::new(format!("{} of {rank}", kind.name()), kind, Some(rank));
        location.size = acts.len() as u64;
        self.definitions.add_location(location);
        self.acts.push(acts);
        self
    }

    pub(crate) fn write(&self, path: &Path, options: &Options) -> Report {
        export(self, Format::of(path).unwrap(), path, options, &|_, _| {}).unwrap()
    }
}

impl Source for Script {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        let regions = self.definitions.regions();
        let region =
            |name| RegionId::from_index(regions.iter().position(|region| region.name == name).unwrap());
        let mut acts = self.acts[location.index()].iter();
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            for &(time, act) in acts.by_ref().take(1000) {
                sink.record(time);
                match act {
                    Act::Enter(name) => sink.enter(region(name)),
                    Act::Leave(name) => sink.leave(region(name)),
                    Act::Instant(name) => sink.instant(region(name)),
                    Act::Reading(value) => sink.reading(CounterId::from_index(0), value),
                    Act::Message(message) => sink.message(message),
                    Act::Request(request) => sink.request(request),
                    Act::Collective(collective) => sink.collective(collective),
                    Act::Link(link) => sink.link(link),
                    Act::Attribute(name, value) => sink.attribute(name, value),
                }
            }
            Ok(if acts.len() == 0 { Flow::Finished } else { Flow::More })
        }))
    }
}

/// Every location and event, with names in place of the ids of regions.
pub(crate) fn listing(source: &dyn Source) -> Result<Vec<String>, Error> {
    let (definitions, mut lines) = (source.definitions(), Vec::new());
    for (id, window) in Selection::default().resolve(definitions)? {
        let (covered, problems) = read_location(source, id, window, Wants::ALL, &|_| {}, |batch| {
            lines.extend(batch.events().iter().map(|&Event { time, kind }| match kind {
                EventKind::Enter(region) => format!("{time} enter {:?}", definitions[region].name),
                EventKind::Leave(region) => format!("{time} leave {:?}", definitions[region].name),
                EventKind::Instant(region) => format!("{time} instant {:?}", definitions[region]),
                EventKind::Reading(index) => format!("{time} {:?}", batch.readings()[index as usize]),
                EventKind::Message(index) => format!("{time} {:?}", batch.messages()[index as usize]),
                EventKind::Request(index) => format!("{time} {:?}", batch.requests()[index as usize]),
                EventKind::Collective(index) => format!("{time} {:?}", batch.collectives()[index as usize]),
                EventKind::Link(index) => format!("{time} {:?}", batch.links()[index as usize]),
                EventKind::Attribute(index) => format!("{time} {:?}", batch.attribute(index)),
                other => panic!("the listing does not know {other:?}"),
            }));
            Ok::<(), Error>(())
        })?;
        let Location { name, kind, rank, .. } = &definitions[id];
        // A stored file keeps the advice of the release that wrote it.
        let problems =
            Vec::from_iter(problems.iter().map(|it| (it.kind.name, it.kind.meaning, it.count, &it.places)));
        lines.push(format!("{name} {kind:?} {rank:?} {} {:?} {problems:?}", covered.records, covered.span));
    }
    Ok(lines)
}

/// Numbers below a bound, from a seed.
pub(crate) fn random(seed: u64) -> impl FnMut(usize) -> usize {
    let mut state = seed;
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    }
}

/// Events of every kind, many at one time, with some calls left open at the end.
pub(crate) fn jumble(seed: u64, count: usize) -> Vec<(i64, Act)> {
    const NAMES: [&str; 4] = ["main", "", "a;\"b\"\n<c>\0", "核"];
    let (mut below, mut time, mut open) = (random(seed), -500, Vec::new());
    let mut act = |_| {
        time += [0, 0, 1, 7000][below(4)];
        let id = [0, 7, u64::MAX][below(3)];
        let request = [None, Some(id)][below(2)];
        let act = match below(40) {
            0 => Act::Instant(NAMES[below(4)]),
            1 => Act::Reading([0.5, f64::NAN, -1e300][below(3)]),
            2 => {
                let direction = [Direction::Send, Direction::Receive][below(2)];
                let mut message =
                    Message::new(direction, [None, Some(0), Some(1)][below(3)], 3, id as u32, id);
                message.request = request;
                Act::Message(message)
            }
            3 => {
                let mut collective = Collective::new(CollectiveKind::ALL[below(12)], GroupId::from_index(0));
                (collective.root, collective.bytes) = ([None, Some(1)][below(2)], id);
                (collective.key, collective.request) = ([None, Some(id)][below(2)], request);
                Act::Collective(collective)
            }
            4 => Act::Request([
                Request::ReceivePosted,
                Request::CollectivePosted,
                Request::SendCompleted,
                Request::Cancelled,
            ][below(4)](id)),
            5 => Act::Link([Link::Launch, Link::Execution, Link::FlowStart, Link::FlowEnd][below(4)](id)),
            6 => {
                let values =
                    [Value::Integer(i64::MIN), Value::Float(f64::INFINITY), Value::Text(NAMES[below(4)])];
                Act::Attribute(NAMES[below(4)], values[below(3)])
            }
            _ if open.len() < 2 || (open.len() < 9 && below(2) == 0) => {
                open.push(NAMES[below(4)]);
                Act::Enter(open[open.len() - 1])
            }
            _ => Act::Leave(open.pop().unwrap()),
        };
        (time, act)
    };
    (0..count).map(&mut act).collect()
}
