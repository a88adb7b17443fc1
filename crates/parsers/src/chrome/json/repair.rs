//! Makes sense of events that are not valid JSON, and finds where the next one starts.
//!
//! A damaged value is taken to reach up to the next place where a member or the end of its object
//! can follow. Repair never looks past the start of the next event, so it cannot cost that one.

use memchr::{memchr2_iter, memrchr_iter};
use proftool_trace::ProblemKind;

use super::event::{Builder, Event};
use super::scan::{Scanner, is_space};
use crate::chrome::problems::{MALFORMED_VALUE, SINGLE_BACKSLASH, UNESCAPED_QUOTE};

const EVENT_KEYS: [&str; 19] = [
    "ph", "name", "cat", "pid", "tid", "ts", "dur", "args", "id", "id2", "bp", "s", "tts", "tdur", "cname",
    "sf", "stack", "scope", "bind_id",
];
const MAX_KEY_LENGTH: usize = 128;

/// The key that follows `at`, if one does.
fn key_at(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let mut scanner = Scanner::new(bytes, at);
    scanner.peek()?;
    scanner.bytes = &bytes[..bytes.len().min(scanner.at + MAX_KEY_LENGTH)];
    scanner.key()
}

fn is_event_key(key: &[u8]) -> bool {
    EVENT_KEYS.iter().any(|known| known.as_bytes() == key)
}

/// The last two bytes before `at` that are not white space, the nearest first.
fn two_before(bytes: &[u8], at: usize) -> [Option<u8>; 2] {
    let mut before = bytes[..at].iter().rev().copied().filter(|&byte| !is_space(byte));
    [before.next(), before.next()]
}

/// The last place that looks like the start of an event after another. It is only a guess.
pub(super) fn last_event_start(bytes: &[u8]) -> Option<usize> {
    memrchr_iter(b'{', bytes)
        .find(|&at| two_before(bytes, at) == [Some(b','), Some(b'}')] && key_at(bytes, at + 1).is_some())
}

/// The places where reading can go on after damage.
pub(super) struct Resumption {
    pub(super) event: Option<usize>,
    /// The array's closing bracket, if that comes first.
    array_end: Option<usize>,
}

impl Resumption {
    pub(super) fn find(bytes: &[u8], from: usize) -> Self {
        let mut array_end = None;
        for at in memchr2_iter(b'{', b']', &bytes[from..]).map(|at| from + at) {
            let before = two_before(bytes, at);
            if bytes[at] == b']' {
                let is_end = before[0] == Some(b'}') && ends_array(bytes, at + 1);
                array_end = array_end.or(is_end.then_some(at));
            } else if key_at(bytes, at + 1).is_some_and(|key| match before {
                [Some(b','), Some(b'}')] => true,
                [Some(b':' | b'['), _] => key == b"ph",
                _ => is_event_key(key),
            }) {
                return Self { event: Some(at), array_end };
            }
        }
        Self { event: None, array_end }
    }

    pub(super) fn position(&self) -> Option<usize> {
        self.array_end.or(self.event)
    }
}

fn ends_array(bytes: &[u8], after: usize) -> bool {
    let mut scanner = Scanner::new(bytes, after);
    if scanner.take(b',').is_some() {
        return key_at(bytes, scanner.at).is_some();
    }
    scanner.take(b'}');
    scanner.peek().is_none()
}

#[derive(Clone, Copy, PartialEq)]
enum Object {
    /// An event, in bytes that end before the next one.
    Event,
    /// The arguments of such an event.
    Arguments,
    /// An object that ends with the bytes.
    Whole,
}

/// The members of an object that may be damaged.
pub(in crate::chrome) struct Members<'a> {
    scanner: Scanner<'a>,
    object: Object,
    /// The first kind of damage that was met.
    damage: Option<ProblemKind>,
}

/// The keys and values of an event's arguments, as far as they can be read. Strings keep their quotes.
pub(in crate::chrome) fn members(object: &[u8]) -> Members<'_> {
    Members::new(object, 0, Object::Whole)
}

/// The event at `start`, its end, and what was wrong with it.
pub(super) fn event(bytes: &[u8], start: usize) -> Option<(Event, usize, ProblemKind)> {
    let (mut members, mut builder) = (Members::new(bytes, start, Object::Event), Builder::default());
    members.by_ref().for_each(|(key, value)| builder.set(bytes, key, value));
    members.scanner.take(b'}')?;
    let event = Some(builder.finish(start)).filter(|event| event.phase != 0)?;
    Some((event, members.scanner.at, members.damage.unwrap_or(MALFORMED_VALUE)))
}

impl<'a> Members<'a> {
    fn new(bytes: &'a [u8], start: usize, object: Object) -> Self {
        let mut scanner = Scanner::new(bytes, start);
        if scanner.take(b'{').is_none() {
            scanner.at = bytes.len();
        }
        Self { scanner, object, damage: None }
    }

    /// Whether a value of `object` can end at `at`. After damage, an event has only the usual keys.
    fn can_end(&self, object: Object, at: usize, is_damaged: bool) -> bool {
        let mut after = Scanner::new(self.scanner.bytes, at);
        if after.take(b',').is_some() {
            let key = key_at(after.bytes, after.at);
            return key.is_some_and(|key| !is_damaged || object != Object::Event || is_event_key(key));
        }
        after.take(b'}').is_some()
            && match object {
                Object::Arguments => self.can_end(Object::Event, after.at, true),
                Object::Whole => after.peek().is_none(),
                Object::Event => {
                    after.take(b',');
                    matches!(after.peek(), None | Some(b']'))
                }
            }
    }

    #[cold]
    fn damaged_value_end(&mut self, start: usize) -> Option<usize> {
        let bytes = self.scanner.bytes;
        if self.object == Object::Event && bytes[start] == b'{' {
            let mut arguments = Members::new(bytes, start, Object::Arguments);
            arguments.by_ref().for_each(drop);
            self.damage = self.damage.or(arguments.damage);
            return arguments.scanner.take(b'}').map(|()| arguments.scanner.at);
        }
        let is_string = bytes[start] == b'"';
        let value = |end: usize| bytes[start..end].trim_ascii_end();
        let end = memchr2_iter(b',', b'}', &bytes[start..]).map(|at| start + at).find(|&end| {
            (!is_string || matches!(value(end), [_, .., b'"'])) && self.can_end(self.object, end, true)
        })?;
        self.damage.get_or_insert(match value(end) {
            [b'"', .., b'\\', b'"'] => SINGLE_BACKSLASH,
            [b'"', ..] => UNESCAPED_QUOTE,
            _ => MALFORMED_VALUE,
        });
        Some(start + value(end).len())
    }

    fn member(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        let key = self.scanner.key()?;
        let start = self.scanner.peek().map(|_| self.scanner.at)?;
        let is_valid = self.scanner.value().is_some()
            && (self.can_end(self.object, self.scanner.at, false)
                || self.object == Object::Whole && self.scanner.peek() == Some(b','));
        if !is_valid {
            self.scanner.at = self.damaged_value_end(start)?;
        }
        let value = self.scanner.bytes[start..self.scanner.at].trim_ascii_end();
        self.scanner.take(b',');
        Some((key, value))
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a [u8], &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        self.scanner.peek().filter(|&byte| byte != b'}')?;
        self.member().or_else(|| {
            self.scanner.at = self.scanner.bytes.len();
            None
        })
    }
}
