//! Steps over valid JSON, quickly and without building anything.

use wide::{CmpEq, CmpGt, i8x16};

/// Deeper values are damage. The limit keeps the stack small.
const MAX_DEPTH: u32 = 128;
/// What writers print for numbers that JSON has no way to spell.
const BARE_WORDS: [&[u8]; 5] = [b"inf", b"infinity", b"nan", b"nan(ind)", b"n/a"];

/// A position in JSON text. A method that fails leaves it where the text went wrong or ran out.
pub(super) struct Scanner<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
    /// Whether a value was one of the bare words.
    pub(super) met_bare_word: bool,
}

#[inline(always)]
fn matches(block: i8x16, byte: u8) -> i8x16 {
    block.cmp_eq(i8x16::splat(byte as i8))
}

#[inline(always)]
pub(super) fn is_space(byte: u8) -> bool {
    byte <= b' '
}

impl<'a> Scanner<'a> {
    pub(super) fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at, met_bare_word: false }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Skips white space, and gives the byte after it.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if !is_space(byte) {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// The same, and quicker where there may be a line break and an indent.
    #[inline(always)]
    pub(super) fn peek_past_indent(&mut self) -> Option<u8> {
        if let Some(block) = self.block(self.at) {
            let spaces = (matches(block, b' ') | matches(block, b'\n')).move_mask();
            self.at += spaces.trailing_ones() as usize;
        }
        self.peek()
    }

    #[inline(always)]
    pub(super) fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    /// A string's content. Bad escapes, control bytes and bad UTF-8 are left for the decoder.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<&'a [u8]> {
        self.take(b'"')?;
        let start = self.at;
        loop {
            while let Some(block) = self.block(self.at) {
                let stops = (matches(block, b'"') | matches(block, b'\\')).move_mask();
                if stops != 0 {
                    self.at += stops.trailing_zeros() as usize;
                    break;
                }
                self.at += 16;
            }
            let byte = *self.bytes.get(self.at)?;
            self.at += 1 + usize::from(byte == b'\\');
            if byte == b'"' {
                return Some(&self.bytes[start..self.at - 1]);
            }
        }
    }

    /// A key and its colon.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.string()?;
        self.take(b':').map(|()| key)
    }

    #[inline]
    pub(super) fn value(&mut self) -> Option<()> {
        if self.peek()? == b'{' && self.plain_object() { Some(()) } else { self.nested_value(0) }
    }

    /// Skips an object that holds nothing but numbers, lists and strings without escapes, as most
    /// arguments do. It looks at 16 bytes at a time for the first letter or brace outside a string.
    #[inline]
    fn plain_object(&mut self) -> bool {
        let (mut at, mut in_string) = (self.at + 1, 0);
        while let Some(block) = self.block(at) {
            let mut quoted = matches(block, b'"').move_mask();
            for shift in [1, 2, 4, 8] {
                quoted ^= quoted << shift;
            }
            quoted ^= in_string;
            let brackets = matches(block, b'[') | matches(block, b']');
            let letters = (block.cmp_gt(i8x16::splat(b'@' as i8)) ^ brackets).move_mask();
            let stops = (letters & !quoted) | matches(block, b'\\').move_mask();
            if stops != 0 {
                let stop = at + stops.trailing_zeros() as usize;
                let is_end = self.bytes[stop] == b'}';
                self.at = if is_end { stop + 1 } else { self.at };
                return is_end;
            }
            (at, in_string) = (at + 16, -(quoted >> 15 & 1));
        }
        false
    }

    fn nested_value(&mut self, depth: u32) -> Option<()> {
        let close = match self.peek()? {
            b'"' => return self.string().map(drop),
            b'{' if depth < MAX_DEPTH => b'}',
            b'[' if depth < MAX_DEPTH => b']',
            _ => return self.word(),
        };
        self.at += 1;
        while self.take(close).is_none() {
            if close == b'}' {
                self.key()?;
            }
            self.nested_value(depth + 1)?;
            if self.peek()? != close {
                self.take(b',')?;
            }
        }
        Some(())
    }

    fn word(&mut self) -> Option<()> {
        let rest = self.rest();
        let ends = |&byte: &u8| is_space(byte) || matches!(byte, b',' | b'}' | b']' | b'"' | b'{' | b'[');
        let word = &rest[..rest.iter().position(ends).unwrap_or(rest.len())];
        self.at += word.len();
        let word = word.strip_prefix(b"-").unwrap_or(word);
        let is_number = word.first()?.is_ascii_digit()
            && word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'));
        if is_number || matches!(word, b"null" | b"true" | b"false") {
            return Some(());
        }
        BARE_WORDS.iter().any(|bare| bare.eq_ignore_ascii_case(word)).then(|| self.met_bare_word = true)
    }

    #[inline(always)]
    fn block(&self, at: usize) -> Option<i8x16> {
        let bytes: &[u8; 16] = self.bytes.get(at..)?.first_chunk()?;
        Some(bytemuck::cast(*bytes))
    }
}
