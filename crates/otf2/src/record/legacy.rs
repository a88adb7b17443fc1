//! The fields of OTF2 1.0 and 1.1 that later versions replaced, converted in both directions.

use crate::{GroupFlags, GroupType, Paradigm, RegionFlags, RegionRole, StringRef, Value};

type RegionKind = (RegionRole, Paradigm, RegionFlags);

const fn user(role: RegionRole, flags: RegionFlags) -> RegionKind {
    (role, Paradigm::USER, flags)
}

const fn openmp(role: RegionRole) -> RegionKind {
    (role, Paradigm::OPENMP, RegionFlags::NONE)
}

const fn mpi(role: RegionRole) -> RegionKind {
    (role, Paradigm::MPI, RegionFlags::NONE)
}

const DYNAMIC_PHASE: RegionFlags = RegionFlags(RegionFlags::DYNAMIC.0 | RegionFlags::PHASE.0);

/// Indexed by the old region type.
const REGION_KINDS: [RegionKind; 36] = [
    (RegionRole::UNKNOWN, Paradigm::UNKNOWN, RegionFlags::NONE),
    (RegionRole::FUNCTION, Paradigm::COMPILER, RegionFlags::NONE),
    user(RegionRole::LOOP, RegionFlags::NONE),
    user(RegionRole::FUNCTION, RegionFlags::NONE),
    user(RegionRole::FILE_IO, RegionFlags::NONE),
    openmp(RegionRole::PARALLEL),
    openmp(RegionRole::LOOP),
    openmp(RegionRole::SECTIONS),
    openmp(RegionRole::SECTION),
    openmp(RegionRole::WORKSHARE),
    openmp(RegionRole::SINGLE),
    openmp(RegionRole::MASTER),
    openmp(RegionRole::CRITICAL),
    openmp(RegionRole::ATOMIC),
    openmp(RegionRole::BARRIER),
    openmp(RegionRole::IMPLICIT_BARRIER),
    openmp(RegionRole::FLUSH),
    openmp(RegionRole::CRITICAL_SBLOCK),
    openmp(RegionRole::SINGLE_SBLOCK),
    openmp(RegionRole::WRAPPER),
    openmp(RegionRole::TASK),
    openmp(RegionRole::TASK_WAIT),
    mpi(RegionRole::BARRIER),
    mpi(RegionRole::COLL_ONE2ALL),
    mpi(RegionRole::COLL_ALL2ONE),
    mpi(RegionRole::COLL_ALL2ALL),
    mpi(RegionRole::COLL_OTHER),
    user(RegionRole::CODE, RegionFlags::PHASE),
    user(RegionRole::CODE, RegionFlags::DYNAMIC),
    user(RegionRole::CODE, DYNAMIC_PHASE),
    user(RegionRole::LOOP, RegionFlags::DYNAMIC),
    user(RegionRole::FUNCTION, RegionFlags::DYNAMIC),
    user(RegionRole::LOOP, DYNAMIC_PHASE),
    openmp(RegionRole::TASK_CREATE),
    openmp(RegionRole::ORDERED),
    openmp(RegionRole::ORDERED_SBLOCK),
];

pub(super) fn region(old_type: u8) -> RegionKind {
    *REGION_KINDS.get(usize::from(old_type)).unwrap_or(&REGION_KINDS[0])
}

pub(super) fn region_type(role: RegionRole, paradigm: Paradigm, flags: RegionFlags) -> u8 {
    let find = |flags| REGION_KINDS.iter().position(|&kind| kind == (role, paradigm, flags));
    match (find(flags).or_else(|| find(RegionFlags::NONE)), role, paradigm) {
        (Some(old_type), ..) => old_type as u8,
        (None, RegionRole::FUNCTION, Paradigm::UNKNOWN) | (None, RegionRole::CODE, Paradigm::USER) => 1,
        _ => 0,
    }
}

/// Indexed by the old group type.
const GROUP_KINDS: [(GroupType, Paradigm); 7] = [
    (GroupType::UNKNOWN, Paradigm::UNKNOWN),
    (GroupType::LOCATIONS, Paradigm::UNKNOWN),
    (GroupType::REGIONS, Paradigm::UNKNOWN),
    (GroupType::METRIC, Paradigm::UNKNOWN),
    (GroupType::COMM_GROUP, Paradigm::MPI),
    (GroupType::COMM_SELF, Paradigm::MPI),
    (GroupType::COMM_LOCATIONS, Paradigm::MPI),
];

pub(super) fn group(old_type: u8) -> (GroupType, Paradigm) {
    *GROUP_KINDS.get(usize::from(old_type)).unwrap_or(&GROUP_KINDS[0])
}

pub(super) fn group_type(group_type: GroupType, paradigm: Paradigm, flags: GroupFlags) -> u8 {
    let old_type = GROUP_KINDS.iter().position(|&kind| kind == (group_type, paradigm));
    old_type.filter(|_| flags == GroupFlags::NONE).unwrap_or(0) as u8
}

pub(super) fn string_value(value: &Value) -> StringRef {
    match value {
        Value::String(string) => *string,
        _ => StringRef::UNDEFINED,
    }
}
