//! One offline HTML page about a run. Its words are those of the answers; `proftool-report` draws it.

mod findings;
mod tensors;
mod trace;

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proftool_parsers::Error::Unrecognised;
use proftool_report::Page;
use proftool_staging::{Error as Refusal, FileOutput, Inputs, Replace, Role};
use proftool_trace::{Problems, Wants};

use crate::output::problems;
use crate::questions::trace::{dependencies, open};
use crate::{Error, Options};

/// The result of [`report`].
pub struct Report {
    html: String,
    /// The runs that it shows, which saving must leave alone.
    runs: Vec<PathBuf>,
    pub(crate) problems: Problems,
}

/// Shows a trace or a tensor dump on one page, and compares it with an earlier or good run if there is one.
pub fn report(paths: &[impl AsRef<Path>], base: Option<&Path>, options: &Options) -> Result<Report, Error> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().into()).collect();
    // A run's folder may hold checkpoints beside its trace, so a trace comes first.
    let report = match (open(&paths, options, dependencies() | Wants::DETAILS, None), &paths[..], base) {
        (Ok(source), ..) => trace::report(&paths, source, base, options),
        (Err(error), [path], None) if is_dump(&error, path) => tensors::check(path, options),
        (Err(error), [path], Some(base)) if is_dump(&error, path) => tensors::diff(base, path, options),
        (Err(error), ..) => Err(error),
    }?;
    let others = base.map(Into::into).into_iter().chain(options.scaling_runs.iter().cloned());
    Ok(Report { runs: paths.into_iter().chain(others).collect(), ..report })
}

impl Report {
    fn new(mut page: Page<'_>, problems: Problems) -> Self {
        page.add_problems(&problems);
        Self { html: page.to_html(), runs: Vec::new(), problems }
    }

    /// The page, which needs no other file.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// Writes the page. It replaces an earlier page, and no other file.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let inputs = proftool_otf2::staged::inputs(&self.runs);
        self.write(&file(path.as_ref(), &inputs)).map_err(io::Error::other)
    }

    pub(crate) fn write(&self, output: &FileOutput<'_>) -> Result<(), Refusal> {
        output.write(|file| file.write_all(self.html.as_bytes()).map_err(Refusal::io(output.path)))
    }

    /// What was wrong with the input, in a line for each problem. The page lists them too.
    pub fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.problems)
    }
}

/// The place of a page, with what it may replace there.
pub(crate) fn file<'a>(path: &'a Path, inputs: &'a Inputs) -> FileOutput<'a> {
    let is_html = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    let role = if is_html { Role::View } else { Role::Data };
    FileOutput { path, inputs, role, replace: Replace::Own(&Page::is_start_of_one) }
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

/// `ranks 0-3`, for each of these ranges.
fn name_ranges<'a, T: Display + PartialEq + 'a>(
    noun: &str,
    ranges: impl IntoIterator<Item = &'a RangeInclusive<T>>,
) -> Vec<String> {
    let name = |range: &RangeInclusive<T>| match (range.start(), range.end()) {
        (first, last) if first == last => format!("{noun} {first}"),
        (first, last) => format!("{noun}s {first}-{last}"),
    };
    ranges.into_iter().map(name).collect()
}
