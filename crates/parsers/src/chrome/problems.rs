//! What can be wrong with a Chrome trace.

use crate::problems::kinds;

kinds! {
    BYTE_ORDER_MARK = minor("byte_order_mark", "files start with a byte order mark, which was skipped", "");
    UNCLOSED_ARRAY = note("unclosed_array", "arrays of events have no closing bracket, as the format allows");
    OVERSIZED_VALUE = grave("oversized_value", "events or strings take more than 64 MiB, and were skipped", "");
    IMPLAUSIBLE_COUNT = minor("implausible_count", "headers claim more ranks than any job has, and are not believed", "");
    EMPTY_EVENT = note("empty_event", "events are empty objects, as TensorFlow and JAX end a trace");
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
    LOST_KERNELS = grave(
        "lost_kernels",
        "launches have no kernel in the trace, so the device did more, and was idle for less, than the figures say",
        "record fewer steps, or with larger buffers, and check that no other tool is tracing the device"
    );
    FEW_LOST_KERNELS = note("few_lost_kernels", "a few launches have no kernel in the trace");
    NOT_A_RANK = note(
        "not_a_rank",
        "files beside those of the ranks are of other processes, such as a server's front end, and count for no rank"
    );
    SECOND_COPY = note("second_copy", "files repeat the capture beside them, as JAX writes it twice, and are left out");
    TOTALS_LEFT_OUT = note("totals_left_out", "spans are a compiler's sums of other spans, and are left out");
}
