//! The output of Ascend's profilers.
//!
//! [`open`](crate::open) reads every generation of it as a trace. This module also makes the tables
//! that MindSpore's parsers make from a raw job: [`aicpu`], [`hccl`] and the rest of a [`job`].
//!
//! ```no_run
//! use proftool_parsers::ascend::{aicpu, hccl};
//!
//! if let Some(log) = aicpu::read("profiler/JOB1", &aicpu::Options::default())? {
//!     for task in &log.tasks {
//!         println!("{} took {} µs", task.name(), task.total_us);
//!     }
//! }
//!
//! let report = hccl::write_table("profiler/hccl_info", "profiler", &hccl::Options::new(6))?;
//! for step in &report.steps {
//!     println!("step {} waited {} ns", step.number, step.cost.wait_ns);
//! }
//! # Ok::<(), proftool_parsers::ascend::Error>(())
//! ```

// Each layer uses only those before it: the small modules that read files, `discover`, the tables
// (`aicpu` and `hccl`, then `job`), and `trace`.
pub mod aicpu;
mod discover;
mod error;
mod files;
mod formulas;
pub mod hccl;
pub mod job;
mod number;
mod outputs;
mod python;
mod sheet;
mod slices;
mod task_map;
mod trace;

pub use error::Error;
pub use outputs::Layout;
pub use task_map::TaskMap;
pub(crate) use trace::{is_at, open};

pub(crate) const NAME: &str = "Ascend's profiler output";
