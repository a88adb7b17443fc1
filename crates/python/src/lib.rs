//! `proftool._native`: it hands Python's arguments to the library, and its answers back.

mod arguments;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;

use proftool::{Answer, Options, tensor};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

use arguments::Arguments;

pyo3::create_exception!(proftool, Error, PyException, "A question has no answer. The message says why.");

fn error(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

/// An answer in all the forms that Python shows.
#[derive(IntoPyObject)]
struct Reply {
    json: String,
    text: String,
    warnings: Vec<String>,
    passes: bool,
    /// Why there is no verdict, if there is none.
    doubt: Option<String>,
}

fn reply(answer: Result<impl Answer, proftool::Error>) -> PyResult<Reply> {
    let answer = answer.map_err(error)?;
    let verdict = answer.passes();
    Ok(Reply {
        json: serde_json::to_string(&answer).map_err(error)?,
        text: answer.text(),
        warnings: answer.warnings(),
        passes: matches!(verdict, Ok(true)),
        doubt: verdict.err().map(|cause| cause.to_string()),
    })
}

#[pyfunction]
fn ask(question: &str, paths: Vec<PathBuf>, arguments: Arguments<'_>) -> PyResult<Reply> {
    let change = arguments.change()?;
    worker::run(&arguments, |options: &Options| match (question, &paths[..]) {
        ("summary", _) => reply(proftool::summary(&paths, options)),
        ("info", _) => reply(proftool::info(&paths, options)),
        ("profile", _) => reply(proftool::profile(&paths, options)),
        ("memory", _) => reply(proftool::memory(&paths, options)),
        ("breakdown", _) => reply(proftool::breakdown(&paths, options)),
        ("waits", _) => reply(proftool::waits(&paths, options)),
        ("comm", _) => reply(proftool::comm(&paths, options)),
        ("critical_path", _) => reply(proftool::critical_path(&paths, options)),
        ("what_if", _) => reply(proftool::what_if(&paths, &change, options)),
        ("check", _) => reply(proftool::check(&paths, options)),
        ("diff", [base, new]) => reply(proftool::diff(base, new, options)),
        ("scaling", _) => reply(proftool::scaling(&paths, options.problem_size, options)),
        ("tensor_stats", [path]) => reply(tensor::stats(path, options)),
        ("tensor_check", [path]) => reply(tensor::check(path, options)),
        ("tensor_diff", [base, new]) => reply(tensor::diff(base, new, options)),
        _ => Err(PyValueError::new_err(format!("{question} is no question about {} paths", paths.len()))),
    })
}

#[pyclass(frozen)]
struct Page(proftool::Report);

#[pymethods]
impl Page {
    #[new]
    fn new(paths: Vec<PathBuf>, base: Option<PathBuf>, arguments: Arguments<'_>) -> PyResult<Self> {
        worker::run(&arguments, |options| proftool::report(&paths, base.as_deref(), options).map_err(error))
            .map(Self)
    }

    fn html(&self) -> &str {
        self.0.html()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(error)
    }
}

/// Runs the command, and gives its exit status.
#[pyfunction]
fn run_command(python: Python<'_>, arguments: Vec<OsString>) -> u8 {
    python.detach(|| proftool::cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<Page>()?;
    module.add_function(wrap_pyfunction!(ask, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
