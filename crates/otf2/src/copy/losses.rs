//! What a copy lacks of its source. The copy is well-formed, so only its anchor can say so.

use crate::{Archive, Properties, Result};

const RANKS_LEFT_OUT: &str = "PROFTOOL::RANKS_LEFT_OUT";
const DAMAGED_INPUT: &str = "PROFTOOL::DAMAGED_INPUT";

/// What an archive lost in [`Archive::copy_to`], or in an earlier copy that it was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CopyLosses {
    /// Whether the events of some ranks were left out.
    pub ranks: bool,
    /// Whether parts of the source could not be read.
    pub damaged_parts: bool,
}

impl CopyLosses {
    pub(super) fn add_to(self, properties: &mut Properties) -> Result<()> {
        let losses = [(RANKS_LEFT_OUT, self.ranks), (DAMAGED_INPUT, self.damaged_parts)];
        let mut lost = losses.into_iter().filter(|&(_, is_lost)| is_lost);
        lost.try_for_each(|(name, _)| properties.set_bool(name, true, true))
    }
}

impl Archive {
    /// What it lacks, if it is a copy.
    pub fn copy_losses(&self) -> CopyLosses {
        let is_set = |name| self.anchor().properties.get_bool(name).unwrap_or(false);
        CopyLosses { ranks: is_set(RANKS_LEFT_OUT), damaged_parts: is_set(DAMAGED_INPUT) }
    }
}
