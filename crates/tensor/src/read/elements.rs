//! A tensor's elements in C order and the machine's byte order, however they are stored.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use positioned_io::ReadAt;

use super::archive::MemberReader;
use super::reorder;
use crate::tensor::{Storage, unravel};
use crate::{Error, Tensor};

/// Strided elements that span more bytes than this are put in order in a temporary file.
pub(super) const MAX_COPY_IN_MEMORY: u64 = 1 << 20;

pub(crate) struct Elements<'a> {
    tensor: &'a Tensor,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    Memory(&'a [u8]),
    File(File),
    /// A copy from the first strided element to the last, which are too scattered to read with a call each.
    Copied(Vec<u8>),
    /// A temporary file with nothing but the elements, in C order.
    Ordered(File),
    /// A zip member, and how much of it has been read.
    Stream(Box<Mutex<(MemberReader<File>, u64)>>),
    /// The bytes that pack the elements.
    Bits(Box<Elements<'a>>),
}

impl<'a> Elements<'a> {
    pub(crate) fn open(tensor: &'a Tensor) -> Result<Self, Error> {
        Self::try_open(tensor).map_err(|error| tensor.read_error(error))
    }

    pub(super) fn try_open(tensor: &'a Tensor) -> io::Result<Self> {
        let file = || File::open(&tensor.path);
        let bytes = match (&tensor.storage, &tensor.strides) {
            (Storage::Bits(packed), _) => Bytes::Bits(Self::try_open(packed)?.into()),
            (Storage::Shards(shards), _) if tensor.span() <= MAX_COPY_IN_MEMORY => {
                let mut bytes = io::Cursor::new(Vec::new());
                shards.iter().try_for_each(|shard| reorder::place(&mut bytes, tensor, shard))?;
                Bytes::Copied(bytes.into_inner())
            }
            (Storage::Shards(shards), _) => Bytes::Ordered(reorder::assembled(tensor, shards)?),
            (Storage::Memory(bytes), _) => Bytes::Memory(bytes),
            (Storage::File, None) => Bytes::File(file()?),
            (Storage::File, Some(_)) if tensor.span() > MAX_COPY_IN_MEMORY => {
                Bytes::Ordered(reorder::in_c_order(tensor, &file()?, tensor.offset)?)
            }
            (Storage::File, Some(_)) => {
                let mut file = file()?;
                file.seek(SeekFrom::Start(tensor.offset))?;
                copy(&mut file, tensor)?
            }
            (Storage::Zip(member), None) => Bytes::Stream(Box::new(Mutex::new((member.reader(file()?)?, 0)))),
            (Storage::Zip(member), Some(_)) => {
                let mut reader = member.reader(file()?)?;
                skip(&mut reader, tensor.offset)?;
                let bytes = copy(&mut reader, tensor)?;
                // The checksum is tested at the end.
                skip(&mut reader, u64::MAX)?;
                bytes
            }
        };
        Ok(Self { tensor, bytes })
    }

    /// Whether reads must go forward, one at a time.
    pub(crate) fn is_sequential(&self) -> bool {
        match &self.bytes {
            Bytes::Bits(packed) => packed.is_sequential(),
            other => matches!(other, Bytes::Stream(_)),
        }
    }

    /// The bytes of `count` elements from `first` on, aligned for their type.
    pub(crate) fn read<'b>(
        &'b self,
        first: u64,
        count: usize,
        buffer: &'b mut Vec<u64>,
    ) -> Result<&'b [u8], Error> {
        self.try_read(first, count, buffer).map_err(|error| self.tensor.read_error(error))
    }

    pub(super) fn try_read<'b>(
        &'b self,
        first: u64,
        count: usize,
        buffer: &'b mut Vec<u64>,
    ) -> io::Result<&'b [u8]> {
        let Tensor { dtype, offset, is_big_endian, .. } = *self.tensor;
        let (start, length) = (offset + first * dtype.size() as u64, count * dtype.size());
        let needs_swap = is_big_endian != cfg!(target_endian = "big");
        if let (Bytes::Memory(all), None, false) = (&self.bytes, &self.tensor.strides, needs_swap)
            && let bytes = slice(all, start, length)?
            && bytes.as_ptr().cast::<u64>().is_aligned()
        {
            return Ok(bytes);
        }
        if buffer.len() * 8 < length {
            buffer.resize(length.div_ceil(8), 0);
        }
        let bytes = &mut bytemuck::cast_slice_mut(buffer)[..length];
        match &self.bytes {
            Bytes::Memory(all) => self.gather(all, offset, first, bytes)?,
            Bytes::Copied(all) => self.gather(all, 0, first, bytes)?,
            Bytes::Ordered(file) => file.read_exact_at(start - offset, bytes)?,
            Bytes::File(file) => file.read_exact_at(start, bytes)?,
            Bytes::Bits(packed) => packed.unpack(dtype.bits(), first, bytes)?,
            Bytes::Stream(stream) => {
                let (reader, position) = &mut *stream.lock().unwrap_or_else(PoisonError::into_inner);
                skip(reader, start.checked_sub(*position).ok_or(io::ErrorKind::NotSeekable)?)?;
                reader.read_exact(bytes)?;
                *position = start + length as u64;
            }
        }
        if needs_swap {
            match dtype.size() / if dtype.is_complex() { 2 } else { 1 } {
                2 => swap(bytes, u16::swap_bytes),
                4 => swap(bytes, u32::swap_bytes),
                8 => swap(bytes, u64::swap_bytes),
                size => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
            }
        }
        Ok(bytes)
    }

    /// Gives each of the elements of so many `bits` from `first` on a byte of its own.
    fn unpack(&self, bits: u64, first: u64, elements: &mut [u8]) -> io::Result<()> {
        let (start, end) = (first * bits / 8, ((first + elements.len() as u64) * bits).div_ceil(8));
        let mut buffer = Vec::new();
        let packed = self.try_read(start, (end - start) as usize, &mut buffer)?;
        for (element, index) in elements.iter_mut().zip(first..) {
            let bit = (index * bits - start * 8) as usize;
            let pair = u16::from_le_bytes([packed[bit / 8], packed.get(bit / 8 + 1).copied().unwrap_or(0)]);
            *element = (pair >> (bit % 8)) as u8 % (1 << bits);
        }
        Ok(())
    }

    /// The tensor's first element is at `offset` in `all`.
    fn gather(&self, all: &[u8], offset: u64, first: u64, bytes: &mut [u8]) -> io::Result<()> {
        let Tensor { dtype, ref shape, ref strides, .. } = *self.tensor;
        let size = dtype.size();
        let Some(strides) = strides else {
            bytes.copy_from_slice(slice(all, offset + first * size as u64, bytes.len())?);
            return Ok(());
        };
        let mut position = unravel(first, shape);
        let mut start =
            offset + position.iter().zip(strides).map(|(along, stride)| along * stride).sum::<u64>();
        for element in bytes.chunks_exact_mut(size) {
            element.copy_from_slice(slice(all, start, size)?);
            for ((along, length), stride) in position.iter_mut().zip(shape).zip(strides).rev() {
                if *along + 1 < *length {
                    (*along, start) = (*along + 1, start + stride);
                    break;
                }
                (*along, start) = (0, start - *along * stride);
            }
        }
        Ok(())
    }
}

fn slice(all: &[u8], start: u64, length: usize) -> io::Result<&[u8]> {
    let found = usize::try_from(start).ok().and_then(|start| all.get(start..)?.get(..length));
    found.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

fn swap<T: bytemuck::Pod>(bytes: &mut [u8], swapped: impl Fn(T) -> T) {
    bytemuck::cast_slice_mut(bytes).iter_mut().for_each(|value| *value = swapped(*value));
}

fn skip(reader: &mut impl Read, count: u64) -> io::Result<u64> {
    io::copy(&mut reader.take(count), &mut io::sink())
}

/// Takes the bytes from a strided tensor's first element to its last.
fn copy(input: &mut impl Read, tensor: &Tensor) -> io::Result<Bytes<'static>> {
    if tensor.span() > MAX_COPY_IN_MEMORY {
        let stored = reorder::temporary(|file| io::copy(&mut input.take(tensor.span()), file).map(drop))?;
        return reorder::in_c_order(tensor, &stored, 0).map(Bytes::Ordered);
    }
    let mut bytes = vec![0; tensor.span() as usize];
    input.read_exact(&mut bytes).map(|()| Bytes::Copied(bytes))
}
