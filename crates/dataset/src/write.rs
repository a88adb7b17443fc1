//! Writes one file of a table, a row group at a time.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::CrcWriter;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnWriter;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::column::Column;
use crate::manifest::FileEntry;
use crate::{ColumnType, Error, Row};

/// About what query engines write themselves, and 10 MB of buffered spans.
const GROUP_ROWS: u64 = 1 << 17;
/// Ends a row group early where rows hold long texts of their own.
const GROUP_TEXT_BYTES: usize = 8 << 20;
/// The reader of a small location decodes at most this many rows of its neighbours.
const PAGE_ROWS: usize = 1 << 13;
/// The columns by whose bounds a query can pass over a row group. Finding bounds is slow.
const FILTERED: [&str; 4] = ["rank", "location", "start_ns", "time_ns"];

type FileWriter = SerializedFileWriter<CrcWriter<File>>;

/// Writes the file `ROOT/TABLE/STEM.parquet`.
#[derive(Debug)]
pub struct TableWriter<R> {
    path: PathBuf,
    entry: FileEntry,
    file: Option<FileWriter>,
    columns: Vec<Column>,
    buffered_rows: u64,
    buffered_text: usize,
    row: PhantomData<R>,
}

impl<R: Row> TableWriter<R> {
    /// The table's folder must exist. The file is made when the first rows are written.
    pub fn new(root: &Path, table: &str, stem: &str) -> Self {
        let entry =
            FileEntry { table: table.into(), name: format!("{stem}.parquet"), rows: 0, bytes: 0, crc32: 0 };
        Self {
            path: entry.path(root),
            entry,
            file: None,
            columns: R::COLUMNS.iter().map(|_| Column::default()).collect(),
            buffered_rows: 0,
            buffered_text: 0,
            row: PhantomData,
        }
    }

    /// Goes on to another file of the table, with the same buffers. The last one must be finished.
    pub fn restart(&mut self, root: &Path, stem: &str) {
        let columns = std::mem::take(&mut self.columns);
        *self = Self { columns, ..Self::new(root, &self.entry.table, stem) };
    }

    /// The rows so far.
    pub fn rows(&self) -> u64 {
        self.entry.rows + self.buffered_rows
    }

    /// Adds a row whose texts are shared with other rows.
    #[inline]
    pub fn push(&mut self, row: R) -> Result<(), Error> {
        self.push_with_text(row, 0)
    }

    /// Adds a row that has this many bytes of text to itself.
    #[inline]
    pub fn push_with_text(&mut self, row: R, bytes: usize) -> Result<(), Error> {
        row.put(&mut self.columns);
        self.buffered_rows += 1;
        self.buffered_text += bytes;
        if self.buffered_rows < GROUP_ROWS && self.buffered_text < GROUP_TEXT_BYTES {
            return Ok(());
        }
        self.file = Some(self.write_group().map_err(|cause| Error::parquet(&self.path, cause))?);
        Ok(())
    }

    /// Completes the file, even if it has no rows.
    pub fn finish(&mut self) -> Result<FileEntry, Error> {
        let mut close = || {
            let file = self.write_group()?.into_inner()?;
            let (bytes, crc32) = (file.get_ref().metadata()?.len(), file.crc().sum());
            proftool_staging::close(file.into_inner())?;
            Ok((bytes, crc32))
        };
        let (bytes, crc32) = close().map_err(|cause| Error::parquet(&self.path, cause))?;
        Ok(FileEntry { bytes, crc32, ..self.entry.clone() })
    }

    #[cold]
    fn write_group(&mut self) -> Result<FileWriter, ParquetError> {
        let mut file = self.file.take().map_or_else(|| create(&self.path, R::COLUMNS), Ok)?;
        if self.buffered_rows == 0 {
            return Ok(file);
        }
        let mut group = file.next_row_group()?;
        for (column, &(.., is_nullable)) in self.columns.iter_mut().zip(R::COLUMNS) {
            let Some(mut writer) = group.next_column()? else { break };
            let levels = is_nullable.then_some(&column.levels[..]);
            match writer.untyped() {
                ColumnWriter::BoolColumnWriter(typed) => typed.write_batch(&column.booleans, levels, None),
                ColumnWriter::Int32ColumnWriter(typed) => typed.write_batch(&column.integers, levels, None),
                ColumnWriter::Int64ColumnWriter(typed) => typed.write_batch(&column.bigints, levels, None),
                ColumnWriter::DoubleColumnWriter(typed) => typed.write_batch(&column.doubles, levels, None),
                ColumnWriter::ByteArrayColumnWriter(typed) => typed.write_batch(&column.texts, levels, None),
                _ => unreachable!("no cell has another type"),
            }?;
            writer.close()?;
            column.clear();
        }
        group.close()?;
        self.entry.rows += self.buffered_rows;
        (self.buffered_rows, self.buffered_text) = (0, 0);
        Ok(file)
    }
}

fn create(path: &Path, columns: &[ColumnType]) -> Result<FileWriter, ParquetError> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_data_page_row_count_limit(PAGE_ROWS);
    let mut fields = String::new();
    for &(name, sql_type, is_nullable) in columns {
        let (physical, logical) = match sql_type {
            "INTEGER" => ("INT32", ""),
            "BIGINT" => ("INT64", ""),
            "STRING" => ("BYTE_ARRAY", "(STRING)"),
            other => (other, ""),
        };
        fields +=
            &format!("{} {physical} {name} {logical};", if is_nullable { "OPTIONAL" } else { "REQUIRED" });
        if FILTERED.contains(&name) {
            properties = properties.set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
        }
        properties = properties.set_column_dictionary_enabled(name.into(), physical == "BYTE_ARRAY");
        // Times and ids rise in small steps, and ranks and locations not at all.
        if let "INT32" | "INT64" = physical {
            properties = properties.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    let schema = parse_message_type(&format!("message row {{ {fields} }}"))?;
    FileWriter::new(CrcWriter::new(File::create(path)?), Arc::new(schema), Arc::new(properties.build()))
}
