//! What a file says of its job, outside the events.

use proftool_trace::Group;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::json::{Consumer, integer};
use crate::store::StatedGroup;

/// More than any job has, and a bound on what a number in a file can make us allocate.
const MAX_RANKS: u64 = 1 << 20;
/// The ranks that a file's groups may have together, where the header only counts them.
const MAX_IMPLIED_MEMBERS: u32 = 1 << 22;

#[derive(Default)]
pub(super) struct Header {
    pub(super) rank: Option<u32>,
    pub(super) world_size: Option<u32>,
    pub(super) base_ns: Option<i64>,
    pub(super) host: Option<String>,
    pub(super) is_kineto: bool,
    /// Whether clang's `-ftime-trace` wrote the file.
    pub(super) is_clang: bool,
    /// A claim that is past one of the limits.
    pub(super) excess: Option<String>,
    process_groups: Vec<ProcessGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProcessGroup {
    pg_name: String,
    pg_size: Option<u32>,
    /// It is left empty for a group of all ranks.
    #[serde(deserialize_with = "list_or_its_text")]
    ranks: Vec<u32>,
    /// As `cpu:gloo,cuda:nccl`.
    backend_config: String,
}

/// A capture on demand writes the list as a string, and shortens a long one with dots.
fn list_or_its_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
    let ranks = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => serde_json::from_str(&text),
        list => serde_json::from_value(list),
    };
    Ok(ranks.unwrap_or_default())
}

impl Consumer for Header {
    fn header(&mut self, key: &[u8], value: &[u8], _: u64) {
        self.is_kineto |= matches!(key, b"distributedInfo" | b"schemaVersion");
        match key {
            b"baseTimeNanoseconds" => self.base_ns = integer(value).and_then(|base| base.try_into().ok()),
            b"beginningOfTime" => self.is_clang = true,
            b"host_name" => {
                self.host = serde_json::from_slice(value).ok().filter(|name: &String| !name.is_empty())
            }
            b"distributedInfo" => {
                // Read member by member, so that a bad group does not cost the rank.
                for (key, value) in super::json::members(value) {
                    match key {
                        b"rank" => self.rank = self.count(key, value),
                        b"world_size" => self.world_size = self.count(key, value),
                        b"pg_config" => {
                            self.process_groups = serde_json::from_slice(value).unwrap_or_default()
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

impl Header {
    fn count(&mut self, key: &[u8], value: &[u8]) -> Option<u32> {
        let count = integer(value)?;
        if count > MAX_RANKS {
            self.excess = Some(format!("`{}` is {count}", key.escape_ascii()));
            return None;
        }
        Some(count as u32)
    }

    /// The groups that it lists.
    pub(super) fn stated_groups(&mut self) -> Vec<StatedGroup> {
        let names =
            self.process_groups.iter().map(|listed| Group::new(&listed.pg_name, listed.ranks.clone()));
        let mut groups = Vec::from_iter(names);
        self.complete(&mut groups);
        let stated = |(group, listed): (Group, &ProcessGroup)| {
            let backends = || listed.backend_config.split(',');
            let serves_host = backends().any(|backend| !backend.ends_with("nccl"));
            StatedGroup {
                name: group.name,
                ranks: group.ranks,
                serves_host,
                serves_device: backends().any(|backend| !backend.ends_with("gloo")),
            }
        };
        groups.into_iter().zip(&self.process_groups).map(stated).collect()
    }

    /// Fills in the ranks of the groups that the events only name.
    pub(super) fn complete(&mut self, groups: &mut [Group]) {
        let stated = FxHashMap::from_iter(self.process_groups.iter().map(|group| (&group.pg_name, group)));
        let mut room = MAX_IMPLIED_MEMBERS;
        for group in groups.iter_mut().filter(|group| group.ranks.is_empty() && !group.name.is_empty()) {
            let Some(ProcessGroup { pg_size, ranks, .. }) = stated.get(&group.name) else { continue };
            group.ranks.clone_from(ranks);
            let Some(size) = self.world_size.filter(|&size| ranks.is_empty() && *pg_size == Some(size))
            else {
                continue;
            };
            match room.checked_sub(size) {
                Some(rest) => (room, group.ranks) = (rest, (0..size).collect()),
                None => self.excess = Some(format!("its groups have over {MAX_IMPLIED_MEMBERS} members")),
            }
        }
    }
}
