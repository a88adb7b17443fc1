//! The chrome parser.

use std::path::Path;

use proftool_trace::Source;

use crate::Options;

/// Why the input could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {}

pub(crate) fn open(
    _paths: &[&Path],
    _options: &Options,
    _progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Option<Box<dyn Source>>, Error> {
    Ok(None)
}
