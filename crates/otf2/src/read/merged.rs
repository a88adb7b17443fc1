//! The events of many locations, in time order.

use std::collections::VecDeque;

use super::tournament::Tournament;
use crate::{Error, EventRecord, Events, Result};

/// Events ordered by corrected time, then by location id, as libotf2's global reader gives them.
/// See [`Archive::merged_events`](crate::Archive::merged_events).
#[derive(Debug)]
pub struct MergedEvents {
    readers: Vec<Events>,
    tournament: Tournament,
    /// The reader whose event the caller has seen. It cannot move on while that is borrowed.
    served: Option<usize>,
    errors_at_start: VecDeque<Error>,
}

impl MergedEvents {
    /// `opened` is in the order of location ids.
    pub(crate) fn new(opened: impl Iterator<Item = Result<Events>>) -> Self {
        let (mut readers, mut times, mut errors) = (Vec::new(), Vec::new(), VecDeque::new());
        for reader in opened {
            let Ok(mut reader) = reader.map_err(|error| errors.push_back(error)) else { continue };
            times.push(loop {
                match reader.timeline.advance() {
                    Ok(has_event) => break has_event.then_some(reader.timeline.time),
                    Err(error) => errors.push_back(error),
                }
            });
            readers.push(reader);
        }
        Self { readers, tournament: Tournament::new(&times), served: None, errors_at_start: errors }
    }

    /// The next event, or `None` at the end.
    ///
    /// An error concerns one location, whose file is missing or damaged. Calling again goes on with
    /// all that can still be read.
    #[inline(always)]
    pub fn next_event(&mut self) -> Result<Option<EventRecord<'_>>> {
        match self.served {
            Some(served) => {
                let timeline = &mut self.readers[served].timeline;
                let time = timeline.advance()?.then_some(timeline.time);
                self.tournament.replace_winner(served, time);
            }
            None => self.errors_at_start.pop_front().map_or(Ok(()), Err)?,
        }
        self.served = self.tournament.winner();
        match self.served {
            Some(winner) => self.readers[winner].take(),
            None => Ok(None),
        }
    }
}
