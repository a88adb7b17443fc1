//! Standard output, whose errors name it as those of a file name the file.
//!
//! A reader such as `head` may close the pipe early. That is no error, and it must not change a verdict:
//! `proftool check run/ | head` has to fail on a bad trace. So the rest of the output is dropped, and the
//! command runs to its end.

use std::io::{self, BufWriter, ErrorKind, Write};

pub(crate) struct Stdout(BufWriter<Pipe>);

struct Pipe {
    is_closed: bool,
    stops_when_closed: bool,
}

impl Stdout {
    /// With `stops_when_closed`, writes to a closed pipe fail, which ends a long listing at once.
    pub(crate) fn new(stops_when_closed: bool) -> Self {
        Self(BufWriter::with_capacity(64 << 10, Pipe { is_closed: false, stops_when_closed }))
    }

    pub(crate) fn writer(&mut self) -> &mut (dyn Write + Send) {
        &mut self.0
    }

    /// Whether a write was failed to stop the command.
    pub(crate) fn has_stopped(&self) -> bool {
        let pipe = self.0.get_ref();
        pipe.is_closed && pipe.stops_when_closed
    }

    /// Writes what is left. Output that was redirected to NFS reports a full quota only when it is closed.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.0.get_mut().stops_when_closed = false;
        self.0.flush()?;
        #[cfg(unix)]
        if let Ok(copy) = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
            proftool_staging::close(copy.into()).map_err(name)?;
        }
        Ok(())
    }
}

impl Pipe {
    fn unless_closed(&mut self, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if !self.is_closed {
            match write() {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
                other => return other.map_err(name),
            }
        }
        if self.stops_when_closed { Err(ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(|| io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(|| io::stdout().flush())
    }
}

fn name(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("standard output: {error}"))
}
