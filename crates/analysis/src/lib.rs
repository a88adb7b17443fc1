//! Profiles, waits and findings from traces of parallel jobs. Nothing here knows a file format.
//!
//! ```
//! use proftool_analysis::profile;
//! use proftool_trace::{Error, Selection, Source};
//!
//! fn print_profile(trace: &dyn Source) -> Result<(), Error> {
//!     let outcome = profile(trace, &Selection::default(), &Default::default(), &|_, _| {})?;
//!     for row in &outcome.output.regions {
//!         println!("{:>12} ns  {}", row.total.exclusive_ns, trace.definitions()[row.region].name);
//!     }
//!     Ok(())
//! }
//! ```

mod breakdown;
mod communication;
mod comparison;
mod counters;
mod critical_path;
mod findings;
mod flat;
mod links;
mod profile;
mod sieve;
mod steps;
mod summary;
mod tape;
mod times;
mod traffic;
mod tree;
mod waits;

pub use breakdown::{Activity, Breakdown, Efficiency, RankBreakdown, breakdown};
pub use communication::{CollectiveTotal, Communication, communication};
pub use comparison::{Comparison, RankChange, RegionChange};
pub use critical_path::{CriticalPath, PathRegion, Segment, critical_path};
pub use findings::{Excess, Finding, FindingKind};
pub use links::Link;
pub use profile::{
    CounterTotal, DeviceProfile, Launches, Profile, ProfileOptions, RankProfile, RegionProfile, Spread,
    profile,
};
pub use summary::{Summary, Timeline, check, coverage, summary, summary_with_timeline};
pub use times::Times;
pub use traffic::Traffic;
pub use tree::CallPath;
pub use waits::{Delay, RankWaits, RegionWaits, Wait, WaitTimes, Waits, waits};
