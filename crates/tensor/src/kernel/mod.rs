//! The passes over a tensor's elements.
//!
//! A tensor is halved until the parts are tasks. A task reads chunks that fit the second-level cache,
//! and works on them in blocks that fit the first. The halving depends on the length alone, so sums are
//! the same at any thread count.

mod compare;
mod decode;
mod histogram;
mod lanes;
mod metrics;
mod scaled;
mod small_floats;
mod spread;
mod stats;

use std::cell::RefCell;
use std::ops::Range;

pub(crate) use compare::{Comparison, compare};
pub use histogram::Histogram;
pub(crate) use histogram::histogram;
pub use metrics::{Element, Metrics};
pub(crate) use spread::spread;
pub use stats::Stats;
pub(crate) use stats::{stats, stats_of_bytes};

use crate::Error;
use crate::read::Elements;

/// These are in elements. `cargo xtask bench tensor` chose them.
const BLOCK: usize = 2 << 10;
const CHUNK: usize = 32 << 10;
const TASK: u64 = 1 << 20;

/// What a pass has found in some of the elements.
trait Partial: Default + Send {
    /// Adds the elements that follow these.
    fn merge(&mut self, later: Self);
}

/// Room to decode one block.
#[derive(Default)]
struct Scratch {
    narrow: Vec<f32>,
    wide: Vec<f64>,
}

thread_local! {
    static BUFFERS: RefCell<([Vec<u64>; 2], [Scratch; 2])> = RefCell::default();
}

/// The same elements of each tensor in a pass.
struct Block<'a, const N: usize> {
    first: u64,
    bytes: [&'a [u8]; N],
    scratch: &'a mut [Scratch; 2],
}

/// Folds `add` over the blocks of one or two tensors.
fn fold<P: Partial, const N: usize>(
    tensors: [&Elements<'_>; N],
    range: Range<u64>,
    add: &(impl Fn(&mut P, Block<'_, N>) + Sync),
) -> Result<P, Error> {
    let length = range.end - range.start;
    if length > TASK {
        let middle = range.start + (length / 2).next_multiple_of(CHUNK as u64);
        let (left, right) =
            (|| fold(tensors, range.start..middle, add), || fold(tensors, middle..range.end, add));
        let (mut left, right) = match tensors.iter().any(|tensor| tensor.is_sequential()) {
            true => (left()?, right()),
            false => {
                let (left, right) = rayon::join(left, right);
                (left?, right)
            }
        };
        left.merge(right?);
        return Ok(left);
    }
    BUFFERS.with_borrow_mut(|(buffers, scratch)| {
        let mut partial = P::default();
        for first in range.clone().step_by(CHUNK) {
            let count = (range.end - first).min(CHUNK as u64) as usize;
            let mut chunks: [&[u8]; N] = [&[]; N];
            for ((chunk, tensor), buffer) in chunks.iter_mut().zip(tensors).zip(&mut *buffers) {
                *chunk = tensor.read(first, count, buffer)?;
            }
            let sizes = chunks.map(|chunk| chunk.len() / count);
            for start in (0..count).step_by(BLOCK) {
                let end = count.min(start + BLOCK);
                let bytes = std::array::from_fn(|side| &chunks[side][start * sizes[side]..end * sizes[side]]);
                add(&mut partial, Block { first: first + start as u64, bytes, scratch });
            }
        }
        Ok(partial)
    })
}
