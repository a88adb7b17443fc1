//! The categories that writers give their spans, and the regions that those become.

use proftool_trace::{RegionId, RegionKind};

use super::json::{members, text};
use crate::demangle::demangle;
use crate::meaning::{
    Category, Class, Part, Side, Verdict, classify, classify_as_communication, hccl_operation, is_correlated,
    source_position, verdict,
};
use crate::store::Store;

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

/// What all spans of one category and name have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meaning {
    pub(super) region: RegionId,
    pub(super) side: Side,
    pub(super) part: Part,
    /// Whether its correlation id ties it to a launch or to what it launched.
    pub(super) is_correlated: bool,
    /// Whether it is a call that starts exactly one kernel.
    pub(super) launches_kernel: bool,
}

impl Meaning {
    pub(super) fn new(category: Category, name: &str, store: &mut Store) -> Self {
        // An export has the names that its source showed.
        let demangled = (!matches!(category, Category::Stated(_))).then(|| demangle(name));
        let name = demangled.as_deref().unwrap_or(name);
        let mut class = classify(category, name);
        if store.is_named_as_communication(name) {
            class = classify_as_communication(class, name);
        }
        let Class { kind, side, part } = class;
        let shown = if let (Part::Hccl, Some(operation)) = (part, hccl_operation(name)) {
            operation.region
        } else {
            name
        };
        // Regions of one name are one region, and a launch is not its kernel.
        let region = match category {
            Category::Launch => store.region(&format!("{shown} (launch)"), kind),
            _ => store.region(shown, kind),
        };
        if side == Side::Device && kind == RegionKind::Communication {
            store.region_mut(region).kind = kind;
        }
        if let (RegionKind::Frame, Some((file, line))) = (kind, source_position(name)) {
            let region = store.region_mut(region);
            (region.file, region.line) = (Some(file.to_owned()), Some(line));
        }
        let launches_kernel =
            category == Category::Runtime && name.contains("Launch") && name.contains("Kernel");
        Self { region, side, part, is_correlated: is_correlated(category, name), launches_kernel }
    }
}
