//! What can be wrong with a Chrome trace.

use crate::problems::kinds;

kinds! {
    BYTE_ORDER_MARK = minor("byte_order_mark", "files start with a byte order mark, which was skipped", "");
    UNCLOSED_ARRAY = minor(
        "unclosed_array",
        "arrays of events have no closing bracket, and were read to the end of the file",
        "if the job was killed, expect its last events to be missing"
    );
    OVERSIZED_VALUE = grave("oversized_value", "events or strings take more than 64 MiB, and were skipped", "");
    IMPLAUSIBLE_COUNT = minor("implausible_count", "headers claim more ranks than any job has, and are not believed", "");
    EMPTY_EVENT = minor("empty_event", "events are empty objects, as TensorFlow ends a trace, and were skipped", "");
    MALFORMED_EVENT = grave(
        "malformed_event",
        "events are beyond repair, or lack a phase or a time, and were skipped",
        "look at the file at that byte, and report it to the makers of the tracer"
    );
    MALFORMED_VALUE = minor("malformed_value", "values are not JSON, and what is around them was kept", "");
    BARE_WORD = minor("bare_word", "values are a bare inf, NaN or N/A, and their events were kept", "");
    UNESCAPED_QUOTE = minor("unescaped_quote", "strings hold unescaped quotes, which were taken as text", "");
    SINGLE_BACKSLASH = minor("single_backslash", "strings hold single backslashes, which were taken as text", "");
    CONTROL_CHARACTER = minor(
        "control_character",
        "names hold raw line breaks or control characters, which were taken as text",
        ""
    );
    INVALID_UTF8 = minor("invalid_utf8", "names are not UTF-8, and their bad bytes were replaced", "");
    MISSING_DURATION = minor(
        "missing_duration",
        "spans have no duration or a negative one, as when they never ended, and count as taking no time",
        ""
    );
    UNUSED_EVENT = minor(
        "unused_event",
        "events are samples, objects or of a phase that this version does not know, and are only counted",
        ""
    );
    EVENTS_AT_TIME_ZERO = grave(
        "events_at_time_zero",
        "events are at time 0, far from all others, and are left out as having lost their time",
        "record again with another version of the profiler"
    );
}
