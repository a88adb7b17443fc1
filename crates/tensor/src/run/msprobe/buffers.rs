//! Memory that a call makes or fills without reading it. msprobe measures it all the same.

use crate::run::Slot;

/// These overwrite their first argument, or use only its shape and type. Whatever it held was examined when it was
/// made, or is when it is read.
const FIRST_IS_NOT_READ: &[&str] = &[
    "__setitem__",
    "all_gather",
    "all_gather_into_tensor",
    "all_to_all",
    "all_to_all_single",
    "cauchy_",
    "copy_",
    "exponential_",
    "fill_",
    "geometric_",
    "irecv",
    "log_normal_",
    "normal_",
    "random_",
    "recv",
    "reduce_scatter",
    "reduce_scatter_tensor",
    "uniform_",
    "zero_",
];

/// Whether a tensor of a call, such as `Tensor.fill_.forward`, may be memory that nothing has written.
pub(super) fn may_hold_anything(kind: &str, slot: &Slot) -> bool {
    let mut words = kind.split('.');
    let (family, function) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    if slot.feed.is_none() {
        return function.starts_with("empty") || function.starts_with("new_empty");
    }
    let is_within = |argument: &str| {
        slot.name.strip_prefix(argument).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let takes_shape_only = function.ends_with("_like") || function.starts_with("new_");
    // `Tensor.scatter` reads its first argument, and `Distributed.scatter` fills it.
    let is_filled =
        FIRST_IS_NOT_READ.contains(&function) || family.ends_with("Distributed") && function == "scatter";
    is_within("input.out")
        || is_within("input.0") && (is_filled || takes_shape_only) && !kind.ends_with(".backward")
}
