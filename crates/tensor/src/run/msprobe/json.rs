//! JSON as Python writes it: in a meaningful order, and with bare `NaN` and `Infinity`.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};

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

/// The entries of an object, in the file's order.
pub(super) struct Ordered<T>(pub(super) Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Ordered<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Ordered<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Ordered)
    }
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
