//! `proftool tensor`, and the library's writers.

mod answers;
mod damage;
mod dumper;
#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../../crates/tensor/examples/faulty_run.rs"]
pub(crate) mod example;
mod files;
mod layouts;
#[cfg(target_os = "linux")]
mod limits;
mod stored;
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

/// An npy file of any header.
fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x02\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// An npy file of two float32 values that claims this shape.
fn with_shape(shape: &str) -> Vec<u8> {
    npy(&format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"), &[0; 8])
}
