//! What a format of timelines is given to encode.

use std::io;

use proftool_trace::{CollectiveKind, Definitions, Direction, Reading, RegionId};

use super::arrows::Mark;
use super::tracks::{Track, Tracks};

/// The start of a call, or an instant.
pub(crate) struct Slice<'a> {
    pub(super) time: u64,
    pub(super) name: Name,
    pub(super) is_instant: bool,
    pub(super) arguments: &'a [(Key<'a>, Argument<'a>)],
    pub(super) marks: &'a [Mark],
}

impl Slice<'_> {
    /// An enter with no details.
    pub(super) fn plain(time: u64, region: RegionId) -> Self {
        Self { time, name: Name::Region(region), is_instant: false, arguments: &[], marks: &[] }
    }
}

/// That of a region, or of an instant that stands for another kind of event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Region(RegionId),
    Message(Direction),
    Collective(CollectiveKind),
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
    const FOOTER: &'static str;

    fn header(tracks: &Tracks<'_>, origin_epoch_ns: Option<i64>, out: &mut Vec<u8>) -> io::Result<()>;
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
    fn finish(&mut self, _out: &mut Vec<u8>) {}
}
