//! Figures that an input gives without timestamps. They stay tables: no events are made up for them.

/// What one rank sent another over one kind of link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The world rank of the sender.
    pub from: u32,
    /// The world rank of the receiver.
    pub to: u32,
    /// The kind of link, as the input names it: `HCCS`, `RDMA` and so on.
    pub transport: String,
    /// The training step, if the input says.
    pub step: Option<u64>,
    /// The number of transfers, or 0 if the input does not say.
    pub messages: u64,
    /// Their size.
    pub bytes: u64,
    /// The time that the bytes were in transit.
    pub time_ns: u64,
}

/// The vendor's breakdown of a rank's device time. A parser gives it only where it has no whole
/// timeline of that rank's device, and it then stands in for one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReportedTimes {
    /// The world rank.
    pub rank: u32,
    /// The training step, if the input says.
    pub step: Option<u64>,
    /// The time with a compute kernel running.
    pub compute_ns: u64,
    /// The time with a communication kernel running.
    pub communication_ns: u64,
    /// The time with both.
    pub overlap_ns: u64,
    /// The time with neither.
    pub idle_ns: u64,
}

/// A record that a stream or a host was told to wait for part of a stream's work.
///
/// Streams are known by their [`input_id`](crate::Location::input_id). Calls are known by numbers that rise from
/// call to call, among which are the ids of [launches](crate::Link::Launch).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventWait {
    /// The stream that waits, or `None` for the thread that called.
    pub waiter: Option<u64>,
    /// The call that asked for it.
    pub call: u64,
    /// A stretch within that call, in nanoseconds.
    pub time: std::ops::Range<i64>,
    /// The stream that is waited for.
    pub stream: u64,
    /// What was launched there before this call must have ended.
    pub recorded_by: u64,
}
