//! Detects a profiler's output and opens it as a trace.
//!
//! ```no_run
//! let trace = proftool_parsers::open(&["scorep-run"], &Default::default(), &|_, _| {})?;
//! for location in trace.definitions().locations() {
//!     println!("{} works for rank {:?}", location.name, location.rank);
//! }
//! # Ok::<(), proftool_parsers::Error>(())
//! ```

pub mod ascend;
pub mod chrome;
pub mod dataset;
mod demangle;
mod detect;
mod error;
mod otf2;
mod store;

pub use detect::{Format, Options, detect, open};
pub use error::Error;
