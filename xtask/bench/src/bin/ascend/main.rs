//! The AICPU and HCCL tables, beside the rates of MindSpore's and MindInsight's Python.
//!
//! Arguments choose parts by name and sizes in MB, as in `ascend hccl 50`.

mod inputs;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use proftool_bench::{ROUNDS, Target, peak_mib, proftool, race, report, wall_seconds};

use inputs::Dialect;

const SIZES_MB: [u64; 2] = [50, 500];
/// The name that the HCCL table must have, which serves for the others too.
const TABLE: &str = "hccl_raw_0.csv";

#[derive(Clone, Copy)]
enum Input {
    Aicpu(Dialect),
    Hccl { is_indented: bool },
}

/// Each part, with the MB a second that upstream reads of it. Its parsers are in no current release.
const PARTS: [(&str, Input, f64); 5] = [
    ("aicpu text, one stamp", Input::Aicpu(Dialect::OneStamp), 35.0),
    ("aicpu text, two stamps", Input::Aicpu(Dialect::TwoStamps), 35.0),
    ("aicpu binary", Input::Aicpu(Dialect::Binary), 16.0),
    ("hccl", Input::Hccl { is_indented: true }, 50.0),
    ("hccl, without indentation", Input::Hccl { is_indented: false }, 50.0),
];

fn main() -> Result<()> {
    let (sizes, words): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.parse::<u64>().is_ok());
    let sizes = if sizes.is_empty() {
        SIZES_MB.into()
    } else {
        sizes.iter().flat_map(|size| size.parse()).collect::<Vec<_>>()
    };
    for (name, input, upstream_rate) in PARTS {
        for &megabytes in sizes.iter().filter(|_| words.iter().all(|word| name.contains(word))) {
            let scratch = tempfile::tempdir()?;
            let (mut command, bytes, lines) = prepare(input, scratch.path(), megabytes * 1_000_000)?;
            // Otherwise the kernel writes the input back while it is being read.
            proftool_bench::output(Command::new("sync").arg("--file-system").arg(scratch.path()))?;
            let table = scratch.path().join("out").join(TABLE);
            let [seconds] = race(
                ROUNDS,
                [&mut || {
                    let _ = std::fs::remove_file(&table);
                    wall_seconds(&mut command)
                }],
            )?;
            let written = std::fs::read(&table)?.iter().filter(|&&byte| byte == b'\n').count() as u64;
            ensure!(written == lines, "{name}: the table has {written} lines, and should have {lines}");

            let (what, rate) = (format!("{name}, {megabytes} MB"), bytes as f64 / 1e6 / seconds);
            let detail = format!("{rate:.0} MB/s against {upstream_rate} MB/s");
            report(&what, rate / upstream_rate, "x", Target::AtLeast(10.0), &detail);
            report("  peak memory", peak_mib(&command)?, "MiB", Target::AtMost(128.0), "");
        }
    }
    Ok(())
}

/// Writes an input, and gives the command for it, its size and the lines of its table.
fn prepare(input: Input, scratch: &Path, size: u64) -> Result<(Command, u64, u64)> {
    let (folder, out, mut command) = (scratch.join("in"), scratch.join("out"), proftool()?);
    [&folder, &out].into_iter().try_for_each(std::fs::create_dir)?;
    let (bytes, lines) = match input {
        Input::Aicpu(dialect) => {
            command.args(["ascend", "aicpu"]).arg(&folder).arg("-o").arg(out.join(TABLE));
            let (bytes, tasks) = inputs::aicpu(&folder, dialect, size)?;
            (bytes, tasks + if dialect == Dialect::OneStamp { 3 } else { 2 })
        }
        Input::Hccl { is_indented } => {
            command.args(["ascend", "hccl", "--rank", "0"]).arg(&folder).arg("-o").arg(&out);
            let (bytes, steps) = inputs::hccl(&folder, &out, is_indented, size)?;
            (bytes, steps + 2)
        }
    };
    Ok((command, bytes, lines))
}
