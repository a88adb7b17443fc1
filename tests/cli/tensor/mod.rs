//! `proftool tensor`, and the library's writers.

mod answers;
mod damage;
mod dumper;
mod files;
mod layouts;
mod tolerances;
mod writing;

use std::path::{Path, PathBuf};

use proftool_tensor::{Scalar, TensorView, dump_to_file};

/// Saves a vector as `NAME.npy`.
fn save<T: Scalar>(folder: &Path, name: &str, values: &[T]) -> PathBuf {
    dump_to_file(folder.join(name), TensorView::new(values, &[values.len()])).unwrap()
}

/// Writes a file and the folders above it.
fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}
