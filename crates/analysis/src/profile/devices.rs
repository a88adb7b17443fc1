//! The profile of a run with accelerators: host and device apart, and who launched what.

use super::Profile;
use super::launches::{Launches, sum_by};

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
