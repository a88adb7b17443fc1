//! What names say of collectives: their kind, their kernels and the size of their elements.

use std::hash::BuildHasher;

use proftool_trace::{CollectiveKind, Region, RegionKind};
use rustc_hash::FxBuildHasher;

/// The kind that the name of a kernel, an operator or an argument spells, in any case and style.
pub(crate) fn collective_kind(name: &str) -> CollectiveKind {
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
    let letters = name.to_ascii_lowercase().replace(['_', '-'], "");
    WORDS.iter().find(|(word, _)| letters.contains(word)).map_or(CollectiveKind::Other, |&(_, kind)| kind)
}

/// Whether all members of a group make this call together, as `MPI_Bcast` and not `MPI_Recv`.
pub(crate) fn is_collective_call(region: &Region) -> bool {
    const OTHERS: [&str; 6] = ["bcast", "scan", "comm_split", "comm_dup", "comm_create", "win_fence"];
    region.kind == RegionKind::Communication
        && match collective_kind(&region.name) {
            CollectiveKind::SendReceive => false,
            CollectiveKind::Other => {
                OTHERS.iter().any(|word| region.name.to_ascii_lowercase().contains(word))
            }
            _ => true,
        }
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
    let key = (!group.is_empty()).then(|| FxBuildHasher.hash_one(name.as_bytes()));
    Some(HcclOperation { region, group, kind: collective_kind(region), key })
}

/// The kernels that carry out a collective, whose time the HCCL process shows as well.
pub(crate) fn is_hccl_kernel(name: &str) -> bool {
    name.starts_with("hcom_") || name.ends_with("AicpuKernel") || name.ends_with("AivKernel")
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
