//! Zip archives: npz files, and the container of `.pt` files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::{MAX_EXPANSION, Members, npy, require, torch};
use crate::tensor::{Storage, ZipMember};
use crate::{Cause, Dtype};

/// The archive is the bytes `within` the file.
pub(super) fn open(
    path: &Arc<Path>,
    file: File,
    within: Range<u64>,
    hints: &[Dtype],
) -> Result<Members, Cause> {
    let members = list(&file, within)?;
    if let Some(stem) = members.iter().find_map(|(name, _)| name.strip_suffix("/data.pkl")) {
        return torch::open(path, &file, stem, &members);
    }
    let arrays = members.iter().filter_map(|(name, member)| Some((name.strip_suffix(".npy")?, member)));
    let tensors = arrays.flat_map(|(name, member)| {
        let read = || {
            npy::Header::read(member.reader(&file)?, member.size)?.tensors(
                path,
                name,
                &Storage::Zip(*member),
                member.size,
                hints,
            )
        };
        read().unwrap_or_else(|cause| vec![Err(cause.in_member(path, name))])
    });
    Ok(tensors.collect())
}

/// Part of a file, which reads and seeks as if it were all of it.
fn window(mut file: &File, within: &Range<u64>) -> io::Result<io::Take<impl Read + Seek>> {
    file.seek(SeekFrom::Start(within.start))?;
    Ok(file.take(within.end - within.start))
}

fn list(file: &File, within: Range<u64>) -> Result<Vec<(String, ZipMember)>, Cause> {
    let damaged = |error| Cause::malformed(format!("damaged or cut-short zip archive: {error}"));
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(1024, window(file, &within)?)).map_err(damaged)?;
    let members = (0..archive.len()).map(|index| {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let name = entry.name().to_owned();
        let is_deflated = entry.compression() == CompressionMethod::DEFLATE;
        if entry.encrypted() || !is_deflated && entry.compression() != CompressionMethod::STORE {
            return Err(Cause::malformed(format!("{name} is encrypted, or neither stored nor deflated")));
        }
        let (start, stored_size, size) =
            (within.start.saturating_add(entry.data_start()), entry.compressed_size(), entry.size());
        require(within.end, start, stored_size)?;
        if size > stored_size.saturating_mul(if is_deflated { MAX_EXPANSION } else { 1 }) {
            return Err(Cause::malformed(format!(
                "{name} claims {size} bytes, but only {stored_size} are stored"
            )));
        }
        Ok((name, ZipMember { start, stored_size, size, is_deflated, crc: Some(entry.crc32()) }))
    });
    members.collect()
}

impl ZipMember {
    /// Its content, from the archive that is open as `file`.
    pub(super) fn reader<F: Read + Seek>(self, mut file: F) -> io::Result<MemberReader<F>> {
        file.seek(SeekFrom::Start(self.start))?;
        let stored = file.take(self.stored_size);
        let content = if self.is_deflated {
            Content::Deflated(DeflateDecoder::new(stored))
        } else {
            Content::Stored(stored)
        };
        Ok(MemberReader { content: CrcReader::new(content.take(self.size)), crc: self.crc })
    }
}

enum Content<R> {
    Stored(R),
    Deflated(DeflateDecoder<R>),
}

impl<R: Read> Read for Content<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Stored(reader) => reader.read(buffer),
            Self::Deflated(reader) => reader.read(buffer),
        }
    }
}

/// Reads a member, and fails at its last byte if the checksum is wrong.
pub(super) struct MemberReader<F> {
    content: CrcReader<io::Take<Content<io::Take<F>>>>,
    crc: Option<u32>,
}

impl<F: Read> Read for MemberReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        if self.content.get_ref().limit() == 0 && self.crc.is_some_and(|crc| crc != self.content.crc().sum())
        {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the member does not match its checksum"));
        }
        Ok(count)
    }
}
