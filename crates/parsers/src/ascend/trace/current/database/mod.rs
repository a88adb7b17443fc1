//! A run that was exported as SQLite: its events, and the vendor's analysis of them.

mod analysis;
mod events;

use std::path::Path;

use rusqlite::Row;

use crate::ascend::Error;
use crate::ascend::number::MAX_NS;
use crate::sqlite::{self, float, integer, text};

pub(super) struct Database<'a>(sqlite::Database<'a>);

impl<'a> Database<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, Error> {
        Ok(Self(sqlite::Database::open(path)?))
    }

    /// The name of the host that wrote it, if it says.
    pub(super) fn host(&self) -> Result<Option<String>, Error> {
        let mut host = None;
        self.each(&["HOST_INFO"], "SELECT hostName FROM HOST_INFO LIMIT 1", |row| {
            host = Some(text(row, 0).to_owned()).filter(|name| !name.is_empty());
        })?;
        Ok(host)
    }

    fn each(&self, tables: &[&str], query: &str, visit: impl FnMut(&Row<'_>)) -> Result<(), Error> {
        Ok(self.0.each(tables, query, visit)?)
    }
}

fn time(row: &Row<'_>, column: usize) -> Option<i64> {
    integer(row, column).filter(|ns| (1..=MAX_NS as u64).contains(ns)).map(|ns| ns as i64)
}
