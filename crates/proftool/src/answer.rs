use std::io::{self, Write};

use serde::Serialize;

use crate::Error;

/// The result of a question, with its wording. It serializes as the JSON of the command of that name.
///
/// Only this crate implements it, and it may gain methods.
pub trait Answer: Serialize + Send + Sync {
    /// Writes it for people, as wide as `COLUMNS` or the terminal allows.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// Writes its main table, or that which [`Options::by`](crate::Options::by) chose, for spreadsheets.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()>;

    /// What was wrong with the input, in a line for each problem. Show them with the result.
    fn warnings(&self) -> Vec<String>;

    /// The verdict of a question that judges; the others always pass. It is an error where nothing wrong was
    /// found but too little could be read to say so. The command exits with 0, 1 or 2 for these.
    fn passes(&self) -> Result<bool, Error> {
        Ok(true)
    }

    /// What [`write_text`](Self::write_text) writes.
    fn text(&self) -> String {
        let mut bytes = Vec::new();
        self.write_text(&mut bytes).expect("writing to memory cannot fail");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
