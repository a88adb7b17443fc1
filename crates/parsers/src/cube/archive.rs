//! The members of a tar file. Checksums are ignored, as some versions of Score-P write wrong ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use std::path::Path;

const BLOCK: u64 = 512;
const NAME: Range<usize> = 0..100;
const SIZE: Range<usize> = 124..136;
const TYPE: usize = 156;
const MAGIC: Range<usize> = 257..262;
/// The type of a member that describes the next one. Cube writes it to give a size above 8 GiB.
const EXTENDED_HEADER: u8 = b'x';

pub(super) struct Archive {
    file: File,
    /// Those that are whole.
    members: BTreeMap<String, Range<u64>>,
    /// Where the list of members broke off, if it did.
    pub(super) broken_at: Option<u64>,
}

/// The name of the first member, if the file is a tar file.
pub(super) fn first_member(path: &Path) -> Option<String> {
    let mut header = [0; BLOCK as usize];
    proftool_input::file(path).ok()?.read_exact(&mut header).ok()?;
    (&header[MAGIC] == b"ustar").then(|| name(&header))
}

impl Archive {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = proftool_input::file(path)?;
        let length = file.metadata()?.len();
        let mut archive = Self { file, members: BTreeMap::new(), broken_at: None };
        let (mut position, mut stated_size) = (0, None);
        while position < length {
            let mut header = Vec::new();
            archive.read(position..position + BLOCK)?.read_to_end(&mut header)?;
            if header.iter().all(|&byte| byte == 0) {
                break;
            }
            let size = header.get(SIZE).and_then(|field| stated_size.take().or_else(|| octal(field)));
            let end = size.and_then(|size| (position + BLOCK).checked_add(size));
            let Some(end) = end.filter(|&end| end <= length) else {
                archive.broken_at = Some(position);
                break;
            };
            if header[TYPE] == EXTENDED_HEADER {
                let text = io::read_to_string(archive.read(position + BLOCK..end)?.take(BLOCK))?;
                stated_size = text.lines().find_map(|line| line.split_once(" size=")?.1.parse().ok());
            } else {
                archive.members.insert(name(&header), position + BLOCK..end);
            }
            position = end.next_multiple_of(BLOCK);
        }
        Ok(archive)
    }

    pub(super) fn member(&self, name: &str) -> io::Result<Option<Take<BufReader<&File>>>> {
        self.members.get(name).map(|bytes| self.read(bytes.clone())).transpose()
    }

    fn read(&self, bytes: Range<u64>) -> io::Result<Take<BufReader<&File>>> {
        (&self.file).seek(SeekFrom::Start(bytes.start))?;
        Ok(BufReader::new(&self.file).take(bytes.end - bytes.start))
    }
}

fn name(header: &[u8]) -> String {
    let name = header[NAME].split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim_start_matches("./").to_owned()
}

fn octal(field: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(field).ok()?.trim_matches(['\0', ' ']), 8).ok()
}
