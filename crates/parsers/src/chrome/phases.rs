//! What each phase of event adds to the store.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use proftool_trace::{Counter, CounterKind, Link, RegionKind, Value, Wants};

use super::annex::annexed;
use super::category;
use super::collectives;
use super::json::{Event, decode, identifier, leading_integer, members, text, unquote};
use super::problems::MISSING_DURATION;
use super::reader::{Names, Place, Reader, StepMark};
use super::roles::{Purpose, Role};
use super::tracks::{ASYNC_SPANS, COUNTERS, Known};
use crate::meaning::{Category, Part, Side, is_runtime_call};
use crate::store::Meaning;
use crate::store::{Span, Store};

/// Matches TensorFlow's `correlation_id` too.
static CORRELATION: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"correlation"));
/// The key under which a thread's `B` and `E` events pair up.
const THREAD_STACK: u64 = 0;

impl Reader<'_> {
    #[inline]
    pub(super) fn add_span(&mut self, event: &Event, start: i64, bytes: &[u8]) {
        let mut thread = self.tracks.thread(event, event.tid.0, bytes);
        let (name, args) = (event.name.of(bytes), event.args.of(bytes));
        let category = match category::of_event(event.category.of(bytes)) {
            Category::Unknown => self.category_by_process(&mut thread, name, args),
            Category::Operator => {
                self.tracks.framework_pid = Some(event.pid.0);
                self.options.add_operator(args);
                Category::Operator
            }
            Category::Derived
                if event.category.of(bytes) == b"cuda_sync" && self.store.wants(Wants::LINKS) =>
            {
                let wait = super::event_waits::read(name, args, start..event.end.unwrap_or(start));
                self.event_waits.extend(wait.map(|wait| (thread, wait)));
                Category::Derived
            }
            category => category,
        };
        let names = self.meanings.entry(category).or_default();
        let meaning = look_up(names, event, bytes, &self.place, self.store, |name, store| {
            Meaning::new(category, name, store)
        });
        if event.phase == b'X' && event.end.is_none() {
            self.place.report(self.store, MISSING_DURATION, event);
        }
        let mut span = Span::new(meaning.region, start, event.end.unwrap_or(start));

        let link = if meaning.side == Side::Host { Link::Launch } else { Link::Execution };
        let link = if meaning.is_correlated { correlation(args).map(link) } else { None };
        self.has_correlations |= link.is_some();
        match link {
            Some(Link::Launch(id)) if meaning.launches_kernel => self.launches.add_launch(id, start),
            Some(Link::Execution(id)) => self.launches.add_work(id, span.end),
            _ => {}
        }
        span.links = link.as_slice();
        // The number of a step is not in its region's name, so a viewer gets it as an argument.
        let mut step = None;
        match meaning.part {
            Part::None => {}
            _ if self.export.is_some() => {}
            Part::Step(number) if event.phase == b'X' => {
                self.steps.push(StepMark { thread, number, start, end: span.end });
                step = number.try_into().ok().map(|number| ("step", Value::Integer(number)));
            }
            Part::Step(_) => {}
            part => collectives::describe(&mut span, part, name, args, self.store),
        }
        let track = self.tracks.span_track(thread, meaning.side, self.store);
        let links;
        if let Some(annex) = self.annex_of(event, bytes) {
            links = self.add_later_links(track, start, &annex);
            span = annexed(span, &annex, &links);
        }
        with_attributes(args, self.store, |store, attributes| match event.phase {
            b'X' if step.is_some() => {
                store.span(track, &Span { attributes: &[attributes, step.as_slice()].concat(), ..span })
            }
            b'X' => store.span(track, &Span { attributes, ..span }),
            _ => store.begin(track, THREAD_STACK, &Span { attributes, ..span }),
        });
        if event.phase == b'B' {
            self.tracks.threads[thread].begun.push(track);
        }
    }

    fn category_by_process(&mut self, thread: &mut usize, name: &[u8], args: &[u8]) -> Category {
        let Known { role, purpose } = self.tracks.judge(*thread);
        let own = &mut self.tracks.threads[*thread];
        let has = |key: &str| memchr::memmem::find(args, key.as_bytes()).is_some();
        match role {
            Role::Cann => {
                *thread = self.tracks.framework_thread(*thread);
                Category::Cann
            }
            Role::Hccl if name.starts_with(b"hcom_") || purpose == Purpose::Collectives => Category::Hccl,
            Role::Hccl if purpose == Purpose::Plane || has("\"task type\"") => Category::Derived,
            Role::Derived => Category::Derived,
            Role::TensorFlowDevice if purpose == Purpose::Steps => Category::Iteration,
            Role::TensorFlowDevice if has("\"hlo_category\"") => category::of_xla_operation(args),
            Role::TensorFlowDevice => Category::Kernel,
            Role::TensorFlowHost if has("\"correlation_id\"") => {
                if is_runtime_call(name) {
                    Category::Runtime
                } else {
                    Category::Launch
                }
            }
            Role::AscendHardware | Role::Unknown if has("\"Task Type\"") => {
                let task_type = members(args).find(|(key, _)| key == b"Task Type").unwrap_or_default().1;
                let category = category::of_task(unquote(task_type), name);
                own.has_kernels |= category == Category::Kernel;
                own.has_notifications |=
                    name.get(..6).is_some_and(|word| word.eq_ignore_ascii_case(b"notify"));
                category
            }
            Role::AscendHardware if purpose == Purpose::StepTrace => Category::Derived,
            Role::AscendHardware => Category::Kernel,
            Role::Unknown if name.starts_with(b"hcom_") => Category::Hccl,
            _ => Category::Unknown,
        }
    }

    pub(super) fn add_end(&mut self, event: &Event, time: i64, bytes: &[u8]) {
        let thread = self.tracks.thread(event, event.tid.0, bytes);
        let track = self.tracks.threads[thread].begun.pop();
        let track = track.unwrap_or_else(|| self.tracks.point_track(thread, self.store));
        with_attributes(event.args.of(bytes), self.store, |store, attributes| {
            store.end(track, THREAD_STACK, time, None, attributes);
        });
    }

    pub(super) fn add_async(&mut self, event: &Event, time: i64, bytes: &[u8]) {
        let thread = self.tracks.thread(event, ASYNC_SPANS, bytes);
        // Clang's show which source file its one thread was working on.
        let side = if self.is_clang { Side::Derived } else { Side::Host };
        let track = self.tracks.span_track(thread, side, self.store);
        let names = self.meanings.entry(Category::Unknown).or_default();
        let make = |name: &str, store: &mut Store| Meaning::new(Category::Unknown, name, store);
        let region = look_up(names, event, bytes, &self.place, self.store, make).region;
        let key = scoped_id(event, bytes);
        with_attributes(event.args.of(bytes), self.store, |store, attributes| match event.phase {
            b'b' | b'S' => store.begin(track, key, &Span { attributes, ..Span::new(region, time, time) }),
            _ => store.end(track, key, time, Some(region), attributes),
        });
    }

    #[inline]
    pub(super) fn add_flow(&mut self, event: &Event, time: i64, bytes: &[u8]) {
        let mut thread = self.tracks.thread(event, event.tid.0, bytes);
        if self.tracks.role(thread) == Role::Cann {
            thread = self.tracks.framework_thread(thread);
        }
        let is_launch = match event.category.of(bytes) {
            // These arrows only picture what the annex states.
            b"message" | b"launch" | b"flow" if self.export.is_some() => return self.count(thread, time),
            b"ac2g" | b"async" | b"async_gpu" | b"async_cpu_to_gpu" if self.has_correlations => {
                return self.count(thread, time);
            }
            b"ac2g" | b"async_gpu" | b"async_cpu_to_gpu" | b"async_npu" | b"launch" => true,
            // Under a framework, the arrow from its operator says more than that from the call into CANN.
            b"HostToDevice" => self.tracks.framework_pid.is_none(),
            _ => false,
        };
        let link = match (is_launch, event.phase) {
            (true, b's') => Link::Launch(identifier(event.id.of(bytes))),
            (true, _) => Link::Execution(identifier(event.id.of(bytes))),
            _ if !self.store.wants(Wants::LINKS) => return self.count(thread, time),
            (_, b's') => Link::FlowStart(scoped_id(event, bytes)),
            _ => Link::FlowEnd(scoped_id(event, bytes)),
        };
        let track = self.tracks.point_track(thread, self.store);
        self.store.link(track, time, link);
    }

    #[inline]
    fn count(&mut self, thread: usize, time: i64) {
        let track = self.tracks.any_track(thread, self.store);
        self.store.count(track, time);
    }

    pub(super) fn add_instant(&mut self, event: &Event, time: i64, bytes: &[u8]) {
        let tid = if matches!(event.phase, b'n' | b'T' | b'p') { ASYNC_SPANS } else { event.tid.0 };
        let thread = self.tracks.thread(event, tid, bytes);
        let track = self.tracks.point_track(thread, self.store);
        if let Some(annex) = self.annex_of(event, bytes) {
            return self.add_annexed_instant(track, time, annex, event, bytes);
        }
        self.has_pictured_communication |= matches!(event.category.of(bytes), b"message" | b"collective")
            && self.tracks.has_stated_kind(thread);
        let make = |name: &str, store: &mut Store| store.region(name, RegionKind::Annotation);
        let name = look_up(&mut self.instants, event, bytes, &self.place, self.store, make);
        with_attributes(event.args.of(bytes), self.store, |store, attributes| {
            store.instant(track, time, name, attributes)
        });
    }

    pub(super) fn add_readings(&mut self, event: &Event, time: i64, bytes: &[u8]) {
        let own = self.tracks.thread(event, event.tid.0, bytes);
        let thread =
            if self.tracks.has_stated_kind(own) { own } else { self.tracks.thread(event, COUNTERS, bytes) };
        let mut name =
            decode(event.name.of(bytes), |kind| self.place.report(self.store, kind, event)).into_owned();
        if !event.id.of(bytes).is_empty() {
            name = format!("{name} {}", text(event.id.of(bytes)));
        }
        let (stem, mut readings) = (name.len(), Vec::new());
        for (series, value) in members(event.args.of(bytes)) {
            let Ok(value) = text(value).parse::<f64>() else { continue };
            name.truncate(stem);
            if series != b"value" && series != name.as_bytes() {
                name.extend([" ", &*decode(series, |_| {})]);
            }
            let counter = self.counters.get(&name).copied().unwrap_or_else(|| {
                let counter = self.store.add_counter(Counter::new(&name, CounterKind::Level));
                *self.counters.entry(name.clone()).or_insert(counter)
            });
            readings.push((counter, value));
        }
        let track = self.tracks.point_track(thread, self.store);
        self.store.readings(track, time, &readings);
    }
}

/// What `make` gives for an event's name. It is called once for each name, as is the decoder.
#[inline]
fn look_up<T: Copy>(
    names: &mut Names<T>,
    event: &Event,
    bytes: &[u8],
    place: &Place,
    store: &mut Store,
    make: impl FnOnce(&str, &mut Store) -> T,
) -> T {
    let name = event.name.of(bytes);
    let (value, damage) = match names.get(name) {
        Some(known) => known,
        None => {
            let mut damage = Vec::new();
            let value = make(&decode(name, |kind| damage.push(kind)), store);
            &*names.entry(name.into()).or_insert((value, damage))
        }
    };
    damage.iter().for_each(|&kind| place.report(store, kind, event));
    *value
}

#[inline]
fn correlation(args: &[u8]) -> Option<u64> {
    let rest = &args[CORRELATION.find(args)? + CORRELATION.needle().len()..];
    let rest = rest.strip_prefix(b"_id").unwrap_or(rest).strip_prefix(b"\"")?.trim_ascii_start();
    leading_integer(rest.strip_prefix(b":")?).filter(|&id| id != 0)
}

/// An id holds within its category.
fn scoped_id(event: &Event, bytes: &[u8]) -> u64 {
    identifier(event.id.of(bytes)).wrapping_add(identifier(event.category.of(bytes)))
}

#[inline]
fn with_attributes(args: &[u8], store: &mut Store, add: impl FnOnce(&mut Store, &[(&str, Value<'_>)])) {
    if !store.wants(Wants::DETAILS) {
        return add(store, &[]);
    }
    let texts: Vec<(Cow<'_, str>, Cow<'_, str>, bool)> = members(args)
        .map(|(key, value)| (decode(key, |_| {}), text(value), value.starts_with(b"\"")))
        .collect();
    let attributes = texts.iter().map(|(key, text, is_string)| {
        // A whole number too large for an integer stays text, which keeps its digits.
        let float = || text.parse().ok().filter(|_| text.contains(['.', 'e', 'E'])).map(Value::Float);
        let number = || text.parse().ok().map(Value::Integer).or_else(float);
        (&**key, if *is_string { None } else { number() }.unwrap_or(Value::Text(text)))
    });
    add(store, &Vec::from_iter(attributes));
}
