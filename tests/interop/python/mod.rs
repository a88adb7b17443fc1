//! The Python package, against the command and against faults that are planted in real PyTorch jobs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use proftool_tests::{binary, copy_tree, data, run};

use crate::report::runs;

fn package() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/python")
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    _ = fs::remove_dir_all(&folder);
    folder
}

/// The package as a wheel would have it, from the build that the other tests share.
fn assembled() -> &'static Path {
    static SITE: OnceLock<PathBuf> = OnceLock::new();
    SITE.get_or_init(|| {
        let site = empty_folder("assembled");
        run(Command::new(env!("CARGO")).args("build --locked --workspace --lib --test interop".split(' ')))
            .success();
        copy_tree(&package().join("python"), &site);
        let library = format!("{}proftool_native{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
        fs::copy(binary().with_file_name(library), site.join("proftool/_native.abi3.so")).unwrap();
        site
    })
}

/// The wheel, installed.
fn installed() -> &'static Path {
    static SITE: OnceLock<PathBuf> = OnceLock::new();
    SITE.get_or_init(|| {
        let site = empty_folder("installed");
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--target"]).arg(&site).arg(package());
        run(pip.env("MATURIN_PEP517_ARGS", "--profile dev")).success();
        site
    })
}

#[track_caller]
fn python(site: &Path, script: &str, arguments: &[&OsStr]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/python").join(script);
    let folder = tempfile::tempdir().unwrap();
    let mut python = Command::new("python3");
    python.arg(script).args(arguments).current_dir(&folder).env_remove("COLUMNS");
    run(python.env("PYTHONPATH", site).env("PROFTOOL", binary()).env("DATA", data(""))).success();
}

#[test]
fn each_function_gives_the_json_and_the_text_of_its_command_with_typed_fields() {
    let folder = tempfile::tempdir().unwrap();
    let (kineto, [good, bad]) = (runs::kineto(folder.path()), runs::dumps(folder.path()));
    python(
        assembled(),
        "api.py",
        &[
            "answers".as_ref(),
            kineto.as_ref(),
            runs::training(folder.path(), 2, 300).as_ref(),
            good.as_ref(),
            bad.as_ref(),
        ],
    );
}

#[test]
fn tables_go_to_pandas_polars_and_notebooks_with_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    python(assembled(), "api.py", &["tables".as_ref(), runs::kineto(folder.path()).as_ref()]);
}

#[test]
fn mistakes_are_exceptions_and_problems_are_warnings() {
    python(assembled(), "api.py", &["mistakes".as_ref()]);
}

#[test]
fn a_long_call_lets_other_threads_run_and_stops_on_an_interrupt() {
    let folder = tempfile::tempdir().unwrap();
    python(
        assembled(),
        "api.py",
        &["interrupts".as_ref(), runs::crowded(folder.path(), 8, 100_000).as_ref()],
    );
}

macro_rules! with_torch {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs PyTorch and transformers: cargo xtask interop --large torch"]
        fn $name() {
            python(installed(), "torch_jobs.py", &[stringify!($name).as_ref()]);
        }
    )*};
}

with_torch!(
    torch_nan_in_a_real_model,
    torch_wrong_activation_in_a_real_model,
    torch_nan_in_the_backward_pass,
    torch_modules_gained_and_lost,
    torch_results_are_unchanged,
    torch_options_of_a_recording,
    torch_slow_rank_under_gloo
);
