//! Lists what a source holds, for the suites that check the model and not a command.

use proftool_trace::{Batch, Collective, LocationId, Pass, Selection, Source, Wants, run};

struct Collectives;

impl Pass for Collectives {
    type State = Vec<Collective>;
    type Output = Vec<Collective>;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, _: LocationId) -> Vec<Collective> {
        Vec::new()
    }

    fn consume(&self, found: &mut Vec<Collective>, batch: &Batch) {
        found.extend(batch.collectives());
    }

    fn finish(&self, found: Vec<Collective>) -> Vec<Collective> {
        found
    }

    fn merge(&self, left: Vec<Collective>, right: Vec<Collective>) -> Vec<Collective> {
        [left, right].concat()
    }
}

/// In the order of locations, and then of time.
pub(super) fn collectives(source: &dyn Source) -> Vec<Collective> {
    run(source, &Selection::default(), &Collectives, &|_, _| {}).unwrap().output
}
