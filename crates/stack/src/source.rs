use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Frame, UserRule};

/// A frame can name any file, and a larger one is not source code.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// Each ending of a path costs a look at the disk, and no real path has more parts.
const MAX_PATH_PARTS: usize = 64;

/// Quotes the source lines of frames, reading each file once. Only regular files of at most 16 MiB
/// are read.
#[derive(Debug, Default)]
pub struct SourceLines {
    folders: Vec<PathBuf>,
    /// Where each file that was asked for is. Many names can lead to one.
    found: HashMap<String, Option<PathBuf>>,
    texts: HashMap<PathBuf, Text>,
}

#[derive(Debug)]
struct Text {
    /// With LF for every line end.
    content: String,
    line_starts: Vec<u32>,
}

impl SourceLines {
    /// Reads files at the paths that their frames give.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks in `folder` first, for traces from another machine. The longest ending of a frame's path
    /// that exists there is taken: `/job/net/model.py` may be `net/model.py` or `model.py`.
    #[must_use]
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// The frame's line without its indent, if the file is at hand and has text there.
    pub fn quote(&mut self, frame: &Frame) -> Option<&str> {
        if !self.found.contains_key(frame.file()) {
            let path = candidates(&self.folders, frame).find_map(|path| {
                let path = path.canonicalize().ok()?;
                if let Entry::Vacant(entry) = self.texts.entry(path.clone()) {
                    entry.insert(Text::read(&path)?);
                }
                Some(path)
            });
            self.found.insert(frame.file().into(), path);
        }
        let text = self.texts.get(self.found.get(frame.file())?.as_ref()?)?;
        let start = *text.line_starts.get(frame.line().checked_sub(1)? as usize)?;
        let line = text.content[start as usize..].lines().next()?.trim();
        (!line.is_empty()).then_some(line)
    }
}

/// Where a frame's file may be, likeliest first.
fn candidates(folders: &[PathBuf], frame: &Frame) -> impl Iterator<Item = PathBuf> {
    let is_name = |part: &&str| *part != ".." && !part.ends_with(':');
    let parts: Vec<_> = frame.file().rsplit(['/', '\\']).take(MAX_PATH_PARTS).take_while(is_name).collect();
    // A framework's `model.py` must not be taken for the user's.
    let shortest = if UserRule::new().is_user(frame) { 1 } else { 3 };
    let endings =
        (shortest..=parts.len()).rev().map(move |len| parts[..len].iter().rev().collect::<PathBuf>());
    let moved = endings.flat_map(|ending| folders.iter().map(move |folder| folder.join(&ending)));
    moved.chain([frame.file().into()])
}

impl Text {
    fn read(path: &Path) -> Option<Self> {
        // Checked before opening, which would wait for ever on a named pipe.
        let len =
            fs::metadata(path).ok().filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?.len();
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(len).read_to_end(&mut bytes).ok()?;
        let content = proftool_input::text(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let later_starts = content.match_indices('\n').map(|(end, _)| end as u32 + 1);
        Some(Self { line_starts: [0].into_iter().chain(later_starts).collect(), content })
    }
}
