//! Chrome trace JSON, an event to a line, with the annex that lets proftool read it back whole.

use std::io::{self, Write};

use proftool_annex::Annex;
use proftool_annex::json::{
    ANNEX, Communication, EventAnnex, FileAnnex, PROBLEMS, StoredCollective, StoredLink, StoredMessage,
    StoredRegion, StoredRequest, Turn,
};
use proftool_trace::{Direction, Reading};

use super::ties::{Tie, Ties};
use super::tracks::{Track, Tracks};
use super::{Argument, Encoder, Key, Slice};
use crate::item::Item;
use crate::job::Job;
use crate::{Report, caveats};

/// Browsers read numbers as doubles, so larger integers are written as strings.
const MAX_EXACT_INTEGER: u64 = (1 << 53) - 1;
/// Bounds the calls that are held back where a clock stands still.
const MAX_ENDED: usize = 1 << 16;

pub(crate) struct Chrome<'a> {
    track: Track<'a>,
    /// The fields that every event of the track has.
    ids: String,
    open: Vec<Call>,
    /// The calls that ended at `ended_at`. Of two with one start and end, readers take the first in the
    /// file for the parent, so these are written in the order in which they began.
    ended: Vec<Call>,
    ended_at: u64,
    calls: u64,
    ties: Ties,
    spare_texts: Vec<Vec<u8>>,
}

struct Call {
    number: u64,
    start: u64,
    /// The event, up to its duration.
    text: Vec<u8>,
    tie: Option<Tie>,
    /// Known once it has ended.
    turn: Option<Turn>,
    links: Vec<(StoredLink, u64)>,
}

impl Chrome<'_> {
    fn start_event(&self, phase: &str, time: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(b",\n{\"ph\":");
        out.extend_from_slice(phase.as_bytes());
        out.extend_from_slice(self.ids.as_bytes());
        out.extend_from_slice(b",\"ts\":");
        microseconds(time, out);
    }

    fn write_ended(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.ended.sort_unstable_by_key(|call| call.number);
        for Call { start, mut text, turn, links, .. } in self.ended.drain(..) {
            out.append(&mut text);
            out.extend_from_slice(b",\"dur\":");
            microseconds(self.ended_at - start, out);
            if turn.is_some() || !links.is_empty() {
                write_annex(&EventAnnex { turn, links, ..EventAnnex::default() }, out)?;
            }
            out.push(b'}');
            self.spare_texts.push(text);
        }
        Ok(())
    }

    /// The annex of an instant, if it stands for something that ties locations together.
    fn annex_of_instant(&mut self, slice: &Slice<'_>) -> Option<EventAnnex> {
        let is = match slice.item? {
            Item::Message(message) if message.direction == Direction::Send => {
                Communication::Send(StoredMessage::new(message))
            }
            Item::Message(message) => Communication::Receive(StoredMessage::new(message)),
            Item::Request(request) => Communication::Request(StoredRequest::new(*request)?),
            Item::Collective(collective) => Communication::Collective(StoredCollective::new(collective)),
            Item::Link(link) => {
                return Some(EventAnnex {
                    links: vec![(StoredLink::new(*link)?, 0)],
                    ..EventAnnex::default()
                });
            }
            _ => return None,
        };
        Some(EventAnnex {
            is: Some(is),
            turn: self.ties.point(slice.time, self.open.len()),
            ..EventAnnex::default()
        })
    }
}

impl<'a> Encoder<'a> for Chrome<'a> {
    const IS_READ_BACK: bool = true;

    fn header(job: &Job<'_>, tracks: &Tracks<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let origin_epoch_ns = job.definitions.origin_epoch_ns.and_then(|ns| ns.checked_add(tracks.origin));
        write!(out, r#"{{"displayTimeUnit":"ns","#)?;
        if let Some(ns) = origin_epoch_ns {
            write!(out, r#""otherData":{{"origin_epoch_ns":"{ns}"}},"#)?;
        }
        let trace = Annex::new(job.definitions, &job.options.selection, tracks.origin.saturating_neg());
        let regions = job.definitions.regions().iter().map(StoredRegion::new).collect();
        write!(out, "\n\"{ANNEX}\":")?;
        serde_json::to_writer(&mut *out, &FileAnnex { origin_epoch_ns, trace, regions })?;
        write!(out, ",\n\"traceEvents\":[")?;
        for (pid, rank, name) in tracks.processes() {
            let separator = if pid == 1 { "\n" } else { ",\n" };
            let rank = rank.map(|rank| format!(r#","rank":{rank}"#)).unwrap_or_default();
            let start = format!(r#"{{"ph":"M","pid":{pid},"tid":0,"name":"#);
            writeln!(out, r#"{separator}{start}"process_name","args":{{"name":"{name}"{rank}}}}},"#)?;
            write!(out, r#"{start}"process_sort_index","args":{{"sort_index":{pid}}}}}"#)?;
        }
        Ok(())
    }

    fn footer(job: &Job<'_>, report: &mut Report, out: &mut Vec<u8>) -> io::Result<()> {
        write!(out, "\n],\n\"{PROBLEMS}\":")?;
        serde_json::to_writer(&mut *out, &caveats::conclude(job, report))?;
        writeln!(out, "}}")
    }

    fn begin(track: Track<'a>, out: &mut Vec<u8>) -> io::Result<Self> {
        let ids = format!(r#","pid":{},"tid":{}"#, track.pid, track.tid);
        let start = format!(",\n{{\"ph\":\"M\"{ids},\"name\":");
        write!(out, r#"{start}"thread_name","args":{{"name":"#)?;
        string(&track.location.name, out)?;
        if let Some(device) = track.location.device {
            write!(out, r#","device":{device}"#)?;
        }
        write!(out, r#","kind":"{}"}}}}"#, track.location.kind.name())?;
        Ok(Self {
            track,
            ids,
            open: Vec::new(),
            ended: Vec::new(),
            ended_at: 0,
            calls: 0,
            ties: Ties::default(),
            spare_texts: Vec::new(),
        })
    }

    fn slice(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        if self.ended.len() >= MAX_ENDED {
            self.write_ended(out)?;
        }
        let mut text = self.spare_texts.pop().unwrap_or_default();
        self.start_event(if slice.is_instant { r#""i","s":"t""# } else { r#""X""# }, slice.time, &mut text);
        let (name, category) = slice.name.with_category(self.track.definitions);
        text.extend_from_slice(b",\"name\":");
        string(name, &mut text)?;
        text.extend_from_slice(b",\"cat\":");
        string(category, &mut text)?;
        arguments(slice.arguments, &mut text)?;
        if slice.is_instant {
            out.append(&mut text);
            if let Some(annex) = self.annex_of_instant(slice) {
                write_annex(&annex, out)?;
            }
            out.push(b'}');
            self.spare_texts.push(text);
        } else {
            let (start, mut links) = (slice.time, Vec::new());
            for &(time, link) in slice.links {
                links.extend(
                    StoredLink::new(link).map(|link| (link, time.abs_diff(self.track.origin) - start)),
                );
            }
            let tie = self.ties.enter(start, self.open.len());
            self.open.push(Call { number: self.calls, start, text, tie, turn: None, links });
            self.calls += 1;
        }
        for mark in slice.marks {
            let kind = match category {
                "message" => category,
                _ if mark.is_launch => "launch",
                _ => "flow",
            };
            self.start_event(if mark.is_head { r#""f","bp":"e""# } else { r#""s""# }, slice.time, out);
            write!(out, r#","name":"{kind}","cat":"{kind}","id":{}}}"#, mark.id)?;
        }
        Ok(())
    }

    fn leave(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        if time != self.ended_at {
            self.write_ended(out)?;
        }
        self.ended_at = time;
        if let Some(mut call) = self.open.pop() {
            call.turn = self.ties.leave(time, call.start, call.tie);
            self.ended.push(call);
        }
        Ok(())
    }

    fn reading(&mut self, time: u64, reading: Reading, out: &mut Vec<u8>) -> io::Result<()> {
        self.start_event(r#""C""#, time, out);
        // A counter belongs to its process, and is told from another of its name by an id.
        if self.track.has_siblings {
            write!(out, r#","id":{}"#, self.track.tid)?;
        }
        out.extend_from_slice(b",\"name\":");
        string(&self.track.definitions[reading.counter].name, out)?;
        arguments(&[(Key::Text("value"), Argument::Float(reading.value))], out)?;
        out.write_all(b"}")
    }

    fn finish(&mut self, span: Option<(i64, i64)>, out: &mut Vec<u8>) -> io::Result<()> {
        self.write_ended(out)?;
        let Track { origin, tid, .. } = self.track;
        let extent = span.map(|(first, last)| (first.saturating_sub(origin), last.saturating_sub(origin)));
        write!(out, ",\n{{\"ph\":\"M\"{},", self.ids)?;
        write!(out, r#""name":"thread_sort_index","args":{{"sort_index":{tid}}}"#)?;
        write_annex(&EventAnnex { extent, ..EventAnnex::default() }, out)?;
        out.write_all(b"}")
    }
}

/// Adds an annex to the event that is being written.
fn write_annex(annex: &EventAnnex, out: &mut Vec<u8>) -> io::Result<()> {
    for part in [",\"", ANNEX, "\":"] {
        out.extend_from_slice(part.as_bytes());
    }
    Ok(serde_json::to_writer(out, annex)?)
}

fn microseconds(ns: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(ns / 1000).as_bytes());
    if !ns.is_multiple_of(1000) {
        out.push(b'.');
        out.extend([100, 10, 1].map(|place| b'0' + (ns / place % 10) as u8));
    }
}

fn string(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    Ok(serde_json::to_writer(out, text)?)
}

fn arguments(arguments: &[(Key<'_>, Argument<'_>)], out: &mut Vec<u8>) -> io::Result<()> {
    for (index, &(name, value)) in arguments.iter().enumerate() {
        out.extend_from_slice(if index == 0 { b",\"args\":{" } else { b"," });
        string(name.text(), out)?;
        out.push(b':');
        match value {
            Argument::Integer(number) if number.unsigned_abs() <= MAX_EXACT_INTEGER => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            }
            Argument::Float(number) if number.is_finite() => serde_json::to_writer(&mut *out, &number)?,
            Argument::Integer(number) => write!(out, "\"{number}\"")?,
            Argument::Float(number) => write!(out, "\"{number}\"")?,
            Argument::Text(text) => string(text, out)?,
        }
    }
    out.write_all(if arguments.is_empty() { b"" } else { b"}" })
}
