//! The framing that event and snapshot files share: timestamps and attribute lists.

use super::Corrections;
use super::stream::{Frame, Stream};
use crate::codec::{Decoder, Field, Lists, TIMESTAMP_SIZE, tag};
use crate::{Attribute, Error, Result};

#[derive(Debug)]
pub(crate) struct Timeline {
    pub(crate) stream: Stream,
    /// The corrected time of the record at the current position.
    pub(crate) time: u64,
    pub(crate) corrections: Corrections,
    /// Reported before the first record.
    pub(crate) pending_error: Option<Error>,
    pub(crate) attributes: Vec<Attribute>,
    lists: Lists,
}

impl Timeline {
    pub(crate) fn new(stream: Stream) -> Self {
        Self {
            stream,
            time: 0,
            corrections: Corrections::default(),
            pending_error: None,
            attributes: Vec::new(),
            lists: Lists::default(),
        }
    }

    /// Moves to the next record, or its attribute list, and learns its time. False at the end.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result<bool> {
        if let Some(bytes) = self.stream.peek::<{ TIMESTAMP_SIZE + 1 }>() {
            if bytes[0] == tag::TIMESTAMP && bytes[TIMESTAMP_SIZE] > tag::TIMESTAMP {
                self.time = self.corrections.time(self.stream.order.read_u64(&bytes[1..]));
                self.stream.skip(TIMESTAMP_SIZE);
                return Ok(true);
            }
            if bytes[0] > tag::TIMESTAMP {
                return Ok(true);
            }
        }
        self.advance_with_checks()
    }

    #[cold]
    fn advance_with_checks(&mut self) -> Result<bool> {
        self.pending_error.take().map_or(Ok(()), Err)?;
        loop {
            match self.stream.next_kind()? {
                Some(tag::TIMESTAMP) => {
                    let order = self.stream.order;
                    self.time =
                        self.corrections.time(order.read_u64(&self.stream.require(TIMESTAMP_SIZE)?[1..]));
                    self.stream.skip(TIMESTAMP_SIZE);
                }
                kind => return Ok(kind.is_some()),
            }
        }
    }

    /// Takes the record that [`advance`](Self::advance) found, and its attribute list.
    #[inline(always)]
    pub(crate) fn frame(&mut self, is_bare: impl Fn(u8) -> bool) -> Result<Frame> {
        self.attributes.clear();
        while self.stream.peek() == Some(&[tag::ATTRIBUTE_LIST]) {
            self.read_attributes()?;
        }
        self.stream.events_due -= 1;
        self.stream.frame(is_bare)
    }

    #[inline(never)]
    fn read_attributes(&mut self) -> Result<()> {
        let frame = self.stream.frame(|_| false)?;
        let mut input = self.stream.decoder(frame);
        input.corrections = &self.corrections;
        let count = u32::decode(&mut input);
        input.list_into(count.into(), &mut self.attributes);
        input.finish().map_err(|fault| self.stream.bad_record(frame, fault))?;
        match self.advance()? {
            true => Ok(()),
            false => Err(self.stream.damaged("an attribute list with no event after it")),
        }
    }

    /// Decodes the record just framed, and gives it with its attributes.
    #[inline(always)]
    pub(crate) fn decode<'a, T>(
        &'a mut self,
        frame: Frame,
        decode: impl FnOnce(u8, &mut Decoder<'a>) -> T,
    ) -> Result<(T, &'a [Attribute])> {
        let mut input = self.stream.decoder(frame);
        input.corrections = &self.corrections;
        input.lists = Some(&mut self.lists);
        let record = decode(frame.kind, &mut input);
        match input.finish() {
            Ok(()) => Ok((record, &self.attributes)),
            Err(fault) => Err(self.stream.bad_record(frame, fault)),
        }
    }
}
