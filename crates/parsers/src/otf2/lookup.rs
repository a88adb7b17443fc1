//! A map from OTF2 ids that is an array when it can be.

use rustc_hash::FxHashMap;

/// Ids below this are indexed. EZTrace's are near 2^30, and are hashed.
const DENSE_LIMIT: usize = 1 << 20;

pub(super) struct Lookup<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<u32, T>,
}

impl<T> Default for Lookup<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: FxHashMap::default() }
    }
}

impl<T> Lookup<T> {
    pub(super) fn insert(&mut self, id: u32, value: T) {
        let index = id as usize;
        if index >= DENSE_LIMIT {
            self.sparse.insert(id, value);
            return;
        }
        self.dense.resize_with(self.dense.len().max(index + 1), || None);
        self.dense[index] = Some(value);
    }

    #[inline(always)]
    pub(super) fn get(&self, id: u32) -> Option<&T> {
        match self.dense.get(id as usize) {
            Some(value) => value.as_ref(),
            None => self.sparse.get(&id),
        }
    }
}
