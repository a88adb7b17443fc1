//! Gives the tracks of a file their ranks, kinds and names, once all its metadata is known.

use proftool_trace::{Location, LocationKind};

use super::json::integer;
use super::roles::{Purpose, Role};
use super::tracks::{ASYNC_SPANS, COUNTERS, Process, Thread, Tracks};
use crate::meaning::Side;
use crate::store::{Nesting, Store};

/// Who wrote a file, which decides what its processes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Plain,
    Kineto,
    Ascend,
    TensorFlow,
}

impl Tracks {
    pub(super) fn has_stated_ranks(&self) -> bool {
        self.processes.iter().any(|process| process.rank.is_some())
    }

    /// The dialect that the names of the processes show, if any.
    pub(super) fn dialect(&self) -> Option<Dialect> {
        self.processes.iter().find_map(|process| match process.role {
            Role::Cann | Role::AscendHardware => Some(Dialect::Ascend),
            Role::TensorFlowHost | Role::TensorFlowDevice => Some(Dialect::TensorFlow),
            _ => None,
        })
    }

    pub(super) fn rank(&self, thread: usize) -> Option<u32> {
        self.processes[self.threads[thread].process].rank
    }

    /// Names the tracks and settles their kinds. True if any is a stream.
    pub(super) fn finish(&self, dialect: Dialect, has_hccl_process: bool, store: &mut Store) -> bool {
        let mut has_streams = false;
        for thread in &self.threads {
            let process = &self.processes[thread.process];
            let sides = [Side::Host, Side::Device, Side::Derived, Side::HcclKernel].map(Some);
            let tracks = sides.into_iter().zip(thread.tracks).chain([(None, thread.early_track)]);
            for (side, track) in tracks.filter_map(|(side, track)| Some((side, track?))) {
                let kind = match side {
                    Some(Side::Derived) => LocationKind::Derived,
                    Some(Side::HcclKernel) if has_hccl_process => LocationKind::Derived,
                    Some(Side::HcclKernel) => LocationKind::Stream,
                    _ => thread.stated_kind.unwrap_or_else(|| kind(process, thread, side, dialect)),
                };
                let is_beside_work =
                    [Side::Host, Side::Device].iter().any(|&side| thread.tracks[side as usize].is_some());
                let suffix = match side {
                    Some(Side::Derived) if is_beside_work => " (marks)",
                    Some(Side::HcclKernel) => " (collectives)",
                    _ => "",
                };
                let track = store.track_mut(track);
                let name = name(process, thread, kind, dialect, self.shares_one_rank) + suffix;
                track.location = Location::new(name, kind, process.rank);
                if kind == LocationKind::Stream {
                    track.location.device = thread.stated_device.or_else(|| process.device(dialect));
                }
                track.location.input_id =
                    integer(thread.tid_text.as_bytes()).filter(|&tid| tid == thread.tid);
                track.nesting = match kind {
                    _ if thread.tid == ASYNC_SPANS => Nesting::Concurrent,
                    LocationKind::Stream if thread.stated_kind.is_none() && thread.name != "XLA Ops" => {
                        Nesting::Flat
                    }
                    _ => Nesting::Calls,
                };
                has_streams |= kind == LocationKind::Stream;
            }
        }
        has_streams
    }
}

fn kind(process: &Process, thread: &Thread, side: Option<Side>, dialect: Dialect) -> LocationKind {
    let is_stream = match (process.role, side) {
        _ if thread.tid == COUNTERS => return LocationKind::Meter,
        _ if dialect == Dialect::Plain && side != Some(Side::Device) => return LocationKind::Thread,
        (Role::Derived, _) | (_, None) => false,
        (Role::Hccl, _) => thread.purpose != Purpose::Plane,
        // A stream that only signals and copies carries out the collectives of the HCCL process.
        (Role::AscendHardware, side) => {
            side == Some(Side::Device) && (thread.has_kernels || !thread.has_notifications)
        }
        (Role::TensorFlowDevice, _) => {
            let is_tpu = process.name.contains("TPU");
            process.name.contains("/stream:")
                || thread.name.starts_with("Stream")
                || is_tpu && thread.name == "XLA Ops"
        }
        (_, Some(Side::Host)) => return LocationKind::Thread,
        _ => true,
    };
    if is_stream { LocationKind::Stream } else { LocationKind::Derived }
}

fn name(
    process: &Process,
    thread: &Thread,
    kind: LocationKind,
    dialect: Dialect,
    shares_rank: bool,
) -> String {
    let own = match thread.tid {
        _ if !thread.name.is_empty() => thread.name.clone(),
        COUNTERS => "counters".into(),
        ASYNC_SPANS => "async".into(),
        _ if thread.tid_text.contains(char::is_alphabetic) => thread.tid_text.clone(),
        _ if thread.tid_text.is_empty() && kind == LocationKind::Derived => "marks".into(),
        _ if kind == LocationKind::Stream => format!("stream {}", thread.tid_text),
        _ => format!("thread {}", thread.tid_text).trim_end().into(),
    };
    let owner = match dialect {
        Dialect::Kineto if process.labels != "CPU" && kind != LocationKind::Thread => &process.labels,
        Dialect::Plain if thread.name.is_empty() || shares_rank => &process.name,
        Dialect::Ascend | Dialect::TensorFlow => &process.name,
        _ => "",
    };
    if owner.is_empty() { own } else { format!("{owner}: {own}") }
}
