//! One offline HTML page about a run. Its words are those of the answers; `proftool-report` draws it.

mod tensors;
mod trace;

use std::path::{Path, PathBuf};

use proftool_parsers::Error::Unrecognised;
use proftool_report::Page;
use proftool_trace::Problems;

use crate::output::problems;
use crate::questions::trace::{dependencies, open};
use crate::{Error, Options};

/// The result of [`report`].
pub struct Report {
    html: String,
    pub(crate) problems: Problems,
}

/// Shows a trace or a tensor dump on one page, and compares it with an earlier or good run if there is one.
pub fn report(paths: &[impl AsRef<Path>], base: Option<&Path>, options: &Options) -> Result<Report, Error> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().into()).collect();
    // A run's folder may hold checkpoints beside its trace, so a trace comes first.
    match (open(&paths, options, dependencies(), None), &paths[..], base) {
        (Ok(source), ..) => trace::report(&paths, source, base, options),
        (Err(error), [path], None) if is_dump(&error, path) => tensors::check(path, options),
        (Err(error), [path], Some(base)) if is_dump(&error, path) => tensors::diff(base, path, options),
        (Err(error), ..) => Err(error),
    }
}

impl Report {
    fn new(mut page: Page<'_>, problems: Problems) -> Self {
        page.add_problems(&problems);
        Self { html: page.to_html(), problems }
    }

    /// The page, which needs no other file.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// What was wrong with the input, in a line for each problem. The page lists them too.
    pub fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.problems)
    }
}

/// Whether a path that did not open as a trace is a tensor dump instead.
fn is_dump(error: &Error, path: &Path) -> bool {
    matches!(error, Error::Open(Unrecognised { .. })) && proftool_tensor::is_dump(path)
}

/// The name of a run. An anchor is `traces.otf2` in most, and several files are ranks: the folder says more.
fn title(paths: &[PathBuf]) -> String {
    let path = paths[0].canonicalize().unwrap_or_else(|_| paths[0].clone());
    let named: &Path =
        path.parent().filter(|_| paths.len() > 1 || path.ends_with("traces.otf2")).unwrap_or(&path);
    named.file_name().unwrap_or(named.as_os_str()).to_string_lossy().into_owned()
}
