//! The planes of a file: where their lines are, and the names that their events refer to.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::Path;

use proftool_trace::Problems;
use rustc_hash::FxHashMap;

use super::fields::{Fields, Value};
use super::proto::{Metadata, MetadataEntry, Stat, StatValue, field};
use crate::captures::Capture;
use crate::problems::{DAMAGED_FILE, TRUNCATED_FILE, kinds};

kinds! {
    PROFILER_ERROR = grave(
        "profiler_error",
        "the profiler reported errors, so events may be missing",
        "mend what it says, and record again"
    );
    PROFILER_WARNING = minor("profiler_warning", "the profiler reported warnings, as when it drops events", "record fewer steps");
}

/// What a file says before any plane is read.
pub(super) struct Space {
    pub(super) capture: Capture,
    pub(super) size: u64,
    /// Each with its name.
    pub(super) planes: Vec<(String, Range<u64>)>,
    pub(super) problems: Problems,
}

impl Space {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut fields = Fields::open(path)?;
        let capture = Capture { path: path.into(), ..Capture::default() };
        let mut space =
            Self { capture, size: fields.length, planes: Vec::new(), problems: Problems::default() };
        match space.list_planes(&mut fields) {
            Err(error) if space.planes.is_empty() && error.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(io::Error::other(format!(
                    "it is cut off in its first plane, before the names of its events: {error}"
                )));
            }
            Err(error) if space.planes.is_empty() => return Err(error),
            Err(error) => {
                let kind =
                    if error.kind() == io::ErrorKind::UnexpectedEof { TRUNCATED_FILE } else { DAMAGED_FILE };
                space.problems.add(kind, || format!("{} {error}", path.display()));
            }
            Ok(()) => {}
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        space.capture.host.get_or_insert_with(|| name.trim_end_matches(super::SEARCH.ending).into());
        Ok(space)
    }

    fn list_planes(&mut self, fields: &mut Fields) -> io::Result<()> {
        let mut rest = 0..fields.length;
        while let Some((number, value)) = fields.next(&mut rest)? {
            let Value::Bytes(at) = value else { continue };
            match number {
                field::SPACE_PLANE => self.add_plane(fields, at)?,
                field::SPACE_HOST => self.capture.host = Some(fields.text(at)?),
                field::SPACE_ERROR | field::SPACE_WARNING => {
                    let (kind, text) = (
                        if number == field::SPACE_ERROR { PROFILER_ERROR } else { PROFILER_WARNING },
                        fields.text(at)?,
                    );
                    self.problems.add(kind, || format!("{}: {text}", self.capture.path.display()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_plane(&mut self, fields: &mut Fields, at: Range<u64>) -> io::Result<()> {
        let name = Heading::read(fields, at.clone(), field::PLANE_LINE)?.name;
        if name == "Task Environment" {
            let plane = Plane::read(fields, at.clone())?;
            let time = |name| plane.stat(&plane.stats, name).and_then(integer);
            let (start, stop) = (time("profile_start_time"), time("profile_stop_time"));
            self.capture.time = start.map(|start| start..=stop.unwrap_or(start));
        }
        self.planes.push((name, at));
        Ok(())
    }
}

/// The first fields of a plane or a line.
#[derive(Default)]
pub(super) struct Heading {
    pub(super) id: u64,
    pub(super) name: String,
    pub(super) timestamp_ns: i64,
}

impl Heading {
    /// Writers put the fields in the order of their numbers, so it stops at the first that has the `content`.
    pub(super) fn read(fields: &mut Fields, mut rest: Range<u64>, content: u64) -> io::Result<Self> {
        let mut heading = Self::default();
        while let Some(field) = fields.next(&mut rest)?.filter(|&(number, _)| number < content) {
            match field {
                (field::ID, Value::Number(id)) => heading.id = id,
                (field::NAME, Value::Bytes(at)) => heading.name = fields.text(at)?,
                (field::LINE_TIMESTAMP_NS, Value::Number(ns)) => heading.timestamp_ns = ns as i64,
                _ => {}
            }
        }
        Ok(heading)
    }
}

#[derive(Default)]
pub(super) struct Plane {
    pub(super) lines: Vec<Range<u64>>,
    pub(super) events: FxHashMap<i64, Metadata>,
    pub(super) stat_names: FxHashMap<i64, String>,
    stats: Vec<Stat>,
}

impl Plane {
    pub(super) fn read(fields: &mut Fields, mut rest: Range<u64>) -> io::Result<Self> {
        let mut plane = Self::default();
        while let Some((number, value)) = fields.next(&mut rest)? {
            let Value::Bytes(at) = value else { continue };
            match number {
                field::PLANE_LINE => plane.lines.push(at),
                field::PLANE_STAT => plane.stats.push(fields.decode(at)?),
                field::PLANE_EVENT_METADATA => {
                    let MetadataEntry { id, value } = fields.decode(at)?;
                    plane.events.insert(id, value);
                }
                field::PLANE_STAT_METADATA => {
                    let MetadataEntry { id, value } = fields.decode(at)?;
                    plane.stat_names.insert(id, String::from_utf8_lossy(&value.name).into_owned());
                }
                _ => {}
            }
        }
        Ok(plane)
    }

    pub(super) fn stat<'a>(&self, stats: &'a [Stat], name: &str) -> Option<&'a StatValue> {
        let is_named = |stat: &&Stat| self.stat_names.get(&stat.metadata_id).is_some_and(|own| own == name);
        stats.iter().find(is_named)?.value.as_ref()
    }

    pub(super) fn text<'a>(&'a self, value: &'a StatValue) -> Option<Cow<'a, str>> {
        match value {
            StatValue::Text(bytes) => Some(String::from_utf8_lossy(bytes)),
            StatValue::Reference(id) => Some(self.stat_names.get(id)?.into()),
            _ => None,
        }
    }
}

/// Writers give one stat as signed here, and as unsigned there.
#[inline]
pub(super) fn integer(value: &StatValue) -> Option<i64> {
    match *value {
        StatValue::Signed(number) => Some(number),
        StatValue::Unsigned(number) => Some(number as i64),
        _ => None,
    }
}
