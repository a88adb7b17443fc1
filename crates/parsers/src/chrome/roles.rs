//! Ascend and TensorFlow say what a span is by the names of its process and its thread.

/// What a process's name says of its spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Unknown,
    /// The host, as TensorFlow names it.
    TensorFlowHost,
    /// A device, as TensorFlow names it.
    TensorFlowDevice,
    Cann,
    AscendHardware,
    Hccl,
    Derived,
}

impl Role {
    pub(super) fn new(name: &str) -> Self {
        let has = |part| name.contains(part);
        match name {
            "CANN" => Self::Cann,
            "Ascend Hardware" | "Task Scheduler" => Self::AscendHardware,
            "HCCL" | "Communication" => Self::Hccl,
            "Overlap Analysis" | "Scope Layer" | "Step Trace" | "AI CPU" | "Python GC" => Self::Derived,
            _ if has("/stream:all") || has("/memcpy") => Self::Derived,
            _ if has("/job:") && !has("/stream:") || has("/host:") => Self::TensorFlowHost,
            _ if has("/device:") || has("/stream:") => Self::TensorFlowDevice,
            _ => Self::Unknown,
        }
    }
}

/// What a thread's name says of its spans, in a process that has a [`Role`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Purpose {
    #[default]
    Unknown,
    Collectives,
    /// The tasks that carry out HCCL's collectives.
    Plane,
    /// TensorFlow's steps.
    Steps,
    /// Ascend's marks of a step.
    StepTrace,
}

impl Purpose {
    pub(super) fn new(name: &str) -> Self {
        match name {
            "Steps" => Self::Steps,
            _ if name.contains("Communication") => Self::Collectives,
            _ if name.starts_with("Plane") => Self::Plane,
            _ if name.starts_with("Step Trace") => Self::StepTrace,
            _ => Self::Unknown,
        }
    }
}
