//! Reads a run of events. It needs nothing from earlier bytes, so runs are read side by side.

use proftool_annex::json::ANNEX;
use proftool_trace::ProblemKind;

use super::number::{Time, identifier};
use super::repair::{self, Resumption};
use super::scan::Scanner;
use crate::chrome::problems::{BARE_WORD, EMPTY_EVENT, MALFORMED_EVENT};
use crate::decimal::digits;
use crate::problems::TRUNCATED_FILE;

/// The most that one event, or one string outside the events, may take.
pub(super) const MAX_VALUE_SIZE: usize = 64 << 20;

/// Where a value is in the bytes that were parsed.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::chrome) struct Field(u32, u32);

impl Field {
    #[inline]
    pub(in crate::chrome) fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.0 as usize..self.1 as usize]
    }

    /// The field that is `part`, a slice of `bytes`.
    #[inline]
    fn new(bytes: &[u8], part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - bytes.as_ptr().addr();
        Self(start as u32, (start + part.len()) as u32)
    }
}

/// An event's members. Strings are not decoded, and have no quotes. What is absent is empty.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::chrome) struct Event {
    /// The position of its opening brace.
    pub(in crate::chrome) at: u32,
    pub(in crate::chrome) phase: u8,
    pub(in crate::chrome) name: Field,
    pub(in crate::chrome) category: Field,
    pub(in crate::chrome) id: Field,
    pub(in crate::chrome) args: Field,
    /// What `proftool convert` states of it.
    pub(in crate::chrome) annex: Field,
    /// The [identifier] of the process, and its text.
    pub(in crate::chrome) pid: (u64, Field),
    pub(in crate::chrome) tid: (u64, Field),
    /// In nanoseconds, if `ts` is a time.
    pub(in crate::chrome) start: Option<i64>,
    /// Likewise, if `dur` is a duration too.
    pub(in crate::chrome) end: Option<i64>,
}

/// An event whose members are being read.
#[derive(Default)]
pub(super) struct Builder {
    event: Event,
    time: Option<Time>,
    duration: Option<Time>,
}

impl Builder {
    /// Takes a member whose value is a slice of `bytes`.
    pub(super) fn set(&mut self, bytes: &[u8], key: &[u8], value: &[u8]) {
        let content = super::unquote(value);
        let field = Field::new(bytes, content);
        match key {
            b"ph" => self.event.phase = phase(content),
            b"name" => self.event.name = field,
            b"cat" => self.event.category = field,
            b"id" | b"id2" => self.event.id = field,
            b"args" => self.event.args = field,
            key if key == ANNEX.as_bytes() => self.event.annex = field,
            b"pid" => self.event.pid = (identifier(content), field),
            b"tid" => self.event.tid = (identifier(content), field),
            b"ts" => self.time = Time::parse(content),
            b"dur" => self.duration = Time::parse(content),
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn finish(&self, at: usize) -> Event {
        let end = self.time.zip(self.duration).and_then(|(time, duration)| time.plus(duration));
        Event { at: at as u32, start: self.time.map(Time::rounded), end, ..self.event }
    }

    /// Reads a member in its usual spelling, or nothing.
    #[inline(always)]
    fn usual_member(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        let event = &mut self.event;
        match scanner.rest().first_chunk::<7>()? {
            [b'"', b'p', b'h', b'"', b':', ..] => {
                event.phase = phase(string_after(scanner, 5)?.of(scanner.bytes))
            }
            [b'"', b'c', b'a', b't', b'"', b':', _] => event.category = string_after(scanner, 6)?,
            b"\"name\":" => event.name = string_after(scanner, 7)?,
            [b'"', b'p', b'i', b'd', b'"', b':', _] => event.pid = number_after(scanner, 6)?,
            [b'"', b't', b'i', b'd', b'"', b':', _] => event.tid = number_after(scanner, 6)?,
            [b'"', b'i', b'd', b'"', b':', ..] => event.id = number_after(scanner, 5)?.1,
            [b'"', b't', b's', b'"', b':', ..] => self.time = Some(time_after(scanner, 5)?),
            [b'"', b'd', b'u', b'r', b'"', b':', _] => self.duration = Some(time_after(scanner, 6)?),
            [b'"', b'b', b'p', b'"', b':', ..] => _ = string_after(scanner, 5)?,
            b"\"args\":" => {
                scanner.at += 7;
                event.args = Field::new(scanner.bytes, any_value(scanner)?);
            }
            _ => return None,
        }
        Some(())
    }

    #[inline(never)]
    fn any_member(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        let key = scanner.key()?;
        any_value(scanner).map(|value| self.set(scanner.bytes, key, value))
    }
}

#[inline(always)]
fn phase(content: &[u8]) -> u8 {
    if let [phase] = content { *phase } else { b'?' }
}

#[inline(always)]
fn any_value<'a>(scanner: &mut Scanner<'a>) -> Option<&'a [u8]> {
    let start = scanner.peek().map(|_| scanner.at)?;
    let value = scanner.value().map(|()| &scanner.bytes[start..scanner.at])?;
    // No member of an event is a list of objects. This one was left open, and took in the next events.
    if value[0] == b'[' && value.contains(&b'{') {
        scanner.at = start;
        return None;
    }
    Some(value)
}

#[inline(always)]
fn string_after(scanner: &mut Scanner<'_>, key_length: usize) -> Option<Field> {
    scanner.at += key_length;
    scanner.string().map(|content| Field::new(scanner.bytes, content))
}

#[inline(always)]
fn number_after(scanner: &mut Scanner<'_>, key_length: usize) -> Option<(u64, Field)> {
    scanner.at += key_length;
    scanner.peek()?;
    let (value, length @ 1..=19) = digits(scanner.rest()) else { return None };
    scanner.at += length;
    let field = Field((scanner.at - length) as u32, scanner.at as u32);
    (!matches!(scanner.rest().first(), Some(b'.' | b'e' | b'E'))).then_some((value, field))
}

#[inline(always)]
fn time_after(scanner: &mut Scanner<'_>, key_length: usize) -> Option<Time> {
    scanner.at += key_length;
    scanner.peek()?;
    Time::from_prefix(scanner.rest()).map(|(time, length)| {
        scanner.at += length;
        time
    })
}

/// Reads an event that is valid JSON, or would be but for bare words and the content of strings.
#[inline(always)]
fn valid_event(scanner: &mut Scanner<'_>) -> Option<Event> {
    let (start, mut builder) = (scanner.at, Builder::default());
    scanner.take(b'{')?;
    loop {
        match scanner.rest() {
            [b'"', ..] => {}
            [b' ', b'"', ..] => scanner.at += 1,
            _ if scanner.peek_past_indent()? == b'}' => break,
            _ => {}
        }
        let member = scanner.at;
        if builder.usual_member(scanner).is_none() {
            scanner.at = member;
            builder.any_member(scanner)?;
        }
        if scanner.peek()? != b'}' {
            scanner.take(b',')?;
        }
    }
    scanner.at += 1;
    Some(builder.finish(start))
}

/// What was read of a run of events.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) events: Vec<Event>,
    pub(super) problems: Vec<(usize, ProblemKind)>,
    /// Where reading stopped: after the array, or before what the next bytes must complete.
    pub(super) end: usize,
    pub(super) is_array_closed: bool,
}

impl Batch {
    /// Reads `bytes`, which start between two events, in place of what it held.
    pub(super) fn parse(&mut self, bytes: &[u8], is_last: bool) {
        self.events.clear();
        self.problems.clear();
        let mut scanner = Scanner::new(bytes, 0);
        self.is_array_closed = loop {
            match scanner.peek() {
                Some(b',') => scanner.at += 1,
                Some(b']') => break scanner.take(b']').is_some(),
                Some(_) => {
                    let start = scanner.at;
                    match valid_event(&mut scanner) {
                        Some(event) if event.phase != 0 && !scanner.met_bare_word => self.events.push(event),
                        event if self.add_unusual(&mut scanner, start, event, is_last) => {}
                        _ => break false,
                    }
                }
                None => break false,
            }
        };
        self.end = scanner.at;
    }

    /// False if more bytes are needed to tell what the event at `start` is.
    #[cold]
    fn add_unusual(
        &mut self,
        scanner: &mut Scanner<'_>,
        start: usize,
        event: Option<Event>,
        is_last: bool,
    ) -> bool {
        let met_bare_word = std::mem::take(&mut scanner.met_bare_word);
        let (event, problem) = match event {
            Some(event) if met_bare_word => (Some(event), BARE_WORD),
            Some(_) if scanner.bytes[start + 1..scanner.at - 1].trim_ascii().is_empty() => {
                (None, EMPTY_EVENT)
            }
            Some(_) => (None, MALFORMED_EVENT),
            None => {
                // A list that was left open can run on through any number of events.
                let has_run_out =
                    scanner.at >= scanner.bytes.len() && scanner.bytes.len() - start < MAX_VALUE_SIZE;
                let next = Resumption::find(scanner.bytes, start + 1);
                if !is_last && (has_run_out || next.event.is_none()) {
                    scanner.at = start;
                    return false;
                }
                let limit = next.event.unwrap_or(scanner.bytes.len());
                let (end, outcome) = match (repair::event(&scanner.bytes[..limit], start), next.position()) {
                    (Some((event, end, problem)), _) => (end, (Some(event), problem)),
                    (None, Some(next)) => (next, (None, MALFORMED_EVENT)),
                    (None, None) => (limit, (None, TRUNCATED_FILE)),
                };
                scanner.at = end;
                outcome
            }
        };
        self.events.extend(event);
        self.problems.push((start, problem));
        true
    }
}
