//! What a caller gives a long call: a budget of memory, an ear for progress, and a way to stop it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Cursor, Definitions, Error, LocationId, Source, Spill};

type Listener = dyn Fn(&'static str, u64, u64) + Send + Sync;

/// The memory that a long call may use, who hears of its progress, and what cancels it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// The bytes for sorting events and matching messages, 1 GiB by default. The rest goes to `TMPDIR`.
    pub memory_budget: u64,
    is_memory_strict: bool,
    /// Keep a clone of it to stop the call from another thread.
    pub cancellation: Cancellation,
    listener: Arc<Listener>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            memory_budget: 1 << 30,
            is_memory_strict: false,
            cancellation: Cancellation::default(),
            listener: Arc::new(|_, _, _| {}),
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("memory_budget", &self.memory_budget).finish_non_exhaustive()
    }
}

impl Context {
    /// Sets the budget of memory, and refuses a trace whose tables, which cannot go to disk, are far too large for it.
    pub fn limit_memory(&mut self, bytes: u64) {
        (self.memory_budget, self.is_memory_strict) = (bytes, true);
    }

    /// Has the workers call `listener` with the stage, such as "reading", the amount done and the total.
    pub fn on_progress(&mut self, listener: impl Fn(&'static str, u64, u64) + Send + Sync + 'static) {
        self.listener = Arc::new(listener);
    }

    /// The `progress` argument for one stage of the work.
    pub fn progress(&self, stage: &'static str) -> impl Fn(u64, u64) + Sync {
        move |done, total| (self.listener)(stage, done, total)
    }

    /// Where an analysis keeps what it collects.
    pub fn spill(&self) -> Spill {
        Spill::within(self.memory_budget, self.is_memory_strict)
    }

    /// Makes all work on `source` fail with [`Error::Cancelled`] once this context is cancelled.
    pub fn watch(&self, source: Box<dyn Source>) -> Box<dyn Source> {
        Box::new(Watched { source, cancellation: self.cancellation.clone() })
    }
}

/// A request to stop, which all its clones share. It cannot be taken back.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Asks the work to stop. It does so within a batch of events on each thread.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails with [`Error::Cancelled`] once the work has been asked to stop.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

struct Watched {
    source: Box<dyn Source>,
    cancellation: Cancellation,
}

impl Source for Watched {
    fn definitions(&self) -> &Definitions {
        self.source.definitions()
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        self.source.cursor(location)
    }

    fn check_cancelled(&self) -> Result<(), Error> {
        self.cancellation.check().and_then(|()| self.source.check_cancelled())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Flow, Location, LocationKind, Sink, Wants, read_location};

    struct Endless(Definitions);

    impl Source for Endless {
        fn definitions(&self) -> &Definitions {
            &self.0
        }

        fn cursor(&self, _: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
            Ok(Box::new(|_: &mut Sink<'_>| Ok(Flow::More)))
        }
    }

    #[test]
    fn an_endless_read_stops_when_it_is_cancelled() {
        let mut definitions = Definitions::new("endless");
        let thread = definitions.add_location(Location::new("thread", LocationKind::Thread, Some(0)));
        let context = Context::default();
        let source = context.watch(Box::new(Endless(definitions)));
        let cancel = |_| context.cancellation.cancel();
        let result = read_location(&*source, thread, 0..=i64::MAX, Wants::REGIONS, &cancel, |_| Ok(()));
        assert!(matches!(result, Err(Error::Cancelled)));
    }
}
