//! What Perfetto's protobuf and Chrome JSON share: tracks of slices, counters and arrows.

mod arrows;
pub(crate) mod chrome;
mod encoder;
pub(crate) mod perfetto;
mod sorter;
mod ties;
mod tracks;
mod turns;

use proftool_trace::{Collective, Definitions, Message, RegionId};

use crate::Report;
use crate::details::{Details, JoinedWriter};
use crate::error::Result;
use crate::file::Output;
use crate::item::{Attribute, Item, Value};
use crate::job::{Job, Selected};
use arrows::{Arrows, Marks};
use encoder::{Argument, Encoder, Key, Name, Slice};
use tracks::Tracks;
use turns::Piece;

/// Small enough to stay in the cache until it is written.
const CHUNK_BYTES: usize = 128 << 10;

pub(crate) fn write<'a, E: Encoder<'a>>(job: &Job<'a>, out: Output<'_>) -> Result<Report> {
    let timeline = Timeline { job, tracks: Tracks::new(job, job.first_time()?), arrows: Arrows::find(job)? };
    let (mut header, mut footer) = (Vec::new(), Vec::new());
    E::header(job, &timeline.tracks, &mut header)?;
    out.write_all(&header)?;
    let reports = turns::write_in_order(&job.selected, out, &job.scratch_folder, |selected, piece| {
        timeline.write_track::<E>(selected, piece)
    })?;
    let mut report = reports.into_iter().fold(Report::default(), Report::merged);
    E::footer(job, &mut report, &mut footer)?;
    out.write_all(&footer)?;
    report.problems.append(timeline.arrows.problems);
    Ok(report)
}

struct Timeline<'a, 'b> {
    job: &'b Job<'a>,
    tracks: Tracks<'a>,
    arrows: Arrows,
}

impl<'a> Timeline<'a, '_> {
    fn write_track<E: Encoder<'a>>(&self, selected: &Selected, piece: &mut Piece<'_, '_>) -> Result<Report> {
        let mut out = Vec::new();
        let mut writer = TrackWriter {
            definitions: self.job.definitions,
            origin: self.tracks.origin,
            encoder: E::begin(self.tracks.of(selected.location), &mut out)?,
            marks: self.arrows.on(selected.location)?,
            out,
            piece,
            unplottable: 0,
        };
        let (mut report, covered) = self.job.read_joined(selected, &mut writer)?;
        writer.encoder.finish(covered.span, &mut writer.out)?;
        writer.piece.write(&writer.out)?;
        if writer.unplottable > 0 {
            report.leave_out("readings that are NaN or infinite", writer.unplottable);
        }
        Ok(report)
    }
}

struct TrackWriter<'a, 'b, 'c, E> {
    definitions: &'a Definitions,
    origin: i64,
    encoder: E,
    marks: Marks<'a>,
    /// What is encoded and not yet written.
    out: Vec<u8>,
    piece: &'a mut Piece<'b, 'c>,
    unplottable: u64,
}

impl<'e, E: Encoder<'e>> JoinedWriter for TrackWriter<'_, '_, '_, E> {
    #[inline]
    fn enter(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.encoder.enter(time.abs_diff(self.origin), region, &mut self.out)?;
        self.pass_on()
    }

    #[inline]
    fn leave(&mut self, time: i64, _: RegionId) -> Result<()> {
        self.encoder.leave(time.abs_diff(self.origin), &mut self.out)?;
        self.pass_on()
    }

    fn write(&mut self, time: i64, item: &Item, details: &Details) -> Result<()> {
        let Self { encoder, out, definitions, .. } = self;
        let (time, marks) = (time.abs_diff(self.origin), self.marks.of(&details.ends)?);
        let mut slice = |name, is_instant, arguments: &[_]| {
            let (item, links) = (Some(item), &details.links[..]);
            encoder.slice(&Slice { time, name, is_instant, arguments, marks, item, links }, out)
        };
        match *item {
            Item::Enter(region) | Item::Instant(region) => {
                let arguments: Vec<_> = details.attributes.iter().map(argument).collect();
                slice(Name::Region(region), matches!(item, Item::Instant(_)), &arguments)?;
            }
            Item::Message(message) => {
                let arguments = &message_arguments(&message)[usize::from(message.peer.is_none())..];
                slice(Name::Message(message.direction), true, arguments)?;
            }
            Item::Collective(collective) => {
                let arguments = collective_arguments(&collective, definitions);
                slice(
                    Name::Collective(collective.kind),
                    true,
                    &arguments[usize::from(collective.root.is_none())..],
                )?;
            }
            Item::Link(_) if E::IS_READ_BACK || !marks.is_empty() => slice(Name::Link, true, &[])?,
            Item::Request(_) if E::IS_READ_BACK => slice(Name::Request, true, &[])?,
            Item::Attribute(ref late) => slice(Name::Parameter, true, &[argument(late)])?,
            Item::Leave(_) => encoder.leave(time, out)?,
            Item::Reading(reading) if reading.value.is_finite() => encoder.reading(time, reading, out)?,
            Item::Reading(_) => self.unplottable += 1,
            Item::Link(_) | Item::Request(_) => {}
        }
        self.pass_on()
    }
}

impl<E> TrackWriter<'_, '_, '_, E> {
    #[inline(always)]
    fn pass_on(&mut self) -> Result<()> {
        if self.out.len() >= CHUNK_BYTES {
            self.piece.write(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }
}

fn argument((name, value): &Attribute) -> (Key<'_>, Argument<'_>) {
    let name = Key::Text(name);
    match value {
        Value::Integer(number) => (name, Argument::Integer(*number)),
        Value::Float(number) => (name, Argument::Float(*number)),
        Value::Text(text) => (name, Argument::Text(text)),
    }
}

/// The first may be unknown.
fn message_arguments(message: &Message) -> [(Key<'static>, Argument<'static>); 3] {
    [
        (Key::PEER, Argument::Integer(message.peer.unwrap_or(0).into())),
        (Key::TAG, Argument::Integer(message.tag.cast_signed().into())),
        (Key::BYTES, Argument::Integer(message.bytes.cast_signed())),
    ]
}

/// The first may be unknown.
fn collective_arguments<'a>(
    collective: &Collective,
    definitions: &'a Definitions,
) -> [(Key<'static>, Argument<'a>); 3] {
    [
        (Key::ROOT, Argument::Integer(collective.root.unwrap_or(0).into())),
        (Key::GROUP, Argument::Text(&definitions[collective.group].name)),
        (Key::BYTES, Argument::Integer(collective.bytes.cast_signed())),
    ]
}
