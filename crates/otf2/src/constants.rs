//! The format's enumerations and flag sets, under the specification's names.
//!
//! They are integer newtypes, so values from a newer OTF2 survive and still print.

use std::fmt;
use std::ops::BitOr;

use crate::codec::{Decoder, Encoder, Field};

macro_rules! constants {
    ($(#[$doc:meta])* $name:ident($int:ty) { $($value:literal $constant:ident),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $int);

        #[allow(missing_docs, reason = "the names are the specification's")]
        impl $name {
            $(pub const $constant: Self = Self($value);)*
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Field<'_> for $name {
            #[inline(always)]
            fn decode(input: &mut Decoder<'_>) -> Self {
                Self(<$int>::decode(input))
            }

            #[inline(always)]
            fn encode(&self, output: &mut Encoder<'_>) {
                self.0.encode(output);
            }
        }
    };
}

macro_rules! enumerations {
    ($($(#[$doc:meta])* $name:ident { $($value:literal $constant:ident),* })*) => {$(
        constants! { $(#[$doc])* $name(u8) { $($value $constant),* } }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $($value => f.write_str(stringify!($constant)),)*
                    other => write!(f, "INVALID <{other}>"),
                }
            }
        }
    )*};
}

macro_rules! flag_sets {
    ($($(#[$doc:meta])* $name:ident { $($value:literal $constant:ident),* })*) => {$(
        constants! { $(#[$doc])* $name(u32) { 0 NONE, $($value $constant),* } }

        impl $name {
            /// Whether every flag of `other` is set.
            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_flags(f, self.0, &[$(($value, stringify!($constant))),*])
            }
        }
    )*};
}

fn write_flags(f: &mut fmt::Formatter<'_>, mut bits: u32, names: &[(u32, &str)]) -> fmt::Result {
    if bits == 0 {
        return f.write_str("NONE");
    }
    let mut separator = "{";
    for &(flag, name) in names {
        if bits & flag != 0 {
            write!(f, "{separator}{name}")?;
            separator = ", ";
            bits &= !flag;
        }
    }
    if bits != 0 {
        write!(f, "{separator}INVALID <{bits:#x}>")?;
    }
    f.write_str("}")
}

enumerations! {
    /// The programming model that a region, group or thread event belongs to.
    Paradigm {
        0 UNKNOWN, 1 USER, 2 COMPILER, 3 OPENMP, 4 MPI, 5 CUDA, 6 MEASUREMENT_SYSTEM, 7 PTHREAD,
        8 HMPP, 9 OMPSS, 10 HARDWARE, 11 GASPI, 12 UPC, 13 SHMEM, 14 WINTHREAD, 15 QTTHREAD,
        16 ACETHREAD, 17 TBBTHREAD, 18 OPENACC, 19 OPENCL, 20 MTAPI, 21 SAMPLING, 22 NONE, 23 HIP,
        24 KOKKOS, 25 OPENMP_TARGET
    }
    /// How a paradigm runs things in parallel.
    ParadigmClass { 0 PROCESS, 1 THREAD_FORK_JOIN, 2 THREAD_CREATE_WAIT, 3 ACCELERATOR }
    /// A property of a paradigm.
    ParadigmProperty { 0 COMM_NAME_TEMPLATE, 1 RMA_WIN_NAME_TEMPLATE, 2 RMA_ONLY }
    /// What a region does.
    RegionRole {
        0 UNKNOWN, 1 FUNCTION, 2 WRAPPER, 3 LOOP, 4 CODE, 5 PARALLEL, 6 SECTIONS, 7 SECTION,
        8 WORKSHARE, 9 SINGLE, 10 SINGLE_SBLOCK, 11 MASTER, 12 CRITICAL, 13 CRITICAL_SBLOCK,
        14 ATOMIC, 15 BARRIER, 16 IMPLICIT_BARRIER, 17 FLUSH, 18 ORDERED, 19 ORDERED_SBLOCK,
        20 TASK, 21 TASK_CREATE, 22 TASK_WAIT, 23 COLL_ONE2ALL, 24 COLL_ALL2ONE, 25 COLL_ALL2ALL,
        26 COLL_OTHER, 27 FILE_IO, 28 POINT2POINT, 29 RMA, 30 DATA_TRANSFER, 31 ARTIFICIAL,
        32 THREAD_CREATE, 33 THREAD_WAIT, 34 TASK_UNTIED, 35 ALLOCATE, 36 DEALLOCATE, 37 REALLOCATE,
        38 FILE_IO_METADATA, 39 CANCEL, 40 KERNEL
    }
    /// What a location is.
    LocationType { 0 UNKNOWN, 1 CPU_THREAD, 2 ACCELERATOR_STREAM, 3 METRIC }
    /// What a location group is.
    LocationGroupType { 0 UNKNOWN, 1 PROCESS, 2 ACCELERATOR }
    /// The hardware that a node of the system tree stands for.
    SystemTreeDomain {
        0 MACHINE, 1 SHARED_MEMORY, 2 NUMA, 3 SOCKET, 4 CACHE, 5 CORE, 6 PU, 7 ACCELERATOR_DEVICE,
        8 NETWORKING_DEVICE
    }
    /// What a group's members are.
    GroupType {
        0 UNKNOWN, 1 LOCATIONS, 2 REGIONS, 3 METRIC, 4 COMM_LOCATIONS, 5 COMM_GROUP, 6 COMM_SELF,
        7 COMM_LOCATION_GROUPS
    }
    /// The kind of a collective operation.
    CollectiveOp {
        0 BARRIER, 1 BCAST, 2 GATHER, 3 GATHERV, 4 SCATTER, 5 SCATTERV, 6 ALLGATHER, 7 ALLGATHERV,
        8 ALLTOALL, 9 ALLTOALLV, 10 ALLTOALLW, 11 ALLREDUCE, 12 REDUCE, 13 REDUCE_SCATTER, 14 SCAN,
        15 EXSCAN, 16 REDUCE_SCATTER_BLOCK, 17 CREATE_HANDLE, 18 DESTROY_HANDLE, 19 ALLOCATE,
        20 DEALLOCATE, 21 CREATE_HANDLE_AND_ALLOCATE, 22 DESTROY_HANDLE_AND_DEALLOCATE
    }
    /// Whether events are being recorded.
    MeasurementMode { 1 ON, 2 OFF }
    /// Where a counter comes from.
    MetricType { 0 OTHER, 1 PAPI, 2 RUSAGE, 3 USER }
    /// When a metric is recorded, relative to enters and leaves.
    MetricOccurrence { 0 SYNCHRONOUS_STRICT, 1 SYNCHRONOUS, 2 ASYNCHRONOUS }
    /// The kind of thing that a metric instance measures.
    MetricScope { 0 LOCATION, 1 LOCATION_GROUP, 2 SYSTEM_TREE_NODE, 3 GROUP }
    /// The kind of location that records a metric.
    RecorderKind { 0 UNKNOWN, 1 ABSTRACT, 2 CPU, 3 GPU }
    /// The base of an exponent.
    Base { 0 BINARY, 1 DECIMAL }
    /// The type of a parameter's values.
    ParameterType { 0 STRING, 1 INT64, 2 UINT64 }
    /// Whether a dimension wraps around.
    CartPeriodicity { 0 FALSE, 1 TRUE }
    /// What triggers a sample.
    InterruptGeneratorMode { 0 TIME, 1 COUNT }
    /// Whether a lock is shared.
    LockType { 0 EXCLUSIVE, 1 SHARED }
    /// The kind of a direct synchronisation with a remote process.
    RmaSyncType { 0 MEMORY, 1 NOTIFY_IN, 2 NOTIFY_OUT }
    /// The kind of an atomic RMA operation.
    RmaAtomicType {
        0 ACCUMULATE, 1 INCREMENT, 2 TEST_AND_SET, 3 COMPARE_AND_SWAP, 4 SWAP, 5 FETCH_AND_ADD,
        6 FETCH_AND_INCREMENT, 7 FETCH_AND_ACCUMULATE
    }
    /// Whether an I/O paradigm is parallel.
    IoParadigmClass { 0 SERIAL, 1 PARALLEL }
    /// A property of an I/O paradigm.
    IoParadigmProperty { 0 VERSION }
    /// What a handle may do with its file.
    IoAccessMode { 0 READ_ONLY, 1 WRITE_ONLY, 2 READ_WRITE, 3 EXECUTE_ONLY, 4 SEARCH_ONLY }
    /// What a seek is relative to.
    IoSeekOption { 0 FROM_START, 1 FROM_CURRENT, 2 FROM_END, 3 DATA, 4 HOLE }
    /// What an I/O operation does.
    IoOperationMode { 0 READ, 1 WRITE, 2 FLUSH }
    /// How much a marker matters.
    MarkerSeverity { 0 NONE, 1 LOW, 2 MEDIUM, 3 HIGH }
    /// The kind of thing that a marker is attached to.
    MarkerScope { 0 GLOBAL, 1 LOCATION, 2 LOCATION_GROUP, 3 SYSTEM_TREE_NODE, 4 GROUP, 5 COMM }
    /// The kind of definition that a thumbnail's columns refer to.
    ThumbnailType { 0 REGION, 1 METRIC, 2 ATTRIBUTES, 3 COMM, 4 RMA_WIN, 5 IO_HANDLE }
    /// How a counter's values relate to each other, and which stretch of time each covers.
    MetricMode {
        0 ACCUMULATED_START, 16 ACCUMULATED_POINT, 32 ACCUMULATED_LAST, 48 ACCUMULATED_NEXT,
        17 ABSOLUTE_POINT, 33 ABSOLUTE_LAST, 49 ABSOLUTE_NEXT, 18 RELATIVE_POINT, 34 RELATIVE_LAST,
        50 RELATIVE_NEXT
    }
    /// The type of a value.
    Type {
        0 NONE, 1 UINT8, 2 UINT16, 3 UINT32, 4 UINT64, 5 INT8, 6 INT16, 7 INT32, 8 INT64, 9 FLOAT,
        10 DOUBLE, 11 STRING, 12 ATTRIBUTE, 13 LOCATION, 14 REGION, 15 GROUP, 16 METRIC, 17 COMM,
        18 PARAMETER, 19 RMA_WIN, 20 SOURCE_CODE_LOCATION, 21 CALLING_CONTEXT,
        22 INTERRUPT_GENERATOR, 23 IO_FILE, 24 IO_HANDLE, 25 LOCATION_GROUP
    }
    /// The id space that a mapping table translates.
    MappingType {
        0 STRING, 1 ATTRIBUTE, 2 LOCATION, 3 REGION, 4 GROUP, 5 METRIC, 6 COMM, 7 PARAMETER,
        8 RMA_WIN, 9 SOURCE_CODE_LOCATION, 10 CALLING_CONTEXT, 11 INTERRUPT_GENERATOR, 12 IO_FILE,
        13 IO_HANDLE, 14 LOCATION_GROUP
    }
    /// How the files of an archive are stored.
    Substrate { 1 POSIX, 2 SION, 3 NONE }
    /// How the files of an archive are compressed.
    Compression { 1 NONE, 2 ZLIB }
}

flag_sets! {
    /// Traits of a region.
    RegionFlags { 1 DYNAMIC, 2 PHASE }
    /// How to read a group's members.
    GroupFlags { 1 GLOBAL_MEMBERS }
    /// Traits of a communicator.
    CommFlags { 1 CREATE_DESTROY_EVENTS }
    /// Traits of a window.
    RmaWinFlags { 1 CREATE_DESTROY_EVENTS }
    /// What an RMA operation synchronises.
    RmaSyncLevel { 1 PROCESS, 2 MEMORY }
    /// Traits of an I/O paradigm.
    IoParadigmFlags { 1 OS }
    /// Traits of an I/O handle.
    IoHandleFlags { 1 PRE_CREATED, 2 ALL_PROXY }
    /// How a handle was opened.
    IoCreationFlags {
        1 CREATE, 2 TRUNCATE, 4 DIRECTORY, 8 EXCLUSIVE, 16 NO_CONTROLLING_TERMINAL, 32 NO_FOLLOW,
        64 PATH, 128 TEMPORARY_FILE, 256 LARGEFILE, 512 NO_SEEK, 1024 UNIQUE
    }
    /// How a handle behaves.
    IoStatusFlags {
        1 CLOSE_ON_EXEC, 2 APPEND, 4 NON_BLOCKING, 8 ASYNC, 16 SYNC, 32 DATA_SYNC, 64 AVOID_CACHING,
        128 NO_ACCESS_TIME, 256 DELETE_ON_CLOSE
    }
    /// Traits of an I/O operation.
    IoOperationFlags { 1 NON_BLOCKING, 2 COLLECTIVE }
}
