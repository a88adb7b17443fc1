//! A nameless file that many threads append to and read.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use positioned_io::{RandomAccessFile, ReadAt, WriteAt};

/// Blocks of a few KiB would each cost a system call.
const WRITE_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub(crate) struct SpillFile {
    file: RandomAccessFile,
    /// The length of the file, and what comes after it. The length changes only under the lock.
    written: AtomicU64,
    pending: Mutex<Vec<u8>>,
}

impl SpillFile {
    pub(crate) fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        Ok(Self { file: RandomAccessFile::try_new(file)?, written: 0.into(), pending: Mutex::default() })
    }

    /// Gives the offset of the bytes.
    pub(crate) fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        let written = self.written.load(Ordering::Relaxed);
        let offset = written + pending.len() as u64;
        pending.extend_from_slice(bytes);
        if pending.len() >= WRITE_BYTES {
            (&self.file).write_all_at(written, &pending)?;
            self.written.store(written + pending.len() as u64, Ordering::Release);
            pending.clear();
        }
        Ok(offset)
    }

    /// What one call of [`append`](Self::append) stored.
    pub(crate) fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        if offset >= self.written.load(Ordering::Acquire) {
            let pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(start) = offset.checked_sub(self.written.load(Ordering::Relaxed)) {
                return Ok(pending[start as usize..][..length].to_vec());
            }
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(offset, &mut bytes).map(|()| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_and_pending_blocks_come_back() {
        let file = SpillFile::new().unwrap();
        let block = |number: usize| vec![number as u8; 10_000 + number];
        let offsets = Vec::from_iter((0..60).map(|number| file.append(&block(number)).unwrap()));
        assert!(file.written.load(Ordering::Relaxed) > 0 && !file.pending.lock().unwrap().is_empty());
        for (number, offset) in offsets.into_iter().enumerate() {
            assert_eq!(file.read(offset, 10_000 + number).unwrap(), block(number));
        }
    }
}
