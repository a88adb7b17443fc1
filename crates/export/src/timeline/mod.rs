//! What Perfetto's protobuf and Chrome JSON share: tracks of slices, counters and arrows.

mod arrows;
pub(crate) mod chrome;
pub(crate) mod perfetto;
mod sorter;
mod tracks;
mod turns;

use std::io;

use proftool_trace::{Collective, Definitions, Direction, Message, Reading, RegionId};

use crate::error::Result;
use crate::item::{Attribute, Item, Value};
use crate::job::{Job, Selected};
use crate::Report;
use crate::file::Output;
use arrows::{Arrows, Mark};
use tracks::{Track, Tracks};
use turns::Piece;

/// Small enough to stay in the cache until it is written.
const CHUNK_BYTES: usize = 128 << 10;

/// The start of a call, or an instant.
pub(crate) struct Slice<'a> {
    time: u64,
    name: Name,
    is_instant: bool,
    arguments: &'a [(&'a str, Argument<'a>)],
    marks: &'a [Mark],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Region(RegionId),
    /// Of an instant that stands for a message, a collective or the like: its name and category.
    Fixed(&'static str, &'static str),
}

impl Name {
    fn with_category(self, definitions: &Definitions) -> (&str, &'static str) {
        match self {
            Self::Region(region) => (&definitions[region].name, definitions[region].kind.name()),
            Self::Fixed(name, category) => (name, category),
        }
    }
}

#[derive(Clone, Copy)]
enum Argument<'a> {
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

/// Encodes one track.
pub(crate) trait Encoder<'a> {
    const FOOTER: &'static str;

    fn header(tracks: &Tracks<'_>, origin_epoch_ns: Option<i64>, out: &mut Vec<u8>) -> io::Result<()>;
    fn begin(track: Track<'a>, out: &mut Vec<u8>) -> io::Result<Self>
    where
        Self: Sized;
    fn slice(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) -> io::Result<()>;
    fn leave(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()>;
    /// The value is finite.
    fn reading(&mut self, time: u64, reading: Reading, out: &mut Vec<u8>) -> io::Result<()>;
    fn finish(&mut self, _out: &mut Vec<u8>) {}
}

pub(crate) fn write<'a, E: Encoder<'a>>(job: &Job<'a>, out: Output<'_>) -> Result<Report> {
    let timeline =
        Timeline { job, tracks: Tracks::new(job), origin: job.first_time()?, arrows: Arrows::find(job)? };
    let mut header = Vec::new();
    let origin_epoch_ns = job.definitions.origin_epoch_ns.and_then(|ns| ns.checked_add(timeline.origin));
    E::header(&timeline.tracks, origin_epoch_ns, &mut header)?;
    out.write_all(&header)?;
    let reports =
        turns::write_in_order(&job.selected, out, proftool_staging::parent(&job.path), |selected, piece| {
            timeline.write_track::<E>(selected, piece)
        })?;
    out.write_all(E::FOOTER.as_bytes())?;
    let mut report = reports.into_iter().fold(Report::default(), Report::merged);
    report.problems.append(timeline.arrows.problems);
    Ok(report)
}

struct Timeline<'a, 'b> {
    job: &'b Job<'a>,
    tracks: Tracks<'a>,
    origin: i64,
    arrows: Arrows,
}

impl<'a> Timeline<'a, '_> {
    fn write_track<E: Encoder<'a>>(&self, selected: &Selected, piece: &mut Piece<'_, '_>) -> Result<Report> {
        let (definitions, location) = (self.job.definitions, selected.0);
        let out = &mut Vec::new();
        let mut encoder = E::begin(self.tracks.of(location), out)?;
        let mut marks = self.arrows.on(location)?;
        let mut unplottable = 0;
        let mut report = self.job.read_joined(selected, |time, item, details| {
            let (time, marks) = (time.abs_diff(self.origin), marks.of(&details.ends)?);
            let mut slice = |name, is_instant, arguments: &[_]| {
                encoder.slice(&Slice { time, name, is_instant, arguments, marks }, out)
            };
            match *item {
                Item::Enter(region) | Item::Instant(region) => {
                    let arguments: Vec<_> = details.attributes.iter().map(argument).collect();
                    slice(Name::Region(region), matches!(item, Item::Instant(_)), &arguments)?;
                }
                Item::Message(message) => {
                    let name = if message.direction == Direction::Send { "send" } else { "receive" };
                    let arguments = message_arguments(&message);
                    slice(
                        Name::Fixed(name, "message"),
                        true,
                        &arguments[usize::from(message.peer.is_none())..],
                    )?;
                }
                Item::Collective(collective) => {
                    let arguments = collective_arguments(&collective, definitions);
                    let name = Name::Fixed(collective.kind.name(), "collective");
                    slice(name, true, &arguments[usize::from(collective.root.is_none())..])?;
                }
                Item::Link(_) if !marks.is_empty() => slice(Name::Fixed("link", "link"), true, &[])?,
                Item::Attribute(ref late) => {
                    slice(Name::Fixed("parameter", "parameter"), true, &[argument(late)])?
                }
                Item::Leave(_) => encoder.leave(time, out)?,
                Item::Reading(reading) if reading.value.is_finite() => encoder.reading(time, reading, out)?,
                Item::Reading(_) => unplottable += 1,
                Item::Link(_) | Item::Request(_) => {}
            }
            if out.len() >= CHUNK_BYTES {
                piece.write(out)?;
                out.clear();
            }
            Ok(())
        })?;
        encoder.finish(out);
        piece.write(out)?;
        if unplottable > 0 {
            report.leave_out("readings that are NaN or infinite", unplottable);
        }
        Ok(report)
    }
}

fn argument((name, value): &Attribute) -> (&str, Argument<'_>) {
    match value {
        Value::Integer(number) => (name, Argument::Integer(*number)),
        Value::Float(number) => (name, Argument::Float(*number)),
        Value::Text(text) => (name, Argument::Text(text)),
    }
}

/// The first may be unknown.
fn message_arguments(message: &Message) -> [(&'static str, Argument<'static>); 3] {
    [
        ("peer", Argument::Integer(message.peer.unwrap_or(0).into())),
        ("tag", Argument::Integer(message.tag.cast_signed().into())),
        ("bytes", Argument::Integer(message.bytes.cast_signed())),
    ]
}

/// The first may be unknown.
fn collective_arguments<'a>(
    collective: &Collective,
    definitions: &'a Definitions,
) -> [(&'static str, Argument<'a>); 3] {
    [
        ("root", Argument::Integer(collective.root.unwrap_or(0).into())),
        ("group", Argument::Text(&definitions[collective.group].name)),
        ("bytes", Argument::Integer(collective.bytes.cast_signed())),
    ]
}
