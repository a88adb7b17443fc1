//! Finds the forward operator behind each launch of a backward pass, which runs on a thread with no Python frames.

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::PathId;
use rustc_hash::FxHashMap;

use super::Track;
use super::record::Recording;
use crate::column::{Column, Shelf};

#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
struct FlowRow {
    flow: u64,
    /// The path on which it starts, or a call that launches under its end.
    path_or_call: u64,
}

/// The arrows of one thread.
pub(super) struct Flows<'a> {
    starts: Column<'a, FlowRow>,
    launches: Column<'a, FlowRow>,
    /// The arrow that ends in an open region, and the depth of that.
    open: Option<(u64, usize)>,
}

#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct Forward {
    launch_call: u32,
    path: u32,
}

impl<'a> Flows<'a> {
    pub(super) fn new(shelf: &'a Shelf<'a>) -> Self {
        Self { starts: Column::new(shelf), launches: Column::new(shelf), open: None }
    }

    pub(super) fn start(&mut self, flow: u64, path: PathId) {
        self.starts.push(FlowRow { flow, path_or_call: path.index() as u64 });
    }

    pub(super) fn end(&mut self, flow: u64, depth: usize) {
        self.open = Some((flow, depth));
    }

    /// `depth` regions are still open.
    #[inline]
    pub(super) fn leave(&mut self, depth: usize) {
        self.open.take_if(|(_, own)| *own > depth);
    }

    pub(super) fn launch(&mut self, call: u32) {
        if let Some((flow, _)) = self.open {
            self.launches.push(FlowRow { flow, path_or_call: call.into() });
        }
    }
}

/// The path on which each arrow of a rank starts.
pub(super) struct FlowStarts(FxHashMap<u64, u32>);

impl FlowStarts {
    pub(super) fn new(recordings: &[Recording<'_>]) -> Self {
        let starts = recordings.iter().flat_map(|it| &it.flows).flat_map(|flows| flows.starts.iter());
        Self(starts.map(|start| (start.flow, start.path_or_call as u32)).collect())
    }

    /// The launches of one thread that have a forward operator, in order.
    pub(super) fn forwards<'a>(&self, shelf: &'a Shelf<'a>, flows: &Flows<'_>) -> Column<'a, Forward> {
        let mut found = Column::new(shelf);
        for launch in flows.launches.iter() {
            if let Some(&path) = self.0.get(&launch.flow) {
                found.push(Forward { launch_call: launch.path_or_call as u32, path });
            }
        }
        found.sealed()
    }
}

impl Track<'_> {
    /// The path of the forward operator for which a call launches, or else the root.
    pub(crate) fn forward_path(&self, call: u32) -> PathId {
        let Some(forwards) = &self.forwards else { return PathId::ROOT };
        let before = forwards.count_before(forwards.len(), |row| row.launch_call <= call);
        let own = before.checked_sub(1).map(|last| forwards.get(last)).filter(|row| row.launch_call == call);
        own.map_or(PathId::ROOT, |row| PathId::from_index(row.path as usize))
    }
}
