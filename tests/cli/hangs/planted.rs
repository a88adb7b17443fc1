//! Faults planted in a simulated job with tensor, pipeline and data parallelism, as NCCL would dump it.

use std::collections::BTreeMap;
use std::fs;

use proftool_trace::{Selection, Spill};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

const STEPS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Stops,
    Crashes,
    Size,
    Type,
    Operation,
}

#[derive(Debug)]
struct Job {
    tensor: usize,
    stages: usize,
    replicas: usize,
    fault: Fault,
    culprit: usize,
    position: usize,
    /// How many calls a rank queues beyond the one in which it is stuck.
    queued: usize,
    buffer: usize,
    lost: Option<usize>,
}

#[derive(Clone, PartialEq)]
struct Call {
    group: String,
    members: Vec<usize>,
    name: String,
    /// The ranks that must all be at this call for it to end.
    parties: Vec<usize>,
}

impl Job {
    fn size(&self) -> usize {
        self.tensor * self.stages * self.replicas
    }

    fn program(&self, rank: usize) -> Vec<Call> {
        let collective = |label: &str, stride: usize, count: usize| {
            let first = rank - rank / stride % count * stride;
            let members = Vec::from_iter((0..count).map(|index| first + index * stride));
            Call {
                group: format!("{label}{first}"),
                parties: members.clone(),
                members,
                name: "all_reduce".into(),
            }
        };
        let stage = rank / self.tensor % self.stages;
        let message = |verb: &str, arrow: &str, other: Option<usize>| {
            let (other, pipeline) =
                (other.filter(|&it| it < self.stages)?, collective("pp", self.tensor, self.stages));
            let parties = [stage.min(other), stage.max(other)].map(|it| pipeline.members[it]).to_vec();
            Some(Call { name: format!("{verb} {stage}{arrow}{other}"), parties, ..pipeline })
        };
        let pass = |from: Option<usize>, to: Option<usize>| {
            [message("recv", "<-", from), Some(collective("tp", 1, self.tensor)), message("send", "->", to)]
        };
        let (before, after) = (stage.checked_sub(1), Some(stage + 1));
        let mut step =
            Vec::from_iter([pass(before, after), pass(after, before)].into_iter().flatten().flatten());
        step.push(collective("dp", self.tensor * self.stages, self.replicas));
        vec![step; STEPS].concat()
    }

    /// The kind of the first finding, and its ranks.
    fn diagnose(&self) -> Option<(&'static str, Vec<u32>)> {
        let programs = Vec::from_iter((0..self.size()).map(|rank| self.program(rank)));
        let (culprit, own) = (self.culprit, &programs[self.culprit]);
        let is_mismatch = matches!(self.fault, Fault::Size | Fault::Type | Fault::Operation);
        let from = self.position % (own.len() / STEPS * (STEPS - 2));
        let planted = (from..).find(|&at| !is_mismatch || own[at].name == "all_reduce").unwrap();
        let is_planted =
            |rank: usize, at: usize| self.fault != Fault::None && (rank, at) == (culprit, planted);

        let mut done = vec![0; self.size()];
        while let Some(call) =
            (0..self.size()).filter_map(|rank| programs[rank].get(done[rank])).find(|call| {
                call.parties.iter().all(|&party| {
                    let next = programs[party].get(done[party]).filter(|_| !is_planted(party, done[party]));
                    next.is_some_and(|next| (&next.group, &next.parties) == (&call.group, &call.parties))
                })
            })
        {
            call.parties.iter().for_each(|&party| done[party] += 1);
        }

        let lost = match self.fault {
            Fault::Crashes => Some(culprit),
            Fault::None => None,
            _ => self
                .lost
                .filter(|rank| *rank != culprit && !(is_mismatch && own[planted].parties.contains(rank))),
        };
        let folder = tempfile::tempdir().unwrap();
        for (rank, program) in programs.iter().enumerate().filter(|&(rank, _)| Some(rank) != lost) {
            let has_stopped = rank == culprit && self.fault == Fault::Stops;
            let made = if has_stopped { done[rank] } else { done[rank] + 1 + self.queued };
            let (mut numbers, mut entries) = (BTreeMap::new(), Vec::new());
            for (at, call) in program.iter().enumerate().take(made) {
                let number: &mut u64 = numbers.entry(&call.group).or_default();
                *number += 1;
                let mut entry = super::entry(
                    &call.name,
                    *number,
                    if at < done[rank] { "completed" } else { "scheduled" },
                );
                (entry["process_group"], entry["record_id"]) = (json!([call.group, ""]), json!(at));
                entry["is_p2p"] = json!(call.name != "all_reduce");
                match self.fault {
                    _ if !is_planted(rank, at) => {}
                    Fault::Size => entry["input_sizes"] = json!([[9]]),
                    Fault::Type => entry["input_dtypes"] = json!(["Half"]),
                    _ => entry["profiling_name"] = json!("nccl:broadcast"),
                }
                entries.push(entry);
            }
            let groups =
                program.iter().map(|call| (&call.group, json!({ "ranks": format!("{:?}", call.members) })));
            let kept: &[Value] = &entries[entries.len().saturating_sub(self.buffer)..];
            let dump = json!({ "entries": kept, "pg_config": BTreeMap::from_iter(groups) });
            fs::write(folder.path().join(format!("rank_{rank}.json")), dump.to_string()).unwrap();
        }
        let dumps = proftool_parsers::open(&[folder.path()], &Default::default(), &|_, _| {}).unwrap();
        let summary =
            proftool_analysis::summary(&*dumps, &Selection::default(), &Spill::new(u64::MAX), &|_, _| {});
        summary
            .unwrap()
            .output
            .findings
            .into_iter()
            .next()
            .map(|finding| (finding.kind.name(), finding.ranks))
    }
}

#[test]
fn the_culprit_is_named_and_no_victim() {
    let faults = vec![
        Fault::None,
        Fault::Stops,
        Fault::Stops,
        Fault::Crashes,
        Fault::Size,
        Fault::Type,
        Fault::Operation,
    ];
    let shape = (2..4_usize, 1..4_usize, 2..4_usize);
    let places = (0..999_usize, 0..999_usize, proptest::option::of(0..999_usize));
    let jobs = (shape, proptest::sample::select(faults), places, 0..6_usize, 8..40_usize).prop_map(
        |((tensor, stages, replicas), fault, (culprit, position, lost), queued, buffer)| {
            let size = tensor * stages * replicas;
            let (culprit, lost) = (culprit % size, lost.map(|rank| rank % size));
            Job { tensor, stages, replicas, fault, culprit, position, queued, buffer, lost }
        },
    );
    let config = Config { cases: 150, max_shrink_iters: 50, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&jobs, |job| {
        let kind = match job.fault {
            Fault::None => None,
            Fault::Stops | Fault::Crashes => Some("hang"),
            _ => Some("mismatch"),
        };
        prop_assert_eq!(job.diagnose(), kind.map(|kind| (kind, vec![job.culprit as u32])));
        Ok(())
    });
    result.unwrap();
}
