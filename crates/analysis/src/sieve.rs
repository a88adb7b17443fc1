//! Skips the enters and leaves that a pass has no use for, with no branch for each.

use proftool_trace::{Batch, Definitions, Event, EventKind, RegionKind};

/// For each region, whether its enters and leaves are kept.
pub(crate) struct Sieve {
    /// With a last entry for all other events.
    is_kept: Vec<bool>,
    keeps_any: bool,
}

impl Sieve {
    /// Keeps regions of these kinds and, with `keeps_others`, all events but enters and leaves.
    pub(crate) fn new(definitions: &Definitions, kinds: &[RegionKind], keeps_others: bool) -> Self {
        let regions = definitions.regions().iter().map(|region| kinds.contains(&region.kind));
        let is_kept: Vec<_> = regions.chain([keeps_others]).collect();
        Self { keeps_any: is_kept.contains(&true), is_kept }
    }

    /// A processor cannot predict which events are kept, so they are first marked in a word.
    #[inline]
    pub(crate) fn for_each(&self, batch: &Batch, mut visit: impl FnMut(&Event)) {
        let Some(last) = self.is_kept.len().checked_sub(1).filter(|_| self.keeps_any) else { return };
        for events in batch.events().chunks(64) {
            let mut marks = 0u64;
            for event in events.iter().rev() {
                let index = match event.kind {
                    EventKind::Enter(region) | EventKind::Leave(region) => region.index(),
                    _ => usize::MAX,
                };
                marks = marks << 1 | u64::from(self.is_kept[index.min(last)]);
            }
            while marks != 0 {
                visit(&events[marks.trailing_zeros() as usize]);
                marks &= marks - 1;
            }
        }
    }
}
