//! Says which rank, which operation and which line made a parallel job slow, and at what cost.
//!
//! Each question of the `proftool` command is a function here. Its result is an [`Answer`]: it serializes as
//! the command's JSON, and writes the command's text and CSV.
//!
//! ```
//! use proftool::{Answer, Options};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     // A trace to ask about. Any file or folder that a profiler wrote will do.
//!     let path = std::env::temp_dir().join(format!("run-{}.json", std::process::id()));
//!     std::fs::write(&path, r#"[{"ph": "X", "name": "solve", "pid": 1, "tid": 7, "ts": 0, "dur": 250}]"#)?;
//!
//!     let summary = proftool::summary(&[&path], &Options::default())?;
//!     for finding in summary.findings() {
//!         println!("{} ns: {}", finding.cost_ns, finding.text);
//!     }
//!     assert!(summary.text().contains("solve"));
//!     assert_eq!(serde_json::to_value(&summary)?["duration_ns"], 250_000);
//!     Ok(std::fs::remove_file(path)?)
//! }
//! ```

mod answer;
#[doc(hidden)]
pub mod cli;
mod error;
mod options;
mod output;
mod page;
mod questions;
pub mod tensor;

pub use proftool_trace::{Cancellation, Context, Selection};

pub use answer::Answer;
pub use error::Error;
pub use options::{By, Options, Sort};
pub use page::{Report, report};
pub use questions::breakdown::{Breakdown, breakdown};
pub use questions::check::{Check, check};
pub use questions::comm::{Comm, comm};
pub use questions::critical_path::{CriticalPath, critical_path};
pub use questions::diff::{Diff, diff};
pub use questions::findings::{Cause, Finding};
pub use questions::info::{Info, info};
pub use questions::memory::{Memory, memory};
pub use questions::profile::{Profile, profile};
pub use questions::scaling::{ProblemSize, Scaling, scaling};
pub use questions::summary::{Summary, summary};
pub use questions::waits::{Waits, waits};
pub use questions::what_if::{Change, WhatIf, what_if};
