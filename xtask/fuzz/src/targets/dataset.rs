//! The manifests and the Parquet files of a dataset.

use std::fs;

use proftool_trace::{Selection, Spill};
use serde_json::Value;

use crate::{Outcome, Sample, Scene, Target};

/// Its manifests have no checksum of their own, so damage to one reaches the code behind that check.
const DATASET: &str = "datasets/version-1.parquet";
const FIRST_MANIFEST: &str = "_shards/part-00000-of-00002-43568e2e.json";

pub(super) const MANIFEST: Target =
    Target { name: "dataset-manifest", samples: || vec![Sample::within(DATASET, FIRST_MANIFEST)], read };

pub(super) const TABLES: Target = Target {
    name: "dataset-tables",
    samples: || {
        let events = ["spans", "messages", "collectives"].map(|table| (table, "-00"));
        let definitions = ["locations", "regions", "groups", "group_members"].map(|table| (table, ""));
        let sample = |(table, part)| {
            Sample::within(DATASET, &format!("{table}/part-00000-of-00002-43568e2e{part}.parquet"))
        };
        events.into_iter().chain(definitions).map(sample).collect()
    },
    read: |scene| {
        vouch_for_file(scene);
        read(scene)
    },
};

/// Puts the damaged file's size and checksum in the manifest, or it would never reach the decoder.
fn vouch_for_file(scene: &Scene) {
    let (path, bytes) = (scene.folder.join(FIRST_MANIFEST), fs::read(&scene.file).expect("the input"));
    let mut manifest: Value = serde_json::from_slice(&fs::read(&path).expect("a manifest")).expect("JSON");
    let mut crc = flate2::Crc::new();
    crc.update(&bytes);
    for list in ["/definitions", "/parts/0/files"] {
        for entry in manifest.pointer_mut(list).and_then(Value::as_array_mut).expect("a list of files") {
            let [table, name] = ["table", "name"].map(|key| entry[key].as_str().expect("a name"));
            if scene.file.ends_with(format!("{table}/{name}")) {
                (entry["bytes"], entry["crc32"]) = (bytes.len().into(), crc.sum().into());
            }
        }
    }
    fs::write(path, manifest.to_string()).expect("room for a manifest");
}

/// A table is decoded when its events are asked for, so an analysis may fail where opening did not.
fn read(scene: &Scene) -> Outcome {
    let trace = proftool_parsers::open(&[&scene.folder], &Default::default(), &|_, _| {})?;
    proftool_analysis::summary(&*trace, &Selection::default(), &Spill::new(u64::MAX), &|_, _| {})?;
    super::analyse(&scene.folder).map(drop)
}
