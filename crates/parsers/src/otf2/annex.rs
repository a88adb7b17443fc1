//! Reads what `proftool convert` states in an archive beyond OTF2's own records.

use std::collections::BTreeSet;

use proftool_annex::otf2::{self as names, ArchiveAnnex, MakeLink};
use proftool_annex::{DAMAGED_INPUT, LOSSY_CONVERSION, RANKS_LEFT_OUT, named};
use proftool_otf2::{self as otf2, AttributeRef, Definition, ParameterRef, StringRef, def};
use proftool_trace::{
    Collective, CollectiveKind, Definitions, GroupId, Link, LocationKind, Problems, RegionKind,
};
use rustc_hash::FxHashMap;

/// The format that an archive was made from, if `proftool convert` built it from the trace model.
fn source_format(creator: Option<&str>) -> Option<&str> {
    Some(creator?.strip_prefix("proftool ")?.split_once(" from ")?.1)
}

/// The annex of the archive, if it has one.
pub(super) fn read(records: &otf2::Definitions) -> Option<serde_json::Result<ArchiveAnnex>> {
    let pieces = records.all().iter().filter_map(|definition| match *definition {
        Definition::SystemTreeNodeProperty(def::SystemTreeNodeProperty {
            name,
            value: otf2::Value::String(piece),
            ..
        }) if records.string(name).as_deref() == Some(names::ANNEX) => records.string(piece),
        _ => None,
    });
    Some(String::from_iter(pieces)).filter(|text| !text.is_empty()).map(|text| serde_json::from_str(&text))
}

/// Reports what an export without an annex, as release 0.1.0 wrote them, shows signs of having lost.
pub(super) fn report_losses(definitions: &mut Definitions) {
    let Some(format) = source_format(definitions.creator.as_deref()) else { return };
    let of_kind = |kind| definitions.locations().iter().filter(move |location| location.kind == kind);
    let regions = |kind| definitions.regions().iter().filter(move |region| region.kind == kind);
    let mut ranks = BTreeSet::new();
    let has_teams = of_kind(LocationKind::Thread).any(|thread| !ranks.insert(thread.rank));
    let has_streams = of_kind(LocationKind::Stream).next().is_some();
    let is_beyond_mpi = regions(RegionKind::Communication).any(|region| !region.name.starts_with("MPI_"));

    // OTF2 has no launches or steps to lose, and only OTF2 has barriers between threads. A dataset has either.
    let lost = if format != "otf2" && (has_streams || is_beyond_mpi) {
        "launches, steps, stages and what matches collectives"
    } else if matches!(format, "otf2" | "parquet") && has_teams && regions(RegionKind::Wait).next().is_some()
    {
        "the barriers between threads"
    } else {
        return;
    };
    definitions
        .problems
        .add(LOSSY_CONVERSION, || format!("proftool 0.1.0 wrote this archive without {lost}"));
}

/// Reports what a copy, record by record, says that it lacks.
pub(super) fn report_copy_losses(archive: &otf2::Archive, problems: &mut Problems) {
    let losses = archive.copy_losses();
    for (kind, is_lost) in [(RANKS_LEFT_OUT, losses.ranks), (DAMAGED_INPUT, losses.damaged_parts)] {
        if is_lost {
            problems.add(kind, || format!("when {} was copied", archive.path().display()));
        }
    }
}

/// The ids that an archive has given to the parameters and attributes of the annex.
#[derive(Default)]
pub(super) struct AnnexIds {
    links: FxHashMap<ParameterRef, MakeLink>,
    collective: Option<ParameterRef>,
    attributes: FxHashMap<AttributeRef, &'static str>,
    /// What the groups of the annex have become.
    groups: Vec<GroupId>,
}

impl AnnexIds {
    pub(super) fn new(records: &otf2::Definitions, groups: Vec<GroupId>) -> Self {
        let mut annex = Self { groups, ..Self::default() };
        let is = |name: StringRef, text: &str| records.string(name).as_deref() == Some(text);
        for definition in records.all() {
            match *definition {
                Definition::Parameter(def::Parameter { id, name, .. }) if is(name, names::COLLECTIVE) => {
                    annex.collective = Some(id);
                }
                Definition::Parameter(def::Parameter { id, name, .. }) => {
                    let link = names::LINKS.into_iter().find(|(text, _)| is(name, text));
                    annex.links.extend(link.map(|(_, make)| (id, make)));
                }
                Definition::Attribute(def::Attribute { id, name, .. }) => {
                    let known = [names::GROUP, names::ROOT, names::BYTES, names::KEY, names::REQUEST];
                    annex
                        .attributes
                        .extend(known.into_iter().find(|text| is(name, text)).map(|text| (id, text)));
                }
                _ => {}
            }
        }
        annex
    }

    /// The link that a parameter stands for, if any.
    pub(super) fn link(&self, parameter: ParameterRef, value: u64) -> Option<Link> {
        self.links.get(&parameter).map(|make| make(value))
    }

    pub(super) fn is_collective(&self, parameter: ParameterRef) -> bool {
        self.collective == Some(parameter)
    }

    /// The collective that such a parameter stands for, unless its kind or group is unknown.
    pub(super) fn collective(&self, kind: &str, attributes: &[otf2::Attribute]) -> Option<Collective> {
        let field = |name| self.field(name, attributes);
        let kind = named(CollectiveKind::ALL, CollectiveKind::name, kind.as_bytes())?;
        let mut collective =
            Collective::new(kind, *self.groups.get(usize::try_from(field(names::GROUP)?).ok()?)?);
        collective.root = field(names::ROOT).and_then(|root| root.try_into().ok());
        collective.bytes = field(names::BYTES).unwrap_or(0);
        (collective.key, collective.request) = (field(names::KEY), field(names::REQUEST));
        Some(collective)
    }

    /// The key among the attributes of the record of an MPI collective.
    pub(super) fn key(&self, attributes: &[otf2::Attribute]) -> Option<u64> {
        self.field(names::KEY, attributes)
    }

    fn field(&self, name: &str, attributes: &[otf2::Attribute]) -> Option<u64> {
        attributes.iter().find_map(|(id, value)| match *value {
            otf2::Value::U64(number) if self.attributes.get(id) == Some(&name) => Some(number),
            _ => None,
        })
    }
}
