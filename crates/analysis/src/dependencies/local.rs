//! Ties between the threads and streams of one rank.
//!
//! Apart from launches and some event waits, tracers name no partner for these. But a rank has one clock, and a wait ends just after
//! what it waited for. So the partner is the latest event of the right kind before the wait's end.

use bytemuck::{CheckedBitPattern, NoUninit};

use super::event_waits::EventWaits;
use super::record::Recording;
use super::{Arrival, Call, Point, Tie, TieKind};

/// A thread that was woken goes on within this time, or on a busy machine within this part of its wait.
const WAKE_UP_NS: u64 = 200_000;
const WAIT_TO_WAKE_UP: u64 = 4;
/// A record may follow the waking by this part of the wait, as the woken thread can take the processor.
const WAIT_TO_LATE_RECORD: u64 = 8;
/// Bounds the search for that record, among the calls that end meanwhile.
const MAX_LATE_RECORDS: usize = 256;

/// A device has a clock of its own, which profilers bring into line with the host's to about this.
pub(super) const DEVICE_CLOCK_ERROR_NS: i64 = 50_000;

/// A call that waits for another location of its rank, or lets one go on.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct Mark {
    pub(super) call: u32,
    pub(super) kind: MarkKind,
    /// The id of the launch, for a launch or the gap before what it launched.
    pub(super) launch: u64,
}

impl Mark {
    pub(super) const NO_LAUNCH: u64 = u64::MAX;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub(super) enum MarkKind {
    /// The location's last event.
    #[default]
    End,
    /// A thread does nothing that was recorded. It may wait for another, which may have waited for it to pause.
    Pause,
    HandOff,
    Lock,
    Release,
    Fork,
    /// A worker's time from one team to the next.
    TeamStart,
    Launch,
    /// A stream's time from one kernel to the next.
    Gap,
    GapBeforeCopy,
    DeviceWait,
}

/// Points that can end a wait, in the order of time.
#[derive(Default)]
struct Signals(Vec<Arrival>);

impl Signals {
    fn count_until(&self, time: i64) -> usize {
        self.0.partition_point(|signal| signal.time <= time)
    }

    /// The latest on another track, from `from` up to `until`.
    fn latest(&self, waiter: u32, from: i64, until: i64) -> Option<Arrival> {
        let earlier = self.0[..self.count_until(until)].iter().rev();
        earlier.take_while(|signal| signal.time >= from).find(|signal| signal.point.track != waiter).copied()
    }
}

#[derive(Clone, Copy)]
struct Launch {
    point: Point,
    call: Call,
}

#[derive(Default)]
struct Rank<'a> {
    recordings: &'a [Recording<'a>],
    first_track: u32,
    forks: Signals,
    releases: Signals,
    hand_offs: Signals,
    /// The hand-offs, and the moments at which a working thread pauses or ends.
    wake_ups: Signals,
    /// The ends of calls after which a thread pauses, each with when that call began.
    call_ends: Vec<(Arrival, i64)>,
    kernel_ends: Signals,
    /// In the order of their ids. There can be many millions, so the rest is looked up when it is needed.
    launches: Vec<(u64, Point)>,
    event_waits: EventWaits,
}

/// Adds to the ties of each recording of one rank. The first of them is the track `first_track`.
pub(super) fn add_ties(recordings: &[Recording<'_>], first_track: u32, ties: &mut [Vec<Tie>]) {
    if recordings.len() < 2 {
        return;
    }
    let rank = Rank::new(recordings, first_track);
    for (track, recording) in (first_track..).zip(recordings) {
        rank.tie_track(track, recording, &mut |waiter, kind, cause| {
            let tie = Tie { call: waiter.call, kind, target: cause.track, position: cause.call, time: 0 };
            ties[(waiter.track - first_track) as usize].push(tie);
        });
    }
}

impl<'a> Rank<'a> {
    fn new(recordings: &'a [Recording<'a>], first_track: u32) -> Self {
        let event_waits = EventWaits::new(recordings, first_track);
        let mut rank = Self { recordings, first_track, event_waits, ..Self::default() };
        for (track, recording) in (first_track..).zip(recordings) {
            let mut has_begun = false;
            for mark in recording.marks.iter() {
                let (call, point) =
                    (recording.calls.get(mark.call as usize), Point { track, call: mark.call });
                let signal = Arrival { time: call.enter, point };
                match mark.kind {
                    MarkKind::Gap | MarkKind::GapBeforeCopy | MarkKind::End if recording.facts.is_stream => {
                        rank.kernel_ends.0.extend(std::mem::replace(&mut has_begun, true).then_some(signal));
                    }
                    MarkKind::Pause | MarkKind::End if recording.facts.has_worked && mark.call > 0 => {
                        rank.wake_ups.0.push(signal);
                        let before = recording.calls.get(mark.call as usize - 1);
                        rank.call_ends.extend((before.leave == call.enter).then_some((signal, before.enter)));
                    }
                    MarkKind::HandOff => {
                        [&mut rank.hand_offs, &mut rank.wake_ups].map(|all| all.0.push(signal))[0]
                    }
                    MarkKind::Release => rank.releases.0.push(signal),
                    MarkKind::Fork => rank.forks.0.push(signal),
                    MarkKind::Launch => rank.launches.push((mark.launch, point)),
                    _ => {}
                }
            }
        }
        for signals in [&mut rank.releases, &mut rank.hand_offs, &mut rank.wake_ups, &mut rank.kernel_ends] {
            signals.0.sort_unstable_by_key(|signal| (signal.time, signal.point));
        }
        rank.call_ends.sort_by_key(|(signal, _)| signal.time);
        rank.launches.sort_unstable();
        rank
    }

    fn recording(&self, track: u32) -> &Recording<'a> {
        &self.recordings[(track - self.first_track) as usize]
    }

    fn launch(&self, id: u64) -> Option<Launch> {
        let first = self.launches.get(self.launches.partition_point(|&(other, _)| other < id));
        let &(_, point) = first.filter(|&&(own, _)| own == id)?;
        Some(Launch { point, call: self.recording(point.track).calls.get(point.call as usize) })
    }

    /// The launch of the kernel that ends at this point.
    fn launch_before(&self, end: Point) -> Option<Launch> {
        let marks = &self.recording(end.track).marks;
        let earlier = (0..marks.count_before(marks.len(), |mark| mark.call < end.call)).rev();
        let is_gap = |mark: &Mark| matches!(mark.kind, MarkKind::Gap | MarkKind::GapBeforeCopy);
        self.launch(earlier.map(|index| marks.get(index)).find(is_gap)?.launch)
    }

    fn tie_track(&self, track: u32, recording: &Recording<'_>, tie: &mut impl FnMut(Point, TieKind, Point)) {
        let mut forks_used = 0;
        let mut running_copy: Option<Launch> = None;
        for mark in recording.marks.iter() {
            let (call, here) = (recording.calls.get(mark.call as usize), Point { track, call: mark.call });
            // Nothing says since when a location had waited before its first event.
            let from = if mark.call == 0 { i64::MIN } else { call.enter.saturating_add(1) };
            // A call that returns only after the copy that it launched has blocked on it.
            if let Some(launch) = running_copy.take().filter(|launch| call.enter <= launch.call.leave) {
                tie(launch.point, TieKind::Device, here);
            }
            let (kind, cause) = match mark.kind {
                MarkKind::Pause if recording.facts.has_worked => {
                    (TieKind::HandOff, self.waker(track, from, call).or_else(|| self.late_waker(track, call)))
                }
                MarkKind::Lock => (TieKind::Lock, self.releases.latest(track, from, call.leave)),
                MarkKind::DeviceWait => (TieKind::Device, self.awaited_kernel(track, call)),
                MarkKind::TeamStart => {
                    // A worker can enter its team's region before the master does.
                    forks_used = self.forks.count_until(call.leave).max(forks_used + 1);
                    let next_call = recording.calls.get(mark.call as usize + 1);
                    let fork = self.forks.0.get(forks_used - 1).filter(|fork| fork.time <= next_call.leave);
                    forks_used -= usize::from(fork.is_none());
                    (TieKind::Fork, fork.copied())
                }
                MarkKind::Gap | MarkKind::GapBeforeCopy => {
                    let launch = self.launch(mark.launch);
                    launch.into_iter().for_each(|launch| tie(here, TieKind::Launch, launch.point));
                    running_copy = launch.filter(|_| mark.kind == MarkKind::GapBeforeCopy);
                    self.other_cause_of_gap(track, from, call, launch)
                }
                _ => continue,
            };
            let launch = || self.launch(mark.launch).map(|launch| launch.call.enter);
            match self.event_waits.causes(here, mark.kind, || from.max(launch().unwrap_or(from)), call) {
                Some(recorded) => recorded.for_each(|cause| tie(here, kind, cause)),
                None => cause.into_iter().for_each(|cause| tie(here, kind, cause.point)),
            }
        }
    }

    /// The last to end before the wait does. If that was long before, the device's clock may be a little ahead, so that
    /// the real one seems to end just after.
    fn awaited_kernel(&self, track: u32, wait: Call) -> Option<Arrival> {
        let earlier = self.kernel_ends.latest(track, i64::MIN, wait.leave);
        let is_awaited = |end: &Arrival| {
            end.time <= wait.leave.saturating_add(DEVICE_CLOCK_ERROR_NS)
                && earlier
                    .is_none_or(|earlier| earlier.time < wait.leave.saturating_sub(DEVICE_CLOCK_ERROR_NS))
                && self.launch_before(end.point).is_some_and(|launch| launch.call.leave <= wait.enter)
        };
        self.kernel_ends
            .0
            .get(self.kernel_ends.count_until(wait.leave))
            .copied()
            .filter(is_awaited)
            .or(earlier)
    }

    fn waker(&self, track: u32, from: i64, pause: Call) -> Option<Arrival> {
        self.wake_ups.latest(track, from, pause.leave).filter(|signal| {
            pause.leave.abs_diff(signal.time) <= WAKE_UP_NS.max(signal.time.abs_diff(from) / WAIT_TO_WAKE_UP)
        })
    }

    /// A thread can wake another before it notes the end of its own call, as gloo's do. That call then spans most of
    /// the pause, and ends just after it.
    fn late_waker(&self, track: u32, pause: Call) -> Option<Arrival> {
        let later =
            &self.call_ends[self.call_ends.partition_point(|(signal, _)| signal.time <= pause.leave)..];
        let most_ns = pause.leave.abs_diff(pause.enter) / WAIT_TO_LATE_RECORD;
        let close = later.iter().take_while(|(signal, _)| signal.time.abs_diff(pause.leave) <= most_ns);
        let spans_pause = |began: i64| began < pause.enter.midpoint(pause.leave);
        let (signal, _) = close
            .take(MAX_LATE_RECORDS)
            .find(|(signal, began)| signal.point.track != track && spans_pause(*began))?;
        Some(*signal)
    }

    /// A kernel that starts long after its launch, and just after one on another stream ends, waited for that.
    fn other_cause_of_gap(
        &self,
        track: u32,
        from: i64,
        gap: Call,
        launch: Option<Launch>,
    ) -> (TieKind, Option<Arrival>) {
        let launched = launch.filter(|launch| launch.call.enter >= from);
        let from =
            launched.map_or(from, |launch| launch.call.leave.midpoint(gap.leave).max(launch.call.leave));
        let kernel = self.kernel_ends.latest(track, from, gap.leave);
        let hand_off = self.hand_offs.latest(track, from, gap.leave).filter(|_| self.launches.is_empty());
        match hand_off {
            Some(hand_off) if kernel.is_none_or(|kernel| kernel.time < hand_off.time) => {
                (TieKind::Launch, Some(hand_off))
            }
            _ => (TieKind::Stream, kernel),
        }
    }
}
