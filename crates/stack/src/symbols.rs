//! The process's cache from return addresses to frames. It grows with the number of call sites.

use std::ptr;
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Frame;

static CACHE: RwLock<FxHashMap<usize, Box<[Frame]>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// The frames of `addresses`, outermost first. The addresses are innermost first.
pub(crate) fn resolve(addresses: &[usize]) -> Vec<Frame> {
    let read = || CACHE.read().unwrap_or_else(PoisonError::into_inner);
    let mut frames = Vec::with_capacity(2 * addresses.len());
    let mut cache = read();
    for &address in addresses.iter().rev() {
        if let Some(known) = cache.get(&address) {
            frames.extend_from_slice(known);
            continue;
        }
        // Reading debug information is slow, and other threads go on meanwhile.
        drop(cache);
        let found = look_up(address);
        frames.extend_from_slice(&found);
        CACHE.write().unwrap_or_else(PoisonError::into_inner).insert(address, found);
        cache = read();
    }
    frames
}

/// The function that holds `address`, then the calls inlined there.
fn look_up(address: usize) -> Box<[Frame]> {
    let unnamed = || format!("{address:#x}");
    let mut frames = Vec::new();
    backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
        let file = symbol.filename().map_or(Frame::UNKNOWN_FILE.into(), |path| path.to_string_lossy());
        // The alternate form leaves out the hash that ends a Rust symbol.
        let function = symbol.name().map_or_else(unnamed, |name| format!("{name:#}"));
        frames.push(Frame::new(file, symbol.lineno().unwrap_or(0), function));
    });
    if frames.is_empty() {
        frames.push(Frame::new(Frame::UNKNOWN_FILE, 0, unnamed()));
    }
    frames.into_iter().rev().collect()
}
