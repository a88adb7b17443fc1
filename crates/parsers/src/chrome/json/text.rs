//! The content of strings, as writers meant it.

use std::borrow::Cow;

use proftool_trace::ProblemKind;

use crate::chrome::problems::{CONTROL_CHARACTER, INVALID_UTF8, SINGLE_BACKSLASH};

/// A value without its quotes, if it has any.
#[inline]
pub(in crate::chrome) fn unquote(value: &[u8]) -> &[u8] {
    if let [b'"', content @ .., b'"'] = value { content } else { value }
}

/// A value as text, whatever was wrong with it.
pub(in crate::chrome) fn text(value: &[u8]) -> Cow<'_, str> {
    match value {
        [b'"', content @ .., b'"'] => decode(content, |_| {}),
        _ => String::from_utf8_lossy(value),
    }
}

/// The text of a string's content. `report` hears of each kind of damage in it.
pub(in crate::chrome) fn decode(content: &[u8], mut report: impl FnMut(ProblemKind)) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(content);
    if matches!(text, Cow::Owned(_)) {
        report(INVALID_UTF8);
    }
    if content.iter().any(|&byte| byte < b' ') {
        report(CONTROL_CHARACTER);
    }
    if !text.contains('\\') {
        return text;
    }
    // One bad escape shows that the writer escapes nothing, so that its `\n` is no line break either.
    match unescape(&text).filter(|unescaped| !is_mangled_path(&text, unescaped)) {
        Some(unescaped) => Cow::Owned(unescaped),
        None => {
            report(SINGLE_BACKSLASH);
            text
        }
    }
}

/// Whether every backslash of a Windows path happened to make an escape, as in `torch\nn\functional.py`.
fn is_mangled_path(text: &str, unescaped: &str) -> bool {
    let has_drive =
        matches!(text.as_bytes(), [b'A'..=b'Z', b':', b'\\', b'b' | b'f' | b'n' | b'r' | b't', ..]);
    has_drive || unescaped.split_once(".py(").is_some_and(|(path, _)| path.contains(char::is_control))
}

fn unescape(text: &str) -> Option<String> {
    let (mut result, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(backslash) = rest.find('\\') {
        result.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        if rest.starts_with("\\u") {
            let mut units = Vec::new();
            while let Some(digits) = rest.strip_prefix("\\u") {
                units.push(u16::from_str_radix(digits.get(..4)?, 16).ok()?);
                rest = &digits[4..];
            }
            result.push_str(&String::from_utf16_lossy(&units));
            continue;
        }
        result.push(match rest.as_bytes().get(1)? {
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            &byte @ (b'"' | b'\\' | b'/') => byte.into(),
            _ => return None,
        });
        rest = &rest[2..];
    }
    Some(result + rest)
}
