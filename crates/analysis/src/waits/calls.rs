//! The calls in which a location meets others, and their form on a tape.

use std::hash::{Hash, Hasher};

use proftool_trace::{CollectiveKind, Direction, GroupId, RegionId};

use crate::tape::{TapeReader, TapeWriter};

/// A sequence of operations that are matched in order with those of other locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Messages { direction: Direction, peer: Option<u32>, communicator: u32, tag: u32 },
    Collectives { group: GroupId, kind: CollectiveKind },
}

/// One word, as this is hashed for every message.
impl Hash for Route {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Self::Messages { direction, peer, communicator, tag } => {
                let peer = u64::from(peer.unwrap_or(u32::MAX)) << 1 | direction as u64;
                peer ^ u64::from(communicator) << 20 ^ u64::from(tag) << 32
            }
            Self::Collectives { group, kind } => !((group.index() as u64) << 8 | kind as u64),
        });
    }
}

/// A stay in a region of communication. An operation outside any is a call of no length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub(super) region: Option<RegionId>,
    pub(super) enter: i64,
    pub(super) leave: i64,
}

/// One location's part in a message or a collective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Operation {
    /// An index into the location's routes.
    pub(super) route: u32,
    pub(super) detail: Detail,
}

/// All of it is zero for a blocking message, which then takes one word on the tape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Detail {
    pub(super) stage: Stage,
    /// The request of a send, or the key of a collective.
    pub(super) id: u64,
    /// How long before the call it was posted.
    pub(super) lead_ns: u64,
    /// Its place on the route in the order of posting, less its place in the order of completion.
    pub(super) shift: i32,
    pub(super) root: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// It completes in this call.
    #[default]
    Whole,
    /// A collective that is matched by its key.
    Keyed,
    /// A send whose completion is not known.
    Started,
    /// A send that a later operation with this id completes.
    StartedAndAwaited,
    Completion,
    Cancelled,
}

const STAGES: [Stage; 6] = [
    Stage::Whole,
    Stage::Keyed,
    Stage::Started,
    Stage::StartedAndAwaited,
    Stage::Completion,
    Stage::Cancelled,
];

impl Call {
    #[inline]
    pub(super) fn write(&self, tape: &mut TapeWriter<'_>) {
        tape.begin_record(self.leave);
        tape.put(self.leave.abs_diff(self.enter));
        tape.put(self.region.map_or(0, |region| region.index() as u64 + 1));
    }

    #[inline]
    pub(super) fn read(leave: i64, tape: &mut TapeReader<'_>) -> Self {
        let enter = leave.wrapping_sub_unsigned(tape.get());
        Self { enter, leave, region: (tape.get() as usize).checked_sub(1).map(RegionId::from_index) }
    }
}

impl Operation {
    #[inline]
    pub(super) fn write(&self, is_last_of_call: bool, tape: &mut TapeWriter<'_>) {
        let has_detail = self.detail != Detail::default();
        tape.put(u64::from(self.route) << 2 | u64::from(has_detail) << 1 | u64::from(is_last_of_call));
        if has_detail {
            let Detail { stage, id, lead_ns, shift, root } = self.detail;
            let root = root.map_or(0, |root| u64::from(root) + 1);
            for number in [root << 3 | stage as u64, id, lead_ns, shift.cast_unsigned().into()] {
                tape.put(number);
            }
        }
    }

    /// The operation, and whether it is the last of its call.
    #[inline]
    pub(super) fn read(tape: &mut TapeReader<'_>) -> (Self, bool) {
        let head = tape.get();
        let mut operation = Self { route: (head >> 2) as u32, detail: Detail::default() };
        if head & 2 != 0 {
            let (root_and_stage, id, lead_ns, shift) = (tape.get(), tape.get(), tape.get(), tape.get());
            let (stage, root) = (STAGES[root_and_stage as usize & 7], (root_and_stage >> 3).checked_sub(1));
            operation.detail =
                Detail { stage, id, lead_ns, shift: shift as i32, root: root.map(|root| root as u32) };
        }
        (operation, head & 1 != 0)
    }
}
