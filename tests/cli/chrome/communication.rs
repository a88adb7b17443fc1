//! Which kernels communicate, in which group and in which round, on runs whose timing is planted.

use std::path::Path;

use proftool_tests::verdict::{assert_survives_conversion, checked};
use proftool_tests::{assert_contains, data, named, problem_kinds, proftool};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{column, run_on};

const ALL_REDUCE: &str = "ncclDevKernel_AllReduce_Sum_f16_TREE_LL(ncclDevComm*)";
/// What a collective takes once all have come. Times are microseconds.
const TRANSFER: u64 = 60;

#[derive(Default)]
struct Rank(Vec<Value>);

impl Rank {
    fn span(&mut self, category: &str, name: &str, tid: u64, [start, end]: [u64; 2], args: Value) {
        let pid = if category == "kernel" { 0 } else { 41 };
        self.0.push(json!({
            "ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start, "dur": end - start, "args": args,
        }));
    }

    /// A kernel that is launched 6 µs before it starts.
    fn kernel(&mut self, name: &str, [start, end]: [u64; 2]) {
        let args = json!({"correlation": self.0.len() + 1});
        self.span("cuda_runtime", "cudaLaunchKernel", 1, [start - 6, start - 5], args.clone());
        self.span("kernel", name, 9, [start, end], args);
    }

    fn operator(&mut self, operator: &str, kernel: &str, stay: [u64; 2]) {
        self.span("cpu_op", operator, 1, [stay[0] - 7, stay[0] - 4], json!({}));
        self.kernel(kernel, stay);
    }
}

struct Job {
    ranks: Vec<Rank>,
    /// The time up to which each rank is busy.
    now: Vec<u64>,
    groups: Vec<Vec<usize>>,
}

impl Job {
    fn new(size: usize, groups: &[&[usize]]) -> Self {
        let groups = groups.iter().map(|group| group.to_vec()).collect();
        Self { ranks: (0..size).map(|_| Rank::default()).collect(), now: vec![7000; size], groups }
    }

    /// The members work for their own times, and then `meet` until the last has come.
    fn round(&mut self, members: &[usize], work: impl Fn(usize) -> u64, meet: impl Fn(&mut Rank, [u64; 2])) {
        let end = members.iter().map(|&rank| self.now[rank] + work(rank)).max().unwrap() + TRANSFER;
        for &rank in members {
            let arrival = self.now[rank] + work(rank);
            self.ranks[rank].kernel("attend", [self.now[rank], arrival]);
            meet(&mut self.ranks[rank], [arrival, end]);
            self.now[rank] = end;
        }
    }

    /// Changes the start of each of a rank's events, or drops the event.
    fn retime(&mut self, rank: usize, change: impl Fn(u64) -> Option<u64>) {
        self.ranks[rank].0.retain_mut(|event| {
            change(event["ts"].as_u64().unwrap()).map(|ts| event["ts"] = json!(ts)).is_some()
        });
    }

    /// Odd ranks list their groups as a capture on demand does.
    fn write(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (rank, events) in self.ranks.iter().enumerate() {
            let own = self.groups.iter().enumerate().filter(|(_, ranks)| ranks.contains(&rank));
            let config = Vec::from_iter(own.map(|(name, ranks)| {
                let listed = if rank % 2 == 0 { json!(ranks) } else { json!(format!("{ranks:?}")) };
                json!({"pg_name": name.to_string(), "pg_size": ranks.len(), "ranks": listed})
            }));
            let info = json!({"rank": rank, "world_size": self.ranks.len(), "pg_config": config});
            let file = json!({"distributedInfo": info, "traceEvents": events.0});
            std::fs::write(folder.path().join(format!("worker{rank}.json")), file.to_string()).unwrap();
        }
        folder
    }
}

fn all_reduce(rank: &mut Rank, stay: [u64; 2]) {
    rank.kernel(ALL_REDUCE, stay);
}

fn result(command: &str, trace: &Path) -> Value {
    proftool!(command, trace, "--format", "json").json()
}

fn micros(result: &Value, field: &str) -> Vec<u64> {
    result["ranks"].as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap() / 1000).collect()
}

/// The time that each rank waits in collectives, in a run without problems.
#[track_caller]
fn waiting(trace: &TempDir) -> Vec<u64> {
    let waits = result("waits", trace.path());
    assert_eq!(waits["problems"], json!([]));
    micros(&waits, "collective_ns")
}

fn blamed(trace: &TempDir) -> Vec<u64> {
    let summary = result("summary", trace.path());
    let late =
        summary["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "late_rank");
    late.map(|finding| finding["rank"].as_u64().unwrap()).collect()
}

/// Six rounds of three ranks, of which the last is 700 µs late.
fn with_late_rank(meet: impl Fn(&mut Rank, [u64; 2])) -> TempDir {
    let mut job = Job::new(3, &[]);
    (0..6).for_each(|_| job.round(&[0, 1, 2], |rank| if rank == 2 { 1000 } else { 300 }, &meet));
    job.write()
}

#[test]
fn the_collectives_of_each_library_are_matched() {
    for name in [
        "void sglang::cross_device_reduce_2stage<__half, 3>(sglang::RankData*)",
        "void (anonymous namespace)::two_shot_all_reduce_kernel<float, 16, 3>(float**)",
        "void dpsk::ep::internode::combine<8, true>(int4*)",
        "void deep_ep::internode::notify_dispatch<false, 2>(int const*)",
        "oneccl_reduce_base<float, 2, 16>",
    ] {
        let trace = with_late_rank(|rank, stay| rank.kernel(name, stay));
        assert_eq!((waiting(&trace), blamed(&trace)), (vec![4200, 4200, 0], vec![2]), "{name}");
    }
}

#[test]
fn an_operator_shows_that_its_kernel_is_a_collective() {
    for operator in ["acme::all_gather_into", "record_param_comms"] {
        let trace = with_late_rank(|rank, stay| rank.operator(operator, "acme::ring<4>(float*)", stay));
        assert_eq!(waiting(&trace), [4200, 4200, 0], "{operator}");
        assert_eq!(micros(&result("breakdown", trace.path()), "communication_ns"), [4560, 4560, 360]);
    }
}

#[test]
fn a_kernel_that_only_prepares_a_collective_stays_work() {
    let trace = with_late_rank(|rank, [start, end]| {
        rank.span("cpu_op", "acme::all_reduce", 1, [start - 7, start + 20], json!({}));
        rank.kernel("flatten", [start, start + 20]);
        rank.kernel(ALL_REDUCE, [start + 20, end]);
    });
    assert_eq!(named(&result("profile", trace.path())["regions"], "flatten")["kind"], "work");
}

#[test]
fn an_unknown_kernel_that_ends_together_is_suspect_until_the_user_names_it() {
    let trace = with_late_rank(|rank, stay| rank.kernel("acme::ring<4>(float*)", stay));
    let summary = result("summary", trace.path());
    assert_eq!(problem_kinds(&summary), ["suspect_kernel"]);
    assert!(blamed(&trace).iter().all(|&rank| rank == 2), "ranks that only wait are blamed");
    assert_eq!(micros(&result("breakdown", trace.path()), "compute_ns"), [1800, 1800, 6000]);
    assert_contains(&summary["problems"].to_string(), &["acme::ring"]);

    let waits = proftool!("waits", trace.path(), "--communication", "acme::r*<", "--format", "json").json();
    assert_eq!((micros(&waits, "collective_ns"), problem_kinds(&waits)), (vec![4200, 4200, 0], vec![]));
    let mistyped = proftool!("waits", trace.path(), "--communication", "rong", "--format", "json").json();
    assert_eq!(problem_kinds(&mistyped), ["suspect_kernel", "unused_pattern"]);
    let refusal = proftool!("waits", data("otf2/planted-imbalance"), "--communication", "ring").error();
    assert_contains(&refusal, &["only to Chrome JSON"]);
}

#[test]
fn calls_on_the_host_are_matched_unless_they_launch_the_collective() {
    let call = |rank: &mut Rank, stay| rank.span("collective_comm", "xccl::allgather", 1, stay, json!({}));
    assert_eq!(waiting(&with_late_rank(|rank, [start, end]| call(rank, [start, end - 10]))), [4200, 4200, 0]);
    let launching = with_late_rank(|rank, stay| {
        call(rank, [stay[0] - 8, stay[0] - 3]);
        rank.kernel("oneccl_allgather_pcie<float>", stay);
    });
    assert_eq!(waiting(&launching), [4200, 4200, 0]);
    assert_eq!(column(&result("comm", launching.path())["collectives"], "calls"), json!([18]));
}

/// Two groups of three that run at their own pace, where rank 4 is 900 µs late in each of 12 rounds.
fn interleaved_groups(listed: &[&[usize]], meet: impl Fn(&mut Rank, [u64; 2])) -> TempDir {
    let mut job = Job::new(6, listed);
    for _ in 0..12 {
        job.round(&[0, 2, 4], |rank| if rank == 4 { 1300 } else { 400 }, &meet);
        job.round(&[1, 3, 5], |_| 1730, &meet);
    }
    job.write()
}

#[test]
fn groups_that_no_event_names_are_found() {
    let listed: &[&[usize]] = &[&[0, 1, 2, 3, 4, 5], &[0, 2, 4], &[1, 3, 5], &[0, 1], &[2, 3], &[4, 5]];
    let gloo = |rank: &mut Rank, stay| rank.span("user_annotation", "gloo:all_reduce", 2, stay, json!({}));
    let traces = [
        interleaved_groups(listed, all_reduce),
        interleaved_groups(listed, gloo),
        interleaved_groups(&[], all_reduce),
    ];
    for trace in &traces {
        assert_eq!(waiting(trace), [10_800, 0, 10_800, 0, 0, 0]);
        assert_eq!(column(&result("comm", trace.path())["collectives"], "group_size"), json!([3, 3]));
    }
    assert_eq!(blamed(&traces[0]), [4]);
    assert_survives_conversion(traces[0].path(), &["waits"]);
}

#[test]
fn a_replayed_all_to_all_is_no_pipeline() {
    let listed: &[&[usize]] = &[&[0, 1, 2, 3, 4, 5], &[0, 2, 4], &[1, 3, 5]];
    let trace =
        interleaved_groups(listed, |rank, stay| rank.kernel("ncclDevKernel_SendRecv(ncclDevComm*)", stay));
    assert_eq!((waiting(&trace), blamed(&trace)), (vec![10_800, 0, 10_800, 0, 0, 0], vec![4]));
}

#[test]
fn one_kernel_may_serve_two_groups_in_turn() {
    let mut job = Job::new(4, &[&[0, 1, 2, 3], &[0, 1], &[2, 3]]);
    for _ in 0..8 {
        job.round(&[0, 1], |rank| [200, 500][rank], all_reduce);
        job.round(&[2, 3], |_| 900, all_reduce);
        job.round(&[0, 1, 2, 3], |_| 250, all_reduce);
    }
    assert_eq!(waiting(&job.write()), [8 * (300 + 400), 8 * 400, 0, 0]);
}

#[test]
fn collectives_that_fit_no_group_blame_no_one() {
    let mut job = Job::new(4, &[&[0, 1, 2, 3], &[0, 1], &[2, 3]]);
    for rank in 0..4 {
        (0..10).for_each(|_| job.round(&[rank], |rank| [500, 830, 1270, 1910][rank], all_reduce));
    }
    let trace = job.write();
    assert_eq!((checked(trace.path()), blamed(&trace)), (vec!["ambiguous_group".into()], vec![]));
    assert_eq!(column(&result("comm", trace.path())["collectives"], "calls"), json!([10, 10, 10, 10]));
}

/// Twenty rounds of uneven length, in each of which rank 0 is 500 µs late. It also gives their ends.
fn uneven_rounds(groups: &[&[usize]]) -> (Job, Vec<u64>) {
    let mut job = Job::new(4, groups);
    let ends = (0..20).map(|round| {
        job.round(
            &[0, 1, 2, 3],
            |rank| 800 + round * round * 37 % 900 + if rank == 0 { 500 } else { 0 },
            all_reduce,
        );
        job.now[0]
    });
    let ends = ends.collect();
    (job, ends)
}

#[test]
fn captures_that_begin_rounds_apart_are_lined_up() {
    for groups in [&[][..], &[&[0, 1, 2, 3][..], &[0, 1], &[2, 3]]] {
        let (mut job, ends) = uneven_rounds(groups);
        job.retime(1, |ts| (ts >= ends[2] - 6).then_some(ts));
        job.retime(3, |ts| (ts >= ends[0] - 6).then_some(ts));
        let waits = result("waits", job.write().path());
        assert!(!problem_kinds(&waits).iter().any(|kind| *kind != "unmatched_collectives"), "{waits}");
        assert_eq!(micros(&waits, "collective_ns")[1], 17 * 500);
    }
}

#[test]
fn a_wrong_clock_is_not_taken_for_a_late_capture_or_for_two_groups() {
    for groups in [&[][..], &[&[0, 1, 2, 3][..], &[0, 1], &[2, 3]]] {
        let (mut job, ends) = uneven_rounds(groups);
        (2..4).for_each(|rank| job.retime(rank, |ts| Some(ts + ends[3] - ends[0])));
        let waits = result("waits", job.write().path());
        assert_eq!((problem_kinds(&waits), &waits["matched_collectives"]), (vec!["clock_skew"], &json!(20)));
    }
}

/// Ranks 1, 3 and 5 are a pipeline, as are 0, 2 and 4. The middle stage receives and sends in one batch.
fn pipelines(peer: impl Fn(&[usize], usize) -> usize) -> Job {
    let mut job = Job::new(6, &[&[0, 1, 2, 3, 4, 5], &[0, 2, 4], &[1, 3, 5]]);
    for (rank, round) in (0..6).flat_map(|rank| (0..5).map(move |round| (rank, round))) {
        let (group, stage, begin) = (&job.groups[1 + rank % 2], rank / 2, 7000 + 1000 * round);
        let arrival = begin + [940, 400, 400][stage];
        let events = &mut job.ranks[rank];
        events.kernel("attend", [begin, arrival]);
        let receive = stage.checked_sub(1).map(|from| ("recv", "Src Rank", from));
        let send = (stage < 2).then_some(("send", "Dst Rank", stage + 1));
        for (start, (name, key, place)) in (arrival - 30..).step_by(5).zip(receive.into_iter().chain(send)) {
            let args = json!({
                "Collective name": name, "In msg nelems": 300, "dtype": "Float", key: peer(group, place),
                "Process Group Name": (1 + rank % 2).to_string(), "Process Group Ranks": format!("{group:?}"),
            });
            events.span("cpu_op", "record_param_comms", 1, [start, start + 4], args);
        }
        events.span("user_annotation", "nccl:coalesced", 1, [arrival - 8, arrival - 2], json!({}));
        events.kernel("ncclDevKernel_SendRecv(ncclDevComm*)", [arrival, begin + 1000]);
    }
    job
}

#[test]
fn batched_sends_have_their_peers() {
    for job in [pipelines(|group, place| group[place]), pipelines(|_, place| place)] {
        let trace = job.write();
        let links = &result("comm", trace.path())["links"];
        let expected = json!([[0, 1, 2, 3], [2, 3, 4, 5], [6000, 6000, 6000, 6000]]);
        assert_eq!(json!(["from", "to", "bytes"].map(|key| column(links, key))), expected);
        assert_eq!(micros(&result("waits", trace.path()), "late_sender_ns"), [0, 0, 2700, 2700, 0, 0]);
        assert!(blamed(&trace).is_empty());
        assert_survives_conversion(trace.path(), &["waits", "comm"]);
    }
}

#[test]
fn messages_are_lined_up_when_a_capture_begins_late() {
    let mut job = pipelines(|group, place| group[place]);
    job.retime(0, |ts| (ts >= 8994).then_some(ts));
    let waits = result("waits", job.write().path());
    assert_eq!(
        (problem_kinds(&waits), micros(&waits, "late_sender_ns")[2]),
        (vec!["unmatched_messages"], 3 * 540)
    );
}

#[test]
fn all_threads_of_a_rank_count_once() {
    let mut job = Job::new(1, &[]);
    job.ranks[0].span("cpu_op", "aten::mm", 1, [100, 1100], json!({}));
    for (thread, stay) in [(2, [200, 500]), (3, [400, 600]), (4, [800, 900])] {
        job.ranks[0].span("user_annotation", "gloo:all_gather", thread, stay, json!({}));
    }
    let breakdown = result("breakdown", job.write().path());
    assert_eq!(["communication_ns", "span_ns"].map(|field| micros(&breakdown, field)[0]), [500, 1000]);
}

#[test]
fn xla_has_collectives_copies_and_launches_named_as_their_kernels() {
    let span = |name, pid, ts, dur, args| json!({"ph": "X", "name": name, "pid": pid, "tid": 1, "ts": ts, "dur": dur, "args": args});
    let events = json!([
        {"ph": "M", "name": "process_name", "pid": 9, "args": {"name": "/host:CPU"}},
        {"ph": "M", "name": "process_name", "pid": 2, "args": {"name": "/device:GPU:3"}},
        {"ph": "M", "name": "thread_name", "pid": 2, "tid": 1, "args": {"name": "Stream #14(Compute)"}},
        span("cutlass_fusion_7", 9, 1, 2, json!({"correlation_id": "1"})),
        span("MemcpyD2D", 9, 4, 2, json!({"correlation_id": "2"})),
        span("cutlass_fusion_7", 2, 10, 400, json!({"correlation_id": "1"})),
        span("MemcpyD2D", 2, 410, 30, json!({"correlation_id": "2"})),
        span("CopyHostToDevice", 2, 440, 20, json!({})),
        span("reduce-scatter.4", 2, 460, 100, json!({})),
        span("psum.2", 2, 560, 7, json!({"hlo_category": "all-reduce"})),
        span("reduce.9", 2, 567, 3, json!({"hlo_category": "reduce"})),
    ]);
    let breakdown = run_on("breakdown", events.to_string()).json();
    let times =
        ["compute_ns", "memory_ns", "communication_ns", "idle_ns"].map(|field| micros(&breakdown, field)[0]);
    assert_eq!(times, [403, 50, 107, 0]);
}
