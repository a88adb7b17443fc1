//! One offline HTML page about a run. **This crate is internal to proftool**: any release may change any of
//! it, and the markup and data of the page too. Run `proftool report` instead.
//!
//! The `proftool` library puts the findings into words. This crate draws the evidence, and bounds its size.

mod assets;
mod page;
mod panel;
mod statement;
mod tensors;
mod text;
mod trace;

pub use page::Page;
pub use panel::{Block, ColumnStyle, Entry, Line, Panel, Plot, RankNode, Series, Sheet, Unit};
pub use statement::{Statement, Tone, View};
pub use trace::Evidence;
