//! A tensor's elements in C order and the machine's byte order, however they are stored.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;

use super::archive::MemberReader;
use crate::tensor::{Storage, unravel};
use crate::{Error, Tensor};

pub(crate) struct Elements<'a> {
    tensor: &'a Tensor,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    Memory(&'a [u8]),
    File(File),
    /// Only for strided elements, which are too scattered to read with a call each.
    Mapped(Mmap),
    /// A zip member, and how much of it has been read.
    Stream(Box<Mutex<(MemberReader<File>, u64)>>),
}

impl<'a> Elements<'a> {
    pub(crate) fn open(tensor: &'a Tensor) -> Result<Self, Error> {
        let file = || File::open(&tensor.path);
        let open = || -> io::Result<_> {
            Ok(match (&tensor.storage, &tensor.strides) {
                (Storage::Memory(bytes), _) => Bytes::Memory(bytes),
                (Storage::File, None) => Bytes::File(file()?),
                (Storage::File, Some(_)) => Bytes::Mapped(map(&file()?)?),
                (Storage::Zip(member), None) => {
                    Bytes::Stream(Box::new(Mutex::new((member.reader(file()?)?, 0))))
                }
                (Storage::Zip(member), Some(_)) => {
                    let mut unpacked = tempfile::tempfile()?;
                    io::copy(&mut member.reader(file()?)?, &mut unpacked)?;
                    Bytes::Mapped(map(&unpacked)?)
                }
            })
        };
        Ok(Self { tensor, bytes: open().map_err(|error| tensor.error(error))? })
    }

    /// Whether reads must go forward, one at a time.
    pub(crate) fn is_sequential(&self) -> bool {
        matches!(self.bytes, Bytes::Stream(_))
    }

    /// The bytes of `count` elements from `first` on, aligned for their type.
    pub(crate) fn read<'b>(
        &'b self,
        first: u64,
        count: usize,
        buffer: &'b mut Vec<u64>,
    ) -> Result<&'b [u8], Error> {
        self.try_read(first, count, buffer).map_err(|error| self.tensor.error(error))
    }

    fn try_read<'b>(&'b self, first: u64, count: usize, buffer: &'b mut Vec<u64>) -> io::Result<&'b [u8]> {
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
            Bytes::Memory(all) => self.gather(all, first, bytes)?,
            Bytes::Mapped(all) => self.gather(all, first, bytes)?,
            Bytes::File(file) => read_at(file, start, bytes)?,
            Bytes::Stream(stream) => {
                let (reader, position) = &mut *stream.lock().unwrap_or_else(PoisonError::into_inner);
                io::copy(&mut reader.take(start - *position), &mut io::sink())?;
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

    fn gather(&self, all: &[u8], first: u64, bytes: &mut [u8]) -> io::Result<()> {
        let Tensor { dtype, offset, ref shape, ref strides, .. } = *self.tensor;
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

#[allow(unsafe_code)]
fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only, and is only copied from, as bytes and with bounds checks. It is
    // sound while no other process changes the file, which is a documented condition of reading.
    unsafe { Mmap::map(file) }
}

#[cfg(unix)]
fn read_at(file: &File, start: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

#[cfg(windows)]
fn read_at(file: &File, start: u64, bytes: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], start + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
