//! The statistics of one tensor.

use super::lanes::{self, Float};
use super::scaled::{Scaled, shift, steps_for};
use super::{BLOCK, BUFFERS, Block, Partial, Scratch, decode, fold};
use crate::read::Elements;
use crate::{Dtype, Error, Tensor};

/// Counts over all elements, and measures of the finite ones. Complex numbers count by their magnitude.
///
/// A field is `None` if it is unknown or there is nothing to measure. Statistics that a dump recorded in
/// place of the elements are passed on as they are, and there a measure can be NaN or infinite.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// All elements.
    pub count: u64,
    /// NaNs.
    pub nan: Option<u64>,
    /// Positive infinities.
    pub pos_inf: Option<u64>,
    /// Negative infinities.
    pub neg_inf: Option<u64>,
    /// Zeros of either sign.
    pub zero: Option<u64>,
    /// The least value.
    pub min: Option<f64>,
    /// The greatest value.
    pub max: Option<f64>,
    /// The mean.
    pub mean: Option<f64>,
    /// The Euclidean norm.
    pub l2: Option<f64>,
    /// The least and the greatest value of an integer type, without rounding.
    pub exact_range: Option<(i128, i128)>,
}

impl Stats {
    /// Whether any element is NaN.
    pub fn has_nan(&self) -> bool {
        self.nan.is_some_and(|count| count > 0)
            || [self.min, self.max, self.l2].into_iter().flatten().any(f64::is_nan)
    }

    /// Whether any element is infinite.
    pub fn has_inf(&self) -> bool {
        self.inf().is_some_and(|count| count > 0)
            || self.min.into_iter().chain(self.max).any(f64::is_infinite)
    }

    /// Infinities of either sign.
    pub fn inf(&self) -> Option<u64> {
        Some(self.pos_inf?.saturating_add(self.neg_inf?))
    }
}

#[derive(Default)]
struct Totals {
    /// NaNs, and positive and negative infinities.
    non_finite: [u64; 3],
    zeros: u64,
    range: Option<(f64, f64)>,
    exact_range: Option<(i128, i128)>,
    sum: Scaled,
    squares: Scaled,
}

pub(crate) fn stats(tensor: &Tensor) -> Result<Stats, Error> {
    let transposed = tensor.transposed();
    let elements = Elements::open(transposed.as_ref().unwrap_or(tensor))?;
    let add = |totals: &mut Totals, block: Block<'_, 1>| {
        totals.add_block(tensor.dtype, block.bytes[0], &mut block.scratch[0])
    };
    Ok(fold([&elements], 0..tensor.count(), &add)?.finish(tensor.dtype, tensor.count()))
}

/// The statistics of elements in memory, which need not be aligned.
pub(crate) fn stats_of_bytes(dtype: Dtype, bytes: &[u8]) -> Stats {
    let mut totals = Totals::default();
    BUFFERS.with_borrow_mut(|([buffer, _], [scratch, _])| {
        buffer.resize((BLOCK * dtype.size()).div_ceil(8), 0);
        for block in bytes.chunks(BLOCK * dtype.size()) {
            let aligned = &mut bytemuck::cast_slice_mut(buffer)[..block.len()];
            aligned.copy_from_slice(block);
            totals.add_block(dtype, aligned, scratch);
        }
    });
    totals.finish(dtype, (bytes.len() / dtype.size()) as u64)
}

fn widen<T: PartialOrd + Copy>(range: &mut Option<(T, T)>, (least, greatest): (T, T)) {
    let (low, high) = range.unwrap_or((least, greatest));
    *range = Some((if least < low { least } else { low }, if greatest > high { greatest } else { high }));
}

impl Totals {
    fn add_block(&mut self, dtype: Dtype, bytes: &[u8], scratch: &mut Scratch) {
        match dtype.is_narrow() {
            true => self.add(decode::narrow(dtype, bytes, &mut scratch.narrow)),
            false => self.add(decode::wide(dtype, bytes, scratch)),
        }
        if let Some(integers) = decode::long_integers(dtype, bytes) {
            let range =
                integers.fold((i128::MAX, i128::MIN), |(low, high), value| (low.min(value), high.max(value)));
            widen(&mut self.exact_range, range);
        }
    }

    fn add<T: Float>(&mut self, values: &[T]) {
        let sums = lanes::sums(values);
        if sums[1].is_finite() {
            return self.add_finite(values, sums);
        }
        let counts = lanes::non_finite(values);
        self.non_finite.iter_mut().zip(counts).for_each(|(total, count)| *total += u64::from(count));
        if counts.iter().sum::<u32>() < values.len() as u32 {
            let (mut finite, mut count) = ([T::ZERO; BLOCK], 0);
            for &value in values {
                finite[count] = value;
                count += usize::from(value.abs() < T::INFINITY);
            }
            self.add_finite(&finite[..count], lanes::sums(&finite[..count]));
        }
    }

    fn add_finite<T: Float>(&mut self, values: &[T], mut sums: [f64; 2]) {
        let (least, greatest, zeros) = lanes::extremes(values);
        widen(&mut self.range, (least, greatest));
        self.zeros += u64::from(zeros);
        let steps = steps_for(greatest.max(-least));
        if steps != 0 {
            sums = lanes::sums(&values.iter().map(|&value| shift(value.into(), -steps)).collect::<Vec<_>>());
        }
        self.sum += Scaled { value: sums[0], steps };
        self.squares += Scaled { value: sums[1], steps: 2 * steps };
    }

    fn finish(self, dtype: Dtype, count: u64) -> Stats {
        let finite = Scaled::plain((count - self.non_finite.iter().sum::<u64>()) as f64);
        let [nan, pos_inf, neg_inf] = self.non_finite.map(Some);
        let whole_range = self
            .range
            .filter(|_| dtype.is_integer())
            .map(|(least, greatest)| (least as i128, greatest as i128));
        Stats {
            count,
            nan,
            pos_inf,
            neg_inf,
            zero: Some(self.zeros),
            min: self.range.map(|(least, _)| least),
            max: self.range.map(|(_, greatest)| greatest),
            mean: self.range.map(|_| self.sum.over(finite).get()),
            l2: self.range.map(|_| self.squares.root().get()),
            exact_range: self.exact_range.or(whole_range),
        }
    }
}

impl Partial for Totals {
    fn merge(&mut self, later: Self) {
        self.non_finite.iter_mut().zip(later.non_finite).for_each(|(total, count)| *total += count);
        self.zeros += later.zeros;
        later.range.into_iter().for_each(|range| widen(&mut self.range, range));
        later.exact_range.into_iter().for_each(|range| widen(&mut self.exact_range, range));
        self.sum += later.sum;
        self.squares += later.squares;
    }
}
