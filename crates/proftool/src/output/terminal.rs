//! Text on a terminal: its width, and keeping what came from a file from acting on it.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A paragraph overflows a terminal rather than be narrower, which would shorten ordinary words.
const MIN_PARAGRAPH_WIDTH: usize = 20;

/// The columns that output may use: `COLUMNS`, or the terminal's. A pipe has no limit.
pub(crate) fn width() -> Option<usize> {
    let from_environment = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let from_terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    from_environment.or_else(from_terminal).filter(|&width| width > 0)
}

/// Whether a character moves the cursor, changes colours or reorders text.
pub(super) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that would act on a terminal.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Paths as a shell would take them, for a command to copy.
pub(crate) fn shell_words(paths: &[impl AsRef<Path>]) -> String {
    let paths: Vec<_> = paths.iter().map(|path| path.as_ref().to_string_lossy()).collect();
    shlex::try_join(paths.iter().map(AsRef::as_ref)).unwrap_or_else(|_| "PATH".into())
}

/// Shortens `text` to `width` columns by leaving out its middle: C++ names differ at either end.
pub(crate) fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let fits = |mut room: usize| {
        move |c: &char| room.checked_sub(c.width().unwrap_or(0)).inspect(|&left| room = left).is_some()
    };
    let tail: Vec<char> = text.chars().rev().take_while(fits(width / 3)).collect();
    let head = text.chars().take_while(fits(width.saturating_sub(width / 3 + 1)));
    head.chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// Writes `text` after `label`, wrapped to the terminal, with later lines indented to match.
pub(crate) fn write_paragraph(out: &mut dyn Write, label: &str, text: &str) -> io::Result<()> {
    let room = width().unwrap_or(usize::MAX).saturating_sub(label.width()).max(MIN_PARAGRAPH_WIDTH);
    let text = Vec::from_iter(escape(text).split(' ').map(|word| shorten(word, room))).join(" ");
    let layout = textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let next_line = format!("\n{}", " ".repeat(label.width()));
    writeln!(out, "{label}{}", textwrap::wrap(text.trim_start_matches(' '), layout).join(&next_line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(escape("a\u{1b}[31m\nb\u{202e}é"), "a\\u{1b}[31m\\nb\\u{202e}é");
    }

    #[test]
    fn shortening_counts_columns_not_characters() {
        assert_eq!(shorten("abcdefghijkl", 9), "abcde…jkl");
        assert_eq!(shorten("通信通信通信", 9), "通信…信");
    }
}
