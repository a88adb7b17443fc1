//! Makes spans of beginnings and ends, which may come in any order too.

use proftool_trace::{Error, ProblemKind, RegionId, Value};
use rustc_hash::FxHashMap;

use super::record::{Extra, Head, What};
use super::sorter::Bucket;
use super::{Span, Store, TrackId, write_extras};

const BEGIN_WITHOUT_END: ProblemKind = ProblemKind::minor(
    "begin_without_end",
    "spans began and never ended, and count until the last event of their track",
    "",
);
const END_WITHOUT_BEGIN: ProblemKind =
    ProblemKind::minor("end_without_begin", "spans ended that had not begun, and are only counted", "");
const ANY_REGION: u32 = u32::MAX;
/// Bounds the search for an end's beginning.
const MAX_SKIPPED: usize = 1024;

impl Store {
    /// Begins a span, whose `end` and `depth` are ignored. Spans of one track and `key` form a stack.
    pub(crate) fn begin(&mut self, track: TrackId, key: u64, span: &Span<'_>) {
        let wants = self.budget.wants;
        self.halves.push(
            track.0,
            Head::point(span.start, What::Span, span.region.index() as u32),
            |extras| {
                extras.extend(key.to_le_bytes());
                write_extras(span, wants, extras);
            },
        );
    }

    /// Ends the innermost span of `region`, or else of any region, and adds to its attributes.
    pub(crate) fn end(
        &mut self,
        track: TrackId,
        key: u64,
        time: i64,
        region: Option<RegionId>,
        attributes: &[(&str, Value<'_>)],
    ) {
        self.count(track, time);
        let id = region.map_or(ANY_REGION, |region| region.index() as u32);
        self.halves.push(track.0, Head::point(time, What::Point, id), |extras| {
            extras.extend(key.to_le_bytes());
            attributes.iter().for_each(|&(name, value)| Extra::Attribute(name, value).write(extras));
        });
    }

    pub(super) fn pair_halves(&mut self) -> Result<(), Error> {
        (0..).zip(self.halves.finish()?).try_for_each(|(track, halves)| self.pair_track(track, halves))?;
        self.halves.release();
        Ok(())
    }

    fn pair_track(&mut self, track: u32, halves: Bucket) -> Result<(), Error> {
        let Self { sorter, problems, budget, tracks, regions, .. } = self;
        let name = &tracks[track as usize].location.name;
        let last = halves.last.max(sorter.last(track)).unwrap_or(0);
        let mut stacks = FxHashMap::<[u8; 8], Vec<(Head, Vec<u8>)>>::default();
        halves.drain(budget, |head, extras| {
            let Some((&key, extras)) = extras.split_first_chunk() else { return Ok(()) };
            let stack = stacks.entry(key).or_default();
            if head.what == What::Span {
                let depth = stack.len().min(usize::from(u16::MAX - 1)) as u16;
                stack.push((Head { depth, ..*head }, extras.into()));
                return Ok(());
            }
            let searched = if head.id == ANY_REGION { 0 } else { MAX_SKIPPED };
            let skipped = stack.iter().rev().take(searched).position(|(begun, _)| begun.id == head.id);
            match stack.len().checked_sub(1 + skipped.unwrap_or(0)).map(|index| stack.remove(index)) {
                Some((begun, own)) => sorter.push(track, Head { end: head.start, ..begun }, |all| {
                    all.extend_from_slice(&own);
                    all.extend_from_slice(extras);
                }),
                None => problems.add(END_WITHOUT_BEGIN, || format!("on {name} at {}", head.time())),
            }
            if stack.is_empty() {
                stacks.remove(&key);
            }
            Ok(())
        })?;
        for (begun, own) in stacks.into_values().flatten() {
            let region = &regions[begun.id as usize].name;
            problems.add(BEGIN_WITHOUT_END, || format!("`{region}` on {name} at {}", begun.time()));
            sorter.push(track, Head { end: last, ..begun }, |all| all.extend_from_slice(&own));
        }
        Ok(())
    }
}
