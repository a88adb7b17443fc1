//! The volume of point-to-point messages.

use proftool_trace::{Batch, Direction, LocationId, Pass, Wants};

/// The point-to-point messages that were sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Their number.
    pub messages: u64,
    /// Their payload.
    pub bytes: u64,
}

pub(crate) struct TrafficPass;

impl Pass for TrafficPass {
    type State = Traffic;
    type Output = Traffic;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, _: LocationId) -> Traffic {
        Traffic::default()
    }

    fn consume(&self, traffic: &mut Traffic, batch: &Batch) {
        for message in batch.messages().iter().filter(|message| message.direction == Direction::Send) {
            *traffic = self.merge(*traffic, Traffic { messages: 1, bytes: message.bytes });
        }
    }

    fn finish(&self, traffic: Traffic) -> Traffic {
        traffic
    }

    fn merge(&self, left: Traffic, right: Traffic) -> Traffic {
        Traffic { messages: left.messages + right.messages, bytes: left.bytes.saturating_add(right.bytes) }
    }
}
