//! Profiles and findings from traces of parallel jobs. Nothing here knows a file format.
//!
//! ```
//! use proftool_analysis::profile;
//! use proftool_trace::{Error, Selection, Source};
//!
//! fn print_profile(trace: &dyn Source) -> Result<(), Error> {
//!     let outcome = profile(trace, &Selection::default(), &|_, _| {})?;
//!     for row in &outcome.output.regions {
//!         println!("{:>12} ns  {}", row.total.exclusive_ns, trace.definitions()[row.region].name);
//!     }
//!     Ok(())
//! }
//! ```

mod counters;
mod findings;
mod flat;
mod profile;
mod summary;
mod times;
mod traffic;
mod tree;

pub use findings::{Finding, FindingKind};
pub use profile::*;
pub use summary::{Summary, coverage, summary};
pub use times::Times;
pub use traffic::Traffic;
pub use tree::CallPath;
