use std::io;
use std::path::{Path, PathBuf};

use crate::{Compression, LocationRef, Substrate};

/// The result of an operation on an archive.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on an archive failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The operating system refused a read or a write.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },

    /// The file is no anchor, or the folder holds none.
    #[error("{}: not an OTF2 anchor file (NAME.otf2), nor a folder that holds one", path.display())]
    NotAnArchive { path: PathBuf },

    /// The folder has event files and no anchor.
    #[error(
        "{}: has OTF2 event files but no anchor (NAME.otf2); the anchor is written last, \
         so the job was stopped before it finished its trace, or the copy is incomplete. The files show which locations had flushed \
         events, and when. They cannot show which call or rank hung: the names of regions, ranks and communicators \
         are in the missing definitions, and the last events were still in memory. To see a hang, take the stacks of \
         the running ranks with a debugger, or make the job end its measurement before it is killed",
        path.display()
    )]
    Unfinished { path: PathBuf },

    /// The folder holds more than one anchor.
    #[error("{}: holds several archives ({}); name one of them", path.display(), names.join(", "))]
    SeveralArchives { path: PathBuf, names: Vec<String> },

    /// The records are in a newer format than this crate knows.
    #[error("{}: trace format {format} is newer than 2, the latest that can be read", path.display())]
    UnsupportedFormat { path: PathBuf, format: u8 },

    /// The archive does not keep one plain file for each location.
    #[error(
        "{}: the archive uses the {substrate} substrate, and only POSIX can be read; record it \
         again with one file per location (Score-P: SCOREP_TRACING_USE_SION=false)",
        path.display()
    )]
    UnsupportedSubstrate { path: PathBuf, substrate: Substrate },

    /// The anchor says that the files are compressed.
    #[error(
        "{}: the archive declares {compression} compression; no OTF2 release implements zlib or \
         any other kind, so write it again uncompressed",
        path.display()
    )]
    UnsupportedCompression { path: PathBuf, compression: Compression },

    /// The file ends before its end marker, as a killed job leaves it.
    #[error("{}: cut off at byte {offset}, before its end marker", path.display())]
    Truncated { path: PathBuf, offset: u64 },

    /// The bytes at `offset` break the format.
    #[error("{}: byte {offset}: {cause}", path.display())]
    Damaged { path: PathBuf, offset: u64, cause: String },

    /// A chunk size is outside the format's range.
    #[error("the chunk size {size} is not between 256 KiB and 16 MiB")]
    ChunkSize { size: u64 },

    /// Files of an archive are in the way, and overwriting was not asked for.
    #[error("{}: exists already", path.display())]
    ArchiveExists { path: PathBuf },

    /// A copy would replace its own source, or land inside it.
    #[error("{}: is the archive that is being copied, or inside it; choose another name", path.display())]
    CopyOntoSource { path: PathBuf },

    /// An event is earlier than the one before it. Nothing was written, and the writer can go on.
    #[error("location {}: the time {time} is before {previous}, that of its last event", location.0)]
    TimeGoesBackwards { location: LocationRef, time: u64, previous: u64 },

    /// A record does not fit a chunk. Nothing was written, and the writer can go on.
    #[error("a record of {size} bytes does not fit a chunk of {chunk_size}; choose a larger chunk size")]
    RecordTooLarge { size: u64, chunk_size: u64 },

    /// The format cannot hold a record. Nothing was written, and the writer can go on.
    #[error("the record cannot be written: {reason}")]
    InvalidRecord { reason: &'static str },

    /// The flush hook declined to flush a full buffer. Nothing was written, and the writer can go on.
    #[error("location {}: its buffer of {limit} bytes is full, and the flush hook declined to flush", location.0)]
    BufferFull { location: LocationRef, limit: u64 },

    /// A second event writer was asked for a location.
    #[error("location {}: has had an event writer already", location.0)]
    DuplicateWriter { location: LocationRef },

    /// The archive cannot be finished, because an event writer is still open or failed to close.
    #[error("location {}: its event writer is still open or has failed; finish it before the archive", location.0)]
    UnfinishedWriter { location: LocationRef },

    /// The selection names something that the archive does not have.
    #[error("{}: {cause}", path.display())]
    Selection { path: PathBuf, cause: String },

    /// A listing could not be written to its destination.
    #[error("cannot write the listing")]
    Output(#[source] io::Error),

    /// libotf2's `PROPERTY_NAME_INVALID`.
    #[error(
        "invalid property name {name:?}: use two or more parts of letters, digits and `_`, \
         joined by `::`, as in MYTOOL::VERSION"
    )]
    PropertyNameInvalid { name: String },

    /// libotf2's `PROPERTY_EXISTS`.
    #[error("the property {name:?} is already set")]
    PropertyExists { name: String },

    /// libotf2's `PROPERTY_NOT_FOUND`.
    #[error("there is no property {name:?}")]
    PropertyNotFound { name: String },

    /// libotf2's `PROPERTY_VALUE_INVALID`.
    #[error("the property {name:?} is {value:?}, which is neither true nor false")]
    PropertyValueInvalid { name: String, value: String },

    /// A file or a folder that is no part of an archive is in the way of a copy.
    #[error("{}: it exists and is not {expected}, so it is never replaced; choose another name", path.display())]
    #[non_exhaustive]
    NotReplaceable { path: PathBuf, expected: &'static str },
}

impl Error {
    /// Whether the error is a file that does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

#[doc(hidden)]
impl From<proftool_staging::Error> for Error {
    fn from(error: proftool_staging::Error) -> Self {
        use proftool_staging::Error as Refusal;
        match error {
            Refusal::Exists { path } => Self::ArchiveExists { path },
            Refusal::NotReplaceable { path, expected } => Self::NotReplaceable { path, expected },
            Refusal::InInput { path, .. } => Self::CopyOntoSource { path },
            Refusal::Io { path, cause } => Self::Io { path, cause },
        }
    }
}

/// Turns a missing optional file into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
