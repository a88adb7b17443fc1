//! What the names of libraries' calls mean, whichever format holds them.

mod accelerators;
mod arithmetic;
mod calls;
mod classes;
mod collectives;
mod communication;
mod names;
mod roles;
mod shapes;
mod spans;
mod vocabulary;

pub(crate) use calls::kind_of_call;
pub(crate) use collectives::{
    HcclOperation, collective_kind, hccl_operation, is_collective_call, is_hccl_kernel, size_of_type,
};
pub(crate) use communication::{Patterns, Verdict, verdict};
pub(crate) use names::region_name;
pub(crate) use roles::role;
pub(crate) use spans::{
    Category, Class, Part, Side, classify, classify_as_communication, is_correlated, is_runtime_call,
    source_position,
};
pub use vocabulary::vocabulary;
