//! The bandwidth of collectives.

use serde_json::json;

use super::{Trace, columns, run_on};

/// An all-reduce of 4 MB and an all-gather of 1 MB from each of four ranks. Rank 3 is 500 µs late for the first.
fn rank(number: u64) -> Trace {
    let mut trace = Trace::default();
    let late = if number == 3 { 500 } else { 0 };
    for (name, elements, times) in
        [("allreduce", 1_000_000, [100 + late, 600 - late]), ("allgather", 250_000, [1000, 50])]
    {
        let args = json!({"Collective name": name, "In msg nelems": elements, "dtype": "Float",
            "Process Group Name": "0", "Process Group Ranks": "[0, 1, 2, 3]"});
        trace.device_work("kernel", "ncclDevKernel_Generic", times, args);
    }
    trace
}

const FIELDS: [&str; 7] =
    ["kind", "count", "bytes", "time_ns", "algorithm_bytes_per_second", "bus_bytes_per_second", "all_traced"];

#[test]
fn waiting_for_a_late_rank_is_not_the_networks() {
    let comm = run_on(&[0, 1, 2, 3].map(rank), "comm --format json").json();
    assert_eq!(
        columns(&comm["bandwidths"], &FIELDS),
        json!([
            ["all_reduce", 1, 4_000_000, 100_000, 40e9, 60e9, true],
            ["all_gather", 1, 4_000_000, 50_000, 80e9, 60e9, true]
        ])
    );
}

#[test]
fn one_rank_alone_gives_a_bound() {
    let rows = columns(&rank(0).json("comm")["bandwidths"], &["kind", "time_ns", "all_traced"]);
    assert_eq!(rows, json!([["all_reduce", 600_000, false], ["all_gather", 50_000, false]]));
}
