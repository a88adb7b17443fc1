//! What an analysis provides.

use crate::{Batch, LocationId, Wants};

/// A computation over the events of each location, whose results merge.
///
/// A pair of passes is a pass, and so is an `Option` of one, so several share one read.
pub trait Pass: Sync {
    /// What is kept while one location is read.
    type State;
    /// The result for any number of locations. The default is the result for none.
    type Output: Default + Send;

    /// The side tables that it reads. It may get others too, which another pass wants.
    fn wants(&self) -> Wants {
        Wants::REGIONS
    }

    /// Starts a location.
    fn begin(&self, location: LocationId) -> Self::State;

    /// Takes the location's next events.
    fn consume(&self, state: &mut Self::State, batch: &Batch);

    /// Ends the location.
    fn finish(&self, state: Self::State) -> Self::Output;

    /// Joins the results of two runs of neighbouring locations, `left` being the earlier.
    ///
    /// The grouping depends on the thread count, so this must be exactly associative: add integers,
    /// not floats.
    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output;
}

impl<A: Pass, B: Pass> Pass for (A, B) {
    type State = (A::State, B::State);
    type Output = (A::Output, B::Output);

    fn wants(&self) -> Wants {
        self.0.wants() | self.1.wants()
    }

    fn begin(&self, location: LocationId) -> Self::State {
        (self.0.begin(location), self.1.begin(location))
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        self.0.consume(&mut state.0, batch);
        self.1.consume(&mut state.1, batch);
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        (self.0.finish(state.0), self.1.finish(state.1))
    }

    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        (self.0.merge(left.0, right.0), self.1.merge(left.1, right.1))
    }
}

impl<P: Pass> Pass for Option<P> {
    type State = Option<P::State>;
    type Output = P::Output;

    fn wants(&self) -> Wants {
        self.as_ref().map_or(Wants::REGIONS, P::wants)
    }

    fn begin(&self, location: LocationId) -> Self::State {
        self.as_ref().map(|pass| pass.begin(location))
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        if let (Some(pass), Some(state)) = (self, state) {
            pass.consume(state, batch);
        }
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        self.as_ref().zip(state).map(|(pass, state)| pass.finish(state)).unwrap_or_default()
    }

    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        self.as_ref().map(|pass| pass.merge(left, right)).unwrap_or_default()
    }
}
