//! The anchor file, which names an archive and says how its other files are laid out.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::codec::{Decoder, Field, tag};
use crate::{ByteOrder, Compression, Error, Properties, Result, Substrate, Text};

const MAGIC: &[u8] = b"OTF2\0";
const PREAMBLE_SIZE: usize = 2 + MAGIC.len();
/// libotf2 reads no more than this.
const MAX_SIZE: usize = 256 << 10;

/// The version of the OTF2 library that wrote an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub bugfix: u8,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.bugfix)
    }
}

/// The contents of an anchor file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Anchor {
    /// The byte order of the anchor itself.
    pub byte_order: ByteOrder,
    /// The revision of the record encoding: 1 or 2.
    pub trace_format: u8,
    /// The version of the writer.
    pub version: Version,
    /// The chunk size of event and snapshot files, in bytes.
    pub event_chunk_size: u64,
    /// The chunk size of definition and marker files, in bytes.
    pub definition_chunk_size: u64,
    /// How the other files are stored.
    pub substrate: Substrate,
    /// How the other files are compressed.
    pub compression: Compression,
    /// The number of location definitions.
    pub location_count: u64,
    /// The number of global definitions, locations included.
    pub definition_count: u64,
    /// The machine that the job ran on.
    pub machine_name: Text,
    /// The tool that wrote the archive.
    pub creator: Text,
    /// Free text about the archive.
    pub description: Text,
    /// Named settings.
    pub properties: Properties,
    /// An opaque number that tells traces apart; 0 in anchors of OTF2 1.0.
    pub trace_id: u64,
    /// The number of snapshots.
    pub snapshot_count: u32,
    /// The number of thumbnails.
    pub thumbnail_count: u32,
}

impl Anchor {
    /// Reads an anchor file, of any substrate. The rest of the archive need not exist.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_start(path, MAX_SIZE)?;
        let order = preamble(&bytes).ok_or_else(|| Error::NotAnArchive { path: path.into() })?;
        let fields = &bytes[PREAMBLE_SIZE..];
        let mut input = Decoder::new(fields, fields.len(), order);
        let format = u8::decode(&mut input);
        let anchor = Self::decode(format, order, &mut input);
        let offset = (bytes.len() - input.remaining()) as u64;
        // Later formats may append fields, and earlier writers did not always end the file.
        let is_ended = format != 3 || u8::decode(&mut input) == tag::END_OF_FILE;
        match input.finish() {
            Err(_) => Err(Error::Truncated { path: path.into(), offset: bytes.len() as u64 }),
            Ok(()) if is_ended => Ok(anchor),
            Ok(()) => Err(Error::Damaged {
                path: path.into(),
                offset,
                cause: "the anchor has no end marker".into(),
            }),
        }
    }

    fn decode(format: u8, byte_order: ByteOrder, input: &mut Decoder<'_>) -> Self {
        Self {
            byte_order,
            trace_format: u8::decode(input),
            version: Version {
                major: u8::decode(input),
                minor: u8::decode(input),
                bugfix: u8::decode(input),
            },
            event_chunk_size: input.fixed(8),
            definition_chunk_size: input.fixed(8),
            substrate: Field::decode(input),
            compression: Field::decode(input),
            location_count: input.fixed(8),
            definition_count: input.fixed(8),
            machine_name: Field::decode(input),
            creator: Field::decode(input),
            description: Field::decode(input),
            properties: {
                let count = if format >= 2 { input.fixed(4) } else { 0 };
                Properties(input.list(count))
            },
            trace_id: if format >= 2 { input.fixed(8) } else { 0 },
            snapshot_count: if format >= 3 { input.fixed(4) as u32 } else { 0 },
            thumbnail_count: if format >= 3 { input.fixed(4) as u32 } else { 0 },
        }
    }
}

/// Whether `path` is a file that starts as anchors do.
pub(crate) fn is_anchor(path: &Path) -> bool {
    path.is_file() && read_start(path, PREAMBLE_SIZE).is_ok_and(|bytes| preamble(&bytes).is_some())
}

fn read_start(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64).read_to_end(&mut bytes))
        .map_err(Error::io(path))?;
    Ok(bytes)
}

fn preamble(bytes: &[u8]) -> Option<ByteOrder> {
    match bytes {
        [tag::CHUNK_HEADER, mark, rest @ ..] if rest.starts_with(MAGIC) => ByteOrder::from_mark(*mark),
        _ => None,
    }
}
