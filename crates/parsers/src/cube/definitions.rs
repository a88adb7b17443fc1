//! Turns the anchor's regions, calls and locations into the trace model's.

use proftool_trace::{Definitions, Location, LocationKind, PathId, Region, RegionKind};

use super::anchor::{self, Anchor};
use crate::demangle::demangle;
use crate::meaning::{kind_of_call, role};

/// Gives the path of each call too. Calls that differ only in a parameter have the same.
pub(super) fn translate(anchor: &Anchor) -> Result<(Definitions, Vec<PathId>), String> {
    if anchor.calls.is_empty() || anchor.locations.is_empty() {
        return Err("it defines no call paths, or no locations".into());
    }
    let mut definitions = Definitions::new("cube");
    (definitions.creator, definitions.has_peer_ranks) = (anchor.creator.clone(), true);
    for (&id, anchor::Location { name, kind, rank, node }) in &anchor.locations {
        let kind = match kind.as_str() {
            "gpu" | "accelerator" | "accelerator stream" => LocationKind::Stream,
            "metric" => LocationKind::Meter,
            _ => LocationKind::Thread,
        };
        let mut location = Location::new(name, kind, *rank);
        (location.input_id, location.size) = (Some(id), 1);
        definitions.add_location(location);
        definitions.nodes.extend(rank.filter(|_| !node.is_empty()).map(|rank| (rank, node.clone())));
    }
    let mut paths = Vec::<PathId>::new();
    for call in &anchor.calls {
        let defined = anchor
            .regions
            .get(&call.region)
            .ok_or(format!("region {} is called, but not defined", call.region))?;
        let region = definitions.add_region(region(defined));
        paths.push(definitions.call_profile.path(call.caller.map_or(PathId::ROOT, |at| paths[at]), region));
    }
    Ok((definitions, paths))
}

fn region(defined: &anchor::Region) -> Region {
    let marked = match (defined.paradigm.as_str(), defined.role.as_str()) {
        // Score-P puts a whole MPI program that is not instrumented into one such region.
        (_, "artificial") => RegionKind::Work,
        ("mpi" | "shmem" | "gaspi", _) => RegionKind::Communication,
        (_, "barrier" | "implicit barrier" | "task wait" | "thread wait") => RegionKind::Wait,
        (_, "data transfer") => RegionKind::Memory,
        // Older files have no roles.
        _ if defined.name.starts_with("!$omp ") && defined.name.contains("barrier ") => RegionKind::Wait,
        _ => RegionKind::Work,
    };
    let name = demangle(&defined.name);
    let kind = kind_of_call(&name, marked);
    let mut region = Region::new(name, kind);
    region.role = role(&region.name, kind);
    (region.file, region.line) = (defined.line.map(|_| defined.file.clone()), defined.line);
    region
}
