//! The difference of two tensors as a whole, beside the base's size as a whole. Masks are left out.

use super::{Block, Partial, decode, fold};
use crate::read::Elements;
use crate::tolerance::{MASK, are_masks};
use crate::{Error, Tensor};

#[derive(Default)]
pub(crate) struct Spread {
    /// The largest magnitude in the base.
    pub(crate) peak: f64,
    base_squares: f64,
    largest_error: f64,
    /// Not finite if the sides disagree on an Inf or a NaN.
    error_squares: f64,
}

/// The tensors have as many elements.
pub(crate) fn spread(base: &Tensor, new: &Tensor) -> Result<Spread, Error> {
    let add = |spread: &mut Spread, block: Block<'_, 2>| {
        let Block { bytes, scratch: [base_scratch, new_scratch], .. } = block;
        let values = decode::wide(base.dtype, bytes[0], base_scratch);
        for (&base, &new) in values.iter().zip(decode::wide(new.dtype, bytes[1], new_scratch)) {
            if !(are_masks(base, new) || base == new && base.abs() >= MASK || base.is_nan() && new.is_nan()) {
                let (peak, error) = (base.abs(), (new - base).abs());
                spread.merge(Spread {
                    peak,
                    base_squares: peak * peak,
                    largest_error: error,
                    error_squares: error * error,
                });
            }
        }
    };
    fold([&Elements::open(base)?, &Elements::open(new)?], 0..new.count(), &add)
}

impl Spread {
    /// Whether the largest error is at most this share of the largest value, and the norms are likewise.
    pub(crate) fn is_within(&self, share: f64) -> bool {
        self.error_squares.is_finite()
            && self.largest_error <= share * self.peak
            && self.error_squares.sqrt() <= share * self.base_squares.sqrt()
    }
}

impl Partial for Spread {
    fn merge(&mut self, later: Self) {
        (self.peak, self.largest_error) =
            (self.peak.max(later.peak), self.largest_error.max(later.largest_error));
        self.base_squares += later.base_squares;
        self.error_squares += later.error_squares;
    }
}
