//! `cargo xtask`: the project's checks and benchmarks.

mod fuzz;
mod licences;
mod package;
mod semver;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// The project's checks and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Unit, property, doc and end-to-end tests; needs only Rust
    Test,
    /// Formatting, clippy, rustdoc, licences, and the linters and type checkers of the Python and JavaScript
    Lint,
    /// The libraries' public items against those of the last release, with cargo-semver-checks
    Semver,
    /// Real files against their known answers
    Corpus {
        /// The folder of sample data [default: ../shared/data]
        dir: Option<PathBuf>,
    },
    /// Other tools read what we write, and we read what they write
    Interop {
        /// Instead, run the checks against one peer that is too large for CI
        #[arg(long, value_parser = ["tensorflow", "torch", "spark", "pprof"])]
        large: Option<String>,
    },
    /// Install the committed tree in each way that users do, and use each format crate alone
    Package,
    /// Feed the parsers generated input, with cargo-fuzz
    Fuzz(fuzz::Arguments),
    /// Speed and memory, as ratios to the peers
    Bench {
        /// The benchmarks to run [default: all]
        #[arg(value_parser = BENCHMARKS.to_vec())]
        names: Vec<String>,
    },
}

/// The binaries of `xtask/bench`.
const BENCHMARKS: &[&str] = &[
    "otf2",
    "ascend",
    "stack",
    "tensor",
    "record",
    "chrome",
    "profilers",
    "hangs",
    "export",
    "report",
    "growth",
];

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test => run(&mut cargo("test --workspace --locked")),
        Task::Lint => lint(),
        Task::Semver => semver::check(),
        Task::Corpus { dir } => corpus(&dir.unwrap_or_else(|| root().join("../shared/data"))),
        Task::Interop { large: Some(peer) } => {
            run(cargo("test --workspace --locked --test interop -- --ignored").arg(peer))
        }
        Task::Interop { large: None } => {
            require_otf2_peers()?;
            require_browser()?;
            run(&mut cargo("test --workspace --locked --test interop"))
        }
        Task::Package => package::check(),
        Task::Fuzz(arguments) => fuzz::fuzz(&arguments),
        Task::Bench { names } => bench(&names),
    }
}

fn lint() -> Result<()> {
    require("ruff", &["--version"], "pip install ruff")?;
    require("mypy", &["--version"], "pip install mypy")?;
    require("npm", &["--version"], "apt-get install npm")?;
    let has_linters = root().join("crates/report/node_modules").exists();
    ensure!(has_linters, "a tool is missing; install it with `npm ci --prefix crates/report`");
    run(&mut cargo("fmt --all --check"))?;
    licences::check()?;
    run(&mut cargo("clippy --workspace --locked --all-targets --test corpus --test interop -- -D warnings"))?;
    run(cargo("doc --workspace --locked --no-deps --lib").env("RUSTDOCFLAGS", "-D warnings"))?;
    run(&mut command("npm", "run --silent --prefix crates/report lint"))?;
    run(&mut command("ruff", "check tests xtask crates/python"))?;
    run(&mut command("ruff", "format --check tests xtask crates/python"))?;
    run(Command::new("mypy").current_dir(root()))
}

fn corpus(dir: &Path) -> Result<()> {
    let dir = dir.canonicalize().with_context(|| {
        format!("no sample data at {}; give its folder, as in `cargo xtask corpus DIR`", dir.display())
    })?;
    require("otf2-print", &["--version"], "apt-get install otf2-tools")?;
    require("xz", &["--version"], "apt-get install xz-utils")?;
    run(cargo("test --workspace --locked --test corpus").env("PROFTOOL_CORPUS", dir))
}

fn bench(names: &[String]) -> Result<()> {
    require("time", &["--version"], "apt-get install time")?;
    run(&mut cargo("build --release --locked --package proftool"))?;
    for &name in BENCHMARKS.iter().filter(|&name| names.is_empty() || names.iter().any(|asked| asked == name))
    {
        match name {
            "otf2" => require_otf2_peers()?,
            "report" => require_browser()?,
            _ => {}
        }
        run(cargo("run --quiet --release --locked --package proftool-bench --bin").arg(name))?;
    }
    Ok(())
}

fn require_otf2_peers() -> Result<()> {
    require("otf2-print", &["--version"], "apt-get install otf2-tools")?;
    require(
        "python3",
        &["-c", "import otf2; assert otf2.__version__.startswith('3.2')"],
        "pip install otf2==3.2",
    )
}

fn require_browser() -> Result<()> {
    require("chromium", &["--version"], "apt-get install chromium")?;
    require("firefox-esr", &["--version"], "apt-get install firefox-esr")?;
    require("python3", &["-c", "import playwright"], "pip install playwright")
}

/// Fails with the way to install a tool, unless a probe of it succeeds.
fn require(program: &str, probe: &[&str], install: &str) -> Result<()> {
    let status = Command::new(program).args(probe).stdout(Stdio::null()).stderr(Stdio::null()).status();
    ensure!(status.is_ok_and(|status| status.success()), "a tool is missing; install it with `{install}`");
    Ok(())
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn command(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(root());
    command
}

fn cargo(arguments: &str) -> Command {
    command(env!("CARGO"), arguments)
}

fn run(command: &mut Command) -> Result<()> {
    let words: Vec<_> = [command.get_program()]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    let line = words.join(" ");
    ensure!(command.status().with_context(|| format!("cannot start `{line}`"))?.success(), "`{line}` failed");
    Ok(())
}

/// The standard output of a command that must succeed.
fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
