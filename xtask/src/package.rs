//! Installs the committed tree as users do, and builds on its packages as they do, outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, output, root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The dependencies that take long to build, and for each format crate those that it may have.
const HEAVY: &[&str] = &["askama", "backtrace", "clap", "npyz", "parquet", "prost", "rusqlite", "zip"];
const FORMAT_CRATES: &[(&str, &[&str])] = &[
    ("proftool-otf2", &[]),
    ("proftool-parsers", &["prost"]),
    ("proftool-stack", &["backtrace", "prost"]),
    ("proftool-tensor", &["backtrace", "npyz", "prost", "zip"]),
];

/// A temporary folder with a clone of the repository.
struct Scratch {
    folder: PathBuf,
    clone: PathBuf,
}

pub(crate) fn check() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let scratch = Scratch { folder: folder.path().into(), clone: folder.path().join("clone") };
    run(Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(&scratch.clone))?;

    let url = format!("file://{}", scratch.clone.display());
    scratch.install("a path", &["--locked", "--path", "clone/crates/proftool"])?;
    scratch.install("a git URL", &["--locked", "--git", &url, "proftool"])?;
    scratch.install_with_pip(&url)?;
    scratch.unpack_packages()?;
    scratch.install("its packages", &["--path", &format!("packages/proftool-{VERSION}")])?;
    FORMAT_CRATES.iter().try_for_each(|&(name, may_have)| scratch.use_alone(name, may_have))
}

impl Scratch {
    /// The builds share their dependencies, and are not optimised, which would only take longer.
    fn cargo(&self, arguments: &str, folder: &Path) -> Command {
        let mut command = cargo(arguments);
        command.current_dir(folder).env("CARGO_TARGET_DIR", root().join("target/package-check"));
        command
    }

    fn install(&self, source: &str, arguments: &[&str]) -> Result<()> {
        run(self.cargo("install --quiet --debug --force --root installed", &self.folder).args(arguments))?;
        let mut summary = Command::new(self.folder.join("installed/bin/proftool"));
        summary.current_dir(&self.folder).args(["summary", "clone/tests/data/otf2/planted-imbalance"]);
        ensure!(output(&mut summary)?.contains("Rank 2 holds up"), "from {source}, it misses the late rank");
        println!("installed from {source}, proftool names the late rank");
        Ok(())
    }

    /// From the folder, a git URL, a wheel and a source package, each into the same new environment.
    fn install_with_pip(&self, url: &str) -> Result<()> {
        run(Command::new("python3").args(["-m", "venv", "venv"]).current_dir(&self.folder))?;
        let tool = |name: &str, arguments: &str| {
            let mut command = Command::new(self.folder.join("venv/bin").join(name));
            command.args(arguments.split(' ')).current_dir(&self.folder);
            command.env("CARGO_TARGET_DIR", root().join("target/package-check"));
            command.env("MATURIN_PEP517_ARGS", "--profile dev");
            command
        };
        run(&mut tool("pip", "install --quiet maturin"))?;
        let manifest = "--manifest-path clone/crates/python/Cargo.toml";
        run(&mut tool("maturin", &format!("build --quiet --profile dev --out wheel {manifest}")))?;
        run(&mut tool("maturin", &format!("sdist --out sdist {manifest}")))?;
        let only_file = |folder: &str| -> Result<String> {
            let entry = fs::read_dir(self.folder.join(folder))?.next().context("maturin wrote nothing")??;
            Ok(entry.path().display().to_string())
        };
        let wheel = only_file("wheel")?;
        ensure!(wheel.contains("-abi3-"), "{wheel} is tied to one version of Python");
        let git = format!("git+{url}#subdirectory=crates/python");
        for source in [&wheel, "./clone/crates/python", &git, &only_file("sdist")?] {
            run(tool("pip", "install --quiet --no-cache-dir").arg(source))?;
            let sample = "clone/tests/data/otf2/planted-imbalance";
            let by_module = output(
                tool("python", "-c").arg(format!("import proftool; print(proftool.summary('{sample}'))")),
            )?;
            let by_command = output(tool("proftool", "summary").arg(sample))?;
            ensure!(
                by_module == by_command && by_module.contains("Rank 2 holds up"),
                "from {source}, it misses the late rank"
            );
            run(&mut tool("pip", "uninstall --quiet --yes proftool"))?;
            println!("installed from {source}, the module and the command name the late rank");
        }
        Ok(())
    }

    /// Puts the packages in the place of a registry's, for all builds in the scratch folder.
    fn unpack_packages(&self) -> Result<()> {
        let unpublished = ["xtask", "proftool-bench", "proftool-fuzz", "proftool-tests", "proftool-python"];
        let unpublished = unpublished.map(|name| format!("--exclude {name}")).join(" ");
        run(&mut self
            .cargo(&format!("package --quiet --workspace --locked --no-verify {unpublished}"), &self.clone))?;
        let packages = self.folder.join("packages");
        fs::create_dir(&packages)?;
        let mut patches = String::from("[patch.crates-io]\n");
        for entry in fs::read_dir(root().join("target/package-check/package"))? {
            let file = entry?.path();
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let Some(name) = name.strip_suffix(&format!("-{VERSION}.crate")) else { continue };
            // Fresh times, or cargo would take an earlier run's builds for current.
            run(Command::new("tar").arg("-xmf").arg(&file).current_dir(&packages))?;
            if name != "proftool" {
                patches += &format!("{name}.path = 'packages/{name}-{VERSION}'\n");
            }
        }
        fs::create_dir(self.folder.join(".cargo"))?;
        Ok(fs::write(self.folder.join(".cargo/config.toml"), patches)?)
    }

    fn use_alone(&self, name: &str, may_have: &[&str]) -> Result<()> {
        let project = self.folder.join(format!("with-{name}"));
        let front_page =
            fs::read_to_string(self.folder.join(format!("packages/{name}-{VERSION}/src/lib.rs")))?;
        let manifest = format!(
            "[package]\nname = 'with-{name}'\nedition = '2024'\n[dependencies]\n{name} = '{VERSION}'\n"
        );
        fs::create_dir_all(project.join("src"))?;
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::write(project.join("src/main.rs"), program(&front_page).context("no front-page example")?)?;

        let tree = output(&mut self.cargo("tree --quiet --prefix none", &project))?;
        let dependencies = tree.lines().filter_map(|line| line.split(' ').next());
        let heavy: Vec<_> =
            dependencies.filter(|name| HEAVY.contains(name) && !may_have.contains(name)).collect();
        ensure!(heavy.is_empty(), "{name} pulls in {heavy:?}");
        // An example that reads a trace takes it as its argument.
        run(self.cargo("run --quiet", &project).arg(self.clone.join("tests/data/otf2/planted-imbalance")))?;
        println!("the front-page example of {name} runs with that crate alone");
        Ok(())
    }
}

/// The first example of a crate's documentation, completed as rustdoc does.
fn program(front_page: &str) -> Option<String> {
    let lines = front_page.split("//! ```").nth(1)?.lines().skip(1);
    let lines = lines.map(|line| line.trim_start_matches("//!").trim_start().trim_start_matches("# "));
    let code = lines.collect::<Vec<_>>().join("\n");
    Some(match code.contains("fn main") {
        true => code,
        false => format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{code}\n}}\n"),
    })
}
