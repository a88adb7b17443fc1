//! Which frames of a trace are the user's own code.

use proftool_stack::{Frame, UserRule};
use proftool_trace::Region;

use crate::Options;

/// The test that every question uses, so that all name the same source lines.
pub(super) fn rule(options: &Options) -> impl Fn(&Region) -> bool + use<> {
    let rule = options.library_paths.iter().fold(UserRule::new(), |rule, part| rule.with_library_path(part));
    move |frame| is_users(&rule, frame)
}

/// The modules of Python's library that a running program uses. A program that has one of these names hides the
/// module, so users avoid them. Tools such as `profile` and `test` are left out, as users do take their names.
const PYTHON_LIBRARY: &str = "_collections_abc _compression _pydecimal _pyio _strptime _threading_local _weakrefset abc argparse ast asyncio \
    base64 bisect bz2 calendar codecs collections concurrent configparser contextlib contextvars copy copyreg csv \
    ctypes curses dataclasses datetime dbm decimal difflib dis email encodings enum fileinput fnmatch fractions \
    functools genericpath getpass gettext glob graphlib gzip hashlib heapq hmac html http importlib inspect io \
    ipaddress json linecache locale logging lzma mimetypes multiprocessing ntpath numbers operator os pathlib \
    pickle pickletools pkgutil platform posixpath pprint queue random re reprlib runpy sched selectors shlex \
    shutil signal socket socketserver sqlite3 sre_compile sre_parse ssl stat statistics string struct subprocess \
    sysconfig tarfile tempfile textwrap threading timeit tokenize tomllib traceback tracemalloc types typing \
    unittest urllib uuid warnings weakref xml xmlrpc zipfile zipimport zoneinfo";

/// Whether a frame is the user's. PyTorch gives paths relative to the folder that they were imported from.
fn is_users(rule: &UserRule, frame: &Region) -> bool {
    let file = frame.file.as_deref().unwrap_or_default().replace('\\', "/");
    let module = file.split('/').next().unwrap_or_default().trim_end_matches(".py");
    if file.starts_with("triton/") || PYTHON_LIBRARY.split(' ').any(|name| name == module) {
        return false;
    }
    let is_absolute = file.starts_with('/') || file.contains(":/");
    rule.is_user(&Frame::new(if is_absolute { file } else { format!("site-packages/{file}") }, 0, ""))
}

#[cfg(test)]
mod tests {
    use proftool_trace::RegionKind;

    use super::*;

    #[test]
    fn pythons_library_is_not_the_users_but_a_namesake_in_their_package_is() {
        let is_users = |file: &str| {
            let mut frame = Region::new("frame", RegionKind::Frame);
            frame.file = Some(file.into());
            rule(&Options::default())(&frame)
        };
        assert_eq!(["logging/__init__.py", "json/encoder.py", "queue.py"].map(is_users), [false; 3]);
        assert_eq!(
            ["train.py", "profile.py", "my_model/logging.py", "/job/queue.py"].map(is_users),
            [true; 4]
        );
    }
}
