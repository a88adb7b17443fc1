//! Joins sealed stores into one trace, and reads it.

use std::sync::Arc;

use proftool_trace::{
    Collective, CounterId, Cursor, Definitions, Direction, Error, Flow, Group, GroupId, Link, LocationId,
    Message, RegionId, Sink, Source, Step, Wants,
};
use rustc_hash::FxHashMap;

use super::cut_files::with_ends_of_data;
use super::launches::Requests;
use super::layout::Lane;
use super::record::{Extra, Head, Reader, What};
use super::settle::Settled;
use super::{Budget, Part};

/// The year 2001. A clock that reads more counts from the Unix epoch, and not from a machine's start.
pub(crate) const EARLIEST_EPOCH_NS: i64 = 1_000_000_000_000_000_000;
const RECORDS_PER_FILL: u64 = 512;

/// The parts of a run as one trace.
pub(crate) struct Run {
    /// The parser adds what no store knows, such as `has_peer_ranks` and `holds_one_shard`.
    pub(crate) definitions: Definitions,
    parts: Vec<Joined>,
    /// For each location, its part and its records.
    lanes: Vec<(usize, Lane)>,
}

/// What a part's ids and times have become.
struct Joined {
    budget: Arc<Budget>,
    regions: Vec<RegionId>,
    counters: Vec<CounterId>,
    groups: Vec<GroupId>,
    requests: Requests,
    shift_ns: i64,
}

impl Joined {
    fn translate(&self, mut collective: Collective) -> Collective {
        collective.group = self.groups[collective.group.index()];
        collective
    }
}

impl Run {
    /// Times count from the first event of any part, and locations are in the order of rank and kind.
    pub(crate) fn join(format: &'static str, parts: Vec<Part>) -> Self {
        let firsts = parts.iter().flat_map(|part| {
            part.lanes.iter().filter_map(|lane| Some(lane.first?.saturating_add(part.offset_ns)))
        });
        let first = firsts.min().unwrap_or(0);
        let mut definitions = Definitions::new(format);
        definitions.origin_epoch_ns = Some(first).filter(|&first| first >= EARLIEST_EPOCH_NS);
        // Without an epoch to refer to, the input's own zero is all that shards can agree on.
        let is_shard = parts.iter().any(|part| part.budget.is_shard);
        let origin = definitions.origin_epoch_ns.unwrap_or(if is_shard { 0 } else { first });

        let (mut counters, mut groups) = (FxHashMap::default(), FxHashMap::default());
        let (mut joined, mut lanes) = (Vec::new(), Vec::new());
        for part in parts {
            let shift_ns = part.offset_ns.saturating_sub(origin);
            definitions.steps.extend(part.steps.into_iter().map(|step| Step {
                span: step.span.start().saturating_add(shift_ns)..=step.span.end().saturating_add(shift_ns),
                ..step
            }));
            for (rank, mut wait) in part.event_waits {
                wait.time = wait.time.start.saturating_add(shift_ns)..wait.time.end.saturating_add(shift_ns);
                definitions.event_waits.entry(rank).or_default().push(wait);
            }
            definitions.recording_advice = definitions.recording_advice.take().or(part.recording_advice);
            definitions.problems.append(with_ends_of_data(part.problems, &part.lanes, shift_ns));
            lanes.extend(part.lanes.into_iter().map(|lane| (joined.len(), lane)));
            let regions = Vec::from_iter(part.regions.into_iter().map(|mut region| {
                region.role = crate::meaning::role(&region.name, region.kind);
                definitions.add_region(region)
            }));
            let counters = Vec::from_iter(part.counters.into_iter().map(|counter| {
                let key = (counter.name.clone(), counter.unit.clone());
                *counters.entry(key).or_insert_with(|| definitions.add_counter(counter))
            }));
            let groups = Vec::from_iter(part.groups.into_iter().enumerate().map(|(index, group)| {
                let number = part.group_numbers.get(&GroupId::from_index(index)).copied();
                let key = (group.name.clone(), group.ranks.clone(), number);
                *groups.entry(key).or_insert_with(|| definitions.add_group(group))
            }));
            let mut requests = part.requests;
            requests
                .values_mut()
                .for_each(|asked| asked.collective.group = groups[asked.collective.group.index()]);
            joined.push(Joined { budget: part.budget, regions, counters, groups, requests, shift_ns });
        }
        lanes.sort_by_key(|(_, lane)| (lane.location.rank, lane.location.kind as u8));
        for (_, lane) in &lanes {
            definitions.add_location(lane.location.clone());
        }
        Self { definitions, parts: joined, lanes }
    }
}

impl Run {
    /// Like [`join`](Self::join), for a format whose kernels are known by their names, and that lists no groups.
    pub(crate) fn settle_and_join(
        format: &'static str,
        mut parts: Vec<Part>,
        has_peer_ranks: bool,
        options: &crate::Options,
    ) -> Result<Self, Error> {
        let mut settlement = super::settle(&mut parts, &Default::default(), has_peer_ranks)?;
        let mut run = Self::join(format, parts);
        let definitions = &mut run.definitions;
        crate::problems::report_unused_patterns(
            &options.communication,
            definitions,
            &mut settlement.problems,
        );
        definitions.problems.append(settlement.problems);
        (definitions.stages, definitions.has_peer_ranks) = (settlement.stages, has_peer_ranks);
        Ok(run)
    }
}

impl Source for Run {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        let (part, lane) = &self.lanes[location.index()];
        let part = &self.parts[*part];
        let reader = Reader::new(&part.budget.sealed, &lane.blocks);
        Ok(Box::new(LaneCursor {
            part,
            groups: self.definitions.groups(),
            lane,
            reader,
            open: Vec::new(),
            records: 0,
            settled: &lane.settled,
            receives: Vec::new(),
        }))
    }
}

struct LaneCursor<'a> {
    part: &'a Joined,
    groups: &'a [Group],
    lane: &'a Lane,
    reader: Reader<'a>,
    open: Vec<(RegionId, i64)>,
    records: u64,
    /// Those that are still to come.
    settled: &'a [Settled],
    /// The receives that end with an open span, each with the number of spans around that.
    receives: Vec<(usize, Message)>,
}

impl Cursor for LaneCursor<'_> {
    fn fill(&mut self, sink: &mut Sink<'_>) -> Result<Flow, Error> {
        if let (0, Some(first)) = (self.records, self.lane.first) {
            let first = first.saturating_add(self.part.shift_ns);
            (0..self.lane.untimed_records).for_each(|_| sink.record(first));
        }
        for _ in 0..RECORDS_PER_FILL {
            let Some(head) = self.reader.next()? else {
                self.leave_while(sink, i64::MAX, |_| true);
                return Ok(Flow::Finished);
            };
            // Only a frame that was cut is still running when a longer span begins.
            self.leave_while(sink, head.start, |end| end < head.end);
            if head.has_turn {
                self.leave_before_turn(&head, sink);
            }
            self.add(&head, sink);
            self.records += 1;
        }
        sink.set_progress(self.records);
        Ok(Flow::More)
    }
}

impl LaneCursor<'_> {
    #[inline]
    fn leave_while(&mut self, sink: &mut Sink<'_>, latest: i64, mut is_over: impl FnMut(i64) -> bool) {
        while let Some((region, end)) = self.open.pop_if(|(_, end)| is_over(*end)) {
            sink.seek(end.min(latest).saturating_add(self.part.shift_ns));
            while let Some((_, receive)) = self.receives.pop_if(|(depth, _)| *depth == self.open.len()) {
                sink.message(receive);
            }
            sink.leave(region);
        }
    }

    /// Ends the spans that end at the record's very time, and are deeper than its turn says.
    fn leave_before_turn(&mut self, head: &Head, sink: &mut Sink<'_>) {
        let Some(Extra::Depth(depth)) = Extra::all(self.reader.extras()).next() else { return };
        let mut excess = self.open.len().saturating_sub(depth as usize);
        self.leave_while(sink, head.start, |end| {
            let is_over = excess > 0 && end <= head.start;
            excess -= usize::from(is_over);
            is_over
        });
    }

    #[inline]
    fn add(&mut self, head: &Head, sink: &mut Sink<'_>) {
        let (part, wants) = (self.part, sink.wants());
        sink.seek(head.start.saturating_add(part.shift_ns));
        sink.count_records((head.what != What::Implied).into());
        match head.what {
            What::Span | What::Implied => {
                let region = part.regions[head.id as usize];
                sink.enter(region);
                self.open.push((region, head.end));
            }
            What::Instant if wants.contains(Wants::DETAILS) => sink.instant(part.regions[head.id as usize]),
            _ => {}
        }
        let is_settled = self.settled.first().is_some_and(|settled| settled.record == self.records);
        let mut execution = None;
        for extra in Extra::all(self.reader.extras()) {
            if let Extra::Link(Link::Execution(id)) = extra {
                execution = Some((self.lane.location.rank, id));
            }
            match extra {
                Extra::Link(link) if wants.contains(Wants::LINKS) => sink.link(link),
                Extra::Collective(own) if wants.contains(Wants::MESSAGES) && !is_settled => {
                    let own = part.translate(own);
                    let asked = execution.and_then(|key| part.requests.get(&key));
                    sink.collective(asked.map_or(own, |asked| asked.complete(own, self.groups)));
                }
                Extra::Message(message) if wants.contains(Wants::MESSAGES) => sink.message(message),
                Extra::Request(request) if wants.contains(Wants::MESSAGES) => sink.request(request),
                Extra::Reading(counter, value) => sink.reading(part.counters[counter.index()], value),
                Extra::Attribute(name, value) if wants.contains(Wants::DETAILS) => {
                    sink.attribute(name, value)
                }
                _ => {}
            }
        }
        if is_settled {
            self.add_settled(sink);
        }
    }

    fn add_settled(&mut self, sink: &mut Sink<'_>) {
        let Some(settled) = self.settled.split_off_first().filter(|_| sink.wants().contains(Wants::MESSAGES))
        else {
            return;
        };
        settled
            .collective
            .into_iter()
            .for_each(|collective| sink.collective(self.part.translate(collective)));
        let going = |direction| settled.messages.iter().copied().filter(move |it| it.direction == direction);
        going(Direction::Send).for_each(|send| sink.message(send));
        self.receives.extend(going(Direction::Receive).rev().map(|receive| (self.open.len() - 1, receive)));
    }
}
