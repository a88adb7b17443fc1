//! The bytes that a member contributes to a collective, from those that Score-P says it sent.
//!
//! Score-P counts a buffer once for each rank that it is meant for. With `MPI_IN_PLACE` it leaves out the caller,
//! and the record does not say whether that was used.

use proftool_otf2::{CollectiveOp, Definition, Definitions, Paradigm};

/// Most buffers hold elements of 4 or 8 bytes.
const USUAL_ELEMENT_SIZE: u64 = 4;

/// Tracers that follow Score-P mark the calls of MPI as such. EZTrace and TAU do neither.
pub(super) fn are_multiplied(records: &Definitions, creator: Option<&str>) -> bool {
    let is_mpi =
        |it: &Definition| matches!(it, Definition::Region(region) if region.paradigm == Paradigm::MPI);
    let counts_once = creator.is_some_and(|name| name.starts_with("proftool ") || name.starts_with("TAU"));
    !counts_once && records.all().iter().any(is_mpi)
}

pub(super) fn contribution(operation: CollectiveOp, members: u64, sent: u64, received: u64) -> u64 {
    let others = members.saturating_sub(1);
    // A scan sends to the ranks after the caller, and receives from those before it.
    let (total, copies) = match operation {
        CollectiveOp::ALLREDUCE | CollectiveOp::ALLGATHER | CollectiveOp::ALLGATHERV => {
            (sent, [members, others])
        }
        CollectiveOp::BCAST => (sent, [members, members]),
        CollectiveOp::SCAN => (sent.saturating_add(received), [members + 1, others]),
        CollectiveOp::EXSCAN => (sent.saturating_add(received), [others, others]),
        _ => return sent,
    };
    let sizes = || copies.into_iter().filter(|&it| it > 0 && total.is_multiple_of(it)).map(|it| total / it);
    sizes().find(|size| size.is_multiple_of(USUAL_ELEMENT_SIZE)).or(sizes().next()).unwrap_or(sent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operation_is_divided_by_its_own_count() {
        // The third of six ranks gives 40 bytes, or 240 where each rank gets a share.
        let cases = [
            (CollectiveOp::ALLREDUCE, [240, 240], 40),
            (CollectiveOp::ALLREDUCE, [200, 200], 40),
            (CollectiveOp::ALLGATHER, [240, 240], 40),
            (CollectiveOp::BCAST, [240, 40], 40),
            (CollectiveOp::BCAST, [0, 40], 0),
            (CollectiveOp::SCAN, [160, 120], 40),
            (CollectiveOp::EXSCAN, [120, 80], 40),
            (CollectiveOp::REDUCE, [40, 240], 40),
            (CollectiveOp::ALLTOALL, [240, 240], 240),
        ];
        for (operation, [sent, received], expected) in cases {
            assert_eq!(contribution(operation, 6, sent, received), expected, "{operation:?} of {sent}");
        }
    }
}
