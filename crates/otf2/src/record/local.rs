//! Local definitions: the records that change how one location's events read.

use crate::{IdMap, MappingType};

records! {
    /// A local definition. The copies of global definitions that some producers put in the same
    /// file take no part in reading events, and appear as `Unknown`.
    enum LocalDefinition;

    /// Translates the ids of one kind in a location's events to global ids.
    5 MappingTable { mapping_type: MappingType, map: IdMap } => "MAPPING_TABLE" ["Type": mapping_type, "": map];
    /// The ticks to add to the location's clock at `time`. Readers interpolate between these.
    6 ClockOffset { time: u64 as Time, offset: i64, standard_deviation: f64 } => "CLOCK_OFFSET"
        ["Time": Timestamp(time), "Offset": format!("{offset:+}"), "StdDev": standard_deviation];
}
