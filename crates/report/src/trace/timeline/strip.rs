//! All of a lane's time, in a bounded number of pieces.
//!
//! A long stretch in one region is a piece of its own. Short ones are gathered into a piece that tells
//! the share of each kind of work.

use proftool_trace::RegionId;
use serde::Serialize;

use crate::trace::regions::{KINDS, Regions};

/// A kind's share of a piece is a number of this many bits, as `lanes.js` expects.
const SHARE_BITS: usize = 6;

#[derive(Serialize)]
pub(super) struct Strip {
    start: u64,
    /// One after another: the length, the region or -1, and the shares. A piece of one stretch has no
    /// shares, and a gathered one has the region of its longest stretch.
    pieces: Vec<(u64, i64, u64)>,
}

pub(super) struct StripBuilder {
    start: i64,
    time: i64,
    /// The length at which a gathered piece is closed.
    quantum_ns: u64,
    pieces: Vec<(u64, Option<RegionId>, u64)>,
    gathered: Gathered,
}

#[derive(Default)]
struct Gathered {
    length_ns: u64,
    /// By kind, and then outside all regions.
    times: [u64; KINDS + 1],
    longest: (u64, Option<RegionId>),
}

impl StripBuilder {
    pub(super) fn new((start, end): (i64, i64), pieces: u64) -> Self {
        let quantum_ns = end.abs_diff(start).div_ceil(pieces.max(1)).max(1);
        Self { start, time: start, quantum_ns, pieces: Vec::new(), gathered: Gathered::default() }
    }

    /// Gives the time up to `time` to the innermost open region, which comes with its kind.
    #[inline]
    pub(super) fn advance(&mut self, time: i64, innermost: Option<(RegionId, u8)>) {
        let length_ns = time.abs_diff(std::mem::replace(&mut self.time, time));
        // It may cut a gathered piece short, so it has to pay for two.
        if length_ns / 2 >= self.quantum_ns {
            self.close();
            return self.pieces.push((length_ns, innermost.map(|(region, _)| region), 0));
        }
        let gathered = &mut self.gathered;
        gathered.length_ns = gathered.length_ns.saturating_add(length_ns);
        let time = &mut gathered.times[innermost.map_or(KINDS, |(_, kind)| kind.into())];
        *time = time.saturating_add(length_ns);
        if length_ns > gathered.longest.0
            && let Some((region, _)) = innermost
        {
            gathered.longest = (length_ns, Some(region));
        }
        if gathered.length_ns >= self.quantum_ns {
            self.close();
        }
    }

    fn close(&mut self) {
        let Gathered { length_ns, times, longest: (longest_ns, region) } = std::mem::take(&mut self.gathered);
        if length_ns == 0 {
            return;
        }
        // Rounded up, so that brief work does not vanish.
        let share = |ns: u64| (u128::from(ns) * ((1 << SHARE_BITS) - 1)).div_ceil(length_ns.into()) as u64;
        let shares = (0..KINDS).map(|kind| share(times[kind]) << (SHARE_BITS * kind)).sum();
        self.pieces.push((length_ns, region, if longest_ns == length_ns { 0 } else { shares }));
    }

    pub(super) fn finish(mut self, place: impl Fn(i64) -> u64, regions: &Regions) -> Strip {
        self.close();
        let position = |region: Option<RegionId>| region.map_or(-1, |region| regions.position(region).into());
        let pieces = self.pieces.iter().map(|&(length, region, shares)| (length, position(region), shares));
        Strip { start: place(self.start), pieces: pieces.collect() }
    }
}
