//! Opens a trace and runs an analysis over it, within the caller's context.

use std::path::{Path, PathBuf};

use proftool_trace::{Context, Definitions, Outcome, Selection, Shard, Source, Spill, Wants};

use crate::options::Top;
use crate::{Error, Options};

/// Hears how much of how much is done.
type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What an analysis found, with all that its wording needs. The trace itself is closed again.
pub(crate) struct Analysed<T> {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) definitions: Definitions,
    pub(crate) outcome: Outcome<T>,
    pub(crate) top: Top,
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
    let Options { selection, context, .. } = options;
    let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().into()).collect();
    let source = open(&paths, context, wants, None)?;
    let outcome = analysis(&*source, selection, &context.spill(), &context.progress("reading"))
        .map_err(|cause| unreadable(&paths[0], cause))?;
    Ok(Analysed { paths, definitions: source.definitions().clone(), outcome, top: options.top() })
}

/// Opens a trace, or a shard of its files, for passes that want these side tables.
pub(crate) fn open(
    paths: &[PathBuf],
    context: &Context,
    wants: Wants,
    shard: Option<Shard>,
) -> Result<Box<dyn Source>, Error> {
    let mut options = proftool_parsers::Options::default();
    (options.memory_budget, options.cancellation) = (context.memory_budget, context.cancellation.clone());
    (options.wants, options.shard) = (wants, shard);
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
