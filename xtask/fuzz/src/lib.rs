//! What `cargo xtask fuzz` feeds to each parser, and what must hold of the result.
//!
//! A target damages one file of a sample at a time. The first byte of an input picks the file, and the
//! rest is its content. The quick mutation tests run the same targets without libFuzzer.
//!
//! An input that fails is saved as `target/fuzz/TARGET/crash-…`. Keep a small form of it as a test.

mod targets;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use targets::TARGETS;

/// libFuzzer sees allocations only under a sanitizer, so the system is asked to refuse a large one.
const MAX_MEMORY: u64 = 1 << 30;

/// A result, or why there is none.
type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A parser, and the files to start from.
pub struct Target {
    /// Its name in `cargo xtask fuzz`.
    pub name: &'static str,
    /// New samples go last, because an input in a corpus knows its sample by position.
    samples: fn() -> Vec<Sample>,
    read: fn(&Scene) -> Outcome,
}

/// A valid file, and those that must lie around it.
struct Sample {
    name: PathBuf,
    content: Vec<u8>,
    others: Vec<(PathBuf, Vec<u8>)>,
}

impl Sample {
    fn alone(name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), content: content.into(), others: Vec::new() }
    }

    /// A file of `tests/data`, without its neighbours.
    fn file(path: &str) -> Self {
        let path = data(path);
        Self::alone(path.file_name().expect("a file's name"), fs::read(&path).expect("a sample"))
    }

    /// The file `name` in a folder of `tests/data`, with all the others.
    fn within(folder: &str, name: &str) -> Self {
        let folder = data(folder);
        let read = |path: PathBuf| {
            (path.strip_prefix(&folder).expect("a path in it").into(), fs::read(&path).expect("a sample"))
        };
        let (name, content) = read(folder.join(name));
        Self { name, content, others: files_under(&folder).into_iter().map(read).collect() }
    }
}

/// A sample on disk.
struct Scene {
    folder: PathBuf,
    /// The file in that folder that is damaged.
    file: PathBuf,
    /// A folder for what a parser writes.
    output: PathBuf,
}

/// A target with its samples laid out in a temporary folder.
pub struct Fixture {
    /// The inputs that leave their sample as it is.
    pub seeds: Vec<Vec<u8>>,
    scenes: Vec<Scene>,
    read: fn(&Scene) -> Outcome,
    _scratch: TempDir,
}

impl Fixture {
    /// Lays the samples out, and limits the memory of the process.
    pub fn new(target: &Target) -> Self {
        #[cfg(target_os = "linux")]
        rlimit::Resource::DATA.set(MAX_MEMORY, MAX_MEMORY).expect("a limit on memory");
        let scratch = tempfile::tempdir().expect("a temporary folder");
        let (mut seeds, mut scenes) = (Vec::new(), Vec::new());
        for (index, Sample { name, content, others }) in (0u8..).zip((target.samples)()) {
            let folder = scratch.path().join(index.to_string());
            seeds.push([&[index], &content[..]].concat());
            let file = folder.join(&name);
            for (name, content) in others.into_iter().chain([(name, content)]) {
                let path = folder.join(name);
                fs::create_dir_all(path.parent().expect("a folder")).expect("room for a sample");
                fs::write(path, content).expect("room for a sample");
            }
            scenes.push(Scene { folder, file, output: scratch.path().join("output") });
        }
        Self { seeds, scenes, read: target.read, _scratch: scratch }
    }

    /// Gives the parser's error, if it has one. It panics if that does not say where the fault is.
    pub fn run(&self, input: &[u8]) -> Result<(), String> {
        let (&index, content) = input.split_first().ok_or("the input is empty")?;
        let scene = self.scenes.get(usize::from(index)).ok_or("the input picks no sample")?;
        fs::write(&scene.file, content).expect("room for an input");
        let message = (self.read)(scene).map_err(|error| error.to_string());
        message.inspect_err(|message| {
            assert!(message.contains(&*scene.folder.to_string_lossy()), "no file is named in: {message}");
        })
    }
}

/// A path under `tests/data`.
fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data").join(path)
}

/// The files in a folder and below it, in the order of their paths.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a folder of samples");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a sample").path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
