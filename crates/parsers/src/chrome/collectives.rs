//! The kind, size and group of collectives, from names and arguments.

use proftool_trace::{Collective, CollectiveKind, Group};

use super::json::{integer, members, text};
use crate::meaning::{HcclOperation, collective_kind, hccl_operation, size_of_type};
use crate::store::Store;

/// The collective of a span of HCCL.
pub(super) fn of_hccl(name: &str, args: &[u8], store: &mut Store) -> Collective {
    let unnumbered = || HcclOperation {
        region: name,
        group: "",
        kind: collective_kind(name.rsplit('/').next().unwrap_or(name)),
        key: None,
    };
    let operation = hccl_operation(name).unwrap_or_else(unnumbered);
    let mut collective = from_arguments(operation.kind, args, store);
    collective.group = store.group(Group::new(operation.group, Vec::new()));
    collective.key = operation.key;
    collective
}

/// The collective of a kernel or host call whose name says that it is of `named_kind`.
pub(super) fn from_arguments(named_kind: CollectiveKind, args: &[u8], store: &mut Store) -> Collective {
    let (mut group, mut stated_kind, mut key) = (Group::new("", Vec::new()), CollectiveKind::Other, None);
    let (mut count, mut element_size, mut input_count, mut input_size) = (None, None, None, None);
    for (name, value) in members(args) {
        match name {
            b"Collective name" => stated_kind = collective_kind(&text(value)),
            b"In msg nelems" | b"count" => count = integer(value),
            b"dtype" | b"data_type" => element_size = size_of_type(&text(value)),
            b"Process Group Name" | b"Process Group ID" => {
                group.name = text(value).trim_matches('"').to_owned()
            }
            // A long list is shortened with dots. The header then has it.
            b"Process Group Ranks" => group.ranks = serde_json::from_str(&text(value)).unwrap_or_default(),
            b"Seq" => key = integer(value),
            b"Input Dims" | b"Input dims" => input_count = first_input_count(value),
            b"Input type" => input_size = text(value).split('"').nth(1).and_then(size_of_type),
            _ => {}
        }
    }
    let kind = if stated_kind == CollectiveKind::Other { named_kind } else { stated_kind };
    let is_keyed = kind != CollectiveKind::SendReceive && !group.name.is_empty();
    let mut collective = Collective::new(kind, store.group(group));
    let size = count.zip(element_size).or(input_count.zip(input_size));
    collective.bytes = size.map_or(0, |(count, size)| count.saturating_mul(size));
    collective.key = key.filter(|_| is_keyed);
    collective
}

fn first_input_count(dimensions: &[u8]) -> Option<u64> {
    let inputs = dimensions.strip_prefix(b"[")?;
    let first: Vec<u64> = serde_json::Deserializer::from_slice(inputs).into_iter().next()?.ok()?;
    first.into_iter().try_fold(1, u64::checked_mul)
}
