//! Detects a profiler's output and opens it as a trace.
//!
//! ```
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     // A trace to open. Any file or folder that a profiler wrote will do.
//!     let path = std::env::temp_dir().join(format!("trace-{}.json", std::process::id()));
//!     std::fs::write(&path, r#"[{"ph": "X", "name": "solve", "pid": 1, "tid": 7, "ts": 0, "dur": 250}]"#)?;
//!
//!     let trace = proftool_parsers::open(&[&path], &Default::default(), &|_done, _total| {})?;
//!     let definitions = trace.definitions();
//!     for location in definitions.locations() {
//!         println!("{} works for rank {:?}", location.name, location.rank);
//!     }
//!     assert_eq!(definitions.regions()[0].name, "solve");
//!     Ok(std::fs::remove_file(path)?)
//! }
//! ```
//!
//! [`open`] reads OTF2, Cube, Chrome trace JSON, XPlane, the output of Nsight Systems and Ascend, and Flight
//! Recorder dumps. The crate `proftool-trace` runs passes over the events of what it gives, and
//! `proftool-analysis` has ready ones. The module [`ascend`] also makes MindSpore's tables.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `sqlite` | The SQLite exports of Nsight Systems and Ascend. It needs a C compiler. |
//! | `parquet` | The datasets that `proftool convert` writes |

pub mod ascend;
mod captures;
pub mod chrome;
mod cube;
pub mod dataset;
mod decimal;
mod demangle;
mod error;
mod flight_recorder;
mod formats;
mod input;
mod meaning;
#[cfg_attr(not(feature = "sqlite"), path = "nsight/absent.rs")]
mod nsight;
mod otf2;
mod problems;
mod ranks;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod xplane;

pub use error::Error;
pub use formats::{Format, Options, detect, open};
pub use meaning::vocabulary;
