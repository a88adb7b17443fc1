//! Runs with planted faults and hostile names, for the tests of the page with and without a browser.

use std::fs;
use std::path::{Path, PathBuf};

use proftool_otf2::{CommRef, Event, WriteOptions};
use proftool_tensor::{Config, Dumper, TensorView};
use proftool_tests::copy_tree;
use serde_json::{Value, json};

/// It would run a script if it were taken for markup, in JSON, in a comment or in an attribute.
pub(crate) const HOSTILE: &str = "</script><!--'\"><img src=x onerror=alert(1)>";

/// Two ranks and five steps of 1 ms, of which step 3 takes 4 ms. In each, rank 1's kernel takes 600 µs and
/// rank 0's 200 µs, and an all-reduce follows. The kernel, its stream and its caller have the hostile name.
pub(crate) fn kineto(folder: &Path) -> PathBuf {
    let run = folder.join("kineto");
    fs::create_dir(&run).unwrap();
    for (rank, kernel_us) in [(0, 200), (1, 600)] {
        let stream_name =
            json!({"ph": "M", "name": "thread_name", "pid": 0, "tid": 7, "args": {"name": HOSTILE}});
        let mut events = vec![stream_name];
        for (step, start, length) in
            [(1, 0, 1000), (2, 1000, 1000), (3, 2000, 4000), (4, 6000, 1000), (5, 7000, 1000)]
        {
            let mut add = |category: &str, name: &str, at: u32, length: u32, id: u32| {
                let (pid, tid) = if category == "kernel" { (0, 7) } else { (100, 100) };
                let args = json!({"correlation": 10 * step + id});
                let ts = 1_000_000 + start + at;
                events.push(json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": length, "args": args}));
            };
            add("user_annotation", &format!("ProfilerStep#{step}"), 0, length, 0);
            add("cpu_op", &format!("op {HOSTILE}"), 10, 60, 0);
            add("cuda_runtime", "cudaLaunchKernel", 20, 10, 1);
            add("cuda_runtime", "cudaLaunchKernel", 40, 10, 2);
            add("kernel", HOSTILE, 100, kernel_us, 1);
            add("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 100 + kernel_us, 700 - kernel_us, 2);
        }
        let trace = json!({"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events});
        fs::write(run.join(format!("rank{rank}.json")), trace.to_string()).unwrap();
    }
    run
}

pub(crate) const TRAINING_STEPS: u32 = 6;

/// A job with modules, frames, shapes and allocations. In each step a product takes 400 µs, and `extra_us` more on
/// rank 1, before an all-reduce. 1 MiB is there at first, and each step keeps 1 MiB and borrows 8.
pub(crate) fn training(folder: &Path, ranks: u32, extra_us: u32) -> PathBuf {
    let (run, length) = (folder.join(format!("training-{ranks}-{extra_us}")), 600 + extra_us);
    fs::create_dir(&run).unwrap();
    for rank in 0..ranks {
        let (mut events, kernel_us) = (Vec::new(), if rank == 1 { 400 + extra_us } else { 400 });
        for step in 0..TRAINING_STEPS {
            let start = 1_000_000 + step * length;
            let mut add = |category: &str, name: &str, at: u32, length: u32, args: Value| {
                let (pid, tid) = if category == "kernel" { (0, 7) } else { (100, 100) };
                let phase = if name == "[memory]" { "i" } else { "X" };
                events.push(json!({"ph": phase, "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start + at, "dur": length, "args": args}));
            };
            let [product, sum] = [1, 2].map(|id| json!({"correlation": 10 * step + id}));
            let shapes = json!({"Input Dims": [[64, 32], [32, 16]], "Input type": ["float", "float"]});
            add("user_annotation", &format!("ProfilerStep#{step}"), 0, length, json!({}));
            add("python_function", "train.py(12): forward", 2, 40, json!({}));
            add("python_function", "nn.Module: Linear_0", 4, 36, json!({}));
            add("cpu_op", "aten::mm", 6, 30, shapes);
            for (at, mib, total, address) in [(8, 1, 2, 1000 + step), (9, 8, 10, 1), (70, -8, 2, 1)] {
                let args = json!({"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": mib << 20, "Total Allocated": (step + total) << 20});
                add("cpu_instant_event", "[memory]", at, 0, args);
            }
            add("cuda_runtime", "cudaLaunchKernel", 20, 10, product.clone());
            add("cuda_runtime", "cudaLaunchKernel", 50, 10, sum.clone());
            add("kernel", "sgemm", 30, kernel_us, product);
            add(
                "kernel",
                "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                30 + kernel_us,
                length - 50 - kernel_us,
                sum,
            );
        }
        let trace = json!({"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": ranks}, "traceEvents": events});
        fs::write(run.join(format!("rank{rank}.json")), trace.to_string()).unwrap();
    }
    run
}

/// torch_npu's tables for two ranks. Rank 1's `MatMul` takes 800 µs and rank 0's 200 µs before each of three
/// all-reduces, and each sends the other 2 MB.
pub(crate) fn ascend(folder: &Path) -> PathBuf {
    let run = folder.join("ascend");
    for (rank, kernel_us) in [(0, 200), (1, 800)] {
        let home = run.join(format!("host_{rank}_ascend_pt"));
        let results = home.join("ASCEND_PROFILER_OUTPUT");
        fs::create_dir_all(&results).unwrap();
        let mut kernels = "Step Id,Stream ID,Name,Accelerator Core,Start Time(us),Duration(us)\n".to_string();
        for step in 1..=3 {
            let (start, rest_us) = (1_000_000 + 1000 * step, 900 - kernel_us);
            kernels += &format!("{step},2,MatMul,AI_CORE,{start},{kernel_us}\n");
            kernels += &format!(
                "{step},N/A,hcom_allReduce__097_{step}_1,COMMUNICATION,{},{rest_us}\n",
                start + kernel_us
            );
        }
        let link = json!({"Transport Type": "HCCS", "Transit Size(MB)": 2.0, "Transit Time(ms)": 0.1});
        let links = json!({format!("{rank}-{}", 1 - rank): link});
        let matrix = json!({"step1": {"collective": {"allreduce-total@5862276114690318097": links}}});
        let groups =
            json!({"parallel_group_info": {"group_name_5": {"group_name": "dp", "global_ranks": [0, 1]}}});
        fs::write(home.join(format!("profiler_info_{rank}.json")), "{}").unwrap();
        fs::write(home.join("profiler_metadata.json"), groups.to_string()).unwrap();
        fs::write(results.join("kernel_details.csv"), kernels).unwrap();
        fs::write(results.join("communication_matrix.json"), matrix.to_string()).unwrap();
    }
    run
}

/// The base and a new dump of five operators. They are equal in the first and close in the second; the third
/// differs, the fourth has an Inf and the fifth a NaN. The graph quotes the hostile text as their source code.
pub(crate) fn dumps(folder: &Path) -> [PathBuf; 2] {
    let outputs = [[1.0f32; 5], [1.0, 1.000_001, 1.5, f32::INFINITY, f32::NAN]];
    [("good", outputs[0]), ("bad", outputs[1])].map(|(name, outputs)| {
        let mut dumper = Dumper::new(Config::new(folder.join(name))).unwrap();
        for (op, output) in ["Add", "Mul", "Div", "Exp", "Sqrt"].into_iter().zip(outputs) {
            dumper.record(op, &[], &[TensorView::new(&[output, 0.0], &[2])]).unwrap();
        }
        dumper.finish().unwrap();
        let graphs = folder.join(name).join("rank_0/graphs").read_dir().unwrap().flatten();
        for graph in graphs.map(|file| file.path()).filter(|file| file.extension().unwrap() == "ir") {
            let text = fs::read_to_string(&graph).unwrap();
            fs::write(graph, text.replace("dumper.record", HOSTILE)).unwrap();
        }
        folder.join(name)
    })
}

/// A copy of one of those dumps, with the other as its iteration 1.
pub(crate) fn with_second_iteration(first: &Path, second: &Path) -> PathBuf {
    let both = first.with_file_name("both");
    copy_tree(first, &both);
    copy_tree(&second.join("rank_0/Net/0/0"), &both.join("rank_0/Net/0/1"));
    both
}

/// A base and a new safetensors file, whose one tensor has the hostile name and differs.
pub(crate) fn archives(folder: &Path) -> [PathBuf; 2] {
    let header = json!({HOSTILE: {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).to_string();
    [("good.safetensors", 1.0f32), ("bad.safetensors", 2.0)].map(|(name, value)| {
        let bytes = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &value.to_le_bytes()].concat();
        fs::write(folder.join(name), bytes).unwrap();
        folder.join(name)
    })
}

/// More calls and call paths than a page holds. Each rank runs `calls` calls of 1 µs, each of one of 300
/// regions inside one of 300 others, and sends 8 bytes to the next rank. Then `late` runs for as long again.
pub(crate) fn crowded(folder: &Path, ranks: u32, calls: u64) -> PathBuf {
    let run = folder.join("crowded");
    let mut archive = WriteOptions::new().create(run.join("traces.otf2")).unwrap();
    let regions: Vec<_> = (0..300).map(|at| archive.region(&format!("region_{at}")).unwrap()).collect();
    let late = archive.region("late").unwrap();
    let mut locations = Vec::new();
    for rank in 0..ranks {
        let process = archive.process("rank").unwrap();
        let mut thread = archive.thread("main", process).unwrap();
        for call in 0..calls {
            let [outer, inner] = [call / 300 % 300, call % 300].map(|at| regions[at as usize]);
            thread.enter(1000 * call, outer).unwrap();
            thread.enter(1000 * call, inner).unwrap();
            thread.leave(1000 * (call + 1), inner).unwrap();
            thread.leave(1000 * (call + 1), outer).unwrap();
        }
        thread.enter(1000 * calls, late).unwrap();
        let send = Event::MpiSend { receiver: (rank + 1) % ranks, comm: CommRef(0), tag: 0, length: 8 };
        thread.write(1000 * calls, send).unwrap();
        thread.leave(2000 * calls, late).unwrap();
        locations.push(thread.location());
        thread.finish().unwrap();
    }
    archive.mpi_world(locations).unwrap();
    archive.finish().unwrap();
    run
}
