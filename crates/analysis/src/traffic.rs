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

impl Traffic {
    pub(crate) fn one(bytes: u64) -> Self {
        Self { messages: 1, bytes }
    }
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.messages = self.messages.saturating_add(other.messages);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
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
        for message in batch.messages() {
            // Sends and receives alternate at random, so this does not branch.
            let sent = u64::from(message.direction == Direction::Send);
            *traffic += Traffic { messages: sent, bytes: sent * message.bytes };
        }
    }

    fn finish(&self, traffic: Traffic) -> Traffic {
        traffic
    }

    fn merge(&self, mut left: Traffic, right: Traffic) -> Traffic {
        left += right;
        left
    }
}
