//! The region that a span's category and name stand for.

use proftool_trace::{RegionId, RegionKind};

use super::Store;
use crate::demangle::demangle;
use crate::meaning::{
    Category, Class, Part, Side, classify, classify_as_communication, hccl_operation, is_correlated,
    source_position,
};

/// What all spans of one category and name have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meaning {
    pub(crate) region: RegionId,
    pub(crate) side: Side,
    pub(crate) part: Part,
    /// Whether its correlation id ties it to a launch or to what it launched.
    pub(crate) is_correlated: bool,
    /// Whether it is a call that starts exactly one kernel.
    pub(crate) launches_kernel: bool,
}

impl Meaning {
    pub(crate) fn new(category: Category, name: &str, store: &mut Store) -> Self {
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
