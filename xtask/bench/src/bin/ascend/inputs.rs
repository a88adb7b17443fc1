//! Logs and traces of any size, in the shape of real ones.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

const SLICE_BYTES: usize = 2 << 20;
const OPERATORS: u64 = 40;
const STEP_US: u64 = 400_000;
const FIRST_US: u64 = 616_881_060_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    OneStamp,
    TwoStamps,
    Binary,
}

/// A number below `bound` that looks random.
fn scatter(seed: u64, bound: u64) -> u64 {
    (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) % bound
}

/// Writes a log of at least `size` bytes in slices, and gives its bytes and its tasks.
pub(crate) fn aicpu(folder: &Path, dialect: Dialect, size: u64) -> Result<(u64, u64)> {
    let (mut pending, mut slices, mut tasks) = (Vec::new(), 0, 0);
    let slice = |number| folder.join(format!("DATA_PREPROCESS.dev.AICPU.0.slice_{number}"));
    while ((slices * SLICE_BYTES + pending.len()) as u64) < size {
        aicpu_task(&mut pending, dialect, tasks)?;
        tasks += 1;
        if pending.len() > SLICE_BYTES {
            fs::write(slice(slices), &pending[..SLICE_BYTES])?;
            pending.drain(..SLICE_BYTES);
            slices += 1;
        }
    }
    fs::write(slice(slices), &pending)?;
    Ok(((slices * SLICE_BYTES + pending.len()) as u64, tasks))
}

fn aicpu_task(out: &mut Vec<u8>, dialect: Dialect, index: u64) -> Result<()> {
    let (start, dispatch) = (2_298_200_409 + 9_000 * index, 20 + scatter(index, 300));
    let end = start + 30 + scatter(index + 1, 4_000);
    let (total, ticks) = (end - start + dispatch + 150, |us| 100 * us + scatter(us, 100));
    if dialect == Dialect::Binary {
        let head = [0x5a5a, 60, 22, (index % 50) as u16].map(u16::to_le_bytes);
        let stamps = [start, ticks(start), 0, 0, 0, end, ticks(end), 3, 0, 0, 0, 0].map(u64::to_le_bytes);
        let times = [2, dispatch as u32, total as u32, 0, 0, 0].map(u32::to_le_bytes);
        out.extend([head.as_flattened(), stamps.as_flattened(), times.as_flattened()].concat());
        return Ok(());
    }
    let stamp =
        |us: u64| if dialect == Dialect::OneStamp { us.to_string() } else { format!("{us} {}", ticks(us)) };
    let (first, last, tick) = (stamp(start), stamp(end), ticks(start));
    match index % 3 {
        0 => write!(out, "[{start}] Node:GetNext, Run start:{first}, Run end:{last}\0")?,
        kind => write!(
            out,
            "[{start}] Node:Default/network/{}-op{}, Run start:{first}, compute start:{start}, \
             memcpy start:{end}, memcpy end:{end},Run end:{last}\0",
            if kind == 1 { "Gather" } else { "DropoutGenMask" },
            index % 200
        )?,
    }
    Ok(write!(
        out,
        "Thread[ 1] process device[0]:aicpu[ 0] task end, tickDrvTopHalf={tick},tickDrvBottomHalf={tick}, \
         tickBeforeRun={tick},tickAfterRun={tick}, dispatchTime={dispatch} us, totalTime={total} us.\0"
    )?)
}

/// Writes at least `size` bytes of runs, and their step trace to `out`. Gives the bytes and the steps.
pub(crate) fn hccl(folder: &Path, out: &Path, is_indented: bool, size: u64) -> Result<(u64, u64)> {
    let operator = |index| folder.join(format!("allReduce_{index}_1"));
    (0..OPERATORS).try_for_each(|index| fs::create_dir(operator(index)))?;
    let (mut table, mut bytes, mut steps) = (String::from("step_num,start_point,end_point\n"), 0, 0);
    while bytes < size {
        let start = FIRST_US + steps * STEP_US;
        steps += 1;
        table += &format!("{steps},{},{}\n", 100 * start, 100 * (start + STEP_US));
        for index in 0..OPERATORS {
            let text = hccl_run(start + index * STEP_US / OPERATORS, is_indented);
            bytes += text.len() as u64;
            fs::write(operator(index).join(format!("iter{steps}.trace")), text)?;
        }
    }
    fs::write(out.join("step_trace_raw_0_detail_time.csv"), table)?;
    Ok((bytes, steps))
}

/// Three threads, each of which reduces with a neighbour and sends to another server.
fn hccl_run(start_us: u64, is_indented: bool) -> String {
    let indent = |depth: usize| if is_indented { format!("\n{:1$}", "", 4 * depth) } else { String::new() };
    let [top, item, field, argument] = [1, 2, 3, 4].map(indent);
    let (mut events, mut time) = (Vec::new(), 100 * start_us);
    for thread in 0..3 {
        let tasks = [
            ("Notify Record", 0, thread + 1, "SDMA", "null"),
            ("Notify Wait", thread + 1, 0, "LOCAL", "null"),
            ("Reduce Inline", thread + 1, 0, "SDMA", "1114112"),
            ("Memcpy", u32::MAX, 0, "SDMA", "\"0x110000\""),
            ("RDMASend", 0, 8, "RDMA", "1114112"),
            ("RDMASend", 0, 8, "RDMA", "4"),
            ("Notify Wait", 8, 0, "LOCAL", "null"),
        ];
        for (id, (kind, from, to, transport, size)) in tasks.into_iter().enumerate() {
            let ticks = 1 + scatter(time, 20_000);
            let (start, duration) = (time as f64 / 100.0, ticks as f64 / 100.0);
            time += ticks;
            let arguments = format!(
                r#""notify id": "0x0000000100000090"|"duration estimated": {duration}|"stage": "0"|"step": "0"|"bandwidth": "NULL"|"stream id": 24|"task id": {id}|"task type": "{kind}"|"src rank": {from}|"dst rank": {to}|"transport type": "{transport}"|"size": {size}"#
            );
            let fields = format!(
                r#""tid": {thread}|"pid": "0"|"ts": {start}|"dur": {duration}|"ph": "X"|"name": "{kind}"|"args": "#
            );
            let [fields, arguments] = [(fields, &field), (arguments, &argument)]
                .map(|(text, gap)| text.replace('|', &format!(",{gap}")));
            events.push(format!("{item}{{{field}{fields}{{{argument}{arguments}{field}}}{item}}}"));
        }
    }
    format!(
        r#"{{{top}"device id": "0",{top}"iteration": 1,{top}"traceEvents": [{}{top}]}}"#,
        events.join(",")
    )
}
