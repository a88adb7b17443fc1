//! Diagnosing a hang from the Flight Recorder's dumps, beside `pickle.load` only reading them.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use proftool_bench::{Target, output, peak_mib, proftool, race, report, report_speedup, wall_seconds};

const RANKS: u32 = 4_096;
const STUCK_RANK: u32 = 1_234;

fn python(action: &str, folder: &Path) -> Result<String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin/hangs/pickle_peer.py");
    output(
        Command::new("python3")
            .arg(script)
            .arg(action)
            .arg(folder)
            .args([RANKS, STUCK_RANK].map(|it| it.to_string())),
    )
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    python("write", folder.path())?;
    output(&mut Command::new("sync"))?;
    let mut summary = proftool()?;
    summary.args(["summary", "--format=json"]).arg(folder.path());
    let result: serde_json::Value = serde_json::from_str(&output(&mut summary)?)?;
    let finding = &result["findings"][0];
    ensure!(
        finding["kind"] == "hang" && finding["ranks"] == serde_json::json!([STUCK_RANK]),
        "wrong: {}",
        finding["text"]
    );
    let [ours, peer] = race(
        2,
        [&mut || wall_seconds(&mut summary), &mut || Ok(python("load", folder.path())?.trim().parse()?)],
    )?;
    report_speedup(&format!("summary of {RANKS} dumps, to pickle.load"), ours, peer, Target::AtLeast(10.0));
    report("  peak memory", peak_mib(&summary)?, "MiB", Target::AtMost(1024.0), "");
    Ok(())
}
