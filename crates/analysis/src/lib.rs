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
mod caller;
mod causes;
mod column;
mod communication;
mod comparison;
mod counters;
mod critical_path;
mod curve;
mod dependencies;
mod devices;
mod difference;
mod efficiency;
mod findings;
mod flat;
mod hangs;
mod links;
mod memory;
mod occurrences;
mod profile;
mod replay;
mod run_times;
mod sampling;
mod scaling;
mod sieve;
mod steps;
mod study;
mod summary;
mod sums;
mod tape;
mod times;
mod traffic;
mod tree;
mod unmeasured;
mod waits;
mod what_if;
mod window;
mod workload;

pub use breakdown::{Activity, Breakdown, DeviceBreakdown, Efficiency, RankBreakdown, breakdown};
pub use caller::Caller;
pub use communication::{
    CollectiveBandwidth, CollectiveTotal, Communication, communication, communication_with_bandwidths,
};
pub use comparison::{Comparison, RankChange, RegionChange};
pub use critical_path::{CriticalPath, PathRegion, PathTotal, Segment, critical_path};
pub use difference::{Difference, PathGroup, RankShift, RegionShift, Shift, lasting_name};
pub use findings::{Cause, Excess, Finding, FindingKind, Slowness, Starvation};
pub use hangs::{AlwaysLast, Hang, JointCall, Mismatch, RankState, Side, Standing};
pub use links::Link;
pub use memory::{DeviceMemory, Owner, StepMemory, memory};
pub use occurrences::{region_spans, region_steps};
pub use profile::{
    ClassTime, CounterTotal, Detail, DeviceProfile, Launches, Profile, ProfileOptions, RankProfile,
    RegionProfile, ScopeTime, ShapeTime, Spread, SyncTime, profile,
};
pub use run_times::{Basis, RunTimes, TimedPath, Typical};
pub use scaling::{ScaledRun, Scaling, ScalingLoss};
pub use study::align_selection;
pub use summary::{Summary, Timeline, check, coverage, summary, summary_to_compare, summary_with_timeline};
pub use times::Times;
pub use traffic::Traffic;
pub use tree::CallPath;
pub use unmeasured::Unmeasured;
pub use waits::{Delay, PathWaits, RankWaits, RegionWaits, Wait, WaitCause, WaitTimes, Waits, waits};
pub use what_if::{Limiter, Scenario, WhatIf, what_if};
