//! Puts a large tensor that is stored in another order, or in shards, into C order in a temporary file.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use positioned_io::ReadAt;

use super::elements::{Elements, MAX_COPY_IN_MEMORY};
use crate::Tensor;
use crate::tensor::{Shard, c_strides, unravel};

/// A square of so many bytes has rows of a page, so both reading and writing take few calls.
const TILE_BYTES: u64 = 4 << 20;
/// It is quicker to read across a gap of this size than to make another call.
const MAX_GAP_BYTES: u64 = 256;

pub(super) fn temporary(fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    let filled = tempfile::tempfile().and_then(|mut copy| fill(&mut copy).map(|()| copy));
    filled.map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => error,
        _ => io::Error::other(format!(
            "cannot copy its strided elements to {} (TMPDIR): {error}",
            std::env::temp_dir().display()
        )),
    })
}

pub(super) fn assembled(whole: &Tensor, shards: &[Shard]) -> io::Result<File> {
    temporary(|copy| shards.iter().try_for_each(|shard| place(copy, whole, shard)))
}

/// Writes each row of a shard at its place in the `whole`.
pub(super) fn place(
    copy: &mut (impl Write + Seek),
    whole: &Tensor,
    Shard { corner, tensor }: &Shard,
) -> io::Result<()> {
    let (strides, elements) =
        (c_strides(&whole.shape, whole.dtype.size() as u64), Elements::try_open(tensor)?);
    // The last axes, which the shard has whole, lie side by side with the axis before them.
    let cut_axis = tensor.shape.iter().zip(&whole.shape).rposition(|(part, all)| part != all);
    let row_length: u64 = tensor.shape[cut_axis.unwrap_or(0)..].iter().product();
    let (mut first, mut buffer) = (0, Vec::new());
    while first < tensor.count() {
        let count = (row_length - first % row_length).min(MAX_COPY_IN_MEMORY);
        copy.seek(SeekFrom::Start(
            distance(corner, &strides) + distance(&unravel(first, &tensor.shape), &strides),
        ))?;
        copy.write_all(elements.try_read(first, count as usize, &mut buffer)?)?;
        first += count;
    }
    Ok(())
}

fn distance(position: &[u64], strides: &[u64]) -> u64 {
    position.iter().zip(strides).map(|(along, stride)| along * stride).sum()
}

/// Moves a strided tensor, whose first element is at `offset` in `file`, tile by tile. The byte order stays.
pub(super) fn in_c_order(whole: &Tensor, file: &File, offset: u64) -> io::Result<File> {
    let size = whole.dtype.size() as u64;
    let ordered = c_strides(&whole.shape, size);
    let strides = whole.strides.as_ref().unwrap_or(&ordered);
    temporary(|copy| {
        let mut tiles = vec![(vec![0; strides.len()], whole.shape.clone())];
        while let Some((corner, shape)) = tiles.pop() {
            let runs = Runs::new(&shape, strides, size);
            if runs.bytes().max(shape.iter().product::<u64>().saturating_mul(size)) <= TILE_BYTES {
                let tensor = runs.read(whole, shape, file, offset + distance(&corner, strides))?;
                place(copy, whole, &Shard { corner, tensor })?;
                continue;
            }
            // Halving an axis along which the elements are far apart in both orders costs no calls.
            let reach =
                |&axis: &usize| (shape[axis] - 1).saturating_mul(strides[axis].min(ordered[axis]).max(1));
            let axis = (0..shape.len()).max_by_key(reach).unwrap_or(0);
            let (mut near, mut far, mut far_corner) = (shape.clone(), shape, corner.clone());
            near[axis] /= 2;
            (far[axis], far_corner[axis]) = (far[axis] - near[axis], corner[axis] + near[axis]);
            tiles.extend([(far_corner, far), (corner, near)]);
        }
        Ok(())
    })
}

/// The stretches of a file that hold a tile.
struct Runs {
    length: u64,
    /// The axes along which one run follows another, with their lengths and their strides in the file.
    outer: Vec<(usize, u64, u64)>,
}

impl Runs {
    fn new(shape: &[u64], strides: &[u64], size: u64) -> Self {
        let mut outer = Vec::from_iter((0..shape.len()).map(|axis| (axis, shape[axis], strides[axis])));
        outer.sort_by_key(|&(.., stride)| Reverse(stride));
        let mut length = size;
        while let Some((_, count, stride)) =
            outer.pop_if(|&mut (.., stride)| stride <= length + MAX_GAP_BYTES)
        {
            length += (count - 1) * stride;
        }
        Self { length, outer }
    }

    fn bytes(&self) -> u64 {
        self.outer.iter().fold(self.length, |bytes, &(_, count, _)| bytes.saturating_mul(count))
    }

    fn read(&self, whole: &Tensor, shape: Vec<u64>, file: &File, start: u64) -> io::Result<Tensor> {
        let (counts, far): (Vec<_>, Vec<_>) =
            self.outer.iter().map(|&(_, count, stride)| (count, stride)).unzip();
        let mut bytes = vec![0; self.bytes() as usize];
        for (number, run) in (0..).zip(bytes.chunks_exact_mut(self.length as usize)) {
            file.read_exact_at(start + distance(&unravel(number, &counts), &far), run)?;
        }
        let mut strides = whole.strides.clone().unwrap_or_default();
        for (&(axis, ..), near) in self.outer.iter().zip(c_strides(&counts, self.length)) {
            strides[axis] = near;
        }
        let tile = Tensor {
            is_big_endian: cfg!(target_endian = "big"),
            ..Tensor::in_memory(whole.dtype, shape, bytes)
        };
        Ok(tile.with_strides(strides))
    }
}
