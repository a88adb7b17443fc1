//! What a format of timelines is given to encode.

use std::io;

use proftool_trace::{CollectiveKind, Definitions, Direction, Link, Reading, RegionId};

use super::arrows::Mark;
use super::tracks::{Track, Tracks};
use crate::Report;
use crate::item::Item;
use crate::job::Job;

/// The start of a call, or an instant.
pub(crate) struct Slice<'a> {
    pub(super) time: u64,
    pub(super) name: Name,
    pub(super) is_instant: bool,
    pub(super) arguments: &'a [(Key<'a>, Argument<'a>)],
    pub(super) marks: &'a [Mark],
    /// What it stands for, unless it is a plain enter.
    pub(super) item: Option<&'a Item>,
    /// The links of a call, each with its time in the trace.
    pub(super) links: &'a [(i64, Link)],
}

impl Slice<'_> {
    /// An enter with no details.
    pub(super) fn plain(time: u64, region: RegionId) -> Self {
        Self {
            time,
            name: Name::Region(region),
            is_instant: false,
            arguments: &[],
            marks: &[],
            item: None,
            links: &[],
        }
    }
}

/// That of a region, or of an instant that stands for another kind of event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Region(RegionId),
    Message(Direction),
    Collective(CollectiveKind),
    Request,
    Link,
    Parameter,
}

impl Name {
    pub(super) fn with_category(self, definitions: &Definitions) -> (&str, &'static str) {
        match self {
            Self::Region(region) => (&definitions[region].name, definitions[region].kind.name()),
            Self::Message(Direction::Send) => ("send", "message"),
            Self::Message(Direction::Receive) => ("receive", "message"),
            Self::Collective(kind) => (kind.name(), "collective"),
            Self::Request => ("request", "request"),
            Self::Link => ("link", "link"),
            Self::Parameter => ("parameter", "parameter"),
        }
    }
}

/// The name of an argument.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    /// A position in `FIXED`, which spares the lookup of a text for each message.
    Fixed(usize),
    Text(&'a str),
}

impl<'a> Key<'a> {
    pub(super) const FIXED: [&'static str; 5] = ["peer", "tag", "bytes", "root", "group"];
    pub(super) const PEER: Self = Self::Fixed(0);
    pub(super) const TAG: Self = Self::Fixed(1);
    pub(super) const BYTES: Self = Self::Fixed(2);
    pub(super) const ROOT: Self = Self::Fixed(3);
    pub(super) const GROUP: Self = Self::Fixed(4);

    pub(super) fn text(self) -> &'a str {
        match self {
            Self::Fixed(at) => Self::FIXED[at],
            Self::Text(text) => text,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

/// Encodes one track.
pub(crate) trait Encoder<'a> {
    /// Whether proftool reads the format, so that events which a viewer has no use for are written too.
    const IS_READ_BACK: bool;

    fn header(job: &Job<'_>, tracks: &Tracks<'_>, out: &mut Vec<u8>) -> io::Result<()>;
    /// `report` is the sum over the tracks.
    fn footer(_job: &Job<'_>, _report: &mut Report, _out: &mut Vec<u8>) -> io::Result<()> {
        Ok(())
    }
    fn begin(track: Track<'a>, out: &mut Vec<u8>) -> io::Result<Self>
    where
        Self: Sized;
    fn slice(&mut self, slice: &Slice<'_>, out: &mut Vec<u8>) -> io::Result<()>;
    fn enter(&mut self, time: u64, region: RegionId, out: &mut Vec<u8>) -> io::Result<()> {
        self.slice(&Slice::plain(time, region), out)
    }
    fn leave(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()>;
    /// The value is finite.
    fn reading(&mut self, time: u64, reading: Reading, out: &mut Vec<u8>) -> io::Result<()>;
    /// `span` has the times in the trace of the track's first and last record.
    fn finish(&mut self, _span: Option<(i64, i64)>, _out: &mut Vec<u8>) -> io::Result<()> {
        Ok(())
    }
}
