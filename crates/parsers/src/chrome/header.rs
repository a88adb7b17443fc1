//! What a Kineto file says of its job, outside the events.

use proftool_trace::Group;
use serde_json::Value;

use super::json::{Consumer, integer};

/// More than any job has, and a bound on what a number in a file can make us allocate.
const MAX_RANKS: u64 = 1 << 22;

#[derive(Default)]
pub(super) struct Header {
    pub(super) rank: Option<u32>,
    pub(super) world_size: Option<u32>,
    pub(super) base_ns: Option<i64>,
    pub(super) is_kineto: bool,
    process_groups: Vec<Value>,
}

impl Consumer for Header {
    fn header(&mut self, key: &[u8], value: &[u8], _: u64) {
        self.is_kineto |= key != b"baseTimeNanoseconds";
        match key {
            b"baseTimeNanoseconds" => self.base_ns = integer(value).and_then(|base| base.try_into().ok()),
            b"distributedInfo" => {
                // Read member by member, so that a bad group does not cost the rank.
                for (key, value) in super::json::members(value) {
                    let number =
                        || integer(value).filter(|&number| number <= MAX_RANKS).map(|number| number as u32);
                    match key {
                        b"rank" => self.rank = number(),
                        b"world_size" => self.world_size = number(),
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
    /// Fills in the ranks of a group that the events only name.
    pub(super) fn complete(&self, group: &mut Group) {
        let config = self.process_groups.iter().find(|config| config["pg_name"] == *group.name);
        let Some(config) = config.filter(|_| group.ranks.is_empty()) else { return };
        group.ranks = serde_json::from_value(config["ranks"].clone()).unwrap_or_default();
        // The list is left empty for a group of all ranks.
        if let Some(size) =
            self.world_size.filter(|&size| group.ranks.is_empty() && config["pg_size"] == size)
        {
            group.ranks.extend(0..size);
        }
    }
}
