use proftool_trace::ProblemKind;
use serde_json::{Value, json};

use super::feed::feed_in_chunks;
use super::number::Time;
use super::*;
use crate::decimal::digits;

/// Everything that a file gave.
#[derive(Debug, Default, PartialEq)]
struct Listing {
    events: Vec<Value>,
    headers: Vec<String>,
    problems: Vec<(&'static str, u64)>,
}

impl Consumer for Listing {
    fn events(&mut self, events: &[Event], bytes: &[u8], _: u64) {
        self.events.extend(events.iter().map(|event| {
            let member = |(key, value)| (decode(key, |_| {}).into(), serde_json::from_slice(value).unwrap_or_default());
            json!({
                "name": decode(event.name.of(bytes), |_| {}), "ph": char::from(event.phase), "pid": event.pid.0,
                "ts": event.start.map(|ns| ns / 1000), "args": Value::Object(members(event.args.of(bytes)).map(member).collect()),
            })
        }));
    }

    fn header(&mut self, key: &[u8], value: &[u8], _: u64) {
        self.headers.push(format!("{}={}", text(key), text(value)));
    }

    fn problem(&mut self, kind: ProblemKind, offset: u64) {
        self.problems.push((kind.name, offset));
    }
}

fn list(bytes: &[u8], chunk_size: usize) -> Listing {
    let mut listing = Listing::default();
    feed_in_chunks(bytes, chunk_size, &mut listing).1.unwrap();
    listing
}

/// A seeded source of numbers below a bound.
fn dice(seed: u64) -> impl FnMut(usize) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed);
    move |bound| rng.usize(..bound)
}

/// Events whose strings and arguments look like the places where a file is cut.
fn awkward_events(count: usize) -> Vec<Value> {
    const TEXTS: [&str; 8] =
        ["a", "}, {\"ph\": \"X\"", "C:\\new\\", "\"", "é😀\n\u{1}", "]}", "", "0123456789abcdef, {"];
    let mut roll = dice(1);
    let event = |index| {
        let (name, text) = (TEXTS[roll(8)].repeat(roll(3)), TEXTS[roll(8)]);
        let args = match roll(4) {
            0 => json!({}),
            1 => json!({"list": [{"ph": text}, {"name": 1e300}], "none": null}),
            2 => json!({"grid": [[1, -2.5], []], "long enough to fill a block": "some } text"}),
            _ => json!({text: text}),
        };
        json!({"name": name, "ph": "X", "pid": index, "ts": 7 * index, "args": args})
    };
    (0..count).map(event).collect()
}

#[test]
fn valid_json_reads_as_serde_json_wrote_it_wherever_it_is_cut() {
    let events = awkward_events(120);
    let decoy = json!([{"traceEvents": [{"ph": "X"}, {"ph": "X"}]}, {"baseTimeNanoseconds": 1}]);
    let object = json!({"a": decoy, "schemaVersion": 1, "traceEvents": events, "z": decoy});
    for (file, headers) in
        [(format!("{object:#}"), 1), (object.to_string(), 1), (json!(events).to_string(), 0)]
    {
        for chunk_size in [1, 7, 64, 301, 1 << 20] {
            let listing = list(file.as_bytes(), chunk_size);
            assert_eq!(listing.events, events, "{chunk_size}");
            assert_eq!((listing.headers.len(), listing.problems), (headers, vec![]), "{chunk_size}");
        }
    }
}

fn plain_event(index: usize) -> String {
    format!(
        r#"{{"ph": "X", "name": "op{index}", "pid": {index}, "ts": 1.5, "args": {{"dims": [[1, 2]], "type": "float"}}}}"#
    )
}

#[test]
fn damage_within_one_event_costs_no_other() {
    const BYTES: &[u8] = b"\"\\{}[],:\n\0\xff x1";
    let (events, mut roll) = (Vec::from_iter((0..7).map(plain_event)), dice(2));
    for _ in 0..3000 {
        let mut damaged = events[3].clone().into_bytes();
        for _ in 0..=roll(2) {
            let (at, byte) = (roll(damaged.len()), BYTES[roll(BYTES.len())]);
            match roll(4) {
                0 => damaged[at] = byte,
                1 => damaged.insert(at, byte),
                2 if damaged.len() > 1 => _ = damaged.remove(at),
                _ => damaged.truncate(at + 1),
            }
        }
        let (before, after) = (events[..3].join(",\n"), events[4..].join(",\n"));
        let (head, tail) =
            (format!("{{\"traceEvents\": [{before},\n"), format!(",\n{after}], \"schemaVersion\": 1}}"));
        let listing = list(&[head.as_bytes(), &damaged, tail.as_bytes()].concat(), [90, 4096][roll(2)]);
        let context = String::from_utf8_lossy(&damaged);
        for index in [0, 1, 2, 4, 5, 6] {
            assert!(
                listing.events.iter().any(|event| event["name"] == format!("op{index}")),
                "{index}: {context}"
            );
        }
        assert_eq!(listing.headers, ["schemaVersion=1"], "{context}");
        assert!(listing.events.len() >= 7 || !listing.problems.is_empty(), "{context}");
    }
}

#[test]
fn a_cut_file_gives_its_whole_events_and_one_problem() {
    let file = format!("{{\"traceEvents\": [{}]}}", Vec::from_iter((0..4).map(plain_event)).join(","));
    for length in 1..file.len() {
        let listing = list(&file.as_bytes()[..length], 100);
        assert_eq!(listing.events.len(), file[..length].matches("\"float\"}}").count(), "{length}");
        assert!(matches!(listing.problems[..], [("truncated_file", _)]), "{length}: {:?}", listing.problems);
    }
}

#[test]
fn times_keep_every_nanosecond() {
    let ns = |text: &str| Time::parse(text.as_bytes()).map(Time::rounded);
    for (text, expected) in [
        ("1736408883688177.930", 1_736_408_883_688_177_930),
        ("0.60003125", 600),
        ("4269.149999999999", 4_269_150),
        ("-1.5", -1_500),
        ("1.736408883688177e15", 1_736_408_883_688_177_000),
        ("25E-3", 25),
        ("1e-400", 0),
    ] {
        assert_eq!(ns(text), Some(expected), "{text}");
    }
    for text in ["", "NaN", "1e400", "9999999999999999", "18446744073709551616", "1.2.3", "1,5", "1.é"] {
        assert_eq!(ns(text), None, "{text}");
    }
    let [start, duration] = ["0.0004", "0.0004"].map(|text| Time::parse(text.as_bytes()).unwrap());
    assert_eq!(start.plus(duration), Some(1));
}

#[test]
fn whole_numbers_may_be_quoted_or_have_a_point() {
    assert_eq!([&b"7"[..], b"\"7\"", b"7.0", b"7.5"].map(integer), [Some(7), Some(7), Some(7), None]);
    assert_eq!([&b"16"[..], b"16.0", b"0x10"].map(identifier), [16; 3]);
}

#[test]
fn digits_agree_with_the_standard_library() {
    for length in 1..=19 {
        let number = &"9876543210123456789"[..length];
        for rest in ["", ", \"next\": 12", "é12345678", "/12345678", ":12345678"] {
            assert_eq!(digits(format!("{number}{rest}").as_bytes()), (number.parse().unwrap(), length));
        }
    }
}
