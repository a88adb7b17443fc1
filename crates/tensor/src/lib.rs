//! Writes, measures and compares tensor dumps, and names the line where a run went wrong.
//!
//! ```
//! use proftool_tensor::{Config, Dumper, Options, Origin, Run, TensorView, Tolerance};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = std::env::temp_dir().join(format!("two-runs-{}", std::process::id()));
//!     for (name, input) in [("good", [4.0f32, 9.0]), ("bad", [4.0, -9.0])] {
//!         let mut dumper = Dumper::new(Config::new(folder.join(name)))?;
//!         let root = input.map(f32::sqrt);
//!         dumper.record("head/Sqrt", &[TensorView::new(&input, &[2])], &[TensorView::new(&root, &[2])])?;
//!         dumper.finish()?;
//!     }
//!
//!     let good = Run::open(folder.join("good"), &Options::default())?;
//!     let bad = Run::open(folder.join("bad"), &Options::default())?;
//!     let diff = bad.diff(&good, Tolerance::default(), &|_done, _total| {})?;
//!     let nan = diff.first_nan.ok_or("the bad run has no NaN")?;
//!     println!("The first NaN is in {}", nan.place);
//!     assert_eq!((&*nan.place.op, nan.origin), ("Default/head/Sqrt-op0", Origin::Made));
//!     Ok(std::fs::remove_dir_all(folder)?)
//! }
//! ```
//!
//! [`Run`] reads MindSpore's and msprobe's dumps, recordings of PyTorch, and folders or archives of named tensors. [`Tensor`] reads
//! one file, and [`dump_to_file`] writes one. No file can make the reader execute anything.

mod diff;
mod dtype;
mod dump;
mod error;
mod finding;
mod kernel;
mod overflow;
mod read;
mod run;
mod survey;
mod tensor;
mod tolerance;

pub use diff::{Diff, Prefixes, Row, Side, Unmatched, Verdict};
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
