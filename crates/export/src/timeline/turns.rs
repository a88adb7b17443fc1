//! Writes pieces in parallel and puts them into one stream in order.
//!
//! Threads take the pieces in order. The thread with the earliest unfinished piece writes straight to
//! the stream, and the others to a temporary file each, until their turn comes.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::error::Result;
use crate::file::Output;

/// What a piece that waits may keep in memory.
const SPOOL_BYTES: usize = 1 << 20;

struct Stream<'a> {
    out: Mutex<Output<'a>>,
    turn: Mutex<usize>,
    turn_passed: Condvar,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Piece<'a, 'b> {
    stream: &'a Stream<'b>,
    index: usize,
    spool: Option<SpooledTempFile>,
}

impl Piece<'_, '_> {
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(spool) = &mut self.spool
            && *lock(&self.stream.turn) != self.index
        {
            return spool.write_all(bytes);
        }
        let mut out = lock(&self.stream.out);
        if let Some(mut spool) = self.spool.take() {
            spool.rewind()?;
            io::copy(&mut io::BufReader::with_capacity(256 << 10, spool), &mut *out)?;
        }
        out.write_all(bytes)
    }

    fn await_turn(&self) {
        drop(self.stream.turn_passed.wait_while(lock(&self.stream.turn), |turn| *turn != self.index));
    }
}

/// Also after a failure, so that no later piece waits for ever.
impl Drop for Piece<'_, '_> {
    fn drop(&mut self) {
        self.await_turn();
        *lock(&self.stream.turn) += 1;
        self.stream.turn_passed.notify_all();
    }
}

/// Calls `write` for each of `pieces`, and gives the results in order. Temporary files go to `folder`.
pub(super) fn write_in_order<P: Sync, T: Send>(
    pieces: &[P],
    out: Output<'_>,
    folder: &Path,
    write: impl Fn(&P, &mut Piece<'_, '_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let stream = Stream { out: Mutex::new(out), turn: Mutex::new(0), turn_passed: Condvar::new() };
    let next = AtomicUsize::new(0);
    let write_piece = |index: usize| {
        let spool = Some(SpooledTempFile::new_in(SPOOL_BYTES, folder));
        let mut piece = Piece { stream: &stream, index, spool };
        let result = write(&pieces[index], &mut piece)?;
        piece.await_turn();
        piece.write(&[])?;
        Ok(result)
    };
    let by_thread = rayon::broadcast(|_| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let give_up = |_: &_| next.store(pieces.len(), Ordering::Relaxed);
        let results = indices.take_while(|&index| index < pieces.len());
        results.map(|index| (index, write_piece(index).inspect_err(give_up))).collect::<Vec<_>>()
    });
    let mut results: Vec<_> = by_thread.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
