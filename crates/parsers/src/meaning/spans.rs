//! What a span of an accelerator's profiler is, from its category and its name.

use proftool_trace::{CollectiveKind, RegionKind};

use super::collectives::{collective_kind, is_hccl_kernel};
use super::communication::{Verdict, verdict};

/// What a writer says of a span, in one vocabulary for all writers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Category {
    Unknown,
    /// The position in [`RegionKind::ALL`] of a kind that the file states.
    Stated(u8),
    Operator,
    Annotation,
    Frame,
    /// A call into CUDA, HIP or the like.
    Runtime,
    /// A call that XLA names after the kernel or the copy that it launches.
    Launch,
    /// A call into CANN, or the queue that leads there.
    Cann,
    Kernel,
    /// A kernel that its writer says is a collective of this kind, whatever its name.
    CollectiveKernel(CollectiveKind),
    /// A host's call into a library of collectives.
    CollectiveCall,
    Copy,
    /// A whole collective of HCCL.
    Hccl,
    /// A span that repeats the time of others, or marks something.
    Derived,
    /// A training step as the device saw it.
    Iteration,
}

/// What all spans of one category and name are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    pub(crate) kind: RegionKind,
    pub(crate) side: Side,
    pub(crate) part: Part,
}

/// Where a span belongs. Writers mix these on one thread, and each gets a track of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Host,
    Device,
    Derived,
    /// A collective among the tasks of a stream. It is work only if no HCCL process repeats it.
    HcclKernel,
}

/// A span's part in the run, where it is more than time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    None,
    Step(u64),
    /// It takes part in a collective of NCCL, RCCL or gloo.
    Collective(CollectiveKind),
    Hccl,
    /// It asks NCCL for a collective.
    Request(CollectiveKind),
    /// It is an operator whose name spells a collective, which it leaves to a kernel.
    Operator(CollectiveKind),
    /// It takes part in a collective, unless it launches a kernel that does.
    Call(CollectiveKind),
}

/// What a span of this category and name is.
pub(crate) fn classify(category: Category, name: &str) -> Class {
    let class = |kind, side, part| Class { kind, side, part };
    let collective = || Part::Collective(collective_kind(name.split(['(', '<']).next().unwrap_or(name)));
    let host = |kind| class(kind, Side::Host, Part::None);
    let step = super::names::step_number(name).map(Part::Step);
    match category {
        Category::Stated(index) => match RegionKind::ALL[usize::from(index)] {
            kind @ RegionKind::Communication if is_library_call(name) => {
                class(kind, Side::Host, collective())
            }
            kind => class(kind, Side::Host, step.unwrap_or(Part::None)),
        },
        Category::Derived => class(RegionKind::Annotation, Side::Derived, Part::None),
        Category::Iteration => {
            let number = name.rsplit(' ').next().and_then(|number| number.parse().ok());
            class(RegionKind::Annotation, Side::Derived, number.map_or(Part::None, Part::Step))
        }
        Category::Frame => host(RegionKind::Frame),
        Category::Runtime | Category::Cann if is_synchronisation(name) => host(RegionKind::Wait),
        Category::Runtime | Category::Cann => host(RegionKind::Runtime),
        Category::Launch => host(RegionKind::Runtime),
        Category::CollectiveCall => {
            class(RegionKind::Communication, Side::Host, Part::Call(collective_kind(name)))
        }
        Category::CollectiveKernel(kind) => {
            kernel(verdict(name).filter(|&it| it != Verdict::Local).or(Some(Verdict::Collective(kind))))
        }
        Category::Copy => class(RegionKind::Memory, Side::Device, Part::None),
        Category::Hccl => class(RegionKind::Communication, Side::Device, Part::Hccl),
        Category::Kernel if is_hccl_kernel(name) => {
            class(RegionKind::Communication, Side::HcclKernel, Part::Hccl)
        }
        Category::Kernel if is_copy(name) => class(RegionKind::Memory, Side::Device, Part::None),
        Category::Kernel => kernel(verdict(name)),
        Category::Operator | Category::Annotation | Category::Unknown => match (step, name.split_once(':')) {
            (Some(step), _) => class(RegionKind::Annotation, Side::Host, step),
            (_, Some(("gloo" | "mpi" | "ucc", rest)))
                if category != Category::Unknown && !rest.starts_with(':') =>
            {
                class(RegionKind::Communication, Side::Host, collective())
            }
            (_, Some(("nccl" | "xccl", operation))) => {
                class(RegionKind::Annotation, Side::Host, Part::Request(collective_kind(operation)))
            }
            _ if name == "record_param_comms" => {
                class(RegionKind::Annotation, Side::Host, Part::Request(CollectiveKind::Other))
            }
            _ if category == Category::Annotation => host(RegionKind::Annotation),
            _ => match (category == Category::Operator).then(|| verdict(name)).flatten() {
                // The record inside an operator of c10d says more, and gloo's have no kernels.
                Some(Verdict::Collective(kind)) if !name.starts_with("c10d::") => {
                    class(RegionKind::Work, Side::Host, Part::Operator(kind))
                }
                _ => host(RegionKind::Work),
            },
        },
    }
}

/// What a span of this class becomes when the user says that it communicates.
pub(crate) fn classify_as_communication(class: Class, name: &str) -> Class {
    let kind = if let Some(Verdict::Collective(kind)) = verdict(name) { kind } else { CollectiveKind::Other };
    let part = match (class.side, class.part) {
        (Side::Device, Part::None) => Part::Collective(kind),
        (Side::Host, Part::None | Part::Operator(_)) if class.kind != RegionKind::Runtime => Part::Call(kind),
        _ => return class,
    };
    Class { kind: RegionKind::Communication, part, ..class }
}

fn kernel(verdict: Option<Verdict>) -> Class {
    let (kind, part) = match verdict {
        Some(Verdict::Collective(kind)) => (RegionKind::Communication, Part::Collective(kind)),
        Some(Verdict::Unmatched) => (RegionKind::Communication, Part::None),
        _ => (RegionKind::Work, Part::None),
    };
    Class { kind, side: Side::Device, part }
}

fn is_library_call(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    ["nccl", "rccl", "msccl", "oneccl", "hcom_", "gloo:"].iter().any(|library| name.starts_with(library))
}

/// Besides the usual names, those of ROCm's copies and of the kernels that carry them out.
fn is_copy(name: &str) -> bool {
    const STARTS: [&str; 6] =
        ["memcpy", "memset", "copydeviceto", "copyhostto", "__amd_rocclr_copy", "__amd_rocclr_fill"];
    STARTS.iter().any(|start| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
}

pub(super) fn is_synchronisation(name: &str) -> bool {
    name.contains("Synchronize") || matches!(name, "urQueueFinish" | "urEventWait")
}

/// Whether a name is that of a function of CUDA or HIP, as `cuLaunchKernel` is and `cutlass_gemm` is not.
pub(crate) fn is_runtime_call(name: &[u8]) -> bool {
    let rest = ["cuda", "cu", "hip"].iter().find_map(|api| name.strip_prefix(api.as_bytes()));
    rest.is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_uppercase))
}

/// Whether a span's correlation id ties it to its launch, or to what it launched.
pub(crate) fn is_correlated(category: Category, name: &str) -> bool {
    match category {
        // Half the calls into CUDA and HIP are queries, which have such an id and start nothing.
        Category::Runtime if name.starts_with("cu") || name.starts_with("hip") => {
            ["Launch", "Memcpy", "Memset", "Prefetch"].iter().any(|verb| name.contains(verb))
        }
        Category::Launch | Category::CollectiveKernel(_) => true,
        _ => matches!(category, Category::Runtime | Category::Kernel | Category::Copy),
    }
}

/// The file and line of a frame named `file(line): function`.
pub(crate) fn source_position(name: &str) -> Option<(&str, u32)> {
    name.match_indices("): ").find_map(|(end, _)| {
        let (file, line) = name[..end].rsplit_once('(')?;
        Some((file, line.parse().ok()?))
    })
}
