//! Questions about tensors: a dump, a folder of tensors, or an npy, npz, safetensors or .pt file.

mod check;
mod diff;
mod hints;
mod json;
mod row_table;
mod stats;
pub(crate) mod words;

use std::path::Path;

use proftool_tensor::{Problem, ProblemKind, Progress, Run};

pub use check::{Check, check};
pub use diff::{Diff, diff};
pub use stats::{Stats, stats};

use crate::options::Top;
use crate::{Error, Options};

const WARNINGS_SHOWN: usize = 20;

fn open(path: &Path, Options { selection, dump, .. }: &Options) -> Result<Run, Error> {
    if selection.start_ns.or(selection.end_ns).is_some() {
        return Err(Error::DumpHasNoTimes { path: path.into() });
    }
    let mut dump = dump.clone();
    dump.ranks.extend(selection.ranks.iter().map(|it| u64::from(*it.start())..=u64::from(*it.end())));
    dump.iterations.extend(selection.step.map(|step| step..=selection.last_step.unwrap_or(step)));
    Ok(Run::open(path, &dump)?)
}

/// Does one stage of the work on `run`, within the caller's context.
fn work_on<T>(
    run: &Run,
    Options { context, .. }: &Options,
    stage: &'static str,
    work: impl FnOnce(Progress<'_>) -> Result<T, proftool_tensor::Error>,
) -> Result<T, Error> {
    let progress = context.progress(stage);
    let result = work(&|done, total| {
        progress(done, total);
        context.cancellation.check().unwrap_or_else(|_| run.cancel());
    });
    context.cancellation.check().map_err(|_| Error::Cancelled)?;
    Ok(result?)
}

fn warnings(problems: &[Problem], top: Top) -> Vec<String> {
    let shown = problems
        .iter()
        .take(WARNINGS_SHOWN)
        .map(|problem| format!("{}: {}", problem.kind.name(), problem.text));
    let more = problems.len().saturating_sub(WARNINGS_SHOWN);
    shown
        .chain((more > 0).then(|| format!("and {more} more{}", top.hint("; --format json lists them all"))))
        .collect()
}

/// A run is not called clean while some of its numbers are not examined.
fn passes(has_fault: bool, problems: &[Problem]) -> Result<bool, Error> {
    match problems.iter().filter(|problem| problem.kind == ProblemKind::Unreadable).count() as u64 {
        _ if has_fault => Ok(false),
        count @ 1.. => Err(Error::Unread { count }),
        _ if is_partial(problems) => Err(Error::Unexamined),
        _ => Ok(true),
    }
}

fn is_partial(problems: &[Problem]) -> bool {
    problems.iter().any(|problem| problem.kind.is_grave())
}
