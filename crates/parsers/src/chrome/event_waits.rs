//! Kineto's `cuda_sync` records, which say what a synchronisation waited for.

use std::ops::Range;

use proftool_trace::EventWait;

use super::json::{leading_integer, members};

/// Nothing for a wait on the whole device, or on an event from before the capture, whose numbers are -1.
pub(super) fn read(name: &[u8], args: &[u8], time: Range<i64>) -> Option<EventWait> {
    let number = |wanted: &[u8]| {
        let (_, value) = members(args).find(|(key, _)| *key == wanted)?;
        leading_integer(value).filter(|_| !value.starts_with(b"-"))
    };
    let call = number(b"correlation")?;
    let event = || number(b"wait_on_stream").zip(number(b"wait_on_cuda_event_record_corr_id"));
    let (waiter, (stream, recorded_by)) = match name {
        b"Stream Wait Event" => (Some(number(b"stream")?), event()?),
        b"Event Sync" => (None, event()?),
        b"Stream Sync" => (None, (number(b"stream")?, call)),
        _ => return None,
    };
    Some(EventWait { waiter, call, time, stream, recorded_by })
}
