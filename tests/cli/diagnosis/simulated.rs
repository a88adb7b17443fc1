//! Verdicts, waits, clocks and replay on random programs whose truth is known.

use proftool_analysis::{self as analysis, Scenario as Change};
use proftool_tests::simulation::{Action, Rates, Scenario, Shape, Simulation};
use proftool_trace::{RegionId, Selection, Source, Spill};

fn waits(trace: &Simulation, memory: u64) -> proftool_trace::Outcome<analysis::Waits> {
    analysis::waits(trace, &Selection::default(), &Spill::new(memory), &|_, _| {}).unwrap()
}

#[test]
fn nearly_every_fault_is_named_and_hardly_any_healthy_run_has_a_finding() {
    let Rates { missed, false_alarms } = Rates::new(0..200);
    assert!(missed.len() <= 4 && false_alarms.len() <= 2, "{}", [missed, false_alarms].concat().join("\n"));
}

#[test]
fn waits_are_those_of_a_naive_matcher_and_all_of_them_have_a_cause() {
    for seed in 0..24 {
        let trace = Simulation::new(&Scenario::new(seed, false).programs(), |_, time| time);
        let waits = waits(&trace, if seed % 2 == 0 { 0 } else { 1 << 30 }).output;
        let ours =
            waits.ranks.iter().map(|row| [row.times.late_sender_ns as i64, row.times.collective_ns as i64]);
        assert_eq!(Vec::from_iter(ours), trace.waited_ns, "seed {seed}");
        let waited_ns: u64 =
            waits.ranks.iter().map(|row| row.times.for_ranks_ns() + row.times.thread_barrier_ns).sum();
        let explained_ns: u64 = waits.causes.iter().map(|cause| cause.total_ns).sum();
        assert!(waited_ns.abs_diff(explained_ns) < 1000, "seed {seed}: {waited_ns} against {explained_ns}");
    }
}

#[test]
fn a_replay_with_a_change_takes_as_long_as_the_changed_program() {
    for seed in 0..36 {
        let scenario = Scenario::new(seed, false);
        let (name, factor, last_rank) =
            (&scenario.phases[0].0, [0.0, 0.5, 1.0, 3.0][seed as usize / 6 % 4], seed as u32 % 4);
        let mut programs = scenario.programs();
        let trace = Simulation::new(&programs, |_, time| time);
        let scale = |ns: &mut i64| *ns = (*ns as f64 * factor) as i64;
        for action in programs[..=last_rank as usize].iter_mut().flatten() {
            match action {
                Action::Work(own, ns) if own == name => scale(ns),
                Action::Team(own, times) if own == name => times.iter_mut().for_each(scale),
                _ => {}
            }
        }
        let region = trace.definitions().regions().iter().position(|region| region.name == *name).unwrap();
        let mut change = Change::default();
        (change.scaled, change.ranks) = (Some((RegionId::from_index(region), factor)), vec![0..=last_rank]);
        let result = analysis::what_if(&trace, &change, &Spill::new(1 << 30), &|_, _| {}).unwrap().output;
        let expected_ns = Simulation::new(&programs, |_, time| time).duration_ns as u64;
        assert_eq!(result.base_ns, trace.duration_ns as u64);
        assert!(
            result.predicted_ns.abs_diff(expected_ns) < 1000,
            "seed {seed}: {} against {expected_ns}",
            result.predicted_ns
        );
    }
}

#[test]
fn a_drifting_clock_is_brought_into_line() {
    for scenario in (0..12)
        .map(|seed| Scenario::new(seed, false))
        .filter(|it| matches!(it.shape, Shape::AllReduce | Shape::Threads))
    {
        let trace = Simulation::new(&scenario.programs(), |rank, time| {
            if rank == 1 { 7_000_000 + time + time / 20 } else { time }
        });
        let outcome = waits(&trace, 1 << 30);
        assert_eq!(
            Vec::from_iter(outcome.problems.iter().map(|problem| problem.kind.name)),
            ["clock_skew"],
            "{scenario:?}"
        );
        for (ours, [_, planted_ns]) in outcome.output.ranks.iter().zip(trace.waited_ns) {
            assert!(
                ours.times.collective_ns.abs_diff(planted_ns as u64) < trace.duration_ns as u64 / 200,
                "{scenario:?}"
            );
        }
    }
}

#[test]
fn a_sample_of_very_many_waits_gives_the_planted_cause_and_cost() {
    const ROUNDS: u64 = 5000;
    let program = |rank| {
        let round = [
            Action::Work("solve".into(), if rank == 5 { 3_000_000 } else { 1_000_000 }),
            Action::Reduce((0..16).collect()),
        ];
        round.iter().cycle().take(2 * ROUNDS as usize).cloned().collect()
    };
    let trace = Simulation::new(&Vec::from_iter((0..16).map(program)), |_, time| time);
    let summary =
        analysis::summary(&trace, &Selection::default(), &Spill::new(1 << 30), &|_, _| {}).unwrap().output;
    let ([finding], cause) = (&summary.findings[..], &summary.waits.causes[0]) else {
        panic!("{:?}", summary.findings)
    };
    let is_near = |ours: u64, planted: u64| ours.abs_diff(planted) < planted / 25;
    assert!(finding.ranks == [5] && is_near(finding.cost_ns, ROUNDS * 2_000_000), "{finding:?}");
    assert!(cause.rank == 5 && is_near(cause.total_ns, 15 * ROUNDS * 2_000_000), "{cause:?}");
}

#[test]
fn the_gain_in_a_very_long_run_is_estimated_within_a_tenth() {
    // Rank 1 is slow, though rank 3 is slower in every fifth round.
    let program = |rank: u32, slow_ns: i64| {
        let round = move |round: i64| {
            let extra_ns = [0, slow_ns, 0, if round % 5 == 0 { 500_000 } else { 0 }][rank as usize];
            let work = Action::Work("solve".into(), 200_000 + extra_ns + round * 7919 % 50_000);
            [
                work,
                Action::Send((rank + 1) % 4),
                Action::Receive((rank + 3) % 4),
                Action::Reduce(vec![0, 1, 2, 3]),
            ]
        };
        Vec::from_iter((0..22_000).flat_map(round))
    };
    let [trace, mended] =
        [400_000, 0].map(|ns| Simulation::new(&[0, 1, 2, 3].map(|rank| program(rank, ns)), |_, time| time));
    let summary =
        analysis::summary(&trace, &Selection::default(), &Spill::new(1 << 30), &|_, _| {}).unwrap().output;
    let (finding, true_gain_ns) = (&summary.findings[0], (trace.duration_ns - mended.duration_ns) as f64);
    assert_eq!(finding.ranks, [1]);
    assert!(
        (finding.gain_ns.unwrap() as f64 / true_gain_ns - 1.0).abs() < 0.1,
        "{finding:?} against {true_gain_ns}"
    );
}
