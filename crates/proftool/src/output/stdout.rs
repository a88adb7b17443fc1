//! Standard output, whose errors name it as those of a file name the file.

use std::io::{self, BufWriter, StdoutLock, Write};

struct Named(StdoutLock<'static>);

pub(crate) fn stdout() -> impl Write {
    BufWriter::with_capacity(64 << 10, Named(io::stdout().lock()))
}

impl Write for Named {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(name)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(name)
    }
}

fn name(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("standard output: {error}"))
}
