//! The profile of a run with accelerators: host and device apart, and who launched what.

use proftool_trace::{Error, LocationKind, Outcome, Region, Selection, Source, run};

use super::Profile;
use super::join::Partitions;
use super::launches::{LaunchPass, Launches, sum_by, user_frames};
use crate::counters::CounterPass;
use crate::flat::FlatPass;
use crate::tree::TreePass;

/// What [`profile_with`] computes, and with what means.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ProfileOptions<'a> {
    /// Whether to fill [`Profile::tree`].
    pub has_tree: bool,
    /// The bytes of memory for joining launches to kernels. The rest goes to a temporary file.
    pub memory_budget: u64,
    /// Whether a frame is the user's, and not a framework's. By default all are.
    pub is_user_frame: &'a dyn Fn(&Region) -> bool,
}

impl Default for ProfileOptions<'_> {
    fn default() -> Self {
        Self { has_tree: false, memory_budget: 512 << 20, is_user_frame: &|_| true }
    }
}

/// Host and device time, which run side by side and so do not add up to anything.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceProfile {
    /// The profile of the host's threads alone.
    pub host: Profile,
    /// The profile of the streams alone.
    pub device: Profile,
    /// All device time by kernel, operator and frame, the largest first.
    pub launches: Vec<Launches>,
}

impl DeviceProfile {
    /// All device time by operator, the largest first.
    pub fn operators(&self) -> Vec<Launches> {
        sum_by(&self.launches, |row| [None, row.operator, None])
    }

    /// All device time by the user's frame, the largest first.
    pub fn frames(&self) -> Vec<Launches> {
        sum_by(&self.launches, |row| [None, None, row.frame])
    }
}

/// Like [`profile`](super::profile), and fills [`Profile::devices`] if any stream ran anything. The
/// source must have been opened for [`Wants::LINKS`](proftool_trace::Wants::LINKS).
pub fn profile_with(
    source: &dyn Source,
    selection: &Selection,
    options: &ProfileOptions<'_>,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Profile>, Error> {
    let definitions = source.definitions();
    let of_kind = |kind| definitions.locations().iter().filter(move |location| location.kind == kind);
    let host_size = of_kind(LocationKind::Thread).map(|location| location.size).fold(0, u64::saturating_add);
    let partitions = Partitions::new(options.memory_budget, host_size);
    let is_user_frame = user_frames(definitions, options.is_user_frame);
    let launches = of_kind(LocationKind::Stream)
        .next()
        .map(|_| LaunchPass::new(definitions, &partitions, &is_user_frame));
    let tree = options.has_tree.then_some(TreePass(definitions));

    let passes = ((FlatPass(definitions), CounterPass::new(definitions)), (tree, launches));
    let mut outcome = run(source, selection, &passes, progress)?;
    let ((rows, sums), (tree, ends)) = std::mem::take(&mut outcome.output);
    let launches = ends.join(&partitions)?;
    let side = |is_device| {
        let rows = rows.iter().filter(|row| row.is_device == is_device).copied().collect();
        Profile::new(definitions, rows, &Default::default())
    };
    let devices = (!launches.is_empty())
        .then(|| Box::new(DeviceProfile { host: side(false), device: side(true), launches }));
    let profile =
        Profile { tree: tree.into_paths(definitions), devices, ..Profile::new(definitions, rows, &sums) };
    Ok(outcome.map(|_, _| profile))
}
