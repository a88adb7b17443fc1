//! An export's tables, whose columns differ between versions, and the strings that they refer to.

use std::path::Path;
use std::sync::mpsc;

use rusqlite::Row;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::sqlite::{self, Database, text};

/// The machine and the process of a `globalTid` or a `globalPid`.
pub(super) type Process = i64;

/// The thread's id is below the process in a `globalTid`.
const THREAD_BITS: u32 = 24;
const BATCH_VALUES: usize = 1 << 13;
const BATCHES_AHEAD: usize = 16;

pub(super) fn process_of(global_id: i64) -> Process {
    global_id >> THREAD_BITS
}

pub(super) fn thread_of(global_id: i64) -> u64 {
    global_id as u64 % (1 << THREAD_BITS)
}

/// A row as SQLite gives it, or only its whole numbers.
pub(super) trait Numbers {
    fn number(&self, column: usize) -> Option<i64>;
}

impl Numbers for Row<'_> {
    #[inline]
    fn number(&self, column: usize) -> Option<i64> {
        self.get_ref(column).ok()?.as_i64().ok()
    }
}

impl Numbers for [Option<i64>] {
    #[inline]
    fn number(&self, column: usize) -> Option<i64> {
        *self.get(column)?
    }
}

#[inline]
pub(super) fn number(row: &(impl Numbers + ?Sized), column: usize) -> Option<i64> {
    row.number(column)
}

pub(super) struct Tables<'a>(pub(super) Database<'a>);

impl<'a> Tables<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, Error> {
        let database = Database::open(path).map_err(failure)?;
        if !database.has(super::STRINGS) {
            return Err(Error::unusable(path, "it is no export of Nsight Systems"));
        }
        Ok(Self(database))
    }

    /// Visits the rows of a table, if there is one. `columns` are names with spaces between them.
    pub(super) fn each(&self, table: &str, columns: &str, visit: impl FnMut(&Row<'_>)) -> Result<(), Error> {
        self.query(table, &self.select(table, columns)?, visit)
    }

    /// Like [`each`](Self::each), for a large table of numbers. SQLite takes as long to give a row as we take to store it,
    /// so another thread fetches them.
    pub(super) fn each_of_numbers(
        &self,
        table: &str,
        columns: &str,
        mut visit: impl FnMut(&[Option<i64>]),
    ) -> Result<(), Error> {
        let (path, width) = (self.0.path, columns.split(' ').count());
        let fetch = |tables: &Tables<'_>, deliver: &mut dyn FnMut(Vec<Option<i64>>)| {
            let mut batch = Vec::new();
            let read = tables.each(table, columns, |row| {
                batch.extend((0..width).map(|column| number(row, column)));
                if batch.len() >= BATCH_VALUES {
                    deliver(std::mem::replace(&mut batch, Vec::with_capacity(BATCH_VALUES + width)));
                }
            });
            deliver(batch);
            read
        };
        let mut consume = |batch: Vec<Option<i64>>| batch.chunks(width).for_each(&mut visit);
        if rayon::current_num_threads() == 1 || !self.0.has(table) {
            return fetch(self, &mut consume);
        }
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        std::thread::scope(|scope| {
            let fetcher =
                scope.spawn(move || fetch(&Tables::open(path)?, &mut |batch| _ = sender.send(batch)));
            batches.into_iter().for_each(consume);
            fetcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Runs a query, unless the `table` that it is about is absent.
    pub(super) fn query(&self, table: &str, query: &str, visit: impl FnMut(&Row<'_>)) -> Result<(), Error> {
        self.0.each(&[table], query, visit).map_err(failure)
    }

    /// A query in which the columns that the table lacks are null. A number stands for itself.
    pub(super) fn select(&self, table: &str, columns: &str) -> Result<String, Error> {
        let mut present = Vec::new();
        self.query(table, &format!("PRAGMA table_info({table})"), |row| {
            present.push(text(row, 1).to_owned())
        })?;
        let column = |name: &str| match name.parse::<u8>() {
            Ok(_) => name.into(),
            Err(_) if present.iter().any(|own| own == name) => format!("\"{name}\""),
            Err(_) => String::from("NULL"),
        };
        Ok(format!("SELECT {} FROM {table}", Vec::from_iter(columns.split(' ').map(column)).join(", ")))
    }
}

fn failure(error: sqlite::Error) -> Error {
    match error {
        sqlite::Error::Io { path, cause } => Error::unusable(&path, cause),
        sqlite::Error::Malformed { path, reason } => {
            Error::unusable(&path, format!("{reason}; if it was cut off, copy or export it again"))
        }
        sqlite::Error::Temporary(cause) => {
            proftool_trace::Error::Spill { folder: std::env::temp_dir(), cause }.into()
        }
    }
}

pub(super) struct Strings(FxHashMap<i64, Box<str>>);

impl Strings {
    pub(super) fn read(tables: &Tables<'_>) -> Result<Self, Error> {
        let mut strings = FxHashMap::default();
        tables.each(super::STRINGS, "id value", |row| {
            let value = row.get_ref(1).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default();
            strings.extend(number(row, 0).map(|id| (id, String::from_utf8_lossy(value).into())));
        })?;
        Ok(Self(strings))
    }

    pub(super) fn get(&self, id: Option<i64>) -> Option<&str> {
        Some(self.0.get(&id?)?)
    }
}
