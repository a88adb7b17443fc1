//! Reads a SQLite file, which may be gzipped, and never writes to it or beside it.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{env, io};

use proftool_staging::Staging;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row, ffi};

use crate::input;

/// The name of a compressed database's copy, in a temporary folder.
const UNPACKED: &str = "unpacked.db";

#[derive(Debug)]
pub(crate) enum Error {
    Io {
        path: PathBuf,
        cause: io::Error,
    },
    Malformed {
        path: PathBuf,
        reason: String,
    },
    /// The temporary folder has no room for an unpacked copy, or for a large sort.
    Temporary(io::Error),
}

pub(crate) struct Database<'a> {
    pub(crate) path: &'a Path,
    connection: Connection,
    /// Views are left out, since a query of one can do anything.
    tables: Vec<String>,
    _unpacked: Option<Staging>,
}

impl<'a> Database<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self, Error> {
        let unpacked =
            path.extension().is_some_and(|ending| ending == "gz").then(|| unpack(path)).transpose()?;
        let file = unpacked.as_ref().map_or(path.into(), |folder| folder.path().join(UNPACKED));
        // Without `immutable`, SQLite may put a journal beside the input, or fail where it cannot.
        let mut uri = String::from("file:");
        for byte in file.as_os_str().as_encoded_bytes() {
            let _ = write!(uri, "%{byte:02x}");
        }
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri + "?immutable=1", flags)
            .map_err(|cause| Error::Malformed { path: path.into(), reason: cause.to_string() })?;
        let mut database = Self { path, connection, tables: Vec::new(), _unpacked: unpacked };
        let mut tables = Vec::new();
        database.each(&[], "SELECT name FROM sqlite_master WHERE type = 'table'", |row| {
            tables.push(text(row, 0).to_owned());
        })?;
        database.tables = tables;
        Ok(database)
    }

    pub(crate) fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    /// Visits the rows of a query. Which tables there are depends on the profiler's level, so a query
    /// has no rows where one of its `tables` is absent.
    pub(crate) fn each(
        &self,
        tables: &[&str],
        query: &str,
        mut visit: impl FnMut(&Row<'_>),
    ) -> Result<(), Error> {
        if !tables.iter().all(|table| self.has(table)) {
            return Ok(());
        }
        let mut run = || {
            let mut statement = self.connection.prepare(query)?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                visit(row);
            }
            Ok(())
        };
        run().map_err(|cause| {
            let cause = match cause {
                cause if is_failed_write(&cause) => return Error::Temporary(io::Error::other(cause)),
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                cause => cause.to_string(),
            };
            let reason = format!("cannot read {}: {cause}", tables.first().unwrap_or(&"the database"));
            Error::Malformed { path: self.path.into(), reason }
        })
    }
}

fn unpack(path: &Path) -> Result<Staging, Error> {
    let folder = Staging::within(&env::temp_dir(), "proftool-").map_err(Error::Temporary)?;
    let mut copy = File::create(folder.path().join(UNPACKED)).map_err(Error::Temporary)?;
    let unreadable = |cause| Error::Io { path: path.into(), cause };
    // `io::copy` would not tell which side failed.
    let (mut packed, mut buffer) = (input::open(path, &|_| {}).map_err(unreadable)?, vec![0; 64 << 10]);
    while let count @ 1.. = packed.read(&mut buffer).map_err(unreadable)? {
        copy.write_all(&buffer[..count]).map_err(Error::Temporary)?;
    }
    Ok(folder)
}

/// The database is only read, so SQLite writes nothing but the temporary files of a large sort.
fn is_failed_write(error: &rusqlite::Error) -> bool {
    error
        .sqlite_error()
        .is_some_and(|error| matches!(error.extended_code, ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE))
}

// Writers differ in the types of their columns: times are text in one table and integers in the next.

pub(crate) fn text<'a>(row: &'a Row<'_>, column: usize) -> &'a str {
    row.get_ref(column).ok().and_then(|value| value.as_str().ok()).unwrap_or_default()
}

pub(crate) fn integer(row: &Row<'_>, column: usize) -> Option<u64> {
    match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => number.try_into().ok(),
        _ => text(row, column).parse().ok(),
    }
}

pub(crate) fn float(row: &Row<'_>, column: usize) -> f64 {
    row.get(column).unwrap_or_else(|_| text(row, column).parse().unwrap_or(0.0))
}
