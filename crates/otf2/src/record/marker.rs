//! Markers: notes that a person or a tool attached to a trace.

use crate::{MarkerRef, MarkerScope, MarkerSeverity, Text};

records! {
    /// A record of the marker file.
    enum MarkerRecord;

    /// A kind of marker.
    5 MarkerDef { id: MarkerRef, group: Text, category: Text, severity: MarkerSeverity } => "MARKER_DEF" (id.0)
        ["Group": group, "Category": category, "Severity": severity];
    /// A note on a stretch of time. `scope` is an id of the kind `scope_kind`.
    6 Marker { time: u64, duration: u64, marker: MarkerRef, scope_kind: MarkerScope, scope: u64, text: Text }
        => "MARKER" (marker.0)
        ["Time": Timestamp(time), "Duration": duration, "Scope": scope_kind, "Scope Id": scope, "Text": text];
}
