//! Refuses definitions that are small on disk and huge once their references are followed.

use std::io;

use proftool_otf2::{Archive, Definition, Definitions, Error, StringRef, def};

/// A job of 100,000 ranks with 100 communicators of them all takes 40 MB.
const MAX_UNFOLDED_BYTES: usize = 256 << 20;

/// Each definition gets its own copy of the names and the ranks that it refers to.
pub(super) fn check(archive: &Archive, records: &Definitions) -> Result<(), Error> {
    let text = |id: StringRef| records.text(id).map_or(0, |text| text.0.len());
    let size = |definition: &Definition| match *definition {
        Definition::Location(def::Location { name, .. }) => text(name),
        Definition::Region(def::Region { name, canonical_name, source_file, .. }) => {
            text(name).max(text(canonical_name)) + text(source_file)
        }
        Definition::Comm(def::Comm { id, name, .. })
        | Definition::InterComm(def::InterComm { id, name, .. }) => {
            text(name) + size_of::<u32>() * records.members(id).len()
        }
        Definition::MetricClass(def::MetricClass { id, .. })
        | Definition::MetricInstance(def::MetricInstance { id, .. }) => {
            let members = records.metric_class(id).into_iter().flat_map(|class| &class.members);
            let members = members.filter_map(|&member| records.metric_member(member));
            members.map(|member| text(member.name) + text(member.unit)).sum()
        }
        _ => 0,
    };
    match records.all().iter().map(size).try_fold(MAX_UNFOLDED_BYTES, usize::checked_sub) {
        Some(_) => Ok(()),
        None => {
            let cause = "its definitions refer to more than 256 MiB of names and ranks, which is the limit";
            Err(Error::Io {
                path: archive.path().into(),
                cause: io::Error::new(io::ErrorKind::FileTooLarge, cause),
            })
        }
    }
}
