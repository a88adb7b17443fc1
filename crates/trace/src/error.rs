/// Why a trace could not be read at all. Damage that can be survived is a [`Problem`](crate::Problem).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The selection names something that the trace does not have.
    #[error("{0}")]
    Selection(String),
    /// What did not fit in memory could not be kept on disk.
    #[error(
        "{}: cannot keep a temporary file there: {cause}; point TMPDIR at a folder with room, or allow more memory",
        folder.display()
    )]
    Spill {
        /// The temporary folder.
        folder: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The trace needs more than a [strict](crate::Context::limit_memory) budget allows.
    #[error(
        "its {count} {rows} cannot go to disk, and are over the limit of memory; allow at least {} MiB, or set no limit",
        budget.div_ceil(1 << 20)
    )]
    TablesTooLarge {
        /// How many rows the table has.
        count: usize,
        /// What they stand for.
        rows: &'static str,
        /// The budget that would admit the tables so far.
        budget: u64,
    },
    /// The source failed.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    /// The work needs events, and the input has only sums.
    #[error(
        "this needs events, and the input is a profile with sums alone; record a trace, as with SCOREP_ENABLE_TRACING=true"
    )]
    NoEvents,
    /// The caller [cancelled](crate::Cancellation) the work.
    #[error("cancelled")]
    Cancelled,
}
