//! No command changes a file that is not its own output, and no way of reading its output changes a verdict.

mod files;
mod random;
mod streams;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
}

/// The bytes of each file below `folder`, and the target of each link.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match fs::read_link(&path) {
            Ok(target) => _ = files.insert(path, target.into_os_string().into_encoded_bytes()),
            Err(_) if path.is_dir() => files.extend(snapshot(&path)),
            Err(_) => _ = files.insert(path.clone(), fs::read(path).unwrap()),
        }
    }
    files
}

/// Writes a trace for each of two ranks.
fn rank_files(folder: &Path) {
    for rank in 0..2 {
        let span = r#"{"ph":"X","pid":1,"tid":1,"name":"work","cat":"cpu_op","ts":5,"dur":9}"#;
        let text =
            format!(r#"{{"distributedInfo":{{"rank":{rank},"world_size":2}},"traceEvents":[{span}]}}"#);
        write(&folder.join(format!("rank{rank}.json")), text);
    }
}
