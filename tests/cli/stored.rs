//! An OTF2 archive that an earlier release wrote opens whole.
//!
//! The expected figures are worked out from the text of `chrome/kineto.json`, which it was converted from.

use proftool_tests::{data, named, problem_kinds, proftool};
use serde_json::Value;

/// The name, calls, inclusive and exclusive nanoseconds of each region.
const REGIONS: &[(&str, [u64; 3])] = &[
    ("gemm", [2, 80_002, 80_002]),
    ("aten::linear", [1, 30_000, 10_000]),
    ("aten::addmm", [1, 20_000, 16_000]),
    ("aten::mm", [1, 10_000, 6_000]),
    ("AddmmBackward0", [1, 20_000, 10_000]),
    ("c10d::alltoall_base_", [1, 20_000, 8_000]),
    ("record_param_comms", [1, 12_000, 2_000]),
    ("nccl:all_to_all", [1, 10_000, 6_000]),
    ("cudaLaunchKernel", [2, 8_000, 8_000]),
    ("cuLaunchKernel", [1, 4_000, 4_000]),
    ("cudaLaunchKernelExC", [1, 4_000, 4_000]),
    ("cudaStreamSynchronize", [1, 20_000, 20_000]),
    ("Memcpy DtoH (Device -> Pageable)", [1, 5_000, 5_000]),
    ("ncclDevKernel_SendRecv(ncclDevComm*, unsigned long, ncclWork*)", [1, 20_000, 20_000]),
    ("ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*)", [1, 60_000, 60_000]),
    ("model.py(12): forward", [1, 40_000, 5_000]),
    ("torch/nn/modules/linear.py(124): forward", [1, 35_000, 5_000]),
    // 200 µs, less 40 of the forward pass, 20 of the all-to-all, 20 of waiting and 4 of a launch.
    ("ProfilerStep#7", [1, 200_000, 116_000]),
];

fn result(command: &str) -> Value {
    proftool!(command, data("otf2/stored-0.1"), "--format", "json").json()
}

#[test]
fn an_archive_of_version_0_1_has_the_regions_of_its_source() {
    let profile = result("profile");
    for (name, figures) in REGIONS {
        let row = named(&profile["regions"], name);
        assert_eq!(["calls", "inclusive_ns", "exclusive_ns"].map(|key| row[key].clone()), *figures, "{name}");
    }
    assert_eq!(profile["regions"].as_array().unwrap().len(), REGIONS.len());
    assert_eq!(problem_kinds(&profile), [""; 0]);
}

#[test]
fn an_archive_of_version_0_1_has_the_device_times_of_its_source() {
    let rank = &result("breakdown")["ranks"][0];
    // The device works from 1020.001 to 1250 µs. A gemm and a collective share 1110 to 1120, and a copy takes 5.
    let (span, compute, communication, overlap) = (229_999, 80_002, 80_000, 10_000);
    let idle = span - (compute + communication - overlap + 5_000);
    let keys = ["span_ns", "compute_ns", "communication_ns", "overlap_ns", "idle_ns"];
    assert_eq!(keys.map(|key| rank[key].clone()), [span, compute, communication, overlap, idle]);
}
