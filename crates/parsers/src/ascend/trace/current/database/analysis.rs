//! `analysis.db`, which holds what the step times and the two communication files do.

use std::collections::HashMap;

use proftool_trace::ReportedTimes;

use super::{Database, float, integer, text};
use crate::ascend::Error;
use crate::ascend::number::ns_of_us;
use crate::ascend::trace::current::communication::{Flow, Link, Operation, bytes_moved, is_sum};
use crate::ascend::trace::current::step_times;

impl Database<'_> {
    pub(in super::super) fn step_times(&self, rank: u32) -> Result<Vec<ReportedTimes>, Error> {
        let mut rows = Vec::new();
        let query = "SELECT step, computing, communication, overlapped, free FROM StepTraceTime";
        self.each(&["StepTraceTime"], query, |row| {
            let times = [1, 2, 3, 4].map(|column| ns_of_us(float(row, column)) as u64);
            rows.push(step_times::row(rank, integer(row, 0), times));
        })?;
        Ok(rows)
    }

    pub(in super::super) fn operations(&self) -> Result<Vec<Operation>, Error> {
        // An operator's size is repeated in the row for each size of packet.
        let query = "SELECT DISTINCT hccl_op_name || '@' || group_name, transport_type, transit_size FROM CommAnalyzerBandwidth";
        let mut sizes: HashMap<String, Vec<_>> = HashMap::new();
        self.each(&["CommAnalyzerBandwidth"], query, |row| {
            sizes.entry(text(row, 0).into()).or_default().push((text(row, 1).to_owned(), float(row, 2)));
        })?;
        let query = "SELECT hccl_op_name || '@' || group_name, step, start_timestamp, elapse_time FROM CommAnalyzerTime";
        let mut operations = Vec::new();
        self.each(&["CommAnalyzerTime"], query, |row| {
            let key = text(row, 0);
            let bytes = bytes_moved(
                sizes.get(key).into_iter().flatten().map(|(transport, size)| (&**transport, *size)),
            );
            operations.extend(
                (!is_sum(key))
                    .then(|| Operation::new(key, text(row, 1), float(row, 2), float(row, 3), bytes)),
            );
        })?;
        Ok(operations)
    }

    pub(in super::super) fn flows(&self) -> Result<Vec<Flow>, Error> {
        let query = "SELECT hccl_op_name || '@' || group_name, step, src_rank, dst_rank, transport_type, \
            transit_size, transit_time FROM CommAnalyzerMatrix";
        let mut flows = Vec::new();
        self.each(&["CommAnalyzerMatrix"], query, |row| {
            let link = Link {
                transport: text(row, 4).into(),
                megabytes: float(row, 5),
                milliseconds: float(row, 6),
            };
            let ends = integer(row, 2).zip(integer(row, 3)).map(|(from, to)| (from as u32, to as u32));
            flows.extend(ends.and_then(|ends| Flow::new(text(row, 0), text(row, 1), ends, link)));
        })?;
        Ok(flows)
    }
}
