//! Real exports of Nsight Systems, against the figures of their `SOURCES.md`.

use std::path::{Path, PathBuf};

use proftool_tests::{ask, assert_contains, corpus, named, proftool, unpacked};
use serde_json::{Value, json};

fn sample(name: &str, scratch: &Path) -> PathBuf {
    unpacked(&format!("nsys/{name}.sqlite"), scratch)
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, field: &str) -> u64 {
    rows.into_iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
fn each_device_has_its_span_and_its_busy_compute_and_nccl_time() {
    let scratch = tempfile::tempdir().unwrap();
    let expected: [(&str, usize, [u64; 4]); 9] = [
        ("nccl-2gpu-before", 0, [299_848_812, 273_817_787, 253_690_832, 17_172_652]),
        ("nccl-2gpu-before", 1, [298_661_551, 267_275_916, 256_095_624, 8_229_100]),
        ("nccl-2gpu-after", 0, [299_251_215, 240_108_749, 227_484_352, 9_989_016]),
        ("nccl-2gpu-after", 1, [299_269_422, 254_000_754, 227_608_953, 23_753_085]),
        ("cloverleaf", 0, [342_407_810, 303_795_463, 294_404_540, 0]),
        ("saxpy-mpi-2022", 0, [1_097_327_843, 373_273_080, 88_573_480, 0]),
        ("callchains-old", 0, [3_189_236, 177_665, 177_665, 0]),
        // The launches of a graph are compute too.
        ("graph-trace", 0, [23_055_840, 8_085_376, 5_048_160 + 3_029_632, 0]),
        ("graph-nodes", 0, [1_702_176, 1_030_560, 1_019_808, 0]),
    ];
    for (name, device, figures) in expected {
        let breakdown = ask("breakdown", &sample(name, scratch.path()));
        let row = &breakdown["devices"][device];
        let [span, idle, compute, nccl] =
            ["span_ns", "idle_ns", "compute_ns", "communication_ns"].map(|field| sum([row], field));
        assert_eq!(([span, span - idle, compute, nccl], &row["device"]), (figures, &json!(device)), "{name}");
        assert_eq!(breakdown["problems"], json!([]), "{name}");
    }
}

#[test]
fn kernels_and_calls_have_their_counts_and_times() {
    let scratch = tempfile::tempdir().unwrap();
    let expected = [
        ("nccl-2gpu-before", "flash_fwd_kernel", 68, 272_317_378),
        ("nccl-2gpu-before", "elementwise_kernel", 871, 86_870_224),
        ("nccl-2gpu-after", "flash_fwd_kernel", 60, 240_755_667),
        ("nccl-2gpu-after", "elementwise_kernel", 788, 78_833_704),
        ("cloverleaf", "par_ranged2d_kernel", 331, 267_056_876),
        ("cloverleaf", "par_reduce_kernel", 13, 22_654_310),
        ("saxpy-mpi-2022", "MPI_Send", 10, 136_342_959),
        ("saxpy-mpi-2022", "MPI_Recv", 5, 107_721_088),
        ("callchains-old", "vector_add1", 1, 39_744),
        ("graph-trace", "kernelC", 1000, 1_719_584),
        ("graph-trace", "kernelB", 1000, 1_712_096),
        ("graph-trace", "CUDA graph 1", 1000, 3_029_632),
        ("graph-nodes", "producer1Kernel", 25, 886_592),
        ("graph-nodes", "producer2Kernel", 25, 886_144),
    ];
    for (name, short_name, calls, ns) in expected {
        let profile = ask("profile", &sample(name, scratch.path()));
        let is_named = |row: &&Value| {
            let function = row["name"].as_str().unwrap().split(['<', '(']).next().unwrap();
            function.trim_start_matches("void ").rsplit("::").next() == Some(short_name)
        };
        let rows = || profile["regions"].as_array().unwrap().iter().filter(is_named);
        assert_eq!(
            (sum(rows(), "calls"), sum(rows(), "inclusive_ns")),
            (calls, ns),
            "{short_name} in {name}"
        );
    }
}

#[test]
fn a_call_with_a_backtrace_counts_once_and_under_its_callers() {
    let trace = corpus("nsys/saxpy-mpi-2022.sqlite");
    let profile = ask("profile", &trace);
    assert_eq!(named(&profile["regions"], "cudaMemcpy")["calls"], 15);
    let saxpy = named(&profile["regions"], "saxpy(double *, double *, double *, double, int)");
    assert_eq!(json!([saxpy["calls"], saxpy["inclusive_ns"]]), json!([5, 88_573_480]));
    // Its runtime calls, NVTX rows, copies and kernels.
    assert_eq!(ask("info", &trace)["events"], 95 + 24 + 15 + 5);
    assert_contains(
        &proftool!("convert", trace, "-o", "-", "--to", "folded").success(),
        &["main;cudaMemcpy "],
    );
}

#[test]
fn nccl_waits_are_exact_and_the_two_runs_compare() {
    let scratch = tempfile::tempdir().unwrap();
    let [before, after] = ["nccl-2gpu-before", "nccl-2gpu-after"].map(|name| sample(name, scratch.path()));
    for (trace, expected) in [(&before, [10_898_336, 2_477_480]), (&after, [4_266_638, 18_218_556])] {
        let waits = ask("waits", trace);
        assert_eq!([0, 1].map(|rank| sum([&waits["ranks"][rank]], "collective_ns")), expected);
    }
    let diff = proftool!("diff", before, after, "--format", "json").json();
    let row =
        named(&diff["regions"], "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<(unsigned long)4096>)");
    assert_eq!(
        json!([row["base_ns"], row["new_ns"]]),
        json!([17_172_652 + 8_229_100, 9_989_016 + 23_753_085])
    );
    // The devices are 90% busy, so the path must run on them.
    let path = ask("critical-path", &before);
    let on_device = path["regions"].as_array().unwrap().iter().filter(|row| row["side"] == "device");
    assert!(sum(on_device, "time_ns") > 200_000_000, "{path}");
}

#[test]
fn the_planted_mpi_runs_have_their_times_and_their_culprits() {
    let per_rank = [
        [218_119_371, 968_948_100, 464_734_600, 408_242_736],
        [229_755_270, 1_169_390_095, 455_597_448, 412_356_257],
        [622_861_324, 699_674_132, 66_169_728, 0],
        [211_972_376, 1_146_505_802, 478_725_885, 422_912_812],
    ];
    let one_file = [
        [227_816_181, 1_415_028_834, 387_778_281, 385_014_729],
        [228_624_249, 1_235_289_494, 386_840_944, 385_136_347],
        [612_005_714, 1_010_681_286, 3_649_163, 0],
        [227_525_827, 1_402_096_532, 387_835_730, 385_163_718],
    ];
    for (name, ranks, late_sender_ns) in
        [("per-rank", per_rank, 177_293_020), ("one-file.sqlite", one_file, 150_999_032)]
    {
        let trace = corpus(&format!("nsys/planted-mpi-{name}"));
        let (waits, breakdown) = (ask("waits", &trace), ask("breakdown", &trace));
        let waited = |region: &str, rank: usize, field| {
            sum(
                waits["regions"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|row| row["name"] == region && row["rank"] == rank),
                field,
            )
        };
        for (rank, expected) in ranks.into_iter().enumerate() {
            let profile = ask(&format!("profile --rank {rank}"), &trace);
            let [compute, all_reduce] = ["compute", "MPI_Allreduce"]
                .map(|name| sum([named(&profile["regions"], name)], "inclusive_ns"));
            let mpi = sum([&breakdown["ranks"][rank]], "communication_ns");
            assert_eq!(
                [compute, mpi, all_reduce, waited("MPI_Allreduce", rank, "collective_ns")],
                expected,
                "{name}"
            );
        }
        assert_eq!(waited("MPI_Recv", 0, "late_sender_ns"), late_sender_ns);
        let summary = ask("summary", &trace);
        let findings =
            summary["findings"].as_array().unwrap().iter().map(|it| json!([it["ranks"], it["region"]]));
        assert_eq!(Vec::from_iter(findings), [json!([[2], "compute"]), json!([[1], "pack"])]);
    }
}
