//! The logs of a raw job, each cut into files named `STEM.DEVICE.slice_N`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use proftool_trace::{ProblemKind, Problems};

use super::{Error, files};

// What the names of each log's slices contain. The final dot keeps the `AICPUMI` files out.
pub(super) const AI_CPU_LOG: [&str; 2] = ["DATA_PREPROCESS.AICPU.", "DATA_PREPROCESS.dev.AICPU."];
pub(super) const HWTS_LOG: [&str; 2] = ["hwts.log.data.", "hwts.data."];
pub(super) const STEP_LOG: &str = "training_trace";
pub(super) const TASK_LOG: &str = "task_desc_info";
pub(super) const JOB_LOGS: [&str; 6] =
    [AI_CPU_LOG[0], AI_CPU_LOG[1], HWTS_LOG[0], HWTS_LOG[1], STEP_LOG, TASK_LOG];

/// Binary logs and framework records start with this.
pub(super) const MAGIC: &[u8] = b"ZZ";

/// Few enough for the cache, and enough that opening the slice again costs nothing.
const RECORDS_AT_ONCE: u64 = 8192;

pub(super) const CUT_RECORD: ProblemKind = ProblemKind::minor(
    "cut_record",
    "a file ends inside a record, which is left out",
    "copy the file again, or let the profiler finish before the job ends",
);
pub(super) const BAD_RECORD: ProblemKind = ProblemKind::grave(
    "bad_record",
    "records are of no known form, and are left out",
    "copy the files again, as binary",
);
const MISSING_SLICE: ProblemKind = ProblemKind::grave(
    "missing_slice",
    "slices of a log are missing, and their records with them",
    "copy all slices of the job",
);

/// The folders that may hold a job's logs, in the order in which they are searched.
pub(super) fn folders(job: &Path) -> [PathBuf; 2] {
    [job.into(), job.join("data")]
}

/// The slices of one log, read as one sequence of bytes.
#[derive(Debug)]
pub(super) struct Slices {
    slices: Vec<Slice>,
}

#[derive(Debug)]
struct Slice {
    path: PathBuf,
    number: Option<u64>,
    /// Its part of the whole log.
    range: Range<u64>,
}

/// Splits a file's name into the name of its log and the number of its slice.
fn split(name: &str) -> (&str, Option<u64>) {
    match name.rsplit_once("slice_") {
        Some((stem, number)) => (stem.trim_end_matches('.'), number.parse().ok()),
        None => (name, None),
    }
}

/// The device that a slice's name gives.
pub(super) fn device_of(name: &str) -> Option<u32> {
    split(name).0.rsplit('.').next()?.parse().ok()
}

/// Whether a file of this name is part of the log that `marker` names.
pub(super) fn has_marker(name: &str, marker: &str) -> bool {
    name.contains(marker)
        && !name.starts_with('.')
        && ![".done", ".join", ".zip"].iter().any(|ending| name.ends_with(ending))
}

/// The devices that have a file with one of the `markers`.
pub(super) fn devices(job: &Path, markers: &[&str]) -> Result<BTreeSet<Option<u32>>, Error> {
    let mut devices = BTreeSet::new();
    for folder in folders(job) {
        let files = files::list(&folder)?.files;
        let names = files.iter().map(|path| files::name(path));
        let logs = names.filter(|name| markers.iter().any(|marker| has_marker(name, marker)));
        devices.extend(logs.map(|name| device_of(&name)));
    }
    Ok(devices)
}

/// The chosen device, or else the only one that has files.
pub(super) fn choose_device(job: &Path, markers: &[&str], chosen: Option<u32>) -> Result<Option<u32>, Error> {
    let devices: Vec<_> = devices(job, markers)?.into_iter().flatten().collect();
    match chosen {
        None if devices.len() > 1 => Err(Error::SeveralDevices { path: job.into(), devices }),
        _ => Ok(chosen.or(devices.first().copied())),
    }
}

impl Slices {
    /// A device's logs, from the first folder and marker that have any bytes.
    pub(super) fn find_all(job: &Path, markers: &[&str], device: Option<u32>) -> Result<Vec<Self>, Error> {
        for folder in folders(job) {
            let files = files::list(&folder)?.files;
            for marker in markers {
                let mut logs: BTreeMap<String, Vec<_>> = BTreeMap::new();
                for path in &files {
                    let name = files::name(path);
                    if has_marker(&name, marker) && device_of(&name).is_none_or(|own| Some(own) == device) {
                        let (stem, number) = split(&name);
                        logs.entry(stem.into()).or_default().push((number, path.clone()));
                    }
                }
                let mut logs: Vec<_> = logs.into_values().map(Self::join).collect::<Result<_, _>>()?;
                logs.retain(|log| log.len() > 0);
                if !logs.is_empty() {
                    return Ok(logs);
                }
            }
        }
        Ok(Vec::new())
    }

    /// The same, for a kind of log that a device has one of.
    pub(super) fn find(job: &Path, markers: &[&str], device: Option<u32>) -> Result<Option<Self>, Error> {
        let mut logs = Self::find_all(job, markers, device)?;
        match &logs[..] {
            [first, second, ..] => Err(unplaced(second.path(), first.path())),
            _ => Ok(logs.pop()),
        }
    }

    fn join(mut numbered: Vec<(Option<u64>, PathBuf)>) -> Result<Self, Error> {
        numbered.sort();
        if let Some(pair) = numbered.windows(2).find(|pair| pair[0].0.is_none() || pair[0].0 == pair[1].0) {
            return Err(unplaced(&pair[0].1, &pair[1].1));
        }
        let mut end = 0;
        let measure = |(number, path): (Option<u64>, PathBuf)| {
            let start = end;
            end += path.metadata().map_err(Error::io(&path))?.len();
            Ok(Slice { path, number, range: start..end })
        };
        Ok(Self { slices: numbered.into_iter().map(measure).collect::<Result<_, Error>>()? })
    }

    /// The first slice.
    pub(super) fn path(&self) -> &Path {
        &self.slices[0].path
    }

    pub(super) fn len(&self) -> u64 {
        self.slices.last().map_or(0, |slice| slice.range.end)
    }

    pub(super) fn is_binary(&self) -> Result<bool, Error> {
        Ok(self.read(0..MAGIC.len() as u64)? == MAGIC)
    }

    pub(super) fn report_gaps(&self, problems: &mut Problems) {
        let mut expected = 0;
        for slice in &self.slices {
            let number = slice.number.unwrap_or(0);
            if number != expected {
                problems.add(MISSING_SLICE, || format!("before {}", slice.path.display()));
            }
            expected = number.saturating_add(1);
        }
    }

    /// The bytes in `range`, or as many of them as the log has.
    pub(super) fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(range.end.min(self.len()).saturating_sub(range.start) as usize);
        let first = self.slices.partition_point(|slice| slice.range.end <= range.start);
        for slice in self.slices[first..].iter().take_while(|slice| slice.range.start < range.end) {
            let start = range.start.max(slice.range.start);
            let length = range.end.min(slice.range.end) - start;
            let mut read = || {
                let mut file = File::open(&slice.path)?;
                file.seek(SeekFrom::Start(start - slice.range.start))?;
                file.take(length).read_to_end(&mut bytes)
            };
            if read().map_err(Error::io(&slice.path))? as u64 != length {
                return Err(Error::malformed(&slice.path, "became shorter while it was read"));
            }
        }
        Ok(bytes)
    }

    /// Visits each record of `N` bytes. One that `visit` gives false for is reported as bad.
    pub(super) fn each_record<const N: usize>(
        &self,
        problems: &mut Problems,
        mut visit: impl FnMut(&[u8; N]) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        self.report_gaps(problems);
        let (size, mut index) = (N as u64, 0);
        while index * size < self.len() {
            let bytes = self.read(index * size..(index + RECORDS_AT_ONCE) * size)?;
            let (records, rest) = bytes.as_chunks();
            for record in records {
                if !visit(record)? {
                    problems.add(BAD_RECORD, || self.place(index, index * size));
                }
                index += 1;
            }
            if !rest.is_empty() {
                problems.add(CUT_RECORD, || self.place(index, index * size));
                break;
            }
        }
        Ok(())
    }

    /// Visits each line that is not blank. `visit` gives `None` for one that is not of the `form`.
    pub(super) fn each_line(
        &self,
        form: &str,
        problems: &mut Problems,
        mut visit: impl FnMut(&str) -> Option<()>,
    ) -> Result<(), Error> {
        self.report_gaps(problems);
        if self.len() > files::MAX_WHOLE_FILE {
            return Err(Error::malformed(
                self.path(),
                "the log is larger than 1 GiB, the limit for its kind",
            ));
        }
        let (bytes, mut offset) = (self.read(0..self.len())?, 0);
        for (index, line) in (0..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
            let text = proftool_input::text(line);
            let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
            if !text.is_empty() && visit(text).is_none() {
                if line.ends_with(b"\n") {
                    return Err(self.error(index, offset, format_args!("expected `{form}`")));
                }
                problems.add(CUT_RECORD, || self.place(index, offset));
            }
            offset += line.len() as u64;
        }
        Ok(())
    }

    /// Names the record that has `index` records and `offset` bytes of the log before it.
    pub(super) fn place(&self, index: u64, offset: u64) -> String {
        let (path, position) = self.locate(index, offset);
        format!("{}: {position}", path.display())
    }

    pub(super) fn error(&self, index: u64, offset: u64, reason: impl Display) -> Error {
        let (path, position) = self.locate(index, offset);
        Error::malformed(path, format_args!("{position}: {reason}"))
    }

    fn locate(&self, index: u64, offset: u64) -> (&Path, String) {
        let slice = &self.slices[self.slices.partition_point(|slice| slice.range.start <= offset) - 1];
        (&slice.path, format!("record {} (byte {})", index + 1, offset - slice.range.start))
    }
}

fn unplaced(path: &Path, other: &Path) -> Error {
    let other = files::name(other);
    let reason = format!("cannot be put in order with {other}: the slices of a log differ only in the N of");
    Error::malformed(path, reason + " `slice_N`; rename one, or move it away")
}
