//! Runs a pass over the locations of a source, in parallel.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::{
    Batch, Coverage, Error, Flow, LocationCoverage, LocationId, Pass, ProblemKind, Problems, Selection, Sink,
    Source, Wants,
};

const EMPTY_SELECTION: ProblemKind = ProblemKind::minor(
    "empty_selection",
    "the selected stretch of time holds no events",
    "see the times of the trace with `proftool info`, and choose a stretch within them",
);

/// The result of a run, with what it rests on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome<T> {
    /// What the pass computed.
    pub output: T,
    /// What was read.
    pub coverage: Coverage,
    /// What was wrong with the input, on opening and on reading.
    pub problems: Problems,
}

impl<T> Outcome<T> {
    /// Replaces the output by something computed from it and from the coverage.
    pub fn map<U>(self, convert: impl FnOnce(T, &Coverage) -> U) -> Outcome<U> {
        Outcome {
            output: convert(self.output, &self.coverage),
            coverage: self.coverage,
            problems: self.problems,
        }
    }
}

/// Reads the selected part of `source` once and runs `pass` over it, on the current rayon pool.
///
/// The outcome is the same at any thread count. `progress` is called from the workers with the
/// amount done and the total.
pub fn run<P: Pass>(
    source: &dyn Source,
    selection: &Selection,
    pass: &P,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<P::Output>, Error> {
    let definitions = source.definitions();
    let selected = selection.resolve(definitions)?;
    let total = selected.iter().map(|(location, _)| definitions[*location].size).sum();
    let done = AtomicU64::new(0);
    let advance = |amount| progress(done.fetch_add(amount, Ordering::Relaxed) + amount, total);

    let merge = |mut left: Outcome<P::Output>, right: Outcome<P::Output>| {
        left.coverage.locations.extend(right.coverage.locations);
        left.problems.append(right.problems);
        Ok(Outcome { output: pass.merge(left.output, right.output), ..left })
    };
    let opened = Outcome { problems: definitions.problems.clone(), ..Outcome::default() };
    let read = selected
        .into_par_iter()
        .with_max_len(1)
        .map(|(location, window)| run_location(source, location, window, pass, &advance))
        .try_reduce(Outcome::default, merge)?;
    let mut outcome = merge(opened, read)?;
    let rows = definitions.table_rows().filter(|&(rank, step)| selection.includes(rank, step));
    outcome.coverage.table_ranks = rows.map(|(rank, _)| rank).collect();
    if outcome.coverage.span().is_none() && (selection.start_ns.is_some() || selection.end_ns.is_some()) {
        outcome.problems.add(EMPTY_SELECTION, || "times count from the origin of the trace".into());
    }
    Ok(outcome)
}

fn run_location<P: Pass>(
    source: &dyn Source,
    location: LocationId,
    window: RangeInclusive<i64>,
    pass: &P,
    advance: &dyn Fn(u64),
) -> Result<Outcome<P::Output>, Error> {
    let mut state = pass.begin(location);
    let (covered, problems) = read_location(source, location, window, pass.wants(), advance, |batch| {
        pass.consume(&mut state, batch);
        Ok::<(), Error>(())
    })?;
    Ok(Outcome {
        output: pass.finish(state),
        coverage: Coverage { locations: vec![covered], ..Coverage::default() },
        problems,
    })
}

/// Reads one location on this thread, for a caller that orders the work itself or can fail midway.
///
/// `advance` is called with each further part of the location's [size](crate::Location::size).
pub fn read_location<E: From<Error>>(
    source: &dyn Source,
    location: LocationId,
    window: RangeInclusive<i64>,
    wants: Wants,
    advance: &dyn Fn(u64),
    mut consume: impl FnMut(&Batch) -> Result<(), E>,
) -> Result<(LocationCoverage, Problems), E> {
    let mut cursor = source.cursor(location)?;
    let mut sink = Sink::new(source.definitions(), location, window, wants);
    let mut reported = 0;
    loop {
        source.check_cancelled()?;
        let flow = cursor.fill(&mut sink)?;
        if flow == Flow::Finished {
            sink.end_location();
        }
        let mut consumed = Ok(());
        sink.drain(|batch| consumed = consume(batch));
        consumed?;
        if flow == Flow::Finished || sink.is_past_window() {
            break;
        }
        advance(sink.progress.saturating_sub(reported));
        reported = reported.max(sink.progress);
    }
    advance(source.definitions()[location].size.saturating_sub(reported));
    let (mut covered, problems) = sink.finish();
    // A location of a profile has a length, though it has no times.
    let times = source.definitions().call_profile.times(location).map(|(.., ns)| ns);
    let length_ns = times.reduce(u64::saturating_add).map(|ns| ns.min(i64::MAX as u64) as i64);
    covered.span = covered.span.or(length_ns.map(|ns| (0, ns)));
    Ok((covered, problems))
}
