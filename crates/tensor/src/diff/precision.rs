//! Runs of different precisions.
//!
//! Two runs in one type round alike, but for the order of their sums. Between types every operator rounds
//! differently, the errors add up along the run, and each follows the largest term of its sum, not the result. So a
//! pair that fails the test of each element gets a second, of the tensor as a whole.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Job, Row, Verdict};
use crate::finding::Position;
use crate::run::Opened;
use crate::tolerance::are_masks;
use crate::{Dtype, Error, Run, Stats, Tolerance, kernel};

/// How many times the coarser type's tolerance the errors may add up to. They grow as the root of the depth.
/// In a transformer of six layers they reach 1.4, and a slightly different activation gives 10.
const GATHERED: f64 = 3.0;

impl Run {
    /// Lets the rows pass that differ by no more than a coarser type explains. Gives the tolerance of that type.
    pub(super) fn allow_for_precision(
        &self,
        base: &Self,
        jobs: &[Job<'_>],
        positions: &[Position],
        rows: &mut [Row],
        tolerance: Tolerance,
    ) -> Result<Tolerance, Error> {
        if tolerance != Tolerance::default() {
            return Ok(tolerance);
        }
        // What is computed from a coarse tensor has its errors, whatever its own type.
        let mut inherited = 0.0;
        let mut doubted = Vec::new();
        for (row, position) in rows.iter_mut().zip(positions) {
            let Some(dtypes) = float_types(row) else { continue };
            let own = if dtypes[0] == dtypes[1] { 0.0 } else { tolerance.relative(dtypes) };
            if !self.steps[position.step].is_unordered {
                inherited = own.max(inherited);
            }
            if row.verdict == Verdict::Different && own.max(inherited) > 0.0 {
                doubted.push((row, position, GATHERED * tolerance.relative(dtypes).max(inherited)));
            }
        }
        if !doubted.is_empty() {
            let jobs: FxHashMap<_, _> = jobs
                .iter()
                .map(|job| ((job.position.step, job.position.operator, &**job.name), job))
                .collect();
            doubted.into_par_iter().try_for_each(|(row, position, allowed)| {
                let job = jobs.get(&(position.step, position.operator, &*row.place.tensor)).copied();
                job.map_or(Ok(()), |job| self.judge_whole(base, job, row, allowed))
            })?;
        }
        Ok(Tolerance::new(Some(inherited).filter(|&rtol| rtol > 0.0), None))
    }

    fn judge_whole(&self, base: &Self, job: &Job<'_>, row: &mut Row, allowed: f64) -> Result<(), Error> {
        let open = |run: &Self, side: usize| match job.sides[side]?.value.open(&run.dtypes).pop()? {
            (_, Ok(Opened::Tensor(tensor))) => Some(tensor),
            _ => None,
        };
        let agrees = match (&mut row.metrics, row.base.as_ref().zip(row.new.as_ref())) {
            (Some(metrics), _) => {
                let Some((base, new)) = open(base, 0).zip(open(self, 1)) else { return Ok(()) };
                let spread = kernel::spread(&base, &new)?;
                metrics.differs = !spread.is_within(allowed);
                (metrics.rtol, metrics.atol) = (allowed, allowed * spread.peak);
                !metrics.differs
            }
            (None, sides) => {
                sides.is_some_and(|(base, new)| statistics_agree(&base.stats, &new.stats, allowed))
            }
        };
        if agrees {
            row.verdict = Verdict::Close;
        }
        Ok(())
    }
}

fn float_types(row: &Row) -> Option<[Dtype; 2]> {
    Some([row.base.as_ref()?.dtype?, row.new.as_ref()?.dtype?])
        .filter(|dtypes| !dtypes.iter().any(|it| it.is_integer() || it.is_complex()))
}

fn statistics_agree(base: &Stats, new: &Stats, allowed: f64) -> bool {
    let least = |stats: &Stats| if stats.neg_inf > Some(0) { Some(f64::NEG_INFINITY) } else { stats.min };
    let is_masked = least(base).zip(least(new)).is_some_and(|(base, new)| are_masks(base, new));
    let root_mean_square = |stats: &Stats| stats.l2.map(|norm| norm / (stats.count.max(1) as f64).sqrt());
    let is_near = |measure: &dyn Fn(&Stats) -> Option<f64>, size: f64| match measure(base).zip(measure(new)) {
        Some((base, new)) => base == new || are_masks(base, new) || (new - base).abs() <= allowed * size,
        None => true,
    };
    let top = base.max.unwrap_or(0.0).abs();
    if base.min.or(base.max).is_none()
        || base.has_nan()
        || new.has_nan()
        || base.pos_inf.zip(new.pos_inf).is_some_and(|(base, new)| base != new)
    {
        return false;
    }
    if is_masked {
        return is_near(&|stats| stats.max, top);
    }
    let peak = top.max(base.min.unwrap_or(0.0).abs());
    // A float16 norm overflows long before the elements do.
    let size = root_mean_square(base).filter(|size| size.is_finite()).unwrap_or(peak);
    base.has_inf() == new.has_inf()
        && is_near(&|stats| stats.min, peak)
        && is_near(&|stats| stats.max, peak)
        && is_near(&|stats| stats.mean, size)
        && is_near(&|stats| root_mean_square(stats).filter(|size| size.is_finite()), size)
}
