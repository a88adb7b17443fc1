//! What a run's tasks moved over each link.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::run::{Kind, Route, Task, Transport};

/// The traffic between two ranks over one transport. RDMA has one of these for each thread.
#[derive(Clone, Copy, Debug)]
pub(in crate::ascend) struct Traffic {
    pub(in crate::ascend) ends: (u32, u32),
    pub(in crate::ascend) transport: Transport,
    pub(in crate::ascend) messages: u64,
    pub(in crate::ascend) bytes: u64,
    pub(in crate::ascend) time_us: f64,
    /// The part of the time in which RDMA waited for the transfer to be acknowledged.
    pub(in crate::ascend) wait_us: f64,
}

/// A link's traffic so far.
struct Lane {
    traffic: Traffic,
    thread: Option<u64>,
    /// The duration and size of the last two tasks, where they are sends.
    sends: [Option<(f64, u64)>; 2],
}

impl Lane {
    fn add(&mut self, task: &Task) {
        let (duration, bytes) = (task.duration_us, task.args.bytes);
        let sends = std::mem::take(&mut self.sends);
        let (time_us, bytes, wait_us) = match (self.traffic.transport, task.args.kind, sends) {
            (Transport::Sdma, Kind::Memcpy | Kind::ReduceInline, _) => (duration, bytes, 0.0),
            // A transfer is a send of the payload, a send of its notice, and the wait for the answer.
            (Transport::Rdma, Kind::NotifyWait, [Some(payload), Some(notice)]) => {
                (payload.0 + notice.0 + duration, payload.1.saturating_add(notice.1), duration)
            }
            (Transport::Rdma, Kind::RdmaSend, [_, last]) => {
                return self.sends = [last, Some((duration, bytes))];
            }
            _ => return,
        };
        self.traffic.messages += 1;
        self.traffic.bytes = self.traffic.bytes.saturating_add(bytes);
        self.traffic.time_us += time_us;
        self.traffic.wait_us += wait_us;
    }
}

/// The ends of the link that a task belongs to. A wait names the rank that it waits for as its
/// source, and belongs with the sends to that rank.
pub(in crate::ascend) fn link_of(task: &Task) -> Option<(u32, u32)> {
    let (source, destination) = task.ends()?;
    Some(if task.args.route == Route::Local { (destination, source) } else { (source, destination) })
}

/// The traffic of `tasks`, with links and their transports in the order in which they first appear.
pub(in crate::ascend) fn measure<'a>(
    tasks: impl IntoIterator<Item = &'a Task>,
    link_of: impl Fn(&Task) -> Option<(u32, u32)>,
) -> Vec<Traffic> {
    let mut links = IndexMap::<_, Vec<Lane>, FxBuildHasher>::default();
    for task in tasks {
        let Some(ends) = link_of(task) else { continue };
        let lanes = links.entry(ends).or_default();
        let transport = match task.args.route {
            Route::Over(transport) if task.args.kind != Kind::NotifyRecord => transport,
            Route::Local if lanes.iter().any(|lane| lane.traffic.transport == Transport::Rdma) => {
                Transport::Rdma
            }
            _ => continue,
        };
        let thread = task.thread.filter(|_| transport == Transport::Rdma);
        let found =
            lanes.iter().position(|lane| lane.traffic.transport == transport && lane.thread == thread);
        let lane = found.unwrap_or_else(|| {
            let traffic = Traffic { ends, transport, messages: 0, bytes: 0, time_us: 0.0, wait_us: 0.0 };
            lanes.push(Lane { traffic, thread, sends: [None; 2] });
            lanes.len() - 1
        });
        lanes[lane].add(task);
    }
    links.values().flatten().map(|lane| lane.traffic).collect()
}

/// The time that `tasks` spend in waits of any kind.
pub(in crate::ascend) fn wait_us<'a>(tasks: impl Iterator<Item = &'a Task>) -> f64 {
    tasks.filter(|task| task.args.kind == Kind::NotifyWait).fold(0.0, |sum, task| sum + task.duration_us)
}
