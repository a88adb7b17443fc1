//! The parts of a run that are replayed.
//!
//! No rank leaves a collective of all ranks before the last has come. So what a change wins between two of those does
//! not depend on the rest of the run, and a sample of such legs tells what it wins in a very long one.

use crate::dependencies::Graph;
use crate::sampling::Sampler;

/// Up to this many calls, the whole run is replayed, which takes about a tenth of a second.
const MAX_EXACT_CALLS: u64 = 1 << 18;
/// About so many legs are drawn, the longer ones more surely.
const DRAWS: usize = 128;

pub(super) struct Leg {
    /// For each track, the calls at whose beginnings it starts and ends. With no start, it is the start of the run.
    pub(super) first: Option<Vec<u32>>,
    pub(super) last: Vec<u32>,
    pub(super) ends_in_meeting: bool,
    /// For how many legs it stands.
    pub(super) weight: f64,
}

impl Leg {
    pub(super) fn whole(graph: &Graph<'_>) -> Self {
        let last = graph.tracks.iter().map(|track| track.call_count() - 1).collect();
        Self { first: None, last, ends_in_meeting: false, weight: 1.0 }
    }

    /// Nothing if the run is short, or has too few collectives of all its tracks.
    pub(super) fn sample(graph: &Graph<'_>) -> Option<Vec<Self>> {
        let calls: u64 = graph.tracks.iter().map(|track| u64::from(track.call_count())).sum();
        let (series, times) = graph
            .meetings_of_all()
            .filter(|(_, times)| calls > MAX_EXACT_CALLS && times.len() > 2 * DRAWS)?;
        let cut = |number: usize| graph.calls_of_meeting(series, number as u32);
        let mut sampler = Sampler::with_quantum(times.last()?.abs_diff(times[0]) as f64 / DRAWS as f64);
        let mut legs = vec![Self { first: None, last: cut(0)?, ends_in_meeting: true, weight: 1.0 }];
        for (number, pair) in times.windows(2).enumerate() {
            if let Some(weight) = sampler.draw_evenly(pair[1].abs_diff(pair[0]) as f64) {
                legs.push(Self {
                    first: Some(cut(number)?),
                    last: cut(number + 1)?,
                    ends_in_meeting: true,
                    weight,
                });
            }
        }
        legs.push(Self { first: Some(cut(times.len() - 1)?), ..Self::whole(graph) });
        let goes_forward =
            |leg: &Self| leg.first.iter().all(|first| first.iter().zip(&leg.last).all(|(a, b)| a < b));
        legs.iter().all(goes_forward).then_some(legs)
    }

    pub(super) fn first_call(&self, track: u32) -> u32 {
        self.first.as_ref().map_or(0, |first| first[track as usize])
    }
}
