//! Source maps and file filters.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, PoisonError, RwLock};

use crate::Frame;
use crate::scope::{ScopeGuard, Transforms};

/// Replaces the frames at some (file, line) positions, such as generated code by its source.
///
/// Clones share one table. A captured trace reads it on first use, and keeps that result. A
/// replacement is not looked up again.
///
/// ```
/// use proftool_stack::{Frame, SourceMap, StackTrace};
///
/// let map = SourceMap::new();
/// let _scope = map.enter();
/// let capture = || StackTrace::capture_caller();
///
/// let here = capture().last().unwrap().clone();
/// map.replace([((here.file(), here.line()), Frame::new("model.py", 42, "forward"))]);
/// assert_eq!(capture().last().unwrap().to_string(), r#"File "model.py", line 42, in forward"#);
/// ```
#[derive(Clone, Debug, Default)]
pub struct SourceMap(Shared<HashMap<String, HashMap<u32, Frame>>>);

impl SourceMap {
    /// A map that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the whole table, for every clone at once.
    pub fn replace<F: Into<String>>(&self, entries: impl IntoIterator<Item = ((F, u32), Frame)>) {
        let mut files = HashMap::<_, HashMap<_, _>>::new();
        for ((file, line), frame) in entries {
            files.entry(file.into()).or_default().insert(line, frame);
        }
        self.0.set(files);
    }

    /// A copy of the table, in no order.
    pub fn entries(&self) -> Vec<((String, u32), Frame)> {
        let mut entries = Vec::new();
        for (file, lines) in &*self.0.get() {
            entries.extend(lines.iter().map(|(&line, frame)| ((file.clone(), line), frame.clone())));
        }
        entries
    }

    /// Applies the map to this thread's captures until the guard is dropped. Only the innermost
    /// map applies; to extend the outer one, start from the entries of [`current`](Self::current).
    pub fn enter(&self) -> ScopeGuard {
        ScopeGuard::enter(Transforms { map: Some(self.clone()), filter: None })
    }

    /// The innermost map in scope on this thread.
    pub fn current() -> Option<Self> {
        Transforms::current().map
    }

    pub(crate) fn apply(&self, frames: &mut [Frame]) {
        let files = self.0.get();
        for frame in frames {
            if let Some(mapped) = files.get(frame.file()).and_then(|lines| lines.get(&frame.line())) {
                *frame = mapped.clone();
            }
        }
    }
}

/// Drops the frames whose file is exactly one of a set. It sees names before they are mapped.
///
/// It is shared and scoped like a [`SourceMap`].
#[derive(Clone, Debug, Default)]
pub struct FileFilter(Shared<HashSet<String>>);

impl FileFilter {
    /// A filter that drops nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the whole set, for every clone at once.
    pub fn replace(&self, files: impl IntoIterator<Item = impl Into<String>>) {
        self.0.set(files.into_iter().map(Into::into).collect());
    }

    /// A copy of the set, in no order.
    pub fn files(&self) -> Vec<String> {
        self.0.get().iter().cloned().collect()
    }

    /// Applies the filter to this thread's captures until the guard is dropped. Only the innermost
    /// filter applies.
    pub fn enter(&self) -> ScopeGuard {
        ScopeGuard::enter(Transforms { map: None, filter: Some(self.clone()) })
    }

    /// The innermost filter in scope on this thread.
    pub fn current() -> Option<Self> {
        Transforms::current().filter
    }

    pub(crate) fn apply(&self, frames: &mut Vec<Frame>) {
        let files = self.0.get();
        frames.retain(|frame| !files.contains(frame.file()));
    }
}

/// A value that its holders replace as a whole, so that no reader sees half of a change.
#[derive(Clone, Debug, Default)]
struct Shared<T>(Arc<RwLock<Arc<T>>>);

impl<T> Shared<T> {
    fn get(&self) -> Arc<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, value: T) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(value);
    }
}
