//! Stands in for the reader of Nsight's exports, where the feature `sqlite` is off.

use std::path::Path;

use crate::formats::{Opened, Progress};
use crate::{Error, Options};

pub(crate) const NAME: &str = "Nsight's exports (with the feature `sqlite`)";

pub(crate) fn is_at(_: &Path) -> bool {
    false
}

pub(crate) fn open(_: &[&Path], _: &Options, _: Progress<'_>) -> Opened<Error> {
    Ok(None)
}
