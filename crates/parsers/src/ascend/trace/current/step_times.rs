//! `step_trace_time.csv`: the vendor's breakdown of each step.

use std::path::Path;

use proftool_trace::{Problems, ReportedTimes};

use crate::ascend::Error;
use crate::ascend::discover::{COMPUTING, RANK};
use crate::ascend::sheet::Sheet;

pub(super) fn row(rank: u32, step: Option<u64>, times_ns: [u64; 4]) -> ReportedTimes {
    let mut row = ReportedTimes::default();
    (row.rank, row.step) = (rank, step);
    [row.compute_ns, row.communication_ns, row.overlap_ns, row.idle_ns] = times_ns;
    row
}

pub(super) fn read(path: &Path, rank: u32, problems: &mut Problems) -> Result<Vec<ReportedTimes>, Error> {
    let mut sheet = Sheet::open(path, &[COMPUTING])?;
    let mut columns = [0; 4];
    for (column, name) in columns.iter_mut().zip([COMPUTING, "Communication", "Overlapped", "Free"]) {
        *column = sheet.require(&[name])?;
    }
    let (step, kind, own_rank) = (sheet.column(&["Step"]), sheet.column(&["Type"]), sheet.column(&[RANK]));
    let mut rows = Vec::new();
    while sheet.advance(columns.into_iter().fold(0, usize::max), problems)? {
        // These rows are the greatest figures of a pipeline stage.
        if kind.is_some_and(|kind| sheet.is(kind, &["stage"])) {
            continue;
        }
        let mut times = [0; 4];
        for (index, column) in columns.into_iter().enumerate() {
            // The last two are differences of floats, and may fall just below zero.
            if index < 2 || !sheet.text(column).starts_with('-') {
                times[index] = sheet.number(column, 3)? as u64;
            }
        }
        let step = step.map(|step| sheet.optional_number(step, 0)).transpose()?.flatten();
        let own_rank = own_rank.map(|column| sheet.number(column, 0)).transpose()?;
        rows.push(row(own_rank.map_or(rank, |rank| rank as u32), step.map(|step| step as u64), times));
    }
    Ok(rows)
}
