//! Text that comes from an input: its bounds, and the code in it.

/// Templates make C++ names of any length. A page keeps this many characters of one.
const MAX_CHARS: usize = 400;

/// Leaves out the middle of a long text: C++ names and paths differ at either end.
pub(crate) fn bounded(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_CHARS {
        return text.into();
    }
    let tail = MAX_CHARS / 4;
    text.chars().take(MAX_CHARS - tail - 1).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// The bytes that `text` takes in the page's JSON, at most.
pub(crate) fn embedded_size(text: &str) -> usize {
    let is_escaped = |byte: &u8| byte.is_ascii_control() || b"<>&'\"\\".contains(byte);
    text.len() + 5 * text.bytes().filter(is_escaped).count()
}

/// The parts of a text, each with whether it is between backticks.
pub(crate) fn spans(text: &str) -> Vec<(bool, &str)> {
    match text.matches('`').count() % 2 {
        0 => [false, true].into_iter().cycle().zip(text.split('`')).collect(),
        _ => vec![(false, text)],
    }
}
