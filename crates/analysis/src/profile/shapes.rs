//! Device time by operator and shape, with the rates that it achieved.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, RegionId, RegionKind, Shape, Vocabulary, WorkClass};

use super::launches::{Charges, Cost};
use super::sites::Sites;

/// Well-sized shapes differ by tens of percent. One at under half the best rate has another limit.
const FAR_BELOW: f64 = 0.5;
/// A shape sets the best rate only with this share of the time of its kind. A few short calls are timed too coarsely.
const LEAST_SHARE_OF_BEST: f64 = 0.01;

/// The calls of one operator with one shape.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShapeTime {
    /// The operator, or else the kernel.
    pub operator: RegionId,
    /// The copy, if the row is of those. Their rate depends on their direction.
    pub copy: Option<RegionId>,
    /// What its costliest kernel computes.
    pub class: WorkClass,
    /// As in [`Shape::dims`].
    pub dims: Option<String>,
    /// As in [`Shape::element_type`].
    pub element_type: Option<String>,
    /// The calls of which any kernel ran.
    pub calls: u64,
    /// The time of their kernels.
    pub device_ns: u64,
    /// The floating-point operations of all calls.
    pub flops: Option<u64>,
    /// The bytes of all calls.
    pub bytes: Option<u64>,
    /// The best [rate](Self::rate) of its kind: the same class and type of element, or the same copy.
    pub best_rate: Option<f64>,
}

impl ShapeTime {
    /// Operations a second or, if it has none, bytes a second.
    pub fn rate(&self) -> Option<f64> {
        let amount = self.flops.or(self.bytes).filter(|_| self.device_ns > 0)?;
        Some(amount as f64 * 1e9 / self.device_ns as f64)
    }

    /// If it runs far below the best of its kind, the time that it would save at that rate.
    pub fn lost_ns(&self) -> Option<u64> {
        let share = self.rate()? / self.best_rate?;
        (share < FAR_BELOW).then_some((self.device_ns as f64 * (1.0 - share)) as u64)
    }

    fn kind(&self) -> Kind {
        match self.copy {
            Some(copy) => Kind::Copy(copy),
            None if self.flops.is_some() => Kind::Arithmetic(self.class, self.element_type.clone()),
            None => Kind::Elementwise,
        }
    }
}

/// The shapes whose rates can be compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Copy(RegionId),
    Arithmetic(WorkClass, Option<String>),
    Elementwise,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    operator: RegionId,
    shape: Shape,
    copy: Option<RegionId>,
}

#[derive(Default)]
struct Sum {
    kernels: BTreeMap<RegionId, Cost>,
    operator_calls: Option<u64>,
    copied_bytes: Option<u64>,
}

/// The costliest first.
pub(super) fn shape_times(
    charges: &Charges,
    definitions: &Definitions,
    sites: &Sites,
    vocabulary: &dyn Vocabulary,
) -> Vec<ShapeTime> {
    let mut sums: BTreeMap<Key, Sum> = BTreeMap::new();
    for (charge, &cost) in &charges.costs {
        let [launcher, own] =
            [charge.site.shape, charge.own_shape].map(|number| Some(sites.shapes.get(number?)));
        // Clearing a workspace is a part of the product that needs it.
        let is_arithmetic = launcher.as_ref().is_some_and(|(_, shape)| shape.flops.is_some());
        let is_copy = definitions[charge.kernel].kind == RegionKind::Memory && !is_arithmetic;
        let copied_bytes = own.as_ref().and_then(|(_, shape)| shape.bytes).filter(|_| is_copy);
        let (operator, shape) = match (launcher, own) {
            (Some(launcher), _) => launcher,
            (None, Some(_)) if is_copy => (charge.site.operator.unwrap_or(charge.kernel), Shape::default()),
            (None, Some(own)) => own,
            (None, None) => continue,
        };
        let sum = sums.entry(Key { operator, shape, copy: is_copy.then_some(charge.kernel) }).or_default();
        *sum.kernels.entry(charge.kernel).or_default() += cost;
        sum.operator_calls = charge.site.shape.and_then(|shape| charges.operator_calls.get(&shape).copied());
        if let Some(bytes) = copied_bytes {
            sum.copied_bytes =
                Some(sum.copied_bytes.unwrap_or(0).saturating_add(bytes.saturating_mul(cost.calls)));
        }
    }
    // An operator that copies in some calls and computes in others has a row for each, and its calls are in neither alone.
    let is_split = |key: &Key| {
        let first = Key { operator: key.operator, shape: key.shape.clone(), copy: None };
        sums.range(first..)
            .nth(1)
            .is_some_and(|(next, _)| (next.operator, &next.shape) == (key.operator, &key.shape))
    };
    let row = |(key, sum): (&Key, &Sum)| {
        let Key { operator, shape, copy } = key;
        let mut cost = Cost::default();
        sum.kernels.values().for_each(|&kernel| cost += kernel);
        let (&main_kernel, _) = sum.kernels.iter().max_by_key(|(_, cost)| cost.ns)?;
        let calls = sum.operator_calls.filter(|_| copy.is_none() && !is_split(key)).unwrap_or(cost.calls);
        Some(ShapeTime {
            operator: *operator,
            copy: *copy,
            class: vocabulary.class(&definitions[main_kernel], Some(&definitions[*operator])),
            dims: shape.dims.clone(),
            element_type: shape.element_type.clone(),
            calls,
            device_ns: cost.ns,
            flops: shape.flops.and_then(|flops| flops.checked_mul(calls)),
            bytes: if copy.is_some() {
                sum.copied_bytes
            } else {
                shape.bytes.and_then(|it| it.checked_mul(calls))
            },
            best_rate: None,
        })
    };
    let mut rows = Vec::from_iter(sums.iter().filter_map(row));
    add_best_rates(&mut rows);
    rows.sort_by_key(|row| Reverse(row.device_ns));
    rows
}

fn add_best_rates(rows: &mut [ShapeTime]) {
    let mut kinds: BTreeMap<Kind, Vec<&mut ShapeTime>> = BTreeMap::new();
    rows.iter_mut()
        .filter(|row| row.rate().is_some())
        .for_each(|row| kinds.entry(row.kind()).or_default().push(row));
    for rows in kinds.into_values() {
        let least_ns = LEAST_SHARE_OF_BEST * rows.iter().map(|row| row.device_ns as f64).sum::<f64>();
        let rates = rows.iter().filter(|row| row.device_ns as f64 >= least_ns).filter_map(|row| row.rate());
        let best_rate = rates.reduce(f64::max).filter(|&rate| rate > 0.0);
        rows.into_iter().for_each(|row| row.best_rate = best_rate);
    }
}
