//! An export of Nsight Systems, with a process for each device.

use std::path::Path;

use rusqlite::{Connection, Result, params};

use super::{Launched, Training};

/// It is in each place where a real export has the job's environment.
pub const SECRET: &str = "hunter2-token";
/// The distinct names of compute kernels, which are `gemm_0` and so on.
const NAMES: i64 = 50;
const EPOCH_NS: i64 = 1_700_000_000_000_000_000;
/// The ids of strings. Those of the compute kernels follow.
const LAUNCH: i64 = 1;
const ALL_REDUCE: i64 = 2;
const FIRST_KERNEL: i64 = 10;

const SCHEMA: &str = "
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
    CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
    CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
    CREATE TABLE ANALYSIS_DETAILS (duration);
    CREATE TABLE META_DATA_CAPTURE (name, value);
    CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, textId, jsonText);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid, correlationId, nameId, returnValue, callchainId);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
        start, end, deviceId, contextId, streamId, correlationId, globalPid, demangledName, shortName,
        registersPerThread, gridX, gridY, gridZ, blockX, blockY, blockZ
    );
    INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL');";

/// Writes the file of one of a run's hosts. Each capture starts a millisecond before that of the host before it.
pub fn write(path: &Path, training: &Training, host: i64) -> Result<()> {
    let mut file = Connection::open(path)?;
    file.execute_batch("PRAGMA page_size = 512; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")?;
    if training.steps > 1000 {
        file.execute_batch("PRAGMA page_size = 4096; VACUUM;")?;
    }
    let rows = file.transaction()?;
    let zero = (1 + host) * 1_000_000;
    rows.execute_batch(&format!(
        "{SCHEMA}
        INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES ({});
        INSERT INTO ANALYSIS_DETAILS VALUES ({});
        INSERT INTO StringIds VALUES (3, 'TOKEN={SECRET}');
        INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'node{host}'), ('DeviceEnvironment', 'TOKEN={SECRET}');
        INSERT INTO META_DATA_CAPTURE VALUES
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=\"{SECRET}\"'), ('PROCESS_0:ENVIRONMENT_VARIABLE', 'RANK=\"{SECRET}\"'),
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'SLURM_PROCID=\"{host}\"'), ('PROCESS_0:ARGUMENT_0', '--key={SECRET}');",
        EPOCH_NS - zero,
        zero + training.steps * training.step_ns(),
    ))?;
    for name in 0..NAMES.min(training.kernels) {
        rows.execute(
            "INSERT INTO StringIds VALUES (?, ?)",
            params![FIRST_KERNEL + name, format!("gemm_{name}")],
        )?;
    }
    for device in 0..training.devices {
        // The processes' ids run against their devices.
        let process = (1 << 48) | (900 - device) << 24;
        let thread = process | (900 - device);
        let mut range = rows.prepare("INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, ?, ?, NULL, NULL)")?;
        for ([start, end], step) in training.step_times().zip(7..) {
            range.execute(params![zero + start, zero + end, format!("iteration {step}"), thread])?;
            let operator = format!("aten::mm, seq = {step}, op_id = {}", 3 * step);
            range.execute(params![
                zero + start + 50,
                zero + start + training.kernels * super::LAUNCH_NS,
                operator,
                thread
            ])?;
        }
        let mut call =
            rows.prepare("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, 0, ?, ?, ?, 0, NULL)")?;
        let mut run = rows.prepare(
            "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?1, ?2, ?3, 1, 7, ?4, ?5, ?6, ?6, 32, 128, 1, 1, 256, 1, 1)",
        )?;
        for Launched { id, launch, kernel, position } in training.work(host * training.devices + device) {
            call.execute([zero + launch[0], zero + launch[1], thread, id, LAUNCH])?;
            let name = position.map_or(ALL_REDUCE, |at| FIRST_KERNEL + at % NAMES);
            run.execute([zero + kernel[0], zero + kernel[1], device, id, process, name])?;
        }
    }
    rows.commit()
}

/// Runs SQL on an export.
pub fn change(path: &Path, statements: &str) -> Result<()> {
    Connection::open(path)?.execute_batch(statements)
}
