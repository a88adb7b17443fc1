//! Telling the user's frames from those of runtimes and frameworks.

use crate::{Frame, StackTrace};

/// Parts of paths: Rust's own sources, Cargo's downloads, frameworks run from their source trees,
/// and code that Python or TensorFlow generates.
const LIBRARY_PATHS: &[&str] = &[
    "/library/std/src/",
    "/library/core/src/",
    "/library/alloc/src/",
    "/library/test/src/",
    "/rustlib/src/",
    "/rust/deps/",
    "/registry/src/index.crates.io-",
    "cargo/registry/src/",
    "cargo/git/checkouts/",
    "/tensorflow/python/",
    "/tensorflow/core/",
    "/mindspore/python/mindspore/",
    "/<frozen ",
    "/<eval_with_key>",
    "/__autograph_generated_file",
];

/// Installed packages that run models. Other packages may well be the model itself.
const PYTHON_FRAMEWORKS: &[&str] = &[
    "_pytest",
    "absl",
    "flax",
    "ipykernel",
    "IPython",
    "jax",
    "jaxlib",
    "keras",
    "mindspore",
    "msprobe",
    "numpy",
    "pluggy",
    "tensorflow",
    "tensorflow_core",
    "tf_keras",
    "torch",
    "torch_npu",
    "torch_xla",
];

const RUST_RUNTIME_CRATES: &[&str] = &["std", "core", "alloc", "test", "__rustc"];

/// How the functions begin that start a process or a thread, or catch a panic.
const NATIVE_RUNTIME_PREFIXES: &[&str] = &[
    "__",
    "_start",
    "_pthread_",
    "start_thread",
    "thread_start",
    "clone",
    "BaseThreadInit",
    "RtlUserThread",
];

/// Decides which frames are the user's.
///
/// By default all are, except those of Rust's standard library and the C runtime, of crates that Cargo
/// downloaded, of Python's standard library, and of frameworks such as TensorFlow, PyTorch and MindSpore.
///
/// ```
/// use proftool_stack::{Frame, UserRule};
///
/// let layer = Frame::new("/venv/lib/python3.11/site-packages/keras/layers/dense.py", 12, "call");
/// assert!(!UserRule::new().is_user(&layer));
///
/// let rule = UserRule::new().with_user_path("/keras/").with_library_path("/vendor/");
/// assert!(rule.is_user(&layer));
/// assert!(!rule.is_user(&Frame::new("vendor/ops.rs", 3, "ops::add")));
/// ```
#[derive(Clone, Debug, Default)]
pub struct UserRule {
    user_paths: Vec<String>,
    library_paths: Vec<String>,
    library_crates: Vec<String>,
    ignores_defaults: bool,
}

impl UserRule {
    /// The default rule.
    pub fn new() -> Self {
        Self::default()
    }

    /// A rule that knows no library, so that every frame is the user's.
    pub fn empty() -> Self {
        Self { ignores_defaults: true, ..Self::default() }
    }

    /// Takes files whose path contains `part` for the user's, whatever else the rule says.
    /// Paths are compared with `/` for `\`, and as if they began with `/`.
    #[must_use]
    pub fn with_user_path(mut self, part: &str) -> Self {
        self.user_paths.push(part.replace('\\', "/"));
        self
    }

    /// Takes files whose path contains `part` for a library's.
    #[must_use]
    pub fn with_library_path(mut self, part: &str) -> Self {
        self.library_paths.push(part.replace('\\', "/"));
        self
    }

    /// Takes the functions of a Rust crate for a library's. This goes by names, so it serves
    /// builds without debug information, where there are no paths.
    #[must_use]
    pub fn with_library_crate(mut self, name: &str) -> Self {
        self.library_crates.push(name.replace('-', "_"));
        self
    }

    /// Whether the frame is the user's.
    pub fn is_user(&self, frame: &Frame) -> bool {
        let path = format!("/{}", frame.file()).replace('\\', "/");
        let has_any = |parts: &[String]| parts.iter().any(|part| path.contains(part));
        let is_library = || {
            has_any(&self.library_paths)
                || self.library_crates.iter().any(|name| crate_of(frame.function()) == Some(name))
                || !self.ignores_defaults && (is_library_path(&path) || is_runtime_function(frame))
        };
        has_any(&self.user_paths) || !is_library()
    }

    /// The user's frames of a trace, in order. There may be none.
    pub fn user_frames(&self, trace: &StackTrace) -> StackTrace {
        trace.iter().filter(|frame| self.is_user(frame)).cloned().collect()
    }

    /// The innermost of the user's frames.
    pub fn last_user_frame<'a>(&self, trace: &'a StackTrace) -> Option<&'a Frame> {
        trace.iter().rfind(|frame| self.is_user(frame))
    }
}

fn is_library_path(path: &str) -> bool {
    // A framework's own tests are its users.
    if path.ends_with("_test.py") {
        return false;
    }
    if LIBRARY_PATHS.iter().any(|part| path.contains(part)) {
        return true;
    }
    match path.rsplit_once("/site-packages/").or_else(|| path.rsplit_once("/dist-packages/")) {
        Some((_, inside)) => inside.split('/').next().is_some_and(|name| PYTHON_FRAMEWORKS.contains(&name)),
        None => {
            let is_windows_python = |home: &str| home.trim_end_matches(char::is_numeric).ends_with("/Python");
            ["/lib/python3.", "/lib64/python3."].iter().any(|part| path.contains(part))
                || path.split_once("/Lib/").is_some_and(|(home, _)| is_windows_python(home))
        }
    }
}

/// Goes by the name where the path cannot tell: there is none, or it is one of the C library's.
fn is_runtime_function(frame: &Frame) -> bool {
    let (file, function) = (frame.file(), frame.function());
    let is_startup = || NATIVE_RUNTIME_PREFIXES.iter().any(|prefix| function.starts_with(prefix));
    if file != Frame::UNKNOWN_FILE {
        return ["/sysdeps/", "/csu/", "/nptl/"].iter().any(|part| file.contains(part)) && is_startup();
    }
    match crate_of(function) {
        Some(name) => RUST_RUNTIME_CRATES.contains(&name),
        // A bare `main` is the C entry point that the compiler adds; the user's is `app::main`.
        None => matches!(function, "main" | "start") || function.starts_with("0x") || is_startup(),
    }
}

/// The first crate that a name mentions: `app` in `app::run` and in `<&app::Net as core::Debug>::fmt`.
fn crate_of(function: &str) -> Option<&str> {
    let (before, _) = function.split_once("::")?;
    before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
}
