//! Leaves out the calls below a duration, holding back only the events of that much time.

use std::collections::VecDeque;

use crate::error::Result;
use crate::item::Item;

/// An item, with its number among the location's and its time.
type Held = (u64, i64, Item);

#[derive(Default)]
pub(crate) struct ShortCalls {
    min_duration_ns: u64,
    /// The enters of the open calls that may yet turn out short, each followed by its links and attributes.
    undecided: VecDeque<Held>,
    /// All else that came since the first of them.
    staying: VecDeque<Held>,
    count: u64,
    /// Whether an attribute would be that of an instant.
    follows_instant: bool,
    pub(crate) dropped: u64,
}

impl ShortCalls {
    pub(crate) fn new(min_duration_ns: u64) -> Self {
        Self { min_duration_ns, ..Self::default() }
    }

    pub(crate) fn push(
        &mut self,
        time: i64,
        item: Item,
        keep: &mut impl FnMut(i64, Item) -> Result<()>,
    ) -> Result<()> {
        self.release(time, keep)?;
        let is_of_call = match item {
            Item::Attribute(_) => !self.follows_instant,
            _ => {
                self.follows_instant = matches!(item, Item::Instant(_));
                matches!(item, Item::Enter(_) | Item::Link(_))
            }
        };
        self.count += 1;
        match item {
            _ if self.undecided.is_empty() && !matches!(item, Item::Enter(_)) => return keep(time, item),
            Item::Leave(_) => {
                // Its children are gone already, so all that follows its enter is its own.
                while !matches!(self.undecided.pop_back(), None | Some((.., Item::Enter(_)))) {}
                self.dropped += 1;
                return self.release(time, keep);
            }
            _ if is_of_call => self.undecided.push_back((self.count, time, item)),
            _ => self.staying.push_back((self.count, time, item)),
        }
        Ok(())
    }

    /// Passes on, in order, all that comes before the first call that may still be short at `now`.
    fn release(&mut self, now: i64, keep: &mut impl FnMut(i64, Item) -> Result<()>) -> Result<()> {
        loop {
            let number = |queue: &VecDeque<Held>| queue.front().map_or(u64::MAX, |held| held.0);
            let next = match self.undecided.front() {
                _ if number(&self.staying) < number(&self.undecided) => self.staying.pop_front(),
                Some((_, start, Item::Enter(_))) if now.abs_diff(*start) < self.min_duration_ns => None,
                _ => self.undecided.pop_front(),
            };
            let Some((_, time, item)) = next else { return Ok(()) };
            keep(time, item)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use proftool_trace::{Link, RegionId};

    use super::*;
    use crate::item::Value;

    #[test]
    fn a_short_call_takes_its_own_details_with_it_and_nothing_else() {
        let [long, short, mark] = [0, 1, 2].map(RegionId::from_index);
        let attribute = |name: &str| Item::Attribute((name.into(), Value::Integer(1)));
        let events = [
            (true, 0, Item::Enter(long)),
            (true, 0, attribute("of long")),
            (false, 1, Item::Enter(short)),
            (false, 1, Item::Link(Link::Launch(7))),
            (false, 1, attribute("of short")),
            (false, 2, Item::Enter(short)),
            (true, 3, Item::Instant(mark)),
            (true, 3, attribute("of mark")),
            (false, 4, Item::Leave(short)),
            (false, 10, Item::Leave(short)),
            (true, 10, Item::Leave(long)),
        ];
        let (mut filter, mut kept) = (ShortCalls::new(10), Vec::new());
        for (_, time, item) in events.clone() {
            let mut keep = |time, item| {
                kept.push((true, time, item));
                Ok(())
            };
            filter.push(time, item, &mut keep).unwrap();
        }
        assert_eq!((kept, filter.dropped), (events.into_iter().filter(|event| event.0).collect(), 2));
    }
}
