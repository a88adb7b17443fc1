//! The anchor file, which names an archive and says how its other files are laid out.

use std::fmt;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::path::Path;

use proftool_staging::{FileOutput, Inputs, Replace, Role, StagedFile};

use crate::codec::{Decoder, Encoder, Field, tag};
use crate::{ByteOrder, Compression, Error, Properties, Result, Substrate, Text};

const MAGIC: &[u8] = b"OTF2\0";
/// The latest anchor format.
const FORMAT: u8 = 3;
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
    /// The number of an anchor format after 3, and the bytes that it appends.
    newer_format: Option<(u8, Vec<u8>)>,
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
        let is_ended = format != FORMAT || u8::decode(&mut input) == tag::END_OF_FILE;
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
            newer_format: (format > FORMAT).then(|| (format, input.take_remaining().to_vec())),
        }
    }

    /// The anchor of an empty archive, as this crate writes it.
    pub(crate) fn new() -> Self {
        Self {
            byte_order: ByteOrder::Little,
            trace_format: 2,
            version: Version { major: 3, minor: 2, bugfix: 0 },
            event_chunk_size: 1 << 20,
            definition_chunk_size: 4 << 20,
            substrate: Substrate::POSIX,
            compression: Compression::NONE,
            location_count: 0,
            definition_count: 0,
            machine_name: Text::default(),
            creator: Text::default(),
            description: Text::default(),
            properties: Properties::default(),
            trace_id: fresh_trace_id(),
            snapshot_count: 0,
            thumbnail_count: 0,
            newer_format: None,
        }
    }

    /// Writes or replaces an anchor file in one step, so that no reader sees half of it.
    ///
    /// A replaced file must be writable. It keeps its permissions, and a link keeps pointing at it.
    /// Anchors in formats 1 and 2 become format 3.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.encode()?);
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let write = |file: &mut StagedFile| {
            file.write_all(&bytes)?;
            let Ok(old) = fs::metadata(&target) else { return Ok(()) };
            // Renaming would replace even a file that may not be written.
            File::options().write(true).open(&target)?;
            file.flush()?;
            file.get_ref().set_permissions(old.permissions())?;
            file.get_ref().sync_all()
        };
        let inputs = &Inputs::default();
        FileOutput { path: &target, inputs, role: Role::Data, replace: Replace::Any }
            .write(|file| write(file).map_err(Error::io(path)))
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let (format, ending) = match &self.newer_format {
            Some((format, appended)) => (*format, appended.as_slice()),
            None => (FORMAT, [tag::END_OF_FILE, tag::END_OF_BUFFER, 0].as_slice()),
        };
        let Version { major, minor, bugfix } = self.version;
        let preamble = [tag::CHUNK_HEADER, self.byte_order.mark()];
        let bytes = Encoder::bytes(self.byte_order, |output| {
            output.raw(&[&preamble, MAGIC, &[format, self.trace_format, major, minor, bugfix]].concat());
            output.fixed(self.event_chunk_size, 8);
            output.fixed(self.definition_chunk_size, 8);
            (self.substrate, self.compression).encode(output);
            output.fixed(self.location_count, 8);
            output.fixed(self.definition_count, 8);
            [&self.machine_name, &self.creator, &self.description]
                .iter()
                .for_each(|text| text.encode(output));
            output.fixed(self.properties.len() as u64, 4);
            self.properties.0.iter().for_each(|property| property.encode(output));
            output.fixed(self.trace_id, 8);
            output.fixed(self.snapshot_count.into(), 4);
            output.fixed(self.thumbnail_count.into(), 4);
            output.raw(ending);
        });
        let checked = bytes.and_then(|bytes| {
            if bytes.len() > MAX_SIZE { Err("the anchor would exceed 256 KiB") } else { Ok(bytes) }
        });
        checked.map_err(|reason| Error::InvalidRecord { reason })
    }
}

pub(crate) fn fresh_trace_id() -> u64 {
    RandomState::new().hash_one(std::time::SystemTime::now())
}

/// Whether `path` is a file that starts as anchors do.
pub(crate) fn is_anchor(path: &Path) -> bool {
    path.is_file() && read_start(path, PREAMBLE_SIZE).is_ok_and(|bytes| preamble(&bytes).is_some())
}

fn read_start(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    proftool_input::stream(path)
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
