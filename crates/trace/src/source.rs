//! What a parser provides.

use crate::{Definitions, Error, LocationId, Sink};

/// An opened trace.
pub trait Source: Sync {
    /// What the events refer to.
    fn definitions(&self) -> &Definitions;

    /// Starts to read a location. The driver holds one cursor for each thread at a time.
    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error>;

    /// Fails once the caller has cancelled the work. Long computations on a source ask now and then.
    fn check_cancelled(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// A position in the events of one location. Any closure of the right shape is one.
pub trait Cursor {
    /// Feeds `sink` until it [is full](Sink::is_full) or the location ends.
    fn fill(&mut self, sink: &mut Sink<'_>) -> Result<Flow, Error>;
}

impl<F: FnMut(&mut Sink<'_>) -> Result<Flow, Error>> Cursor for F {
    fn fill(&mut self, sink: &mut Sink<'_>) -> Result<Flow, Error> {
        self(sink)
    }
}

/// Whether a cursor has more to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Call again.
    More,
    /// The location has ended.
    Finished,
}
