//! The file formats. Each turns a header into [`Tensor`]s and leaves the elements where they are.

mod archive;
pub(crate) mod distributed;
mod elements;
mod npy;
mod reorder;
mod safetensors;
mod torch;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

pub(crate) use elements::Elements;

use crate::tensor::Storage;
use crate::{Cause, Dtype, Error, Tensor};

/// The most axes that a tensor may have, as in numpy.
pub(crate) const MAX_AXES: usize = 64;
/// The longest name of a field, or of a tensor in nested containers.
pub(crate) const MAX_NAME: usize = 1024;
/// Deflate cannot shrink anything by more than this.
const MAX_EXPANSION: u64 = 1032;
/// What views may repeat beyond that.
const MAX_REPEATED_BYTES: u64 = 64 << 20;
/// An npy file up to this size is read in one call, and kept.
const SMALL_FILE: u64 = 64 << 10;
/// Enough of a larger file to tell its format.
const SIGNATURE: u64 = 16;

/// The tensors of a file. A member can fail alone.
pub(crate) type Members = Vec<Result<Tensor, Error>>;

enum Format {
    Npy,
    Zip,
    Safetensors,
}

fn format(start: &[u8]) -> Option<Format> {
    match start {
        _ if start.starts_with(npy::MAGIC) => Some(Format::Npy),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Format::Zip),
        [_, _, _, _, _, _, _, _, b'{', b'"' | b'}' | b' ' | b'\n', ..] if start[..8].contains(&0) => {
            Some(Format::Safetensors)
        }
        _ => None,
    }
}

/// Whether a name ends as tensor files do.
pub(crate) fn has_tensor_extension(name: &str) -> bool {
    ends_in(name, &["npy", "npz", "safetensors", "pt", "pth"])
}

/// Whether `torch.save` wrote a file that has an ending of many uses, as `pytorch_model.bin` has.
pub(crate) fn is_checkpoint(folder: &Path, name: &str) -> bool {
    /// How PyTorch's format from before 1.6 starts. It is taken, to be refused with the reason.
    const OLD_FORMAT: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";
    ends_in(name, &["bin", "ckpt", "tar"]) && {
        let start = signature(&folder.join(name));
        matches!(format(&start), Some(Format::Zip)) || start.starts_with(OLD_FORMAT)
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| endings.iter().any(|known| known.eq_ignore_ascii_case(ending)))
}

/// The start of a file, or as much as can be read.
fn signature(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    _ = proftool_input::file(path).and_then(|file| file.take(SIGNATURE).read_to_end(&mut start));
    start
}

/// Whether a file starts as a tensor file does. Any zip archive would, so those need their ending too.
pub(crate) fn is_tensor_file(path: &Path) -> bool {
    let name = path.to_string_lossy();
    match format(&signature(path)) {
        Some(Format::Zip) => has_tensor_extension(&name) || is_checkpoint(Path::new(""), &name),
        other => other.is_some(),
    }
}

/// Reads the header of a file in any format. `hints` name the types that an npy header cannot.
pub(crate) fn open(path: &Arc<Path>, hints: &[Dtype]) -> Result<Members, Error> {
    let read = || {
        let about = path.metadata()?;
        if !about.is_file() {
            return Err(Cause::NotAFile);
        }
        let members = list(path, File::open(path)?, about.len(), hints)?;
        check_expansion(&members, about.len())?;
        Ok(members)
    };
    read().map_err(|cause| cause.at(path))
}

/// Views and overlapping members can repeat the same bytes without end, and each repeat takes time to read.
fn check_expansion(members: &Members, length: u64) -> Result<(), Cause> {
    let sizes = members.iter().flatten().map(|tensor| tensor.count() * tensor.dtype.size() as u64);
    match sizes.fold(0, u64::saturating_add) {
        total if total > length.saturating_mul(MAX_EXPANSION).max(MAX_REPEATED_BYTES) => {
            Err(Cause::malformed(format!(
                "its {length} bytes expand to {total}, and the limit is {MAX_EXPANSION} times; \
                 save expanded views with contiguous()"
            )))
        }
        _ => Ok(()),
    }
}

fn list(path: &Arc<Path>, mut file: File, length: u64, hints: &[Dtype]) -> Result<Members, Cause> {
    let mut start = vec![0; if length <= SMALL_FILE { length } else { SIGNATURE } as usize];
    file.read_exact(&mut start)?;
    match format(&start) {
        Some(Format::Npy) if length <= SMALL_FILE => {
            let header = npy::Header::read(&start[..], length)?;
            header.tensors(path, "", &Storage::Memory(Arc::new(start)), length, hints)
        }
        Some(Format::Npy) => {
            npy::Header::read(start.chain(file), length)?.tensors(path, "", &Storage::File, length, hints)
        }
        Some(Format::Zip) => archive::open(path, file, 0..length, hints),
        Some(Format::Safetensors) => {
            file.rewind()?;
            safetensors::open(path, file, length)
        }
        None if npy::MAGIC.starts_with(&start) => Err(Cause::Short { length, needed: 10 }),
        None if matches!(start[..], [0x80, 2..=5, ..]) => Err(Cause::malformed(
            "a bare pickle, which is never loaded; save it with torch.save of PyTorch 1.6 or later",
        )),
        None => Err(Cause::UnknownFormat),
    }
}

/// The name of `inner` within `outer`. Either may be empty.
pub(crate) fn dotted(outer: &str, inner: &str) -> String {
    [outer, inner].join(if outer.is_empty() || inner.is_empty() { "" } else { "." })
}

/// The elements in a shape that came from a file.
fn checked_count(shape: &[u64], element_size: u64) -> Result<u64, Cause> {
    if shape.len() > MAX_AXES {
        return Err(Cause::malformed(format!(
            "the shape has {} axes, and the limit is {MAX_AXES}",
            shape.len()
        )));
    }
    crate::dtype::element_count(shape, element_size)
        .ok_or_else(|| Cause::malformed(format!("the shape {shape:?} overflows")))
}

/// Fails unless `length` bytes hold `size` bytes at `offset`.
fn require(length: u64, offset: u64, size: u64) -> Result<(), Cause> {
    match offset.saturating_add(size) {
        needed if needed > length => Err(Cause::Short { length, needed }),
        _ => Ok(()),
    }
}
