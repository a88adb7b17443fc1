//! Recording a real model's statistics, beside msprobe.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use proftool_bench::{Target, output, report, report_speedup};

fn main() -> Result<()> {
    let (crate_folder, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let seconds = |recorder: &str| -> Result<f64> {
        let mut python = Command::new("python3");
        python.arg(crate_folder.join("src/bin/record/recording_costs.py")).arg(recorder).current_dir(&folder);
        let printed = output(&mut python)
            .context("this needs `pip install torch transformers mindstudio-probe ./crates/python`")?;
        Ok(printed.lines().last().unwrap_or_default().parse()?)
    };
    let (plain, ours, theirs) = (seconds("none")?, seconds("proftool")?, seconds("msprobe")?);
    println!("Recording: a forward and a backward pass of distilgpt2, on the CPU");
    report_speedup("statistics of every operator, to msprobe's", ours, theirs, Target::AtLeast(1.0));
    report("  over the step with no recording", ours / plain, "x", Target::None, "");
    Ok(())
}
