use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Frame, UserRule};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Quotes the source lines of frames, reading each file once. Only regular files of at most 16 MiB
/// are read.
#[derive(Debug, Default)]
pub struct SourceLines {
    folders: Vec<PathBuf>,
    /// The text of each file that was asked for, and where its lines start.
    files: HashMap<String, Option<(String, Vec<usize>)>>,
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
        if !self.files.contains_key(frame.file()) {
            let text = self.candidates(frame).find_map(|path| read_text(&path));
            let indexed = text.map(|text| {
                let starts =
                    [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
                (text, starts)
            });
            self.files.insert(frame.file().into(), indexed);
        }
        let (text, starts) = self.files.get(frame.file())?.as_ref()?;
        let start = *starts.get(frame.line().checked_sub(1)? as usize)?;
        let line = text[start..].lines().next()?.trim_start_matches('\u{feff}').trim();
        (!line.is_empty()).then_some(line)
    }

    fn candidates(&self, frame: &Frame) -> impl Iterator<Item = PathBuf> {
        let is_name = |part: &&str| *part != ".." && !part.ends_with(':');
        let parts: Vec<_> = frame.file().rsplit(['/', '\\']).take(64).take_while(is_name).collect();
        // A framework's `model.py` must not be taken for the user's.
        let shortest = if UserRule::new().is_user(frame) { 1 } else { 3 };
        let endings =
            (shortest..=parts.len()).rev().map(move |len| parts[..len].iter().rev().collect::<PathBuf>());
        let moved = endings.flat_map(|ending| self.folders.iter().map(move |folder| folder.join(&ending)));
        moved.chain([frame.file().into()])
    }
}

fn read_text(path: &Path) -> Option<String> {
    // Checked before opening, which would wait for ever on a named pipe.
    let len = fs::metadata(path).ok().filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?.len();
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(len).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
