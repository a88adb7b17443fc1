//! What the calls of an MPI or OpenMP program spend their time on.

use proftool_trace::{RegionKind, Role};

/// Calls that wait for other threads, to which EZTrace or Score-P give the role of any function.
const UNMARKED_WAITS: &[&str] = &[
    "OpenMP barrier",
    "OpenMP implicit barrier",
    "OpenMP Task wait",
    "pthread_join",
    "pthread_barrier_wait",
    "pthread_cond_wait",
    "pthread_cond_timedwait",
];

/// `marked` is the kind that the tracer gives the call. EZTrace and TAU mark MPI calls, and all tracers mark waits
/// for a device, as ordinary functions.
pub(crate) fn kind_of_call(name: &str, marked: RegionKind) -> RegionKind {
    let is_mpi_call = name.starts_with("MPI_") || (name.starts_with("mpi_") && name.ends_with('_'));
    let is_device_wait =
        ["cu", "hip"].iter().any(|api| name.starts_with(api)) && name.contains("Synchronize");
    match super::role(name, RegionKind::Work) {
        Role::Io => RegionKind::Work,
        Role::Lock | Role::Idle => RegionKind::Wait,
        _ if UNMARKED_WAITS.contains(&name) => RegionKind::Wait,
        _ if is_mpi_call || marked == RegionKind::Communication => RegionKind::Communication,
        _ if is_device_wait => RegionKind::Wait,
        _ => marked,
    }
}
