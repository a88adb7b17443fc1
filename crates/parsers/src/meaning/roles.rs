//! The part that a call plays in a run, by its name.

use proftool_trace::{RegionKind, Role};

/// The calls of the C library that move data to or from files, less a suffix `64`.
const FILE_CALLS: &[&str] = &[
    "close",
    "creat",
    "fclose",
    "fdatasync",
    "fflush",
    "fopen",
    "fread",
    "freopen",
    "fseek",
    "fsync",
    "fwrite",
    "lseek",
    "open",
    "openat",
    "pread",
    "preadv",
    "pwrite",
    "pwritev",
    "read",
    "readv",
    "write",
    "writev",
];
/// HDF5, NetCDF and PnetCDF.
const FILE_LIBRARIES: &[&str] = &["H5Dread", "H5Dwrite", "H5F", "nc_", "ncmpi_"];
/// The functions of Python's library in which a thread blocks, each with the end of its file's path. A call that
/// began before the capture shows only these, and not the built-in inside.
const SLEEPING_FRAMES: &[(&str, &str)] = &[
    ("threading.py", "wait"),
    ("threading.py", "_wait_for_tstate_lock"),
    ("queue.py", "get"),
    ("selectors.py", "select"),
    ("socket.py", "accept"),
    ("futures/thread.py", "_worker"),
    ("connection.py", "_recv"),
    ("poll.py", "poll"),
];
const SLEEPING_BUILT_INS: &[&str] = &[
    "function sleep",
    "function select",
    "method acquire of _thread.",
    "method get of _queue.",
    "method poll of select.",
];
/// How the names of the C library's blocking calls begin.
const SLEEPING_SYSTEM_CALLS: &[&str] = &[
    "accept",
    "clock_nanosleep",
    "epoll_",
    "futex",
    "nanosleep",
    "poll",
    "ppoll",
    "pselect",
    "pthread_cond_",
    "pthread_join",
    "recv",
    "select",
    "sem_",
    "sigwait",
    "sleep",
    "usleep",
    "wait",
];
/// The calls with which a watchdog asks a device how far it is.
const POLLS: &[&str] = &["EventQuery", "StreamQuery", "ThreadExchangeStreamCaptureMode"];
const DEVICE_RUNTIMES: &[&str] = &["cu", "hip", "acl", "AscendCL@acl"];

pub(crate) fn role(name: &str, kind: RegionKind) -> Role {
    let found = mpi_role(name).or_else(|| thread_role(name)).or_else(|| device_role(name, kind));
    found.or_else(|| super::accelerators::role(name, kind)).unwrap_or(match name {
        _ if is_data_loader(name) => Role::Input,
        _ if name.starts_with("nn.Module: ") => Role::Module,
        _ if is_sleep(name, kind) => Role::Sleep,
        _ if FILE_CALLS.contains(&name.trim_end_matches("64"))
            && matches!(kind, RegionKind::Work | RegionKind::Frame) =>
        {
            Role::Io
        }
        _ if FILE_LIBRARIES.iter().any(|library| name.starts_with(library)) => Role::Io,
        "EZTrace finalize" => Role::Idle,
        _ if name.starts_with("c10d::") => Role::HandOff,
        _ => Role::Plain,
    })
}

/// Fortran's names are in lower case, with an underscore at the end. TAU adds parentheses.
fn mpi_role(name: &str) -> Option<Role> {
    let (library, call) = name.split_once('_')?;
    if !library.eq_ignore_ascii_case("mpi") && library != "shmem" {
        return None;
    }
    Some(match call.trim_end_matches(['_', '(', ')', ' ']).to_ascii_lowercase().as_str() {
        "init" | "init_thread" | "session_init" => Role::StartUp,
        "finalize" | "session_finalize" => Role::ShutDown,
        "probe" | "mprobe" => Role::Probe,
        call if call.starts_with("file_") => Role::Io,
        _ => Role::MessagePassing,
    })
}

/// Score-P writes `!$omp critical @file.c:12`, and EZTrace `OpenMP critical`.
fn thread_role(name: &str) -> Option<Role> {
    let Some(construct) = name.strip_prefix("!$omp ").or(name.strip_prefix("OpenMP ")) else {
        return match name.strip_prefix("pthread_").or(name.strip_prefix("omp_"))? {
            "create" => Some(Role::HandOff),
            "mutex_lock" | "spin_lock" | "rwlock_rdlock" | "rwlock_wrlock" | "set_lock" | "set_nest_lock" => {
                Some(Role::Lock)
            }
            "mutex_unlock" | "spin_unlock" | "rwlock_unlock" | "unset_lock" | "unset_nest_lock" => {
                Some(Role::Unlock)
            }
            _ => None,
        };
    };
    let construct = construct.split(['@', '(']).next()?.trim_end().to_ascii_lowercase();
    Some(match construct.as_str() {
        "parallel" | "parallel for" | "parallel do" | "parallel sections" => Role::Parallel,
        "critical" | "ordered" => Role::Critical,
        "set lock" | "set nest lock" | "wait_lock" | "wait_nest_lock" | "wait_critical" => Role::Lock,
        "unset lock" | "unset nest lock" => Role::Unlock,
        "idle" => Role::Idle,
        _ => Role::Plain,
    })
}

fn device_role(name: &str, kind: RegionKind) -> Option<Role> {
    let is_runtime = DEVICE_RUNTIMES.iter().any(|runtime| name.starts_with(runtime));
    match kind {
        RegionKind::Wait if super::spans::is_synchronisation(name) => Some(Role::DeviceWait),
        // A call of the kind `Runtime` has a link to what it launched.
        RegionKind::Work
            if is_runtime && ["LaunchKernel", "Memcpy"].iter().any(|verb| name.contains(verb)) =>
        {
            Some(Role::HandOff)
        }
        _ => (name == "COMPUTE IDLE").then_some(Role::Idle),
    }
}

fn is_sleep(name: &str, kind: RegionKind) -> bool {
    if let Some(built_in) = name.strip_prefix("<built-in ") {
        return SLEEPING_BUILT_INS.iter().any(|start| built_in.starts_with(start));
    }
    match (kind, super::source_position(name)) {
        (RegionKind::Frame, Some((file, _))) => SLEEPING_FRAMES
            .iter()
            .any(|(end, function)| file.ends_with(end) && name.rsplit(": ").next() == Some(function)),
        (RegionKind::Frame, None) => SLEEPING_SYSTEM_CALLS.iter().any(|call| name.starts_with(call)),
        (RegionKind::Runtime, _) => POLLS.iter().any(|poll| name.ends_with(poll)),
        _ => false,
    }
}

/// PyTorch's range around a loader's `__next__`, the frame of that method, and TensorFlow's operator.
fn is_data_loader(name: &str) -> bool {
    name.starts_with("enumerate(DataLoader)")
        || name.starts_with("IteratorGetNext")
        || (name.contains("dataloader.py") && name.ends_with(": __next__"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tracer_spells_a_call_its_own_way() {
        let cases = [
            (Role::StartUp, &["MPI_Init", "mpi_init_", "MPI_Init_thread()"][..]),
            (Role::MessagePassing, &["MPI_Initialized", "MPI_Iprobe"]),
            (Role::Probe, &["MPI_Probe", "MPI_Mprobe"]),
            (Role::Io, &["MPI_File_write_at", "pwrite64", "H5Dwrite"]),
            (Role::Parallel, &["!$omp parallel @a.c:3", "OpenMP Parallel"]),
            (Role::Critical, &["!$omp critical(sum) @a.c:9", "OpenMP critical"]),
            (Role::Lock, &["omp_set_lock", "OpenMP Set Lock", "pthread_mutex_lock"]),
            (Role::Plain, &["!$omp critical sblock @a.c:9", "reader", "omp_test_lock"]),
        ];
        for (expected, names) in cases {
            names.iter().for_each(|name| assert_eq!(role(name, RegionKind::Work), expected, "{name}"));
        }
    }
}
