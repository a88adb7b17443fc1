/// Why a trace could not be read at all. Damage that can be survived is a [`Problem`](crate::Problem).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The selection names something that the trace does not have.
    #[error("{0}")]
    Selection(String),
    /// The source failed.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}
