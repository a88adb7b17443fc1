//! Leaves out the calls below a duration, holding back only the events of that much time.

use std::collections::VecDeque;

use crate::error::Result;
use crate::item::Item;

pub(crate) struct ShortCalls {
    min_duration_ns: u64,
    /// All that came since the outermost open call that may yet turn out short.
    held: VecDeque<(i64, Item)>,
    /// Where the enters of such calls are in `held`, counting from the first item that was ever held.
    undecided: VecDeque<usize>,
    released: usize,
    pub(crate) dropped: u64,
}

impl ShortCalls {
    pub(crate) fn new(min_duration_ns: u64) -> Self {
        Self { min_duration_ns, held: VecDeque::new(), undecided: VecDeque::new(), released: 0, dropped: 0 }
    }

    pub(crate) fn push(
        &mut self,
        time: i64,
        item: Item,
        keep: &mut impl FnMut(i64, Item) -> Result<()>,
    ) -> Result<()> {
        while let Some(&enter) = self.undecided.front()
            && time.abs_diff(self.held[enter - self.released].0) >= self.min_duration_ns
        {
            self.undecided.pop_front();
        }
        if let Item::Enter(_) = item {
            self.undecided.push_back(self.released + self.held.len());
        }
        match item {
            Item::Leave(_) if !self.undecided.is_empty() => self.drop_innermost(),
            other => self.held.push_back((time, other)),
        }
        let decided = self.undecided.front().map_or(self.held.len(), |enter| enter - self.released);
        self.released += decided;
        self.held.drain(..decided).try_for_each(|(time, item)| keep(time, item))
    }

    /// Its children are gone already, so the links after its enter are its own.
    fn drop_innermost(&mut self) {
        let Some(enter) = self.undecided.pop_back() else { return };
        let mut kept = enter - self.released;
        let mut is_past_instant = false;
        for position in kept + 1..self.held.len() {
            match self.held[position].1 {
                Item::Link(_) => continue,
                Item::Attribute(_) if !is_past_instant => continue,
                Item::Instant(_) => is_past_instant = true,
                _ => {}
            }
            self.held.swap(kept, position);
            kept += 1;
        }
        self.held.truncate(kept);
        self.dropped += 1;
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
