//! The definitions that neither Chrome JSON nor OTF2 has a place for.

use std::collections::BTreeMap;

use proftool_trace::{Definitions, Group, ReportedTimes, Selection, Step, Transfer};
use serde::{Deserialize, Serialize};

use crate::MAX_NS;

/// Declares the stored form of a struct of the trace model, which has these of its fields.
macro_rules! stored_forms {
    ($($name:ident of $model:ty = $blank:expr => { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize)]
        struct $name {
            $($field: $type),*
        }

        impl $name {
            fn new(model: &$model) -> Self {
                Self { $($field: model.$field.clone()),* }
            }

            fn restore(&self) -> $model {
                let mut model = $blank;
                $(model.$field.clone_from(&self.$field);)*
                model
            }
        }
    )*};
}

stored_forms! {
    StoredGroup of Group = Group::new("", Vec::new()) => { name: String, ranks: Vec<u32>, is_team: bool }
    StoredTransfer of Transfer = Transfer::default() => {
        from: u32, to: u32, transport: String, step: Option<u64>, messages: u64, bytes: u64, time_ns: u64
    }
    StoredTimes of ReportedTimes = ReportedTimes::default() => {
        rank: u32, step: Option<u64>, compute_ns: u64, communication_ns: u64, overlap_ns: u64, idle_ns: u64
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredStep {
    number: u64,
    rank: Option<u32>,
    start_ns: i64,
    end_ns: i64,
}

/// What holds for a whole export, in any format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Annex {
    /// As in [`Definitions`].
    pub has_peer_ranks: bool,
    groups: Vec<StoredGroup>,
    steps: Vec<StoredStep>,
    stages: BTreeMap<u32, u32>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    nodes: BTreeMap<u32, String>,
    transfers: Vec<StoredTransfer>,
    reported_times: Vec<StoredTimes>,
}

impl Annex {
    /// The annex of the selected part of a trace. Adding `shift_ns` to a time puts it on the export's clock.
    pub fn new(definitions: &Definitions, selection: &Selection, shift_ns: i64) -> Self {
        let steps = definitions.steps.iter().filter(|step| selection.includes_step(step));
        let steps = steps.map(|step| StoredStep {
            number: step.number,
            rank: step.rank,
            start_ns: step.span.start().saturating_add(shift_ns),
            end_ns: step.span.end().saturating_add(shift_ns),
        });
        let transfers = definitions.transfers.iter().filter(|row| selection.includes(row.from, row.step));
        let times = definitions.reported_times.iter().filter(|row| selection.includes(row.rank, row.step));
        Self {
            has_peer_ranks: definitions.has_peer_ranks,
            groups: definitions.groups().iter().map(StoredGroup::new).collect(),
            steps: steps.collect(),
            stages: definitions.stages.clone(),
            nodes: definitions.nodes.clone(),
            transfers: transfers.map(StoredTransfer::new).collect(),
            reported_times: times.map(StoredTimes::new).collect(),
        }
    }

    /// The groups. An export's events refer to one by its position here.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.groups.iter().map(StoredGroup::restore)
    }

    /// The steps, with `shift_ns` added to their times.
    pub fn steps(&self, shift_ns: i64) -> impl Iterator<Item = Step> {
        let shifted = move |time: i64| time.saturating_add(shift_ns).clamp(-MAX_NS, MAX_NS);
        self.steps.iter().map(move |&StoredStep { number, rank, start_ns, end_ns }| Step {
            number,
            rank,
            span: shifted(start_ns)..=shifted(end_ns.max(start_ns)),
        })
    }

    /// Whether there are figures without timestamps, which make a trace even if it has no events.
    pub fn has_tables(&self) -> bool {
        !self.transfers.is_empty() || !self.reported_times.is_empty()
    }

    /// Adds the stages, the hosts, and the figures without timestamps.
    pub fn add_tables_to(&self, definitions: &mut Definitions) {
        definitions.stages.extend(&self.stages);
        definitions.nodes.extend(self.nodes.clone());
        definitions.transfers.extend(self.transfers.iter().map(StoredTransfer::restore));
        definitions.reported_times.extend(self.reported_times.iter().map(StoredTimes::restore));
    }
}
