//! Joins an enter or an instant to the attributes and links after it, for formats that write them as one.

use std::ops::Range;

use proftool_trace::Collective;

use crate::error::Result;
use crate::item::{Attribute, Item};

/// What belongs to an item.
#[derive(Default)]
pub(crate) struct Details {
    pub(crate) attributes: Vec<Attribute>,
    /// Its messages or links, which are numbered together from the start of the location.
    pub(crate) ends: Range<u64>,
}

#[derive(Default)]
pub(crate) struct Joiner {
    waiting: Option<(i64, Item)>,
    details: Details,
    /// These can come between an enter and its attributes.
    collectives: Vec<(i64, Collective)>,
}

impl Joiner {
    /// An attribute or a link is passed on as an item only if nothing before it can take it.
    #[inline]
    pub(crate) fn push(
        &mut self,
        time: i64,
        item: Item,
        write: &mut impl FnMut(i64, &Item, &Details) -> Result<()>,
    ) -> Result<()> {
        match (item, &self.waiting) {
            (Item::Attribute(attribute), Some(_)) => self.details.attributes.push(attribute),
            (Item::Link(_), Some((_, Item::Enter(_)))) => self.details.ends.end += 1,
            (Item::Collective(collective), Some((since, _))) if time == *since => {
                self.collectives.push((time, collective));
            }
            (item, _) => {
                self.flush(write)?;
                if let Item::Enter(_) | Item::Instant(_) = item {
                    self.waiting = Some((time, item));
                    return Ok(());
                }
                self.details.ends.end += u64::from(matches!(item, Item::Message(_) | Item::Link(_)));
                write(time, &item, &self.details)?;
                self.details.ends.start = self.details.ends.end;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn flush(&mut self, write: &mut impl FnMut(i64, &Item, &Details) -> Result<()>) -> Result<()> {
        let Some((time, item)) = self.waiting.take() else { return Ok(()) };
        write(time, &item, &self.details)?;
        self.details.attributes.clear();
        self.details.ends.start = self.details.ends.end;
        let mut collectives = self.collectives.drain(..);
        collectives
            .try_for_each(|(time, collective)| write(time, &Item::Collective(collective), &self.details))
    }
}
