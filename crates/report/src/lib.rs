//! One offline HTML page about a run. **This crate is internal to proftool**: any release may change any of
//! it, and the markup and data of the page too. Run `proftool report` instead.
//!
//! The `proftool` library puts the findings into words. This crate draws the evidence, and bounds its size.

mod assets;
mod comparison;
mod page;
mod statement;
mod tensors;
mod text;
mod trace;

pub use page::Page;
pub use statement::Statement;
pub use trace::Evidence;
