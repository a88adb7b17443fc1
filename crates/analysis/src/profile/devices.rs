//! The profile of a run with accelerators: host and device apart, and who launched what.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, RegionId, Vocabulary, WorkClass};

use super::launches::{Charges, Cost};
use super::sites::{Site, Sites};
use super::{Profile, ShapeTime, SyncTime};

/// Host and device time, which run side by side and so do not add up to anything.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceProfile {
    /// The profile of the host's threads alone.
    pub host: Profile,
    /// The profile of the streams alone.
    pub device: Profile,
    /// All device time by kernel, operator and frame, the largest first.
    pub launches: Vec<Launches>,
    /// The device time that was launched before the first launch that was recorded and selected.
    pub launched_earlier_ns: u64,
    /// Device time by the class of module. The backward pass counts for the module of its forward operator.
    pub modules: Vec<ScopeTime>,
    /// Device time by annotation, if [`Detail::Annotations`](super::Detail::Annotations) asks for it.
    pub annotations: Vec<ScopeTime>,
    /// Device time by operator and shape, if [`Detail::Shapes`](super::Detail::Shapes) asks for it.
    pub shapes: Vec<ShapeTime>,
    /// Where hosts wait for their devices, if [`Detail::Syncs`](super::Detail::Syncs) asks for it.
    pub syncs: Vec<SyncTime>,
}

/// The device time of one kernel, as launched from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launches {
    /// The kernel, copy or collective. `None` in a sum over kernels.
    pub kernel: Option<RegionId>,
    /// The innermost operator around the launch, or the launching call if there is none. `None` if the
    /// launch was not recorded, and in a sum over operators.
    pub operator: Option<RegionId>,
    /// The innermost of the user's frames around the launch, or else around the forward operator whose
    /// backward pass this is. `None` if there is neither, and in a sum over frames.
    pub frame: Option<RegionId>,
    /// How often the kernel ran.
    pub calls: u64,
    /// Its exclusive time.
    pub device_ns: u64,
}

/// The device work that was launched within a class of module, or an annotation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScopeTime {
    /// The class or the annotation.
    pub name: String,
    /// The kernels for which it is the innermost.
    pub kernels: u64,
    /// Their time.
    pub device_ns: u64,
    /// The same, with what is nested in it.
    pub inclusive_ns: u64,
}

/// The kernels of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassTime {
    /// What they compute.
    pub class: WorkClass,
    /// How many ran.
    pub kernels: u64,
    /// Their time.
    pub device_ns: u64,
}

impl DeviceProfile {
    /// All device time by operator, the largest first.
    pub fn operators(&self) -> Vec<Launches> {
        sum(self.launches.iter().map(|row| ([None, row.operator, None], row.cost())))
    }

    /// All device time by the user's frame, the largest first.
    pub fn frames(&self) -> Vec<Launches> {
        sum(self.launches.iter().map(|row| ([None, None, row.frame], row.cost())))
    }

    /// All device time by what the kernels compute, the largest first.
    pub fn classes(&self, definitions: &Definitions, vocabulary: &dyn Vocabulary) -> Vec<ClassTime> {
        let mut costs: BTreeMap<WorkClass, Cost> = BTreeMap::new();
        for row in &self.launches {
            let Some(kernel) = row.kernel else { continue };
            let class = vocabulary.class(&definitions[kernel], row.operator.map(|id| &definitions[id]));
            *costs.entry(class).or_default() += row.cost();
        }
        let row = |(class, cost): (_, Cost)| ClassTime { class, kernels: cost.calls, device_ns: cost.ns };
        let mut rows = Vec::from_iter(costs.into_iter().map(row));
        rows.sort_by_key(|row| Reverse(row.device_ns));
        rows
    }

    pub(super) fn new(
        host: Profile,
        device: Profile,
        charges: &Charges,
        definitions: &Definitions,
        sites: &Sites,
    ) -> Self {
        let costs = || charges.costs.iter();
        let module = |id: RegionId| definitions[id].module_class().unwrap_or_default();
        Self {
            host,
            device,
            launches: sum(
                costs().map(|(at, &cost)| ([Some(at.kernel), at.site.operator, at.site.frame], cost))
            ),
            launched_earlier_ns: crate::times::total(
                costs().filter(|(at, _)| at.is_early).map(|(_, cost)| cost.ns),
            ),
            modules: scopes(charges, |site| sites.nested(site.modules).map(module).collect()),
            annotations: scopes(charges, |site| {
                sites.nested(site.annotations).map(|id| &*definitions[id].name).collect()
            }),
            shapes: Vec::new(),
            syncs: Vec::new(),
        }
    }
}

impl Launches {
    fn cost(&self) -> Cost {
        Cost { calls: self.calls, ns: self.device_ns }
    }
}

/// Adds up by kernel, operator and frame. The costliest comes first.
fn sum(costs: impl Iterator<Item = ([Option<RegionId>; 3], Cost)>) -> Vec<Launches> {
    let mut sums: BTreeMap<_, Cost> = BTreeMap::new();
    costs.for_each(|(key, cost)| *sums.entry(key).or_default() += cost);
    let row = |([kernel, operator, frame], Cost { calls, ns }): ([_; 3], _)| Launches {
        kernel,
        operator,
        frame,
        calls,
        device_ns: ns,
    };
    let mut rows = Vec::from_iter(sums.into_iter().map(row));
    rows.sort_by_key(|row| (Reverse(row.device_ns), row.operator.is_none(), row.frame.is_none()));
    rows
}

/// `names` gives those around a site, from the innermost out.
fn scopes<'a>(charges: &Charges, names: impl Fn(&Site) -> Vec<&'a str>) -> Vec<ScopeTime> {
    let mut rows: BTreeMap<&str, ScopeTime> = BTreeMap::new();
    for (charge, cost) in &charges.costs {
        let mut names = names(&charge.site);
        let Some(&innermost) = names.first() else { continue };
        let row = rows.entry(innermost).or_default();
        (row.kernels, row.device_ns) = (row.kernels + cost.calls, row.device_ns.saturating_add(cost.ns));
        // One that is nested in itself counts once.
        names.sort_unstable();
        names.dedup();
        for name in names {
            let row = rows.entry(name).or_default();
            row.inclusive_ns = row.inclusive_ns.saturating_add(cost.ns);
        }
    }
    let mut rows = Vec::from_iter(rows.into_iter().map(|(name, row)| ScopeTime { name: name.into(), ..row }));
    rows.sort_by_key(|row| Reverse((row.device_ns, row.inclusive_ns)));
    rows
}
