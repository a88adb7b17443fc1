//! What a region means to the run. Parsers know the names, so that analyses need not.

/// The part that a region plays, beyond its [kind](crate::RegionKind).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// None that an analysis cares about.
    #[default]
    Plain,
    /// It joins the job, as `MPI_Init` does. The run begins when it ends.
    StartUp,
    /// It leaves the job, as `MPI_Finalize` does.
    ShutDown,
    /// Any other call of MPI or SHMEM. A run that has them communicates from its hosts.
    MessagePassing,
    /// It reads or writes files.
    Io,
    /// It fetches the next batch of training data.
    Input,
    /// It blocks until a message is there, and leaves receiving it to a later call.
    Probe,
    /// A team of threads runs it together.
    Parallel,
    /// It blocks until it has a lock.
    Lock,
    /// It gives a lock up.
    Unlock,
    /// It waits for a lock, runs what is inside it, and gives the lock up.
    Critical,
    /// It gives work to another thread or to a device, with no [link](crate::Link) to say which.
    HandOff,
    /// It blocks until a device has finished earlier work.
    DeviceWait,
    /// It reads one value, for which it blocks if that is on a device.
    Readback,
    /// It takes work from a queue, and gives it to a device on behalf of the thread that launched it.
    Dispatch,
    /// It copies between a host and a device.
    Copy {
        /// Whether that is from the device.
        is_to_host: bool,
        /// Whether the host's memory is known not to be pinned, so that the driver must stage the data.
        is_pageable: bool,
    },
    /// It collects garbage.
    GarbageCollection,
    /// It compiles, tunes or loads code while the program runs.
    Compilation,
    /// It marks a training step.
    Step,
    /// It stands for doing nothing, as a tracer's filler between kernels does.
    Idle,
    /// It runs one instance of a neural network's module. [`Region::module_class`](crate::Region::module_class)
    /// says of which class.
    Module,
    /// It sleeps or polls. That is a cost on a thread that has work, and none on a thread that does nothing else.
    Sleep,
}
