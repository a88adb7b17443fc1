//! `iterN.trace`: the tasks of one run of one communication operator.

use std::fmt;
use std::path::Path;

use proftool_trace::{ProblemKind, Problems};
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use crate::ascend::slices::CUT_RECORD;
use crate::ascend::{Error, files};

/// Stands for the rank at the other end.
const SAME_RANK: u32 = u32::MAX;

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
    #[serde(rename = "tid", deserialize_with = "integer")]
    pub(in crate::ascend) thread: Option<u64>,
    #[serde(rename = "ts", deserialize_with = "float")]
    pub(in crate::ascend) start_us: Option<f64>,
    #[serde(rename = "dur", deserialize_with = "duration")]
    pub(in crate::ascend) duration_us: f64,
    pub(in crate::ascend) args: Arguments,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(in crate::ascend) struct Arguments {
    #[serde(rename = "task type", deserialize_with = "kind")]
    pub(in crate::ascend) kind: Kind,
    #[serde(rename = "transport type", deserialize_with = "route")]
    pub(in crate::ascend) route: Route,
    #[serde(rename = "src rank", deserialize_with = "integer")]
    source: Option<u64>,
    #[serde(rename = "dst rank", deserialize_with = "integer")]
    destination: Option<u64>,
    #[serde(rename = "size", alias = "size(Byte)", deserialize_with = "size")]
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

#[derive(Deserialize)]
pub(in crate::ascend) struct Run {
    #[serde(rename = "device id", default, deserialize_with = "integer")]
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
        let mut run: Self = match serde_json::from_str(&String::from_utf8_lossy(files::without_mark(buffer)))
        {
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

/// A JSON value other than a list or an object. Writers differ in which of these a field is.
enum Scalar<'a> {
    Null,
    Integer(u64),
    Float(f64),
    Text(&'a str),
}

/// Converts a scalar, or says what was expected.
struct Convert<F>(&'static str, F);

impl<T, F: FnOnce(Scalar<'_>) -> Option<T>> Convert<F> {
    fn apply<E: de::Error>(self, value: Scalar<'_>, found: de::Unexpected<'_>) -> Result<T, E> {
        (self.1)(value).ok_or_else(|| E::invalid_value(found, &self.0))
    }
}

impl<T, F: FnOnce(Scalar<'_>) -> Option<T>> Visitor<'_> for Convert<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.apply(Scalar::Null, de::Unexpected::Unit)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        self.apply(Scalar::Integer(value), de::Unexpected::Unsigned(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<T, E> {
        self.apply(Scalar::Float(value as f64), de::Unexpected::Signed(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<T, E> {
        self.apply(Scalar::Float(value), de::Unexpected::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        let value = if matches!(text, "" | "NULL" | "N/A") { Scalar::Null } else { Scalar::Text(text) };
        self.apply(value, de::Unexpected::Str(text))
    }
}

fn integer<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    input.deserialize_any(Convert("a whole number", |value: Scalar<'_>| match value {
        Scalar::Null => Some(None),
        Scalar::Integer(number) => Some(Some(number)),
        Scalar::Float(-1.0) => Some(Some(SAME_RANK.into())),
        Scalar::Float(_) => None,
        Scalar::Text(text) => text.parse().ok().map(Some),
    }))
}

fn float<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    input.deserialize_any(Convert("a time in microseconds", |value: Scalar<'_>| {
        let time = match value {
            Scalar::Null => return Some(None),
            Scalar::Integer(number) => number as f64,
            Scalar::Float(number) => number,
            Scalar::Text(text) => text.parse().ok()?,
        };
        (0.0..1e18).contains(&time).then_some(Some(time))
    }))
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Ok(float(input)?.unwrap_or(0.0))
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    input.deserialize_any(Convert("a size, as a number or in hexadecimal", |value: Scalar<'_>| match value {
        Scalar::Null => Some(0),
        Scalar::Integer(bytes) => Some(bytes),
        Scalar::Float(bytes) => (bytes >= 0.0).then_some(bytes as u64),
        Scalar::Text(text) => {
            u64::from_str_radix(text.trim_start_matches("0x").trim_start_matches("0X"), 16).ok()
        }
    }))
}

fn kind<'de, D: Deserializer<'de>>(input: D) -> Result<Kind, D::Error> {
    input.deserialize_any(Convert("a task type", |value: Scalar<'_>| {
        Some(match value {
            Scalar::Text("Memcpy") => Kind::Memcpy,
            Scalar::Text("Reduce Inline" | "Reduce_Inline") => Kind::ReduceInline,
            Scalar::Text("RDMASend" | "RDMA_Send") => Kind::RdmaSend,
            Scalar::Text("Notify Record" | "Notify_Record") => Kind::NotifyRecord,
            Scalar::Text("Notify Wait" | "Notify_Wait") => Kind::NotifyWait,
            _ => Kind::Other,
        })
    }))
}

fn route<'de, D: Deserializer<'de>>(input: D) -> Result<Route, D::Error> {
    input.deserialize_any(Convert("a transport type", |value: Scalar<'_>| {
        Some(match value {
            Scalar::Text("SDMA") => Route::Over(Transport::Sdma),
            Scalar::Text("RDMA") => Route::Over(Transport::Rdma),
            Scalar::Text("LOCAL") => Route::Local,
            _ => Route::Unknown,
        })
    }))
}
