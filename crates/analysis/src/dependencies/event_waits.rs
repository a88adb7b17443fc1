//! The waits for a stream whose partners the input names, so that they need not be told from the times.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::local::{DEVICE_CLOCK_ERROR_NS, Mark, MarkKind};
use super::record::Recording;
use super::{Arrival, Call, Point};

struct Kernel {
    launch: u64,
    gap_before: Point,
    end: Arrival,
}

/// Those of one rank.
#[derive(Default)]
pub(super) struct EventWaits {
    /// By the gap before a kernel, the ends that its stream was told to wait for.
    of_streams: FxHashMap<Point, Vec<Arrival>>,
    /// By their starts. There is no end if the stream had no work.
    of_hosts: Vec<(Range<i64>, Option<Arrival>)>,
}

impl EventWaits {
    pub(super) fn new(recordings: &[Recording<'_>], first_track: u32) -> Self {
        let mut found = Self::default();
        let Some(first) = recordings.first() else { return found };
        let definitions = first.definitions;
        let Some(waits) =
            definitions[first.location].rank.and_then(|rank| definitions.event_waits.get(&rank))
        else {
            return found;
        };
        let mut streams: FxHashMap<u64, Vec<Kernel>> = FxHashMap::default();
        for (track, recording) in (first_track..).zip(recordings).filter(|(_, at)| at.facts.is_stream) {
            if let Some(id) = definitions[recording.location].input_id {
                streams.entry(id).or_default().extend(launched_kernels(track, recording));
            }
        }
        streams
            .values_mut()
            .for_each(|kernels| kernels.sort_by_key(|kernel| (kernel.launch, kernel.end.time)));
        let around = |stream: u64, call: u64| {
            let kernels = streams.get(&stream).map_or(&[][..], Vec::as_slice);
            kernels.split_at(kernels.partition_point(|kernel| kernel.launch < call))
        };
        for wait in waits {
            let end = around(wait.stream, wait.recorded_by).0.last().map(|kernel| kernel.end);
            match wait.waiter.map(|stream| around(stream, wait.call).1.first()) {
                None => found.of_hosts.push((wait.time.clone(), end)),
                Some(Some(next)) => found.of_streams.entry(next.gap_before).or_default().extend(end),
                Some(None) => {}
            }
        }
        found.of_hosts.sort_by_key(|(time, _)| time.start);
        found
    }

    /// What the call at `here` waited for, if that is recorded. It can be nothing. A stream can have waited
    /// only since `held_from`, when it was free and its next kernel had been launched.
    pub(super) fn causes(
        &self,
        here: Point,
        kind: MarkKind,
        held_from: impl FnOnce() -> i64,
        call: Call,
    ) -> Option<impl Iterator<Item = Point>> {
        let ends = if kind == MarkKind::DeviceWait {
            // A shorter record within the call is of another thread, which only asked about an event.
            let later = &self.of_hosts[self.of_hosts.partition_point(|(time, _)| time.start < call.enter)..];
            let within = later.iter().take_while(|(time, _)| time.start <= call.leave);
            let length = |time: &Range<i64>| time.end.min(call.leave).abs_diff(time.start);
            let (time, end) = within.max_by_key(|(time, _)| length(time))?;
            (length(time) >= call.leave.abs_diff(call.enter) / 2).then_some(end.as_slice())?
        } else {
            self.of_streams.get(&here)?
        };
        // Exports lack these records, and the times show only a wait that held a stream. Keeping to those gives a
        // converted trace the same replay.
        let possible = match kind {
            MarkKind::DeviceWait => i64::MIN..=call.leave.saturating_add(DEVICE_CLOCK_ERROR_NS),
            _ => held_from()..=call.leave,
        };
        let is_possible = move |end: &&Arrival| possible.contains(&end.time) && end.point.track != here.track;
        Some(ends.iter().filter(is_possible).map(|end| end.point))
    }
}

fn launched_kernels(track: u32, recording: &Recording<'_>) -> impl Iterator<Item = Kernel> {
    let bounds = move || {
        let is_bound =
            |mark: &Mark| matches!(mark.kind, MarkKind::Gap | MarkKind::GapBeforeCopy | MarkKind::End);
        recording.marks.iter().filter(is_bound)
    };
    let launched = bounds().zip(bounds().skip(1)).filter(|(gap, _)| gap.launch != Mark::NO_LAUNCH);
    launched.map(move |(gap, next)| Kernel {
        launch: gap.launch,
        gap_before: Point { track, call: gap.call },
        end: Arrival {
            time: recording.calls.get(next.call as usize).enter,
            point: Point { track, call: next.call },
        },
    })
}
