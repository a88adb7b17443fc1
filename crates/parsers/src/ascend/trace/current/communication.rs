//! `communication.json` and `communication_matrix.json`: each operator's time, and each link's traffic.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::ascend::number::ns_of_us;
use crate::ascend::{Error, files};

/// One run of a communication operator.
pub(super) struct Operation {
    pub(super) name: String,
    /// The hash of its group's name.
    pub(super) group: Option<u64>,
    pub(super) step: Option<u64>,
    pub(super) start: i64,
    pub(super) end: i64,
    /// What the rank moved over links to other devices.
    pub(super) bytes: u64,
}

impl Operation {
    pub(super) fn new(key: &str, step: &str, start_us: f64, elapsed_ms: f64, bytes: u64) -> Self {
        let ((name, group), start) = (split_key(key), ns_of_us(start_us));
        let end = start + ns_of_us(elapsed_ms * 1e3);
        Self { name: name.into(), group, step: step_number(step), start, end, bytes }
    }
}

/// What one member of a group moved to another. The ranks count within the group.
pub(super) struct Flow {
    pub(super) group: Option<u64>,
    pub(super) step: Option<u64>,
    /// The member whose file this is.
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) transport: String,
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
}

impl Flow {
    /// Gives `None` for the entries that repeat others: samples of a kind of operator, and the sum of all.
    pub(super) fn new(key: &str, step: &str, (from, to): (u32, u32), link: Link) -> Option<Self> {
        let (name, group) = split_key(key);
        let is_sample = ["-top", "-middle", "-bottom"].iter().any(|sample| name.contains(sample));
        let (bytes, time_ns) = (bytes(link.megabytes), ns_of_us(link.milliseconds * 1e3) as u64);
        let (step, transport) = (step_number(step), link.transport);
        (!is_sample && !is_sum(name)).then_some(Self { group, step, from, to, transport, bytes, time_ns })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Link {
    #[serde(rename = "Transport Type")]
    pub(super) transport: String,
    #[serde(rename = "Transit Size(MB)")]
    pub(super) megabytes: f64,
    #[serde(rename = "Transit Time(ms)")]
    pub(super) milliseconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "Communication Time Info")]
    times: Times,
    #[serde(rename = "Communication Bandwidth Info")]
    links: BTreeMap<String, Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Times {
    #[serde(rename = "Start Timestamp(us)")]
    start_us: Option<f64>,
    #[serde(rename = "Elapse Time(ms)")]
    elapsed_ms: f64,
}

/// Visits the entries of either file, with their step and their key.
fn each_entry<T: DeserializeOwned>(
    path: &Path,
    mut visit: impl FnMut(&str, &str, T) -> Result<(), Error>,
) -> Result<(), Error> {
    let steps: BTreeMap<String, BTreeMap<String, BTreeMap<String, T>>> = files::read_json(path)?;
    for (step, kinds) in steps {
        kinds.into_values().flatten().try_for_each(|(key, entry)| visit(&step, &key, entry))?;
    }
    Ok(())
}

pub(super) fn read_operations(path: &Path) -> Result<Vec<Operation>, Error> {
    let mut operations = Vec::new();
    each_entry(path, |step, key, Entry { times, links }| {
        if !is_sum(key) {
            let untimed = || Error::malformed(path, format_args!("`{key}` has no `Start Timestamp(us)`"));
            let bytes = bytes_moved(links.iter().map(|(transport, link)| (&**transport, link.megabytes)));
            operations.push(Operation::new(
                key,
                step,
                times.start_us.ok_or_else(untimed)?,
                times.elapsed_ms,
                bytes,
            ));
        }
        Ok(())
    })?;
    Ok(operations)
}

pub(super) fn read_flows(path: &Path) -> Result<Vec<Flow>, Error> {
    let mut flows = Vec::new();
    each_entry(path, |step, key, links: BTreeMap<String, Link>| {
        for (pair, link) in links {
            let ends = pair.split_once('-').and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
            let ends = ends.ok_or_else(|| {
                Error::malformed(path, format_args!("`{pair}` of `{key}` is not `SRC-DST`"))
            })?;
            flows.extend(Flow::new(key, step, ends, link));
        }
        Ok(())
    })?;
    Ok(flows)
}

/// The bytes over all transports. `SDMA` repeats the links inside a server, where they are listed.
pub(super) fn bytes_moved<'a>(transports: impl Iterator<Item = (&'a str, f64)>) -> u64 {
    let (mut rdma, mut sdma, mut inside) = (0.0, 0.0, 0.0);
    for (transport, megabytes) in transports {
        match transport {
            "RDMA" => rdma += megabytes,
            "SDMA" => sdma += megabytes,
            _ => inside += megabytes,
        }
    }
    bytes(rdma + f64::max(sdma, inside))
}

fn bytes(megabytes: f64) -> u64 {
    (megabytes * 1e6).round() as u64
}

pub(super) fn is_sum(key: &str) -> bool {
    key.starts_with("Total Op Info")
}

fn split_key(key: &str) -> (&str, Option<u64>) {
    key.split_once('@').map_or((key, None), |(name, group)| (name, group.parse().ok()))
}

/// `step13` has a number, and the `step` of a run without a schedule has none.
fn step_number(step: &str) -> Option<u64> {
    step.trim_start_matches("step").parse().ok()
}
