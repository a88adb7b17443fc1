//! A tensor whose header has been read and whose elements are still on disk.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::kernel::{self, Histogram, Metrics, Stats};
use crate::{Cause, Dtype, Error, Options, Tolerance};

/// A tensor in a file. Its elements are read in blocks each time that it is measured.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub(crate) path: Arc<Path>,
    /// Its name inside the file, or empty if the file is the tensor.
    pub(crate) member: String,
    pub(crate) dtype: Dtype,
    pub(crate) shape: Vec<u64>,
    pub(crate) is_big_endian: bool,
    /// The bytes from one element to the next along each axis, unless they are packed in C order or
    /// there are none.
    pub(crate) strides: Option<Vec<u64>>,
    pub(crate) storage: Storage,
    /// Where the first element is in the storage.
    pub(crate) offset: u64,
}

/// Where a tensor's bytes are.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    File,
    Memory(Arc<Vec<u8>>),
    /// A member of the zip archive at the tensor's path.
    Zip(ZipMember),
    /// Elements of less than a byte with no gaps, from the lowest bit up, in this vector of bytes.
    Bits(Arc<Tensor>),
    /// Blocks that make up the whole, as a distributed checkpoint has.
    Shards(Arc<[Shard]>),
}

#[derive(Debug)]
pub(crate) struct Shard {
    /// Where its first element is in the whole tensor.
    pub(crate) corner: Vec<u64>,
    pub(crate) tensor: Tensor,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ZipMember {
    pub(crate) start: u64,
    pub(crate) stored_size: u64,
    pub(crate) size: u64,
    pub(crate) is_deflated: bool,
    /// `None` if the writer computed none.
    pub(crate) crc: Option<u32>,
}

impl Tensor {
    /// Opens a file that holds one tensor. [`Run::open`](crate::Run::open) takes archives and folders.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let path = path.as_ref();
        match <[_; 1]>::try_from(crate::read::open(&path.into(), &options.dtypes)?) {
            Ok([tensor]) => tensor,
            Err(all) => Err(Cause::malformed(format!("holds {} tensors instead of one", all.len())).at(path)),
        }
    }

    /// The type of its elements.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Counts and measures its elements.
    pub fn stats(&self) -> Result<Stats, Error> {
        kernel::stats(self)
    }

    /// Counts the finite elements in `bins` equal ranges between the least and greatest of `stats`.
    /// A tensor of more than `limit` elements is sampled: about that many are read, in evenly spaced runs.
    pub fn histogram(&self, stats: &Stats, bins: usize, limit: u64) -> Result<Option<Histogram>, Error> {
        kernel::histogram(self, stats, bins, limit)
    }

    /// Compares it with `base`, element by element. Gives `None` if the shapes disagree.
    pub fn compare(&self, base: &Self, tolerance: Tolerance) -> Result<Option<Metrics>, Error> {
        Ok(kernel::compare(base, self, tolerance)?.map(|comparison| comparison.metrics))
    }

    /// A tensor over `bytes`, which are in little-endian C order.
    pub(crate) fn in_memory(dtype: Dtype, shape: Vec<u64>, bytes: Vec<u8>) -> Self {
        Self::packed(&Path::new("").into(), "", dtype, shape, Storage::Memory(Arc::new(bytes)), 0)
    }

    /// A tensor in little-endian C order.
    pub(crate) fn packed(
        path: &Arc<Path>,
        member: &str,
        dtype: Dtype,
        shape: Vec<u64>,
        storage: Storage,
        offset: u64,
    ) -> Self {
        let (path, member) = (Arc::clone(path), member.into());
        Self { path, member, dtype, shape, is_big_endian: false, strides: None, storage, offset }
    }

    /// The elements that these bytes pack.
    pub(crate) fn unpacked(self, dtype: Dtype, shape: Vec<u64>) -> Self {
        let (path, member) = (Arc::clone(&self.path), self.member.clone());
        Self::packed(&path, &member, dtype, shape, Storage::Bits(self.into()), 0)
    }

    pub(crate) fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// Sets the strides, in bytes. Those that amount to C order are dropped.
    pub(crate) fn with_strides(mut self, strides: Vec<u64>) -> Self {
        self.strides = Some(strides).filter(|strides| !self.is_packed(self.shape.iter().zip(strides).rev()));
        self
    }

    /// The same elements with the axes reversed, if that puts Fortran order into C order.
    pub(crate) fn transposed(&self) -> Option<Self> {
        let is_fortran = self.is_packed(self.shape.iter().zip(self.strides.as_ref()?));
        is_fortran.then(|| Self {
            shape: self.shape.iter().rev().copied().collect(),
            strides: None,
            ..self.clone()
        })
    }

    /// Whether `axes`, as lengths and strides from the fastest to the slowest, leave no gaps.
    fn is_packed<'a>(&self, mut axes: impl Iterator<Item = (&'a u64, &'a u64)>) -> bool {
        let next = |expected, (&length, &stride): (&u64, &u64)| {
            (length == 1 || stride == expected).then(|| expected * length)
        };
        self.count() == 0 || axes.try_fold(self.dtype.size() as u64, next).is_some()
    }

    /// The bytes from the start of the first element to the end of the last.
    pub(crate) fn span(&self) -> u64 {
        let size = self.dtype.size() as u64;
        self.strides.as_ref().map_or(self.count() * size, |strides| {
            self.shape.iter().zip(strides).map(|(length, stride)| (length - 1) * stride).sum::<u64>() + size
        })
    }

    /// The length was checked with the header, so an early end means that the file has changed.
    pub(crate) fn read_error(&self, error: io::Error) -> Error {
        let cause = match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Cause::malformed("the elements end early: the file is damaged, or shrank while it was read")
            }
            _ => error.into(),
        };
        cause.in_member(&self.path, &self.member)
    }
}

/// The position along each axis of the element at `index` in C order.
pub(crate) fn unravel(mut index: u64, shape: &[u64]) -> Vec<u64> {
    let mut position = vec![0; shape.len()];
    for (along, &length) in position.iter_mut().zip(shape).rev() {
        (*along, index) = (index % length.max(1), index / length.max(1));
    }
    position
}

/// The strides of elements of `size` bytes, with the last axis fastest.
pub(crate) fn c_strides(shape: &[u64], size: u64) -> Vec<u64> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<u64>() * size).collect()
}

/// The same with the first axis fastest.
pub(crate) fn fortran_strides(shape: &[u64], size: u64) -> Vec<u64> {
    (0..shape.len()).map(|axis| shape[..axis].iter().product::<u64>() * size).collect()
}
