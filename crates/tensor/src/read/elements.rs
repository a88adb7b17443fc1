//! A tensor's elements in C order and the machine's byte order, however they are stored.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;

use super::archive::MemberReader;
use crate::tensor::{Storage, unravel};
use crate::{Error, Tensor};

/// Strided elements that span more bytes than this are copied to a temporary file instead of to memory.
const MAX_COPY_IN_MEMORY: u64 = 1 << 20;

pub(crate) struct Elements<'a> {
    tensor: &'a Tensor,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    Memory(&'a [u8]),
    File(File),
    /// A copy from the first strided element to the last, which are too scattered to read with a call each.
    Copied(Box<dyn AsRef<[u8]> + Sync>),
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
                (Storage::File, Some(_)) => {
                    let mut file = file()?;
                    file.seek(SeekFrom::Start(tensor.offset))?;
                    copy(&mut file, tensor.span())?
                }
                (Storage::Zip(member), None) => {
                    Bytes::Stream(Box::new(Mutex::new((member.reader(file()?)?, 0))))
                }
                (Storage::Zip(member), Some(_)) => {
                    let mut reader = member.reader(file()?)?;
                    skip(&mut reader, tensor.offset)?;
                    let bytes = copy(&mut reader, tensor.span())?;
                    // The checksum is tested at the end.
                    skip(&mut reader, u64::MAX)?;
                    bytes
                }
            })
        };
        Ok(Self { tensor, bytes: open().map_err(|error| tensor.read_error(error))? })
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
        self.try_read(first, count, buffer).map_err(|error| self.tensor.read_error(error))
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
            Bytes::Memory(all) => self.gather(all, offset, first, bytes)?,
            Bytes::Copied(all) => self.gather((**all).as_ref(), 0, first, bytes)?,
            Bytes::File(file) => read_at(file, start, bytes)?,
            Bytes::Stream(stream) => {
                let (reader, position) = &mut *stream.lock().unwrap_or_else(PoisonError::into_inner);
                skip(reader, start - *position)?;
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

/// The input is not mapped itself: if it shrank meanwhile, the process would be killed.
#[allow(unsafe_code)]
fn copy(input: &mut impl Read, length: u64) -> io::Result<Bytes<'static>> {
    if length <= MAX_COPY_IN_MEMORY {
        let mut bytes = vec![0; length as usize];
        input.read_exact(&mut bytes)?;
        return Ok(Bytes::Copied(Box::new(bytes)));
    }
    let mut to_file = || {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut input.take(length), &mut copy).map(|_| copy)
    };
    let copy = to_file().map_err(|error| {
        let folder = std::env::temp_dir();
        io::Error::other(format!(
            "cannot copy its strided elements to {} (TMPDIR): {error}",
            folder.display()
        ))
    })?;
    // SAFETY: the file has no name and its only handle is dropped here, so nothing can change it.
    Ok(Bytes::Copied(Box::new(unsafe { Mmap::map(&copy) }?)))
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
