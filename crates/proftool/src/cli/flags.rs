//! The libraries name no flag. This puts what they say about options in the command's terms.

use proftool_parsers::{ascend, dataset};
use proftool_tensor::Cause;

use crate::Error;

/// The message of `error`, with flags where it is about options.
pub(super) fn message(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Error::NotADump) => {
            "--rtol, --atol and --dtype are for tensor dumps, and this is a trace".into()
        }
        Some(Error::DumpHasNoTimes { path }) => {
            format!(
                "{}: a tensor dump has no times for --start and --end; select with --step",
                path.display()
            )
        }
        _ => format!("{error:#}"),
    }
}

/// The flag that does what the message of `error` advises.
pub(super) fn remedy(error: &anyhow::Error) -> Option<String> {
    if let Some(ascend::Error::SeveralDevices { .. }) = error.downcast_ref() {
        return Some("choose one with --device".into());
    }
    match error.downcast_ref()? {
        Error::Tensor(proftool_tensor::Error { cause: Cause::NeedsDtype { candidates, .. }, .. }) => {
            Some(format!("add --dtype {candidates}"))
        }
        Error::Open(proftool_parsers::Error::Dataset(error)) => match error {
            dataset::Error::MixedShards { .. } => Some("run `proftool convert` with `--force`".into()),
            dataset::Error::MissingShards { first, count, .. } => {
                Some(format!("run `proftool convert` with `--shard {}/{count}`", first.first()?))
            }
            _ => None,
        },
        _ => None,
    }
}
