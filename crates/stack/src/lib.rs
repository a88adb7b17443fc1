//! Records where every node or tensor was made, cheaply enough to do it always, and answers later
//! with the user's own line. Traces are stored as TensorFlow's `GraphDebugInfo`.
//!
//! ```
//! use proftool_stack::{GraphDebugInfo, GraphDebugInfoBuilder, StackTrace};
//!
//! // A library's entry point. Its trace ends at the line that called it.
//! #[track_caller]
//! fn add_node(graph: &mut GraphDebugInfoBuilder, name: &str) {
//!     graph.accumulate("model", name, &StackTrace::capture_caller());
//! }
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let mut graph = GraphDebugInfoBuilder::new();
//!     add_node(&mut graph, "dense/matmul");
//!     let line = line!() - 1;
//!     let bytes = graph.build().to_bytes();
//!
//!     let loaded = GraphDebugInfo::from_bytes(&bytes)?;
//!     let trace = loaded.get("dense/matmul@model").ok_or("no such node")?;
//!     let origin = trace.last_user_frame().ok_or("no frame is the user's")?;
//!     println!("{origin}");
//!     assert_eq!(origin.line(), line);
//!     Ok(())
//! }
//! ```
//!
//! Files and lines need debug information; `debug = "line-tables-only"` in the Cargo profile is
//! enough. [`StackTrace::capture`] says what is left without it.

mod cache;
mod capture;
mod debug_info;
mod frame;
mod scope;
mod source;
mod trace;
mod transform;
mod user;

pub use debug_info::{Damage, DamageKind, DecodeError, GraphDebugInfo, GraphDebugInfoBuilder, OpenError};
pub use frame::Frame;
pub use scope::ScopeGuard;
pub use source::SourceLines;
pub use trace::StackTrace;
pub use transform::{FileFilter, SourceMap};
pub use user::UserRule;
