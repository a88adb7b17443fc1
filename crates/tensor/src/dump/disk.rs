//! Private files that are written whole or not at all.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::DumpError;

/// Writes a read-only file under a hidden name, and then renames it.
pub(super) fn write_whole(path: &Path, parts: &[&[u8]]) -> Result<(), DumpError> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400));
    let write = || {
        let mut file = in_folder_of(path, |folder| builder.tempfile_in(folder))?;
        // The buffer joins the parts of a small file into one write.
        let mut writer = BufWriter::new(file.as_file_mut());
        parts.iter().try_for_each(|part| writer.write_all(part))?;
        writer.into_inner()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(DumpError::io(path))
}

/// Adds a line to a file, after `header` if it is the first. A write that fails is taken back.
pub(super) fn append_line(path: &Path, header: &str, line: &str) -> Result<(), DumpError> {
    let mut options = OpenOptions::new();
    let mut append = || {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            options.mode(0o600);
            // MindSpore leaves its lists read-only.
            if path.metadata().is_ok_and(|about| about.permissions().readonly()) {
                std::fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
            }
        }
        let mut file = in_folder_of(path, |_| options.append(true).create(true).open(path))?;
        let length = file.metadata()?.len();
        let text = [if length == 0 { header } else { "" }, line, "\n"].concat();
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
    };
    append().map_err(DumpError::io(path))
}

/// Runs `create`, and if the folder is missing makes it and tries again.
fn in_folder_of<T>(path: &Path, mut create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match create(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let mut builder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder)?;
            create(folder)
        }
        result => result,
    }
}
