//! Makes a header's text safe for npyz.
//!
//! npyz takes any Python literal. It recurses without a limit, reads the inside of each bracket twice, and
//! multiplies shapes out unchecked. So it is given only what numpy writes, within bounds.

use crate::read::{MAX_AXES, MAX_NAME, checked_count};
use crate::{Cause, Dtype};

const MAX_NESTING: usize = 10;
/// Bytes, counting each twice for every bracket around it. The longest flat list of fields fits.
const MAX_WORK: usize = 4 << 20;

/// A type that npyz does not know, and raw bytes of the same size.
pub(super) type StandIn = (&'static str, &'static str);

/// ml_dtypes writes `<V1` and `<V2`, which the stand-ins must not be taken for.
const STAND_INS: [StandIn; 3] = [("<E2", "|V2"), ("<f1", "|V1"), ("|f1", "|V1")];

#[derive(Default)]
pub(super) struct Screened {
    pub(super) text: String,
    pub(super) foreign: Vec<StandIn>,
}

pub(super) fn screen(header: &str) -> Result<Screened, Cause> {
    let invalid = |what: String| Cause::malformed(format!("invalid npy header: {what}"));
    let (mut screened, mut rest, mut work) = (Screened::default(), header, 0);
    // The numbers in each open bracket.
    let mut open: Vec<Vec<u64>> = Vec::new();
    let mut previous = "";
    while !rest.is_empty() {
        if previous == "("
            && let Some((name, after)) = titled_name(rest)
        {
            work += rest.len() - after.len();
            (previous, rest) = (name, after);
            screened.text += name;
            continue;
        }
        let token = first_token(rest).ok_or_else(|| invalid("a string is not closed".into()))?;
        let is_first = rest.len() == header.len();
        rest = &rest[token.len()..];
        let mut shown = token;
        match token {
            "(" | "[" if open.len() < MAX_NESTING => open.push(Vec::new()),
            "(" | "[" => return Err(invalid(format!("brackets nest more than {MAX_NESTING} deep"))),
            "{" if is_first => open.push(Vec::new()),
            ")" | "]" | "}" => drop(open.pop()),
            "," | ":" | "True" | "False" => {}
            // Python 2 wrote `u'name'` and `10L`.
            "u" | "L" => shown = "",
            "-" => return Err(invalid("a shape must be of non-negative integers".into())),
            _ if token.trim_ascii().is_empty() => shown = " ",
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => {
                let lengths = open.last_mut().ok_or_else(|| invalid("it is not a dict".into()))?;
                lengths.push(token.parse().map_err(|_| Cause::malformed("the shape overflows"))?);
                if lengths.len() > MAX_AXES {
                    return Err(invalid(format!("a shape has more than {MAX_AXES} axes")));
                }
                checked_count(lengths, 1)?;
                // Apart, or `1L2` would be 12.
                screened.text.push(' ');
            }
            _ if token.len() > MAX_NAME => {
                return Err(invalid(format!("a word or string is longer than {MAX_NAME} bytes")));
            }
            _ if token.starts_with(['\'', '"']) => {
                let content = &token[1..token.len() - 1];
                let coded = STAND_INS.into_iter().find(|(foreign, _)| *foreign == content);
                if let Some(known) = coded.or_else(|| named(content).filter(|_| previous == ":")) {
                    screened.text.extend(["'", known.1, "'"]);
                    screened.foreign.push(known);
                    shown = "";
                }
            }
            _ => return Err(invalid(format!("{token:?} is unexpected"))),
        }
        screened.text += shown;
        previous = if shown == " " { previous } else { token };
        work += token.len() << open.len();
        if work > MAX_WORK {
            return Err(invalid("it is too long for how deeply its brackets nest".into()));
        }
    }
    Ok(screened)
}

/// A type that numpy knows only from a plug-in, and that the header gives by its name.
fn named(descr: &str) -> Option<StandIn> {
    let dtype = Dtype::ALL.iter().find(|dtype| dtype.name() == descr)?;
    Some((dtype.name(), *["|V1", "|V2"].get(dtype.size() - 1)?))
}

/// The name in the `('title', 'name')` with which `text` starts, and what follows that.
fn titled_name(text: &str) -> Option<(&str, &str)> {
    fn string(text: &str) -> Option<(&str, &str)> {
        let text = Some(text.trim_ascii_start()).filter(|text| text.starts_with(['\'', '"']))?;
        Some(text.split_at(first_token(text).filter(|token| token.len() <= MAX_NAME)?.len()))
    }
    let (_title, rest) = string(text.strip_prefix('(')?)?;
    let (name, rest) = string(rest.strip_prefix(',')?)?;
    Some((name, rest.strip_prefix(')')?))
}

/// A string with its quotes, a run of digits, letters or white space, or one character.
fn first_token(text: &str) -> Option<&str> {
    let run = |is_inside: fn(&char) -> bool| text.chars().take_while(is_inside).count();
    let mut characters = text.char_indices();
    let length = match characters.next()?.1 {
        quote @ ('\'' | '"') => loop {
            match characters.next()? {
                // `\N{` would run on to the next brace, past any quote.
                (_, '\\') => drop(characters.next().filter(|&(_, escaped)| escaped != 'N')?),
                (at, other) if other == quote => break at + 1,
                _ => {}
            }
        },
        first if first.is_ascii_digit() => run(char::is_ascii_digit),
        first if first.is_ascii_alphabetic() => run(char::is_ascii_alphabetic),
        first if first.is_ascii_whitespace() => run(char::is_ascii_whitespace),
        first => first.len_utf8(),
    };
    Some(&text[..length])
}
