//! Reads the files that have no timestamps: definitions, markers and thumbnails.

use std::iter;

use super::stream::{Frame, Stream};
use crate::Result;
use crate::record::Record;

impl Stream {
    /// The next record, and where its undecoded fields are.
    pub(crate) fn next_record<R: Record>(&mut self) -> Result<Option<(R, Frame)>> {
        if self.next_kind()?.is_none() {
            return Ok(None);
        }
        let frame = self.frame(|_| false)?;
        let mut input = self.decoder(frame);
        let record = R::decode(frame.kind, &mut input);
        input.finish().map_err(|fault| self.bad_record(frame, fault))?;
        Ok(Some((record, frame)))
    }

    pub(crate) fn into_records<R: Record>(mut self) -> impl Iterator<Item = Result<R>> {
        iter::from_fn(move || self.next_record().map(|next| next.map(|(record, _)| record)).transpose())
    }
}
