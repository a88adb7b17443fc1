//! One tensor to one npy file.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use npyz::{DType, WriteOptions, WriterBuilder};

use super::disk::{append_line, write_whole};
use super::{DumpError, TensorView};
use crate::Dtype;
use crate::run::MAPPING_FILE;

/// The longest file name that file systems take.
const MAX_NAME: usize = 255;

/// Writes a tensor to `NAME.npy` as MindSpore's `DumpToFile` does, and gives the file's path.
///
/// Missing folders are made with mode 0700, and the file has mode 0400. It replaces any earlier one whole
/// or not at all. A name too long for a file is saved under a number, which `mapping.csv` in that folder
/// explains. bfloat16 has MindSpore's type `<E2`, and the float8 types are raw bytes.
///
/// ```
/// use proftool_tensor::{DumpError, TensorView, dump_to_file};
///
/// let folder = tempfile::tempdir()?;
/// let weights = TensorView::new(&[0.5f32; 6], &[2, 3]);
/// assert!(dump_to_file(folder.path().join("fc/weight"), weights)?.ends_with("fc/weight.npy"));
/// assert!(matches!(dump_to_file("../../weight", weights), Err(DumpError::ParentFolder(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn dump_to_file(name: impl AsRef<Path>, tensor: TensorView<'_>) -> Result<PathBuf, DumpError> {
    let name = name.as_ref();
    refuse_parent_folders(name)?;
    let last = components(name).next_back().unwrap_or_default();
    let last = str::from_utf8(last)
        .ok()
        .filter(|last| !matches!(*last, "" | ".") && !last.contains(char::is_control));
    let file_name = format!("{}.npy", last.ok_or_else(|| DumpError::InvalidName(name.into()))?);
    // Outside Windows a path knows nothing of backslashes, so the last component may hold more folders.
    let inner = name.file_name().unwrap_or_default().to_string_lossy();
    let inner = inner.split('\\').collect::<Vec<_>>();
    let folder = name.with_file_name(inner[..inner.len() - 1].iter().collect::<PathBuf>());
    let shape = tensor.checked_shape()?;
    if tensor.bytes.is_empty() {
        return Err(DumpError::Empty);
    }
    let is_long = file_name.len() > MAX_NAME;
    let short_name =
        is_long.then(|| format!("{}.npy", BuildHasherDefault::<DefaultHasher>::new().hash_one(&file_name)));
    let path = folder.join(short_name.as_ref().unwrap_or(&file_name));
    let unmapped = short_name.filter(|_| !path.exists());
    write_whole(&path, &[&header(tensor.dtype, &shape).map_err(DumpError::io(&path))?, tensor.bytes])?;
    if let Some(short_name) = unmapped {
        append_line(&folder.join(MAPPING_FILE), "", &format!("{short_name},{file_name}"))
            .inspect_err(|_| drop(fs::remove_file(&path)))?;
    }
    Ok(path)
}

fn components(path: &Path) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.as_os_str().as_encoded_bytes().split(|byte| b"/\\".contains(byte))
}

pub(super) fn refuse_parent_folders(path: &Path) -> Result<(), DumpError> {
    if components(path).any(|component| component == b"..") {
        Err(DumpError::ParentFolder(path.into()))
    } else {
        Ok(())
    }
}

fn header(dtype: Dtype, shape: &[u64]) -> io::Result<Vec<u8>> {
    let order = if dtype.size() == 1 {
        '|'
    } else if cfg!(target_endian = "big") {
        '>'
    } else {
        '<'
    };
    let code = match dtype {
        Dtype::BFloat16 => "V2",
        Dtype::Float8E5M2 => "V1",
        _ => dtype.descr(),
    };
    let descr = DType::Plain(format!("{order}{code}").parse().map_err(io::Error::other)?);
    let mut header =
        WriteOptions::new_header_only().dtype(descr).shape(shape).writer(Vec::new()).write_header_only()?;
    // npyz does not know MindSpore's letter.
    if let Some(at) = header.windows(3).position(|text| text == b"V2'") {
        header[at] = b'E';
    }
    Ok(header)
}
