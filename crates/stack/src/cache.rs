//! What the process has resolved so far, shared by its threads. A known stack costs one look-up, and
//! a new one reads debug information only for its new call sites.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Frame;
use crate::capture::Walk;

/// Recursion can make ever new stacks, so a cache starts again at this size, about 20 MiB.
const MAX_FRAMES: usize = 1 << 20;

static CALL_SITES: Cache<usize> = Cache::new(MAX_FRAMES);
static STACKS: Cache<Walk> = Cache::new(MAX_FRAMES);

pub(crate) fn call_site(address: usize, resolve: impl FnOnce() -> Vec<Frame>) -> Arc<[Frame]> {
    CALL_SITES.get_or_insert(&address, resolve)
}

pub(crate) fn stack(walk: &Walk, resolve: impl FnOnce() -> Vec<Frame>) -> Arc<[Frame]> {
    STACKS.get_or_insert(walk, resolve)
}

struct Cache<K> {
    max_frames: usize,
    contents: RwLock<Contents<K>>,
}

struct Contents<K> {
    entries: FxHashMap<K, Arc<[Frame]>>,
    frames: usize,
}

impl<K: Clone + Eq + Hash> Cache<K> {
    const fn new(max_frames: usize) -> Self {
        let contents = Contents { entries: FxHashMap::with_hasher(FxBuildHasher), frames: 0 };
        Self { max_frames, contents: RwLock::new(contents) }
    }

    fn get_or_insert(&self, key: &K, resolve: impl FnOnce() -> Vec<Frame>) -> Arc<[Frame]> {
        if let Some(known) = self.contents.read().unwrap_or_else(PoisonError::into_inner).entries.get(key) {
            return known.clone();
        }
        // No lock is held here: reading debug information is slow, and other threads go on meanwhile.
        let frames: Arc<[Frame]> = resolve().into();
        let mut contents = self.contents.write().unwrap_or_else(PoisonError::into_inner);
        contents.frames += frames.len();
        if contents.frames > self.max_frames {
            *contents = Contents { entries: FxHashMap::default(), frames: frames.len() };
        }
        contents.entries.entry(key.clone()).or_insert(frames).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_resolved_once_until_the_cache_is_full() {
        let (cache, mut resolved) = (Cache::new(2), Vec::new());
        for key in [1, 2, 1, 2, 3, 3, 1] {
            let frames = cache.get_or_insert(&key, || {
                resolved.push(key);
                vec![Frame::new("f", key, "g")]
            });
            assert_eq!(frames[0].line(), key);
        }
        assert_eq!(resolved, [1, 2, 3, 1]);
    }
}
