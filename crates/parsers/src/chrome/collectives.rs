//! The kind, size and group of collectives, from names and arguments.

use proftool_trace::{Collective, CollectiveKind, Group};

use super::json::{identifier, integer, members, text};
use crate::store::Store;

/// The kind that the name of a kernel, an operator or an argument spells, in any case and style.
pub(crate) fn kind(name: &str) -> CollectiveKind {
    // A word comes before those that it contains.
    const WORDS: [(&str, CollectiveKind); 12] = [
        ("allreduce", CollectiveKind::AllReduce),
        ("allgather", CollectiveKind::AllGather),
        ("alltoall", CollectiveKind::AllToAll),
        ("reducescatter", CollectiveKind::ReduceScatter),
        ("broadcast", CollectiveKind::Broadcast),
        ("barrier", CollectiveKind::Barrier),
        ("reduce", CollectiveKind::Reduce),
        ("gather", CollectiveKind::Gather),
        ("scatter", CollectiveKind::Scatter),
        ("send", CollectiveKind::SendReceive),
        ("recv", CollectiveKind::SendReceive),
        ("receive", CollectiveKind::SendReceive),
    ];
    let letters = name.to_ascii_lowercase().replace('_', "");
    WORDS.iter().find(|(word, _)| letters.contains(word)).map_or(CollectiveKind::Other, |&(_, kind)| kind)
}

/// What a name such as `hcom_allReduce__586_0_1` says.
pub(crate) struct HcclOperation<'a> {
    /// The name without the numbers of the instance: `hcom_allReduce`.
    pub(crate) region: &'a str,
    /// The last digits of the group's hash, or empty if the name has none.
    pub(crate) group: &'a str,
    pub(crate) kind: CollectiveKind,
    /// The same on all ranks for one instance, if the name has its numbers.
    pub(crate) key: Option<u64>,
}

/// Takes the name of an HCCL collective apart. `None` if it does not start with `hcom_`.
pub(crate) fn hccl_operation(name: &str) -> Option<HcclOperation<'_>> {
    let name = name.split('@').next().filter(|name| name.starts_with("hcom_"))?;
    let (region, numbers) = name.split_once("__").unwrap_or((name, ""));
    let group = numbers.split_once('_').map_or("", |(group, _)| group);
    let key = (!group.is_empty()).then(|| identifier(name.as_bytes()));
    Some(HcclOperation { region, group, kind: kind(region), key })
}

/// The collective of a span of HCCL.
pub(super) fn of_hccl(name: &str, args: &[u8], store: &mut Store) -> Collective {
    let unnumbered = || HcclOperation {
        region: name,
        group: "",
        kind: kind(name.rsplit('/').next().unwrap_or(name)),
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
            b"Collective name" => stated_kind = kind(&text(value)),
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

/// The bytes of an element, by the name that PyTorch, C++ or HCCL gives its type.
pub(crate) fn size_of_type(name: &str) -> Option<u64> {
    let name = name.to_ascii_lowercase();
    Some(match name.trim_start_matches("c10::") {
        "bool" | "byte" | "char" | "signed char" | "unsigned char" => 1,
        "half" | "short" | "short int" => 2,
        "float" | "int" | "complexhalf" => 4,
        "double" | "long" | "long int" | "complexfloat" | "complex<float>" => 8,
        "complexdouble" | "complex<double>" => 16,
        // The rest say their bits: `BFloat16`, `Float8_e4m3fn`, `FP32`, `INT64`.
        other => {
            other.split(|c: char| !c.is_ascii_digit()).find_map(|bits| bits.parse::<u64>().ok())?.div_ceil(8)
        }
    })
}
