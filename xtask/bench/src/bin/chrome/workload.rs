//! A Kineto trace of a training loop, with the spelling, order and mix of events that PyTorch 2.4 writes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

const LAYERS_PER_STEP: u64 = 400;
/// Every so many layers, the kernel is an all-reduce.
const LAYERS_PER_COLLECTIVE: u64 = 40;
const LAYER_NS: u64 = 100_000;
const ORIGIN_NS: u64 = 4_458_676_416_788_066;
/// What a step takes in the file, near enough to choose the number of steps.
const STEP_BYTES: u64 = 900_000;
const PID: u64 = 2_910_249;
const OPERATORS: [&str; 6] = ["addmm", "convolution", "native_layer_norm", "gelu", "add_", "_softmax"];

/// What was written.
pub(crate) struct Planted {
    pub(crate) bytes: u64,
    pub(crate) compute_ns: u64,
    pub(crate) communication_ns: u64,
}

/// Writes about `bytes` for one of `ranks`.
pub(crate) fn write(path: &Path, bytes: u64, rank: u32, ranks: u32) -> io::Result<Planted> {
    let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
    let layers = 0..bytes.div_ceil(STEP_BYTES) * LAYERS_PER_STEP;
    writeln!(
        out,
        r#"{{
  "schemaVersion": 1,
  "distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {ranks}}},
  "traceEvents": ["#
    )?;
    layers.clone().try_for_each(|layer| write_operators(&mut out, layer))?;
    layers.clone().try_for_each(|layer| write_launch(&mut out, layer, ranks))?;
    writeln!(
        out,
        r#"  {{
    "name": "process_name", "ph": "M", "ts": {}, "pid": {PID}, "tid": 0,
    "args": {{
      "name": "python3"
    }}
  }}
  ],
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1711964646000000000
}}"#,
        microseconds(ORIGIN_NS)
    )?;
    let time = |of_collectives| {
        layers.clone().filter(|&it| is_collective(it) == of_collectives).map(kernel_ns).sum()
    };
    Ok(Planted {
        bytes: out.into_inner()?.metadata()?.len(),
        compute_ns: time(false),
        communication_ns: time(true),
    })
}

fn is_collective(layer: u64) -> bool {
    (layer + 1).is_multiple_of(LAYERS_PER_COLLECTIVE)
}

/// A number below `bound` that varies from layer to layer without a pattern.
fn noise(layer: u64, bound: u64) -> u64 {
    ((layer + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
        >> 32)
        % bound
}

fn kernel_ns(layer: u64) -> u64 {
    2_000 + noise(layer, 60_000)
}

fn start_ns(layer: u64) -> u64 {
    ORIGIN_NS + layer * LAYER_NS + 1_000 + noise(layer, 9_000)
}

fn microseconds(ns: u64) -> String {
    format!("{}.{:03}", ns / 1000, ns % 1000)
}

fn write_span(
    out: &mut impl Write,
    [category, name]: [&str; 2],
    [pid, tid, start, ns]: [u64; 4],
    args: &str,
) -> io::Result<()> {
    let [ts, dur] = [start, ns].map(microseconds);
    writeln!(
        out,
        r#"  {{
    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {ts}, "dur": {dur},
    "args": {{
      {args}
    }}
  }},"#
    )
}

fn write_flow(out: &mut impl Write, phase: char, id: u64, [pid, tid, time]: [u64; 3]) -> io::Result<()> {
    let (ts, binding) = (microseconds(time), if phase == 'f' { r#", "bp": "e""# } else { "" });
    writeln!(
        out,
        r#"  {{
    "ph": "{phase}", "id": {id}, "pid": {pid}, "tid": {tid}, "ts": {ts},
    "cat": "ac2g", "name": "ac2g"{binding}
  }},"#
    )
}

/// The second half of a step is the backward pass, on a thread of its own.
fn thread(layer: u64) -> u64 {
    PID + u64::from(layer % LAYERS_PER_STEP >= LAYERS_PER_STEP / 2)
}

fn write_operators(out: &mut impl Write, layer: u64) -> io::Result<()> {
    let args = |id: u64| {
        format!(
            r#""External id": {id},"Record function id": {id}, "Sequence number": {layer}, "Ev Idx": {id}"#
        )
    };
    if layer.is_multiple_of(LAYERS_PER_STEP) {
        let name = format!("ProfilerStep#{}", layer / LAYERS_PER_STEP);
        let place = [PID, PID, ORIGIN_NS + layer * LAYER_NS, LAYERS_PER_STEP * LAYER_NS];
        write_span(out, ["user_annotation", &name], place, &args(4 * layer + 1))?;
    }
    let operator = format!("aten::{}", OPERATORS[noise(layer, 6) as usize]);
    let calls = [("aten::linear", 0, 80_000), ("aten::empty", 1_000, 2_000), (&operator, 10_000, 50_000)];
    (4 * layer + 2..).zip(calls).try_for_each(|(id, (name, after, ns))| {
        let place = [PID, thread(layer), start_ns(layer) + after, ns + noise(id, 5_000)];
        write_span(out, ["cpu_op", name], place, &args(id))
    })
}

fn write_launch(out: &mut impl Write, layer: u64, ranks: u32) -> io::Result<()> {
    let (id, tid, start, external) = (2 * layer + 2, thread(layer), start_ns(layer), 4 * layer + 4);
    let call = |id| format!(r#""External id": {external},{}"cbid": 211, "correlation": {id}"#, "\n      ");
    write_span(
        out,
        ["cuda_runtime", "cudaStreamIsCapturing"],
        [PID, tid, start + 11_000, 400],
        &call(id - 1),
    )?;
    write_flow(out, 'f', id - 1, [PID, tid, start + 11_000])?;

    let (mut stream, mut extra) = (7, String::new());
    let mut name = format!(
        "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>, at::detail::Array<char*, 3> >(int, \
         at::native::Functor<float>, at::detail::Array<char*, 3>)",
        noise(layer, 60)
    );
    if is_collective(layer) {
        (stream, name) =
            (40, "ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*, unsigned long, ncclWork*)".into());
        extra = format!(
            r#", "Collective name": "allreduce", "In msg nelems": 6637568, "dtype": "Float", "Process Group Name": "0", "Process Group Ranks": "{:?}""#,
            Vec::from_iter(0..ranks)
        );
    }
    let args = format!(
        r#""External id": {external}, "queued": 0, "device": 0, "context": 1, "stream": {stream}, "correlation": {id}, "registers per thread": 40, "shared memory": 400, "blocks per SM": 18.962963, "warps per SM": 18.962963, "grid": [2048, 1, 1], "block": [32, 1, 1], "est. achieved occupancy %": 30{extra}"#
    );
    write_span(out, ["kernel", &name], [0, stream, start + 25_000, kernel_ns(layer)], &args)?;
    write_flow(out, 'f', id, [0, stream, start + 25_000])?;
    write_span(
        out,
        ["cuda_runtime", "cudaLaunchKernel"],
        [PID, tid, start + 15_000, 4_000 + noise(id, 9_000)],
        &call(id),
    )?;
    write_flow(out, 's', id, [PID, tid, start + 15_000])
}
