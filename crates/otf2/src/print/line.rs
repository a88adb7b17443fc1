//! One line of a listing, built as bytes.

use std::fmt::Display;
use std::io::Write;

use super::names::Names;
use super::show::Show;
use crate::LocationRef;

pub(crate) struct Line<'a> {
    pub(super) out: &'a mut Vec<u8>,
    pub(super) names: &'a Names,
    /// The location that ranks are seen from.
    pub(super) location: LocationRef,
    pub(super) time_offset: u64,
    pub(super) is_empty: bool,
}

impl Line<'_> {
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
