//! The categories that writers give their spans, and the regions that those become.

use proftool_trace::{RegionId, RegionKind};

use crate::demangle::demangle;
use crate::meaning::{Category, Class, Part, Side, classify, hccl_operation, is_correlated, source_position};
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
        | b"cuda_event"
        | b"cuda_profiler_range"
        | b"overhead"
        | b"Trace" => Category::Derived,
        b"xpu_runtime" | b"xpu_driver" | b"mtia_runtime" | b"privateuse1_runtime" | b"privateuse1_driver" => {
            Category::Runtime
        }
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
        let Class { kind, side, part } = classify(category, name);
        let shown = if let (Part::Hccl, Some(operation)) = (part, hccl_operation(name)) {
            operation.region
        } else {
            name
        };
        let region = store.region(shown, kind);
        if let (RegionKind::Frame, Some((file, line))) = (kind, source_position(name)) {
            let region = store.region_mut(region);
            (region.file, region.line) = (Some(file.to_owned()), Some(line));
        }
        let launches_kernel =
            category == Category::Runtime && name.contains("Launch") && name.contains("Kernel");
        Self { region, side, part, is_correlated: is_correlated(category, name), launches_kernel }
    }
}
