//! Joins an enter or an instant to the attributes and links after it, for formats that write them as one.

use std::ops::Range;

use proftool_trace::{Collective, Link, RegionId};

use crate::error::Result;
use crate::item::{Attribute, Item, ItemWriter};

/// What belongs to an item.
#[derive(Default)]
pub(crate) struct Details {
    pub(crate) attributes: Vec<Attribute>,
    /// The links of an enter, each with its time.
    pub(crate) links: Vec<(i64, Link)>,
    /// Its messages or links, which are numbered together from the start of the location.
    pub(crate) ends: Range<u64>,
}

/// Takes the items of a location, each with its details.
pub(crate) trait JoinedWriter {
    fn write(&mut self, time: i64, item: &Item, details: &Details) -> Result<()>;

    /// An enter with no details. Most events are these and leaves, so a format may give them a short way.
    fn enter(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.write(time, &Item::Enter(region), &Details::default())
    }

    fn leave(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.write(time, &Item::Leave(region), &Details::default())
    }
}

impl<F: FnMut(i64, &Item, &Details) -> Result<()>> JoinedWriter for F {
    fn write(&mut self, time: i64, item: &Item, details: &Details) -> Result<()> {
        self(time, item, details)
    }
}

/// An attribute or a link is passed on as an item only if nothing before it can take it.
pub(crate) struct Joiner<'a, W> {
    writer: &'a mut W,
    /// The time and region of an enter or, with `true`, of an instant.
    waiting: Option<(i64, RegionId, bool)>,
    details: Details,
    /// These can come between an enter and its attributes.
    collectives: Vec<Collective>,
    is_plain_enter: bool,
}

impl<'a, W: JoinedWriter> Joiner<'a, W> {
    pub(crate) fn new(writer: &'a mut W) -> Self {
        Self {
            writer,
            waiting: None,
            details: Details::default(),
            collectives: Vec::new(),
            is_plain_enter: false,
        }
    }

    #[inline(always)]
    pub(crate) fn flush(&mut self) -> Result<()> {
        match self.waiting.take() {
            None => Ok(()),
            Some((time, region, _)) if self.is_plain_enter => self.writer.enter(time, region),
            Some((time, name, true)) => self.write_detailed(time, &Item::Instant(name)),
            Some((time, region, false)) => self.write_detailed(time, &Item::Enter(region)),
        }
    }

    fn write_detailed(&mut self, time: i64, item: &Item) -> Result<()> {
        let Self { writer, details, .. } = self;
        writer.write(time, item, details)?;
        details.attributes.clear();
        details.links.clear();
        details.ends.start = details.ends.end;
        self.collectives
            .drain(..)
            .try_for_each(|collective| writer.write(time, &Item::Collective(collective), details))
    }
}

impl<W: JoinedWriter> ItemWriter for Joiner<'_, W> {
    #[inline(always)]
    fn enter(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.flush()?;
        (self.waiting, self.is_plain_enter) = (Some((time, region, false)), true);
        Ok(())
    }

    #[inline(always)]
    fn leave(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.flush()?;
        self.writer.leave(time, region)
    }

    fn write(&mut self, time: i64, item: Item) -> Result<()> {
        match (item, self.waiting) {
            (Item::Enter(region), _) => return self.enter(time, region),
            (Item::Attribute(attribute), Some(_)) => self.details.attributes.push(attribute),
            (Item::Link(link), Some((.., false))) => {
                self.details.links.push((time, link));
                self.details.ends.end += 1;
            }
            (Item::Collective(collective), Some((since, ..))) if time == since => {
                self.collectives.push(collective)
            }
            (Item::Instant(name), _) => {
                self.flush()?;
                self.waiting = Some((time, name, true));
            }
            (item, _) => {
                self.flush()?;
                self.details.ends.end += u64::from(matches!(item, Item::Message(_) | Item::Link(_)));
                self.write_detailed(time, &item)?;
            }
        }
        self.is_plain_enter = false;
        Ok(())
    }
}
