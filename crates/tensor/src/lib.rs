//! Writes, measures and compares tensor dumps, and names the line where a run went wrong.
//!
//! ```
//! use proftool_tensor::{Config, Dumper, Options, Origin, Run, TensorView, Tolerance};
//!
//! let folder = tempfile::tempdir()?;
//! for (name, root) in [("good", [2.0f32, 3.0]), ("bad", [2.0, f32::NAN])] {
//!     let mut dumper = Dumper::new(Config::new(folder.path().join(name)))?;
//!     dumper.record("head/Sqrt", &[TensorView::new(&[4.0f32, 9.0], &[2])], &[TensorView::new(&root, &[2])])?;
//!     dumper.finish()?;
//! }
//!
//! let [good, bad] = ["good", "bad"].map(|name| Run::open(folder.path().join(name), &Options::default()));
//! let diff = bad?.diff(&good?, Tolerance::default(), &|_, _| {})?;
//! let nan = diff.first_nan.expect("the bad run has a NaN");
//! assert_eq!((&*nan.place.op, &*nan.place.tensor), ("Default/head/Sqrt-op0", "output.0"));
//! assert_eq!(nan.origin, Origin::Made);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Run`] reads MindSpore and msprobe dumps, and folders or archives of named tensors. [`Tensor`] reads
//! one file, and [`dump_to_file`] writes one. No file can make the reader execute anything.

mod diff;
mod dtype;
mod dump;
mod error;
mod finding;
mod kernel;
mod read;
mod run;
mod survey;
mod tensor;
mod tolerance;

pub use diff::{Diff, Row, Side, Unmatched, Verdict};
pub use dtype::{Dtype, UnknownDtype};
pub use dump::{Config, DumpError, Dumper, OperatorId, SavedData, Scalar, TensorView, dump_to_file};
pub use error::{Cause, Error, Problem, ProblemKind};
pub use finding::{Finding, Origin, Place, Producer};
pub use kernel::{Element, Histogram, Metrics, Stats};
pub use run::{Layout, Options, Run, SourceLine, is_dump};
pub use survey::{Measured, Summary, Survey};
pub use tensor::Tensor;
pub use tolerance::Tolerance;

/// Is told how many tensors are done, and of how many. It is called from several threads.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);
