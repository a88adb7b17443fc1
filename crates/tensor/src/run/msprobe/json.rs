//! JSON as Python writes it: with bare `NaN` and `Infinity`.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::Cause;
use crate::run::text::read_text;

/// Reads a file. The bare words become strings.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Cause> {
    serde_json::from_str(&quote_non_finite(&read_text(path)?))
        .map_err(|error| Cause::malformed(format!("invalid JSON: {error}")))
}

fn quote_non_finite(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    let (mut at, mut copied, mut is_in_string) = (0, 0, false);
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'\\' => at += 1,
            b'"' => is_in_string = !is_in_string,
            b'N' | b'I' | b'-' if !is_in_string => {
                if let Some(word) =
                    ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| text[at..].starts_with(word))
                {
                    quoted.extend([&text[copied..at], "\"", word, "\""]);
                    copied = at + word.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    quoted + &text[copied..]
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_bare_words_are_quoted() {
        let text = r#"{"a NaN \" NaN": [NaN, -Infinity, -1, Infinity], "é\\": NaN}"#;
        let quoted = r#"{"a NaN \" NaN": ["NaN", "-Infinity", -1, "Infinity"], "é\\": "NaN"}"#;
        assert_eq!(super::quote_non_finite(text), quoted);
    }
}
