//! Tensor statistics, comparison and dumping, beside numpy.
//!
//! Arguments choose parts: `float32`, `float16`, `small` and `dump`. The default is all of them.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use proftool_bench::{
    Target, output, peak_mib, proftool, race, report, report_speedup, seconds, wall_seconds,
};
use proftool_tensor::{TensorView, dump_to_file};
use serde_json::Value;

const ROUNDS: usize = 3;
const LARGE: usize = 1 << 28;
const SMALL: usize = 1 << 10;
const SMALL_FILES: usize = 20_000;

fn main() -> Result<()> {
    let parts: Vec<_> = std::env::args().skip(1).collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    if wants("float32") {
        let pair = Pair::generate("float32", LARGE, 1)?;
        pair.stats("statistics, 1 GiB of float32", 3.0)?;
        pair.diff("comparison, 2 x 1 GiB of float32", 4.0)?;
        let peak = peak_mib(proftool()?.args(["tensor", "diff"]).args(&pair.sides))?;
        report("  peak memory", peak, "MiB", Target::AtMost(16.0), "");
    }
    if wants("float16") {
        Pair::generate("float16", LARGE, 1)?.stats("statistics, 512 MiB of float16", 8.0)?;
    }
    if wants("small") {
        Pair::generate("float32", SMALL, SMALL_FILES)?.diff("comparison, 20,000 pairs of 4 KiB", 5.0)?;
    }
    if wants("dump") {
        dump("dumping, 1 GiB", LARGE, 1)?;
        dump("dumping, 20,000 files of 4 KiB", SMALL, SMALL_FILES)?;
    }
    Ok(())
}

fn numpy(job: &str) -> Command {
    let mut command = Command::new("python3");
    // OpenBLAS's threads only slow down products of this size.
    command.args(["-c", include_str!("numpy_timings.py"), job]).env("OPENBLAS_NUM_THREADS", "1");
    command
}

fn json(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_str(&output(command)?)?)
}

/// Otherwise the kernel writes files back while something else is being timed.
fn sync() -> Result<()> {
    output(&mut Command::new("sync")).map(drop)
}

/// A base and a new side: two files, or two folders.
struct Pair {
    sides: [PathBuf; 2],
    _folder: tempfile::TempDir,
}

impl Pair {
    fn generate(dtype: &str, count: usize, files: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let sizes = [count, files].map(|size| size.to_string());
        let version = json(numpy("generate").arg(folder.path()).arg(dtype).args(sizes))
            .context("this needs numpy: pip install numpy")?;
        println!("{dtype}, beside numpy {}", version.as_str().unwrap_or_default());
        sync()?;
        let sides =
            ["base", "new"].map(|side| folder.path().join(side).join(if files == 1 { "0.npy" } else { "" }));
        Ok(Self { sides, _folder: folder })
    }

    fn stats(&self, what: &str, target: f64) -> Result<()> {
        measure(what, "stats", &self.sides[..1], &["min", "max", "mean", "l2"], target)
    }

    fn diff(&self, what: &str, target: f64) -> Result<()> {
        measure(what, "diff", &self.sides, &["cosine", "max_abs_error"], target)
    }
}

/// Times both as whole processes, once they agree on `fields`.
fn measure(what: &str, job: &str, inputs: &[PathBuf], fields: &[&str], target: f64) -> Result<()> {
    let ours = json(proftool()?.args(["tensor", job, "--format", "json"]).args(inputs))?;
    let mut with_numpy = || {
        seconds(|| {
            let theirs = json(numpy(job).args(inputs))?;
            for field in fields {
                let (ours, theirs) = ours["tensors"][0][field]
                    .as_f64()
                    .zip(theirs[field].as_f64())
                    .context("a figure is missing")?;
                ensure!(
                    (ours - theirs).abs() <= 1e-6 * theirs.abs(),
                    "{field} is {ours}, but {theirs} by numpy"
                );
            }
            Ok(())
        })
    };
    let mut with_proftool = || wall_seconds(proftool()?.args(["tensor", job]).args(inputs));
    let mut plainly = || seconds(|| inputs.iter().try_for_each(|input| read(input, &mut vec![0; 1 << 20])));
    let [ours, theirs, reading] = race(ROUNDS, [&mut with_proftool, &mut with_numpy, &mut plainly])?;
    report_speedup(what, ours, theirs, Target::AtLeast(target));
    report(
        "  share of one thread's read speed",
        100.0 * reading / ours,
        "%",
        Target::None,
        &format!("{:.0} ms to read", 1e3 * reading),
    );
    Ok(())
}

fn read(path: &Path, buffer: &mut [u8]) -> Result<()> {
    let mut read_file = |path: &Path| {
        let mut file = File::open(path)?;
        while file.read(buffer)? > 0 {}
        Ok(())
    };
    if path.is_dir() {
        path.read_dir()?.try_for_each(|entry| read_file(&entry?.path()))
    } else {
        read_file(path)
    }
}

/// Times the calls alone, without either side's start-up, and each time into a new folder.
fn dump(what: &str, count: usize, files: usize) -> Result<()> {
    let (values, shape) = (vec![1f32; count], [count]);
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
    let in_new_folder = |work: &dyn Fn(&Path) -> Result<f64>| {
        sync()?;
        work(tempfile::tempdir()?.path())
    };
    let each_file = |write: &dyn Fn(PathBuf) -> Result<()>| {
        in_new_folder(&|folder| {
            seconds(|| (0..files).try_for_each(|index| write(folder.join(index.to_string()))))
        })
    };
    let sizes = [count, files].map(|size| size.to_string());
    let [ours, theirs, writing] = race(
        ROUNDS,
        [
            &mut || each_file(&|name| Ok(dump_to_file(name, TensorView::new(&values, &shape)).map(drop)?)),
            &mut || {
                in_new_folder(&|folder| {
                    json(numpy("save").arg(folder).args(&sizes))?.as_f64().context("no time")
                })
            },
            &mut || each_file(&|name| Ok(fs::write(name, &bytes)?)),
        ],
    )?;
    report_speedup(what, ours, theirs, Target::AtLeast(1.0));
    report(
        "  share of plain write speed",
        100.0 * writing / ours,
        "%",
        Target::None,
        &format!("{:.0} ms to write", 1e3 * writing),
    );
    Ok(())
}
