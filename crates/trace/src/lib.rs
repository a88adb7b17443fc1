//! An event model for traces of parallel jobs, and a driver that runs passes over it.
//!
//! A parser implements [`Source`]: [`Definitions`], and a [`Cursor`] for each location that feeds a
//! [`Sink`]. An analysis implements [`Pass`], and sees [`Batch`]es of ordered, properly nested
//! events. [`run`] joins the two, with locations in parallel.
//!
//! ```
//! use proftool_trace::*;
//!
//! /// One thread that spends 30 ns in `main`.
//! struct Tiny(Definitions, RegionId);
//!
//! impl Source for Tiny {
//!     fn definitions(&self) -> &Definitions {
//!         &self.0
//!     }
//!
//!     fn cursor(&self, _: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
//!         Ok(Box::new(|sink: &mut Sink<'_>| {
//!             sink.record(10);
//!             sink.enter(self.1);
//!             sink.record(40);
//!             sink.leave(self.1);
//!             Ok(Flow::Finished)
//!         }))
//!     }
//! }
//!
//! struct CountCalls;
//!
//! impl Pass for CountCalls {
//!     type State = usize;
//!     type Output = usize;
//!
//!     fn begin(&self, _: LocationId) -> usize {
//!         0
//!     }
//!
//!     fn consume(&self, calls: &mut usize, batch: &Batch) {
//!         *calls += batch.events().iter().filter(|e| matches!(e.kind, EventKind::Enter(_))).count();
//!     }
//!
//!     fn finish(&self, calls: usize) -> usize {
//!         calls
//!     }
//!
//!     fn merge(&self, left: usize, right: usize) -> usize {
//!         left + right
//!     }
//! }
//!
//! let mut definitions = Definitions::new("tiny");
//! let main = definitions.add_region(Region::new("main", RegionKind::Work));
//! definitions.add_location(Location::new("thread", LocationKind::Thread, Some(0)));
//!
//! let outcome = run(&Tiny(definitions, main), &Selection::default(), &CountCalls, &|_, _| {})?;
//! assert_eq!((outcome.output, outcome.coverage.duration_ns()), (1, 30));
//! # Ok::<(), Error>(())
//! ```

mod batch;
mod call_log;
mod call_profile;
mod call_tree;
mod clock;
mod communication;
mod context;
mod coverage;
mod definitions;
mod driver;
mod error;
mod open_regions;
mod pass;
mod problems;
mod role;
mod selection;
mod shard;
mod sink;
mod source;
mod spill;
mod spill_file;
mod tables;
mod vocabulary;

pub use batch::{Batch, Event, EventKind, Reading, Value, Wants};
pub use call_log::{CallLog, CallState, LoggedCall, Partner, Signature};
pub use call_profile::{CallProfile, Measure, PathTotal};
pub use call_tree::{CallTree, CallTreeBuilder, PathId};
pub use clock::Clock;
pub use communication::{Collective, CollectiveKind, Direction, Group, Link, Message, Request};
pub use context::{Cancellation, Context};
pub use coverage::{Coverage, LocationCoverage};
pub use definitions::{
    Counter, CounterId, CounterKind, Definitions, GroupId, Location, LocationId, LocationKind, Region,
    RegionId, RegionKind, Step,
};
pub use driver::{Outcome, read_location, run};
pub use error::Error;
pub use pass::Pass;
pub use problems::{Problem, ProblemKind, Problems};
pub use role::Role;
pub use selection::Selection;
pub use shard::Shard;
pub use sink::Sink;
pub use source::{Cursor, Flow, Source};
pub use spill::{Block, Spill};
pub use tables::{EventWait, ReportedTimes, Transfer};
pub use vocabulary::{Allocation, Blocking, Contribution, Shape, Vocabulary, WorkClass};
