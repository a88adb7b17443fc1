//! What is decided before an archive is written.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::{Anchor, ArchiveWriter, ByteOrder, LocationRef, Result, Text};

/// Lets a tracer decide when events go to disk, and record the time that took.
///
/// The hooks run on the thread of the event writer, whenever it has filled a chunk. A writer that
/// is finished always flushes, without them.
pub trait FlushHooks: Send + Sync {
    /// Whether to write the full chunks now. If not, they stay in memory, up to
    /// [`WriteOptions::buffer_limit`].
    fn before_flush(&self, _location: LocationRef) -> bool {
        true
    }

    /// The time now, in ticks. It becomes the stop time of a
    /// [`BufferFlush`](crate::Event::BufferFlush) before the event that caused the flush.
    fn after_flush(&self, _location: LocationRef) -> Option<u64> {
        None
    }
}

struct AlwaysFlush;

impl FlushHooks for AlwaysFlush {}

/// How to write an archive. It always has the POSIX substrate and no compression.
#[derive(Clone)]
#[must_use]
pub struct WriteOptions {
    pub(super) anchor: Anchor,
    pub(super) overwrite: bool,
    pub(super) hooks: Arc<dyn FlushHooks>,
    pub(super) buffer_limit: u64,
}

impl WriteOptions {
    /// The defaults, which each method states.
    pub fn new() -> Self {
        Self {
            anchor: Anchor::new(),
            overwrite: false,
            hooks: Arc::new(AlwaysFlush),
            buffer_limit: 128 << 20,
        }
    }

    /// The chunk size of event files, from 256 KiB to 16 MiB; by default 1 MiB. An event writer
    /// holds one chunk in memory.
    pub fn event_chunk_size(mut self, bytes: u64) -> Self {
        self.anchor.event_chunk_size = bytes;
        self
    }

    /// The chunk size of definition and marker files, from 256 KiB to 16 MiB; by default 4 MiB. The
    /// largest group or mapping table must fit one chunk.
    pub fn definition_chunk_size(mut self, bytes: u64) -> Self {
        self.anchor.definition_chunk_size = bytes;
        self
    }

    /// The machine that the job ran on; by default empty.
    pub fn machine_name(mut self, name: impl Into<Text>) -> Self {
        self.anchor.machine_name = name.into();
        self
    }

    /// The tool that writes the archive; by default empty.
    pub fn creator(mut self, creator: impl Into<Text>) -> Self {
        self.anchor.creator = creator.into();
        self
    }

    /// Free text about the archive; by default empty.
    pub fn description(mut self, description: impl Into<Text>) -> Self {
        self.anchor.description = description.into();
        self
    }

    /// The byte order of all files; by default little-endian.
    pub fn byte_order(mut self, order: ByteOrder) -> Self {
        self.anchor.byte_order = order;
        self
    }

    /// Whether to remove an archive of the same name first; by default that is an error.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// The flush hooks. By default each full chunk is written at once, with no record of that.
    pub fn flush_hooks(mut self, hooks: impl FlushHooks + 'static) -> Self {
        self.hooks = Arc::new(hooks);
        self
    }

    /// The bytes that an event writer may hold while the hooks decline to flush; by default 128 MiB.
    pub fn buffer_limit(mut self, bytes: u64) -> Self {
        self.buffer_limit = bytes;
        self
    }

    /// Starts the archive whose anchor will be `path`, making its folders. `.otf2` is added to a path
    /// that does not end in it.
    pub fn create(self, path: impl AsRef<Path>) -> Result<ArchiveWriter> {
        ArchiveWriter::create(path.as_ref(), self)
    }
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WriteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriteOptions")
            .field("anchor", &self.anchor)
            .field("overwrite", &self.overwrite)
            .field("buffer_limit", &self.buffer_limit)
            .finish_non_exhaustive()
    }
}
