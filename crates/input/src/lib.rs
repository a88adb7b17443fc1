//! Internal to proftool: opens inputs, decodes text and reads CSV tables.
//!
//! Inputs are opened here because [`File::open`] would wait for ever on a named pipe with no writer.

pub mod table;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

/// The content of a file or a pipe: what was read to see that it has a writer, and the rest.
pub type Stream = io::Chain<Cursor<Vec<u8>>, File>;

/// Opens an input for a reader that seeks in it or opens it again, and so cannot use a pipe.
pub fn file(path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    if pipe::is_at(path) {
        return Err(io::Error::other("it is a pipe; save its content to a file first"));
    }
    File::open(path)
}

/// Opens an input that is read once from start to end. It may be a pipe, if that has a writer.
pub fn stream(path: &Path) -> io::Result<Stream> {
    #[cfg(unix)]
    if pipe::is_at(path) {
        return pipe::open(path);
    }
    Ok(Cursor::default().chain(File::open(path)?))
}

/// Decodes UTF-8, or UTF-16 that has a byte order mark. The mark is left out, and bad bytes become U+FFFD.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

#[cfg(unix)]
mod pipe {
    use std::fs::File;
    use std::io::{self, Cursor, Read};
    use std::os::unix::fs::FileTypeExt;
    use std::path::Path;
    use std::time::{Duration, Instant};

    use rustix::fs::{Mode, OFlags};

    /// A script may start the writer a moment after the reader.
    const PATIENCE: Duration = Duration::from_secs(2);
    const PAUSE: Duration = Duration::from_millis(10);

    pub(super) fn is_at(path: &Path) -> bool {
        path.metadata().is_ok_and(|about| about.file_type().is_fifo())
    }

    pub(super) fn open(path: &Path) -> io::Result<super::Stream> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let (began, mut first) = (Instant::now(), [0]);
        let count = loop {
            match file.read(&mut first) {
                Ok(0) if began.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
                Ok(0) => return Err(io::Error::other("it is a pipe that nothing writes to")),
                // There is a writer, and it may take as long as it likes.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break 0,
                read => break read?,
            }
        };
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
        Ok(Cursor::new(first[..count].to_vec()).chain(file))
    }
}
