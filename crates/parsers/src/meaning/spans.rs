//! What a span of an accelerator's profiler is, from its category and its name.

use proftool_trace::{CollectiveKind, RegionKind};

use super::collectives::{collective_kind, is_communication_kernel, is_hccl_kernel};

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
}

/// What a span of this category and name is.
pub(crate) fn classify(category: Category, name: &str) -> Class {
    let class = |kind, side, part| Class { kind, side, part };
    let collective = || Part::Collective(collective_kind(name.split(['(', '<']).next().unwrap_or(name)));
    let host = |kind| class(kind, Side::Host, Part::None);
    let step = super::names::step_number(name).map(Part::Step);
    match category {
        Category::Stated(index) => match RegionKind::ALL[usize::from(index)] {
            kind @ RegionKind::Communication
                if is_communication_kernel(name) || name.starts_with("gloo:") =>
            {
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
        Category::Copy => class(RegionKind::Memory, Side::Device, Part::None),
        Category::Hccl => class(RegionKind::Communication, Side::Device, Part::Hccl),
        Category::Kernel if is_hccl_kernel(name) => {
            class(RegionKind::Communication, Side::HcclKernel, Part::Hccl)
        }
        Category::Kernel if is_communication_kernel(name) => {
            class(RegionKind::Communication, Side::Device, collective())
        }
        Category::Kernel if is_copy(name) => class(RegionKind::Memory, Side::Device, Part::None),
        Category::Kernel => class(RegionKind::Work, Side::Device, Part::None),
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
            _ => host(RegionKind::Work),
        },
    }
}

fn is_copy(name: &str) -> bool {
    ["Memcpy", "Memset", "MEMCPY", "MEMSET"].iter().any(|prefix| name.starts_with(prefix))
}

fn is_synchronisation(name: &str) -> bool {
    name.contains("Synchronize")
}

/// Whether a span's correlation id ties it to its launch, or to what it launched.
pub(crate) fn is_correlated(category: Category, name: &str) -> bool {
    match category {
        // Half the calls into CUDA and HIP are queries, which have such an id and start nothing.
        Category::Runtime if name.starts_with("cu") || name.starts_with("hip") => {
            ["Launch", "Memcpy", "Memset", "Prefetch"].iter().any(|verb| name.contains(verb))
        }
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
