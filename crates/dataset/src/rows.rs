//! The rows of each table, as version 1 stores them. `docs/dataset.md` says what each column means.
//!
//! The rows of one location, in all tables of events together, have the ids 0, 1, 2 and so on in the
//! order in which they happened.

use crate::Text;
use crate::column::{Cell, Column, ColumnType, Row};

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident in $table:literal { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[allow(missing_docs, reason = "the manual describes the columns")]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl Row for $name {
            const TABLE: &str = $table;
            const COLUMNS: &[ColumnType] =
                &[$((stringify!($field), <$type>::SQL_TYPE, <$type>::IS_NULLABLE)),*];

            #[inline]
            fn put(self, columns: &mut [Column]) {
                if let [$($field),*] = columns {
                    $(self.$field.put($field);)*
                }
            }

            #[inline]
            fn take(columns: &mut [Column]) -> Option<Self> {
                let [$($field),*] = columns else { return None };
                Some(Self { $($field: Cell::take($field)?),* })
            }
        }
    )*};
}

/// Rows that start with who, in what order, in which call, and when.
macro_rules! events {
    ($($(#[$doc:meta])* $name:ident in $table:literal { $($fields:tt)* })*) => {
        rows! {$(
            $(#[$doc])*
            $name in $table {
                rank: Option<u32>, location: u64, id: u64, span: Option<u64>, time_ns: i64, $($fields)*
            }
        )*}
    };
}

/// The table of the [`Span`]s of derived locations, whose time other spans already count.
pub const DERIVED_SPANS: &str = "derived_spans";

rows! {
    /// One call.
    Span in "spans" {
        rank: Option<u32>, location: u64, id: u64, name: Text, start_ns: i64, duration_ns: u64,
        exclusive_ns: u64, depth: u32, parent: Option<u64>, is_recursive: bool,
    }
}

events! {
    /// One end of a point-to-point message.
    Message in "messages" {
        direction: Text, peer: Option<u32>, communicator: u32, tag: u32, bytes: u64, request: Option<u64>,
    }
    /// A stage of a non-blocking operation.
    Request in "requests" { stage: Text, request: u64 }
    /// One member's part in a collective.
    Collective in "collectives" {
        kind: Text, group_id: u64, root: Option<u32>, bytes: u64, instance_key: Option<u64>,
        request: Option<u64>, arrival_ns: i64,
    }
    /// One reading of a counter.
    Reading in "counters" { counter: u64, name: Text, value: f64 }
    /// One end of an arrow within a rank.
    Link in "links" { role: Text, link: u64 }
    /// Something that took no time.
    Instant in "instants" { name: Text }
    /// An argument of a call or an instant.
    Attribute in "attributes" {
        owner: Option<u64>, name: Text, integer_value: Option<i64>, float_value: Option<f64>,
        text_value: Option<Text>,
    }
}

rows! {
    /// A thread, stream or source of readings.
    Location in "locations" {
        rank: Option<u32>, location: u64, name: Text, kind: Text, input_id: Option<u64>, records: u64,
        start_ns: Option<i64>, end_ns: Option<i64>,
    }
    /// What the name of a span or instant stands for.
    Region in "regions" { name: Text, kind: Text, file: Option<Text>, line: Option<u32> }
    /// What a counter measures.
    Counter in "counter_definitions" {
        counter: u64, name: Text, unit: Text, kind: Text, is_synchronous: bool,
    }
    /// A communicator, process group or team of threads.
    Group in "groups" { group_id: u64, name: Text, is_team: bool }
    /// One member of a group.
    GroupMember in "group_members" { group_id: u64, member: u32, rank: u32 }
    /// One iteration of a training loop.
    Step in "steps" { rank: Option<u32>, step: u64, start_ns: i64, end_ns: i64 }
    /// The pipeline stage of a rank.
    Stage in "stages" { rank: u32, stage: u32 }
    /// Traffic between two ranks that the input sums up.
    Transfer in "transfers" {
        from_rank: u32, to_rank: u32, transport: Text, step: Option<u64>, messages: u64, bytes: u64,
        time_ns: u64,
    }
    /// A vendor's breakdown of a rank's device time.
    ReportedTimes in "reported_times" {
        rank: u32, step: Option<u64>, compute_ns: u64, communication_ns: u64, overlap_ns: u64, idle_ns: u64,
    }
    /// A shard whose files are all in place.
    Shard in "shards" { shard: u32, shards: u32, version: u32 }
}

const fn table<R: Row>() -> (&'static str, &'static [ColumnType]) {
    (R::TABLE, R::COLUMNS)
}

/// Every table, with its columns.
pub const TABLES: &[(&str, &[ColumnType])] = &[
    table::<Span>(),
    (DERIVED_SPANS, Span::COLUMNS),
    table::<Message>(),
    table::<Request>(),
    table::<Collective>(),
    table::<Reading>(),
    table::<Link>(),
    table::<Instant>(),
    table::<Attribute>(),
    table::<Location>(),
    table::<Region>(),
    table::<Counter>(),
    table::<Group>(),
    table::<GroupMember>(),
    table::<Step>(),
    table::<Stage>(),
    table::<Transfer>(),
    table::<ReportedTimes>(),
    table::<Shard>(),
];

/// The words of the columns that name one of a few cases.
pub mod words {
    /// `direction` of a message.
    pub const DIRECTIONS: [&str; 2] = ["send", "receive"];
    /// `stage` of a request.
    pub const STAGES: [&str; 4] = ["receive_posted", "collective_posted", "send_completed", "cancelled"];
    /// `role` of a link.
    pub const ROLES: [&str; 4] = ["launch", "execution", "flow_start", "flow_end"];
    /// `kind` of a counter.
    pub const COUNTER_KINDS: [&str; 3] = ["total", "increment", "level"];

    /// Where `word` is in one of these lists.
    #[inline]
    pub fn position(words: &[&str], word: &crate::Text) -> Option<usize> {
        words.iter().position(|known| known.as_bytes() == word.as_bytes())
    }
}
