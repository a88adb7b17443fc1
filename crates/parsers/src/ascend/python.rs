//! Numbers, bytes and JSON as Python spells them.

use std::fmt::{self, Display, Write};

/// A float as `repr` gives it: the shortest digits, with an exponent below 1e-4 and from 1e16.
pub(super) struct Repr(pub(super) f64);

impl Display for Repr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            value if !value.is_finite() => f.write_str(&value.to_string().to_lowercase()),
            // Rust's debug form changes to an exponent at the same bounds, and spells it otherwise.
            value if value == 0.0 || (1e-4..1e16).contains(&value.abs()) => write!(f, "{value:?}"),
            value => {
                let (digits, exponent) = split_exponent(format!("{value:e}"));
                write!(f, "{digits}e{exponent:+03}")
            }
        }
    }
}

/// Appends a [`Repr`]. Between its bounds serde_json has the same spelling, and finds it faster.
pub(super) fn push_repr(out: &mut Vec<u8>, value: f64) {
    match (1e-4..1e15).contains(&value) {
        true => _ = serde_json::to_writer(out, &value),
        false => out.extend(Repr(value).to_string().bytes()),
    }
}

fn split_exponent(mut text: String) -> (String, i32) {
    let at = text.find('e').unwrap_or(text.len());
    let exponent = text.split_off(at).trim_start_matches('e').parse().unwrap_or(0);
    (text, exponent)
}

/// Appends the `repr` of `count` divided by ten to the `DECIMALS`, which is 1 to 4.
pub(super) fn push_quotient<const DECIMALS: u32>(out: &mut Vec<u8>, count: u64) {
    let unit = 10u64.pow(DECIMALS);
    // Up to 15 digits survive the trip through a float, so they are its shortest spelling.
    if count >= 10u64.pow(15) {
        return out.extend(Repr(count as f64 / unit as f64).to_string().bytes());
    }
    out.extend_from_slice(itoa::Buffer::new().format(count / unit).as_bytes());
    out.push(b'.');
    let mut rest = count % unit;
    loop {
        out.push(b'0' + (rest * 10 / unit) as u8);
        rest = rest * 10 % unit;
        if rest == 0 {
            break;
        }
    }
}

/// Appends `count` thousandths as `%g` gives them: six significant digits.
pub(super) fn push_general(out: &mut Vec<u8>, count: u64) {
    if count < 1_000_000 {
        push_quotient::<3>(out, count);
        return out.truncate(out.len() - if out.ends_with(b".0") { 2 } else { 0 });
    }
    let value = count as f64 / 1e3;
    let trim = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let text = match split_exponent(format!("{value:.5e}")) {
        (digits, exponent @ 6..) => format!("{}e{exponent:+03}", trim(&digits)),
        (_, exponent) => trim(&format!("{value:.*}", (5 - exponent) as usize)),
    };
    out.extend(text.bytes());
}

/// Appends bytes as they stand in the `repr` of a byte string.
pub(super) fn push_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.iter().fold(true, |is_plain, &byte| is_plain & matches!(byte, b' '..=b'~') & (byte != b'\\')) {
        return out.extend_from_slice(bytes);
    }
    for &byte in bytes {
        match byte {
            b'"' | b'\'' => out.push(byte),
            _ => out.extend(byte.escape_ascii()),
        }
    }
}

/// A JSON string in ASCII.
pub(super) struct Quoted<T>(pub(super) T);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for unit in serde_json::Value::String(self.0.to_string()).to_string().encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => f.write_char(byte.into())?,
                _ => write!(f, "\\u{unit:04x}")?,
            }
        }
        Ok(())
    }
}

/// A JSON list of values that are already spelled.
pub(super) fn list(values: impl IntoIterator<Item = impl Display>) -> String {
    joined('[', values, ']')
}

/// A JSON object of such values, in the order given.
pub(super) fn object(entries: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    joined('{', entries.into_iter().map(|(key, value)| format!("{}: {value}", Quoted(key))), '}')
}

fn joined(open: char, items: impl IntoIterator<Item = impl Display>, close: char) -> String {
    let mut text = String::from(open);
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{item}", if index == 0 { "" } else { ", " });
    }
    text.push(close);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(push: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        push(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_are_spelled_as_python_does() {
        let cases = [(0.0, "0.0"), (4e-5, "4e-05"), (1e-4, "0.0001"), (-2.5e-7, "-2.5e-07"), (1e16, "1e+16")];
        for (value, expected) in cases.into_iter().chain([(9_999_999_999_999_998.0, "9999999999999998.0")]) {
            assert_eq!([Repr(value).to_string(), text(|out| push_repr(out, value))], [expected; 2]);
        }
    }

    #[test]
    fn quotients_in_integers_agree_with_floats() {
        for count in (0..40).flat_map(|power| [0, 1, 10].map(|extra| 3u64.pow(power) + extra)).chain([0]) {
            assert_eq!(text(|out| push_quotient::<3>(out, count)), Repr(count as f64 / 1e3).to_string());
        }
    }

    #[test]
    fn the_general_form_has_six_digits() {
        let cases = [(0, "0"), (100, "0.1"), (20_000, "20"), (1_234_567, "1234.57"), (100_000_000, "100000")];
        for (count, expected) in
            cases.into_iter().chain([(999_999_600, "1e+06"), (1_234_567_000, "1.23457e+06")])
        {
            assert_eq!(text(|out| push_general(out, count)), expected);
        }
    }

    #[test]
    fn text_outside_ascii_is_escaped() {
        assert_eq!(text(|out| push_escaped(out, b"a\xe4\n\\\"")), r#"a\xe4\n\\""#);
        assert_eq!(object([("é\"😀", list([1, 2]))]), r#"{"\u00e9\"\ud83d\ude00": [1, 2]}"#);
    }
}
