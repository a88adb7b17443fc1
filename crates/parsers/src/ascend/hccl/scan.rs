//! A fast path through traces as the profiler writes them.
//!
//! All events of a file have the same keys in the same order, so the text before a value is compared
//! with that of the event before, and is not parsed. Anything unusual, such as an escape or a
//! mistake, gives `None`, and serde_json then reads the file or says what is wrong with it.

use super::run::{Run, Task};
use super::scalar::{self, Scalar};

#[derive(Clone, Copy)]
enum Field {
    Thread,
    Start,
    Duration,
    Arguments,
    Kind,
    Route,
    Source,
    Destination,
    Size,
    Other,
}

impl Field {
    fn of(key: &[u8], is_argument: bool) -> Self {
        match (is_argument, key) {
            (false, b"tid") => Self::Thread,
            (false, b"ts") => Self::Start,
            (false, b"dur") => Self::Duration,
            (false, b"args") => Self::Arguments,
            (true, b"task type") => Self::Kind,
            (true, b"transport type") => Self::Route,
            (true, b"src rank") => Self::Source,
            (true, b"dst rank") => Self::Destination,
            (true, b"size" | b"size(Byte)") => Self::Size,
            _ => Self::Other,
        }
    }
}

/// The text before each value of an object, and last the text that closes it, which has no field.
type Shape<'a> = Vec<(&'a [u8], Option<Field>)>;

struct Scanner<'a> {
    rest: &'a [u8],
    /// Of the last event, and of its arguments.
    shapes: [Shape<'a>; 2],
}

pub(super) fn run(bytes: &[u8]) -> Option<Run> {
    let mut scanner = Scanner { rest: bytes, shapes: [Vec::with_capacity(16), Vec::with_capacity(16)] };
    let (mut device, mut tasks, mut is_first) = (None, None, true);
    while let Some(key) = scanner.key(std::mem::take(&mut is_first))? {
        match key {
            b"traceEvents" => tasks = Some(scanner.tasks()?),
            b"device id" => device = scalar::integer(scanner.scalar()?)?,
            _ => _ = scanner.word()?,
        }
    }
    scanner.rest.trim_ascii().is_empty().then_some(Run { device, tasks: tasks?, start_us: 0.0 })
}

impl<'a> Scanner<'a> {
    /// The next byte that is no space.
    fn mark(&mut self) -> Option<u8> {
        let (&mark, rest) = self.rest.trim_ascii_start().split_first()?;
        self.rest = rest;
        Some(mark)
    }

    fn expect(&mut self, mark: u8) -> Option<()> {
        (self.mark()? == mark).then_some(())
    }

    /// Moves to the next value of an object and gives its key, or past the object's end.
    fn key(&mut self, is_first: bool) -> Option<Option<&'a [u8]>> {
        match (self.mark()?, is_first) {
            (b'{', true) | (b',', false) => self.expect(b'"')?,
            (b'}', false) => return Some(None),
            _ => return None,
        }
        let key = self.string()?;
        self.expect(b':')?;
        self.rest = self.rest.trim_ascii_start();
        Some(Some(key))
    }

    /// The rest of a string whose first quote has been read.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        let (text, rest) =
            self.rest.split_at(self.rest.iter().position(|&byte| byte == b'"' || byte == b'\\')?);
        self.rest = rest.strip_prefix(b"\"")?;
        Some(text)
    }

    /// A value's text, and whether it was in quotes.
    #[inline(always)]
    fn word(&mut self) -> Option<(&'a [u8], bool)> {
        let length = match self.rest {
            [b'"', rest @ ..] => {
                self.rest = rest;
                return Some((self.string()?, true));
            }
            [b'n', b'u', b'l', b'l', ..] => 4,
            [b'0'..=b'9', ..] => self.rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'.'))?,
            _ => return None,
        };
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some((text, false))
    }

    #[inline(always)]
    fn scalar(&mut self) -> Option<Scalar<'a>> {
        match self.word()? {
            (text, true) => Some(Scalar::text(text)),
            (b"null", false) => Some(Scalar::Null),
            (digits, false) => number(digits),
        }
    }

    fn tasks(&mut self) -> Option<Vec<Task>> {
        self.expect(b'[')?;
        let mut tasks = Vec::with_capacity(32);
        loop {
            let mut task = Task::default();
            self.object(&mut task, false)?;
            tasks.push(task);
            match self.mark()? {
                b',' => {}
                b']' => return Some(tasks),
                _ => return None,
            }
        }
    }

    fn object(&mut self, task: &mut Task, is_argument: bool) -> Option<()> {
        for position in 0.. {
            let Some(field) = self.field(position, is_argument)? else { break };
            match field {
                Field::Thread => task.thread = scalar::integer(self.scalar()?)?,
                Field::Start => task.start_us = scalar::time(self.scalar()?)?,
                Field::Duration => task.duration_us = scalar::duration(self.scalar()?)?,
                Field::Arguments => self.object(task, true)?,
                Field::Kind => task.args.kind = scalar::kind(self.scalar()?)?,
                Field::Route => task.args.route = scalar::route(self.scalar()?)?,
                Field::Source => task.args.source = scalar::integer(self.scalar()?)?,
                Field::Destination => task.args.destination = scalar::integer(self.scalar()?)?,
                Field::Size => task.args.bytes = scalar::size(self.scalar()?)?,
                Field::Other => _ = self.word()?,
            }
        }
        Some(())
    }

    #[inline(always)]
    fn field(&mut self, position: usize, is_argument: bool) -> Option<Option<Field>> {
        let (before, shape) = (self.rest, usize::from(is_argument));
        if let Some(&(text, field)) = self.shapes[shape].get(position)
            && let Some(rest) = before.strip_prefix(text)
        {
            self.rest = rest;
            return Some(field);
        }
        let field = self.key(position == 0)?.map(|key| Field::of(key, is_argument));
        self.shapes[shape].truncate(position);
        self.shapes[shape].push((&before[..before.len() - self.rest.len()], field));
        Some(field)
    }
}

/// Digits with at most one point among them.
#[inline(always)]
fn number(text: &[u8]) -> Option<Scalar<'static>> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    if text.len() > POWERS.len() {
        return str::from_utf8(text).ok().filter(|text| text.contains('.'))?.parse().ok().map(Scalar::Float);
    }
    let (mut digits, mut point) = (0, None);
    for (position, &byte) in text.iter().enumerate() {
        match (byte, point) {
            (b'.', None) => point = Some(position),
            (b'.', Some(_)) => return None,
            _ => digits = 10 * digits + u64::from(byte - b'0'),
        }
    }
    // Both numbers are exact, so their quotient is the nearest float.
    Some(point.map_or(Scalar::Integer(digits), |point| {
        Scalar::Float(digits as f64 / POWERS[text.len() - point - 1])
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = r#"{"device id": "6", "iteration": 1, "traceEvents": [
        {"tid": 2, "ts": 616881090071.61, "dur": 2183.3100000000004, "args": {"task type": "Memcpy", "size": "0x1f"}},
        {"tid": 2, "ts": 616881090072, "dur": 0.1, "args": {"task type": "Notify Wait", "size": null}},
        {"ts": "7.5", "name": "x", "args": {"src rank": 4294967295, "dst rank": 1, "transport type": "RDMA", "tid": 9}}]}"#;

    #[test]
    fn whatever_is_scanned_is_what_serde_json_reads() {
        assert!(run(TRACE.as_bytes()).is_some());
        for (at, replacement) in
            (0..TRACE.len()).flat_map(|at| ["", "7", "\"", "}", ",", " ", "\\", "e"].map(|text| (at, text)))
        {
            let text = [&TRACE[..at], replacement, &TRACE[at + 1..]].concat();
            match (run(text.as_bytes()), serde_json::from_str::<Run>(&text)) {
                (Some(scanned), Ok(read)) => {
                    assert_eq!(format!("{scanned:?}"), format!("{read:?}"), "{text}")
                }
                // Only serde_json minds a zero before a number, or a point after it.
                (Some(_), Err(error)) => assert!(error.to_string().starts_with("invalid number"), "{text}"),
                (None, _) => {}
            }
        }
    }
}
