//! Reads a range of rows from one file of a table.

use std::fs::File;
use std::io::{self, BufReader};
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use flate2::CrcReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::column::Column;
use crate::manifest::FileEntry;
use crate::{Error, Row};

/// Few enough that the columns of several tables stay in the cache.
const ROWS_PER_READ: u64 = 1024;

/// A file that a manifest lists. Its checksum is verified when it is first read, so damaged bytes
/// never reach the decoder.
#[derive(Debug)]
pub struct TableFile {
    path: PathBuf,
    entry: FileEntry,
    footer: OnceLock<Result<ParquetMetaData, String>>,
}

impl TableFile {
    /// Checks that the file is in the dataset at `root`, and has its size.
    pub fn open(root: &Path, entry: FileEntry) -> Result<Self, Error> {
        let path = entry.path(root);
        let bytes = path.metadata().map_err(|cause| Error::new(&path, cause))?.len();
        if bytes != entry.bytes {
            return Err(Error::new(
                &path,
                format!("it has {bytes} bytes, and was written with {}", entry.bytes),
            ));
        }
        Ok(Self { path, entry, footer: OnceLock::new() })
    }

    /// What the manifest says of it.
    pub fn entry(&self) -> &FileEntry {
        &self.entry
    }

    /// Starts to read some of its rows. Columns that `R` does not have are passed over.
    pub fn rows<R: Row>(&self, range: Range<u64>) -> Result<TableReader<'_, R>, Error> {
        let footer = self.footer.get_or_init(|| self.read_footer().map_err(|cause| cause.to_string()));
        Ok(TableReader {
            footer: footer.as_ref().map_err(|cause| Error::new(&self.path, cause))?,
            path: &self.path,
            file: Arc::new(proftool_input::file(&self.path).map_err(|cause| Error::new(&self.path, cause))?),
            unread: range,
            group_end: 0,
            readers: Vec::new(),
            columns: R::COLUMNS.iter().map(|_| Column::default()).collect(),
            buffered_rows: 0,
            row: PhantomData,
        })
    }

    fn read_footer(&self) -> Result<ParquetMetaData, Box<dyn std::error::Error>> {
        let mut reader =
            BufReader::with_capacity(128 << 10, CrcReader::new(proftool_input::file(&self.path)?));
        io::copy(&mut reader, &mut io::sink())?;
        if reader.get_ref().crc().sum() != self.entry.crc32 {
            return Err("its bytes have changed since it was written".into());
        }
        Ok(guarded(|| ParquetMetaDataReader::new().parse_and_finish(reader.get_ref().get_ref()))?)
    }
}

/// The decoder trusts some counts in a file, and panics if a faulty writer made them contradict each other.
fn guarded<T>(decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(ParquetError::General("its pages contradict each other".into())))
}

/// A position in a [`TableFile`].
pub struct TableReader<'a, R> {
    path: &'a Path,
    footer: &'a ParquetMetaData,
    file: Arc<File>,
    unread: Range<u64>,
    /// The row after the row group of `readers`.
    group_end: u64,
    readers: Vec<ColumnReader>,
    columns: Vec<Column>,
    buffered_rows: u64,
    row: PhantomData<R>,
}

impl<R: Row> TableReader<'_, R> {
    /// The next row of the range.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<R>, Error> {
        if self.buffered_rows == 0 {
            if self.unread.is_empty() {
                return Ok(None);
            }
            guarded(|| self.refill()).map_err(|cause| Error::parquet(self.path, cause))?;
        }
        self.buffered_rows -= 1;
        let row = R::take(&mut self.columns);
        row.map(Some).ok_or_else(|| Error::new(self.path, "a column is too short, or has the wrong type"))
    }

    #[cold]
    fn refill(&mut self) -> Result<(), ParquetError> {
        let skip = if self.unread.start >= self.group_end { self.open_group()? } else { 0 };
        let count = ROWS_PER_READ.min(self.unread.end.min(self.group_end) - self.unread.start);
        let rows = skip as usize..(skip + count) as usize;
        for (reader, column) in self.readers.iter_mut().zip(&mut self.columns) {
            column.clear();
            let (rows, levels) = (rows.clone(), &mut column.levels);
            match reader {
                ColumnReader::BoolColumnReader(typed) => read(typed, rows, levels, &mut column.booleans),
                ColumnReader::Int32ColumnReader(typed) => read(typed, rows, levels, &mut column.integers),
                ColumnReader::Int64ColumnReader(typed) => read(typed, rows, levels, &mut column.bigints),
                ColumnReader::DoubleColumnReader(typed) => read(typed, rows, levels, &mut column.doubles),
                ColumnReader::ByteArrayColumnReader(typed) => read(typed, rows, levels, &mut column.texts),
                _ => Ok(()),
            }?;
        }
        self.unread.start += count;
        self.buffered_rows = count;
        Ok(())
    }

    /// Opens the row group of the next row, and gives the number of rows before that row in it.
    fn open_group(&mut self) -> Result<u64, ParquetError> {
        let mut first = 0u64;
        for group in self.footer.row_groups() {
            self.group_end = first.saturating_add(group.num_rows().try_into()?);
            if self.group_end <= self.unread.start {
                first = self.group_end;
                continue;
            }
            self.readers.clear();
            for &(name, ..) in R::COLUMNS {
                let chunk = group.columns().iter().find(|chunk| chunk.column_descr().name() == name);
                let chunk = chunk.ok_or_else(|| ParquetError::General(format!("no column `{name}`")))?;
                let rows = (self.group_end - first) as usize;
                let pages = SerializedPageReader::new(Arc::clone(&self.file), chunk, rows, None)?;
                self.readers.push(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)));
            }
            return Ok(self.unread.start - first);
        }
        Err(ParquetError::General(format!("the manifest names row {} of {first}", self.unread.start)))
    }
}

/// Reads `rows`, counted from the reader's position.
fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: Range<usize>,
    levels: &mut Vec<i16>,
    values: &mut Vec<T::T>,
) -> Result<(), ParquetError> {
    reader.skip_records(rows.start)?;
    reader.read_records(rows.len(), Some(levels), None, values).map(drop)
}
