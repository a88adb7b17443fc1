//! A tensor's row in `statistic.csv`.

use super::TensorView;
use crate::kernel::stats_of_bytes;

pub(super) const HEADER: &str = "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,\
    Max Value,Min Value,Avg Value,L2Norm Value,Count,NaN Count,Negative Inf Count,Positive Inf Count,Zero Count\n";

/// The cells from Data Size on.
pub(super) fn cells(TensorView { bytes, shape, dtype, .. }: TensorView<'_>) -> String {
    let stats = stats_of_bytes(dtype, bytes);
    let shape = shape.iter().map(usize::to_string).collect::<Vec<_>>();
    let measures = [stats.max, stats.min, stats.mean, stats.l2]
        .map(|measure| measure.map_or("null".into(), |value| format!("{value:?}")));
    let counts = [Some(stats.count), stats.nan, stats.neg_inf, stats.pos_inf, stats.zero]
        .map(|count| count.unwrap_or(0).to_string());
    format!("{},{dtype},\"({})\",{},{}", bytes.len(), shape.join(","), measures.join(","), counts.join(","))
}
