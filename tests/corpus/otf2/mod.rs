//! The sample OTF2 archives.

mod copies;
mod profiles;
mod reading;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use proftool_tests::{corpus, run};

/// An archive, and what `SOURCES.md` says of it.
struct Sample {
    name: String,
    anchor: PathBuf,
    locations: usize,
    events: u64,
}

/// Every archive in the folder.
fn samples() -> &'static [Sample] {
    static SAMPLES: OnceLock<Vec<Sample>> = OnceLock::new();
    SAMPLES.get_or_init(|| {
        let sources = std::fs::read_to_string(corpus("otf2/SOURCES.md")).unwrap();
        let folders = corpus("otf2").read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir());
        let names = folders
            .map(|entry| entry.file_name().into_string().unwrap())
            .filter(|name| name != "anchors-only");
        let sample = |name: String| {
            let row = sources.lines().find(|line| line.starts_with(&format!("| `{name}` |"))).expect(&name);
            let counts: Vec<u64> =
                row.split('|').filter_map(|cell| cell.trim().replace(',', "").parse().ok()).collect();
            let anchor = proftool_otf2::find_anchor(unpacked(&name)).unwrap();
            Sample { name, anchor, locations: counts[0] as usize, events: counts[1] }
        };
        let samples: Vec<_> = names.map(sample).collect();
        assert!(samples.len() >= 23);
        samples
    })
}

fn sample(name: &str) -> &'static Path {
    &samples().iter().find(|sample| sample.name == name).expect(name).anchor
}

fn unpacked(name: &str) -> PathBuf {
    let folder = corpus("otf2").join(name);
    let packed = folder.join("traces.tar.xz");
    if !packed.exists() {
        return folder;
    }
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&target).unwrap();
    run(Command::new("tar").arg("-xf").arg(packed).arg("-C").arg(&target)).success();
    target
}
