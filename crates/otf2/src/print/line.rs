//! One line of a listing, built as bytes.

use std::fmt::Display;
use std::io::Write;

use super::digits::{MAX_DIGITS, write_right_aligned};
use super::names::Names;
use super::show::Show;
use crate::{Attribute, LocationRef};

/// The columns in which an event's location and time end.
const LOCATION_END: usize = 48;
const TIME_END: usize = 69;

/// What all lines of a listing share.
#[derive(Clone, Copy)]
pub(super) struct Style<'a> {
    pub(super) names: &'a Names,
    pub(super) time_offset: u64,
}

impl<'a> Style<'a> {
    /// Starts a line at the end of `out`.
    pub(super) fn line(self, out: &'a mut Vec<u8>, location: LocationRef) -> Line<'a> {
        Line { out, names: self.names, location, time_offset: self.time_offset, is_empty: true }
    }
}

pub(crate) struct Line<'a> {
    pub(super) out: &'a mut Vec<u8>,
    pub(super) names: &'a Names,
    /// The location that ranks are seen from.
    pub(super) location: LocationRef,
    pub(super) time_offset: u64,
    pub(super) is_empty: bool,
}

impl Line<'_> {
    /// Adds the whole line of an event or a snapshot record.
    #[inline(always)]
    pub(super) fn timed(
        mut self,
        name: &[u8],
        time: u64,
        attributes: &[Attribute],
        fields: impl FnOnce(&mut Line<'_>),
    ) {
        let (start, location) = (self.out.len(), self.location);
        let time = time.wrapping_sub(self.time_offset);
        if name.len() + MAX_DIGITS < LOCATION_END {
            self.out.extend_from_slice(&[b' '; TIME_END + 2]);
            let head = &mut self.out[start..][..TIME_END];
            head[..name.len()].copy_from_slice(name);
            for (end, number) in [(LOCATION_END, location.0), (TIME_END, time)] {
                head[..end].last_chunk_mut().into_iter().for_each(|field| write_right_aligned(field, number));
            }
        } else {
            self.out.extend_from_slice(name);
            self.number_ending_at(start, LOCATION_END, location.0);
            self.number_ending_at(start, TIME_END, time);
            self.text("  ");
        }
        fields(&mut self);
        if !attributes.is_empty() {
            self.display(format_args!("\n{:TIME_END$}  ADDITIONAL ATTRIBUTES: ", ""));
            self.list(attributes, |line, (id, value)| {
                line.text("(");
                id.show(line);
                line.display(format_args!("; {}; ", value.value_type()));
                value.show(line);
                line.text(")");
            });
        }
        self.out.push(b'\n');
    }

    /// Adds `caption: value`, or the value alone if the caption is empty.
    #[inline(always)]
    pub(crate) fn field(&mut self, caption: &str, value: &impl Show) {
        if !std::mem::take(&mut self.is_empty) {
            self.text(", ");
        }
        if !caption.is_empty() {
            self.text(caption);
            self.text(": ");
        }
        value.show(self);
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub(super) fn number(&mut self, number: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(number));
    }

    pub(super) fn display(&mut self, value: impl Display) {
        // Writing to a vector cannot fail.
        let _ = write!(self.out, "{value}");
    }

    /// Adds `number` so that it ends in the column `end` of the line that starts at `start`.
    pub(super) fn number_ending_at(&mut self, start: usize, end: usize, number: u64) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        let blanks_end = (start + end - digits.len()).max(self.out.len() + 1);
        self.out.resize(blanks_end, b' ');
        self.text(digits);
    }

    /// Adds the items with `, ` between them.
    pub(super) fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut show: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            show(self, item);
        }
    }
}

/// Appends text from an archive. It is kept byte for byte, as scripts expect, except for the
/// characters that would act on a terminal, or reorder or break its lines.
pub(super) fn push_escaped(out: &mut Vec<u8>, text: &[u8]) {
    let reorders = |c| matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let is_active = |c: char| c.is_control() && !matches!(c, '\t' | '\n') || reorders(c);
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match is_active(c) {
                true => out.extend(c.escape_default().map(|c| c as u8)),
                false => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        out.extend_from_slice(chunk.invalid());
    }
}
