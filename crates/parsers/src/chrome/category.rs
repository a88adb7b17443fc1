//! What a span is, from its category, its name and its process.

use proftool_trace::{CollectiveKind, RegionId, RegionKind};

use super::collectives::{self, hccl_operation};
use super::tracks::Side;
use crate::store::Store;

/// What a writer says of a span, in one vocabulary for all writers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Category {
    Unknown,
    /// The position in [`RegionKind::ALL`] of a kind that the file states.
    Stated(u8),
    Operator,
    Annotation,
    Frame,
    /// A call into CUDA, HIP or the like.
    Runtime,
    /// A call into CANN, or the queue that leads there.
    Cann,
    Kernel,
    Copy,
    /// A whole collective of HCCL.
    Hccl,
    /// A span that repeats the time of others, or marks something.
    Derived,
    /// A training step as the device saw it.
    Iteration,
}

impl Category {
    #[inline]
    pub(super) fn new(category: &[u8]) -> Self {
        match category {
            b"cpu_op" | b"Operator" | b"operator" => Self::Operator,
            b"cuda_runtime" | b"cuda_driver" | b"Runtime" => Self::Runtime,
            b"kernel" | b"Kernel" | b"mtia_ccp_events" => Self::Kernel,
            b"python_function" => Self::Frame,
            b"user_annotation" => Self::Annotation,
            b"gpu_memcpy" | b"gpu_memset" | b"Memcpy" | b"Memset" => Self::Copy,
            b"enqueue" | b"dequeue" => Self::Cann,
            b"gpu_user_annotation"
            | b"cuda_sync"
            | b"cuda_event"
            | b"cuda_profiler_range"
            | b"overhead"
            | b"Trace" => Self::Derived,
            b"xpu_runtime"
            | b"xpu_driver"
            | b"mtia_runtime"
            | b"privateuse1_runtime"
            | b"privateuse1_driver" => Self::Runtime,
            b"Iteration Time" => Self::Iteration,
            _ => match RegionKind::ALL.iter().position(|kind| kind.name().as_bytes() == category) {
                Some(index) => Self::Stated(index as u8),
                None => Self::Unknown,
            },
        }
    }

    /// The category of a task of an Ascend device. Events, notifications and the steps of a
    /// collective are tasks too, and no work.
    pub(super) fn of_task(task_type: &[u8], name: &[u8]) -> Self {
        const CORES: [&str; 9] =
            ["AI_", "AIC", "AIV", "MIX", "DSA", "DVPP", "FFTS", "KERNEL", "COMMUNICATION"];
        if CORES.iter().any(|core| task_type.starts_with(core.as_bytes())) || task_type == b"HCCL" {
            Self::Kernel
        } else if name.starts_with(b"MEMCPY") {
            Self::Copy
        } else {
            Self::Derived
        }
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
}

/// A span's part in the run, where it is more than time.
#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    None,
    Step(u64),
    /// It takes part in a collective of NCCL, RCCL or gloo.
    Collective(CollectiveKind),
    Hccl,
    /// It asks NCCL for a collective.
    Request(CollectiveKind),
}

impl Meaning {
    pub(super) fn new(category: Category, name: &str, store: &mut Store) -> Self {
        let (kind, side, part) = classify(category, name);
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
        let is_correlated = match category {
            Category::Runtime => can_launch(name),
            other => matches!(other, Category::Kernel | Category::Copy),
        };
        Self { region, side, part, is_correlated }
    }
}

fn classify(category: Category, name: &str) -> (RegionKind, Side, Part) {
    let collective = || Part::Collective(collectives::kind(name.split(['(', '<']).next().unwrap_or(name)));
    let host = |kind| (kind, Side::Host, Part::None);
    let step = name.strip_prefix("ProfilerStep#").and_then(|number| number.parse().ok()).map(Part::Step);
    match category {
        Category::Stated(index) => match RegionKind::ALL[usize::from(index)] {
            kind @ RegionKind::Communication
                if is_communication_kernel(name) || name.starts_with("gloo:") =>
            {
                (kind, Side::Host, collective())
            }
            kind => (kind, Side::Host, step.unwrap_or(Part::None)),
        },
        Category::Derived => (RegionKind::Annotation, Side::Derived, Part::None),
        Category::Iteration => {
            let number = name.rsplit(' ').next().and_then(|number| number.parse().ok());
            (RegionKind::Annotation, Side::Derived, number.map_or(Part::None, Part::Step))
        }
        Category::Frame => host(RegionKind::Frame),
        Category::Runtime | Category::Cann if is_synchronisation(name) => host(RegionKind::Wait),
        Category::Runtime | Category::Cann => host(RegionKind::Runtime),
        Category::Copy => (RegionKind::Memory, Side::Device, Part::None),
        Category::Hccl => (RegionKind::Communication, Side::Device, Part::Hccl),
        Category::Kernel if is_hccl_kernel(name) => (RegionKind::Communication, Side::HcclKernel, Part::Hccl),
        Category::Kernel if is_communication_kernel(name) => {
            (RegionKind::Communication, Side::Device, collective())
        }
        Category::Kernel if is_copy(name) => (RegionKind::Memory, Side::Device, Part::None),
        Category::Kernel => (RegionKind::Work, Side::Device, Part::None),
        Category::Operator | Category::Annotation | Category::Unknown => match (step, name.split_once(':')) {
            (Some(step), _) => (RegionKind::Annotation, Side::Host, step),
            (_, Some(("gloo" | "mpi" | "ucc", rest)))
                if category != Category::Unknown && !rest.starts_with(':') =>
            {
                (RegionKind::Communication, Side::Host, collective())
            }
            (_, Some(("nccl" | "xccl", operation))) => {
                (RegionKind::Annotation, Side::Host, Part::Request(collectives::kind(operation)))
            }
            _ if name == "record_param_comms" => {
                (RegionKind::Annotation, Side::Host, Part::Request(CollectiveKind::Other))
            }
            _ if category == Category::Annotation => host(RegionKind::Annotation),
            _ => host(RegionKind::Work),
        },
    }
}

fn is_communication_kernel(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    let function = name.split(['(', '<']).next().unwrap_or(name);
    ["nccl", "rccl", "msccl", "oneccl", "hcom_"].iter().any(|library| function.starts_with(library))
        || ["ncclKernel", "ncclDevKernel"].iter().any(|kernel| function.contains(kernel))
}

/// The kernels that carry out a collective, whose time the HCCL process shows as well.
pub(crate) fn is_hccl_kernel(name: &str) -> bool {
    name.starts_with("hcom_") || name.ends_with("AicpuKernel") || name.ends_with("AivKernel")
}

fn is_copy(name: &str) -> bool {
    ["Memcpy", "Memset", "MEMCPY", "MEMSET"].iter().any(|prefix| name.starts_with(prefix))
}

fn is_synchronisation(name: &str) -> bool {
    name.contains("Synchronize")
}

/// Half the calls into CUDA and HIP are queries, which have a correlation id and start nothing.
fn can_launch(name: &str) -> bool {
    !(name.starts_with("cu") || name.starts_with("hip"))
        || ["Launch", "Memcpy", "Memset", "Prefetch"].iter().any(|verb| name.contains(verb))
}

/// The file and line of a frame named `file(line): function`.
pub(crate) fn source_position(name: &str) -> Option<(&str, u32)> {
    name.match_indices("): ").find_map(|(end, _)| {
        let (file, line) = name[..end].rsplit_once('(')?;
        Some((file, line.parse().ok()?))
    })
}
