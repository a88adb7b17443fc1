//! The parts of a program that changed: its regions, and the operators, modules and lines around them.

use proftool_analysis::{Difference, Shift, TimedPath, lasting_name};
use proftool_trace::RegionKind;

use super::totals::time_columns;
use super::verdict::are_recorded_alike;
use crate::output::{Cell, Table, units};
use crate::questions::places::Places;

/// What took next to no time in the base grows by a figure that says nothing.
const MAX_FACTOR_SHOWN: u64 = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grouping {
    Region,
    Operator,
    Module,
    Line,
}

pub(super) struct Part {
    pub(super) grouping: Grouping,
    pub(super) name: String,
    pub(super) is_on_device: bool,
    pub(super) time: Shift,
    /// Only a region has them.
    calls: Option<[f64; 2]>,
}

impl Grouping {
    pub(super) const ALL: [Self; 4] = [Self::Line, Self::Module, Self::Operator, Self::Region];

    fn key(self) -> &'static str {
        match self {
            Self::Region => "region",
            Self::Operator => "operator",
            Self::Module => "module",
            Self::Line => "line",
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Region => "Region, without what it calls",
            Self::Operator => "Operator that launched the kernels",
            Self::Module => "Innermost module",
            Self::Line => "Innermost function of yours",
        }
    }

    /// The name by which a path's group is found in both runs, and the one that is shown.
    fn names(self, places: Places<'_>, path: &TimedPath) -> Option<(String, String)> {
        let mut inside_out = path.regions.iter().rev().map(|&region| &places.definitions[region]);
        let region = match self {
            Self::Region => inside_out.next()?,
            Self::Operator => {
                inside_out.skip(1).find(|region| path.is_on_device && region.kind == RegionKind::Work)?
            }
            Self::Module => {
                let class = inside_out.find_map(|region| region.module_class())?;
                return Some((class.into(), class.into()));
            }
            Self::Line => inside_out.find(|region| {
                region.kind == RegionKind::Frame && region.line.is_some() && (places.is_users)(region)
            })?,
        };
        Some((lasting_name(region).into(), region.name.clone()))
    }
}

/// Those of one grouping are together, with the largest change first.
pub(super) fn find(difference: &Difference, places: [Places<'_>; 2]) -> Vec<Part> {
    let mut parts = Vec::from_iter(difference.regions.iter().map(|region| Part {
        grouping: Grouping::Region,
        name: region.name.clone(),
        is_on_device: region.is_on_device,
        time: region.time,
        calls: Some(region.calls),
    }));
    // Modules and lines come with call stacks. If only one run has those, all would look new or gone.
    let is_known = |grouping: &Grouping| *grouping == Grouping::Operator || are_recorded_alike(places);
    for grouping in [Grouping::Operator, Grouping::Module, Grouping::Line].into_iter().filter(is_known) {
        let key =
            |side: usize, path: &TimedPath| Some((grouping.names(places[side], path)?.0, path.is_on_device));
        parts.extend(difference.group(None, key).into_iter().filter_map(|group| {
            let ((side, path), time) = (group.example, group.time);
            let name = grouping.names(places[side], path)?.1;
            Some(Part { grouping, name, is_on_device: path.is_on_device, time, calls: None })
        }));
    }
    parts
}

/// `title` heads the names on the terminal.
pub(super) fn table<'a>(rows: &'a [Part], title: &str) -> Table<'a, Part> {
    let growth = |part: &Part| match part.time.0.map(|time| time.ns) {
        [0, _] => Cell::text("new"),
        [_, 0] => Cell::text("gone"),
        _ if part.time.is_noise() && part.time.change_ns() != 0 => Cell::text("noise"),
        [base, new] if new / base >= MAX_FACTOR_SHOWN => Cell::text(format!(">{MAX_FACTOR_SHOWN}x")),
        _ => Cell::Excess(part.time.growth()),
    };
    let calls = |part: &Part| {
        let [base, new] = part.calls?.map(units::amount);
        Some(Cell::text(if base == new { base } else { format!("{base} to {new}") }))
    };
    let table = Table::new(rows)
        .column("by", "", |part| Cell::text(part.grouping.key()))
        .column("name", "", |part| Cell::text(&part.name))
        .column("is_on_device", "", |part| Cell::Flag(part.is_on_device));
    let title_if = |is_shown: bool, title| if is_shown { title } else { "" };
    time_columns(table, |part| part.time.0.map(|time| time.ns))
        .column("noise_ns", "", |part| Cell::Time(part.time.noise_ns()))
        .column("", "Growth", growth)
        .column("", title_if(rows.iter().any(|part| part.calls.is_some()), "Calls"), calls)
        .optional(1)
        .column("", title_if(rows.iter().any(|part| part.is_on_device), "On"), |part| {
            Cell::text(if part.is_on_device { "device" } else { "host" })
        })
        .column("", title, |part| Cell::text(&part.name))
}
