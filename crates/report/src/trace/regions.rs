//! The regions that the page names, with their profile. The other views refer to them by position.

use std::cmp::Reverse;

use proftool_analysis::{RegionProfile, Summary};
use proftool_trace::{Definitions, RegionId, RegionKind};
use serde::Serialize;

use crate::text::{bounded, embedded_size};

/// What the rows may take of the page. The regions that do not fit are known by their kind alone.
const MAX_BYTES: usize = 1_500_000;
/// A row without its name and source.
const ROW_BYTES: usize = 170;

/// The colours of the page, in the order of `KINDS` in `theme.js`.
pub(super) const KINDS: usize = 6;

pub(super) fn kind_number(kind: RegionKind) -> u8 {
    match kind {
        RegionKind::Communication => 0,
        RegionKind::Wait => 1,
        RegionKind::Memory => 2,
        RegionKind::Runtime => 3,
        RegionKind::Annotation | RegionKind::Frame => 5,
        _ => 4,
    }
}

/// The first `KINDS` positions stand for the unnamed regions of each kind, and the rows follow.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Regions {
    rows: Vec<Row>,
    /// The regions that ran and have no row.
    left_out: usize,
    /// Of the hosts, and of the devices.
    total_times: [u64; 2],
    rank_count: usize,
    #[serde(skip)]
    positions: Vec<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    kind: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// The calls, and the exclusive and inclusive time. A region of derived locations alone has none.
    times: Option<[u64; 3]>,
    is_on_device: bool,
    /// The mean and the largest exclusive time of a rank, that rank, and the imbalance.
    spread: Option<(u64, u64, u32, f32)>,
}

impl Regions {
    pub(super) fn new(definitions: &Definitions, summary: &Summary) -> Self {
        let profile = &summary.profile;
        let mut profiles: Vec<Option<&RegionProfile>> = vec![None; definitions.regions().len()];
        profile.regions.iter().for_each(|row| profiles[row.region.index()] = Some(row));
        let mut by_weight: Vec<_> = (0..profiles.len()).map(RegionId::from_index).collect();
        by_weight.sort_by_key(|region| {
            let is_annotation = definitions[*region].kind == RegionKind::Annotation;
            Reverse((profiles[region.index()].map(|row| row.total.inclusive_ns), is_annotation))
        });

        let mut positions: Vec<u32> =
            definitions.regions().iter().map(|region| kind_number(region.kind).into()).collect();
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for id in summary.findings.iter().filter_map(|finding| finding.region).chain(by_weight) {
            if bytes > MAX_BYTES {
                break;
            }
            if positions[id.index()] as usize >= KINDS {
                continue;
            }
            let (region, row) = (&definitions[id], profiles[id.index()]);
            let name = bounded(&region.name);
            let source = region.file.as_deref().map(|file| match region.line {
                Some(line) => bounded(&format!("{file}:{line}")),
                None => bounded(file),
            });
            bytes += ROW_BYTES + embedded_size(&name) + source.as_deref().map_or(0, embedded_size);
            positions[id.index()] = (KINDS + rows.len()) as u32;
            rows.push(Row {
                name,
                kind: kind_number(region.kind),
                source,
                times: row.map(|row| [row.total.calls, row.total.exclusive_ns, row.total.inclusive_ns]),
                is_on_device: row.is_some_and(|row| row.device_ns > row.total.exclusive_ns / 2),
                spread: row
                    .and_then(|row| row.spread)
                    .map(|it| (it.mean_ns, it.max_ns, it.max_rank, it.imbalance() as f32)),
            });
        }
        let left_out = profile.regions.len() - rows.iter().filter(|row| row.times.is_some()).count();
        let device_ns = profile.regions.iter().map(|row| row.device_ns).fold(0, u64::saturating_add);
        let total_times = [profile.total_ns().saturating_sub(device_ns), device_ns];
        Self { rows, left_out, total_times, rank_count: profile.ranks.len(), positions }
    }

    pub(super) fn position(&self, region: RegionId) -> u32 {
        self.positions[region.index()]
    }

    pub(super) fn has_profile(&self) -> bool {
        self.rows.iter().any(|row| row.times.is_some())
    }
}
