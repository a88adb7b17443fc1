//! The distribution of one tensor's values.

use super::{BLOCK, Block, Partial, Stats, decode, fold};
use crate::read::Elements;
use crate::{Error, Tensor};

/// How many finite elements fall in each of some equal ranges.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Histogram {
    /// Where each bin starts, and where the last ends. Only the last bin includes its end.
    pub edges: Vec<f64>,
    /// The elements in each bin.
    pub counts: Vec<u64>,
    /// Whether only a sample of the elements was counted.
    pub is_sampled: bool,
}

impl Partial for Vec<u64> {
    fn merge(&mut self, later: Self) {
        self.resize(self.len().max(later.len()), 0);
        self.iter_mut().zip(later).for_each(|(total, count)| *total += count);
    }
}

pub(crate) fn histogram(
    tensor: &Tensor,
    stats: &Stats,
    bins: usize,
    limit: u64,
) -> Result<Option<Histogram>, Error> {
    let (Some(least), Some(greatest)) = (stats.min, stats.max) else { return Ok(None) };
    // Integers get bins of a whole width, so that none is empty for falling between two of them.
    let (bins, width, end) = match stats.exact_range.map(|(low, high)| (high - low + 1) as u128) {
        _ if least == greatest || bins <= 1 => (1, 1.0, greatest),
        Some(values) => {
            let width = values.div_ceil(bins as u128);
            (values.div_ceil(width) as usize, width as f64, greatest)
        }
        None => (bins, greatest / bins as f64 - least / bins as f64, greatest),
    };
    let edges: Vec<f64> = (0..bins).map(|bin| width.mul_add(bin as f64, least)).chain([end]).collect();
    let add = |counts: &mut Vec<u64>, block: Block<'_, 1>| {
        counts.resize(bins, 0);
        let (scale, origin) = (1.0 / width, least / width);
        for &value in decode::wide(tensor.dtype, block.bytes[0], &mut block.scratch[0])
            .iter()
            .filter(|value| value.is_finite())
        {
            // The estimate can be a bin out for a value on an edge.
            let bin = ((value * scale - origin) as u32 as usize).min(bins - 1);
            counts[bin + usize::from(bin + 1 < bins && value >= edges[bin + 1])
                - usize::from(bin > 0 && value < edges[bin])] += 1;
        }
    };
    let transposed = tensor.transposed();
    let elements = Elements::open(transposed.as_ref().unwrap_or(tensor))?;
    let (count, mut counts) = (tensor.count(), vec![0; bins]);
    let is_sampled = count > limit.max(BLOCK as u64);
    let (runs, length) = if is_sampled { ((limit / BLOCK as u64).max(1), BLOCK as u64) } else { (1, count) };
    for first in (0..runs).map(|run| run * (count / runs)) {
        counts.merge(fold([&elements], first..first + length, &add)?);
    }
    Ok(Some(Histogram { edges, counts, is_sampled }))
}
