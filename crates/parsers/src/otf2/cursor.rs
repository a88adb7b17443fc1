//! Turns one location's OTF2 events into the trace model's.

use std::ops::ControlFlow;

use proftool_otf2::{self as otf2, Event, Events, LocationRef, MetricRef, MetricValue, def};
use proftool_trace::{Cursor, Error, Flow, RegionId, Sink, Wants};

use super::communication::Communication;
use super::lookup::Lookup;
use super::{Otf2Source, details, problems};
use crate::problems::UNREADABLE_ANNEX;

/// About one batch. Counting records is cheaper than asking the sink after each.
const RECORDS_PER_FILL: u64 = 1024;
/// Ticks have no sign, so a time below zero reads as this or more.
const WRAPPED_TICKS: u64 = 1 << 63;

pub(super) struct Otf2Cursor<'a> {
    events: Events,
    translator: Translator<'a>,
    /// The events that the definition promises and that were not read yet, unless damage explains them.
    events_due: Option<u64>,
}

impl<'a> Otf2Cursor<'a> {
    pub(super) fn new(source: &'a Otf2Source, location: &def::Location, events: Events) -> Self {
        let communication = Communication::new(source, location.id);
        let translator = Translator { source, location: location.id, communication };
        Self { events, translator, events_due: Some(location.event_count).filter(|&count| count != u64::MAX) }
    }

    #[cold]
    fn report(&mut self, error: &otf2::Error, sink: &mut Sink<'_>) {
        let place = self.translator.source.with_owner(error, self.translator.location);
        let since = sink.now().map(|ns| format!(" after {:.6} s", ns as f64 / 1e9)).unwrap_or_default();
        sink.problem(problems::of_error(error), || place + &since);
        sink.end_open_regions();
        self.events_due = None;
    }
}

impl Cursor for Otf2Cursor<'_> {
    fn fill(&mut self, sink: &mut Sink<'_>) -> Result<Flow, Error> {
        let translation = &self.translator.source.translation;
        let mut count = 0;
        let translator = &mut self.translator;
        let read = self.events.try_for_each(
            #[inline(always)]
            |record| {
                if record.time < WRAPPED_TICKS || !translator.record_if_wrapped(record.time, sink) {
                    sink.record(translation.clock.ns(record.time));
                }
                match record.event {
                    Event::Enter { region } | Event::Leave { region } => {
                        let region = translator.region(&translation.regions, region.0, sink);
                        sink.enter_or_leave(matches!(record.event, Event::Enter { .. }), region);
                        if translator.communication.is_in_team() || !record.attributes.is_empty() {
                            translator.annotate(
                                matches!(record.event, Event::Enter { .. }),
                                region,
                                record.attributes,
                                sink,
                            );
                        }
                    }
                    ref other => translator.add(other, record.attributes, sink),
                }
                count += 1;
                if count == RECORDS_PER_FILL { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        );
        let flow = match read {
            Ok(ControlFlow::Continue(())) => Flow::Finished,
            Ok(ControlFlow::Break(())) => Flow::More,
            Err(error) => {
                self.report(&error, sink);
                Flow::More
            }
        };
        self.events_due = self.events_due.map(|due| due.saturating_sub(count));
        if let (Flow::Finished, Some(missing @ 1..)) = (flow, self.events_due) {
            let archive = &self.translator.source.archive;
            let file = archive.event_file(self.translator.location);
            sink.problem(problems::of_shortfall(archive), || {
                format!("{} has {missing} fewer", file.display())
            });
        }
        sink.set_progress(self.events.offset());
        Ok(flow)
    }
}

struct Translator<'a> {
    source: &'a Otf2Source,
    location: LocationRef,
    communication: Communication<'a>,
}

impl Translator<'_> {
    #[inline(always)]
    fn region(&self, lookup: &Lookup<RegionId>, id: u32, sink: &mut Sink<'_>) -> RegionId {
        lookup.get(id).copied().unwrap_or_else(|| {
            sink.problem_here(problems::UNDEFINED_REGION, || format!("id {id}"));
            self.source.translation.undefined_region
        })
    }

    /// Counts a record at the time of the one before it, unless the trace's clock really begins so late.
    #[cold]
    fn record_if_wrapped(&self, ticks: u64, sink: &mut Sink<'_>) -> bool {
        if self.source.records.clock().is_some_and(|clock| clock.global_offset >= WRAPPED_TICKS) {
            return false;
        }
        sink.record(sink.now().unwrap_or(0));
        sink.problem_here(problems::WRAPPED_TIME, || format!("tick {}", ticks as i64));
        true
    }

    #[inline(never)]
    fn annotate(
        &self,
        is_enter: bool,
        region: RegionId,
        attributes: &[otf2::Attribute],
        sink: &mut Sink<'_>,
    ) {
        if !is_enter {
            return;
        }
        if sink.wants().contains(Wants::DETAILS) {
            details::add_attributes(self.source, attributes, sink);
        }
        self.communication.note_enter(region, sink);
    }

    #[inline(never)]
    fn add(&mut self, event: &Event<'_>, attributes: &[otf2::Attribute], sink: &mut Sink<'_>) {
        let contexts = &self.source.translation.contexts;
        match *event {
            Event::CallingContextEnter { .. } | Event::CallingContextLeave { .. }
                if self.has_old_sampling() =>
            {
                sink.problem_here(problems::UNUSED_SAMPLE, || "a sample of OTF2 1.5".into());
            }
            Event::CallingContextEnter { context, .. } => {
                let region = self.region(contexts, context.0, sink);
                sink.enter(region);
            }
            Event::CallingContextLeave { context } => {
                let region = self.region(contexts, context.0, sink);
                sink.leave(region);
            }
            Event::CallingContextSample { .. } => {
                sink.problem_here(problems::UNUSED_SAMPLE, || "a sample".into())
            }
            Event::Metric { metric, values } if sink.wants().contains(Wants::READINGS) => {
                self.add_readings(metric, values, sink);
            }
            Event::Unknown { kind, .. } => {
                sink.problem_here(problems::UNKNOWN_EVENT, || format!("type {kind}"))
            }
            Event::ParameterString { .. }
            | Event::ParameterInt { .. }
            | Event::ParameterUnsignedInt { .. } => self.add_parameter(event, attributes, sink),
            _ if sink.wants().contains(Wants::MESSAGES) => self.communication.add(event, attributes, sink),
            _ => {}
        }
    }

    /// In an export, a parameter can stand for an event that OTF2 has no record for.
    fn add_parameter(&self, event: &Event<'_>, attributes: &[otf2::Attribute], sink: &mut Sink<'_>) {
        let wants = sink.wants();
        match (&self.source.translation.annex, *event) {
            (Some(annex), Event::ParameterUnsignedInt { parameter, value })
                if let Some(link) = annex.link(parameter, value) =>
            {
                if !wants.contains(Wants::LINKS) {
                    return;
                }
                sink.link(link);
            }
            (Some(annex), Event::ParameterString { parameter, value }) if annex.is_collective(parameter) => {
                match annex.collective(&self.source.records.string(value).unwrap_or_default(), attributes) {
                    Some(collective) if wants.contains(Wants::MESSAGES) => sink.collective(collective),
                    Some(_) => {}
                    None => sink.problem_here(UNREADABLE_ANNEX, || "a collective".into()),
                }
            }
            _ if wants.contains(Wants::DETAILS) => details::add_parameter(self.source, event, sink),
            _ => {}
        }
    }

    /// OTF2 2.0 gave new meanings to the records of the experimental sampling before it.
    fn has_old_sampling(&self) -> bool {
        self.source.archive.anchor().version.major < 2
    }

    fn add_readings(&self, metric: MetricRef, values: &[MetricValue], sink: &mut Sink<'_>) {
        let counters = self.source.translation.metrics.get(metric.0).map_or(&[][..], Vec::as_slice);
        let mut added = 0;
        for (&(counter, scale), value) in counters.iter().zip(values) {
            let value = match *value {
                MetricValue::U64(value) => value as f64,
                MetricValue::I64(value) => value as f64,
                MetricValue::F64(value) => value,
                _ => continue,
            };
            sink.reading(counter, value * scale);
            added += 1;
        }
        if added < values.len() {
            sink.problem_here(problems::UNDEFINED_METRIC, || format!("metric {}", metric.0));
        }
    }
}
