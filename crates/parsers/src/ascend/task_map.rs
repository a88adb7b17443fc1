//! Which operator each device task runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Error, files};

/// Task ids from here on are unique on the device. Lower ones are unique in their stream.
const FIRST_GLOBAL_TASK: u32 = 25_000;

/// Identifies a task. It displays as MindSpore spells it: `STREAM_TASK`, or a bare `TASK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TaskKey {
    stream: Option<u32>,
    task: u32,
}

impl TaskKey {
    pub(super) fn new(stream: u32, task: u32) -> Self {
        Self { stream: (task < FIRST_GLOBAL_TASK).then_some(stream), task }
    }

    fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once('_') {
            Some((stream, task)) => Self { stream: Some(stream.parse().ok()?), task: task.parse().ok()? },
            None => Self { stream: None, task: text.parse().ok()? },
        })
    }
}

impl fmt::Display for TaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stream {
            Some(stream) => write!(f, "{stream}_{}", self.task),
            None => write!(f, "{}", self.task),
        }
    }
}

/// The full name of the operator that each task runs.
#[derive(Clone, Debug, Default)]
pub struct TaskMap {
    /// In the order in which the tasks were first named.
    pub(super) names: IndexMap<TaskKey, String, FxBuildHasher>,
    /// The file that it was read from.
    pub(super) path: Option<PathBuf>,
}

impl TaskMap {
    /// Reads a JSON object from `STREAM_TASK` to name, as [`job::write_tables`](super::job::write_tables)
    /// writes it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut map = Self { path: Some(path.into()), ..Self::default() };
        for (key, name) in files::read_json::<BTreeMap<String, String>>(path)? {
            let bad_key = || Error::malformed(path, format_args!("the key `{key}` is not `STREAM_TASK`"));
            map.names.insert(TaskKey::parse(&key).ok_or_else(bad_key)?, name);
        }
        Ok(map)
    }

    /// Names a task. A later name replaces an earlier one.
    pub fn insert(&mut self, stream: u32, task: u32, name: impl Into<String>) {
        self.names.insert(TaskKey::new(stream, task), name.into());
    }

    /// The name of a task's operator.
    pub fn get(&self, stream: u32, task: u32) -> Option<&str> {
        let keys = [TaskKey { stream: Some(stream), task }, TaskKey::new(stream, task)];
        keys.iter().find_map(|key| self.names.get(key)).map(String::as_str)
    }
}

/// An operator's name without its scopes: `Cast-op6` of `Default/Cast-op6`.
pub(super) fn short_name(full_name: &str) -> &str {
    full_name.rsplit('/').next().unwrap_or(full_name)
}

/// The type that an operator's name holds: `Cast` of `Default/Cast-op6`.
pub(super) fn type_in_name(full_name: &str) -> &str {
    short_name(full_name).split('-').next().unwrap_or(full_name)
}
