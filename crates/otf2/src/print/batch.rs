//! Events on their way to a listing, so that one thread can merge them while another writes them.

use std::hint::select_unpredictable;

use super::PrintOptions;
use super::line::Style;
use crate::{Error, Event, EventRecord, LocationRef, MergedEvents, RegionRef, Result};

/// Enough that handing a batch over costs little.
const MAX_ROWS: usize = 16 << 10;
const MAX_TEXT: usize = 1 << 20;

enum Row {
    /// An enter or a leave. The writing thread words these, which shares the work out about evenly.
    Edge { is_enter: bool, region: RegionRef, location: LocationRef, time: u64 },
    /// Any other event borrows from its reader, so it is worded at once. This is the length of its text.
    Worded(usize),
}

/// Aligned so that the two threads never write to one cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Batch {
    rows: Vec<Row>,
    text: Vec<u8>,
}

/// What follows a batch.
pub(super) enum Next {
    More,
    Damage(Error),
    End,
}

impl Batch {
    /// Replaces the content with the next events that `options` list.
    pub(super) fn fill(
        &mut self,
        events: &mut MergedEvents,
        options: &PrintOptions,
        style: Style<'_>,
    ) -> Next {
        self.rows.clear();
        self.text.clear();
        while self.rows.len() < MAX_ROWS && self.text.len() < MAX_TEXT {
            match events.next_event() {
                Ok(Some(ref record)) if options.lists(record.time) => self.add(record, style),
                Ok(Some(_)) => {}
                Ok(None) => return Next::End,
                Err(error) => return Next::Damage(error),
            }
        }
        Next::More
    }

    #[inline(always)]
    fn add(&mut self, record: &EventRecord<'_>, style: Style<'_>) {
        let &EventRecord { ref event, location, time, attributes } = record;
        // A processor cannot predict which of the two comes, so they take one path.
        if let (Event::Enter { region } | Event::Leave { region }, []) = (event, attributes) {
            let is_enter = matches!(event, Event::Enter { .. });
            return self.rows.push(Row::Edge { is_enter, region: *region, location, time });
        }
        let start = self.text.len();
        let line = style.line(&mut self.text, location);
        line.timed(event.name().as_bytes(), time, attributes, |line| event.show_fields(line));
        self.rows.push(Row::Worded(self.text.len() - start));
    }

    /// Adds the line of each event to `block`, and calls `after_line` with it.
    pub(super) fn list(
        &self,
        style: Style<'_>,
        block: &mut Vec<u8>,
        mut after_line: impl FnMut(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut text = &self.text[..];
        for row in &self.rows {
            match *row {
                Row::Edge { is_enter, region, location, time } => {
                    let name = *select_unpredictable(is_enter, b"ENTER", b"LEAVE");
                    style.line(block, location).timed(&name, time, &[], |line| line.field("Region", &region));
                }
                Row::Worded(length) => {
                    block.extend_from_slice(&text[..length]);
                    text = &text[length..];
                }
            }
            after_line(block)?;
        }
        Ok(())
    }
}
