//! Findings in words, each with its advice and the command that shows its evidence.

mod all_clear;
mod devices;
mod hangs;
mod sentences;

use std::collections::BTreeSet;

use proftool_analysis::{self as analysis, FindingKind};
use proftool_trace::{Definitions, Problems, RegionId};
use serde::Serialize;

use super::places::{Places, Source};
use super::trace::Analysed;
use crate::output::units::time;
pub(crate) use all_clear::{Unmeasured, all_clear, is_unreserved, unmeasured};
pub(crate) use hangs::rank_nodes;
use sentences::Sentences;

/// A gain is worth a word if it is less than this share of the cost.
const MIN_USUAL_GAIN: f64 = 0.75;

/// Something that makes a run slower than it need be, or the verdict less sure.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name in snake case, such as `late_rank`.
    pub kind: &'static str,
    /// Whether it says that something is wrong. A `hotspot` only says where the time goes.
    pub is_fault: bool,
    /// For a `starved_device`: `small_launches`, `garbage_collection`, `compilation`, `slow_runtime`, `host_work` or `unknown`.
    pub reason: Option<&'static str>,
    /// The rank at fault, or the costliest of them.
    pub rank: Option<u32>,
    /// All ranks at fault. Those that only wait are not listed.
    pub ranks: Vec<u32>,
    /// Their hosts, where the input names them.
    pub nodes: Vec<String>,
    /// The region at fault or, if that is not known, where the time is lost.
    pub region: Option<String>,
    /// The wall time that it costs, or 0 for a caveat.
    pub cost_ns: u64,
    /// The wall time that a fix would win, by replay, where that has a meaning.
    pub gain_ns: Option<u64>,
    /// What is wrong, in whole sentences.
    pub text: String,
    /// What to try, in one sentence.
    pub advice: String,
    /// The call paths at fault, the costliest first.
    pub causes: Vec<Cause>,
    /// The source file of the user's function at fault, or else of the region.
    pub file: Option<String>,
    /// Its line there.
    pub line: Option<u32>,
    /// A command that shows more.
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rank_groups: Vec<hangs::RankGroup>,
    pub(super) wait_region: Option<String>,
    pub(super) waited_ns: Option<u64>,
    pub(super) late_ns: Option<u64>,
}

impl Finding {
    /// One that is blank but for the name and the source of a region.
    pub(super) fn at(definitions: &Definitions, region: Option<RegionId>) -> Self {
        let Some(region) = region.map(|region| &definitions[region]) else { return Self::default() };
        Self {
            region: Some(region.name.clone()),
            file: region.file.clone(),
            line: region.line,
            ..Self::default()
        }
    }
}

/// A call path behind a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The innermost region, or `None` for time outside all.
    pub region: Option<String>,
    /// The rank that runs it, unless that is several.
    pub rank: Option<u32>,
    /// The regions, outermost first.
    pub path: Vec<String>,
    /// Its part of the finding's cost.
    pub cost_ns: u64,
    /// The source file of the innermost function on the path that is the user's.
    pub file: Option<String>,
    /// Its line there.
    pub line: Option<u32>,
    /// Its name.
    pub function: Option<String>,
}

impl Cause {
    fn new(places: &Places<'_>, cause: &analysis::Cause) -> Self {
        let (path, source) = (places.names(&cause.path), places.source(&cause.path));
        Self {
            region: path.last().map(|&name| name.into()),
            rank: cause.rank,
            path: path.into_iter().map(String::from).collect(),
            cost_ns: cause.cost_ns,
            file: source.map(|source| source.file.into()),
            line: source.map(|source| source.line),
            function: source.map(|source| source.function.into()),
        }
    }
}

pub(super) fn word(
    run: &Analysed<analysis::Summary>,
    rank_count: u64,
    finding: &analysis::Finding,
) -> Finding {
    let (definitions, places) = (&run.definitions, run.places());
    let delays = if let FindingKind::LateRank { delays, .. } = &finding.kind { &delays[..] } else { &[] };
    let nodes =
        BTreeSet::from_iter(finding.ranks.iter().filter_map(|rank| definitions.nodes.get(rank)).cloned());
    let Sentences { mut text, advice, question, flags } =
        sentences::write(&places, rank_count, finding, &nodes, &run.outcome.output);
    if let Some(gain_ns) = finding
        .gain_ns
        .filter(|&ns| finding.kind.is_fault() && (ns as f64) < MIN_USUAL_GAIN * finding.cost_ns as f64)
    {
        text += &match gain_ns < finding.cost_ns / 100 {
            true => " Fixing this alone would win nothing, as other work then takes as long.".into(),
            false => format!(
                " Fixing this alone would win only {}, as other work then limits the run.",
                time(gain_ns)
            ),
        };
        let joint_ns = finding.joint_gain_ns.filter(|&ns| ns > gain_ns + finding.cost_ns / 10);
        text.extend(joint_ns.map(|ns| format!(" Fixing all the slow ranks would win {}.", time(ns))));
    }
    let blames_lost_ranks = finding.ranks.iter().any(|rank| definitions.call_log.lost.contains(rank));
    if let Some(missing) = missing_ranks(&run.outcome.problems)
        .filter(|_| !finding.ranks.is_empty() && rank_count > 1 && !blames_lost_ranks)
    {
        text += &format!(" There is no trace of {missing}, so the cause may lie there.");
    }
    // The user's function stands for the frames of libraries that it calls.
    let path = finding
        .causes
        .first()
        .map(|cause| &cause.path[..])
        .filter(|path| path.last() == finding.region.as_ref());
    let mut worded = Finding::at(definitions, path.and_then(|path| places.named(path)).or(finding.region));
    if let Some(Source { file, line, .. }) =
        finding.causes.first().and_then(|cause| places.source(&cause.path))
    {
        (worded.file, worded.line) = (Some(file.into()), Some(line));
    }
    Finding {
        kind: finding.kind.name(),
        is_fault: finding.kind.is_fault(),
        reason: if let FindingKind::StarvedDevice { why, .. } = &finding.kind {
            Some(why.name())
        } else {
            None
        },
        rank: finding.rank,
        ranks: finding.ranks.clone(),
        nodes: nodes.into_iter().collect(),
        causes: finding.causes.iter().map(|cause| Cause::new(&places, cause)).collect(),
        cost_ns: finding.cost_ns,
        gain_ns: finding.gain_ns,
        text,
        advice,
        command: run.command(question, &flags),
        rank_groups: hangs::rank_groups(&places, &finding.kind),
        wait_region: delays.first().and_then(|delay| Some(definitions[delay.region?].name.clone())),
        waited_ns: delays.iter().map(|delay| delay.waited_ns).reduce(u64::saturating_add),
        late_ns: delays.iter().map(|delay| delay.worst_ns).max(),
        ..worded
    }
}

/// `ranks 2-7 of 8`, if the input says that it lacks any.
pub(crate) fn missing_ranks(problems: &Problems) -> Option<&String> {
    problems.iter().find(|problem| problem.kind.name == "missing_ranks")?.places.first()
}
