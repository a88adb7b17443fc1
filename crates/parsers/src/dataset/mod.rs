//! Opens the Parquet dataset that `proftool convert` writes. It needs the feature `parquet`.

#[cfg(feature = "parquet")]
mod cursor;
#[cfg(feature = "parquet")]
mod definitions;
mod error;
#[cfg(feature = "parquet")]
mod shards;
#[cfg(feature = "parquet")]
mod source;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Options;
use crate::formats::{Opened, Progress};
pub use error::Error;

pub(crate) const NAME: &str = "its own Parquet datasets";

pub(crate) fn is_at(path: &Path) -> bool {
    let has = |folder| path.join(folder).is_dir();
    has("_shards") || has("spans") && has("locations")
}

pub(crate) fn open(paths: &[&Path], _: &Options, _: Progress<'_>) -> Opened<Error> {
    let &[path] = paths else { return Ok(None) };
    if path.is_file() && is_parquet(path) {
        return Err(Error::LoneTable { path: path.into() });
    }
    if !is_at(path) {
        return Ok(None);
    }
    #[cfg(feature = "parquet")]
    return Ok(Some(Box::new(source::Dataset::open(path)?)));
    #[cfg(not(feature = "parquet"))]
    Err(Error::NotBuilt { path: path.into() })
}

fn is_parquet(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"PAR1"
}
