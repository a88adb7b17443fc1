//! The overviews of a run: what is in it, and what is wrong with it.

use proftool_trace::{Error, Outcome, RegionKind, Selection, Source, run};

use crate::counters::CounterSums;
use crate::findings::imbalances;
use crate::flat::FlatPass;
use crate::times::total;
use crate::traffic::TrafficPass;
use crate::{Finding, Profile, Traffic};

/// What a run did, and what is wrong with it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The costliest first.
    pub findings: Vec<Finding>,
    /// The flat profile, without counters.
    pub profile: Profile,
    /// The exclusive time in communication, added over all locations.
    pub communication_ns: u64,
    /// The point-to-point messages.
    pub traffic: Traffic,
}

/// Summarises a trace in one read. `progress` is as for [`run`].
pub fn summary(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    let definitions = source.definitions();
    let outcome = run(source, selection, &(FlatPass(definitions), TrafficPass), progress)?;
    Ok(outcome.map(|(rows, traffic), coverage| {
        let profile = Profile::new(definitions, rows, &CounterSums::default());
        let communication =
            profile.regions.iter().filter(|row| definitions[row.region].kind == RegionKind::Communication);
        Summary {
            findings: imbalances(definitions, &profile, coverage.duration_ns()),
            communication_ns: total(communication.map(|row| row.total.exclusive_ns)),
            profile,
            traffic,
        }
    }))
}

/// Reads a trace for its coverage and problems alone. `progress` is as for [`run`].
pub fn coverage(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<()>, Error> {
    Ok(run(source, selection, &None::<TrafficPass>, progress)?.map(|_, _| ()))
}
