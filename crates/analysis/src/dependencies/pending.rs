//! The time on each call path since a location's last call.

use proftool_trace::PathId;

#[derive(Default)]
pub(super) struct Pending {
    /// The first `len` are in use, and the rest is spare room.
    rows: Vec<(PathId, u64)>,
    len: usize,
    /// Rows before this are not added to.
    pub(super) merges_from: usize,
}

impl Pending {
    /// Call this before adding so many rows.
    pub(super) fn reserve(&mut self, rows: usize) {
        self.rows.resize(self.rows.len().max(self.len + rows + 1), (PathId::ROOT, 0));
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> &[(PathId, u64)] {
        &self.rows[..self.len]
    }

    #[inline(always)]
    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub(super) fn push(&mut self, path: PathId, ns: u64) {
        let mut slot = u32::MAX;
        self.add(path, &mut slot, ns);
    }

    /// Adds to the row `slot` if that is the path's, and else to a new one, which becomes the slot. It does not branch
    /// on which, as a processor cannot predict that.
    #[inline(always)]
    pub(super) fn add(&mut self, path: PathId, slot: &mut u32, ns: u64) {
        self.rows[self.len] = (path, 0);
        let known = (*slot as usize).min(self.len);
        let is_own = (self.rows[known].0 == path) & (known >= self.merges_from);
        let row = std::hint::select_unpredictable(is_own, known, self.len);
        self.rows[row].1 += ns;
        self.len += usize::from((row == self.len) & (ns > 0));
        *slot = row as u32;
    }
}
