//! Which frames of a trace are the user's own code.

use proftool_stack::{Frame, UserRule};
use proftool_trace::Region;

use crate::Options;

/// The test that every question uses, so that all name the same source lines.
pub(super) fn rule(options: &Options) -> impl Fn(&Region) -> bool + use<> {
    let rule = options.library_paths.iter().fold(UserRule::new(), |rule, part| rule.with_library_path(part));
    move |frame| is_users(&rule, frame)
}

/// The modules of Python's library that call into a model, as PyTorch names them.
const PYTHON_CALLERS: [&str; 10] = [
    "asyncio/",
    "concurrent/",
    "contextlib.py",
    "copy.py",
    "functools.py",
    "inspect.py",
    "multiprocessing/",
    "runpy.py",
    "threading.py",
    "typing.py",
];

/// Whether a frame is the user's. PyTorch gives paths relative to the folder that they were imported from.
fn is_users(rule: &UserRule, frame: &Region) -> bool {
    let file = frame.file.as_deref().unwrap_or_default().replace('\\', "/");
    if file.starts_with("triton/") || PYTHON_CALLERS.iter().any(|module| file.starts_with(module)) {
        return false;
    }
    let is_absolute = file.starts_with('/') || file.contains(":/");
    rule.is_user(&Frame::new(if is_absolute { file } else { format!("site-packages/{file}") }, 0, ""))
}
