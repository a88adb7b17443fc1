//! The categories that writers give their spans.

use proftool_trace::RegionKind;

use super::json::{members, text};
use crate::meaning::{Category, Verdict, verdict};

/// The category that an event states.
#[inline]
pub(super) fn of_event(category: &[u8]) -> Category {
    match category {
        b"cpu_op" | b"Operator" | b"operator" => Category::Operator,
        b"cuda_runtime" | b"cuda_driver" | b"Runtime" => Category::Runtime,
        b"kernel" | b"Kernel" | b"mtia_ccp_events" => Category::Kernel,
        b"python_function" => Category::Frame,
        b"user_annotation" => Category::Annotation,
        b"gpu_memcpy" | b"gpu_memset" | b"Memcpy" | b"Memset" => Category::Copy,
        b"enqueue" | b"dequeue" => Category::Cann,
        b"gpu_user_annotation"
        | b"cuda_sync"
        | b"xpu_sync"
        | b"cuda_event"
        | b"cuda_profiler_range"
        | b"overhead"
        | b"Trace" => Category::Derived,
        b"xpu_runtime" | b"xpu_driver" | b"mtia_runtime" | b"privateuse1_runtime" | b"privateuse1_driver" => {
            Category::Runtime
        }
        b"collective_comm" => Category::CollectiveCall,
        b"Iteration Time" => Category::Iteration,
        _ => match RegionKind::ALL.iter().position(|kind| kind.name().as_bytes() == category) {
            Some(index) => Category::Stated(index as u8),
            None => Category::Unknown,
        },
    }
}

/// The category of a task of an Ascend device. Events, notifications and the steps of a
/// collective are tasks too, and no work.
pub(super) fn of_task(task_type: &[u8], name: &[u8]) -> Category {
    const CORES: [&str; 9] = ["AI_", "AIC", "AIV", "MIX", "DSA", "DVPP", "FFTS", "KERNEL", "COMMUNICATION"];
    if CORES.iter().any(|core| task_type.starts_with(core.as_bytes())) || task_type == b"HCCL" {
        Category::Kernel
    } else if name.starts_with(b"MEMCPY") {
        Category::Copy
    } else {
        Category::Derived
    }
}

/// The category of an operation of XLA. JAX names a collective after its own function, such as `psum`.
pub(super) fn of_xla_operation(args: &[u8]) -> Category {
    const WORDS: [&[u8]; 3] = [b"all-", b"reduce-scatter", b"collective-"];
    let stated = members(args).find(|(key, _)| key == b"hlo_category").map(|(_, value)| value);
    let may_communicate =
        |value: &&[u8]| WORDS.iter().any(|word| memchr::memmem::find(value, word).is_some());
    match stated.filter(may_communicate).and_then(|value| verdict(&text(value))) {
        Some(Verdict::Collective(kind)) => Category::CollectiveKernel(kind),
        _ => Category::Kernel,
    }
}
