//! Opens a trace and runs an analysis over it, within the caller's context.

use std::path::{Path, PathBuf};

use proftool_analysis::align_selection;
use proftool_trace::{Definitions, Outcome, Region, Selection, Shard, Source, Spill, Wants};

use super::places::Places;
use super::{focus, user_frames};
use crate::options::Top;
use crate::output::shell_paths;
use crate::{Error, Options};

/// Hears how much of how much is done.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What an analysis found, with all that its wording needs. The trace itself is closed again.
pub(crate) struct Analysed<T> {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) definitions: Definitions,
    pub(crate) outcome: Outcome<T>,
    pub(crate) top: Top,
    /// The paths, as a shell would take them.
    shell_paths: String,
    selection_flags: Vec<(&'static str, String)>,
    is_users_frame: Box<dyn Fn(&Region) -> bool + Send + Sync>,
}

impl<T> Analysed<T> {
    pub(crate) fn new(
        paths: Vec<PathBuf>,
        source: &dyn Source,
        outcome: Outcome<T>,
        options: &Options,
    ) -> Self {
        let (selection_flags, is_users_frame) = (focus::flags(options), Box::new(user_frames::rule(options)));
        Self {
            shell_paths: shell_paths(&paths),
            paths,
            definitions: source.definitions().clone(),
            outcome,
            top: options.top(),
            selection_flags,
            is_users_frame,
        }
    }

    pub(crate) fn places(&self) -> Places<'_> {
        Places { definitions: &self.definitions, is_users: &*self.is_users_frame }
    }

    /// A command that asks another question about the same part of the run. `flags` overrule the selection's.
    pub(crate) fn command(&self, question: &str, flags: &str) -> String {
        self.command_without(question, flags, &Vec::from_iter(flags.split(' ')))
    }

    /// The same, without these of the selection's flags.
    pub(crate) fn command_without(&self, question: &str, flags: &str, dropped: &[&str]) -> String {
        self.command_on(&format!("{question} {}", self.shell_paths), flags, dropped)
    }

    /// The same for a question that has its own paths.
    pub(crate) fn command_on(&self, question: &str, flags: &str, dropped: &[&str]) -> String {
        let kept = self.selection_flags.iter().filter(|(flag, _)| !dropped.contains(flag));
        let words = [format!("proftool {question}"), flags.into()].into_iter();
        let words = words.chain(kept.map(|(flag, value)| format!("{flag} {value}")));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// The side tables that an analysis of dependencies reads. Such an analysis corrects the clocks itself.
pub(crate) fn dependencies() -> Wants {
    Wants::MESSAGES | Wants::LINKS
}

/// Opens a trace and runs `analysis`, which `wants` these side tables, over the selection.
pub(crate) fn analyse<T>(
    paths: &[impl AsRef<Path>],
    options: &Options,
    wants: Wants,
    analysis: impl FnOnce(
        &dyn Source,
        &Selection,
        &Spill,
        Progress<'_>,
    ) -> Result<Outcome<T>, proftool_trace::Error>,
) -> Result<Analysed<T>, Error> {
    let (context, paths) =
        (&options.context, Vec::from_iter(paths.iter().map(|path| PathBuf::from(path.as_ref()))));
    let has_times = options.selection.start_ns.or(options.selection.end_ns).is_some();
    let needs_clocks = has_times && !wants.contains(dependencies());
    let source = open(&paths, options, if needs_clocks { wants | dependencies() } else { wants }, None)?;
    let read = || {
        let (source, mut selection) = focus::focus(source, options)?;
        if needs_clocks {
            align_selection(&*source, &mut selection, &context.spill(), &context.progress("matching"))?;
        }
        let outcome = analysis(&*source, &selection, &context.spill(), &context.progress("reading"))?;
        Ok(Analysed::new(paths.clone(), &*source, outcome, options))
    };
    read().map_err(|cause| unreadable(&paths[0], cause))
}

/// Opens a trace, or a shard of its files, for passes that want these side tables.
pub(crate) fn open(
    paths: &[PathBuf],
    Options { context, communication, .. }: &Options,
    wants: Wants,
    shard: Option<Shard>,
) -> Result<Box<dyn Source>, Error> {
    let mut options = proftool_parsers::Options::default();
    (options.memory_budget, options.cancellation) = (context.memory_budget, context.cancellation.clone());
    if wants.contains(dependencies()) {
        // The analysis keeps the other half.
        options.memory_budget /= 2;
    }
    (options.wants, options.shard, options.communication) = (wants, shard, communication.clone());
    let opened = proftool_parsers::open(paths, &options, &context.progress("opening"));
    context.cancellation.check().map_err(|_| Error::Cancelled)?;
    Ok(context.watch(opened?))
}

pub(crate) fn unreadable(path: &Path, cause: proftool_trace::Error) -> Error {
    match cause {
        proftool_trace::Error::Cancelled => Error::Cancelled,
        cause => Error::Read { path: path.into(), cause },
    }
}
