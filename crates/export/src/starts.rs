//! When locations begin, which a writer must know before it reads them.

use std::ops::RangeInclusive;

use proftool_trace::{Error, LocationId, Wants, read_location};
use rayon::prelude::*;

use crate::error::Result;
use crate::job::{Job, Selected};

/// Why a reading ended early.
enum Stop {
    At(i64),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Job<'_> {
    /// The time of the first event of any selected location, whatever stretch of time is selected.
    pub(crate) fn first_time(&self) -> Result<i64> {
        let first_of = |selected: &Selected| self.first_event(selected.location, i64::MIN..=i64::MAX);
        let firsts = self.selected.par_iter().map(first_of).collect::<Result<Vec<_>, _>>()?;
        Ok(firsts.into_iter().flatten().min().unwrap_or(0))
    }

    /// The time of a location's first record. Not all records become events, so it can be before those.
    pub(crate) fn first_record(
        &self,
        Selected { location, window }: &Selected,
    ) -> Result<Option<i64>, Error> {
        let until = self.first_event(*location, window.clone())?.unwrap_or(*window.end());
        let ignore = |_: &_| Ok::<(), Error>(());
        let (covered, _) =
            read_location(self.source, *location, *window.start()..=until, Wants::ALL, &|_| {}, ignore)?;
        Ok(covered.span.map(|(first, _)| first))
    }

    fn first_event(&self, location: LocationId, window: RangeInclusive<i64>) -> Result<Option<i64>, Error> {
        let read = read_location(self.source, location, window, Wants::ALL, &|_| {}, |batch| {
            batch.events().first().map_or(Ok(()), |event| Err(Stop::At(event.time)))
        });
        match read {
            Ok(_) => Ok(None),
            Err(Stop::At(time)) => Ok(Some(time)),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}
