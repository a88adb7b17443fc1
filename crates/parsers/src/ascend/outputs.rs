//! Writing tables whole, and over nothing but earlier tables.
//!
//! Other tools read these files, so they equal MindSpore's and MindInsight's byte for byte: in layout,
//! in Python's spelling of numbers and JSON, and in the order in which floats are added.

use std::io;
use std::path::{Path, PathBuf};

use proftool_staging::{FileSet, Inputs, Role};

use super::Error;

/// Whose tables to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// MindInsight 0.5: the AI CPU table is aligned, and the step trace does not name operators.
    MindInsight,
    /// MindSpore 1.x and 2.0: the AI CPU table is separated by spaces, and has execution times.
    MindSpore,
}

/// What a table is written to.
pub(super) type Out = proftool_staging::StagedFile;

/// Tables of one folder, which are written out of sight and appear when all are complete.
pub(super) struct Outputs(FileSet);

impl Outputs {
    /// Refuses a `place`, which is a table or their folder, among the `inputs`.
    pub(super) fn new<'a>(place: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self, Error> {
        let inputs = Inputs::new(inputs);
        inputs.check(place, Role::Data)?;
        Ok(Self(FileSet::new(inputs, |old, new| Kind::of(old) == Kind::of(new))))
    }

    pub(super) fn add(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Out) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.add_while_reading(path, |out| write(out).map_err(Error::io(path)))
    }

    /// For a writer that has errors of its own.
    pub(super) fn add_while_reading<T>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Out) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.0.add(path, write)
    }

    pub(super) fn commit(self) -> Result<Vec<PathBuf>, Error> {
        Ok(self.0.publish()?)
    }
}

/// What tells one table from other files. They must equal MindSpore's, so they can carry no mark of ours.
#[derive(PartialEq)]
enum Kind {
    /// An object in Python's spelling, by its first key. That of a task map is `STREAM_TASK`, so the numbers
    /// are left out.
    Json {
        first_key: String,
    },
    Number,
    /// The first titles are the same in all layouts.
    Titled {
        first_titles: Vec<String>,
    },
}

impl Kind {
    fn of(head: &[u8]) -> Self {
        let head = String::from_utf8_lossy(head);
        if let Some(object) = head.strip_prefix('{') {
            let key = object.split(": ").next().unwrap_or_default();
            return Self::Json { first_key: key.chars().filter(|c| c.is_alphabetic()).collect() };
        }
        if head.parse::<f64>().is_ok() {
            return Self::Number;
        }
        let titles = head.split([',', ' ', '\r', '\n']).filter(|title| !title.is_empty());
        Self::Titled { first_titles: titles.take(2).map(Into::into).collect() }
    }
}
