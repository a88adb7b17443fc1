/// The calls of a region, and the time that they took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// How often it was entered.
    pub calls: u64,
    /// The time from enter to leave. Of a recursive region, only the outermost call counts.
    pub inclusive_ns: u64,
    /// That time less the time in the regions that it called.
    pub exclusive_ns: u64,
}

impl std::ops::AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.inclusive_ns = self.inclusive_ns.saturating_add(other.inclusive_ns);
        self.exclusive_ns = self.exclusive_ns.saturating_add(other.exclusive_ns);
    }
}

/// Adds up times, which a damaged clock can make huge.
pub(crate) fn total(times: impl IntoIterator<Item = u64>) -> u64 {
    times.into_iter().fold(0, u64::saturating_add)
}
