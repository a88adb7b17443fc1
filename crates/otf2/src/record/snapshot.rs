//! Snapshot records, which reuse the table of events under other type bytes.

use crate::Event;
use crate::codec::{Decoder, Field};

const START: u8 = 10;
const END: u8 = 11;
const FIRST_COPY: u8 = 12;
/// The event that each snapshot record from `FIRST_COPY` on is a copy of.
const COPIED_EVENTS: [u8; 18] = [11, 12, 14, 15, 16, 18, 17, 19, 22, 23, 24, 26, 28, 29, 31, 32, 33, 34];

/// A part of a snapshot: the state of a location at one time, from which a reader can start.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "fields are described with their record")]
pub enum Snapshot<'a> {
    /// Opens a snapshot of `records` pending events.
    Start { records: u64 },
    /// An event from `original_time` that is still in effect.
    Pending { original_time: u64, event: Event<'a> },
    /// Closes a snapshot. Reading goes on at the location's event number `resume_at`.
    End { resume_at: u64 },
    /// A record from a newer OTF2, with its undecoded fields.
    Unknown { kind: u8, bytes: &'a [u8] },
}

impl<'a> Snapshot<'a> {
    pub(crate) fn decode(kind: u8, input: &mut Decoder<'a>) -> Self {
        match (kind, COPIED_EVENTS.get(usize::from(kind.wrapping_sub(FIRST_COPY)))) {
            (START, _) => Self::Start { records: u64::decode(input) },
            (END, _) => Self::End { resume_at: u64::decode(input) },
            (_, Some(&copied)) => {
                Self::Pending { original_time: input.fixed(8), event: Event::decode(copied, input) }
            }
            _ => Self::Unknown { kind, bytes: input.take_remaining() },
        }
    }
}
