//! One offline HTML page about a run: the verdict and the evidence, with no server and no network.
//!
//! The caller puts the findings into words. This crate draws the evidence, and bounds its size.
//!
//! ```
//! use proftool_report::{Evidence, Page, Statement};
//! use proftool_trace::{Selection, Source, Spill};
//!
//! fn write_page(trace: &dyn Source, out: &mut dyn std::io::Write) -> Result<(), Box<dyn std::error::Error>> {
//!     let evidence = Evidence::read(trace, &Selection::default(), &Spill::new(128 << 20), &|_, _| {})?;
//!     let mut page = Page::new("solver on 64 ranks");
//!     page.show_trace(&evidence, "run/");
//!     for finding in &evidence.summary().output.findings {
//!         let statement = Statement::new(finding.kind.name(), format!("It costs {} ns.", finding.cost_ns));
//!         page.add_trace_finding(&evidence, finding, statement);
//!     }
//!     Ok(page.write(out)?)
//! }
//! ```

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
