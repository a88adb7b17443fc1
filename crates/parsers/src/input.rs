//! Opens a file that may be compressed.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// Traces shrink 10 to 40 times, and a run of one byte about 1,000 times.
const MAX_EXPANSION: u64 = 200;
/// What any file may unpack to.
const FREE_BYTES: u64 = 32 << 20;

/// The content of a file.
pub(crate) type Input<'a> = Box<dyn Read + Send + 'a>;

/// Hears of each count of bytes that is read from a file.
pub(crate) type Advance<'a> = &'a (dyn Fn(u64) + Sync);

/// Gives a file's content, unpacked if it is gzip, and as UTF-8 without a byte order mark.
pub(crate) fn open<'a>(path: &Path, advance: Advance<'a>) -> io::Result<Input<'a>> {
    decode(path, advance, true)
}

/// As [`open`], but keeps the mark of UTF-8, for a reader that reports positions in the file.
pub(crate) fn open_with_mark<'a>(path: &Path, advance: Advance<'a>) -> io::Result<Input<'a>> {
    decode(path, advance, false)
}

fn decode<'a>(path: &Path, advance: Advance<'a>, strips_mark: bool) -> io::Result<Input<'a>> {
    let counted = Counted { file: proftool_input::stream(path)?, count: 0, advance };
    let mut file = BufReader::with_capacity(32 << 10, counted);
    let bytes: Input<'a> = match file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => Box::new(Unpacked { decoder: MultiGzDecoder::new(file), count: 0 }),
        false => Box::new(file),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(strips_mark).build(bytes)))
}

/// Fails to read once the work is cancelled.
pub(crate) struct UntilCancelled<R>(pub(crate) R, pub(crate) proftool_trace::Cancellation);

impl<R: Read> Read for UntilCancelled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

struct Counted<'a> {
    file: proftool_input::Stream,
    count: u64,
    advance: Advance<'a>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.count += count as u64;
        (self.advance)(count as u64);
        Ok(count)
    }
}

struct Unpacked<'a> {
    decoder: MultiGzDecoder<BufReader<Counted<'a>>>,
    count: u64,
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let packed = self.decoder.get_ref().get_ref().count;
        if self.count > FREE_BYTES.max(packed.saturating_mul(MAX_EXPANSION)) {
            let cause =
                format!("it unpacks to more than {MAX_EXPANSION} times its size; unpack it with gunzip");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        self.decoder.read(buffer).inspect(|&count| self.count += count as u64)
    }
}
