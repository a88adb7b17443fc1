//! The command lines whose results are listed. Between them, their inputs give every field a value.

use std::fs;
use std::path::Path;
use std::process::Command;

use proftool_tests::run;

use super::fields::Fields;
use super::inputs;

const TRACES: &[&str] = &[
    "otf2/planted-imbalance",
    "otf2/eztrace-planted-skewed",
    "otf2/eztrace-halo",
    "otf2/all-records",
    "chrome/kineto.json",
    "ascend/ranks",
    "ascend/hccl-rdma/hccl_info",
    "made/kineto",
    "made/ascend",
    "made/counted",
    "made/links",
    "made/kineto/rank0.json",
    "made/training-2-300",
    "chrome/ddp-slow-loader",
    "chrome/tensorflow.json",
];
const TRAINING: &[&str] = &["made/training-2-300"];
const TRACE_PAIRS: &[&str] = &[
    "otf2/planted-imbalance otf2/eztrace-planted-skewed",
    "otf2/eztrace-halo otf2/eztrace-planted-skewed",
    "chrome/kineto.json made/kineto",
    "made/training-2-0 made/training-2-300",
    "made/training-2-0 made/training-4-0",
    "chrome/ddp-healthy chrome/ddp-slow-loader",
];
const DUMPS: &[&str] = &[
    "made/unclamped",
    "made/hidden",
    "made/cut",
    "made/integers.npy",
    "dumps/msprobe",
    "dumps/float16_special.npy",
    "dumps/recording-1",
];
const DUMP_PAIRS: &[&str] = &[
    "made/clamped made/unclamped",
    "made/unclamped made/clamped",
    "made/clamped made/hidden",
    "made/clamped made/cut",
    "dumps/msprobe dumps/msprobe",
    "dumps/recording-1 dumps/recording-1",
];

/// Each command, with the rest of each of its lines. The listings name these commands, so none may be removed.
const CASES: &[(&str, &[&str])] = &[
    ("summary", TRACES),
    ("summary", &["flight_recorder/stuck"]),
    ("info", TRACES),
    ("profile", TRACES),
    ("profile --tree", TRACES),
    ("profile --per-rank", TRACES),
    ("profile --kernels", TRACES),
    ("profile --by module", TRAINING),
    ("profile --by shape", TRAINING),
    ("profile --by class", TRAINING),
    ("profile --by sync", &["made/training-2-300", "chrome/kineto.json"]),
    ("profile --by annotation", TRAINING),
    ("memory", TRAINING),
    ("breakdown", TRACES),
    ("breakdown --per-step", TRACES),
    ("waits", TRACES),
    ("waits --by region", TRACES),
    ("waits --by step", TRACES),
    ("waits --by path", TRACES),
    ("waits --by cause", TRACES),
    ("comm", TRACES),
    ("comm --table sizes", TRACES),
    ("comm --table collectives", TRACES),
    ("comm --table bandwidths", TRACES),
    ("critical-path", TRACES),
    ("critical-path --by region", TRACES),
    (
        "what-if",
        &[
            "otf2/planted-imbalance --region compute --factor 0.5 --on 2",
            "made/training-2-300 --balance",
            "otf2/eztrace-halo --ideal-network",
        ],
    ),
    ("scaling", &["made/training-2-0 made/training-4-0", "made/counted otf2/planted-imbalance --weak"]),
    ("check", TRACES),
    ("diff --fail-above 1%", TRACE_PAIRS),
    (
        "convert",
        &[
            "chrome/kineto.json -o out/a.pftrace --min-duration 5us",
            "chrome/kineto.json -o out/a.svg",
            "chrome/kineto.json -o out/a.otf2",
            "otf2/all-records -o out/a.otf2",
            "otf2/planted-snapshots-markers -o out/a.otf2 --rank 0",
            "otf2/all-records -o out/a.json",
            "otf2/planted-imbalance -o out/a.parquet --shard 0/2",
        ],
    ),
    ("report", &["chrome/kineto.json -o out/a.html", "made/cut --base made/clamped -o out/a.html"]),
    ("otf2 anchor", &["otf2/planted-imbalance --set A::B=1"]),
    ("ascend aicpu", &["ascend/aicpu-slices/two-stamp -o out/a.txt", "made/cut-log -o out/a.txt"]),
    (
        "ascend hccl",
        &[
            "ascend/hccl-rdma/hccl_info --rank 0 -o out --step-trace ascend/hccl-rdma/step_trace_raw_0_detail_time.csv",
        ],
    ),
    ("ascend job", &["ascend/job -o out"]),
    ("tensor stats", DUMPS),
    ("tensor check", DUMPS),
    ("tensor diff", DUMP_PAIRS),
    ("stack show", &["stacks/stored-0.1.pb", "made/damaged.pb"]),
];

pub(super) fn printed_fields(binary: &Path) -> Fields {
    let (inputs, mut fields) = (inputs::make(), Fields::default());
    for (command, lines) in CASES {
        for line in *lines {
            let print = |format: &str| {
                let mut launched = Command::new(binary);
                launched.args(command.split(' ').chain(line.split(' '))).args(["--format", format]);
                let result = run(launched.current_dir(&inputs));
                // A verdict that is negative, or that lacks some input, comes with a result too.
                assert!(!result.stdout.is_empty(), "{command} {line}: {}", result.stderr);
                _ = fs::remove_dir_all(inputs.path().join("out"));
                result.stdout
            };
            fields.add_json(command, &serde_json::from_str(&print("json")).unwrap());
            fields.add_csv(command, &print("csv"));
        }
    }
    fields
}
