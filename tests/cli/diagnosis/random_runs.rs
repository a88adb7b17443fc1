//! A random late rank, delay and clock offset are planted in simulated runs, and must be recovered.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::devices::gpu_trace;
use super::script::mpi_trace;
use super::{faults, micros, result};

const ROUNDS: usize = 12;
const WORK: u64 = 10_000;
const JITTER: u64 = WORK / 20;
const TRANSFER: u64 = 50;

/// Rounds of work, each followed by an all-reduce. Times are microseconds.
#[derive(Clone, Debug)]
struct Run {
    /// By rank and round.
    jitter: Vec<Vec<u64>>,
    late_rank: usize,
    delay: u64,
    skewed_rank: usize,
    /// What that rank's clock is ahead by.
    skew: i64,
}

impl Run {
    fn work(&self, rank: usize, round: usize) -> u64 {
        WORK + self.jitter[rank][round] + if rank == self.late_rank { self.delay } else { 0 }
    }

    /// For each round, the times at which a rank starts, enters the all-reduce and leaves it.
    fn rounds(&self, rank: usize) -> impl Iterator<Item = [u64; 3]> {
        let origin = 1_000_000u64.wrapping_add_signed(if rank == self.skewed_rank { self.skew } else { 0 });
        (0..ROUNDS).scan(origin, move |now, round| {
            let (start, longest) = (*now, (0..self.jitter.len()).map(|rank| self.work(rank, round)).max()?);
            *now += longest + TRANSFER;
            Some([start, start + self.work(rank, round), *now])
        })
    }

    fn as_mpi(&self) -> TempDir {
        let script = |rank| {
            self.rounds(rank).fold(String::new(), |mut script, [start, enter, leave]| {
                write!(script, "solve@{start}-{enter} MPI_Allreduce@{enter}-{leave}/all ").unwrap();
                script
            })
        };
        mpi_trace(&Vec::from_iter((0..self.jitter.len()).map(script)), &[])
    }

    fn as_gpu(&self) -> TempDir {
        let world = Vec::from_iter(0..self.jitter.len());
        gpu_trace(world.len(), |number, rank| {
            for [start, enter, leave] in self.rounds(number) {
                rank.kernel("solve", 7, [start - 9, start, enter]).collective(
                    "AllReduce",
                    &world,
                    [start - 5, enter, leave],
                );
            }
        })
    }
}

fn runs(delays: impl Strategy<Value = u64> + Clone) -> impl Strategy<Value = Run> {
    (2..9usize).prop_flat_map(move |ranks| {
        let jitter = prop::collection::vec(prop::collection::vec(0..JITTER, ROUNDS), ranks);
        let skew = prop_oneof![Just(0), -500_000..-3_000i64, 3_000..500_000i64];
        (jitter, 0..ranks, delays.clone(), 0..ranks, skew).prop_map(
            |(jitter, late_rank, delay, skewed_rank, skew)| Run {
                jitter,
                late_rank,
                delay,
                skewed_rank,
                skew,
            },
        )
    })
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_late_rank_its_delay_and_the_clock_offset_are_recovered(run in runs(WORK / 5..2 * WORK)) {
        for trace in [run.as_mpi(), run.as_gpu()] {
            let findings = &faults(trace.path());
            prop_assert_eq!(findings.as_array().unwrap().len(), 1, "{}", findings);
            let finding = &findings[0];
            prop_assert!(finding["kind"] == "late_rank" && finding["rank"] == run.late_rank && finding["region"] == "solve");
            prop_assert!((micros(findings, "cost_ns")[0] as u64 / ROUNDS as u64).abs_diff(run.delay) <= JITTER);

            let shifts = micros(&result("waits", trace.path())["ranks"], "clock_offset_ns");
            let other = (run.skewed_rank + 1) % shifts.len();
            prop_assert_eq!(shifts[other] - shifts[run.skewed_rank], run.skew);
        }
    }

    #[test]
    fn jitter_and_a_clock_offset_alone_are_no_finding(run in runs(Just(0))) {
        for trace in [run.as_mpi(), run.as_gpu()] {
            prop_assert_eq!(&faults(trace.path()), &serde_json::json!([]));
        }
    }
}
