//! `iterN.trace`: the tasks of one run of one communication operator.

use std::fmt;
use std::path::Path;

use proftool_trace::{ProblemKind, Problems};
use serde::Deserialize;

use super::scalar;
use crate::ascend::slices::CUT_RECORD;
use crate::ascend::{Error, files};

/// Stands for the rank at the other end.
pub(super) const SAME_RANK: u32 = u32::MAX;

const FOREIGN_FILE: ProblemKind = ProblemKind::minor(
    "foreign_file",
    "files in an operator's folder are no traces, and are left out",
    "move them out of hccl_info",
);
const EMPTY_RUN: ProblemKind = ProblemKind::minor(
    "empty_run",
    "runs of an operator have no timed events, and are left out",
    "check that the profiler was stopped before the job ended",
);
const TASK_WITHOUT_THREAD: ProblemKind = ProblemKind::minor(
    "task_without_thread",
    "events have no `tid`, and count for the links but not for the main thread's cost",
    "use the files as the profiler wrote them",
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::ascend) enum Kind {
    Memcpy,
    ReduceInline,
    RdmaSend,
    NotifyRecord,
    NotifyWait,
    #[default]
    Other,
}

impl Kind {
    pub(in crate::ascend) fn name(self) -> &'static str {
        match self {
            Self::Memcpy => "Memcpy",
            Self::ReduceInline => "Reduce Inline",
            Self::RdmaSend => "RDMASend",
            Self::NotifyRecord => "Notify Record",
            Self::NotifyWait => "Notify Wait",
            Self::Other => "other task",
        }
    }
}

/// The way that data takes between two ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Transport {
    /// Inside a server, or inside a device.
    Sdma,
    /// Between servers.
    Rdma,
}

impl Transport {
    /// The name, as the profiler spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sdma => "SDMA",
            Self::Rdma => "RDMA",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::ascend) enum Route {
    Over(Transport),
    /// The task moves nothing, as a wait does.
    Local,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(in crate::ascend) struct Task {
    #[serde(rename = "tid", deserialize_with = "scalar::read::integer")]
    pub(in crate::ascend) thread: Option<u64>,
    #[serde(rename = "ts", deserialize_with = "scalar::read::time")]
    pub(in crate::ascend) start_us: Option<f64>,
    #[serde(rename = "dur", deserialize_with = "scalar::read::duration")]
    pub(in crate::ascend) duration_us: f64,
    pub(in crate::ascend) args: Arguments,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(in crate::ascend) struct Arguments {
    #[serde(rename = "task type", deserialize_with = "scalar::read::kind")]
    pub(in crate::ascend) kind: Kind,
    #[serde(rename = "transport type", deserialize_with = "scalar::read::route")]
    pub(in crate::ascend) route: Route,
    #[serde(rename = "src rank", deserialize_with = "scalar::read::integer")]
    pub(super) source: Option<u64>,
    #[serde(rename = "dst rank", deserialize_with = "scalar::read::integer")]
    pub(super) destination: Option<u64>,
    #[serde(rename = "size", alias = "size(Byte)", deserialize_with = "scalar::read::size")]
    pub(in crate::ascend) bytes: u64,
}

impl Task {
    /// The source and the destination, as ranks in the operator's group.
    pub(in crate::ascend) fn ends(&self) -> Option<(u32, u32)> {
        Some(match (self.args.source? as u32, self.args.destination? as u32) {
            (SAME_RANK, rank) | (rank, SAME_RANK) => (rank, rank),
            ends => ends,
        })
    }
}

#[derive(Debug, Deserialize)]
pub(in crate::ascend) struct Run {
    #[serde(rename = "device id", default, deserialize_with = "scalar::read::integer")]
    pub(in crate::ascend) device: Option<u64>,
    #[serde(rename = "traceEvents")]
    pub(in crate::ascend) tasks: Vec<Task>,
    /// The time of the first task.
    #[serde(skip)]
    pub(in crate::ascend) start_us: f64,
}

impl Run {
    /// Gives `None`, and reports why, for a file that holds no run.
    pub(in crate::ascend) fn read(
        path: &Path,
        buffer: &mut Vec<u8>,
        problems: &mut Problems,
    ) -> Result<Option<Self>, Error> {
        files::read_into(path, buffer)?;
        let mut leave_out = |kind, detail: &dyn fmt::Display| {
            problems.add(kind, || format!("{}: {detail}", path.display()));
            Ok(None)
        };
        let name = files::name(path);
        let mut run: Self = match serde_json::from_str(&proftool_input::text(buffer)) {
            Ok(run) => run,
            Err(cause) if name.starts_with('.') || !name.contains(".trace") => {
                return leave_out(FOREIGN_FILE, &cause);
            }
            Err(cause) if cause.is_eof() => return leave_out(CUT_RECORD, &cause),
            Err(cause) => return Err(Error::malformed(path, format_args!("is no HCCL trace: {cause}"))),
        };
        // What is left out is metadata, such as the names of threads.
        run.tasks.retain(|task| task.start_us.is_some() || task.args.kind != Kind::Other);
        let Some(start_us) = run.tasks.iter().find_map(|task| task.start_us) else {
            return leave_out(EMPTY_RUN, &"`traceEvents`");
        };
        if run.main_thread().is_some()
            && let Some(index) = run.tasks.iter().position(|task| task.thread.is_none())
        {
            problems.add(TASK_WITHOUT_THREAD, || format!("{}: event {}", path.display(), index + 1));
        }
        run.start_us = start_us;
        Ok(Some(run))
    }

    /// The thread that the operator's stream waits for. The others work beside it.
    pub(in crate::ascend) fn main_thread(&self) -> Option<u64> {
        self.tasks.iter().filter_map(|task| task.thread).max()
    }

    pub(in crate::ascend) fn main_tasks(&self) -> impl Iterator<Item = &Task> {
        let main = self.main_thread();
        self.tasks.iter().filter(move |task| task.thread == main)
    }
}
