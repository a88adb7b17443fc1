//! The JSON file that a shard writes last, and that says what else it wrote.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::Crc;
pub use proftool_annex::StoredProblem as Problem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;

/// The version of the schema. It rises only when an older reader would misread a dataset.
pub const VERSION: u32 = 1;

/// The folder of the manifests. Query engines pass over names that start with `_`.
pub const FOLDER: &str = "_shards";

const CHECKSUM: &str = "manifest_crc32";

/// One finished shard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the schema.
    pub version: u32,
    /// Which shard this is, from 0.
    pub shard: u32,
    /// How many shards the dataset has.
    pub shards: u32,
    /// A digest of the input and the options, which all shards of a dataset share.
    pub job: String,
    /// The format of the input.
    pub source_format: String,
    /// The tool that wrote the input.
    pub creator: Option<String>,
    /// Whether the ranks are peers in one parallel job.
    pub has_peer_ranks: bool,
    /// The host that each rank ran on, where the input says.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<u32, String>,
    /// Whether the shard read only its own files, and so has definitions of its own. Otherwise those
    /// of shard 0 hold for all.
    pub has_own_definitions: bool,
    /// The Unix time of the origin. With definitions of its own, the shard has added it to all times.
    pub origin_epoch_ns: Option<i64>,
    /// What was wrong with the input when it was opened.
    pub problems: Vec<Problem>,
    /// The files of the tables that are not events.
    pub definitions: Vec<FileEntry>,
    /// The events.
    pub parts: Vec<Part>,
}

/// Whole locations, in at most one file for each table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    /// The files.
    pub files: Vec<FileEntry>,
    /// The locations, in the order of the shard's `locations` table.
    pub locations: Vec<LocationEntry>,
}

/// Where the events of a location are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LocationEntry {
    /// Its id in the tables.
    pub location: u64,
    /// For a stream, the number of its device, where the input says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<u32>,
    /// Its rows in the part's file of each table.
    pub rows: BTreeMap<String, Range<u64>>,
    /// How many of its spans come after the others, because they were still open when their
    /// neighbours were written. Both runs are in the order of their ids.
    pub late_spans: u64,
    /// What was wrong with its events.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

/// A Parquet file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEntry {
    /// Its table, and so its folder.
    pub table: String,
    /// Its name.
    pub name: String,
    /// The number of rows.
    pub rows: u64,
    /// Its size.
    pub bytes: u64,
    /// The CRC-32 of its bytes, as gzip computes it.
    pub crc32: u32,
}

impl FileEntry {
    /// Where it is in the dataset at `root`.
    pub fn path(&self, root: &Path) -> PathBuf {
        root.join(&self.table).join(&self.name)
    }
}

impl Manifest {
    /// The manifests of the dataset at `root`, in order.
    pub fn paths(root: &Path) -> io::Result<Vec<PathBuf>> {
        let entries = fs::read_dir(root.join(FOLDER))?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("part-") && name.ends_with(".json")
        });
        paths.sort();
        Ok(paths)
    }

    /// Reads a manifest, unless it is damaged or of a later version.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut text = Vec::new();
        proftool_input::file(path)
            .and_then(|mut file| file.read_to_end(&mut text))
            .map_err(|cause| Error::new(path, cause))?;
        let damaged = |cause: &dyn Display| {
            Error::new(path, format!("the manifest is damaged: {cause}; convert its shard again"))
        };
        let mut fields: Fields = serde_json::from_slice(&text).map_err(|cause| damaged(&cause))?;
        if let Some(other) = fields.get("version").filter(|&version| *version != VERSION) {
            let cause = format!(
                "the dataset has version {other}, and this release reads version {VERSION}; use a later release"
            );
            return Err(Error::new(path, cause));
        }
        if fields.remove(CHECKSUM).is_some_and(|stored| stored != checksum(&mut fields)) {
            return Err(damaged(&"it has changed since it was written"));
        }
        let manifest: Self = serde_json::from_value(fields.into()).map_err(|cause| damaged(&cause))?;
        let is_plain = |name: &String| Path::new(name).file_name() == Some(name.as_ref());
        if manifest.shard >= manifest.shards {
            return Err(damaged(&"the number of its shard is out of range"));
        }
        if !manifest.files().all(|file| is_plain(&file.table) && is_plain(&file.name)) {
            return Err(damaged(&"it names a file outside the dataset"));
        }
        Ok(manifest)
    }

    /// Writes the manifest and waits for the disk.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        #[derive(Serialize)]
        struct Sealed<'a> {
            #[serde(flatten)]
            manifest: &'a Manifest,
            manifest_crc32: u32,
        }
        let manifest_crc32 = checksum(&mut serde_json::from_value(serde_json::to_value(self)?)?);
        let mut file = io::BufWriter::new(fs::File::create(path)?);
        serde_json::to_writer_pretty(&mut file, &Sealed { manifest: self, manifest_crc32 })?;
        file.write_all(b"\n")?;
        file.into_inner()?.sync_all()
    }

    /// All the Parquet files of the shard.
    pub fn files(&self) -> impl Iterator<Item = &FileEntry> {
        self.parts.iter().flat_map(|part| &part.files).chain(&self.definitions)
    }
}

type Fields = serde_json::Map<String, Value>;

/// The CRC-32 of compact JSON with sorted keys. It covers fields that this release does not know, and does
/// not depend on line endings.
fn checksum(fields: &mut Fields) -> u32 {
    fields.sort_keys();
    fields.values_mut().for_each(Value::sort_all_objects);
    let mut crc = Crc::new();
    crc.update(&serde_json::to_vec(fields).unwrap_or_default());
    crc.sum()
}
