//! The call stack of a location, with a push and a pop that are the same instructions.

use crate::RegionId;

/// Matches no leave, and lies under the stack so that there is always a top.
const FLOOR: RegionId = RegionId(u32::MAX);

#[derive(Debug, Default)]
pub(crate) struct OpenRegions {
    /// The floor, the open regions, and spare room above them.
    slots: Vec<RegionId>,
    depth: usize,
}

impl OpenRegions {
    /// Pushes or pops `region`. False, and no change, for the leave of a region that is not on top.
    #[inline(always)]
    pub(crate) fn step(&mut self, is_enter: bool, region: RegionId) -> bool {
        let depth = self.depth;
        let Some(top_and_above) = self.slots.get_mut(depth..).and_then(<[_]>::first_chunk_mut::<2>) else {
            return self.grow_and_step(is_enter, region);
        };
        // An enter is compared with itself. Of any plainer test, the compiler makes a branch on `is_enter`.
        top_and_above[1] = region;
        if top_and_above[usize::from(is_enter)] != region {
            return false;
        }
        self.depth = depth + 2 * usize::from(is_enter) - 1;
        true
    }

    #[cold]
    fn grow_and_step(&mut self, is_enter: bool, region: RegionId) -> bool {
        self.slots.resize(2 * self.depth + 64, FLOOR);
        self.step(is_enter, region)
    }

    /// Outermost first.
    pub(crate) fn as_slice(&self) -> &[RegionId] {
        self.slots.get(1..=self.depth).unwrap_or(&[])
    }

    /// Makes the region that has `above` open regions inside it the innermost.
    pub(crate) fn move_to_top(&mut self, above: usize) {
        self.slots[self.depth - above..=self.depth].rotate_left(1);
    }

    /// Removes and gives the regions above the first `depth`.
    pub(crate) fn split_off(&mut self, depth: usize) -> Vec<RegionId> {
        let above = self.as_slice()[depth..].to_vec();
        self.depth = depth;
        above
    }
}
