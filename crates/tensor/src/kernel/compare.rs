//! The comparison of two tensors, in one pass.

use super::lanes::{self, Errors, Float, THRESHOLDS};
use super::scaled::Scaled;
use super::{BLOCK, Block, Element, Metrics, Partial, Stats, decode, fold};
use crate::read::Elements;
use crate::tensor::unravel;
use crate::tolerance::MASK;
use crate::{Dtype, Error, Tensor, Tolerance};

pub(crate) struct Comparison {
    pub(crate) metrics: Metrics,
    /// The counts of NaNs and infinities in the base and in the new tensor.
    pub(crate) stats: [Stats; 2],
}

#[derive(Clone, Copy)]
struct Worst {
    index: u64,
    /// Infinite where the sides are not both finite.
    error: f64,
    values: [f64; 2],
}

#[derive(Default)]
struct Totals {
    /// The sums of `base²`, `new²`, `base * new` and `(new - base)²`.
    products: [Scaled; 4],
    /// The sum of `base²` without masks.
    unmasked: Scaled,
    /// The largest absolute error, relative error and excess over the relative tolerance.
    largest: [f64; 3],
    under: [u64; 2],
    /// For each side: NaNs, and positive and negative infinities.
    non_finite: [[u64; 3]; 2],
    new_nan: u64,
    new_inf: u64,
    mismatches: u64,
    worst: Option<Worst>,
}

/// Gives `None` if the shapes disagree. Those with one element all agree.
pub(crate) fn compare(
    base: &Tensor,
    new: &Tensor,
    tolerance: Tolerance,
) -> Result<Option<Comparison>, Error> {
    if base.shape != new.shape && (base.count(), new.count()) != (1, 1) {
        return Ok(None);
    }
    let transposed = base.transposed().zip(new.transposed());
    let (base, new) = transposed.as_ref().map_or((base, new), |(base, new)| (base, new));
    let dtypes = [base.dtype, new.dtype];
    let rtol = tolerance.relative(dtypes);
    let add = |totals: &mut Totals, block: Block<'_, 2>| totals.add_block(dtypes, rtol, block);
    let totals = fold([&Elements::open(base)?, &Elements::open(new)?], 0..new.count(), &add)?;
    let mut comparison = totals.finish(&new.shape, dtypes, tolerance);
    if let (Some(worst), Some(_)) = (&mut comparison.metrics.worst, &transposed) {
        worst.index.reverse();
    }
    Ok(Some(comparison))
}

impl Totals {
    fn add_block(&mut self, dtypes: [Dtype; 2], rtol: f64, block: Block<'_, 2>) {
        let Block { first, bytes: [base, new], scratch: [base_scratch, new_scratch] } = block;
        let integers =
            || Some(decode::long_integers(dtypes[0], base)?.zip(decode::long_integers(dtypes[1], new)?));
        let is_rounded = |(base, new): (i128, i128)| base != new && base.abs().max(new.abs()) > 1 << 53;
        let is_done = if dtypes.iter().all(|dtype| dtype.is_narrow()) {
            let base = decode::narrow(dtypes[0], base, &mut base_scratch.narrow);
            self.add_real(first, base, decode::narrow(dtypes[1], new, &mut new_scratch.narrow), rtol)
        } else if dtypes.iter().any(|dtype| dtype.is_complex())
            || integers().is_some_and(|mut pairs| pairs.any(is_rounded))
        {
            false
        } else {
            self.add_real(
                first,
                decode::wide(dtypes[0], base, base_scratch),
                decode::wide(dtypes[1], new, new_scratch),
                rtol,
            )
        };
        if !is_done {
            let exact = integers().map(|pairs| pairs.map(|(base, new)| [(new - base) as f64, 0.0]).collect());
            let sides = [
                decode::complex(dtypes[0], base, base_scratch),
                decode::complex(dtypes[1], new, new_scratch),
            ];
            self.add_general(first, sides, exact, dtypes, rtol);
        }
    }

    /// The vector path. It adds nothing and gives false if the values are too large or small for it.
    fn add_real<T: Float>(&mut self, first: u64, base: &[T], new: &[T], rtol: f64) -> bool {
        let products = lanes::products(base, new);
        if products[3].is_finite() {
            return self.add_finite(first, base, new, products, rtol);
        }
        let mut block = Self::default();
        let mut finite = [[T::ZERO; BLOCK]; 2];
        block.add_non_finite(first, base, new, &mut finite);
        let (base, new) = (&finite[0][..base.len()], &finite[1][..new.len()]);
        let is_done = block.add_finite(first, base, new, lanes::products(base, new), rtol);
        if is_done {
            self.merge(block);
        }
        is_done
    }

    fn add_finite<T: Float>(
        &mut self,
        first: u64,
        base: &[T],
        new: &[T],
        products: [f64; 4],
        rtol: f64,
    ) -> bool {
        let errors = lanes::errors(base, new, rtol);
        let is_zero = |values: &[T]| size_of::<T>() == 4 || lanes::extremes(values).2 == values.len() as u32;
        let is_in_range = |squares: f64, is_zero: &dyn Fn() -> bool| {
            (1e-280..1e280).contains(&squares) || squares == 0.0 && is_zero()
        };
        if !(is_in_range(products[0], &|| is_zero(base))
            && is_in_range(products[1], &|| is_zero(new))
            && is_in_range(products[3], &|| errors.absolute == 0.0)
            && errors.relative.is_finite())
        {
            return false;
        }
        let pairs = || base.iter().zip(new).map(|(&base, &new)| (base, new));
        if errors.absolute > self.worst.map_or(0.0, |worst| worst.error)
            && let Some(at) = pairs().position(|(base, new)| (new - base).abs().into() == errors.absolute)
        {
            self.worst = Some(Worst {
                index: first + at as u64,
                error: errors.absolute,
                values: [base[at].into(), new[at].into()],
            });
        }
        self.unmasked += Scaled::plain(match products[0] < MASK * MASK {
            true => products[0],
            false => lanes::unmasked_squares(base, new, MASK),
        });
        self.add_sums(products.map(Scaled::plain), &errors);
        true
    }

    /// The scalar path, for complex numbers, for values whose squares leave the range of an `f64`, and for
    /// integers whose differences need to be `exact`.
    fn add_general(
        &mut self,
        first: u64,
        [mut base, mut new]: [Vec<[f64; 2]>; 2],
        exact: Option<Vec<[f64; 2]>>,
        dtypes: [Dtype; 2],
        rtol: f64,
    ) {
        let is_single = dtypes.iter().all(|&dtype| dtype.is_narrow() || dtype == Dtype::Complex64);
        let epsilon = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
        let is_complex = dtypes.iter().any(|dtype| dtype.is_complex());
        let shown = |parts: [f64; 2]| if is_complex { decode::magnitude(parts) } else { parts[0] };
        let mut errors = Errors { absolute: 0.0, relative: 0.0, excess: 0.0, under: [0; 2] };
        let [base_shown, new_shown] =
            [&base, &new].map(|side| side.iter().copied().map(shown).collect::<Vec<_>>());
        self.add_non_finite(first, &base_shown, &new_shown, &mut [[0.0; BLOCK]; 2]);
        let (mut differences, mut unmasked) = (Vec::new(), Vec::new());
        for (at, (base, new)) in base.iter_mut().zip(&mut new).enumerate() {
            let (index, values) = (first + at as u64, [base_shown[at], new_shown[at]]);
            if !values.iter().all(|value| value.is_finite()) {
                (*base, *new) = ([0.0; 2], [0.0; 2]);
            }
            let difference = exact.as_ref().map_or([new[0] - base[0], new[1] - base[1]], |exact| exact[at]);
            let difference = difference.map(|part| part.clamp(f64::MIN, f64::MAX));
            let (error, size) = (decode::magnitude(difference), decode::magnitude(*base));
            let ratio = error / if size == 0.0 { epsilon } else { size };
            errors.absolute = errors.absolute.max(error);
            errors.relative = errors.relative.max(ratio);
            errors.excess = errors.excess.max(error - rtol * size);
            errors
                .under
                .iter_mut()
                .zip(THRESHOLDS)
                .for_each(|(count, threshold)| *count += u32::from(ratio < threshold));
            self.keep_worse(Worst { index, error, values });
            differences.extend(difference);
            unmasked.extend(if error == 0.0 && size >= MASK { [0.0; 2] } else { *base });
        }
        let (base, new) = (base.as_flattened(), new.as_flattened());
        self.unmasked += Scaled::dot(&unmasked, &unmasked);
        let factors = [(base, base), (new, new), (base, new), (&differences, &differences)];
        self.add_sums(factors.map(|(left, right)| Scaled::dot(left, right)), &errors);
    }

    /// Counts what is not finite, and leaves the rest in `finite`.
    fn add_non_finite<T: Float>(&mut self, first: u64, base: &[T], new: &[T], finite: &mut [[T; BLOCK]; 2]) {
        let [base_out, new_out] = finite;
        let [mismatches, new_nan, new_inf] = lanes::keep_finite(base, new, base_out, new_out).map(u64::from);
        let at = (0..base.len())
            .take_while(|_| mismatches > 0)
            .find(|&at| lanes::is_non_finite_mismatch(base[at], new[at]));
        let worst = at.map(|at| Worst {
            index: first + at as u64,
            error: f64::INFINITY,
            values: [base[at].into(), new[at].into()],
        });
        let non_finite = [base, new].map(|side| lanes::non_finite(side).map(u64::from));
        self.merge(Self { non_finite, mismatches, new_nan, new_inf, worst, ..Self::default() });
    }

    fn add_sums(&mut self, products: [Scaled; 4], errors: &Errors) {
        self.products.iter_mut().zip(products).for_each(|(total, sum)| *total += sum);
        self.keep_largest([errors.absolute, errors.relative, errors.excess]);
        self.under.iter_mut().zip(errors.under).for_each(|(total, count)| *total += u64::from(count));
    }

    fn keep_largest(&mut self, errors: [f64; 3]) {
        self.largest.iter_mut().zip(errors).for_each(|(largest, error)| *largest = largest.max(error));
    }

    fn keep_worse(&mut self, candidate: Worst) {
        if candidate.error > self.worst.map_or(0.0, |worst| worst.error) {
            self.worst = Some(candidate);
        }
    }

    fn finish(self, shape: &[u64], dtypes: [Dtype; 2], tolerance: Tolerance) -> Comparison {
        let count: u64 = shape.iter().product();
        let [base_squares, new_squares, dot, error_squares] = self.products;
        let (base, new, distance) = (base_squares.root(), new_squares.root(), error_squares.root());
        let magnitude = self.unmasked.root().over(Scaled::plain((count.max(1) as f64).sqrt())).get();
        let atol = tolerance.absolute(dtypes, magnitude);
        let share =
            |under: u64| if count == 0 { 1.0 } else { (under - self.mismatches) as f64 / count as f64 };
        let metrics = Metrics {
            cosine: match distance.value {
                0.0 => Some(1.0),
                _ => (base.value > 0.0 && new.value > 0.0)
                    .then(|| dot.over(base).over(new).get().clamp(-1.0, 1.0)),
            },
            distance: distance.get(),
            max_abs_error: self.largest[0],
            max_rel_error: self.largest[1],
            within_one_thousandth: share(self.under[0]),
            within_five_thousandths: share(self.under[1]),
            relative_distance: if distance.value == 0.0 {
                0.0
            } else {
                distance.over(base).get().min(distance.over(new).get())
            },
            scale: (base.value > 0.0).then(|| dot.over(base).over(base).get()),
            new_nan: self.new_nan,
            new_inf: self.new_inf,
            non_finite_mismatches: self.mismatches,
            worst: self.worst.map(|Worst { index, values: [base, new], .. }| Element {
                index: unravel(index, shape),
                base,
                new,
            }),
            rtol: tolerance.relative(dtypes),
            atol,
            differs: self.mismatches > 0 || self.largest[2] > atol,
        };
        let stats = self.non_finite.map(|counts| {
            let [nan, pos_inf, neg_inf] = counts.map(Some);
            Stats { count, nan, pos_inf, neg_inf, ..Stats::default() }
        });
        Comparison { metrics, stats }
    }
}

impl Partial for Totals {
    fn merge(&mut self, later: Self) {
        self.products.iter_mut().zip(later.products).for_each(|(total, sum)| *total += sum);
        self.unmasked += later.unmasked;
        self.keep_largest(later.largest);
        let totals = self.non_finite.as_flattened_mut().iter_mut().chain(&mut self.under);
        totals
            .zip(later.non_finite.as_flattened().iter().chain(&later.under))
            .for_each(|(total, count)| *total += count);
        self.new_nan += later.new_nan;
        self.new_inf += later.new_inf;
        self.mismatches += later.mismatches;
        later.worst.into_iter().for_each(|worst| self.keep_worse(worst));
    }
}
