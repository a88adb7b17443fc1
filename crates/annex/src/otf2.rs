//! The annex in an OTF2 archive. It is in properties, parameters and attributes, which any tool can list.

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::Link;
use serde::{Deserialize, Serialize};

use crate::{Annex, StoredProblem};

/// The name of the properties of the system tree whose values, joined in order, are an [`ArchiveAnnex`] as JSON.
pub const ANNEX: &str = "proftool::annex";

/// The string parameter that stands for a collective which MPI does not have. Its value is the kind's
/// name, and the other fields are its attributes.
pub const COLLECTIVE: &str = "proftool::collective";

/// The attribute for a collective's position in [`Annex::groups`].
pub const GROUP: &str = "proftool::group";
/// The attribute for a collective's root, as a world rank.
pub const ROOT: &str = "proftool::root";
/// The attribute for a collective's size.
pub const BYTES: &str = "proftool::bytes";
/// The attribute for a collective's request.
pub const REQUEST: &str = "proftool::request";
/// The attribute for a collective's key. The records of MPI's collectives can have it too.
pub const KEY: &str = "proftool::key";

/// Makes one kind of link from its id.
pub type MakeLink = fn(u64) -> Link;

/// The unsigned parameters that stand for the ends of launches and flows. The value is the link's id.
pub const LINKS: [(&str, MakeLink); 4] = [
    ("proftool::launch", Link::Launch),
    ("proftool::execution", Link::Execution),
    ("proftool::flow_start", Link::FlowStart),
    ("proftool::flow_end", Link::FlowEnd),
];

/// What holds for the whole archive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArchiveAnnex {
    /// What other formats have too. Its times are ticks.
    pub trace: Annex,
    /// The problems that the conversion met.
    pub problems: Vec<StoredProblem>,
    /// For each communicator of collectives, its position in [`Annex::groups`].
    pub comm_groups: BTreeMap<u32, usize>,
    /// The derived locations, of which the archive has only the first and last time.
    pub derived: BTreeSet<u64>,
    /// The device of each stream that has one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub devices: BTreeMap<u64, u32>,
    /// The locations from this id on are not the input's. They only give untraced ranks their numbers.
    pub first_placeholder: u64,
}
