//! Random programs with planted faults, and how often the verdict on them is right.

use std::collections::BTreeSet;

use proftool_analysis::Finding;
use proftool_trace::{Selection, Source, Spill};

use super::{Action, Simulation};

/// How the ranks depend on each other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is a well-known pattern")]
pub enum Shape {
    AllReduce,
    Ring,
    /// Groups that reduce among themselves, and all together only now and then.
    SubGroups,
    Pipeline,
    Farm,
    Threads,
}

/// What is planted.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Nothing but jitter.
    None,
    /// These ranks are slow, each in one phase.
    Late(Vec<(u32, usize)>),
    /// In each round another rank is slow in the first phase.
    Moving,
    /// This thread of each rank is slow in the first phase.
    Thread(usize),
    /// The pipeline is drained after every few pieces.
    Bubble,
}

/// A program with all its random choices.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// It fixes everything else.
    pub seed: u64,
    /// How the ranks depend on each other.
    pub shape: Shape,
    /// What is wrong.
    pub fault: Fault,
    /// The name and the usual length of each phase of a round.
    pub phases: Vec<(String, i64)>,
    ranks: u32,
    rounds: u32,
    jitter: f64,
    /// What a fault adds to a round.
    extra_ns: i64,
    /// A rank whose clock is off, and by how much.
    skew: (u32, i64),
}

/// SplitMix64, which is all that a repeatable test needs.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % u64::from(limit)) as u32
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.below(1 << 20)) / f64::from(1 << 20)
    }
}

impl Scenario {
    /// A fault adds 15% to 100% to a round, and the jitter is up to 5% either way.
    pub fn new(seed: u64, is_healthy: bool) -> Self {
        use Shape::*;
        let random = &mut Random(seed);
        let shape = [AllReduce, Ring, SubGroups, Pipeline, Farm, Threads][seed as usize % 6];
        let ranks = 4 + 2 * random.below(if shape == Threads { 2 } else { 8 });
        let phase =
            |index| (format!("f{:x}_{index}", random.below(1 << 16)), random.between(2e6, 2e7) as i64);
        let phases = Vec::from_iter((0..1 + seed / 6 % 3).map(phase));
        let rounds = 8 + random.below(24);
        let mut culprits = BTreeSet::new();
        (0..=random.below(ranks.min(9) / 3)).for_each(|_| _ = culprits.insert(random.below(ranks)));
        let fault = match (shape, random.below(3)) {
            _ if is_healthy => Fault::None,
            (Farm, _) => Fault::Late(vec![(0, 0)]),
            (Pipeline, 0) => Fault::Bubble,
            (Pipeline, _) => Fault::Late(vec![(random.below(ranks), 0)]),
            (Threads, 0) => Fault::Thread(random.below(4) as usize),
            (AllReduce | Ring, 0) => Fault::Moving,
            _ => Fault::Late(
                culprits.into_iter().map(|rank| (rank, random.below(phases.len() as u32) as usize)).collect(),
            ),
        };
        // A fault that moves, or that holds up only one neighbour, must be larger to cost a tenth of the run.
        let least = if matches!(fault, Fault::Late(_)) && shape != Pipeline { 0.15 } else { 0.3 };
        let extra_ns =
            (random.between(least, 1.0) * phases.iter().map(|(_, ns)| *ns as f64).sum::<f64>()) as i64;
        // Messages that all go one way cannot show that a clock is ahead.
        let has_skew = random.below(3) == 0 && shape != Pipeline;
        let skew = (random.below(ranks), if has_skew { random.between(-5e8, 5e8) as i64 } else { 0 });
        Self { seed, shape, fault, phases, ranks, rounds, jitter: random.between(0.0, 0.05), extra_ns, skew }
    }

    /// The program of each rank.
    pub fn programs(&self) -> Vec<Vec<Action>> {
        let random = &mut Random(!self.seed);
        let (mut programs, world) = (vec![Vec::new(); self.ranks as usize], Vec::from_iter(0..self.ranks));
        if self.shape == Shape::Farm {
            return self.farm(random);
        }
        let pieces = if self.fault == Fault::Bubble { 1 + self.ranks / 2 } else { 20 * self.ranks };
        let rounds = if self.shape == Shape::Pipeline {
            pieces * if self.fault == Fault::Bubble { 4 } else { 1 }
        } else {
            self.rounds
        };
        // Each rank takes its turn equally often, give or take one.
        let first_slow = random.below(self.ranks);
        for round in 0..rounds {
            for (rank, program) in (0..).zip(&mut programs) {
                program
                    .extend((self.shape == Shape::Pipeline && rank > 0).then(|| Action::Receive(rank - 1)));
                for (phase, (name, ns)) in self.phases.iter().enumerate() {
                    let mut length = |thread: usize| {
                        let is_slow = match &self.fault {
                            Fault::Late(culprits) => culprits.contains(&(rank, phase)),
                            Fault::Moving => phase == 0 && rank == (first_slow + round) % self.ranks,
                            Fault::Thread(slow) => phase == 0 && thread == *slow,
                            Fault::None | Fault::Bubble => false,
                        };
                        (*ns as f64 * random.between(1.0 - self.jitter, 1.0 + self.jitter)) as i64
                            + if is_slow { self.extra_ns } else { 0 }
                    };
                    program.push(match self.shape {
                        Shape::Threads => Action::Team(name.clone(), (0..4).map(length).collect()),
                        _ => Action::Work(name.clone(), length(0)),
                    });
                }
                let [left, right] = [self.ranks - 1, 1].map(|step| (rank + step) % self.ranks);
                match self.shape {
                    Shape::Ring => program.extend([
                        Action::Send(left),
                        Action::Send(right),
                        Action::Receive(left),
                        Action::Receive(right),
                    ]),
                    Shape::SubGroups => program.push(Action::Reduce(
                        (0..self.ranks).filter(|other| other % 2 == rank % 2).collect(),
                    )),
                    Shape::Pipeline => program.extend((right > 0).then_some(Action::Send(right))),
                    _ => {}
                }
                let meets_all = match self.shape {
                    Shape::Ring => round + 1 == rounds,
                    Shape::SubGroups => round % 4 == 3,
                    Shape::Pipeline => round % pieces == pieces - 1,
                    _ => true,
                };
                program.extend(meets_all.then(|| Action::Reduce(world.clone())));
            }
        }
        programs
    }

    /// Rank 0 gives each task to the worker that is free first. Its fault is to prepare them too slowly.
    fn farm(&self, random: &mut Random) -> Vec<Vec<Action>> {
        let (workers, (name, task_ns)) = (self.ranks - 1, &self.phases[0]);
        let share =
            if self.fault == Fault::None { random.between(0.0, 0.1) } else { random.between(1.3, 3.0) };
        let prepare_ns = (share * *task_ns as f64) as i64 / i64::from(workers);
        let (mut programs, mut free_at, mut now) =
            (vec![Vec::new(); self.ranks as usize], vec![0; self.ranks as usize], 0);
        for _ in 0..self.rounds * workers + random.below(workers) {
            let worker = (1..self.ranks).min_by_key(|&worker| free_at[worker as usize]).unwrap_or(1);
            let length = (*task_ns as f64 * random.between(0.7, 1.3)) as i64;
            now = free_at[worker as usize].max(now) + prepare_ns + super::TRANSFER_NS;
            free_at[worker as usize] = now + length;
            programs[0].extend([
                Action::Receive(worker),
                Action::Work("prepare".into(), prepare_ns),
                Action::Send(worker),
            ]);
            programs[worker as usize].extend([
                Action::Send(0),
                Action::Receive(0),
                Action::Work(name.clone(), length),
            ]);
        }
        programs.iter_mut().for_each(|program| program.push(Action::Reduce((0..self.ranks).collect())));
        programs
    }

    /// Its trace, with one clock off in a third of the scenarios.
    pub fn simulate(&self) -> Simulation {
        Simulation::new(&self.programs(), |rank, time| {
            time + if rank == self.skew.0 { self.skew.1 } else { 0 }
        })
    }

    /// What is wrong with the verdict on it, if anything. A planted fault must be named with its region and all its
    /// ranks, and no other rank may be blamed.
    pub fn misjudgement(&self) -> Option<String> {
        let trace = self.simulate();
        let summary =
            proftool_analysis::summary(&trace, &Selection::default(), &Spill::new(1 << 30), &|_, _| {})
                .ok()?
                .output;
        let name = |finding: &Finding| finding.region.map_or("", |region| &trace.definitions()[region].name);
        let is = |finding: &Finding, kind, phase: usize| {
            finding.kind.name() == kind && name(finding) == self.phases[phase].0
        };
        let findings = &summary.findings;
        let late = findings.iter().filter(|finding| finding.kind.name() == "late_rank");
        let blamed = BTreeSet::from_iter(late.clone().flat_map(|finding| finding.ranks.iter().copied()));
        let is_right = match &self.fault {
            Fault::None => findings.is_empty(),
            Fault::Late(_) if self.shape == Shape::Farm => {
                blamed == BTreeSet::from([0]) && name(&findings[0]) == "prepare"
            }
            Fault::Late(culprits) => {
                let is_named = |&(rank, phase): &(u32, usize)| {
                    late.clone().any(|it| is(it, "late_rank", phase) && it.ranks.contains(&rank))
                };
                blamed.len() == culprits.len() && culprits.iter().all(is_named)
            }
            Fault::Moving => {
                blamed.is_empty() && findings.iter().any(|finding| is(finding, "moving_imbalance", 0))
            }
            Fault::Thread(_) => {
                blamed.is_empty() && findings.iter().any(|finding| is(finding, "thread_imbalance", 0))
            }
            Fault::Bubble => matches!(&findings[..], [only] if only.kind.name() == "pipeline_bubble"),
        };
        let verdict = findings
            .iter()
            .map(|it| (it.kind.name(), &it.ranks, name(it), it.cost_ns * 100 / summary.run_ns));
        (!is_right).then(|| format!("{self:?} gives {:?}", Vec::from_iter(verdict)))
    }
}

/// The scenarios with a wrong verdict, of so many with a fault and as many without.
pub struct Rates {
    /// Faults that were not named, or for which a healthy rank was blamed.
    pub missed: Vec<String>,
    /// Healthy runs with a finding.
    pub false_alarms: Vec<String>,
}

impl Rates {
    /// Judges the scenarios of these seeds.
    pub fn new(seeds: std::ops::Range<u64>) -> Self {
        let wrong = |is_healthy| {
            seeds.clone().filter_map(|seed| Scenario::new(seed, is_healthy).misjudgement()).collect()
        };
        Self { missed: wrong(false), false_alarms: wrong(true) }
    }
}
