//! `profiler_info_N.json` and `profiler_metadata.json`: whose folder this is, and its place in the job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proftool_trace::{Group, Problems};
use serde_json::Value;

use super::optional;
use crate::ascend::discover::{Export, Role, is_frameworks};
use crate::ascend::files::{self, last_number};
use crate::ranks::rank_in;

#[derive(Default)]
pub(super) struct Metadata {
    pub(super) rank: Option<u32>,
    /// The device on its host, which is the rank only in a job of one host.
    pub(super) device: Option<u32>,
    pub(super) world_size: Option<u32>,
    pub(super) stage: Option<u32>,
    /// The rank's groups, by the name that HCCL knows them by.
    pub(super) groups: BTreeMap<String, Group>,
    pub(super) end_time: Option<u64>,
    pub(super) creator: Option<String>,
}

impl Metadata {
    pub(super) fn read(export: &Export, problems: &mut Problems) -> Self {
        // msprof's own folder is inside that of the framework.
        let home = export.home.ancestors().take(3).find(|folder| is_frameworks(folder));
        let home = home.unwrap_or(&export.home);
        let listing = optional(files::list(home), problems);
        let find = |prefix| {
            listing
                .files
                .iter()
                .find(|path| files::name(path).starts_with(prefix) && files::name(path).ends_with(".json"))
        };
        let mut read = |path: Option<&PathBuf>| {
            path.map_or(Value::Null, |path| optional(files::read_json(path), problems))
        };
        let (info, metadata) = (read(find("profiler_info")), read(find("profiler_metadata")));

        let job = &metadata["distributed_args"];
        let database = export.file(Role::Database).filter(|path| files::name(path).starts_with("ascend_"));
        let rank = (find("profiler_info").and_then(|path| last_number(path)))
            .or(number(&info["rank_id"]))
            .or(number(&job["rank"]))
            .or(database.and_then(last_number))
            .or_else(|| rank_in(Path::new(home.file_name()?)));
        let mut devices = listing
            .folders
            .iter()
            .chain([&export.home])
            .filter(|folder| files::name(folder).starts_with("device_"));
        let groups = groups(&metadata["parallel_group_info"]);
        let group = |name| groups.values().find(|group| group.name == name).map(|group| &group.ranks);
        let world_size =
            number(&job["world_size"]).or(group("default_group").map(|ranks| ranks.len() as u32));
        let stage = || match group("pp") {
            Some(ranks) => ranks
                .iter()
                .position(|&member| Some(member) == rank)
                .filter(|_| ranks.len() > 1)
                .map(|stage| stage as u32),
            // Megatron's usual order, in which a stage's ranks follow one another.
            None => rank?.checked_div(
                world_size? / number(&job["pipeline_model_parallel_size"]).filter(|&size| size > 1)?,
            ),
        };
        let versions =
            [("torch_npu", "torch_npu_version"), ("MindSpore", "ms_version"), ("CANN", "cann_version")];
        let tools: Vec<_> = versions
            .iter()
            .filter_map(|(tool, key)| Some(format!("{tool} {}", info[key].as_str()?)))
            .collect();
        Self {
            rank,
            device: devices.next().and_then(|folder| last_number(folder)),
            world_size,
            stage: stage(),
            end_time: info["end_info"]["collectionTimeEnd"].as_u64(),
            creator: (!tools.is_empty()).then(|| tools.join(", ")),
            groups,
        }
    }
}

fn groups(listed: &Value) -> BTreeMap<String, Group> {
    let group = |(id, group): (&String, &Value)| {
        let ranks = group["global_ranks"].as_array()?.iter().map(number).collect::<Option<_>>()?;
        Some((id.clone(), Group::new(group["group_name"].as_str().unwrap_or(id), ranks)))
    };
    listed.as_object().into_iter().flatten().filter_map(group).collect()
}

/// Writers give a number as itself or as text.
fn number(value: &Value) -> Option<u32> {
    value.as_u64().and_then(|number| number.try_into().ok()).or_else(|| value.as_str()?.parse().ok())
}
